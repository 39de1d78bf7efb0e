"""What is inside a memory's envelope.

`Body.fields` is the stored JSON, which masking, scanning and patching walk. Each kind's class, such as
`FactBody`, says what that JSON holds. Code reads it through them, and the API's shapes inherit from them.
They validate what comes from outside, but not what is loaded: a context opens dozens of memories.
"""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import datetime
from itertools import accumulate
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import AfterValidator, ConfigDict, Field, model_validator
from pydantic.json_schema import SkipJsonSchema

from memoryhub import shapes
from memoryhub.core import phrasing
from memoryhub.core.catalogue import KeySpec
from memoryhub.core.leaves import HISTORY, Fields, Leaf, leaves, rewritten, spliced, whole_words
from memoryhub.core.outline import Outline
from memoryhub.inputs import (
    MAX_MESSAGE,
    CallId,
    Identifier,
    IdText,
    Input,
    Json,
    Label,
    Note,
    Object,
    Text,
    fault_in,
    moment,
)
from memoryhub.language import LanguageCode
from memoryhub.sensitivity.masking import mask_value
from memoryhub.shapes import forms
from memoryhub.shapes.opaque import Readable

_ENTRIES_KEPT = 20
_CHARACTERS_KEPT = 1_000_000
MENTION_MASK = "veil"  # the stored category of text that a `never` mention rule covers
MENTION_MASK_LEVEL = 4
# Rules of a mask that even the conversation in progress obeys. Each has a level, so that columns tell.
FORGETTING = "forgetting"  # The person has asked to forget it, and has yet to confirm.
DOUBTFUL = "doubtful"  # It may give away something that was forgotten. The person decides.
MASK_LEVELS = {"never": MENTION_MASK_LEVEL, FORGETTING: 5, DOUBTFUL: 6}
GAP = "[…]"


class Claim(NamedTuple):
    """What a fact says, as opposed to how it is kept."""

    about: str
    key: str
    value: str
    context: str | None


class FactDetails(Input):
    """The optional fields of a fact that are stored and returned as they were sent.

    A field that is added here can be written, patched, read, exported, imported and synced.
    """

    agent_id: Identifier | None = None
    metadata: Object | None = None

    def details(self) -> Fields:
        return {name: getattr(self, name) for name in FactDetails.model_fields}


# What the person last said of a plan. One that is `upcoming` and no longer current has passed.
PlanStatus = Literal["upcoming", "changed", "cancelled", "done"]


def _a_time(text: str) -> str:
    if moment(text).isoformat() != text:
        raise ValueError("must be a time with its offset, such as 2026-05-01T09:30:00+00:00")
    return text


def has_words(text: str) -> bool:
    return any(map(str.isalnum, text))


class FactBody(FactDetails):
    about: Label
    key: Label
    value: Text
    context: Note | None
    language: LanguageCode
    multi: bool = False  # whether its key holds several values at once
    value_is_json: bool = False
    wording: Text = ""  # the whole sentence, if a caller gave one
    clause: Text = ""  # the person's own words, where the key and value would say less
    topic: int | None = None  # for a note that was learnt, the `Topic` that it is filed under
    plan: dict[Literal["status"], PlanStatus] | None = None  # A `status` is never masked or scrubbed.
    session_id: Identifier | None = None
    at: Annotated[str, AfterValidator(_a_time)] = ""  # when its words were said, by the speaker's clock
    also_told: list[dict[Literal["agent_id", "session_id"], Identifier]] = []  # see `tellings`

    @classmethod
    def of(cls, fields: Fields) -> "FactBody":
        return cls.model_construct(**fields)

    @property
    def claim(self) -> Claim:
        return Claim(self.about, self.key, self.value, self.context)

    def sentence(self, language: str, voice: phrasing.Voice, extra: Sequence[KeySpec] = ()) -> str:
        clause = self.clause if has_words(self.clause) else ""  # It may be masked as a whole.
        return phrasing.sentence(*self.claim, clause=clause, language=language, voice=voice, extra=extra)

    @property
    def words(self) -> str:
        return self.wording or self.clause or self.value

    @property
    def said_at(self) -> datetime | None:
        return datetime.fromisoformat(self.at) if self.at else None

    @property
    def value_as_sent(self) -> Any:
        if self.value_is_json:
            with suppress(ValueError):  # A mask may have taken the place of a number.
                return json.loads(self.value)
        return self.value


