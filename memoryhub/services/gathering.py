"""Collects everything that might go into a context, masked for the reader. `context` decides what fits."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from uuid import UUID

from django.db.models import Q

from memoryhub.models import Kind, Memory, Session, Task
from memoryhub.rules import topics
from memoryhub.rules.access import Reader, Verdict
from memoryhub.rules.bodies import content_text
from memoryhub.rules.filters import Filter
from memoryhub.rules.prompt import strip_recalled
from memoryhub.services import disclosure, profile, recall, references, resuming, working_window
from memoryhub.services.disclosure import View
from memoryhub.services.people import Subject
from memoryhub.services.ranking import Hit, Scope, Search

MIN_SCORE = 0.02  # Lower than a recall's: the budget, not the caller's eye, cuts this list.
_TOKENS_A_LINE = 30
_MOST_LINES = 200
_SMALL_TASK = 200  # turns, up to which every one is scored against the query
_YOUNG_TASK = 12  # turns, up to which the opening says what is being resumed
_QUERY = 1_000
_GOOD_MATCH = 0.3
_WITHHELD = (10, 0.1)  # counted as a default recall would


@dataclass
class Gathered:
    query: str = ""
    shortlist: working_window.Shortlist = field(default_factory=working_window.Shortlist)
    turns: list[View] = field(default_factory=list)
    profile: list[View] = field(default_factory=list)
    relevant: list[tuple[View, float]] = field(default_factory=list)  # facts and messages, best first
    faded: set[UUID] = field(default_factory=set)  # of those facts
    resumed: resuming.Resumed = field(default_factory=resuming.Resumed)
    withheld: int = 0
    notice: str | None = None


@dataclass(frozen=True)
class Gatherer:
    subject: Subject
    reader: Reader
    session: Session | None
    task: Task | None
    budget: int
    include_implicit: bool = True
    keep: Filter | None = None  # applies to long-term memory; the live conversation is never filtered

    def gather(self, query: str | None) -> Gathered:
        found = Gathered(query=strip_recalled(query or "").strip()[: 4 * _QUERY] or self._latest_words())
        hits, withheld = self._search(found)
        own = [hit for hit in hits if self._is_own(hit)]
        best = max([_GOOD_MATCH, *(hit.score for hit in own)])
        relevance = {hit.id: hit.score / best for hit in own}
        found.shortlist = working_window.shortlist(self.session, self.task, relevance, self.budget)
        recalled = [hit for hit in hits if hit.kind != Kind.EPISODE and hit.score >= MIN_SCORE]
        withheld |= self._open(found, recalled[: self._lines + len(own)])
        found.withheld = len(withheld)
        finder = resuming.Finder(self.subject, self.reader, self.keep)
        found.resumed = finder.find(self.task, found.query, hits, opening=self._opening(found))
        return found

    @property
    def _lines(self) -> int:
        return min(_MOST_LINES, 8 + self.budget // _TOKENS_A_LINE)

    @property
    def _length(self) -> int:
        return self.session.length - self.task.start if self.session and self.task else 0

    def _is_own(self, hit: Hit) -> bool:
        return self.task is not None and hit.task_id == self.task.id and hit.kind == Kind.MESSAGE

    def _latest_words(self) -> str:
        if self.task is None:
            return ""
        turns = self.subject.memories.unexpired().filter(session=self.session, position__gt=self.task.start)
        latest = disclosure.sift(
            self.subject, self.reader, turns.filter(role="user").order_by("-position")[:1]
        )
        return "".join(map(_words, latest.views))

    def _opening(self, found: Gathered) -> str:
        spoken = [
            view
            for view in found.turns
            if view.row.role == "user" and view.row.task_id == self.reader.live_task
        ]
        early = [*map(_words, spoken[:3]), found.query] if self._length <= _YOUNG_TASK else []
        fallback = found.query if self._length <= _YOUNG_TASK else "…"
        return next((text for text in early[: 4 if len(spoken) < 3 else 3] if topics.resumes(text)), fallback)

    def _search(self, found: Gathered) -> tuple[list[Hit], set[UUID]]:
        if not found.query:
            return [], set()
        scope = Scope(
            include_implicit=self.include_implicit,
            screen=recall.screen_of(self.subject, self.reader, self.keep) if self.keep else None,
            whole_task=self.task.id if self.task and self._length <= _SMALL_TASK else None,
        )
        background = references.background(self.subject, self.reader, self.session, found.query)
        search = Search(self.subject, self.reader, found.query, scope, background=background)
        hits = [hit for hit in islice(search.hits(self._lines), self._lines + _SMALL_TASK) if not hit.unasked]
        found.notice = search.notice
        return hits, set(search.withheld(hits[: _WITHHELD[0]], *_WITHHELD))

    def _open(self, found: Gathered, recalled: Sequence[Hit]) -> set[UUID]:
        """Decrypts what was chosen. Returns the ids of what proved to be above the reader's clearance."""
        ids = {*found.shortlist.worth, *(hit.id for hit in recalled)}
        standing = profile.candidates(self.subject)
        wanted = Q(id__in=ids - {row.id for row in standing})
        rows = [*standing, *(self.subject.memories.unexpired().filter(wanted) if ids else ())]
        views = {view.id: view for view in disclosure.sift(self.subject, self.reader, rows).views}
        found.turns = sorted(_among(views, found.shortlist.worth), key=lambda view: view.row.position)
        found.relevant = [(views[hit.id], hit.score) for hit in recalled if hit.id in views]
        found.faded = {view.id for view, _ in found.relevant if not profile.is_fresh(self.subject, view.row)}
        found.profile = profile.of(filter(self.is_wanted, _among(views, (row.id for row in standing))))
        return {row.id for row in rows if row.id in ids and self._is_withheld(row)}

    def is_wanted(self, view: View) -> bool:
        implicit = self.include_implicit and self.subject.policy.include_implicit
        return (implicit or not view.row.implicit) and (self.keep is None or self.keep(view.filterable))

    def _is_withheld(self, row: Memory) -> bool:
        return self.reader.verdict(row) is Verdict.WITHHELD


def _among(views: dict[UUID, View], ids: Iterable[UUID]) -> list[View]:
    return [views[each] for each in ids if each in views]


def _words(view: View) -> str:
    """A long turn is mostly something pasted, with the person's own words at either end."""
    text = strip_recalled(content_text(view.fields["content"])).strip()
    return text if len(text) <= _QUERY else f"{text[: _QUERY // 2]} {text[-_QUERY // 2 :]}"
