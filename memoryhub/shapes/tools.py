"""Finds the tool calls and results in a stored message, and tells which answers which."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any

from memoryhub.shapes import forms
from memoryhub.shapes.parts import Fields, Part, gemini_member, kind_of, parts_of, type_of, words


@dataclass(frozen=True, slots=True)
class Call:
    id: str | None
    name: str | None = None
    needs_result: bool = True


@dataclass(frozen=True, slots=True)
class Result:
    call_id: str | None
    name: str | None = None
    part: int | None = None  # its place in the content, unless it is the whole message

    def answers(self, call: Call) -> bool:
        """Gemini, Ollama and OpenAI's older `function_call` pair by name, or only by order."""
        if self.call_id is not None and call.id is not None:
            return self.call_id == call.id
        if self.name is not None:
            return self.name == call.name
        return call.id is None


def role_of(fields: Fields) -> str:
    """Who is speaking: user, assistant, system or tool. Some providers send results in the user's role."""
    role: str = fields["role"]
    if role == "user":
        has_results = any(kind_of(part) is Part.RESULT for part in parts_of(fields.get("content")))
        return "tool" if has_results and not words(fields["content"]).strip() else "user"
    return {"developer": "system", "function": "tool"}.get(role, role)


def calls(fields: Fields) -> list[Call]:
    if fields["role"] != "assistant":
        return []
    if forms.is_item(fields):
        name = "provider_id" if type_of(fields) == "mcp_approval_request" else "call_id"
        return [Call(str(fields[name]))] if name in fields else []
    listed = [_call(each) for each in fields.get("tool_calls") or ()]
    if isinstance(fields.get("function_call"), Mapping) and not listed:
        listed.append(_call(fields["function_call"]))
    # LangChain lists a call that the provider made as a part, and keeps those that it could not parse apart.
    ids = {call.id for call in listed} - {None}
    listed += [call for call in _calls_among(parts_of(fields.get("content"))) if call.id not in ids]
    invalid = (each for each in parts_of(fields.get("invalid_tool_calls")) if isinstance(each, Mapping))
    return listed + [_call(each) for each in invalid]


def results(fields: Fields) -> list[Result]:
    if fields["role"] not in ("user", "tool", "function"):
        return []
    parts = enumerate(parts_of(fields.get("content")))
    found = [_result(part, place) for place, part in parts if kind_of(part) is Part.RESULT]
    if fields["role"] == "user" or (found and "tool_call_id" not in fields):
        return found
    call_id = _first(fields, "tool_call_id", "call_id", "approval_request_id")
    if type_of(fields) == "local_shell_call_output":
        call_id = call_id or _first(fields, "provider_id")
    if fields["role"] == "function":
        return [Result(call_id, _first(fields, "name"))]
    return [Result(call_id, _first(fields, "tool_name"))]


def is_reasoning(fields: Fields) -> bool:
    return forms.is_item(fields) and type_of(fields) == "reasoning"


def may_follow_an_item(fields: Fields) -> bool:
    """The Responses API gives one reply as several items, and refuses some of them without the others."""
    return fields["role"] == "assistant" and (forms.is_item(fields) or forms.is_output_message(fields))


def without_results(fields: Fields, unwanted: Collection[Result]) -> Fields:
    places = {result.part for result in unwanted}
    if not places:
        return fields
    return {**fields, "content": [part for at, part in enumerate(fields["content"]) if at not in places]}


def without_inner_results(content: Any) -> Any:
    """Without the parts that hold what the caller's own tools returned."""
    if not isinstance(content, list):
        return content
    return [part for part in content if kind_of(part) is not Part.RESULT and not _is_ui_tool(part)]


def _is_ui_tool(part: Any) -> bool:
    """One part of a UI message holds both a call and its result."""
    is_named_so = type_of(part).startswith("tool-") or type_of(part) == "dynamic-tool"
    has_result = is_named_so and "output" in part
    return has_result and kind_of(part) is Part.OTHER and not part.get("providerExecuted")


def without_tools(fields: Fields) -> Fields | None:
    """What is left of a message whose exchange is incomplete, if its speaker said anything."""
    if role_of(fields) == "tool" or forms.is_item(fields) or not words(fields.get("content")).strip():
        return None
    dropped = {"tool_calls", "function_call", "invalid_tool_calls", "tool_call_chunks", "additional_kwargs"}
    if forms.is_output_message(fields):
        dropped.add("provider_id")  # With its id, the provider would ask for the reasoning before it.
    left = {name: value for name, value in fields.items() if name not in dropped}
    if isinstance(left["content"], list):
        left["content"] = [part for part in left["content"] if kind_of(part) not in (Part.CALL, Part.RESULT)]
    return left


