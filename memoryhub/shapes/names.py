"""Reads names.toml."""

import tomllib
from importlib.resources import files

_TABLES = tomllib.loads(files(__package__).joinpath("names.toml").read_text(encoding="utf-8"))

LANGCHAIN_ROLES: dict[str, str] = _TABLES["langchain"]


def listed(table: str, name: str) -> frozenset[str]:
    return frozenset(_TABLES[table][name].split())
