"""Carries a fact's mention rule to the sentence it came from, the assistant's repeat of it, and episodes."""

from collections.abc import Sequence

from memoryhub.core import records, storing
from memoryhub.core.models import State
from memoryhub.core.people import Subject
from memoryhub.core.records import Record
from memoryhub.facts import occurrences


def rule_of(fact: Record) -> str | None:
    if fact.row.state == State.HIDDEN:
        return "never"
    return fact.row.chosen_mention if fact.row.chosen_mention in ("never", "on_request") else None


def spread(subject: Subject, fact: Record) -> None:
    """Call when a fact gains a rule or a source. Does nothing for a fact with no rule to carry."""
    if rule := rule_of(fact):
        changed = []
        for record, texts in occurrences.find(subject, [fact]):
            mask = {"rule": rule, "texts": sorted(texts)}
            if record.body.mention_masks.get(str(fact.row.id)) != mask:
                record.body.mention_masks[str(fact.row.id)] = mask
                changed.append(record)
        _save(subject, changed)


def lift(subject: Subject, fact: Record) -> None:
    """Take away whatever `spread` did for this fact."""
    masked = subject.memories.filter(span_level__gte=4) | subject.memories.filter(mention="on_request")
    others = occurrences.each(subject, masked.exclude(id=fact.row.id))
    _save(subject, [record for record in others if record.body.mention_masks.pop(str(fact.row.id), None)])


def _save(subject: Subject, changed: Sequence[Record]) -> None:
    for record in changed:
        records.grade(subject, record, refuse=False)
    storing.save(subject, changed, edited=False)