def _parts(content: Any) -> Any:
    parts = content if isinstance(content, list) else []
    if not isinstance(content, str | list | None) or not all(isinstance(part, str | dict) for part in parts):
        raise ValueError("must be text, a list of parts or null")
    return content


def _short_enough(name: str, value: Any) -> Any:
    if len(shapes.message_text({name: value})) > MAX_MESSAGE:
        raise ValueError(f"must have at most {MAX_MESSAGE:,} characters of text")
    return value


_Parts = Annotated[
    Json,
    AfterValidator(_parts),
    Field(json_schema_extra={"type": ["string", "array", "null"], "items": {"type": ["object", "string"]}}),
]
Content = Annotated[_Parts, AfterValidator(lambda content: _short_enough("content", content))]
Calls = Annotated[list[Object], AfterValidator(lambda calls: _short_enough("tool_calls", calls))]
Tags = Annotated[list[Label], Field(max_length=32)]
Role = Literal["user", "assistant", "system", "developer", "tool", "function"]


@contextmanager
def naming_the_member() -> Iterator[None]:
    try:
        yield
    except shapes.Misshapen as fault:
        raise fault_in(fault.member, str(fault)) from None


class MessageFields(Input):
    """What a caller sends of a message. Members that are not listed here are kept as they came."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Json] = Field(init=False)

    role: Role
    content: _Parts = None
    name: Identifier | None = None
    tool_calls: list[Object] | None = None
    tool_call_id: CallId | None = None
    external_id: Identifier | None = Field(None, description="A repeat within the session is stored once.")
    metadata: Object | None = None
    tags: Tags | None = None
    # The commonest of what providers add to a reply. Any others are kept too.
    refusal: Text | None = None
    annotations: Json = None
    audio: Json = None
    function_call: Json = None
    parsed: Json = None
    reasoning: Json = None
    reasoning_content: Json = None
    reasoning_details: Json = None
    sent_as: SkipJsonSchema[forms.SentAs | None] = None

    @model_validator(mode="after")
    def _no_member_means_something_else(self) -> Self:
        with naming_the_member():
            for name in self.model_extra or ():
                forms.check_member(name)
        return self


class MessageBody(MessageFields):
    session_id: Identifier
    agent_id: Identifier | None = None
    history: list[Object] = []
    utc_offset: Annotated[int, Field(gt=-1_440, lt=1_440)] | None = None  # minutes

    @classmethod
    def of(cls, fields: Fields) -> "MessageBody":
        """The listed members. `memoryhub.shapes` reads each provider's own from the JSON."""
        return cls.model_construct(**{name: fields[name] for name in cls.model_fields if name in fields})


class StoredLine(Input):
    """An `outline.Item` as it is stored."""

    text: Text = ""
    reason: Text = ""
    sources: list[IdText] = []
    reason_sources: list[IdText] = []
    closed_by: IdText | None = None
    done: bool = False
    edited: bool = False


class EpisodeBody(Input):
    """Read its lines through `Outline`: `of` leaves them as JSON."""

    title: Text
    goal: Text
    decisions: list[StoredLine]
    open_questions: list[StoredLine]
    todos: list[StoredLine]
    rejected: list[StoredLine]
    pitfalls: list[StoredLine]
    status: Literal["open", "done"]
    method: Literal["extractive", "llm"]
    language: LanguageCode
    provenance: dict[Literal["title", "goal"], StoredLine] = {}
    continues: IdText | None = None
    history: list[Object] = []
    agent_id: Identifier | None = None
    session_id: Identifier | None = None
    metadata: Object | None = None

    @classmethod
    def of(cls, fields: Fields) -> "EpisodeBody":
        """A withheld or redacted episode has little but a title, and reads as empty elsewhere."""
        return cls.model_construct(**(Outline().to_fields() | fields))


