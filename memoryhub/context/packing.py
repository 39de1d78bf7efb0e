"""Shares a token budget between the working window and long-term memory."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import groupby
from uuid import UUID

from django.utils import timezone

from memoryhub.context import passages
from memoryhub.context.essentials import Essential
from memoryhub.context.gathering import LEAST_BEARING, Gathered, Line, bearing_for_its_length
from memoryhub.conversation.window import Window
from memoryhub.core import dating
from memoryhub.core.dating import SaidTimes
from memoryhub.core.disclosure import View
from memoryhub.core.models import Kind, Memory
from memoryhub.core.outline import Item
from memoryhub.core.prompt import Draft, PromptLine, strip_recalled, wording
from memoryhub.facts.acquaintances import Acquaintances
from memoryhub.facts.questions import Question
from memoryhub.language import Language, language_of
from memoryhub.language.excerpt import excerpt
from memoryhub.language.tokens import Counter
from memoryhub.language.topics import keywords
from memoryhub.search.ranking.bearing import ABOUT_COSINE

_LEADING = {"decisions": "decision", "open_questions": "open_question", "todos": "todo"}
_TRAILING = {"rejected": "rejected", "pitfalls": "pitfall"}
_OLD = timedelta(days=365)
# Shares of the budget. What one part leaves, the others take.
_WINDOW_FIRST = 0.55
_NEVER_MISSED = 0.25
_PROFILE = 0.2
_FADED_PROFILE = 0.05  # ahead of what matches the query; afterwards, the rest of the profile's share
_FACTS = 0.25
_NOTES = 0.45
_EPISODE_ASKED_FOR = 0.7
_EPISODE_IN_PASSING = 0.3
_SHORTEST_LINE, _USUAL_LINE = 10, 40  # tokens
_SHORTEST_EXCERPT = 200  # characters
_MOST_LETTERS_A_TOKEN = 5
_ESSENTIAL = 0.6  # the worth of a turn that goes in ahead of long-term memory
_RELEVANT = 0.1  # the score of a fact that is worth asking about
_LIKELY = 0.005  # the bearing of a memory that goes in ahead of the window's small talk


class Wording:
    def __init__(
        self,
        language: Language,
        query: str,
        times: SaidTimes,
        faded: Collection[object],
        known: Acquaintances,
    ) -> None:
        self._known = known
        self._language, self._query, self._times, self._faded = language, query, times, faded
        self._words, self._forms = wording(language), wording(language)["forms"]
        self._now = timezone.now()

    def fact(self, view: View, section: str) -> PromptLine:
        """Those about one person stand together, with the notes last and the newest of those first."""
        row, fact, said_at = view.row, view.as_fact, self._times.of(view)
        text = excerpt(view.text, self._query if section == "known_facts" else "")
        text = self._dated(text, said_at) if dating.may_have_dates(view) else text
        is_faded, is_note = view.id in self._faded, fact.key == "note"
        if is_faded or (is_note and fact.clause) or self._now - row.occurred_at > _OLD:
            text = self._forms["said_on"].format(text=text, day=said_at.date().isoformat())
        labels = (row.origin, *(("faded",) if is_faded else ()), *_mention(view))
        place = (2, -row.occurred_at.timestamp()) if is_note else (is_faded, row.created_at.timestamp())
        return PromptLine(section, text, labels, order=(2, *self._group(view), *place, view.id))

    def introduction(self, fact: View, beside: PromptLine) -> tuple[PromptLine, View] | None:
        """The line that says who the fact is about, to stand at the head of that person's."""
        known = self._known.whom(fact.as_fact)
        naming = self._known.naming(known)
        if known is None or naming is None or naming.id == fact.id:
            return None
        if fact.as_fact.about == known.relation and fact.as_fact.context == known.name:
            return None  # It gives both already.
        entry = self.fact(naming, beside.section)
        return replace(entry, order=(beside.order[0], *self._group(naming))), naming

    def _group(self, view: View) -> tuple[object, ...]:
        """Other people, each led by their name, and then the person themselves."""
        known = self._known.whom(view.as_fact) if view.row.kind == Kind.FACT else None
        naming = self._known.naming(known)
        return known is None, known or (), naming is None or naming.id != view.id

    def essential(self, essential: Essential) -> PromptLine:
        """In the order that they were said, so that a later one is seen to overrule an earlier."""
        view = essential.view
        order = (essential.kind == "instruction", *self._group(view), view.row.occurred_at, view.id)
        if view.row.kind == Kind.FACT:
            entry = self.fact(view, "user_profile")
            return PromptLine("user_profile", entry.text, entry.labels, order=order)
        said_at = self._times.of(view)
        line = self._said(view, self._dated(essential.text, said_at))
        text = self._forms["said_on"].format(text=line, day=said_at.date().isoformat())
        return PromptLine("user_profile", text, (essential.kind,), order=order)

    def message(self, view: View) -> PromptLine | None:
        """None if it holds nothing but our own prompt, sent back."""
        text = strip_recalled(view.text).strip()
        if not text:
            return None
        row, said_at = view.row, self._times.of(view)
        outdated = ("outdated",) if row.valid_to and row.valid_to <= self._now else ()
        quoted = excerpt(text, self._query)
        dated = dating.with_dates(quoted, said_at, self._now, self._language, under_its_day=True)
        order = (row.occurred_at, str(row.session_id), row.position)
        labels, day = (*outdated, *_mention(view)), said_at.date().isoformat()
        return PromptLine("earlier_messages", self._said(view, dated), labels, day, order)

    def episode(
        self, view: View, rank: int, in_window: Collection[str], *, wanted: bool
    ) -> tuple[list[PromptLine], list[PromptLine]]:
        """Its heading and what an agent needs to resume; then what is good to know besides.

        A to-do whose day has gone by is shown only if the person has `wanted` this very task.
        """
        outline = view.outline

        def lines(labels: dict[str, str]) -> Iterator[tuple[str, Item]]:
            return ((label, item) for part, label in labels.items() for item in _latest_first(outline[part]))

        adds_to_title = keywords(outline.goal.text) - keywords(outline.title.text)
        goal = [("goal", outline.goal)] if adds_to_title else []
        title = self._dated(outline.title.text, self._times.of(view, outline.title))
        heading = self._forms["task"].format(title=title, day=self._times.day_of(view))
        leading = [
            PromptLine(
                "resumed_task", heading, ("task", *_outdated(view, title), *_mention(view)), order=(rank, 0)
            )
        ]
        trailing: list[PromptLine] = []
        for place, (label, item) in enumerate([*lines(_LEADING), *goal, *lines(_TRAILING)], 1):
            said_at = self._times.of(view, item)
            is_in_window = item.sources and all(each in in_window for each in item.sources)
            is_stale = label == "todo" and not wanted and dating.is_overdue(item.text, said_at, self._now)
            if item.text and not (item.done or is_in_window or is_stale):
                text = self._dated(self._with_reason(item), said_at)
                entry = PromptLine("resumed_task", text, (label, *_outdated(view, text)), order=(rank, place))
                if label in _LEADING.values():
                    leading.append(entry)
                else:
                    trailing.append(entry)
        return leading, trailing

    def question(self, question: Question, place: int) -> PromptLine:
        text = self._dated(question.question, self._times.of(question.view))
        return PromptLine("to_confirm", text, order=(place,))

    def withheld(self) -> PromptLine:
        return PromptLine("withheld", self._words["withheld"])

    def _said(self, view: View, text: str) -> str:
        speaker = self._words["roles"][view.row.role]
        if name := view.fields.get("name"):
            speaker = name if view.row.role == "user" else f"{speaker} {name}"
        return self._forms["said"].format(speaker=speaker, text=text)

    def _dated(self, text: str, said_at: datetime) -> str:
        return dating.with_dates(text, said_at, self._now, self._language)

    def _with_reason(self, item: Item) -> str:
        if not item.reason:
            return item.text
        stop = "" if item.text.endswith(tuple(".!?。！？")) else self._forms["stop"]
        return self._forms["reason"].format(text=item.text + stop, reason=item.reason)


