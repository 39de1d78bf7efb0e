"""Carries out what an LLM proposes for one message, as far as the reader supports it.

No text is deleted: a fact that is corrected, merged or ended moves to history. All of it runs inside
`people.lock`.
"""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any
from uuid import UUID

from django.utils import timezone

from memoryhub.core import audit, catalogue, disclosure, records
from memoryhub.core.bodies import PlanStatus
from memoryhub.core.catalogue import SELF
from memoryhub.core.models import Kind, Link, Memory
from memoryhub.core.people import Subject
from memoryhub.core.records import Record
from memoryhub.facts import facts, learning, placing, relating, scenes, slots
from memoryhub.facts.extraction import Statement, proposals, second_opinion
from memoryhub.facts.extraction.proposals import Proposal, contains
from memoryhub.facts.names import Names, about_for
from memoryhub.facts.slots import Slot
from memoryhub.facts.utterances import Utterance, attributed
from memoryhub.inference import essentials

# What is said of a pet or a relative may end these facts of the speaker.
_TIES = ("pet", "pet_name", "family_member", "relationship_status", "note")


@dataclass(frozen=True)
class Reply:
    answers: Sequence[Mapping[str, Any]]
    shown: Mapping[str, UUID]  # the facts that the LLM saw, by their short numbers


def apply(subject: Subject, utterance: Utterance, reply: Reply) -> None:
    if scenes.is_acted(utterance.record.row):
        return
    names = Names(subject)
    for speaker, words in utterance.own_words():
        changes = _Changes(subject, utterance, speaker)
        for answer in reply.answers:
            proposal = proposals.checked(answer, words, names.known_to(speaker), subject.policy.key_specs)
            if proposal is None or not second_opinion.tells(proposal):
                continue
            ids = [reply.shown[number] for number in answer["ids"] or () if number in reply.shown]
            if proposal.action == "merge":
                changes.merge(proposal, changes.current(ids))
            elif proposal.action == "end":
                changes.end(proposal, changes.current(ids))
            else:
                changes.state(proposal, changes.current(ids) if proposal.action == "correct" else [])


