"""Collects everything that might go into a context, masked for the reader. `packing` decides what fits."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple
from uuid import UUID

from memoryhub.context import essentials, passages, profile, queries, resuming, working_window
from memoryhub.context.essentials import Essential
from memoryhub.core import disclosure
from memoryhub.core.access import Reader, Verdict
from memoryhub.core.bodies import GAP, has_words
from memoryhub.core.disclosure import View
from memoryhub.core.filters import Filter
from memoryhub.core.models import Kind, Memory, Session, Task, sql
from memoryhub.core.people import Subject
from memoryhub.core.prompt import strip_recalled
from memoryhub.facts.questions import LOW_CONFIDENCE, last_language
from memoryhub.language import Language
from memoryhub.language.gate import is_filler
from memoryhub.search import recall
from memoryhub.search.searching import Asking, Hit, Memories, Search
from memoryhub.search.visibility import Scope, Window

# A line of the usual length is quoted if it has this chance of bearing on the turn.
LEAST_BEARING = 0.001
# If no match has this bearing, the turn needs no memory, and gets only a note that is clearly close to it.
_NEEDS_MEMORY, _CLEARLY_CLOSE = 0.01, 0.45
_LEAST_SCORE = 0.02  # for a turn of the window, or an episode
_OUT_OF_THE_WINDOW = 0.05  # turns the score of such a turn into a bearing
_TOKENS_A_LINE = 30
_LONGEST_QUOTE, _LETTERS_A_TOKEN, _TOKENS_AROUND_A_LINE = 400, 3.6, 9
_OPENED_BEYOND_THE_BUDGET = 1.05
_MOST_LINES = 200
_SMALL_TASK = 200  # turns, up to which every one is scored against the query
_YOUNG_TASK = 12  # turns, up to which its opening says what is being resumed
_GOOD_MATCH = 0.3

_LATEST_USER_TURN = (
    "session_id = %(session)s AND position > %(start)s AND role = 'user' ORDER BY position DESC LIMIT 1"
)
_LEARNT_IN_TASKS = """
    SELECT derived_id FROM memoryhub_link JOIN memoryhub_memory said ON said.id = source_id
    WHERE said.task_id = ANY(%s::uuid[])
