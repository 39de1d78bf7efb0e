"""Makes the facts of a message follow a change to its words. All of it runs inside `people.lock`."""

from collections.abc import Sequence
from dataclasses import replace

from memoryhub.core import actors, disclosure, jobs, records, storing
from memoryhub.core.bodies import Body
from memoryhub.core.decisions import Upheld
from memoryhub.core.leaves import Fields
from memoryhub.core.models import Kind, Link, Memory
from memoryhub.core.people import Subject
from memoryhub.core.records import Record
from memoryhub.facts import learning, mention_masks, misreadings, outdating, retractions, slots, utterances
from memoryhub.facts.extraction import Statement
from memoryhub.facts.information import Information
from memoryhub.facts.models import Sighting
from memoryhub.facts.utterances import Utterance
from memoryhub.language import sentences


def follow(
    subject: Subject, message: Record, before: Fields, *, learn: bool, upheld: Upheld | None
) -> Upheld | None:
    """Call once `message` has been saved. It is then as if the new words had been said in the first place.

    The rules read them at once, and a job does the rest. Without `learn`, facts are only taken back.
    Gives what the message still says, or None if its words are as they were.
    """
    now = utterances.of_message(subject, message.row)
    if now is None:
        return None
    was = replace(now, record=Record(message.row, Body(before)))
    if was.text == now.text:
        return None
    upheld = upheld or Upheld()
    said, says = was.read(subject).statements, now.read(subject).statements
    kept, dropped, mistaken = [], [], []
    for link in list(Link.objects.filter(source=message.row, derived__kind=Kind.FACT)):
        for fact in records.load(subject, subject.memories.filter(id=link.derived_id)):
            quote = disclosure.quote_of(subject, link)
            if not quote and not misreadings.events_from(fact.row, message.row.id):
                continue  # The message only asked for the fact to be forgotten.
            new_quote = _quote_now(subject, fact, quote, (was, said), (now, says))
            if new_quote is None and str(fact.row.id) in upheld.facts:
                new_quote = quote if quote in now.text else ""
            if new_quote is not None:
                link.sealed_quote = storing.sealed_quote(subject, message.row, new_quote)
                link.save(update_fields=["sealed_quote"])
                kept.append((link.derived_id, new_quote))
            else:
                mistaken += [] if fact.row.implicit else [outdating.said_by(subject, fact)]
                misreadings.take_back(subject, fact.row, link, erase=True)
                dropped.append(fact)
    if not upheld.retractions:
        retractions.take_back(subject, message.row, unsourced_too=any(each.ends for each in said))
    Sighting.objects.filter(message=message.row).delete()
    for fact_id, quote in kept:
        for fact in records.load(subject, subject.memories.filter(id=fact_id)):
            records.inherit(subject, fact, [(message, quote)])
            _save(subject, fact)
    if learn and not subject.person.paused:
        _learn(subject, now, says, requested=any(each.requested for each in said))
        _pass_on_choices(subject, message.row, dropped)
    _outdate_repeats(subject, message.row, mistaken)
    slots.mark_messages(subject, [message.row.id])
    message.row.refresh_from_db()  # Its facts may have masked it, or marked it as outdated.
    message.body = records.load(subject, [message.row])[0].body
    still_ends = bool(_ended(said)) and _ended(said) <= _ended(says)
    return Upheld([str(fact_id) for fact_id, _ in kept], upheld.retractions or still_ends)


def _outdate_repeats(subject: Subject, message: Memory, mistaken: Sequence[Information]) -> None:
    for wrong in mistaken:
        is_stated_elsewhere = wrong.fact_id and subject.memories.filter(id=wrong.fact_id).exists()
        if not is_stated_elsewhere:
            outdating.mark(subject, wrong, without=[message.id])


def _ended(read: Sequence[Statement]) -> set[tuple[object, ...]]:
    return {(each.about, each.key, each.value, each.context) for each in read if each.ends}


_Reading = tuple[Utterance, Sequence[Statement]]


def _quote_now(subject: Subject, fact: Record, quote: str, before: _Reading, after: _Reading) -> str | None:
    """The words in which the message still states the fact, or None if it no longer does."""
    old, new = (misreadings.stating(subject, fact, read) for _, read in (before, after))
    if old and new and (old.since, old.inferred) != (new.since, new.inferred):
        return None
    if new:
        return new.quote
    if old:
        return None
    # It was noticed in passing, or an LLM read it. A word added beside the quote may reverse an LLM's fact.
    quote, old_text, new_text = quote or fact.as_fact.value, before[0].text, after[0].text
    around = {each for each in _sentences(old_text) if quote in each or each in quote}
    unchanged = fact.row.implicit or around <= _sentences(new_text)
    return quote if unchanged and quote in new_text else None


def _sentences(text: str) -> set[str]:
    return {text[start:end] for start, end in sentences(text)}


def _learn(subject: Subject, now: Utterance, read: Sequence[Statement], *, requested: bool) -> None:
    """As the system, like any learning. An edit cannot add "remember that…", which opens a fact to a key."""
    learner = replace(subject, actor=actors.system(subject.person.project))
    (record,) = records.load(subject, subject.memories.filter(id=now.record.row.id))
    # A fact that has since been edited, or given a key by an LLM, is not learnt again from the same words.
    reworded = Link.objects.filter(source=record.row, derived__version_of__isnull=False)
    settled = {disclosure.quote_of(subject, link) for link in reworded}
    stated = [replace(a, requested=a.requested and requested) for a in read if a.quote not in settled]
    learning.store(learner, replace(now, record=record), stated)
    jobs.enqueue(subject, "extract", ids=[str(record.row.id)], past=True, again=True)


def _pass_on_choices(subject: Subject, message: Memory, dropped: Sequence[Record]) -> None:
    """A pin, a mention rule or a raised level goes from a mistaken fact to the one that corrects it."""
    for old in dropped:
        if not (old.row.pinned or old.row.chosen_mention or old.row.declared):
            continue
        learnt = subject.memories.filter(kind=Kind.FACT, source_links__source=message)
        for fact in records.load(subject, learnt.filter(created_at__gte=message.updated_at)):
            if (fact.as_fact.about, fact.as_fact.key) != (old.as_fact.about, old.as_fact.key):
                continue
            row = fact.row
            row.chosen_mention = row.chosen_mention or old.row.chosen_mention
            row.declared = max(row.declared or 0, old.row.declared or 0) or row.declared
            row.pinned = row.pinned or old.row.pinned
            if row.pinned and not row.ttl:
                row.expires_at = None
            _save(subject, fact)


def _save(subject: Subject, fact: Record) -> None:
    records.grade(subject, fact, refuse=False)
    storing.save(subject, [fact], edited=False)
    mention_masks.spread(subject, fact)
