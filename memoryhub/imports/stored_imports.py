"""An import as it is stored: its options, its uploaded file, and how far it has got."""

import codecs
import io
from collections import Counter
from dataclasses import asdict, dataclass, field
from datetime import datetime, timedelta
from functools import partial
from typing import IO, Annotated, Any, Literal
from uuid import UUID
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from django.conf import settings
from django.utils import timezone
from pydantic import AfterValidator, Field, ValidationInfo, field_validator

from memoryhub.core import policy, vault
from memoryhub.core.actors import Actor
from memoryhub.core.models import ApiKey
from memoryhub.core.people import Subject
from memoryhub.crypto.datakey import DataKey
from memoryhub.errors import Conflict, Forbidden, Invalid, TooLarge
from memoryhub.imports.formats.owners import USER_ID
from memoryhub.imports.formats.reading import ImportFile
from memoryhub.imports.formats.records import BadRecord, FileTooLarge, UnreadableFile
from memoryhub.imports.models import Import, ImportChunk, ImportMark
from memoryhub.inputs import Identifier, Input

CHUNK_BYTES = 1 << 20
EXPIRED = "Its lifespan has ended."
TOO_OLD = "It is older than the person's own limit, `keep_days`."
_SEEN_LIMIT = 500_000  # bounds a dry run's memory; beyond it, a repeat within the file counts as new


def _zone(name: str) -> str:
    try:
        return ZoneInfo(name).key
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ValueError("must be a time zone such as Asia/Shanghai") from None


def _encoding(name: str) -> str:
    try:
        io.TextIOWrapper(io.BytesIO(), encoding=name).read()
    except (LookupError, ValueError):
        raise ValueError("must be a text encoding such as utf-8 or gbk") from None
    return codecs.lookup(name).name


class Options(Input):
    dry_run: bool = Field(False, description="Report what would happen, and store no memory.")
    date_order: Literal["dmy", "mdy", "ymd"] | None = Field(None, description="For dates such as 01/02/2025.")
    timezone: Annotated[Identifier, AfterValidator(_zone)] = Field(
        "UTC", description="Of times with no offset."
    )
    encoding: Annotated[Identifier, AfterValidator(_encoding)] | None = Field(
        None, description="The file's text encoding. By default it is detected."
    )
    source_user: Identifier | None = Field(
        None, description="Whose records to take, if the file has several."
    )
    one_person: bool = Field(False, description="Take every record, whichever users the file names.")
    learn: bool = Field(True, description="Learn facts from the imported messages.")

    @field_validator("one_person")
    @classmethod
    def _not_with_a_source_user(cls, one_person: bool, info: ValidationInfo) -> bool:
        if one_person and info.data.get("source_user"):
            raise ValueError("takes every record, so it cannot go with source_user")
        return one_person


@dataclass
class Notes:
    """What is sealed in an import's row."""

    options: dict[str, Any]
    user_id: str
    encoding: str | None = None  # as stated or detected; earlier releases did not record it
    remarks: list[str] = field(default_factory=list)
    owner: str | None = None  # whose records are taken, once the survey has settled it
    owner_field: str = USER_ID  # the field of the file that names the owner
    among_others: bool = False  # the file holds other people's records too
    date_order: str | None = None
    pause: bool = False  # the exported person had paused, which is applied after everything else


class Stopped(Conflict):
    def __init__(self) -> None:
        super().__init__("The import was cancelled, or another run of it has taken over.")


def key_of(run: Import) -> DataKey:
    return vault.person_key(run.person) if run.person else vault.project_key(run.project_id)


def notes_of(run: Import) -> Notes:
    return Notes(**key_of(run).unseal_json(run.sealed, "import.notes", run.id))


def sealed_notes(run: Import, notes: Notes) -> bytes:
    return key_of(run).seal_json(asdict(notes), "import.notes", run.id)


def save_progress(run: Import, **columns: Any) -> None:
    """Record progress, unless the import has been cancelled or another run has advanced it."""
    if not Import.objects.filter(id=run.id, position=run.position, finished_at=None).update(**columns):
        raise Stopped
    for name, value in columns.items():
        setattr(run, name, value)


def end(run: Import, error: str = "") -> None:
    notes = notes_of(run)
    if run.person is None:  # No erasure would ever reach the ids in these notes, so they are dropped.
        notes = Notes(options={}, user_id="", encoding=notes.encoding, remarks=notes.remarks)
    save_progress(run, finished_at=timezone.now(), error=error, sealed=sealed_notes(run, notes))
    # The person checks a file first and then decides, which should not take a second upload.
    if error or not (run.dry_run and run.actor["kind"] == "person"):
        ImportChunk.objects.filter(run=run).delete()


