"""The one place where memory is decrypted for a reader: it decides, masks, and records the read."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any
from uuid import UUID

from django.utils import timezone

from memoryhub.core import audit, records, written_masks
from memoryhub.core.access import Reader, Verdict
from memoryhub.core.actors import Actor
from memoryhub.core.bodies import MENTION_MASK, FactBody, Mark, Typed, masked_text, text_of
from memoryhub.core.leaves import Fields, leaves
from memoryhub.core.models import AuditEvent, Kind, Link, Memory, Session, Task
from memoryhub.core.people import Attribution, Subject
from memoryhub.core.records import Record
from memoryhub.errors import Forbidden, NotFound
from memoryhub.language import DEFAULT_LANGUAGE
from memoryhub.sensitivity.masking import FULL_MASK

_ROLES: dict[str, Any] = {"person": "owner", "staff": "staff"}
BLANK: dict[Kind, dict[str, Any]] = {
    Kind.MESSAGE: {"content": FULL_MASK},
    Kind.FACT: {
        "about": "self",
        "key": "note",
        "value": FULL_MASK,
        "context": None,
        "language": DEFAULT_LANGUAGE,
    },
    Kind.EPISODE: {"title": FULL_MASK},
    Kind.DOCUMENT: {"text": FULL_MASK, "headings": [], "title": FULL_MASK, "type": "text"},
}


@dataclass(frozen=True)
class View(Typed):
    """A memory as one reader may see it. `row` holds no plain text."""

    row: Memory
    fields: Fields
    text: str
    masked: bool = False
    withheld: bool = False  # nothing of it is shown: `fields` is a blank
    outdated: Sequence[str] = ()  # words that were corrected later. Not masked, so only for comparing.
    shared: Attribution | None = None  # set if it lies in a space

    @property
    def id(self) -> UUID:
        return self.row.id

    @cached_property
    def as_fact(self) -> FactBody:
        """Kept, since a context reads each fact many times."""
        return super().as_fact

    @property
    def filterable(self) -> dict[str, Any]:
        row = self.row
        times = {"occurred_at": row.occurred_at, "created_at": row.created_at, "updated_at": row.updated_at}
        return {**self.fields, **times, "id": str(row.id), "text": self.text}


@dataclass
class Shown:
    views: list[View] = field(default_factory=list)
    withheld: int = 0


@dataclass(frozen=True)
class Quote:
    message: View
    text: str


def reader_for(subject: Subject, session: Session | None = None, *, asking: bool = False) -> Reader:
    """`session` is the conversation that the request names: its open task and attestation then count."""
    task = Task.objects.open_in(session) if session and subject.actor.kind == "key" else None
    return reader_in(subject, session, task, asking=asking)


def reader_in(
    subject: Subject, session: Session | None, task: Task | None, *, asking: bool = False
) -> Reader:
    """`reader_for`, when the session's open task is in hand."""
    actor, person = subject.actor, subject.member or subject.person
    clearance, live_task, idle_tasks = actor.clearance, None, []
    if session and actor.kind == "key":
        live_task = task.id if task else None
        idle_tasks = session.idle_tasks
        if session.attested_until and session.attested_until > timezone.now():
            clearance = max(clearance, 2)
    return Reader(
        _ROLES.get(actor.kind, "agent"),
        clearance,
        actor.key_id,
        frozenset(person.consents),
        restricted=person.restricted,
        guesses=person.guesses,
        live_task=live_task,
        idle_tasks=frozenset(idle_tasks),
        asking=asking,
        member_id=person.id if subject.member and actor.kind != "staff" else None,
        restricted_authors=subject.restricted_authors,
    )


def outside_reader(subject: Subject) -> Reader:
    """For text that goes to an LLM or a remote embedder: what a default key would get."""
    person = subject.person
    consents, authors = frozenset(person.consents), subject.restricted_authors
    return Reader("agent", 1, None, consents, restricted=person.restricted, restricted_authors=authors)


def view(subject: Subject, reader: Reader, record: Record) -> View:
    """Mask one record, or blank it if the reader may not see it."""
    row = record.row
    if reader.verdict(row) is not Verdict.SHOWN:
        ids: dict[str, Any] = {
            name: record.fields[name] for name in ("role", "session_id", "agent_id") if name in record.fields
        }
        return View(row, {**BLANK[Kind(row.kind)], **ids}, FULL_MASK, masked=True, withheld=True)
    fields = record.body.masked(lambda mark: reader.hides(row, mark))
    text = text_of(row.kind, fields, subject.policy.key_specs)
    masked = fields is not record.fields
    return View(row, fields, text, masked, outdated=record.body.outdated, shared=subject.attribution(row))


def sift(subject: Subject, reader: Reader, rows: Iterable[Memory], *, blanks: bool = False) -> Shown:
    """Views of what the reader may see. Whoever passes any of them on must call `record_read`.

    With `blanks`, a withheld memory keeps its place as a blank, as staff pages need.
    """
    judged = [(row, reader.verdict(row)) for row in rows]
    wanted = (Verdict.SHOWN, Verdict.WITHHELD) if blanks else (Verdict.SHOWN,)
    kept = [row for row, verdict in judged if verdict in wanted]
    views = [view(subject, reader, record) for record in records.load(subject, subject.openable(kept))]
    return Shown(views, sum(verdict is Verdict.WITHHELD for _, verdict in judged))


def record_read(
    subject: Subject, views: Sequence[View], via: str, *, withheld: int = 0, **detail: Any
) -> None:
    """`via` names the path: "recall", "context", "facts" and so on."""
    audit.record_all([read_event(subject, views, via, withheld, **detail)])


