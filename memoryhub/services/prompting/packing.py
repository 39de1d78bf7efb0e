"""Shares a token budget between the working window and long-term memory."""

from collections.abc import Sequence
from uuid import UUID

from memoryhub.models import Kind, Memory
from memoryhub.rules.language import Language, language_of
from memoryhub.rules.prompt import Draft, Entry
from memoryhub.rules.tokens import Counter
from memoryhub.rules.topics import keywords
from memoryhub.rules.window import Window
from memoryhub.services.base.disclosure import View
from memoryhub.services.knowledge.questions import Question
from memoryhub.services.prompting import entries
from memoryhub.services.prompting.gathering import Gathered

# Shares of the budget. What one part leaves, the others take.
_WINDOW_FIRST = 0.55
_PROFILE = 0.2
_FACTS = 0.25
_EPISODE_ASKED_FOR = 0.7
_EPISODE_IN_PASSING = 0.3
_SHORTEST_LINE = 10
_ESSENTIAL = 0.6  # the worth of a turn that goes in ahead of long-term memory
_RELEVANT = 0.1  # the score of a memory that goes in ahead of the window's small talk


class Packer:
    """Call the steps in order of priority, then `finish`."""

    def __init__(self, found: Gathered, budget: int, count: Counter, taught: dict[UUID, set[UUID]]) -> None:
        """`taught` gives, for a fact, the turns that it was learnt from."""
        self._found, self._budget, self._count, self._taught = found, budget, count, taught
        self._by_position = {view.row.position: view for view in found.turns}
        self._behind: dict[Entry, View] = {}
        self._tried: set[UUID] = set()
        self._questions: list[Question] = []
        self.language = _language(found)
        self.window = Window(found.shortlist.turns(found.turns, count))
        self.draft = Draft(self.language, count)
        self.over_budget = self.window.tokens > budget

    @property
    def turns(self) -> list[View]:
        return [self._by_position[turn.position] for turn in self.window.turns]

    @property
    def relevant_facts(self) -> list[Memory]:
        return [
            view.row
            for view, score in self._found.relevant
            if view.row.kind == Kind.FACT and score >= _RELEVANT
        ]

    @property
    def questions(self) -> list[Question]:
        return [each for each in self._questions if each.view in self.used("to_confirm")]

    def used(self, section: str) -> list[View]:
        views = (self._behind[entry] for entry in self.draft.entries if entry.section == section)
        return list({view.id: view for view in views}.values())

    def essentials(self) -> None:
        """The exchange in progress and the constraints; the task being resumed; who the person is."""
        limit = self.window.tokens + int(max(0, self._budget - self.window.tokens) * _WINDOW_FIRST)
        self.window.fill(limit=limit, at_least=0 if self.window.whole <= limit else _ESSENTIAL)
        self._episodes()
        self._profile()

    def add(self, entry: Entry, view: View, *, limit: int | None = None) -> bool:
        room = self._budget - self.window.tokens
        if entry in self._behind or not self.draft.add(entry, limit=min(room, limit or room)):
            return False
        self._behind[entry] = view
        return True

    def ask(self, questions: Sequence[Question]) -> None:
        """A fact that is being asked about is not also asserted."""
        for place, question in enumerate(questions):
            if self.add(Entry("to_confirm", question.question, order=(place,)), question.view):
                self._questions.append(question)
                self._tried.add(question.fact_id)

    def the_rest(self) -> None:
        self.window.fill(limit=self._budget - self.draft.tokens, at_least=_ESSENTIAL)
        self._recalled(at_least=_RELEVANT)
        self.window.fill(limit=self._budget - self.draft.tokens)
        if self._drop_repeats():
            self.window.fill(limit=self._budget - self.draft.tokens)
        self._recalled(at_least=0)

    def finish(self) -> tuple[str, int]:
        """The prompt, and what it and the window cost together."""
        self._drop_repeats()
        return self.draft.text, self.draft.tokens + self.window.tokens

    def is_in_window(self, fact: View) -> bool:
        """Whether a turn in the window states it. One that was since corrected is not."""
        sources, value = self._taught.get(fact.id), fact.fields["value"].lower()
        return sources is not None and any(
            turn.id in sources and value in turn.text.lower() for turn in self.turns
        )

    def _episodes(self) -> None:
        resumed = self._found.resumed
        limit = int(self._budget * (_EPISODE_ASKED_FOR if resumed.asked_for else _EPISODE_IN_PASSING))
        in_window = {str(view.id) for view in self.turns}
        worded = [
            (view, *entries.episode(view, rank, self.language, in_window))
            for rank, view in enumerate(resumed.episodes)
        ]
        headed = []
        for view, (heading, *leading), trailing in worded:
            if (leading or len(worded) == 1) and self.add(heading, view, limit=limit):
                headed.append((view, trailing))
                self._add_all(leading, view, limit)
        for view, trailing in headed:
            self._add_all(trailing, view, limit)

    def _add_all(self, lines: Sequence[Entry], view: View, limit: int) -> None:
        for line in lines:
            self.add(line, view, limit=limit)

    def _profile(self) -> None:
        """Its allowance ignores the rest of the prompt, so that it stays the same from call to call."""
        left = self._budget * _PROFILE
        for view in self._found.profile:
            entry = entries.fact(view, "user_profile")
            if (
                not self.is_in_window(view)
                and (cost := self.draft.cost_of(entry)) <= left
                and self.add(entry, view)
            ):
                self._tried.add(view.id)
                left -= cost

    def _recalled(self, *, at_least: float) -> None:
        left = self._budget * _FACTS
        said = {view.text for view in (*self.turns, *self.used("earlier_messages"))}
        for view, score in self._found.relevant:
            if score < at_least or self._budget - self.window.tokens - self.draft.tokens < _SHORTEST_LINE:
                break
            if view.id in self._tried or view.text in said:
                continue
            if view.row.kind == Kind.FACT:
                entry = entries.fact(
                    view, "known_facts", self._found.query, faded=view.id in self._found.faded
                )
                if score >= _RELEVANT and left > 0 and not self.is_in_window(view) and self.add(entry, view):
                    left -= self.draft.cost_of(entry)
            elif self._is_earlier(view, at_least) and (
                line := entries.message(view, self._found.query, self.language)
            ):
                self.add(line, view)
                said.add(view.text)
            else:
                continue
            self._tried.add(view.id)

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
            view = self._behind[entry]
            if entry.section == "earlier_messages":
                return view.text in said
            return entry.section in ("user_profile", "known_facts") and self.is_in_window(view)

        repeats = list(filter(is_repeat, self.draft.entries))
        self.draft.drop(repeats)
        return bool(repeats)


def _language(found: Gathered) -> Language:
    """By the whole conversation, so that one "ok" does not change the prompt's language."""
    spoken = [view.text[:200] for view in found.turns if view.row.role == "user"][-8:]
    remembered = (view.text[:200] for view in (*found.resumed.episodes, *found.profile))
    return language_of(" ".join([*spoken, found.query]).strip() or " ".join(remembered))