def outputs(fields: Fields) -> list[Any]:
    """What each tool returned. The AI SDK's UI messages hold that beside the call, with nothing to pair."""
    found = []

    def note(output: Any) -> Any:
        found.append(output)
        return output

    with_outputs(fields, note)
    return found


def with_outputs(fields: Fields, change: Callable[[Any], Any]) -> Fields:
    """A copy in which what each tool returned has passed through `change`.

    That is text, a list of parts, or any JSON. `change` returns the same object, or else text; or for a
    list of parts, a list of text and attachments. The text is put in the form that the provider wants.
    """
    content = fields.get("content")
    if any(result.part is None for result in results(fields)):
        return {**fields, "content": _changed_content(content, change, type_of(fields))}
    if forms.is_item(fields) and isinstance(fields.get("output"), str):
        return {**fields, "output": change(fields["output"])}
    if isinstance(content, list):
        return {**fields, "content": [_changed_part(part, change) for part in content]}
    return fields


def _changed_content(content: Any, change: Callable[[Any], Any], item: str = "") -> Any:
    changed = change(content) if content else content
    if changed is content or not isinstance(content, list):
        return changed
    if item == "shell_call_output" and isinstance(content[-1], Mapping):
        return [{**content[-1], "stdout": changed[0], "stderr": ""}]
    text = "input_text" if item.endswith("_output") else "text"
    return [{"type": text, "text": part} if isinstance(part, str) else part for part in changed]


def _changed_part(part: Any, change: Callable[[Any], Any]) -> Any:
    kind = type_of(part)
    if kind in ("tool_result", "mcp_tool_result") and "content" in part:
        return {**part, "content": _changed_content(part["content"], change)}
    if kind_of(part) is Part.RESULT and (member := gemini_member(part)):
        response = part[member].get("response")
        changed = change(response)
        if changed is response:
            return part
        return {**part, member: {**part[member], "response": {"output": changed}}}
    if not isinstance(part, Mapping) or "toolCallId" not in part or part.get("providerExecuted"):
        return part
    if kind == "tool-result" and isinstance(part.get("output"), Mapping):
        return {**part, "output": _changed_output(part["output"], change)}
    name = "output" if "output" in part else "result"  # a UI message's, and the AI SDK's before version 5
    return {**part, name: _changed_json(part[name], change)} if name in part else part


def _changed_output(output: Fields, change: Callable[[Any], Any]) -> Fields:
    """The AI SDK says in `type` whether `value` is text, JSON or parts."""
    value = output.get("value")
    if type_of(output) == "content":
        return {**output, "value": _changed_content(value, change)}
    changed = _changed_json(value, change)
    if changed is value:
        return output
    return {**output, "type": type_of(output).replace("json", "text"), "value": changed}


def _changed_json(value: Any, change: Callable[[Any], Any]) -> Any:
    """An array here is the tool's own, and must not be taken for a list of parts."""
    given = tuple(value) if isinstance(value, list) else value
    changed = change(given)
    return value if changed is given else changed


def _calls_among(parts: list[Any]) -> list[Call]:
    """In the AI SDK, a call that awaits approval gets its result only once the answer has been sent."""
    made = [part for part in parts if kind_of(part) is Part.CALL]
    awaiting = {_first(part, "toolCallId") for part in made if "approvalId" in part}
    found = []
    for part in made:
        call = _call(part[member] if (member := gemini_member(part)) else part)
        found.append(Call(call.id, call.name, needs_result=call.id not in awaiting))
    return found


def _call(made: Fields) -> Call:
    function = made["function"] if isinstance(made.get("function"), Mapping) else made
    return Call(_first(made, "approvalId", "toolCallId", "call_id", "id"), _first(function, "name"))


def _result(part: Fields, place: int) -> Result:
    if member := gemini_member(part):
        return Result(_first(part[member], "id"), _first(part[member], "name"), place)
    return Result(_first(part, "approvalId", "toolCallId", "tool_use_id"), None, place)


def _first(holder: Fields, *names: str) -> str | None:
    return next((str(holder[name]) for name in names if holder.get(name) not in (None, "")), None)