class PassageBody(Input):
    """All but `text` and `headings` are the same in every passage of a document."""

    text: Text
    headings: Annotated[list[Text], Field(max_length=16)]  # those that it stands under, outermost first
    title: Text
    type: Literal["pdf", "docx", "markdown", "html", "text"]  # A `type` is never masked or scrubbed.
    external_id: Identifier | None = None
    metadata: Object | None = None
    personal: bool = False  # a letter, a record or a diary, which the learned reader reads

    @classmethod
    def of(cls, fields: Fields) -> "PassageBody":
        return cls.model_construct(**fields)


class Typed:
    """Reads `fields` as one kind's body. The result is a copy: a change is made to `fields`."""

    fields: Fields

    @property
    def as_fact(self) -> FactBody:
        return FactBody.of(self.fields)

    @property
    def as_message(self) -> MessageBody:
        return MessageBody.of(self.fields)

    @property
    def as_episode(self) -> EpisodeBody:
        return EpisodeBody.of(self.fields)

    @property
    def as_passage(self) -> PassageBody:
        return PassageBody.of(self.fields)

    @property
    def outline(self) -> Outline:
        return Outline.from_fields(self.fields)


class Mark(NamedTuple):
    """A sensitive span in one leaf."""

    leaf: int
    start: int
    end: int
    category: str
    level: int


@dataclass
class Body:
    fields: Fields
    marks: list[Mark] = field(default_factory=list)
    # What cannot be found again from the fields alone, and so outlasts a reclassification:
    known: dict[str, str] = field(default_factory=dict)  # values that were spans in a source, by category
    topics: list[str] = field(default_factory=list)  # of the source text
    redacted: list[str] = field(default_factory=list)  # categories masked before storing
    mention_masks: dict[str, dict[str, Any]] = field(default_factory=dict)  # fact id: {"rule", "texts"}
    told: dict[str, Any] = field(default_factory=dict)  # see `told_topics`
    spared: list[str] = field(default_factory=list)  # topics found on a later reading, which destroy nothing
    raised: dict[str, int] = field(default_factory=dict)  # levels, by the id of the memory raised by hand
    outdated: list[str] = field(
        default_factory=list
    )  # words that were later corrected, or stopped being true
    chosen_category: str = ""  # what a reviewer raised it as. It is a label, and sets no level or action.
    false_alarm: bool = False  # a reviewer lowered it, so it is not listed under what was detected

    def to_json(self) -> dict[str, Any]:
        stored = {**vars(self), "marks": _moved(self.marks, self.fields, Readable.offset_in_whole)}
        stored["veils"] = stored.pop("mention_masks")
        return {name: value for name, value in stored.items() if value or name == "fields"}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Body":
        marks = [Mark(*mark) for mark in stored.get("marks", ())]
        return cls(
            fields=stored["fields"],
            marks=_moved(marks, stored["fields"], Readable.offset_in_text),
            known=stored.get("known", {}),
            topics=stored.get("topics", []),
            redacted=stored.get("redacted", []),
            mention_masks=stored.get("veils", {}),
            raised=stored.get("raised", {}),
            outdated=stored.get("outdated", []),
            told=stored.get("told", {}),
            spared=stored.get("spared", []),
            chosen_category=stored.get("chosen_category", ""),
            false_alarm=stored.get("false_alarm", False),
        )

    @property
    def all_text(self) -> str:
        return "\n".join(leaf.text for leaf in leaves(self.fields))

    def spans(self) -> list[tuple[str, str]]:
        """The text and category of each mark, mention masks included."""
        texts = [leaf.text for leaf in leaves(self.fields)] if self.marks else []
        return [(texts[mark.leaf][mark.start : mark.end], mark.category) for mark in self.marks]

    def texts_under(self, *rules: str) -> set[str]:
        """What the mention masks with these rules cover."""
        return {
            text for mask in self.mention_masks.values() if mask["rule"] in rules for text in mask["texts"]
        }

    def hides_its_value(self, *rules: str) -> bool:
        """Whether it is a fact that says nothing without the words that such masks cover."""
        if "role" in self.fields or "value" not in self.fields:
            return False
        claimed = [self.fields.get(name) or "" for name in ("value", "wording", "context")]
        return any(whole_words(text, each) for text in self.texts_under(*rules) for each in claimed)

    def drop_unused(self) -> None:
        """After words have left the fields, keep no copy of them beside the fields."""
        left = self.all_text
        self.outdated = [words for words in self.outdated if words.casefold() in left.casefold()]
        self.known = {value: category for value, category in self.known.items() if value in left}
        for mask in self.mention_masks.values():
            mask["texts"] = [text for text in mask["texts"] if text in left]
        self.mention_masks = {fact_id: mask for fact_id, mask in self.mention_masks.items() if mask["texts"]}

    def masked(self, hides: Callable[[Mark], bool]) -> Fields:
        """The fields with the chosen marks masked. The same object, when none is chosen."""
        by_leaf = defaultdict(list)
        for mark in filter(hides, self.marks):
            by_leaf[mark.leaf].append(mark)

        def mask(leaf: Leaf) -> str:
            return masked_text(leaf.text, by_leaf.get(leaf.number, ()))

        return rewritten(self.fields, mask) if by_leaf else self.fields


