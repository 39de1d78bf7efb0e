"""Ask any OpenAI-compatible endpoint for JSON that fits a schema.

Call it outside transactions, with masked text only. Retrying is left to the job that calls.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import httpx2
from django.conf import settings
from jsonschema import Draft202012Validator

from memoryhub.runtime import retry_after

Schema = dict[str, Any]


_TAGS = "think|thinking|reasoning"
# Some chat templates open the block themselves, so a reply may hold only the closing tag.
_REASONING = re.compile(rf"\A(?!\s*\{{).*</(?:{_TAGS})>", re.DOTALL | re.IGNORECASE)
_UNFINISHED_REASONING = re.compile(rf"\A\s*<(?:{_TAGS})>", re.IGNORECASE)
_OBJECT_START = re.compile(r'\{\s*["}]')
_RETRYABLE_STATUS = (408, 409, 425, 429)
# What a server's complaint must name for the request to be made plainer, in the order tried.
_FEATURES = {
    "max_tokens": re.compile(r"max_completion_tokens"),
    "temperature": re.compile(r"temperature"),
    "json_schema": re.compile(r"response.?format|json.?schema|structured.output|grammar|guided", re.I),
    "json_object": re.compile(r"response.?format|json.?object|json.mode", re.I),
}
_ADVICE = {
    401: " Check MEMORYHUB_LLM_API_KEY.",
    403: " Check MEMORYHUB_LLM_API_KEY.",
    404: " Check MEMORYHUB_LLM_BASE_URL and MEMORYHUB_LLM_MODEL.",
}


@dataclass(frozen=True)
class Usage:
    prompt_tokens: int = 0
    completion_tokens: int = 0


class LLMError(Exception):
    """A failed call. The message never quotes the request or the reply, so it may be shown and logged."""

    def __init__(
        self,
        message: str,
        *,
        retryable: bool = True,
        retry_after: float | None = None,
        usage: Usage | None = None,
    ) -> None:
        super().__init__(message)
        self.retryable = retryable
        self.retry_after = retry_after
        self.usage = usage or Usage()


class UnusableReply(ValueError):
    pass


@dataclass(frozen=True)
class Endpoint:
    base_url: str
    model: str
    api_key: str = field(default="", repr=False)
    timeout: float = 60.0


@dataclass(frozen=True)
class Reply:
    data: dict[str, Any]
    usage: Usage


_unsupported: dict[Endpoint, set[str]] = {}


def configured() -> Endpoint | None:
    """The endpoint that the settings name, if any."""
    if not settings.LLM_BASE_URL:
        return None
    return Endpoint(
        settings.LLM_BASE_URL, settings.LLM_MODEL or "", settings.LLM_API_KEY or "", settings.LLM_TIMEOUT
    )


def ask_json(
    endpoint: Endpoint, *, instructions: str, data: Any, schema: Schema, name: str, max_tokens: int = 2048
) -> Reply:
    """Send `data` as JSON, apart from the instructions. Raises LLMError unless the reply fits `schema`.

    Write the schema for strict mode: every property required, optional ones nullable.
    """
    system = f"{instructions}\n\nAnswer with one JSON object that fits this schema:\n{json.dumps(schema)}"
    messages = [
        {"role": "system", "content": system},
        {"role": "user", "content": json.dumps(data, ensure_ascii=False)},
    ]
    lacking = set(_unsupported.get(endpoint, ()))
    while True:
        body = {"model": endpoint.model, "messages": messages} | _options(lacking, schema, name, max_tokens)
        response = _post(endpoint, body)
        if response.is_success:
            _unsupported[endpoint] = lacking
            return _reply(response, schema)
        if not (feature := _refused_feature(response, lacking)):
            raise _refusal(response)
        lacking.add(feature)


def _options(lacking: set[str], schema: Schema, name: str, max_tokens: int) -> dict[str, Any]:
    options: dict[str, Any] = {
        "max_completion_tokens" if "max_tokens" in lacking else "max_tokens": max_tokens
    }
    if "temperature" not in lacking:
        options["temperature"] = 0
    if "json_schema" not in lacking:
        described = {"name": name, "strict": True, "schema": schema}
        options["response_format"] = {"type": "json_schema", "json_schema": described}
    elif "json_object" not in lacking:
        options["response_format"] = {"type": "json_object"}
    return options


def _post(endpoint: Endpoint, body: dict[str, Any]) -> httpx2.Response:
    url = endpoint.base_url.rstrip("/") + "/chat/completions"
    headers = {"Authorization": f"Bearer {endpoint.api_key}"} if endpoint.api_key else {}
    try:
        return httpx2.post(url, json=body, headers=headers, timeout=endpoint.timeout)
    except httpx2.TimeoutException:
        raise LLMError(f"The LLM did not answer within {endpoint.timeout:g} seconds.") from None
    except (httpx2.InvalidURL, httpx2.UnsupportedProtocol):
        raise LLMError("MEMORYHUB_LLM_BASE_URL is not an http(s) address.", retryable=False) from None
    except httpx2.HTTPError as error:
        raise LLMError(f"The LLM could not be reached ({type(error).__name__}).") from None


def _refused_feature(response: httpx2.Response, lacking: set[str]) -> str | None:
    if response.status_code not in (400, 422, 500, 501):
        return None
    named = (name for name, sign in _FEATURES.items() if name not in lacking and sign.search(response.text))
    return next(named, None)


def _refusal(response: httpx2.Response) -> LLMError:
    # The body is left out: servers quote the request in it.
    status = response.status_code
    return LLMError(
        f"The LLM answered HTTP {status}.{_ADVICE.get(status, '')}",
        retryable=status in _RETRYABLE_STATUS or status >= 500,
        retry_after=retry_after.seconds(response.headers.get("Retry-After", "")),
    )


def _reply(response: httpx2.Response, schema: Schema) -> Reply:
    try:
        completion = response.json()
        usage = _usage(completion.get("usage") or {})
        text = _text(completion["choices"][0]["message"].get("content"))
    except (ValueError, LookupError, TypeError, AttributeError):
        raise LLMError("The LLM's reply was not a chat completion.") from None
    try:
        return Reply(read_json(text, schema), usage)
    except UnusableReply as fault:
        raise LLMError(f"The LLM's reply {fault}.", usage=usage) from None


def _usage(counts: dict[str, Any]) -> Usage:
    return Usage(*(max(0, int(counts.get(name) or 0)) for name in ("prompt_tokens", "completion_tokens")))


def _text(content: Any) -> str:
    if isinstance(content, str):
        return content
    return "".join(part["text"] for part in content or () if part.get("type") == "text")


def read_json(text: str, schema: Schema) -> dict[str, Any]:
    """The last object in `text` that fits `schema`, past any reasoning, fence or chatter."""
    answer = _REASONING.sub("", text)
    if _UNFINISHED_REASONING.match(answer):
        raise UnusableReply("ended inside its reasoning")
    if not answer.strip():
        raise UnusableReply("was empty")
    objects = [_tidied(found, schema) for found in _objects(answer)]
    if not objects:
        raise UnusableReply("held no JSON object")
    fitting = list(filter(Draft202012Validator(schema).is_valid, objects))
    if not fitting:
        raise UnusableReply("was JSON of the wrong shape")
    return fitting[-1]


def _objects(text: str) -> Iterator[Any]:
    position = 0
    while start := _OBJECT_START.search(text, position):
        try:
            found, position = json.JSONDecoder(strict=False).raw_decode(text, start.start())
        except (ValueError, RecursionError):
            # Looking further would mistake an inner object of a cut-off answer for the answer.
            raise UnusableReply("was cut off or was not valid JSON") from None
        yield found


def _tidied(value: Any, schema: Schema) -> Any:
    """Forgive what servers without structured output do: extra fields, absent nulls, bare numbers."""
    if isinstance(value, dict) and "properties" in schema:
        return {
            name: _tidied(value.get(name), part)
            for name, part in schema["properties"].items()
            if name in value or "null" in part.get("type", ())
        }
    if isinstance(value, list):
        return [_tidied(item, schema.get("items", {})) for item in value[: schema.get("maxItems")]]
    if type(value) in (int, float) and "string" in schema.get("type", ()):
        return str(value)
    return value
