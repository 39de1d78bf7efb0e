"""What spaces add to a context. It is other people's words, so it is only ever quoted, with its author.

It has a section of its own, and never enters the profile, the standing requests or the working window.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from uuid import UUID

from django.utils import timezone

from memoryhub.context import passages, queries
from memoryhub.context.gathering import LEAST_BEARING, Gathered, Gatherer
from memoryhub.context.packing import Packer
from memoryhub.core import dating, disclosure, fact_slots, records, session_rows
from memoryhub.core.disclosure import View
from memoryhub.core.models import AuditEvent, Kind
from memoryhub.core.people import Subject
from memoryhub.core.prompt import PromptLine, strip_recalled, wording
from memoryhub.language import Language
from memoryhub.language.excerpt import excerpt
from memoryhub.language.gate import is_filler
from memoryhub.search import recall
from memoryhub.search.ranking.calibration import DEFAULT_MIN_SCORE
from memoryhub.search.searching import Asking, Memories, Search
from memoryhub.search.visibility import Scope, Window

SECTION = "shared_memory"
_LATEST_TURNS = 20  # of a group chat
_MOST_LINES = 40  # from one space
# Shares of the budget, ahead of the person's own matches.
_GROUP_CHAT = 0.3
_MOST_MATCHES = 0.5
_INNER_QUOTES = str.maketrans("“”", "‘’")


@dataclass(frozen=True)
class _Match:
    view: View
    bearing: float
    changes: list[View]  # later turns that may correct it, without which it is not quoted


@dataclass
class Shared:
    """Call `open`, `match`, `pack_first`, `pack_the_rest` and `reads`, in that order."""

    spaces: Sequence[Subject]
    turns: list[View] = field(default_factory=list)  # of the group chat in progress, newest first
    matches: list[_Match] = field(default_factory=list)  # best first
    overriding: dict[UUID, View] = field(default_factory=dict)
    withheld: dict[UUID, list[UUID]] = field(default_factory=dict)  # by space

    @classmethod
    def open(cls, spaces: Sequence[Subject], session_id: str) -> "Shared":
        """A session of the same name in a space is the group chat that the reply is for."""
        turns = [view for space in spaces for view in _latest_turns(space, session_id)]
        return cls(spaces, sorted(turns, key=lambda view: view.row.occurred_at, reverse=True))

    @property
    def query(self) -> str | None:
        """The member's own latest turn in the group chat."""
        return queries.of_turn(turn) if (turn := self._asking) else None

    def match(self, gatherer: Gatherer, found: Gathered) -> None:
        """The person's own facts that win over a match join `found`."""
        if not self.spaces or not found.query or is_filler(found.query):
            return
        asking = Asking(found.query)
        for space in self.spaces:
            self.matches += self._matches_in(space, asking, gatherer)
        self.matches.sort(key=lambda each: -each.bearing)
        views = [each.view for each in self.matches]
        own = fact_slots.overriding(gatherer.subject, gatherer.reader, views, timezone.now())
        self.overriding = {shared: view for shared, view in own.items() if gatherer.is_wanted(view)}
        found.views |= {view.id: view for view in self.overriding.values()}
        found.withheld.update(*self.withheld.values())

    def pack_first(self, packer: Packer, found: Gathered, budget: int) -> None:
        """The group chat; then the matches, in proportion to how they weigh against the person's own."""
        limit = packer.draft.tokens + int(budget * _GROUP_CHAT)
        for view in self.turns:
            if not self._add(packer, view, found.query, limit):
                break
        ours, theirs = (sum(each.bearing for each in lines) for lines in (self.matches, found.lines))
        if ours:
            share = min(_MOST_MATCHES, ours / (ours + theirs))
            self._add_matches(packer, found.query, packer.draft.tokens + int(budget * share))

    def pack_the_rest(self, packer: Packer, found: Gathered) -> None:
        self._add_matches(packer, found.query, None)

    def reads(self, quoted: Sequence[View]) -> list[AuditEvent]:
        reads = []
        for space in self.spaces:
            views = [view for view in quoted if view.row.person_id == space.id]
            withheld = len(self.withheld.get(space.id, ()))
            if views or withheld:
                reads.append(disclosure.read_event(space, views, "context", withheld))
        return reads

    @property
    def _asking(self) -> View | None:
        members = {space.member.id for space in self.spaces if space.member}
        return next((a for a in self.turns if a.row.role == "user" and a.row.author_id in members), None)

    def _matches_in(self, space: Subject, asking: Asking, gatherer: Gatherer) -> list[_Match]:
        reader, turn = disclosure.reader_for(space), self._asking
        scope = Scope(
            include_implicit=gatherer.include_implicit,
            screen=recall.screen_of(space, reader, gatherer.keep) if gatherer.keep else None,
            window=Window(asking=turn.id if turn else None),
        )
        search = Search(Memories.for_query(space, reader, scope, asking, _MOST_LINES), asking)
        found = search.hits(_MOST_LINES, least_score=DEFAULT_MIN_SCORE, or_bearing=LEAST_BEARING)
        hits = [hit for hit in found if not hit.unasked][:_MOST_LINES]
        self.withheld[space.id] = withheld = search.withheld_from_context(hits)
        hits = [
            hit
            for hit in hits
            if hit.kind != Kind.DOCUMENT
            or passages.is_on_the_subject(search.explain(hit), beside_withheld=bool(withheld))
        ]
        changes = {hit.id: search.companions(hit)[0] for hit in hits}
        rows = recall.rows_of(space, list({*changes, *(each for ids in changes.values() for each in ids)}))
        views = {view.id: view for view in disclosure.sift(space, reader, rows).views}
        return [
            _Match(
                views[hit.id],
                max(hit.bearing, hit.score**2),
                [views[a] for a in changes[hit.id] if a in views],
            )
            for hit in hits
            if hit.id in views and views[hit.id].row.role != "system"
        ]

    def _add_matches(self, packer: Packer, query: str, limit: int | None) -> None:
        for match in self.matches:
            own = self.overriding.get(match.view.id)
            if own is None or packer.include(own):
                all(self._add(packer, view, query, limit) for view in (*match.changes, match.view))

    def _add(self, packer: Packer, view: View, query: str, limit: int | None) -> bool:
        """Says whether it is in the prompt now."""
        if any(view.id == each.id for each in packer.used(SECTION)):
            return True
        if view.row.kind == Kind.DOCUMENT:
            texts = passages.quotations(view, query, packer.language)
        else:
            texts = [excerpt(strip_recalled(view.text).strip(), query)]
        lines = (_line(view, text, packer.language, overridden=view.id in self.overriding) for text in texts)
        return any(line is None or packer.add(line, view, limit=limit) for line in lines)


