"""What earlier turns reveal about a new one, which detection would miss by reading it alone.

A bare value may answer "What is your passport number?", and a reply may repeat a password without
saying what it is. `echoes` does the same for restricted topics.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any
from uuid import UUID

from memoryhub import shapes
from memoryhub.conversation import echoes
from memoryhub.core import records
from memoryhub.core.bodies import Body
from memoryhub.core.classification import credentials_in, detect_in
from memoryhub.core.leaves import Fields, leaves
from memoryhub.core.models import Memory, Session, Task
from memoryhub.core.people import Subject
from memoryhub.core.records import Record
from memoryhub.language import sentences
from memoryhub.sensitivity import appearance, certainty, is_certain_secret

_BARE_VALUE = re.compile(r"(?=.*\d)(?:[!-~]{4,60}|[A-Z\d][A-Z\d -]{5,40})")
_ASKING = re.compile(r"(?:多少|什么|哪个|[吗呢?？.。:：])+$")
_TOKEN = re.compile(r"[!-~]{6,}")
_PUNCTUATION = 6  # characters of quotes and stops that may touch a repeated value
_HINTS_KEPT = 20
_BEFORE = """
    session_id = %(session)s AND kind = 'message' AND position BETWEEN %(first)s AND %(last)s
    AND (position = %(last)s OR floor > 1) ORDER BY position
"""


class Carryover:
    """Follows the turns of one write, inside `people.lock`."""

    def __init__(self, subject: Subject, session: Session, task: Task) -> None:
        self._subject, self._task = subject, task
        self.before = turns_before(subject, session.id, session.length + 1)

    def known(self, fields: Fields) -> dict[str, str]:
        """The values in `fields` that are sensitive because of what came before, by category."""
        return self._answer(fields) | self._repeats(fields)

    def note(self, record: Record, sent: Body) -> None:
        """`sent` is the turn before anything was redacted."""
        self.before = _worth_following([*self.before, record], record.row.position + 1)
        found = credentials_in(sent, self._subject.policy) if record.row.level == 3 else {}
        hints: list[list[Any]] = [
            [len(value), self._hint(value), name]
            for value, name in found.items()
            if _is_worth_following(value, name)
        ]
        if new := [hint for hint in hints if hint not in self._task.credential_hints]:
            # The certain ones go last, so that a page of code cannot crowd them out.
            ranked = sorted([*self._task.credential_hints, *new], key=lambda hint: is_certain_secret(hint[2]))
            self._task.credential_hints = ranked[-_HINTS_KEPT:]
            Task.objects.filter(id=self._task.id, ended_at=None).update(
                credential_hints=self._task.credential_hints
            )

    def _answer(self, fields: Fields) -> dict[str, str]:
        answer = shapes.words(fields["content"]).strip().rstrip(".。")
        if fields["role"] != "user" or not _BARE_VALUE.fullmatch(answer):
            return {}
        question = self._question()
        if not question:
            return {}
        text = f"{_ASKING.sub('', question)}: {answer}"
        spans = detect_in(text, self._subject.policy).spans
        category = next((span.type for span in spans if text[span.start : span.end] == answer), None)
        if category is None:
            return {}
        if is_certain_secret(category):
            category = certainty.named(category, certainty.of_answer(question))
        return {answer: category}

    def _question(self) -> str:
        """The last sentence of the turn before, if the assistant took it."""
        if not self.before or self.before[-1].row.role != "assistant":
            return ""
        said = shapes.words(self.before[-1].fields.get("content"))[-300:]
        return next((said[start:end] for start, end in reversed(sentences(said))), "")

    def _repeats(self, fields: Fields) -> dict[str, str]:
        hints = self._task.credential_hints
        tokens = {token for leaf in leaves(fields) for token in _TOKEN.findall(leaf.text)} if hints else ()
        repeats: dict[str, str] = {}
        for length, hint, category in hints:
            for before, value, after in _stretches(tokens, length):
                if self._hint(value) == hint and not is_certain_secret(repeats.get(value, "")):
                    repeats[value] = certainty.named(category, certainty.of_echo(value, before, after))
        return repeats

    def _hint(self, value: str) -> str:
        """A keyed hash, too short to identify a password. It is dropped when the task ends."""
        return self._subject.key.digest("credential", str(self._task.id), value)[:3].hex()


def turns_before(subject: Subject, session_id: UUID | None, position: int) -> list[Record]:
    """The turn before that position and the restricted ones that lead up to it, in order."""
    if position <= 1:
        return []
    first, last = position - echoes.WITHIN, position - 1
    return records.load(subject, Memory.objects.whole(_BEFORE, session=session_id, first=first, last=last))


def previous_words(fields: Fields, before: Sequence[Record]) -> str:
    """Of the turn before a user's, if someone else took it."""
    return words_answered(fields, before[-1].row.role, before[-1].fields) if before else ""


def words_answered(fields: Fields, role: str, last: Fields) -> str:
    """`previous_words`, when the turn before is given as its role and its fields."""
    if fields["role"] != "user":
        return ""
    is_another = role == "assistant" or (role == "user" and last.get("name") != fields.get("name"))
    return shapes.words(last.get("content")) if is_another else ""


def _worth_following(turns: Sequence[Record], position: int) -> list[Record]:
    near = (each for each in turns if each.row.position >= position - echoes.WITHIN)
    return [each for each in near if each.row.floor > 1 or each.row.position == position - 1]


def _is_worth_following(value: str, category: str) -> bool:
    """A plain word, or a name from a program, is too likely to recur by chance."""
    if is_certain_secret(category):
        return not re.fullmatch("[a-z]+", value)
    return appearance.is_mixed(value) or appearance.is_generated(value) or appearance.is_number(value)


def _stretches(tokens: Iterable[str], length: int) -> Iterator[tuple[str, str, str]]:
    """Each stretch of that length in a token that is little longer, with what stands before and after it."""
    for token in tokens:
        if length <= len(token) <= length + _PUNCTUATION:
            for start in range(len(token) - length + 1):
                yield token[:start], token[start : start + length], token[start + length :]
