"""Collects everything that might go into a context, masked for the reader. `packing` decides what fits."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice, takewhile
from uuid import UUID

from memoryhub.models import Kind, Memory, Session, Task
from memoryhub.rules.access import Reader, Verdict
from memoryhub.rules.bodies import content_text
from memoryhub.rules.filters import Filter
from memoryhub.rules.prompt import strip_recalled
from memoryhub.services.base import disclosure, quick_rows
from memoryhub.services.base.disclosure import View
from memoryhub.services.base.people import Subject
from memoryhub.services.conversation import references
from memoryhub.services.knowledge.questions import LOW_CONFIDENCE
from memoryhub.services.prompting import profile, resuming, working_window
from memoryhub.services.search import recall
from memoryhub.services.search.index_sight import Scope
from memoryhub.services.search.ranking import Hit, Search

MIN_SCORE = 0.02  # Lower than a recall's: the budget, not the caller's eye, cuts this list.
_TOKENS_A_LINE = 40
_MOST_LINES = 200
_SMALL_TASK = 200  # turns, up to which every one is scored against the query
_YOUNG_TASK = 12  # turns, up to which its opening says what is being resumed
_QUERY = 1_000
_GOOD_MATCH = 0.3
_WITHHELD = (10, 0.1)  # counted as a default recall would

_LATEST_USER_TURN = (
    "session_id = %(session)s AND position > %(start)s AND role = 'user' ORDER BY position DESC LIMIT 1"
)
_SETS = {
    "chosen": "id = ANY(%(ids)s::uuid[])",
    "profile": profile.CANDIDATES,
    "episodes": resuming.POINTED_AT,
    "waiting": "kind = 'fact' AND state IN ('pending', 'hidden') LIMIT 1",
}


@dataclass
class Gathered:
    query: str = ""
    shortlist: working_window.Shortlist = field(default_factory=working_window.Shortlist)
    turns: list[View] = field(default_factory=list)
    profile: list[View] = field(default_factory=list)
    relevant: list[tuple[View, float]] = field(default_factory=list)  # facts and messages, best first
    faded: set[UUID] = field(default_factory=set)  # of those facts
    resumed: resuming.Resumed = field(default_factory=resuming.Resumed)
    has_doubts: bool = False  # whether there may be anything to ask the person
    withheld: set[UUID] = field(default_factory=set)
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
        found = Gathered(query=strip_recalled(query or "").strip() or self._latest_words())
        hits = self._search(found)
        own = {hit.id: hit.score for hit in hits if self._is_own(hit)}
        best = max([_GOOD_MATCH, *own.values()])
        relevance = {turn: score / best for turn, score in own.items()}
        found.shortlist = working_window.shortlist(self.session, self.task, relevance, self.budget)
        recalled = self._recalled(hits, found.shortlist)
        finder = resuming.Finder(self.subject, self.reader, self.task, found.query, hits, self.keep)
        ids = list({*found.shortlist.worth, *(hit.id for hit in recalled)})
        rows = quick_rows.fetch(self.subject, _SETS, ids=ids, **finder.values)
        self._open(found, rows, recalled)
        found.resumed = finder.find(rows["episodes"], self._opening(found))
        return found

    @property
    def is_young(self) -> bool:
        return self._length <= _YOUNG_TASK

    def is_wanted(self, view: View) -> bool:
        implicit = self.include_implicit and self.subject.policy.include_implicit
        return (implicit or not view.row.implicit) and (self.keep is None or self.keep(view.filterable))

    @property
    def _lines(self) -> int:
        return min(_MOST_LINES, 8 + self.budget // _TOKENS_A_LINE)

    @property
    def _length(self) -> int:
        return self.session.length - self.task.start if self.session and self.task else 0

    def _is_own(self, hit: Hit) -> bool:
        return hit.kind == Kind.MESSAGE and hit.task_id in working_window.tasks_of(self.session, self.task)

    def _latest_words(self) -> str:
        if self.task is None:
            return ""
        rows = quick_rows.matching(
            self.subject, _LATEST_USER_TURN, session=self.task.session_id, start=self.task.start
        )
        return "".join(map(_words, disclosure.sift(self.subject, self.reader, rows).views))

    def _opening(self, found: Gathered) -> list[str] | None:
        if not self.is_young:
            return None
        own = (view for view in found.turns if self.task and view.row.task_id == self.task.id)
        spoken = [_words(view) for view in own if view.row.role == "user"][:3]
        return [*spoken, found.query] if len(spoken) < 3 and found.query else spoken

    def _search(self, found: Gathered) -> list[Hit]:
        if not found.query:
            return []
        scope = Scope(
            include_implicit=self.include_implicit,
            screen=recall.screen_of(self.subject, self.reader, self.keep) if self.keep else None,
            whole_task=self.task.id if self.task and self._length <= _SMALL_TASK else None,
        )
        background = references.background(self.subject, self.reader, self.session, found.query)
        search = Search(self.subject, self.reader, found.query, scope, background=background)
        ranked = islice(search.hits(self._lines), self._lines + min(self._length, self._lines))
        hits = [hit for hit in takewhile(lambda hit: hit.score >= MIN_SCORE, ranked) if not hit.unasked]
        found.notice = search.notice
        found.withheld |= set(search.withheld(hits[: _WITHHELD[0]], *_WITHHELD))
        return hits

    def _recalled(self, hits: Sequence[Hit], shortlist: working_window.Shortlist) -> list[Hit]:
        """A window that takes much of the budget leaves room for fewer lines."""
        left = self._lines - shortlist.tokens // (2 * _TOKENS_A_LINE)
        recalled = []
        for hit in hits:
            if hit.kind != Kind.EPISODE and (hit.id in shortlist.worth or left > 0):
                recalled.append(hit)
                left -= hit.id not in shortlist.worth
        return recalled

    def _open(self, found: Gathered, rows: dict[str, list[Memory]], recalled: Sequence[Hit]) -> None:
        subject = self.subject
        every = {row.id: row for row in (*rows["chosen"], *rows["profile"])}
        views = {view.id: view for view in disclosure.sift(subject, self.reader, every.values()).views}
        found.turns = sorted(_among(views, found.shortlist.worth), key=lambda view: view.row.position)
        found.relevant = [(views[hit.id], hit.score) for hit in recalled if hit.id in views]
        found.profile = profile.of(
            subject, filter(self.is_wanted, _among(views, (r.id for r in rows["profile"])))
        )
        facts = [view.row for view, _ in found.relevant if view.row.kind == Kind.FACT]
        found.faded = {row.id for row in facts if not profile.is_fresh(subject, row)}
        found.has_doubts = bool(
            rows["waiting"] or found.faded or any(row.confidence < LOW_CONFIDENCE for row in facts)
        )
        unseen = (row for row in (*rows["chosen"], *rows["episodes"]) if row.id not in views)
        found.withheld |= {row.id for row in unseen if self.reader.verdict(row) is Verdict.WITHHELD}


def _among(views: dict[UUID, View], ids: Iterable[UUID]) -> list[View]:
    return [views[each] for each in ids if each in views]


def _words(view: View) -> str:
    """A long turn is mostly something pasted, with the person's own words at either end."""
    text = strip_recalled(content_text(view.fields["content"])).strip()
    return text if len(text) <= _QUERY else f"{text[: _QUERY // 2]} {text[-_QUERY // 2 :]}"