def _latest_turns(space: Subject, session_id: str) -> list[View]:
    session = session_rows.get(space, session_id)
    if session is None:
        return []
    spoken = space.memories.unexpired().filter(session=session, role__in=("user", "assistant"))
    reader = disclosure.reader_for(space, session)
    return disclosure.sift(space, reader, spoken.order_by("-position")[:_LATEST_TURNS]).views


def _line(view: View, text: str, language: Language, *, overridden: bool) -> PromptLine | None:
    """None if it holds no words, or only our own prompt, sent back."""
    assert view.shared
    row, words = view.row, wording(language)
    if not text:
        return None
    said_at = records.local_time(row, view.fields)
    if row.kind == Kind.MESSAGE or dating.may_have_dates(view):
        text = dating.with_dates(text, said_at, timezone.now(), language)
    if row.kind == Kind.MESSAGE:
        speaker = view.fields.get("name") if row.role == "user" else words["roles"].get(row.role)
        text = words["forms"]["said"].format(speaker=speaker, text=text) if speaker else text
    # With no quotation marks of its own, the text cannot seem to end early and go on as another's.
    quoted = words["forms"]["shared"].format(
        space=view.shared.space_id,
        author=view.shared.author,
        day=said_at.date().isoformat(),
        text=text.translate(_INNER_QUOTES),
    )
    labels = ["shared"]
    if row.kind == Kind.DOCUMENT:
        labels.append("document")
    if overridden:
        labels.append("overridden")
    if row.origin == "inferred":
        labels.append("inferred")
    if row.kind != Kind.FACT and row.valid_to and row.valid_to <= timezone.now():
        labels.append("outdated")
    if row.mention == "on_request":
        labels.append("on_request")
    return PromptLine(SECTION, quoted, tuple(labels), order=(row.occurred_at, row.position, row.id))