def _moved(marks: list[Mark], fields: Fields, move: Callable[[Readable, int], int]) -> list[Mark]:
    """A stored mark counts every character of a text, where a leaf has one for each file in it.

    An earlier release marked spans inside opaque data. Nothing is left of those.
    """
    found = {leaf.number: leaf for leaf in leaves(fields)} if marks else {}
    moved = []
    for mark in marks:
        leaf = found.get(mark.leaf)
        if leaf and leaf.readable:
            mark = mark._replace(start=move(leaf.readable, mark.start), end=move(leaf.readable, mark.end))
        if leaf and leaf.text and mark.start < mark.end:
            moved.append(mark)
    return moved


def masked_text(text: str, marks: Sequence[Mark]) -> str:
    return spliced(text, ((mark.start, mark.end, mask_of(text, mark)) for mark in marks)) if marks else text


def mask_of(text: str, mark: Mark) -> str:
    if mark.category == MENTION_MASK:
        return GAP
    return mask_value(text[mark.start : mark.end], mark.category, full=mark.level >= 3)


def text_of(kind: str, fields: Fields, key_specs: Sequence[KeySpec] = ()) -> str:
    """A memory as a reader or the index takes it."""
    if kind == "fact":
        fact = FactBody.of(fields)
        return fact.wording or fact.sentence(fact.language, "third", key_specs)
    if kind == "message":
        return shapes.message_text(fields)
    if kind == "document":
        return fields["text"]
    return Outline.from_fields(fields).text


def extended_history(fields: Fields, at: datetime, values: Fields) -> list[dict[str, Any]]:
    """The history with one more entry, in the order of arrival. The oldest give way to the limits.

    It lies in the envelope, so it is masked, scrubbed, exported and deleted with the rest.
    """
    entries = [*fields.get(HISTORY, ()), {"at": at.isoformat(), **values}][-_ENTRIES_KEPT:]
    sizes = accumulate(len(json.dumps(entry, ensure_ascii=False)) for entry in reversed(entries))
    return entries[-max(1, sum(size <= _CHARACTERS_KEPT for size in sizes)) :]
