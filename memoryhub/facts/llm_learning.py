"""Asks the LLM, if there is one, for the facts that the rules missed."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from memoryhub import shapes
from memoryhub.core import disclosure, llm_calls
from memoryhub.core.disclosure import View
from memoryhub.core.models import Job
from memoryhub.core.people import Subject
from memoryhub.core.records import Record
from memoryhub.facts import learning, utterances
from memoryhub.facts.extraction import Statement, proposals
from memoryhub.facts.extraction.source import own_words
from memoryhub.facts.utterances import Utterance
from memoryhub.inference import llm
from memoryhub.language.gate import is_filler
from memoryhub.search import vectors

CALL_CHARACTERS = 6_000
_REASONING_TOKENS = 2_000  # room for a model that thinks before it answers
_QUESTION_CHARACTERS = 300  # of the turn before, which only explains a short answer


@dataclass
class _Call:
    messages: list[dict[str, str]] = field(default_factory=list)
    sources: list[Utterance] = field(default_factory=list)
    views: list[View] = field(default_factory=list)

    @property
    def size(self) -> int:
        return sum(len(message["content"]) for message in self.messages)


def learn(job: Job) -> None:
    """A job step. Each call's facts are stored together or not at all."""
    endpoint = llm.configured()
    if endpoint is None:
        return
    for subject, batch in utterances.batches(job, "asked"):
        for call in _calls(subject, batch):
            if utterances.learner(job) is None:
                return
            believed = _believed(subject, call.sources, _ask(subject, endpoint, call))
            utterances.store_each(job, believed, partial(learning.store, again=True))
            if believed:
                vectors.embed_written(job)


def _ask(subject: Subject, endpoint: llm.Endpoint, call: _Call) -> list[dict[str, Any]]:
    disclosure.record_read(subject, call.views, "llm")
    schema = proposals.schema(call.size)
    reply = llm_calls.ask(
        subject.actor.project_id,
        endpoint,
        name="facts",
        instructions=proposals.instructions(subject.policy.key_specs),
        data={"messages": call.messages},
        schema=schema,
        max_tokens=_REASONING_TOKENS + proposals.TOKENS_PER_FACT * schema["properties"]["facts"]["maxItems"],
    )
    return reply["facts"]


def _calls(subject: Subject, batch: list[Utterance]) -> Iterator[_Call]:
    call = _Call()
    for utterance in batch:
        said = _outside_view(subject, utterance.record)
        text = " ".join(own_words(_text(said)).split())
        if is_filler(text):
            continue
        for start in range(0, len(text), CALL_CHARACTERS):
            piece = text[start : start + CALL_CHARACTERS]
            if call.sources and call.size + len(piece) > CALL_CHARACTERS:
                yield call
                call = _Call()
            before = utterance.previous
            if before and before.row.role == "assistant" and (asked := _outside_view(subject, before)):
                call.messages.append({"role": "assistant", "content": _text(asked)[-_QUESTION_CHARACTERS:]})
                call.views.append(asked)
            call.messages.append({"role": "user", "content": piece})
            call.sources.append(utterance)
            call.views += [said] if said else []
    if call.sources:
        yield call


def _outside_view(subject: Subject, record: Record) -> View | None:
    view = disclosure.view(subject, disclosure.outside_reader(subject), record)
    return None if view.withheld else view


def _text(view: View | None) -> str:
    return shapes.words(view.as_message.content) if view else ""


def _believed(
    subject: Subject, sources: list[Utterance], proposed: list[dict[str, Any]]
) -> list[tuple[Utterance, list[Statement]]]:
    if not proposed:
        return []
    found, specs = [], subject.policy.key_specs
    for utterance in sources:
        known = utterance.read(subject).statements
        new: list[Statement] = []
        for proposal in proposed:
            if statement := proposals.believed(proposal, utterance.text, [*known, *new], specs):
                new.append(statement)
        if new:
            found.append((utterance, new))
    return found
