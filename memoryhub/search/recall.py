"""Answers a query with the memories that the reader may see, best first."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate
from typing import Annotated, Any, Literal
from uuid import UUID

from django.utils import timezone
from pydantic import BaseModel, Field

from memoryhub import shapes
from memoryhub.core import audit, disclosure, fact_slots, people, session_rows
from memoryhub.core.access import Reader
from memoryhub.core.actors import Actor
from memoryhub.core.api_shapes import SpaceIds
from memoryhub.core.disclosure import View
from memoryhub.core.filters import Filter, compile_filter
from memoryhub.core.models import Kind, Memory, Session
from memoryhub.core.people import Subject, Who
from memoryhub.core.prompt import strip_recalled
from memoryhub.errors import Invalid
from memoryhub.inference import embedding
from memoryhub.inputs import Identifier, Input, Moment, Object, Query, Share
from memoryhub.language import topics
from memoryhub.runtime import trace
from memoryhub.search.ranking import merging
from memoryhub.search.ranking.calibration import DEFAULT_MIN_SCORE
from memoryhub.search.searching import NO_MODEL, Asking, Hit, Memories, Search
from memoryhub.search.visibility import Scope, Screen

MAX_LIMIT = 1_000
_CUTS_EXPLAINED = 10

Reason = Literal["min_score", "limit", "on_request"]


class Ask(Input):
    query: Query
    limit: Annotated[int, Field(ge=1, le=MAX_LIMIT)] = 10
    kinds: Annotated[list[Literal["message", "fact", "episode", "document"]], Field(min_length=1)] | None = (
        None
    )
    session_id: Identifier | None = Field(None, description="The conversation in progress; not a filter.")
    filters: Object | None = None
    as_of: Moment | None = Field(None, description="Facts that held then, and what had been said by then.")
    include_implicit: bool = True
    min_score: Share = DEFAULT_MIN_SCORE
    explain: bool = False
    spaces: SpaceIds = []


@dataclass(frozen=True)
class Result:
    view: View
    score: float
    outdated: bool
    explanation: dict[str, Any] | None = None
    overridden: bool = False  # a shared fact for which the person has another value


# A memory that the reader may see, and that just missed the list.
class NearMiss(BaseModel):
    id: UUID
    kind: str
    score: float
    reason: Reason
    explanation: dict[str, Any]


@dataclass(frozen=True)
class Recalled:
    results: list[Result] = field(default_factory=list)
    withheld_ids: list[UUID] = field(default_factory=list)  # an agent is told only how many
    cut: list[NearMiss] = field(default_factory=list)  # with `explain`
    notice: str | None = None  # why only keywords were matched
    paused: bool = False

    @property
    def withheld(self) -> int:
        return len(self.withheld_ids)


def recall(actor: Actor, who: Who, ask: Ask, *, keep: Filter | None = None, via: str = "recall") -> Recalled:
    """`keep` stands in for `ask.filters`, for a door with a grammar of its own."""
    actor.require("read")
    if not ask.query.strip():
        raise Invalid("query is blank.", field="query")
    keep = keep or (compile_filter(ask.filters) if ask.filters else None)
    subject = people.get(actor, who)
    spaces = people.spaces_to_read(subject, ask.spaces)
    if subject is None:
        trace.note_project(actor.project_id, "recall")  # no read is recorded, which would count it
        return Recalled(notice=None if embedding.current() else NO_MODEL)
    session = session_rows.get(subject, ask.session_id)
    reader = disclosure.reader_for(subject, session)
    background = recently_named(subject, reader, session, ask.query)
    if spaces:
        return _across(subject, reader, spaces, ask, Asking(ask.query, background), keep)
    found = search(subject, reader, ask, keep=keep, background=background)
    disclosure.record_read(subject, [result.view for result in found.results], via, withheld=found.withheld)
    return found


def search(
    subject: Subject, reader: Reader, ask: Ask, *, keep: Filter | None = None, background: str = ""
) -> Recalled:
    """What `reader` would get of one memory. Whoever passes it on must call `disclosure.record_read`."""
    return _Source(subject, reader, ask, Asking(ask.query, background), keep).opened()


class _Source:
    """The ranking of one person's memory, or of one space. Nothing is decrypted until it is `opened`."""

    def __init__(
        self,
        subject: Subject,
        reader: Reader,
        ask: Ask,
        asking: Asking,
        keep: Filter | None,
        own: merging.Offer | None = None,
    ) -> None:
        """For a space that is merged with them, `own` is what the person's own memory offers."""
        self.subject, self._reader, self._ask = subject, reader, ask
        screen = screen_of(subject, reader, keep) if keep else None
        scope = Scope(
            ask.kinds or tuple(Kind), as_of=ask.as_of, include_implicit=ask.include_implicit, screen=screen
        )
        memories = Memories.for_query(subject, reader, scope, asking, 2 * ask.limit)
        self.size = memories.index.whole_size or memories.index.corpus.size
        self.ranked = Search(memories, asking)
        self.listed: list[Hit] = []
        self._missed: list[tuple[Hit, Reason]] = []
        if not subject.is_space or self._is_worth_ranking(own):
            self.listed, self._missed = _divide(self.ranked, ask)

    def _is_worth_ranking(self, own: merging.Offer | None) -> bool:
        ask = self._ask
        may_place = own is None or ask.explain or merging.may_get_a_place(own, self.offer(), ask.limit)
        return may_place and merging.may_reach(self.ranked.odds_on_subject, ask.min_score)

    def offer(self) -> merging.Offer:
        return merging.Offer(self.ranked.odds_on_subject, self.size, [hit.bearing for hit in self.listed])

    def keep_first(self, count: int) -> None:
        if self._ask.explain:
            self._missed += [(hit, "limit") for hit in self.listed[count:]]
        self.listed = self.listed[:count]

    def opened(self) -> Recalled:
        subject, ranked, ask = self.subject, self.ranked, self._ask
        rows = rows_of(subject, [hit.id for hit in self.listed])
        views = {view.id: view for view in disclosure.sift(subject, self._reader, rows).views}
        return Recalled(
            results=[
                Result(views[hit.id], hit.score, hit.outdated, ranked.explain(hit) if ask.explain else None)
                for hit in self.listed
                if hit.id in views
            ],
            withheld_ids=ranked.withheld(self.listed, ask.limit, ask.min_score),
            cut=[
                NearMiss(
                    id=hit.id, kind=hit.kind, score=hit.score, reason=reason, explanation=ranked.explain(hit)
                )
                for hit, reason in self._missed
            ],
            notice=ranked.notice,
            paused=subject.person.paused,
        )


