"""Every name that a program or an operator can rely on, read from whichever MemoryHub is imported."""

import argparse
import hashlib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, get_type_hints

from django.core.management import get_commands, load_command_class
from django.core.management.base import BaseCommand
from django.test import Client
from django.urls import URLResolver, get_resolver

import memoryhub
from memoryhub.api.mem0.urls import ROUTES as MEM0_ROUTES
from memoryhub.mcp.tools import TOOLS
from memoryhub.serving import counters
from memoryhub.serving.metrics import Installation
from memoryhub.web import sockets
from memoryhub.worker.sweeps import SWEEPS

PACKAGE = Path(memoryhub.__file__).parent
_VARIABLE = re.compile(r'"(MEMORYHUB_[A-Z_]+|DATABASE_URL|REDIS_URL)"')
_PATH_ARGUMENT = re.compile(r"<[^>]*>")

Schema = dict[str, Any]
# For each route, tool, command or metric, the names of its parts.
Surface = dict[str, list[str]]


def current() -> Surface:
    """Needs the database and Redis, from which the metrics are read."""
    found = {
        **_documented_routes("/api/schema"),
        **{f"flat {name}": parts for name, parts in _documented_routes("/api/schema/tools").items()},
        **_mem0_routes(),
        **_mcp_tools(),
        **_commands(),
        **_metrics(),
        "paths": list(_paths(get_resolver().url_patterns)),
        "sockets": list(_paths(sockets.routes)),
        "settings": list(_settings()),
        "sweeps": list(SWEEPS),
    }
    return {name: sorted(set(parts)) for name, parts in sorted(found.items())}


def migration_hashes() -> dict[str, str]:
    """Of the text, so that a checkout with other line endings gives the same."""
    return {
        path.name: hashlib.sha256(path.read_text(encoding="utf-8").encode()).hexdigest()
        for path in sorted((PACKAGE / "migrations").glob("[0-9]*.py"))
    }


def _documented_routes(address: str) -> Surface:
    document = Client(SERVER_NAME="localhost").get(address, headers={"Accept": "application/json"}).json()
    return {
        f"{method.upper()} {path}": list(_operation_parts(operation, document))
        for path, methods in document["paths"].items()
        for method, operation in methods.items()
    }


def _operation_parts(operation: Schema, document: Schema) -> Iterator[str]:
    for parameter in operation.get("parameters", []):
        name = f"{parameter['in']}.{parameter['name']}"
        yield name
        if not parameter.get("required"):
            yield f"{name} may be left out"
        yield from _fields(parameter["schema"], name, document, sent=True)
    for content in operation.get("requestBody", {}).get("content", {}).values():
        yield from _fields(content["schema"], "request", document, sent=True)
    for status, reply in operation["responses"].items():
        if status.startswith("2"):
            yield status
            for content in reply.get("content", {}).values():
                yield from _fields(content["schema"], "reply", document, sent=False)


def _fields(
    schema: Schema, place: str, document: Schema, *, sent: bool, inside: tuple[str, ...] = ()
) -> Iterator[str]:
    """Each member at any depth. Of what callers send, also its choices and whether it is optional."""
    if reference := schema.get("$ref"):
        if reference not in inside:  # a shape may contain itself
            target = _referred_to(reference, document)
            yield from _fields(target, place, document, sent=sent, inside=(*inside, reference))
        return
    variants = [*schema.get("anyOf", []), *schema.get("oneOf", []), *schema.get("allOf", [])]
    variants += [schema[name] for name in ("items", "additionalProperties") if name in schema]
    for variant in variants:
        if isinstance(variant, dict):
            yield from _fields(variant, place, document, sent=sent, inside=inside)
    if sent:
        choices = [schema["const"]] if "const" in schema else schema.get("enum", [])
        yield from (f"{place} may be {choice}" for choice in choices)
    for name, member in schema.get("properties", {}).items():
        yield f"{place}.{name}"
        if sent and name not in schema.get("required", []):
            yield f"{place}.{name} may be left out"
        yield from _fields(member, f"{place}.{name}", document, sent=sent, inside=inside)


def _referred_to(reference: str, document: Schema) -> Schema:
    for step in reference.split("/")[1:]:
        document = document[step]
    return document


def _request_fields(shape: Any) -> list[str]:
    schema = shape.model_json_schema() if shape else {}
    return list(_fields(schema, "request", schema, sent=True))


def _mem0_routes() -> Surface:
    return {
        f"mem0 {method.upper()} /{route}": _request_fields(get_type_hints(call).get("request"))
        for route, methods in MEM0_ROUTES.items()
        for method, call in methods.items()
    }


def _mcp_tools() -> Surface:
    return {f"MCP tool {name}": _request_fields(tool.request) for name, tool in TOOLS.items()}


def _commands() -> Surface:
    djangos_own = set(_options(BaseCommand().create_parser("memoryhub", "")))
    found = {}
    for name, app in get_commands().items():
        if app == "memoryhub" and name != "makemigrations":  # whose options are Django's
            parser = load_command_class(app, name).create_parser("memoryhub", name)
            found[f"command {name}"] = list(set(_options(parser)) - djangos_own)
    return found


def _options(parser: argparse.ArgumentParser) -> Iterator[str]:
    """argparse has no public way to list what a parser takes."""
    for action in parser._actions:
        if action.dest == "help":
            continue
        yield from action.option_strings or [action.dest]
        if isinstance(action.choices, dict):
            for name, subparser in action.choices.items():
                yield name
                yield from (f"{name} {option}" for option in _options(subparser))
        else:
            yield from (f"{action.dest}={choice}" for choice in action.choices or ())


def _metrics() -> Surface:
    """A metric shows its labels only once it has a sample, so one request is counted first."""
    counters.count(route="/healthz", method="GET", status=200, seconds=0.1)
    found = {}
    for family in Installation().collect():
        labels = [label for sample in family.samples for label in sample.labels]
        found[f"metric {family.name}"] = [f"is a {family.type}", *labels]
    return found


def _paths(patterns: list[Any], prefix: str = "/") -> Iterator[str]:
    for pattern in patterns:
        path = prefix + _PATH_ARGUMENT.sub("<>", str(pattern.pattern))
        if isinstance(pattern, URLResolver):
            yield from _paths(pattern.url_patterns, path)
        else:
            yield path


def _settings() -> Iterator[str]:
    """Those that the source spells out, and the documented ones, of which it puts some together."""
    page = (PACKAGE.parent / "docs" / "configuration.md").read_text(encoding="utf-8")
    yield from (f"{name} is documented" for name in re.findall(r"`(MEMORYHUB_[A-Z_]+)`", page))
    for source in PACKAGE.rglob("*.py"):
        yield from _VARIABLE.findall(source.read_text(encoding="utf-8"))
