"""Applies a caller's merge patch to what a project has changed in its policy."""

from typing import Any

from memoryhub.core.policy import PRESETS, Policy, merged, resolve
from memoryhub.errors import Invalid

_OPTIONAL_PERIODS = ("message_ttl", "fact_ttl", "episode_ttl")


def amended(own: dict[str, Any], patch: dict[str, Any]) -> dict[str, Any]:
    """Raises Invalid. It differs from a plain merge patch in two ways.

    `fact_keys` may be an object by name, which leaves the other keys alone. And null for a period is
    no limit, as the policy shows it, even where the preset sets one.
    """
    for name in patch.keys() - Policy.model_fields.keys():
        resolve({name: ""})  # refuses it by name, even when it is null
    if isinstance(patch.get("fact_keys"), dict):
        patch = {**patch, "fact_keys": _fact_keys(own.get("fact_keys", []), patch["fact_keys"])}
    result = merged(own, patch)
    preset = PRESETS[resolve(result).preset]
    for name in patch.keys() & _OPTIONAL_PERIODS:
        if patch[name] == preset.get(name):
            result.pop(name, None)
        else:
            result[name] = patch[name]
    return result


def _fact_keys(entries: list[dict[str, Any]], patch: dict[str, Any]) -> list[dict[str, Any]]:
    for name, change in patch.items():
        if change is not None and not (isinstance(change, dict) and change.get("name", name) == name):
            message = "Each member of fact_keys must be null, or an object with no other name than its own."
            raise Invalid(message, field="fact_keys")
    by_name = merged({entry["name"]: entry for entry in entries}, patch)
    return [{**entry, "name": name} for name, entry in by_name.items()]
