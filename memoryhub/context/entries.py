"""Words facts, episodes and messages as lines of the prompt."""

from collections.abc import Collection, Iterator
from datetime import datetime, timedelta

from django.utils import timezone

from memoryhub.context import dating
from memoryhub.context.dating import SaidTimes
from memoryhub.context.essentials import Essential
from memoryhub.core.disclosure import View
from memoryhub.core.models import Kind
from memoryhub.core.outline import Item
from memoryhub.core.prompt import Entry, strip_recalled, wording
from memoryhub.facts.questions import Question
from memoryhub.language import Language
from memoryhub.language.excerpt import excerpt
from memoryhub.language.topics import keywords

_LEADING = {"decisions": "decision", "open_questions": "open_question", "todos": "todo"}
_TRAILING = {"rejected": "rejected", "pitfalls": "pitfall"}
_OLD = timedelta(days=365)


class Wording:
    def __init__(self, language: Language, query: str, times: SaidTimes, faded: Collection[object]) -> None:
        self._language, self._query, self._times, self._faded = language, query, times, faded
        self._words, self._forms = wording(language), wording(language)["forms"]
        self._now = timezone.now()

    def fact(self, view: View, section: str) -> Entry:
        row, said_at = view.row, self._times.of(view)
        text = self._dated(excerpt(view.text, self._query if section == "known_facts" else ""), said_at)
        is_faded = view.id in self._faded
        if is_faded or self._now - row.occurred_at > _OLD:
            text = self._forms["said_on"].format(text=text, day=said_at.date().isoformat())
        labels = (row.origin, *(("faded",) if is_faded else ()), *_mention(view))
        return Entry(section, text, labels, order=(2 + is_faded, row.created_at, view.id))

    def essential(self, essential: Essential) -> Entry:
        """In the order that they were said, so that a later one is seen to overrule an earlier."""
        view = essential.view
        order = (essential.kind == "instruction", view.row.occurred_at, view.id)
        if view.row.kind == Kind.FACT:
            entry = self.fact(view, "user_profile")
            return Entry("user_profile", entry.text, entry.labels, order=order)
        said_at = self._times.of(view)
        line = self._said(view, self._dated(essential.text, said_at))
        text = self._forms["said_on"].format(text=line, day=said_at.date().isoformat())
        return Entry("user_profile", text, (essential.kind,), order=order)

    def message(self, view: View) -> Entry | None:
        """None if it holds nothing but our own prompt, sent back."""
        text = strip_recalled(view.text).strip()
        if not text:
            return None
        row, said_at = view.row, self._times.of(view)
        outdated = ("outdated",) if row.valid_to and row.valid_to <= self._now else ()
        quoted = excerpt(text, self._query)
        line = self._said(
            view, dating.with_dates(quoted, said_at, self._now, self._language, under_its_day=True)
        )
        order = (row.occurred_at, str(row.session_id), row.position)
        return Entry(
            "earlier_messages", line, (*outdated, *_mention(view)), said_at.date().isoformat(), order
        )

    def episode(
        self, view: View, rank: int, in_window: Collection[str], *, wanted: bool
    ) -> tuple[list[Entry], list[Entry]]:
        """Its heading and what an agent needs to resume; then what is good to know besides.

        A to-do whose day has gone by is shown only if the person has `wanted` this very task.
        """
        outline = view.outline

        def lines(labels: dict[str, str]) -> Iterator[tuple[str, Item]]:
            return ((label, item) for part, label in labels.items() for item in reversed(outline[part]))

        adds_to_title = keywords(outline.goal.text) - keywords(outline.title.text)
        goal = [("goal", outline.goal)] if adds_to_title else []
        title = self._dated(outline.title.text, self._times.of(view, outline.title))
        heading = self._forms["task"].format(title=title, day=self._times.day_of(view))
        leading = [Entry("resumed_task", heading, ("task", *_mention(view)), order=(rank, 0))]
        trailing: list[Entry] = []
        for place, (label, item) in enumerate([*lines(_LEADING), *goal, *lines(_TRAILING)], 1):
            said_at = self._times.of(view, item)
            is_in_window = item.sources and all(each in in_window for each in item.sources)
            is_stale = label == "todo" and not wanted and dating.is_overdue(item.text, said_at, self._now)
            if item.text and not (item.done or is_in_window or is_stale):
                text = self._dated(self._with_reason(item), said_at)
                entry = Entry("resumed_task", text, (label,), order=(rank, place))
                (leading if label in _LEADING.values() else trailing).append(entry)
        return leading, trailing

    def question(self, question: Question, place: int) -> Entry:
        return Entry(
            "to_confirm", self._dated(question.question, self._times.of(question.view)), order=(place,)
        )

    def withheld(self) -> Entry:
        return Entry("withheld", self._words["withheld"])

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


def _mention(view: View) -> tuple[str, ...]:
    return (view.row.mention,) if view.row.mention in ("free", "on_request") else ()
