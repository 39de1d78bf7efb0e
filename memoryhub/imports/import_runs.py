"""Carries an import through: one reading to check the whole file, and a second to store it in batches.

A batch and the position after it commit together, so an import that is killed resumes where it was.
"""

import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import IO

from django.db import transaction

from memoryhub.core import jobs, live, people
from memoryhub.core.actors import Actor
from memoryhub.core.models import Job, Person
from memoryhub.core.people import Subject
from memoryhub.errors import Forbidden, HubError, Invalid, Unavailable
from memoryhub.imports import stored_imports, writes
from memoryhub.imports.formats import owners
from memoryhub.imports.formats.owners import USER_ID, Field, Naming, OwnerCounts, naming
from memoryhub.imports.formats.reading import ImportFile
from memoryhub.imports.formats.records import MessageRecord, Record, UnreadableFile
from memoryhub.imports.models import Import, ImportSkip
from memoryhub.imports.stored_imports import Batch, Notes, Options, Stopped
from memoryhub.rights import controls

PAUSED = "Remembering is paused for this person. Resume it, and import again."
MAX_SKIPS_LISTED = 100_000
BATCH = 200  # records; the person's other writes wait for one batch
_STRETCH = 2.5  # how much larger a batch may grow to keep a conversation in one task
_BATCH_CHARACTERS = 200_000
_TURN_SECONDS = 10
_LARGE_BYTES = 1 << 20
_one_large_import = threading.Lock()


def carry_on(job: Job) -> None:
    """The job. Large imports take turns on one thread of a worker, which leaves the rest to live work."""
    runs = Import.objects.select_related("person", "project")
    run = runs.filter(id=job.payload["run"], job=job, finished_at=None).first()
    if run is None:
        return
    is_large = run.size > _LARGE_BYTES
    if is_large and not _one_large_import.acquire(blocking=False):
        raise jobs.Defer(2)
    try:
        _take_turn(run)
    except Stopped:
        return
    finally:
        if is_large:
            _one_large_import.release()


def steps(run: Import, file: IO[bytes]) -> Iterator[None]:
    """Pauses after each batch. A fault in the file or a refusal ends the import, and is raised."""
    try:
        yield from _steps(run, file)
    except (Stopped, Unavailable):
        raise
    except (UnreadableFile, HubError) as fault:
        error = stored_imports.refusal(fault) if isinstance(fault, UnreadableFile) else fault
        stored_imports.end(run, error.message)
        live.changed(run.project_id, run.person_id)
        raise error from None


def _take_turn(run: Import) -> None:
    began, deadline = time.monotonic(), None
    for _ in steps(run, stored_imports.kept_file(run)):
        # Each turn reads the file up to where the last one stopped, so it must last several times that.
        now = time.monotonic()
        deadline = deadline or now + max(_TURN_SECONDS, 4 * (now - began))
        if now > deadline and not run.dry_run and _is_another_waiting():
            raise jobs.Defer()


def _is_another_waiting() -> bool:
    others = Job.objects.filter(finished_at=None, status=Job.Status.PENDING, priority__lt=jobs.BULK)
    return others.filter(kind="import").exists()


def _steps(run: Import, file: IO[bytes]) -> Iterator[None]:
    notes = stored_imports.notes_of(run)
    options = Options(**notes.options)
    source = stored_imports.open_file(file, options)
    if run.total is None:
        _survey(run, notes, options, source)
    seen: set[bytes] = set()
    records = source.records(date_order=notes.date_order)
    if notes.owner is not None:
        records = owners.only_of(records, notes.owner_field, notes.owner, among_others=notes.among_others)
    for some in _in_batches(islice(records, run.position, None)):
        with _lock_person(run, stored_imports.actor_of(run)) as subject:
            batch = Batch(subject, notes, options, seen if run.dry_run else set())
            writes.store(batch, some, first=run.position)
            _save_batch_result(run, batch, len(some))
        yield
    _finish(run, notes)


def _survey(run: Import, notes: Notes, options: Options, source: ImportFile) -> None:
    survey = source.survey(date_order=options.date_order, wanted=options.source_user or notes.user_id)
    notes.date_order, notes.remarks = survey.date_order, list(survey.remarks)
    _settle_owner(survey.owners, options, notes)
    stored_imports.save_progress(run, total=survey.total, sealed=stored_imports.sealed_notes(run, notes))
    live.changed(run.project_id, run.person_id)