@dataclass(frozen=True)
class _Changes:
    subject: Subject
    utterance: Utterance
    speaker: str | None

    @property
    def message(self) -> Memory:
        return self.utterance.record.row

    def current(self, ids: Sequence[UUID]) -> list[Record]:
        rows = self.subject.memories.unexpired().facts_at(timezone.now()).filter(id__in=ids)
        return records.load(self.subject, rows.order_by("valid_from", "created_at"))

    def end(self, proposal: Proposal, named: Sequence[Record]) -> None:
        for fact in named:
            if not self._is_told_here(fact) and (status := self._ending(proposal, fact)):
                self._end(fact, status)

    def merge(self, proposal: Proposal, named: Sequence[Record]) -> None:
        """The fullest fact stays, or one with a key before any note. The message must repeat one of them."""
        if not named:
            return
        words = {fact.row.id: relating.words_of(self.subject, fact) for fact in named}
        kept = max(named, key=lambda fact: (fact.as_fact.key != "note", len(words[fact.row.id])))
        held, whole = kept.as_fact, words[kept.row.id]
        is_repeated = any(map(self._is_told_here, named)) or second_opinion.repeats(proposal.sentence, whole)
        if kept.row.implicit or not is_repeated:
            return
        for fact in named:
            other = fact.as_fact
            if (
                fact is not kept
                and (other.about, other.context, other.plan) == (held.about, held.context, held.plan)
                and other.multi
                and other.key in ("note", held.key)
                and other.key not in essentials.FACT_KEYS
                and fact.row.floor == kept.row.floor
                and self._may_change(fact)
                and second_opinion.repeats(words[fact.row.id], whole)
            ):
                successor = self._reinforced(kept, proposal) if self._is_told_here(fact) else None
                self._set_aside(fact, successor)

    def state(self, proposal: Proposal, corrected: Sequence[Record]) -> None:
        """Store a new fact, in the place of the reader's note of the same words if there is one."""
        if proposal.statement is None or not self._key_fits(proposal, proposal.statement):
            return
        new = attributed(proposal.statement, self.speaker)
        over = {} if new.inferred else {fact.row.id: self._ending(proposal, fact) for fact in corrected}
        same_words = [fact for fact in self._same_words(new) if not over.get(fact.row.id) or _is_note(fact)]
        note = same_words[0] if same_words else None
        if len(same_words) > 1 or not (keyed := self._in_place_of(note, new)):
            return
        keyed = replace(
            keyed, context=placing.context_of(self.subject, keyed, self.utterance.record.as_message)
        )
        if rival := self._rival(keyed):
            if keyed.inferred or slots.value_of(rival.row) == slots.value_digest(self.subject, keyed.value):
                return
            # What the message itself was read to say is overruled only by a correction that names it.
            if not self._is_told_here(rival):
                over[rival.row.id] = self._ending(proposal, rival)
            if not over.get(rival.row.id) and (proposal.judged or not self._may_change(rival)):
                return
        for fact in self.current([each for each in over if over[each]]):
            if not (note and note.row.id == fact.row.id):
                self._end(fact, "changed")
        # Being doubtful, it replaces nothing by itself. With no reader, a rival makes it `pending`.
        learning.store(self.subject, self.utterance, [replace(keyed, doubtful=True)], again=True)
        if note and (successor := self._stored(keyed)):
            self._set_aside(note, successor)

    def _reinforced(self, fact: Record, proposal: Proposal) -> Record | None:
        """Make the message a source of the fact, so that it outlasts its other sources."""
        held = fact.as_fact
        again = Statement(held.key, held.value, proposal.sentence, held.about, held.context, doubtful=True)
        learning.store(self.subject, self.utterance, [replace(again, confidence=fact.row.confidence)])
        return fact if fact.row.source_links.filter(source=self.message).exists() else None

    def _key_fits(self, proposal: Proposal, new: Statement) -> bool:
        specs = self.subject.policy.key_specs
        instructs = catalogue.spec_for(new.key, specs).group == "instructions"
        return (self.utterance.to_assistant or not instructs) and second_opinion.key_fits(proposal, specs)

    def _same_words(self, new: Statement) -> list[Record]:
        """The facts, current or not, that were learnt from the words that `new` rests on."""
        links = Link.objects.filter(source=self.message, derived__kind=Kind.FACT, derived__version_of=None)
        quotes = {link.derived_id: disclosure.quote_of(self.subject, link) for link in links}
        found = []
        for fact in records.load(self.subject, self.subject.memories.filter(id__in=quotes)):
            held, quote = fact.as_fact, quotes[fact.row.id]
            if fact.row.implicit and held.key != new.key:
                continue
            whole = bool(held.clause) or _is_note(fact)
            if quote and _overlap(quote, new.quote) and (whole or _overlap(held.value, new.value)):
                found.append(fact)
        return found

    def _in_place_of(self, note: Record | None, new: Statement) -> Statement | None:
        """`new` with the clause and details of the reader's note. None if it would only repeat a fact."""
        reading = self.utterance.read(self.subject).statements
        read = [each for each in reading if not each.minor and _overlap(each.quote, new.quote)]
        noted = next((each for each in read if each.key == "note"), None)
        if note is None:
            # What the reader finds in these words, and is not stored, has been forgotten.
            repeats = noted or any(each.clause or _overlap(each.value, new.value) for each in read)
            return None if repeats and not self._same_words(new) else _as_note(new)
        if noted is None or new.inferred or new.key == "note" or not contains(noted.quote, new.value):
            return None
        is_that_note = _is_note(note) and note.as_fact.value == noted.value and len(note.row.events) == 1
        if not (is_that_note and self._may_change(note)):
            return None
        told = new if noted.about == about_for(self.speaker, SELF) else noted
        return replace(
            noted,
            key=new.key,
            value=new.value,
            about=told.about,
            name=told.name,
            context=noted.context or new.context,
            confidence=new.confidence,
        )

    def _rival(self, new: Statement) -> Record | None:
        """The fact that holds the slot, unless it is a mere guess."""
        claim = slots.claim(self.subject, new.about, new.key, new.value, new.context)
        multi = catalogue.spec_for(new.key, self.subject.policy.key_specs).multi
        slot = Slot(self.subject, slots.slot_digest(self.subject, claim, multi=multi))
        row = slot.holding(max(timezone.now(), self.message.occurred_at))
        if row is None or (row.origin == "inferred" and _is_only_learnt(row)):
            return None
        return records.load(self.subject, [row])[0]

    def _stored(self, new: Statement) -> Record | None:
        digest = slots.value_digest(self.subject, new.value)
        rows = self.subject.memories.filter(source_links__source=self.message, value_digest=digest)
        found = records.load(self.subject, rows)
        return next((a for a in found if (a.as_fact.key, a.as_fact.clause) == (new.key, new.clause)), None)

    def _ending(self, proposal: Proposal, fact: Record) -> PlanStatus | None:
        held = fact.as_fact
        if not self._may_change(fact) or fact.row.occurred_at > self.message.occurred_at:
            return None
        is_tie = self.speaker is None and held.about == SELF and held.key in _TIES
        if held.about != about_for(self.speaker, proposal.about) and not is_tie:
            return None
        if held.context and not self._is_in(held.context, proposal):
            return None
        is_plan = bool(held.plan) or held.key == "goal"
        return second_opinion.ending(
            proposal, held.claim, relating.words_of(self.subject, fact), is_plan=is_plan
        )

    def _is_in(self, context: str, proposal: Proposal) -> bool:
        message = self.utterance.record.as_message
        project = placing.context_of(self.subject, Statement("note", "", "", of_project=True), message)
        return contains(proposal.sentence, context) or context in (project, message.agent_id)

    def _is_told_here(self, fact: Record) -> bool:
        return any(event.source == str(self.message.id) for event in slots.events_of(fact.row))

    def _may_change(self, fact: Record) -> bool:
        """Whether it is current, and as it was learnt."""
        row = fact.row
        return (
            facts.status_of(row) == "current"
            and _is_only_learnt(row)
            and row.chosen_mention == self.message.chosen_mention
            and (row.declared or 0) <= max(self.message.floor, 1)
        )

    def _end(self, fact: Record, status: PlanStatus) -> None:
        for each in (fact, *filter(self._may_change, relating.details_of(self.subject, fact))):
            relating.end(self.subject, each, self.message.occurred_at, self.message, status)

    def _set_aside(self, fact: Record, successor: Record | None) -> None:
        """With a successor, it becomes an earlier version of that fact, and is forgotten with it."""
        slot = Slot(self.subject, bytes(fact.row.slot_digest or b""))
        slot.rows[fact.row.id].version_of = successor.row.id if successor else None
        slot.set_aside(fact.row, os.urandom(32))
        audit.record(self.subject, "write", [fact.row], kind=Kind.FACT, outcome="retracted")


def _is_only_learnt(row: Memory) -> bool:
    """False once anyone has written, corrected, pinned or confirmed it, or asked to have it kept."""
    decided = relating.is_theirs_to_change(row) or row.stamps or row.reviewed_at or row.opened_to
    return not decided and row.lowered_to is None and all(event.source for event in slots.events_of(row))


def _is_note(fact: Record) -> bool:
    return fact.as_fact.key == "note"


def _as_note(new: Statement) -> Statement:
    """A note's value is its whole clause."""
    return replace(new, value=new.quote) if new.key == "note" and not new.inferred else new


def _overlap(one: str, other: str) -> bool:
    return bool(one and other) and (contains(one, other) or contains(other, one))
