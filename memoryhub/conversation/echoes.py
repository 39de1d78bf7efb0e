"""An answer or an echo is as restricted as the turn that it repeats, though it names no person itself."""

from collections.abc import Iterable, Sequence

from memoryhub import shapes
from memoryhub.core import records, told_topics
from memoryhub.core.classification import DECLARED, detect_in
from memoryhub.core.people import Subject
from memoryhub.core.records import Record
from memoryhub.inference import reader
from memoryhub.language import sentences
from memoryhub.language.clauses import asks
from memoryhub.language.gate import is_filler
from memoryhub.language.topics import keywords

WITHIN = 20  # turns
_REPLY_WITHIN = 5  # leaving room for tool calls and their results
_MOST_SOURCES = 3
_SHORT_ANSWER = 100  # characters
_MOST_READ = 2_000  # characters
# The reader's chances that the later turn gives the earlier away.
_IN_A_REPLY, _LATER_ON = 0.3, 0.7


def repeated(subject: Subject, turn: Record, before: Sequence[Record]) -> list[Record]:
    """The restricted turns that `turn` repeats. `before` is from `carryover.turns_before`."""
    restricted = [each for each in before if each.row.floor > 1 and not _is_as_guarded(turn, each)]
    said = _words(turn) if restricted else ""
    if not said or is_filler(said):
        return []
    if before[-1] is restricted[-1] and _answers(turn, before[-1]):
        return [before[-1]]
    sources = [each for each in restricted if each.row.role == "user" or not _is_an_echo(each)]
    sources = [each for each in sources if told_topics.may_touch(turn.body, each.row.gates)]
    return [
        each
        for each in sources[-_MOST_SOURCES:]
        if _gives_away(_disclosure(subject, each), said, is_reply=_replies(turn, each, before[-1]))
    ]


def answered(turn: Record, before: Sequence[Record]) -> Sequence[Record]:
    """The turn that `turn` is the assistant's reply to, if any."""
    return before[-1:] if turn.row.role == "assistant" else ()


def follow(subject: Subject, turn: Record, sources: Iterable[Record]) -> None:
    """`records.grade` must follow."""
    for source in sources:
        records.inherit_restriction(subject, turn, source)


def _is_as_guarded(turn: Record, source: Record) -> bool:
    return turn.row.floor >= source.row.floor and set(source.row.gates) <= set(turn.row.gates)


def _is_an_echo(turn: Record) -> bool:
    """Following the echoes of an echo would restrict the rest of the talk."""
    return set(turn.row.gates) <= {*turn.body.topics, DECLARED}


def _replies(turn: Record, source: Record, latest: Record) -> bool:
    is_near = latest.row.role != "user" and turn.row.position - source.row.position <= _REPLY_WITHIN
    return turn.row.role != "user" and (source is latest or is_near)


def _answers(turn: Record, question: Record) -> bool:
    """Such as "since March", after "How long have you had the pain?"."""
    said, asked = _words(turn), shapes.words(question.fields.get("content"))
    if (turn.row.role, question.row.role) != ("user", "assistant") or len(said) > _SHORT_ANSWER or asks(said):
        return False
    return asked.rstrip().endswith(("?", "？"))


def _disclosure(subject: Subject, source: Record) -> str:
    """Its sentences that are restricted, or all of it if there is no telling which."""
    text = _words(source)
    if DECLARED in source.row.gates:
        return text
    read = {each for found in told_topics.sentences_of(source.body).values() for each in found}
    spoken = (text[start:end] for start, end in sentences(text))
    return " ".join(a for a in spoken if a in read or detect_in(a, subject.policy).topics) or text


def _gives_away(disclosure: str, said: str, *, is_reply: bool) -> bool:
    words, model = keywords(disclosure), reader.current()
    spoken = [said[start:end] for start, end in sentences(said)]
    nearest = max(spoken, key=lambda each: len(keywords(each) & words), default="")
    shares_a_word = bool(keywords(nearest) & words)
    if model is None:
        return shares_a_word and is_reply
    if is_reply:
        return shares_a_word or 1 - model.gives_away(disclosure, said).nothing >= _IN_A_REPLY
    return shares_a_word and 1 - model.gives_away(disclosure, nearest).nothing >= _LATER_ON


def _words(turn: Record) -> str:
    """A call's arguments and its result may repeat what was said."""
    return shapes.message_text(turn.fields)[:_MOST_READ]