"""
_SETS = {
    "chosen": "id = ANY(%(ids)s::uuid[])",
    "profile": profile.CANDIDATES,
    "episodes": resuming.POINTED_AT,
    "waiting": "kind = 'fact' AND state IN ('pending', 'hidden') LIMIT 1",
}


class Line(NamedTuple):
    """A fact or a message that may be quoted."""

    id: UUID
    score: float
    bearing: float
    letters: int
    changes: list[UUID]  # later turns that may correct it, without which it is not quoted
    lead_up: list[UUID]  # what a terse correction was said after


def bearing_for_its_length(line: Line | Hit) -> float:
    return line.bearing / _likely_tokens(line)


def _likely_tokens(line: Line | Hit) -> float:
    """Known before the memory is decrypted. It errs low."""
    return min(line.letters, _LONGEST_QUOTE) / _LETTERS_A_TOKEN + _TOKENS_AROUND_A_LINE


@dataclass
class Matched:
    hits: list[Hit] = field(default_factory=list)
    lines: list[Line] = field(default_factory=list)  # best first
    own: dict[UUID, float] = field(default_factory=dict)  # the score of each turn of the window's tasks
    notes: dict[UUID, float] = field(default_factory=dict)
    wants_advice: bool = False
    withheld: list[UUID] = field(default_factory=list)
    notice: str | None = None


def match(
    memories: Memories, query: str, background: str, tasks: Collection[UUID], most_lines: int, budget: int
) -> Matched:
    """`tasks` are those whose turns are in the window."""
    search = Search(memories, Asking(query, background))
    matched = Matched(notes=search.notes(), wants_advice=search.wants_advice, notice=search.notice)
    elsewhere: list[Hit] = []
    for hit in search.hits(most_lines, least_score=_LEAST_SCORE, or_bearing=LEAST_BEARING / 2):
        if hit.unasked:
            continue
        if hit.kind == Kind.MESSAGE and hit.task_id in tasks:
            if len(matched.own) < most_lines:
                matched.own[hit.id] = hit.score
                matched.hits.append(hit)
        elif len(elsewhere) < most_lines:
            elsewhere.append(hit)
            matched.hits.append(hit)
        elif not tasks:
            break
    if elsewhere and max(hit.bearing for hit in elsewhere) < _NEEDS_MEMORY and not search.is_for_them:
        matched.notes = {note: close for note, close in matched.notes.items() if close >= _CLEARLY_CLOSE}
    quotable = _worth_opening(elsewhere, budget)
    for hit in matched.hits:
        if hit.id in matched.own:
            matched.lines.append(Line(hit.id, hit.score, hit.score * _OUT_OF_THE_WINDOW, hit.letters, [], []))
        elif hit.id in quotable:
            matched.lines.append(Line(hit.id, hit.score, hit.bearing, hit.letters, *search.companions(hit)))
    matched.withheld = search.withheld_from_context(elsewhere)
    return matched


def _worth_opening(hits: Sequence[Hit], budget: int) -> set[UUID]:
    """The facts that may bear on the turn, and about as many such messages as the budget could hold."""
    likely = [hit for hit in hits if hit.bearing >= LEAST_BEARING / 2]
    chosen = {hit.id for hit in likely if hit.kind == Kind.FACT}
    room = budget * _OPENED_BEYOND_THE_BUDGET
    for hit in sorted(likely, key=bearing_for_its_length, reverse=True):
        if hit.kind == Kind.MESSAGE and room > 0:
            chosen.add(hit.id)
            room -= _likely_tokens(hit)
    return chosen


@dataclass
class Gathered:
    query: str = ""
    shortlist: working_window.Shortlist = field(default_factory=working_window.Shortlist)
    turns: list[View] = field(default_factory=list)
    essentials: list[Essential] = field(default_factory=list)
    profile: list[View] = field(default_factory=list)
    lines: list[Line] = field(default_factory=list)  # best first
    notes: dict[UUID, float] = field(default_factory=dict)  # learnt ones, best first, with their closeness
    wants_advice: bool = False
    views: dict[UUID, View] = field(default_factory=dict)  # of all the above
    faded: set[UUID] = field(default_factory=set)  # of the facts among them
    passages: list[View] = field(default_factory=list)  # of documents, best first
    resumed: resuming.Resumed = field(default_factory=resuming.Resumed)
    has_doubts: bool = False  # whether there may be anything to ask the person
    withheld: set[UUID] = field(default_factory=set)
    notice: str | None = None
    language: Language | None = None  # if the turn's own words are hidden

    @property
    def matching_facts(self) -> list[View]:
        views = (self.views[line.id] for line in self.lines)
        return [view for view in views if view.row.kind == Kind.FACT] + _among(self.views, self.notes)

    @property
    def facts(self) -> list[View]:
        return [view for view in self.views.values() if view.row.kind == Kind.FACT]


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
        latest = self._latest_turn()
        latest_words = queries.of_turn(latest) if latest else ""
        found = Gathered(query=strip_recalled(query or "").strip() or latest_words)
        if GAP in found.query and not has_words(found.query):
            found.language = last_language(self.subject)
        asking = None  # the turn that is itself the query
        if latest and (not query or found.query in (latest_words, latest.text.strip())):
            asking = latest.id
        memories = Memories(self.subject, self.reader, self._scope(asking))
        matched = self._match(memories, found.query)
        found.notice, found.withheld = matched.notice, set(matched.withheld)
        found.notes, found.wants_advice = matched.notes, matched.wants_advice
        best = max([_GOOD_MATCH, *matched.own.values()])
        relevance = {turn: score / best for turn, score in matched.own.items()}
        found.shortlist = working_window.shortlist(self.session, self.task, relevance, self.budget)
        found.lines = self._affordable(matched.lines, found.shortlist)
        always = memories.essentials(essentials.MOST)
        quotable = (each for line in found.lines for each in (line.id, *line.changes, *line.lead_up))
        finder = resuming.Finder(self.subject, self.reader, self.task, found.query, matched.hits, self.keep)
        ids = list({*found.shortlist.worth, *quotable, *found.notes, *always, *filter(None, always.values())})
        rows = Memory.objects.in_sets(self.subject.id, _SETS, ids=ids, **finder.values)
        self._open(found, rows, always)
        found.resumed = finder.find(rows["episodes"], self._opening(found))
        if has_words(found.query) and any(each.kind == Kind.DOCUMENT for each in memories.index.profiles):
            self._find_passages(found)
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

    @property
    def _tasks(self) -> list[UUID]:
        return working_window.tasks_of(self.session, self.task)

    def _latest_turn(self) -> View | None:
        if self.task is None:
            return None
        rows = Memory.objects.matching(
            self.subject.id, _LATEST_USER_TURN, session=self.task.session_id, start=self.task.start
        )
        return next(iter(disclosure.sift(self.subject, self.reader, rows).views), None)

    def _opening(self, found: Gathered) -> list[str] | None:
        if not self.is_young:
            return None
        own = (view for view in found.turns if self.task and view.row.task_id == self.task.id)
        spoken = [queries.of_turn(view) for view in own if view.row.role == "user"][:3]
        return [*spoken, found.query] if len(spoken) < 3 and found.query else spoken

    def _scope(self, asking: UUID | None) -> Scope:
        tasks = self._tasks
        learnt = [fact for (fact,) in sql.fetch_often(_LEARNT_IN_TASKS, [tasks])] if tasks else []
        return Scope(
            kinds=(Kind.MESSAGE, Kind.FACT, Kind.EPISODE),
            include_implicit=self.include_implicit,
            screen=recall.screen_of(self.subject, self.reader, self.keep) if self.keep else None,
            window=Window(tasks, learnt, asking),
            whole_task=self.task.id if self.task and self._length <= _SMALL_TASK else None,
        )

    def _match(self, memories: Memories, query: str) -> Matched:
        if not query:
            return Matched()
        background = recall.recently_named(self.subject, self.reader, self.session, query)
        return match(memories, query, background, self._tasks, self._lines, self.budget)

    def _find_passages(self, found: Gathered) -> None:
        background = recall.recently_named(self.subject, self.reader, self.session, found.query)
        if is_filler(found.query) and not background:
            return
        ask = passages.ask_for(found.query, self.budget)
        recalled = recall.search(self.subject, self.reader, ask, keep=self.keep, background=background)
        found.passages = [
            result.view
            for result in recalled.results
            if passages.is_on_the_subject(result.explanation or {}, beside_withheld=recalled.withheld > 0)
        ]
        found.withheld.update(recalled.withheld_ids)

    def _affordable(self, lines: Sequence[Line], shortlist: working_window.Shortlist) -> list[Line]:
        """A window that takes much of the budget leaves room for fewer lines."""
        left = self._lines - shortlist.tokens // (2 * _TOKENS_A_LINE)
        kept = []
        for line in lines:
            if line.id in shortlist.worth:
                kept.append(line)
            elif left > 0:
                kept.append(line)
                left -= 1
        return kept

    def _open(self, found: Gathered, rows: dict[str, list[Memory]], always: dict[UUID, UUID | None]) -> None:
        subject = self.subject
        every = {row.id: row for row in (*rows["chosen"], *rows["profile"])}
        shown = disclosure.sift(subject, self.reader, every.values())
        found.views = views = {view.id: view for view in shown.views}
        found.turns = sorted(_among(views, found.shortlist.worth), key=lambda view: view.row.position)
        found.lines = [line for line in found.lines if line.id in views]
        found.notes = {note: closeness for note, closeness in found.notes.items() if note in views}
        later = {each: views[change] for each, change in always.items() if change in views}
        found.essentials = essentials.with_retractions(
            subject, essentials.among(subject, _among(views, always)), later
        )
        candidates = _among(views, (row.id for row in rows["profile"]))
        found.profile = profile.for_a_prompt(subject, filter(self.is_wanted, candidates))
        facts = (view.row for view in views.values() if view.row.kind == Kind.FACT)
        found.faded = {row.id for row in facts if not profile.is_fresh(subject, row)}
        found.has_doubts = bool(rows["waiting"]) or any(
            (view.id in found.faded and not view.row.is_note) or view.row.confidence < LOW_CONFIDENCE
            for view in found.matching_facts
        )
        unseen = (row for row in (*rows["chosen"], *rows["episodes"]) if row.id not in views)
        found.withheld |= {row.id for row in unseen if self.reader.verdict(row) is Verdict.WITHHELD}


def _among(views: dict[UUID, View], ids: Iterable[UUID]) -> list[View]:
    return [views[each] for each in ids if each in views]