def _across(
    subject: Subject, reader: Reader, spaces: Sequence[Subject], ask: Ask, asking: Asking, keep: Filter | None
) -> Recalled:
    """One list from the person's own memory and their spaces. Each that gives any records a read."""
    own = _Source(subject, reader, ask, asking, keep)
    offer = own.offer()
    shared = [_Source(each, disclosure.reader_for(each), ask, asking, keep, offer) for each in spaces]
    sources, offers = [own, *shared], [each.offer() for each in shared]
    places = merging.places(offer, offers, for_them=own.ranked.is_for_them)[: ask.limit]
    order = [sources[index].listed[place].id for index, place in places]
    for number, source in enumerate(sources):
        source.keep_first(sum(index == number for index, _ in places))
    parts = [source.opened() for source in sources]
    opened = {each.view.id: each for part in parts for each in part.results}
    results = _never_rising([opened[each] for each in order if each in opened])
    results = _own_facts_first(subject, reader, results, ask, keep)[: ask.limit]
    reads = []
    for source, part in zip(sources, parts, strict=True):
        views = [each.view for each in results if each.view.row.person_id == source.subject.id]
        if source is own or views or part.withheld:
            reads.append(disclosure.read_event(source.subject, views, "recall", part.withheld))
    audit.record_all(reads)
    cut = sorted((each for part in parts for each in part.cut), key=lambda each: -each.score)
    withheld = [each for part in parts for each in part.withheld_ids]
    return replace(parts[0], results=results, withheld_ids=withheld, cut=cut[:_CUTS_EXPLAINED])


def _never_rising(results: list[Result]) -> list[Result]:
    scores = accumulate((each.score for each in results), min)
    return [replace(each, score=score) for each, score in zip(results, scores, strict=True)]


def _own_facts_first(
    subject: Subject, reader: Reader, results: list[Result], ask: Ask, keep: Filter | None
) -> list[Result]:
    """Where the person has a value of their own, it stands above the shared one, and both are shown."""
    shared = [each.view for each in results if each.view.shared]
    overriding = fact_slots.overriding(subject, reader, shared, ask.as_of or timezone.now())
    listed = {each.view.id: each for each in results}
    ordered: dict[UUID, Result] = {}
    for result in results:
        own = overriding.get(result.view.id)
        if own and (keep is None or keep(own.filterable)):
            lifted = replace(listed.get(own.id, Result(own, 0, False)), score=result.score)
            ordered.setdefault(own.id, lifted)
            result = replace(result, overridden=True)
        ordered.setdefault(result.view.id, result)
    return list(ordered.values())


def _divide(ranked: Search, ask: Ask) -> tuple[list[Hit], list[tuple[Hit, Reason]]]:
    listed: list[Hit] = []
    missed: list[tuple[Hit, Reason]] = []
    explained = _CUTS_EXPLAINED if ask.explain else 0
    for hit in ranked.hits(2 * ask.limit):
        if hit.unasked:
            missed.append((hit, "on_request"))
        elif hit.score >= ask.min_score and len(listed) < ask.limit:
            listed.append(hit)
        elif len(missed) < explained:
            missed.append((hit, "min_score" if hit.score < ask.min_score else "limit"))
        else:
            break
    return listed, missed[:explained]


def screen_of(subject: Subject, reader: Reader, keep: Filter) -> Screen:
    """Filters see what the reader would, so that none can confirm a masked value."""

    def passing(ids: Sequence[UUID]) -> set[UUID]:
        views = disclosure.sift(subject, reader, rows_of(subject, ids), blanks=True).views
        return {view.id for view in views if keep(view.filterable)}

    return passing


def rows_of(subject: Subject, ids: Sequence[UUID]) -> list[Memory]:
    return Memory.objects.matching(subject.id, "id = ANY(%(ids)s::uuid[])", ids=list(ids)) if ids else []


def recently_named(subject: Subject, reader: Reader, session: Session | None, query: str) -> str:
    """Words of recent turns that a query such as "is it open?" refers to. They are never shown."""
    if session is None or not topics.leans(query):
        return ""
    spoken = subject.memories.unexpired().filter(
        session=session, kind=Kind.MESSAGE, role__in=("user", "assistant")
    )
    views = disclosure.sift(subject, reader, spoken.order_by("-position")[: topics.LOOK_BACK]).views
    recent = [(view.row.role, strip_recalled(shapes.words(view.fields["content"])[:8_000])) for view in views]
    return topics.expand(query, recent[::-1]).removeprefix(query).strip()
