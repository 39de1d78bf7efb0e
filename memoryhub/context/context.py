"""What an agent needs before a reply: the working window, and long-term memory as a prompt."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Annotated, Any
from uuid import UUID

from pydantic import Field

from memoryhub.context import passages, profile, shared, working_window
from memoryhub.context.gathering import Gathered, Gatherer
from memoryhub.context.packing import Packer
from memoryhub.conversation import sessions
from memoryhub.core import audit, disclosure, people, session_rows
from memoryhub.core.actors import Actor
from memoryhub.core.api_shapes import SpaceIds
from memoryhub.core.dating import SaidTimes
from memoryhub.core.disclosure import View
from memoryhub.core.filters import compile_filter
from memoryhub.core.models import AuditEvent, Kind, Session, Task, sql
from memoryhub.core.people import Subject, Who
from memoryhub.facts import questions
from memoryhub.facts.questions import Question
from memoryhub.inference import embedding
from memoryhub.inputs import Identifier, Input, Object, Query
from memoryhub.language import tokens
from memoryhub.runtime import memo, trace

MAX_TOKENS = 2_000_000
_WORTH_TRACKING = 0.1  # of the quota: in a smaller task, reads need not write down which turns they used
_TAUGHT = "SELECT derived_id, source_id FROM memoryhub_link WHERE source_id = ANY(%s)"


class ContextRequest(Input):
    session_id: Identifier
    query: Query | None = Field(
        None, description="What the reply is about. By default, the latest user turn."
    )
    max_tokens: Annotated[
        int, Field(ge=1, le=MAX_TOKENS, description="For `prompt` and `messages` together.")
    ]
    filters: Object | None = Field(None, description="Narrows long-term memory, as in a recall.")
    include_implicit: bool = True
    spaces: SpaceIds = []


@dataclass(frozen=True)
class Context:
    tokenizer: str
    prompt: str = ""
    messages: list[dict[str, Any]] = field(default_factory=list)
    turns: list[View] = field(default_factory=list)  # behind `messages`, in the same order
    facts: list[View] = field(default_factory=list)
    episodes: list[View] = field(default_factory=list)
    earlier: list[View] = field(default_factory=list)
    shared: list[View] = field(default_factory=list)
    passages: list[View] = field(default_factory=list)
    confirm: list[Question] = field(default_factory=list)
    tokens: int = 0
    withheld: int = 0
    over_budget: bool = False
    paused: bool = False
    notice: str | None = None


def assemble(actor: Actor, who: Who, request: ContextRequest) -> Context:
    actor.require("read")
    keep = compile_filter(request.filters) if request.filters else None
    count, tokenizer = counter()
    subject = people.get(actor, who)
    spaces = shared.Shared.open(people.spaces_to_read(subject, request.spaces), request.session_id)
    if subject is None:
        trace.note_project(actor.project_id, "recall")  # no read is recorded, which would count it
        return Context(tokenizer)
    session = session_rows.get(subject, request.session_id)
    task = sessions.current_task(session)
    reader = disclosure.reader_in(subject, session, task)
    gatherer = Gatherer(subject, reader, session, task, request.max_tokens, request.include_implicit, keep)
    found = gatherer.gather(request.query or (None if task else spaces.query))
    spaces.match(gatherer, found)
    times = SaidTimes(subject, [*found.facts, *found.resumed.episodes])
    known = profile.acquaintances(filter(gatherer.is_wanted, found.facts))
    packer = Packer(found, request.max_tokens, count, _taught(found), times, known)
    packer.foundations()
    if found.has_doubts:
        due = questions.pick(subject, reader, session, packer.relevant_facts, packer.language)
        packer.ask([question for question in due if gatherer.is_wanted(question.view)])
    spaces.pack_first(packer, found, request.max_tokens)
    packer.the_rest()
    spaces.pack_the_rest(packer, found)
    context = _packed(subject, packer, found, tokenizer)
    if context.confirm:
        _note_asked(subject, session, request.session_id, context.confirm)
    audit.record_all([_read(subject, context), *spaces.reads(context.shared)])
    if task:
        settles_topic = found.resumed.asked_for or (found.resumed.leads and gatherer.is_young)
        _note_use(subject, task, context, settles_topic=settles_topic)
    return context


def _taught(found: Gathered) -> dict[UUID, set[UUID]]:
    """For each fact learnt from a candidate turn, those turns."""
    values = {view.as_fact.value.lower() for view in found.facts}
    said = ((view.id, view.text.lower()) for view in found.turns if view.row.role == "user")
    spoken = [turn for turn, text in said if any(value in text for value in values)]
    if not spoken:
        return {}
    taught: dict[UUID, set[UUID]] = {}
    for fact, turn in sql.fetch_often(_TAUGHT, [spoken]):
        taught.setdefault(fact, set()).add(turn)
    return taught


def _packed(subject: Subject, packer: Packer, found: Gathered, tokenizer: str) -> Context:
    prompt, tokens = packer.finish()
    standing = packer.used("user_profile")
    facts = [view for view in standing if view.row.kind == Kind.FACT]
    facts += [*packer.used("known_facts"), *filter(packer.is_in_window, found.facts)]
    quoted = {view.id: view for view in (*packer.used("earlier_messages"), *standing)}
    rank = {line.id: place for place, line in enumerate(found.lines)}
    messages = [view for view in quoted.values() if view.row.kind == Kind.MESSAGE]
    return Context(
        tokenizer,
        prompt,
        messages=[dict(turn.message) for turn in packer.window.turns],
        turns=packer.turns,
        facts=list({view.id: view for view in facts}.values()),
        episodes=packer.used("resumed_task"),
        earlier=sorted(messages, key=lambda view: rank.get(view.id, len(rank))),
        shared=packer.used(shared.SECTION),
        passages=packer.used(passages.SECTION),
        confirm=packer.questions,
        tokens=tokens,
        withheld=len(found.withheld),
        over_budget=packer.over_budget,
        paused=subject.person.paused,
        notice=found.notice,
    )


def _note_asked(subject: Subject, session: Session | None, session_id: str, asked: list[Question]) -> None:
    """A session that has no message yet must still remember what was asked in it."""
    with people.lock_for_job(subject.id) as locked:
        if locked:
            questions.note_asked(subject, session or sessions.find_or_create(locked, session_id), asked)


def _read(subject: Subject, context: Context) -> AuditEvent:
    shown = [*context.turns, *context.facts, *context.episodes, *context.earlier, *context.passages]
    shown += [view for each in context.confirm for view in (each.view, each.current) if view]
    distinct = list({view.id: view for view in shown}.values())
    return disclosure.read_event(subject, distinct, "context", context.withheld)


def _note_use(subject: Subject, task: Task, context: Context, *, settles_topic: bool) -> None:
    """For eviction, and so that the episode taken up stays in the prompt for the rest of the task."""
    if task.size >= subject.policy.session_quota * _WORTH_TRACKING:
        working_window.mark_used([view.id for view in context.turns])
    lead = next((view.id for view in context.episodes if view.id != task.episode_id), None)
    if settles_topic and lead and lead != task.resumes:
        Task.objects.filter(id=task.id).update(resumes=lead)


def counter() -> tuple[tokens.Counter, str]:
    """The counter, and its name for replies."""
    embedder = embedding.current()
    if embedder is None or embedder.remote:
        return tokens.estimate, "estimate"
    return _remembering(embedder.count_tokens), "subword"


@lru_cache(maxsize=1)
def _remembering(count_subwords: Callable[[str], int]) -> tokens.Counter:
    """The same turns are counted before every reply."""
    return memo.by_hash(tokens.with_subwords(count_subwords))
