"""A small OpenAPI 3.0 document of the tool routes, within what Dify's and Coze's importers take.

They want one server, one `200` reply an operation, a type on every schema, and no references or unions.
"""

import inspect
from typing import Any

from django.http import HttpRequest, JsonResponse
from django.views.decorators.http import require_safe

from memoryhub.core.operations import OPERATIONS, Operation

_PREFIX = "/tools/"
_KEPT = ("type", "description", "enum", "default", "required", "minimum", "maximum")


@require_safe
def serve(request: HttpRequest) -> JsonResponse:
    return JsonResponse(document(request.build_absolute_uri("/api/v1")), json_dumps_params={"indent": 2})


def document(server: str) -> dict[str, Any]:
    about = "Long-term memory for an agent. Authorise with the header `Authorization: Bearer KEY`."
    return {
        "openapi": "3.0.3",
        "info": {"title": "MemoryHub", "description": about, "version": "1"},
        "servers": [{"url": server}],
        "paths": {
            each.path: {"post": _described(each)} for each in OPERATIONS if each.path.startswith(_PREFIX)
        },
    }


def _described(operation: Operation) -> dict[str, Any]:
    text = inspect.getdoc(operation.handler) or ""
    return {
        "operationId": operation.path.removeprefix(_PREFIX),
        # Each importer shows the model only one of these two, so both say it all.
        "summary": " ".join(text.split()),
        "description": " ".join(text.split()),
        "requestBody": {"required": True, "content": _content(operation.request)},
        "responses": {"200": {"description": "Done.", "content": _content(operation.reply)}},
    }


def _content(shape: Any) -> dict[str, Any]:
    schema = shape.model_json_schema()
    return {"application/json": {"schema": _flat(schema, schema.get("$defs", {}))}}


def _flat(schema: dict[str, Any], definitions: dict[str, Any]) -> dict[str, Any]:
    if "$ref" in schema:
        schema = definitions[schema["$ref"].rpartition("/")[2]]
    schema = {**schema.get("anyOf", [{}])[0], **schema}  # An optional field is simply not required.
    flat = {key: schema[key] for key in _KEPT if schema.get(key) is not None}
    if "items" in schema:
        flat["items"] = _flat(schema["items"], definitions)
    if "properties" in schema:
        flat["properties"] = {name: _flat(each, definitions) for name, each in schema["properties"].items()}
    return flat
