"""Stores a file as passages, or replaces an earlier version of it. The file itself is never stored."""

import json
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import PurePosixPath
from typing import IO, Annotated, Any, NamedTuple
from uuid import UUID, uuid4

from django.conf import settings
from django.utils import timezone
from pydantic import AfterValidator, Field

from memoryhub.core import audit, decisions, jobs, people, records, reviews, storing, told_topics
from memoryhub.core.actors import Actor
from memoryhub.core.bodies import has_words
from memoryhub.core.classification import detect_in
from memoryhub.core.leaves import Fields
from memoryhub.core.models import Kind, Memory
from memoryhub.core.people import Subject, Who
from memoryhub.core.policy import Policy
from memoryhub.core.records import Record
from memoryhub.documents import cutting, extraction
from memoryhub.documents.cutting import Passage
from memoryhub.documents.formats.blocks import Contents, Format
from memoryhub.errors import Forbidden, Rejected, TooLarge
from memoryhub.inputs import MAX_IDENTIFIER, Identifier, Input, Label, Object, clean
from memoryhub.language import genres
from memoryhub.rights import forgetting

MAX_PASSAGES = 10_000
_MAX_METADATA = 2_000  # characters of JSON, since each passage has a copy
_BATCH = 200
_MOST_NOT_BULK = 64  # passages to embed, above which the job gives way to live work
_MOST_PERSONAL = 50  # passages, above which the learned reader would hold up the reply too long
_OPENING = 5  # passages, which show what kind of document it is
_NEAR_A_CUT = 100  # characters, within which a value may owe its meaning to the passage before


def _small(metadata: dict[str, Any]) -> dict[str, Any]:
    if len(json.dumps(metadata, ensure_ascii=False)) > _MAX_METADATA:
        raise ValueError(f"must have at most {_MAX_METADATA:,} characters as JSON")
    return metadata


class Details(Input):
    title: Label | None = Field(None, description="By default, the file's name.")
    external_id: Identifier | None = Field(None, description="The same one again replaces the document.")
    metadata: Annotated[Object, AfterValidator(_small)] | None = None


@dataclass(frozen=True)
class Stored:
    id: UUID
    job_id: UUID | None  # None if there is nothing to embed
    format: Format
    added: int
    kept: int
    removed: int
    scanned_pages: list[int]


class _Piece(NamedTuple):
    headings: list[str]
    passage: Passage
    known: dict[str, str]  # sensitive values that the passage alone would not show to be so


def add(actor: Actor, who: Who, file: IO[bytes], name: str, details: Details) -> Stored:
    """All of the document is stored, or nothing."""
    actor.require("write")
    people.get(actor, who)  # Someone who is not in the space is turned away before the file is read.
    contents = extraction.extract(_bytes_of(file), name)
    pieces = list(islice(_pieces(contents, actor.policy), MAX_PASSAGES + 1))
    if len(pieces) > MAX_PASSAGES:
        message = f"The file makes more than {MAX_PASSAGES:,} passages. Split it."
        raise TooLarge(message, field="file", code="too_many_passages")
    shared = {
        "title": details.title or _title_of(name, contents),
        "type": contents.format,
        **details.model_dump(include={"external_id", "metadata"}, exclude_none=True),
    }
    if _is_personal(shared["title"], pieces):
        shared["personal"] = True
        for piece in pieces:  # now, so that the person's other writes need not wait for the reader
            told_topics.topics_in(piece.passage.text)
    with people.lock(actor, who, create=True) as subject:
        if subject.is_paused:
            raise Forbidden("This person's memory is paused, so no document can be added.", code="paused")
        version = _Version(subject, shared)
        for start in range(0, len(pieces), _BATCH):
            version.store(pieces[start : start + _BATCH], start)
        removed = version.remove_the_rest()
        kept = len(pieces) - version.added
        return Stored(
            version.id, version.embed(), contents.format, version.added, kept, removed, contents.scanned_pages
        )


def passage_digest(subject: Subject, headings: Sequence[str], text: str) -> bytes:
    """Of the words as the file had them. A new version keeps such a passage, with all that was done to it."""
    return subject.key.digest("passage", text, *headings)


def _bytes_of(file: IO[bytes]) -> bytes:
    file.seek(0)
    data = file.read(settings.MAX_DOCUMENT_BYTES + 1)
    if len(data) > settings.MAX_DOCUMENT_BYTES:
        raise TooLarge(f"The file is larger than {settings.MAX_DOCUMENT_BYTES // 2**20} MB.", field="file")
    return data


def _title_of(name: str, contents: Contents) -> str:
    stem = clean(PurePosixPath(name).stem).strip()
    title = stem if has_words(stem) else contents.blocks[0].text.partition("\n")[0]
    return title[:MAX_IDENTIFIER]


