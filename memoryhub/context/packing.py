"""Shares a token budget between the working window and long-term memory."""

from collections.abc import Sequence
from uuid import UUID

from memoryhub.context.dating import SaidTimes
from memoryhub.context.entries import Wording
from memoryhub.context.gathering import Gathered
from memoryhub.context.matching import LEAST_BEARING, Line
from memoryhub.conversation.window import Window
from memoryhub.core.disclosure import View
from memoryhub.core.models import Kind, Memory
from memoryhub.core.prompt import Draft, Entry
from memoryhub.facts.questions import Question
from memoryhub.language import Language, language_of
from memoryhub.language.gate import weighed_length
from memoryhub.language.tokens import Counter
from memoryhub.language.topics import keywords

# Shares of the budget. What one part leaves, the others take.
_WINDOW_FIRST = 0.55
_NEVER_MISSED = 0.25
_PROFILE = 0.2
_FADED_PROFILE = 0.05  # ahead of what matches the query; afterwards, the rest of the profile's share
_FACTS = 0.25
_EPISODE_ASKED_FOR = 0.7
_EPISODE_IN_PASSING = 0.3
_SHORTEST_LINE, _USUAL_LINE = 10, 40  # tokens
_LONGEST_QUOTE, _LETTERS_AROUND_A_LINE = 500, 40
_MOST_LETTERS_A_TOKEN = 5
_ESSENTIAL = 0.6  # the worth of a turn that goes in ahead of long-term memory
_RELEVANT = 0.1  # the score of a fact that is worth asking about
_LIKELY = 0.005  # the bearing of a memory that goes in ahead of the window's small talk


class Packer:
    """Call the steps in order of priority, then `finish`."""

    def __init__(
        self, found: Gathered, budget: int, count: Counter, taught: dict[UUID, set[UUID]], times: SaidTimes
    ) -> None:
        """`taught` gives, for a fact, the turns that it was learnt from."""
        self._found, self._budget, self._count, self._taught = found, budget, count, taught
        self._by_position = {view.row.position: view for view in found.turns}
        self._behind: dict[Entry, View] = {}
        self._worded: dict[UUID, Entry | None] = {}
        self._said: set[str] = set()  # the texts of the memories that are quoted whole
        self._spent = {"profile": 0, "facts": 0}
        self._tried: set[UUID] = set()
        self._questions: list[Question] = []
        self.language = _language(found)
        self._wording = Wording(self.language, found.query, times, found.faded)
        self.window = Window(found.shortlist.turns(found.turns, count, found.query))
        self.draft = Draft(self.language, count)
        self.over_budget = self.window.tokens > budget

    @property
    def turns(self) -> list[View]:
        return [self._by_position[turn.position] for turn in self.window.turns]

    @property
    def relevant_facts(self) -> list[Memory]:
        relevant = {line.id for line in self._found.lines if line.score >= _RELEVANT}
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

    def add(self, entry: Entry, view: View, *, limit: int | None = None) -> bool:
        room = self._budget - self.window.tokens
        if entry in self._behind or not self.draft.add(entry, limit=min(room, limit or room)):
            return False
        self._behind[entry] = view
        return True

    def ask(self, questions: Sequence[Question]) -> None:
        """A fact that is being asked about is not also asserted."""
        for place, question in enumerate(questions):
            if self.add(self._wording.question(question, place), question.view):
                self._questions.append(question)
                self._tried.add(question.fact_id)

    def the_rest(self) -> None:
        self.window.fill(limit=self._budget - self.draft.tokens, at_least=_ESSENTIAL)
        self._recalled(at_least=_LIKELY)
        self.window.fill(limit=self._budget - self.draft.tokens)
        if self._drop_repeats():
            self.window.fill(limit=self._budget - self.draft.tokens)
        self._recalled(at_least=0)
        if not self._found.resumed.leads:
            self._episodes()
        self._profile(faded_share=_PROFILE)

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

    def _add_all(self, lines: Sequence[Entry], view: View, limit: int) -> None:
        for line in lines:
            self.add(line, view, limit=limit)

    def _profile(self, *, faded_share: float) -> None:
        """Its allowance ignores the rest of the prompt, so that it stays the same from call to call."""
        faded = self._found.faded
        for view in sorted(self._found.profile, key=lambda view: view.id in faded):
            if view.id in self._tried or self.is_in_window(view):
                continue
            entry = self._wording.fact(view, "user_profile")
            cost = self.draft.cost_of(entry)
            share = faded_share if view.id in faded else _PROFILE
            if self._spent["profile"] + cost <= self._budget * share and self.add(entry, view):
                self._tried.add(view.id)
                self._spent["profile"] += cost

    def _recalled(self, *, at_least: float) -> None:
        """A fact that a matching message states waits for the second round, so as not to take its place."""
        views = self._found.views
        quotable = [views[line.id] for line in self._found.lines if views[line.id].row.kind == Kind.MESSAGE]
        for line in sorted(self._found.lines, key=self._bearing_for_its_length, reverse=True):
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

    def _bearing_for_its_length(self, line: Line) -> float:
        letters = weighed_length(self._found.views[line.id].text[:_LONGEST_QUOTE])
        return line.bearing / (letters + _LETTERS_AROUND_A_LINE)

    def _quote(self, line: Line, view: View) -> None:
        """A longer line must be likelier to bear on the turn. None goes in without its corrections."""
        if min(len(view.text), _LONGEST_QUOTE) > self._room * _MOST_LETTERS_A_TOKEN:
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
            self._spent["facts"] += cost * is_fact
            for earlier in line.lead_up:
                self._bring(earlier)

    def _bring(self, memory_id: UUID) -> bool:
        """Says whether the model will now see it."""
        view = self._found.views.get(memory_id)
        if view is None or view.text in self._said or any(view.text == turn.text for turn in self.turns):
            return True
        entry = self._entry(view)
        if entry is not None and not self.add(entry, view):
            return False
        self._said.add(view.text)
        return True

    def _entry(self, view: View) -> Entry | None:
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

        def is_repeat(entry: Entry) -> bool:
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