def read_event(subject: Subject, views: Sequence[View], via: str, withheld: int, **detail: Any) -> AuditEvent:
    """Not yet stored, so that the reads of several people or spaces can be recorded in one statement."""
    seen = [each for each in views if not each.withheld]
    masked = [str(each.id) for each in seen if each.masked] or None
    rows = [each.row for each in seen]
    return audit.draft(subject, "read", rows, via=via, withheld=withheld or None, masked=masked, **detail)


def show(subject: Subject, rows: Iterable[Memory], via: str, *, reader: Reader | None = None) -> Shown:
    shown = sift(subject, reader or reader_for(subject), rows, blanks=subject.actor.kind == "staff")
    record_read(subject, shown.views, via, withheld=shown.withheld)
    return shown


def show_across(subjects: Iterable[Subject], rows: Sequence[Memory], via: str) -> list[View]:
    """`show` for a staff page that spans people, each of whom gets a read. The order of `rows` is kept."""
    views: dict[UUID, View] = {}
    reads = []
    for subject in subjects:
        theirs = [row for row in rows if row.person_id == subject.id]
        shown = sift(subject, reader_for(subject), theirs, blanks=True)
        views |= {each.id: each for each in shown.views}
        reads.append(read_event(subject, shown.views, via, shown.withheld))
    audit.record_all(reads)
    return [views[row.id] for row in rows if row.id in views]


def reachable(subject: Subject, memory_id: UUID, *, reader: Reader | None = None) -> Memory:
    """The row, if the reader may see it. Staff reach a withheld one too, and get a blank."""
    row = subject.memories.unexpired().filter(id=memory_id).first()
    verdict = (reader or reader_for(subject)).verdict(row) if row else Verdict.ABSENT
    if row is None or verdict is Verdict.ABSENT:
        raise NotFound("There is no such memory.")
    if verdict is Verdict.WITHHELD and subject.actor.kind != "staff":
        raise Forbidden(f"This memory needs clearance {row.floor}.", code="withheld")
    return row


def unmasked(subject: Subject, rows: Iterable[Memory]) -> list[View]:
    """For a reveal or an export, each of which checks its own right and leaves its own event."""
    return [unmasked_view(subject, record) for record in records.load(subject, rows)]


def unmasked_view(subject: Subject, record: Record) -> View:
    return View(record.row, record.fields, text_of(record.row.kind, record.fields, subject.policy.key_specs))


def categories(actor: Actor, shown: View) -> list[str]:
    """That someone has health data is itself restricted, so only reviewers learn what is withheld."""
    return [] if shown.withheld and not actor.can("review") else shown.row.categories


def holds_mask(reader: Reader, record: Record, texts: Sequence[str]) -> bool:
    """Whether `texts`, the new leaves of one field, hold a mask of something in `record`, or part of one."""
    if reader.verdict(record.row) is not Verdict.SHOWN:
        return written_masks.adds_stars(texts, [])
    places = leaves(record.fields) if record.body.marks else []
    stored = [leaf.text for leaf in places]
    spans = [mark for mark in record.body.marks if mark.category != MENTION_MASK]
    hidden = [mark for mark in spans if reader.hides(record.row, mark)]
    # A reader who sees a span may star it out of a message on purpose, but not out of a fact's value.
    has_masks = bool(hidden) or any(places[mark.leaf].field == "value" for mark in spans)
    has_gaps = any(
        mark.category == MENTION_MASK and reader.hides(record.row, mark) for mark in record.body.marks
    )
    return (
        (has_masks and written_masks.adds_stars(texts, stored))
        or (has_gaps and written_masks.adds_a_gap(texts, stored))
        or (bool(hidden) and written_masks.deletes_stars(texts, places, hidden))
    )


def quotes(subject: Subject, reader: Reader, derived: Memory, *, limit: int = 20) -> list[Quote]:
    """The words that a fact was learnt from, newest first, masked as their messages are."""
    alive = subject.memories.unexpired()
    links = Link.objects.filter(derived=derived, source__in=alive).select_related("source")
    found = []
    for link in links.order_by("-source__occurred_at")[:limit]:
        if reader.verdict(link.source) is Verdict.SHOWN:
            (source,) = records.load(subject, [link.source])
            message = view(subject, reader, source)
            quote = masked_quote(reader, source, quote_of(subject, link))
            found.append(Quote(message, quote or message.text))
    return found


def quote_of(subject: Subject, link: Link) -> str:
    if not link.sealed_quote:
        return ""
    return subject.key.unseal(link.sealed_quote, "link.quote", link.source_id).decode()


def masked_quote(reader: Reader, source: Record, quote: str) -> str:
    for leaf in leaves(source.fields) if quote else ():
        if (start := leaf.text.find(quote)) >= 0:
            marks = [m for m in source.body.marks if m.leaf == leaf.number and reader.hides(source.row, m)]
            return masked_text(quote, _within(marks, start, start + len(quote)))
    return ""


def _within(marks: list[Mark], start: int, end: int) -> list[Mark]:
    """A span that the quote cuts short is masked in full, or its middle would show as its ending."""
    inside = []
    for mark in marks:
        if mark.end <= start or mark.start >= end:
            continue
        is_cut = mark.start < start or mark.end > end
        level = 3 if is_cut and mark.category != MENTION_MASK else mark.level
        first, last = max(mark.start, start), min(mark.end, end)
        inside.append(mark._replace(start=first - start, end=last - start, level=level))
    return inside
