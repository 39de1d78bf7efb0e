"""A person has many tools, but "we switched to Teams" also says that Slack is no longer one of them."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache

from memoryhub.facts.extraction.statements import Statement
from memoryhub.language import LANGUAGES, language_of
from memoryhub.language.cues import load_cues


def ended_by(statement: Statement) -> Iterator[Statement]:
    if statement.key != "tool" or statement.ends:
        return
    if not load_cues("statements", language_of(statement.quote))["switch"].search(statement.quote):
        return
    said = statement.quote.casefold()
    for names in _groups():
        if statement.value.casefold() in names:
            others = (name for name in names if name not in said)
            yield from (replace(statement, value=name, clause="", ends=True, implied=True) for name in others)


@cache
def _groups() -> list[list[str]]:
    groups: dict[str, list[str]] = {}
    for language in LANGUAGES:
        for job, names in language.data("statements")["rivals"].items():
            groups.setdefault(job, []).extend(names.split(", "))
    return list(groups.values())
