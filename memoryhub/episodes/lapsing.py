"""Marks an episode that quotes something which has stopped being true, such as where the person lived."""

from collections.abc import Collection
from uuid import UUID

from memoryhub.core import disclosure, records, storing
from memoryhub.core.leaves import whole_words
from memoryhub.core.models import Kind, Link, State
from memoryhub.core.people import Subject
from memoryhub.core.records import Record


def follow(subject: Subject, messages: Collection[UUID]) -> None:
    """Call inside `people.lock`, once facts from these messages have ended, or hold again."""
    rows = subject.memories.filter(kind=Kind.EPISODE, source_links__source__in=messages).distinct()
    changed = [episode for episode in records.load(subject, rows) if mark(subject, episode)]
    for episode in changed:
        records.grade(subject, episode, refuse=False)
    storing.save(subject, changed, edited=False)


def mark(subject: Subject, episode: Record) -> bool:
    """Notes the words of its lines that stated an ended fact. True if that changes the episode."""
    row, body, outline = episode.row, episode.body, episode.outline
    stated = Link.objects.filter(
        source__in=[UUID(source) for source in outline.sources],
        derived__kind=Kind.FACT,
        derived__state=State.ACTIVE,
        derived__implicit=False,
    )
    links = [link for link in stated.select_related("derived") if body.outdated or link.derived.valid_to]
    facts = {fact.row.id: fact for fact in records.load(subject, {link.derived for link in links})}
    before, holding, ended = (body.outdated, row.lapses_at), set(), {}
    for link in links:
        fact = link.derived
        lines = [
            text.casefold()
            for item in outline.items()
            for text, sources in ((item.text, item.sources), (item.reason, item.reason_sources))
            if str(link.source_id) in sources
        ]
        said = (disclosure.quote_of(subject, link).rstrip(".。!！"), facts[fact.id].as_fact.value)
        words = next((a for a in said if a and any(whole_words(a.casefold(), line) for line in lines)), None)
        if words and fact.valid_to is None:
            holding.add(words)
        elif (
            words and fact.valid_to and fact.valid_to != fact.lapses_at
        ):  # A plan's day passing is no change.
            ended[words] = fact.valid_to
    body.outdated = sorted({*body.outdated, *ended} - (holding - ended.keys()))
    if ended:
        row.lapses_at = min(filter(None, [row.lapses_at, *ended.values()]))
    return (body.outdated, row.lapses_at) != before
