"""One JSON object a line, written so that memory text cannot get in.

Exception messages and other libraries' log arguments quote whatever they were handed: a row, a
path, a reply. So an exception is logged as its type and frames, and a library's line without its
arguments.
"""

import json
import logging
import threading
import traceback
from datetime import UTC, datetime
from typing import Any

import psycopg
import redis

from memoryhub.runtime import trace

# These keep values out of the message itself. Others format them in, and are logged by place alone.
_USES_TEMPLATES = {"celery", "django", "kombu", "psycopg", "uvicorn"}


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line: dict[str, Any] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": _message(record),
        }
        if request := trace.current():
            line["request_id"] = request.request_id
        if _is_ours(record):
            line.update(getattr(record, "fields", {}))
        if record.exc_info and record.exc_info[1]:
            line["errors"] = [_describe(error) for error in _chain(record.exc_info[1])]
        return json.dumps(line, default=str)


def capture_stray_output() -> None:
    """Send warnings and threads' uncaught exceptions through the log, instead of raw to stderr."""
    logging.captureWarnings(True)
    threading.excepthook = lambda failure: logging.getLogger("memoryhub").error(
        "A thread stopped", exc_info=failure.exc_value
    )


def summary(error: BaseException) -> str:
    """The error's type, with its message only where that is about a server and not about data."""
    name = type(error).__name__
    if isinstance(error, OSError) and error.strerror:
        return f"{name}: {error.strerror}"
    if isinstance(error, psycopg.OperationalError | redis.ConnectionError | redis.TimeoutError):
        return f"{name}: " + str(error).strip().partition("\n")[0]
    return name


def _is_ours(record: logging.LogRecord) -> bool:
    return record.name.partition(".")[0] == "memoryhub"


def _message(record: logging.LogRecord) -> str:
    if not isinstance(record.msg, str):
        return _place(record)
    if _is_ours(record):
        return _fill(record, _own_argument)
    if record.name.partition(".")[0] in _USES_TEMPLATES and not record.name.startswith("django.security"):
        return _fill(record, _foreign_argument)
    return _place(record)


def _place(record: logging.LogRecord) -> str:
    return f"Logged at {record.filename}:{record.lineno}"


def _fill(record: logging.LogRecord, clean: Any) -> str:
    arguments = record.args
    try:
        if isinstance(arguments, dict):
            return record.msg % {name: clean(value) for name, value in arguments.items()}
        return record.msg % tuple(map(clean, arguments)) if arguments else record.msg
    except (TypeError, ValueError, KeyError):
        return record.msg


def _own_argument(value: Any) -> Any:
    return summary(value) if isinstance(value, BaseException) else value


def _foreign_argument(value: Any) -> Any:
    return _own_argument(value) if isinstance(value, int | float | BaseException) else "..."


def _chain(error: BaseException) -> list[BaseException]:
    """The error, then its causes and the members of any group among them."""
    found = [error]
    for link in found:
        members = link.exceptions if isinstance(link, BaseExceptionGroup) else ()
        for related in (link.__cause__ or link.__context__, *members):
            if related is not None and related not in found:
                found.append(related)
    return found


def _describe(error: BaseException) -> dict[str, Any]:
    frames = [
        f"{frame.f_globals.get('__name__')}:{number} in {frame.f_code.co_name}"
        for frame, number in traceback.walk_tb(error.__traceback__)
    ]
    return {"error": summary(error), "frames": frames[-30:]}