def _in_batches(records: Iterable[Record]) -> Iterator[list[Record]]:
    batch: list[Record] = []
    session, characters = None, 0
    for record in records:
        is_message = isinstance(record, MessageRecord)
        goes_on = is_message and record.session_id == session  # type: ignore[union-attr]
        fullness = max(len(batch) / BATCH, characters / _BATCH_CHARACTERS)
        if fullness >= (_STRETCH if goes_on else 1):
            yield batch
            batch, characters = [], 0
        session = getattr(record, "session_id", session)
        characters += len(str(getattr(record, "fields", "")))
        batch.append(record)
    if batch:
        yield batch


@contextmanager
def _lock_person(run: Import, actor: Actor) -> Iterator[Subject]:
    if run.dry_run:
        with transaction.atomic():
            yield Subject(actor, run.person or Person(project_id=run.project_id), stored_imports.key_of(run))
            live.changed(run.project_id, run.person_id)
        return
    with people.lock(actor, run.person_id) as subject:
        if subject.person.paused:
            raise Forbidden(PAUSED, code="paused")
        yield subject


def _save_batch_result(run: Import, batch: Batch, length: int) -> None:
    room = max(0, MAX_SKIPS_LISTED - run.counts.get("skipped", 0))
    counts = {name: run.counts.get(name, 0) + batch.counts[name] for name in {*run.counts, *batch.counts}}
    sealed = stored_imports.sealed_notes(run, batch.notes)
    stored_imports.save_progress(run, position=run.position + length, counts=counts, sealed=sealed)
    key = batch.subject.key
    ImportSkip.objects.bulk_create(
        ImportSkip(run=run, number=number, sealed=key.seal_json(skip, "import.skip", f"{run.id}/{number}"))
        for number, skip in sorted(batch.skips.items())[:room]
    )


def _finish(run: Import, notes: Notes) -> None:
    with _lock_person(run, stored_imports.actor_of(run)) as subject:
        if notes.pause:
            controls.set_standing(subject, paused=True)
        stored_imports.end(run)


def _settle_owner(owners: OwnerCounts, options: Options, notes: Notes) -> None:
    """Sets the owner in `notes`. With none, every record is taken."""
    if options.one_person:
        return
    dividers = owners.dividers()
    if not dividers and options.source_user is None:
        notes.remarks += [
            f"The records were taken as one person's, though they differ in `{_printable(each.name)}`."
            for each in owners.possible_dividers()[:3]
        ]
        return
    name = _field_with_wanted_id(owners, dividers, named=options.source_user is not None)
    if name is None:
        raise _refusal(dividers)
    # Two customers may share a name.
    finer = [each for each in owners.of_wanted[name].dividers() if naming(each.name) < naming(name)]
    if finer:
        raise _refusal(finer)
    notes.owner, notes.owner_field = options.source_user or notes.user_id, name
    notes.among_others = len(owners.fields[name].values) > 1


def _field_with_wanted_id(owners: OwnerCounts, dividers: list[Field], *, named: bool) -> str | None:
    """The person's own `user_id` counts only in a field that names people: elsewhere it may be chance."""
    if USER_ID in owners.fields:
        names = [USER_ID]
    elif named:
        names = [each.name for each in dividers] or list(owners.fields)
    else:
        names = [each.name for each in dividers if naming(each.name) <= Naming.PERSON]
    return min((name for name in names if name in owners.of_wanted), key=naming, default=None)


def _refusal(dividers: list[Field]) -> Invalid:
    if not dividers:
        return Invalid("No record of the file has the id given as the source user.", field="source_user")
    count, name = len(dividers[0].values), _printable(dividers[0].name)
    message = (
        f"The file seems to hold the records of {count:,} users, told apart by `{name}`. "
        "To import one of them, give their value there as `source_user` (--source-user). "
        "If all the records are one person's, set `one_person` (--one-person)."
    )
    return Invalid(message, field="source_user")


def _printable(name: str) -> str:
    """Names come from the file, and are shown in terminals."""
    return "".join(character if character.isprintable() else "?" for character in name[:60])