def _is_personal(title: str, pieces: Sequence[_Piece]) -> bool:
    """The learned reader takes "your salary" for one person's, so it must not read a handbook."""
    if len(pieces) > _MOST_PERSONAL or genres.names_a_handbook("\n".join([title, *pieces[0].headings])):
        return False
    texts = (text for piece in pieces[:_OPENING] for text in (*piece.headings, piece.passage.text))
    return genres.is_of_one_person("\n".join([title, *texts]))


def _pieces(contents: Contents, policy: Policy) -> Iterator[_Piece]:
    """A section with several passages is scanned as a whole too, so that no cut can hide a secret."""
    for section in cutting.sections(contents.blocks):
        passages = list(section.passages())
        whole = "\n".join(passage.text for passage in passages)
        spans = deque(detect_in(whole, policy).spans if len(passages) > 1 else ())
        start = 0
        for passage in passages:
            end, known = start + len(passage.text), {}
            while spans and spans[0].start < end:
                span = spans[0]
                if span.end > end or (start and span.start < start + _NEAR_A_CUT):
                    known[whole[max(span.start, start) : min(span.end, end)]] = span.type
                if span.end > end:
                    break
                spans.popleft()
            yield _Piece(section.headings, passage, known)
            start = end + 1


class _Version:
    """One upload, inside `people.lock`. `shared` are the fields that all of its passages have."""

    def __init__(self, subject: Subject, shared: Fields) -> None:
        self._subject, self._shared, self._now = subject, shared, timezone.now()
        self._external = None
        self._earlier: dict[bytes, deque[UUID]] = defaultdict(deque)  # passages by their digest
        self.id, self.added = uuid4(), 0
        self._needs_vectors = False
        if external_id := shared.get("external_id"):
            self._external = subject.key.digest("external", external_id)
            rows = subject.memories.unexpired().filter(kind=Kind.DOCUMENT, external_digest=self._external)
            for passage_id, document_id, digest in rows.order_by("position").values_list(
                "id", "document", "value_digest"
            ):
                self.id = document_id or self.id
                self._earlier[bytes(digest or b"")].append(passage_id)
        subject.queued.add("embed")  # `embed` below queues it, at the right priority.

    def store(self, pieces: Sequence[_Piece], first: int) -> None:
        new, staying = [], {}
        for position, piece in enumerate(pieces, first):
            digest = passage_digest(self._subject, piece.headings, piece.passage.text)
            place = {
                "document": self.id,
                "position": position,
                "pages": piece.passage.pages and list(piece.passage.pages),
                "occurred_at": self._now,
            }
            if same := self._earlier.get(digest):
                staying[same.popleft()] = place
            else:
                new.append(self._drafted(piece, value_digest=digest, external_digest=self._external, **place))
        storing.save(self._subject, new)
        self.added += len(new)
        if new:
            audit.record(self._subject, "write", [record.row for record in new], kind=Kind.DOCUMENT)
        if staying:
            self._keep(staying)

    def remove_the_rest(self) -> int:
        ids = [passage_id for left in self._earlier.values() for passage_id in left]
        if ids:
            forgetting.forget_rows(self._subject, list(self._subject.memories.filter(id__in=ids)))
        return len(ids)

    def embed(self) -> UUID | None:
        if not (self.added or self._needs_vectors):
            return None
        return jobs.enqueue(self._subject, "embed", priority=jobs.BULK * (self.added > _MOST_NOT_BULK)).id

    def _drafted(self, piece: _Piece, **columns: Any) -> Record:
        fields = {"text": piece.passage.text, "headings": piece.headings, **self._shared}
        try:
            return records.draft(self._subject, Kind.DOCUMENT, fields, known=piece.known, **columns)
        except Rejected as error:
            if error.field not in ("text", "headings"):
                raise
            pages = piece.passage.pages
            where = f"page {pages[0]}" if pages else f"passage {columns['position'] + 1}"
            reason = error.message.removeprefix(error.field)
            raise Rejected(f"The file, at {where},{reason}", field="file") from None

    def _keep(self, places: dict[UUID, dict[str, Any]]) -> None:
        subject, moved, relabelled = self._subject, [], []
        for record in records.load(subject, subject.memories.filter(id__in=list(places))):
            was = decisions.snapshot(record)
            for name, value in places[record.row.id].items():
                setattr(record.row, name, value)
            record.body.fields = {name: was.fields[name] for name in ("text", "headings")} | self._shared
            if record.fields != was.fields:
                reviews.follow_change(subject, record, was.fields)
                records.grade(subject, record)  # which may redact the title as it did before
            if record.fields == was.fields:
                moved.append(record.row)
                continue
            subject.refuse_if_held()
            record.body.drop_unused()
            if record.fields["title"] != was.fields["title"]:
                decisions.note_edit(subject, was, record)
            relabelled.append(record)
        Memory.objects.bulk_update(moved, ["document", "position", "pages", "occurred_at"])
        storing.touch(subject, [row.id for row in moved])
        if relabelled:
            storing.save(subject, relabelled)
            audit.record(subject, "edit", [record.row for record in relabelled], fields=["metadata", "title"])
            self._needs_vectors = True  # A sensitive title may have moved them into the sealed index.
