"""Keeps the words that a fact quotes, and the time when they were said, true as other things change.

All of it runs inside `people.lock`.
"""

from collections.abc import Iterable
from datetime import datetime
from uuid import UUID

from django.utils import timezone

from memoryhub.core import disclosure, records, storing, tellings
from memoryhub.core.bodies import FactBody, has_words
from memoryhub.core.models import Kind, Link
from memoryhub.core.people import Subject
from memoryhub.core.records import Record
from memoryhub.facts import figures, slots
from memoryhub.facts.scrubbing import scrubbed
from memoryhub.language.dates import find_dates


def told_again(fact: Record, again: Record) -> None:
    """Note who else was told. The same words, said later, are dated anew. `records.grade` must follow."""
    fact.body.fields = tellings.joined(fact.fields, again.fields)
    held, new = fact.as_fact, again.as_fact
    if new.said_at and held.words == new.words and new.said_at > (held.said_at or fact.row.occurred_at):
        fact.fields["at"] = new.at


def follow_figure(subject: Subject, fact: Record, again: Record, source: Record, quote: str) -> None:
    """ "Vegan for two weeks" gives way to "vegan for six weeks now". `records.grade` must follow."""
    held, new = fact.as_fact, again.as_fact
    is_newer = new.said_at and new.said_at > (held.said_at or fact.row.occurred_at)
    if not is_newer or held.key == "note" or fact.row.corrected or again.body.redacted:
        return
    if figures.has_moved(held.clause, new.clause, related=1.0):
        fact.fields.update(clause=new.clause, at=new.at)
        fact.body.drop_unused()
        records.inherit(subject, fact, [(source, quote)])


def follow_edit(fact: Record, old: FactBody, at: datetime | None = None) -> None:
    """A learnt note quotes its new value, and any other fact loses its clause. `at` dates the edit."""
    new, fields = fact.as_fact, fact.fields
    is_reworded = new.wording not in ("", old.wording)
    if is_reworded or (old.about, old.key, old.value) != (new.about, new.key, new.value):
        if old.clause and old.key == new.key == "note" and not new.value_is_json:
            fields["clause"] = new.value
        else:
            fields.pop("clause", None)
    if new.key != "note":
        fields.pop("topic", None)
    said_at, words = old.said_at or fact.row.occurred_at, fact.as_fact.words
    dates = _date_words(words, said_at)
    keeps_its_dates = bool(dates) and dates <= _date_words(old.words, said_at)
    if at or (words != old.words and not keeps_its_dates):
        said_at = at or timezone.now().astimezone(said_at.tzinfo)
        fields["at"] = said_at.isoformat()
    if new.plan and dates and (at or dates != _date_words(old.words, said_at)):
        fact.row.lapses_at = due(words, said_at)


def due(plan: str, said_at: datetime) -> datetime | None:
    """When the last day that the plan names is over."""
    return max((each.last for each in find_dates(plan, said_at) if each.last > said_at), default=None)


def _date_words(text: str, said_at: datetime) -> set[str]:
    return {text[each.start : each.end].casefold() for each in find_dates(text, said_at)}


def scrub(fact: Record, texts: Iterable[str]) -> None:
    """Take words out of the clause alone, which goes if nothing is left. `records.grade` must follow."""
    left = scrubbed({"clause": fact.fields.pop("clause")}, texts)
    fact.body.fields = fact.fields | (left if has_words(left["clause"]) else {})


def follow_sources(subject: Subject, fact_ids: Iterable[UUID]) -> None:
    """After a source is edited or forgotten, a fact quotes only what a source still says."""
    changed = []
    for fact in records.load(subject, subject.memories.filter(id__in=list(fact_ids), kind=Kind.FACT)):
        if fact.fields.get("clause") and _requote(subject, fact):
            fact.body.drop_unused()
            records.grade(subject, fact, refuse=False)
            changed.append(fact)
    storing.save(subject, changed)
    storing.drop_stored_replies(subject, [fact.row.id for fact in changed])


def _requote(subject: Subject, fact: Record) -> bool:
    """False if the clause can stay."""
    links = list(
        Link.objects.filter(derived=fact.row).select_related("source").order_by("-source__occurred_at")
    )
    sources = records.load(subject, [link.source for link in links])
    if any(fact.as_fact.clause in source.text for source in sources):
        return False
    is_note = fact.as_fact.key == "note"
    if not is_note:
        del fact.fields["clause"]
    for link, source in zip(links, sources, strict=True):
        quote = disclosure.quote_of(subject, link)
        if has_words(quote) and quote in source.text:
            fact.fields.update(clause=quote, at=records.local_time(source.row, source.fields).isoformat())
            records.inherit(subject, fact, [(source, quote)])
            if is_note:
                _revalue(subject, fact, quote)
            return True
    return not is_note


def _revalue(subject: Subject, note: Record, words: str) -> None:
    """A note that was said in two ways is now the wording that is left."""
    note.fields["value"] = words
    slot = slots.slot_digest(subject, note.as_fact.claim, multi=True)
    if not subject.memories.filter(slot_digest=slot).exists():
        note.row.slot_digest, note.row.value_digest = slot, slots.value_digest(subject, words)