def _latest_first(items: Sequence[Item]) -> list[Item]:
    """The steps of one list keep their order."""
    runs = [list(run) for _, run in groupby(items, key=lambda item: item.sources[:1] or item)]
    return [item for run in reversed(runs) for item in run]


def _outdated(episode: View, line: str) -> tuple[str, ...]:
    if episode.row.valid_to and episode.row.valid_to > timezone.now():
        return ()
    return ("outdated",) if any(words.casefold() in line.casefold() for words in episode.outdated) else ()


def _mention(view: View) -> tuple[str, ...]:
    return (view.row.mention,) if view.row.mention in ("free", "on_request") else ()


class Packer:
    """Call the steps in order of priority, then `finish`."""

    def __init__(
        self,
        found: Gathered,
        budget: int,
        count: Counter,
        taught: dict[UUID, set[UUID]],
        times: SaidTimes,
        known: Acquaintances,
    ) -> None:
        """`taught` gives, for a fact, the turns that it was learnt from."""
        self._found, self._budget, self._count, self._taught = found, budget, count, taught
        self._by_position = {view.row.position: view for view in found.turns}
        self._behind: dict[PromptLine, View] = {}
        self._worded: dict[UUID, PromptLine | None] = {}
        self._said: set[str] = set()  # the texts of the memories that are quoted whole
        self._spent = {"profile": 0, "facts": 0}
        self._tried: set[UUID] = set()
        self._asserted: set[UUID] = set()  # the facts that have a line
        self._questions: list[Question] = []
        self.language = found.language or _language(found)
        self._wording = Wording(self.language, found.query, times, found.faded, known)
        self.window = Window(found.shortlist.turns(found.turns, count, found.query))
        self.draft = Draft(self.language, count)
        self.over_budget = self.window.tokens > budget

    @property
    def turns(self) -> list[View]:
        return [self._by_position[turn.position] for turn in self.window.turns]

    @property
    def relevant_facts(self) -> list[Memory]:
        relevant = {line.id for line in self._found.lines if line.score >= _RELEVANT}
        relevant |= {note for note, closeness in self._found.notes.items() if closeness >= ABOUT_COSINE}
        return [view.row for view in self._found.matching_facts if view.id in relevant]

    @property
    def questions(self) -> list[Question]:
        return [each for each in self._questions if each.view in self.used("to_confirm")]

    def used(self, section: str) -> list[View]:
        views = (self._behind[entry] for entry in self.draft.entries if entry.section == section)
        return list({view.id: view for view in views}.values())

    def foundations(self) -> None:
        """What must never be missed; the exchange in progress; the task being resumed; who the person is."""
        self._never_missed()
        if self._found.withheld:
            self.draft.add(self._wording.withheld(), limit=self._budget - self.window.tokens)
        limit = self.window.tokens + int(max(0, self._room) * _WINDOW_FIRST)
        self.window.fill(limit=limit, at_least=0 if self.window.whole <= limit else _ESSENTIAL)
        if self._found.resumed.leads:
            self._episodes()
        self._profile(faded_share=_FADED_PROFILE)

    def add(self, entry: PromptLine, view: View, *, limit: int | None = None) -> bool:
        room = self._budget - self.window.tokens
        if entry in self._behind or not self.draft.add(entry, limit=min(room, limit or room)):
            return False
        self._behind[entry] = view
        if view.row.kind == Kind.FACT and entry.section in ("user_profile", "known_facts"):
            self._introduce(view, entry)
        return True

    def include(self, view: View) -> bool:
        """Make sure that one of the gathered memories is there, whatever its score."""
        self._tried.add(view.id)
        return self._bring(view.id)

    def _introduce(self, fact: View, entry: PromptLine) -> None:
        """Say once, if there is room, who the fact is about."""
        self._asserted.add(fact.id)
        if found := self._wording.introduction(fact, entry):
            line, naming = found
            is_there = naming.id in self._asserted or naming in self.used("to_confirm")
            if not is_there and not self.is_in_window(naming) and self.add(line, naming):
                self._tried.add(naming.id)
                self._said.add(naming.text)

    def ask(self, questions: Sequence[Question]) -> None:
        """A fact that is being asked about is not also asserted."""
        for place, question in enumerate(questions):
            if self.add(self._wording.question(question, place), question.view):
                self._questions.append(question)
                self._tried.add(question.fact_id)

    def the_rest(self) -> None:
        self.window.fill(limit=self._budget - self.draft.tokens, at_least=_ESSENTIAL)
        if self._found.wants_advice:
            self._notes(ahead_of_turns=True)
        self._recalled(at_least=_LIKELY)
        self._passages(limit=self.draft.tokens + int(self._budget * passages.SHARE))
        self.window.fill(limit=self._budget - self.draft.tokens)
        if self._drop_repeats():
            self.window.fill(limit=self._budget - self.draft.tokens)
        self._notes(ahead_of_turns=False)
        self._recalled(at_least=0)
        if not self._found.resumed.leads:
            self._episodes()
        self._profile(faded_share=_PROFILE)
        self._passages(limit=self._budget)

    def finish(self) -> tuple[str, int]:
        """The prompt, and what it and the window cost together."""
        self._drop_repeats()
        return self.draft.text, self.draft.tokens + self.window.tokens

    def is_in_window(self, fact: View) -> bool:
        """Whether a turn in the window states it. One that was since corrected is not."""
        sources, value = self._taught.get(fact.id), fact.as_fact.value.lower()
        return sources is not None and any(
            turn.id in sources and value in turn.text.lower() for turn in self.turns
        )

    @property
    def _room(self) -> int:
        return self._budget - self.window.tokens - self.draft.tokens

    def _never_missed(self) -> None:
        """If they outgrow their share, those that match the query go first. The first may exceed it."""
        matching = {line.id for line in self._found.lines}
        spent = 0
        for essential in sorted(self._found.essentials, key=lambda each: each.view.id not in matching):
            view, entry = essential.view, self._wording.essential(essential)
            cost = self.draft.cost_of(entry)
            if (not spent or spent + cost <= self._budget * _NEVER_MISSED) and self.add(entry, view):
                spent += cost
                if essential.text == view.text.strip():
                    self._tried.add(view.id)
                    self._said.add(view.text)

    def _episodes(self) -> None:
        resumed = self._found.resumed
        share = _EPISODE_ASKED_FOR if resumed.asked_for else _EPISODE_IN_PASSING
        limit = self.draft.tokens + int(self._budget * share)
        in_window = {str(view.id) for view in self.turns}
        wanted = resumed.asked_for and not resumed.offered
        worded = [
            (view, *self._wording.episode(view, rank, in_window, wanted=wanted))
            for rank, view in enumerate(resumed.episodes)
        ]
        headed = []
        for view, (heading, *leading), trailing in worded:
            stands_alone = len(worded) == 1 and not resumed.offered
            if (leading or stands_alone) and self.add(heading, view, limit=limit):
                headed.append((view, trailing))
                self._add_all(leading, view, limit)
        for view, trailing in headed:
            self._add_all(trailing, view, limit)

    def _passages(self, *, limit: int) -> None:
        for rank, view in enumerate(self._found.passages):
            for line in passages.wordings(view, rank, self._found.query, self.language):
                if view.id not in self._tried and self.add(line, view, limit=limit):
                    self._tried.add(view.id)

    def _add_all(self, lines: Sequence[PromptLine], view: View, limit: int) -> None:
        for line in lines:
            self.add(line, view, limit=limit)

    def _profile(self, *, faded_share: float) -> None:
        """Its allowance ignores the rest of the prompt, so that it stays the same from call to call."""
        faded = self._found.faded
        for view in sorted(self._found.profile, key=lambda view: view.id in faded):
            if view.id in self._tried or view.text in self._said or self.is_in_window(view):
                continue
            entry = self._wording.fact(view, "user_profile")
            cost = self.draft.cost_of(entry)
            share = faded_share if view.id in faded else _PROFILE
            if self._spent["profile"] + cost <= self._budget * share and self.add(entry, view):
                self._tried.add(view.id)
                self._said.add(view.text)
                self._spent["profile"] += cost

    def _recalled(self, *, at_least: float) -> None:
        """A fact that a matching message states waits for the second round, so as not to take its place."""
        views = self._found.views
        quotable = [views[line.id] for line in self._found.lines if views[line.id].row.kind == Kind.MESSAGE]
        for line in sorted(self._found.lines, key=bearing_for_its_length, reverse=True):
            view = views[line.id]
            if self._room < _SHORTEST_LINE:
                break
            if line.bearing < at_least or view.id in self._tried:
                continue
            if view.row.kind == Kind.FACT:
                is_wanted = not (self.is_in_window(view) or (at_least and _is_stated_in(view, quotable)))
            else:
                is_wanted = self._is_earlier(view, at_least)
            if is_wanted:
                self._tried.add(view.id)
                self._quote(line, view)

    def _notes(self, *, ahead_of_turns: bool) -> None:
        """A note gives way to a matching turn that states it, as a turn comes with its corrections."""
        views, limit = self._found.views, self.draft.tokens + int(self._budget * _NOTES)
        turns = [line for line in self._found.lines if views[line.id].row.kind == Kind.MESSAGE]
        quoted = [*self.used("user_profile"), *self.used("earlier_messages"), *self.turns]
        for note in (views[each] for each in self._found.notes if each not in self._tried):
            if self.draft.tokens >= limit or _is_stated_in(note, [a for a in quoted if a.row.role == "user"]):
                continue
            stating = next((line for line in turns if _is_stated_in(note, [views[line.id]])), None)
            if stating and not ahead_of_turns:
                continue
            self._tried.add(note.id)
            if stating and (stating.changes or len(views[stating.id].text) <= _SHORTEST_EXCERPT):
                self._tried.add(stating.id)
                self._quote(stating._replace(bearing=1.0), views[stating.id])
            else:
                self._bring(note.id)

    def _quote(self, line: Line, view: View) -> None:
        """A longer line must be likelier to bear on the turn. None goes in without its corrections."""
        if min(len(view.text), _SHORTEST_EXCERPT) > self._room * _MOST_LETTERS_A_TOKEN:
            return  # Wording a line takes time, and this one cannot fit.
        entry = self._entry(view)
        if entry is None:
            return
        cost = self.draft.cost_of(entry)
        if line.bearing < LEAST_BEARING * cost / _USUAL_LINE:
            return
        is_fact = view.row.kind == Kind.FACT
        if is_fact and self._spent["facts"] >= self._budget * _FACTS:
            return
        if all(map(self._bring, line.changes)) and self._bring(view.id):
            if is_fact:
                self._spent["facts"] += cost
            for earlier in line.lead_up:
                self._bring(earlier)

    def _bring(self, memory_id: UUID) -> bool:
        """Add a memory unless its text is there already. False if it does not fit."""
        view = self._found.views.get(memory_id)
        if view is None or view.text in self._said or any(view.text == turn.text for turn in self.turns):
            return True
        entry = self._entry(view)
        if entry is not None and not self.add(entry, view):
            return False
        self._said.add(view.text)
        return True

    def _entry(self, view: View) -> PromptLine | None:
        if view.id not in self._worded:
            if view.row.kind == Kind.FACT:
                self._worded[view.id] = self._wording.fact(view, "known_facts")
            else:
                self._worded[view.id] = self._wording.message(view)
        return self._worded[view.id]

    def _is_earlier(self, view: View, at_least: float) -> bool:
        """A turn of the window that proved too long for it may still give an excerpt, at the very end."""
        resident = view.id in self._found.shortlist.worth
        return view.row.role != "system" and not (resident and at_least > 0) and not self._is_resumed(view)

    def _is_resumed(self, view: View) -> bool:
        """Whether the task being resumed already says all that this message does."""
        resumed = self._found.resumed
        if not resumed.asked_for or all(view.row.task_id != each.row.task_id for each in resumed.episodes):
            return False
        lines = [entry.text for entry in self.draft.entries if entry.section == "resumed_task"]
        return bool(lines) and keywords(view.text) <= frozenset().union(*map(keywords, lines))

    def _drop_repeats(self) -> bool:
        said = {view.text for view in self.turns}

        def is_repeat(entry: PromptLine) -> bool:
            if entry.section not in ("user_profile", "known_facts", "earlier_messages"):
                return False
            view = self._behind[entry]
            return self.is_in_window(view) if view.row.kind == Kind.FACT else view.text in said

        repeats = list(filter(is_repeat, self.draft.entries))
        self.draft.drop(repeats)
        return bool(repeats)


def _is_stated_in(fact: View, messages: Sequence[View]) -> bool:
    value, said_at = fact.as_fact.value.lower(), fact.row.occurred_at
    return any(each.row.occurred_at == said_at and value in each.text.lower() for each in messages)


def _language(found: Gathered) -> Language:
    """By the whole conversation, so that one "ok" does not change the prompt's language."""
    spoken = [view.text[:200] for view in found.turns if view.row.role == "user"][-8:]
    remembered = (view.text[:200] for view in (*found.resumed.episodes, *found.profile))
    return language_of(" ".join([*spoken, found.query]).strip() or " ".join(remembered))