def stored_actor(actor: Actor) -> dict[str, Any]:
    named = {name: getattr(actor, name) for name in ("kind", "id", "name", "clearance")}
    return named | {"scopes": sorted(actor.scopes), "person_id": actor.person_id and str(actor.person_id)}


def actor_of(run: Import) -> Actor:
    """Whoever began the import, under today's policy."""
    stored = run.actor
    if stored["kind"] == "key" and not ApiKey.objects.filter(id=stored["id"], revoked_at=None).exists():
        raise Forbidden("The key that began the import has been revoked.")
    ids = {"project_id": run.project_id, "person_id": stored["person_id"] and UUID(stored["person_id"])}
    rights = {"scopes": frozenset(stored["scopes"]), "policy": policy.resolve(run.project.policy)}
    return Actor(**stored | ids | rights)


def open_file(file: IO[bytes], options: Options) -> ImportFile:
    """Reads no more than is needed to tell the format and the size."""
    limit, zone = settings.MAX_UPLOAD_BYTES, ZoneInfo(options.timezone)
    try:
        return ImportFile(file, max_bytes=limit, encoding=options.encoding, zone=zone)
    except UnreadableFile as fault:
        raise refusal(fault) from None


def refusal(fault: UnreadableFile) -> Invalid | TooLarge:
    if isinstance(fault, FileTooLarge):
        return TooLarge(str(fault), field="file")
    return Invalid(str(fault), field="file", code="unreadable_file")


def keep_file(run: Import, file: IO[bytes]) -> None:
    """A worker on any machine can read it from the database, and erasing the person makes it unreadable."""
    key = key_of(run)
    ImportChunk.objects.filter(run=run).delete()
    file.seek(0)
    for number, chunk in enumerate(iter(partial(file.read, CHUNK_BYTES), b"")):
        sealed = key.seal(chunk, "import.chunk", f"{run.id}/{number}")
        ImportChunk.objects.create(run=run, number=number, sealed=sealed)


def kept_file(run: Import) -> IO[bytes]:
    return io.BufferedReader(_Chunks(run))


class _Chunks(io.RawIOBase):
    def __init__(self, run: Import) -> None:
        self._run = run
        self._key = key_of(run)
        self._at = 0
        self._number, self._chunk = -1, b""

    def readable(self) -> bool:
        return True

    seekable = readable

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        target = offset + (0, self._at, self._run.size)[whence]
        if target < 0:
            raise OSError("A file has no position before its start.")
        self._at = target
        return target

    def readinto(self, buffer: Any) -> int:
        if self._at >= self._run.size:
            return 0
        number, within = divmod(self._at, CHUNK_BYTES)
        if number != self._number:
            self._number, self._chunk = number, self._fetch(number)
        piece = self._chunk[within : within + len(buffer)]
        buffer[: len(piece)] = piece
        self._at += len(piece)
        return len(piece)

    def _fetch(self, number: int) -> bytes:
        row = ImportChunk.objects.filter(run=self._run, number=number).first()
        if row is None:
            raise Stopped
        return self._key.unseal(row.sealed, "import.chunk", f"{self._run.id}/{number}")


@dataclass
class Batch:
    """One transaction's worth of an import, and its counts."""

    subject: Subject
    notes: Notes
    options: Options
    seen: set[bytes]  # what has been taken and is not in the database: of this batch, or of a whole dry run
    counts: Counter[str] = field(default_factory=Counter)
    skips: dict[int, list[str]] = field(default_factory=dict)
    to_embed: bool = False

    def is_repeat(self, identity: bytes) -> bool:
        repeat = identity in self.seen
        if len(self.seen) < _SEEN_LIMIT:
            self.seen.add(identity)
        return repeat

    def refuse_if_too_old(self, *times: datetime | None, pinned: bool) -> None:
        """Leave out, and list, what the person's own limit would delete as soon as it was stored."""
        days, latest = self.subject.person.keep_days, max(filter(None, times), default=None)
        if days and latest and not pinned and latest < timezone.now() - timedelta(days=days):
            self.counts["too_old"] += 1
            raise BadRecord(TOO_OLD)

    def remark(self, text: str) -> None:
        if text not in self.notes.remarks:
            self.notes.remarks.append(text)


def leave_mark(digest: bytes, memory_id: UUID) -> None:
    mark = [ImportMark(digest=digest, memory_id=memory_id)]
    ImportMark.objects.bulk_create(
        mark, update_conflicts=True, unique_fields=["digest"], update_fields=["memory"]
    )
