"""Packs a person's index into a block once enough has changed, so that a cold search makes one read.

A block is only a copy. Whatever deletes or rewords a memory in it drops it in the same transaction
(`indexing.drop_block`), and every other change is caught up by revision.
"""

import time
from datetime import timedelta
from uuid import UUID

import numpy as np
from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from memoryhub.core import people
from memoryhub.core.models import IndexBlock, Person, Task
from memoryhub.core.people import Subject
from memoryhub.crypto.envelope import EnvelopeError
from memoryhub.inference import embedding
from memoryhub.search import index_blocks, index_cache
from memoryhub.search.index_blocks import Block
from memoryhub.search.index_cache import NO_EMBEDDER, PersonIndex
from memoryhub.search.index_rows import has_id

FEWEST_CHANGES = 200  # revisions. A message takes two: one for its text, and one for its vector.
_MEMORIES_A_CHANGE = 25  # A larger block costs more to write, so it may fall further behind.
_SOON = timedelta(days=1)
_PEOPLE_A_SWEEP = 500
_SWEEP_SECONDS = 5


def sweep() -> dict[str, int]:
    """In random order, so that nobody whose index cannot be packed holds up the rest."""
    deadline, packed = time.monotonic() + _SWEEP_SECONDS, 0
    damage = None
    for person_id in due().order_by("?").values_list("id", flat=True)[:_PEOPLE_A_SWEEP]:
        try:
            packed += pack(person_id)
        except EnvelopeError as error:
            damage = error
        if time.monotonic() > deadline:
            break
    if damage:
        raise damage
    return {"packed": packed}


def due() -> QuerySet[Person]:
    embedder = embedding.current()
    good_enough = IndexBlock.objects.filter(
        person=OuterRef("id"),
        epoch=OuterRef("epoch"),
        layout=index_blocks.layout(embedder.id if embedder else NO_EMBEDDER),
        due_revision__gt=OuterRef("revision"),
        sealed__isnull=False,
    )
    # A space has none: sealed under its key alone, a block would outlast the erasure of an author.
    return Person.objects.filter(~Exists(good_enough), is_space=False, revision__gte=FEWEST_CHANGES)


def changes_allowed(memories: int) -> int:
    """How many revisions a block of this size may fall behind."""
    return max(FEWEST_CHANGES, memories // _MEMORIES_A_CHANGE)


def pack(person_id: UUID) -> bool:
    """Says whether a block was written. The slow steps, loading and writing, do not hold the person's lock.

    The block's row is made under the lock, and filled afterwards. So a deletion comes either before it,
    and is caught up, or after it, and drops it.
    """
    subject = people.get_for_job(person_id)
    if subject is None or not subject.has_key:
        return False
    index = index_cache.load(subject, embedding.current())
    with transaction.atomic():
        # Not `people.lock_for_job`, which would tell open pages of a change.
        person = Person.objects.select_for_update().filter(id=person_id, epoch=subject.person.epoch).first()
        if person is None:
            return False
        subject = people.subject_for(subject.actor, person)
        index = index_cache.caught_up(subject, index)
        left_out = _short_lived(subject)
        kept = ~has_id(index.rows["id"], left_out)
        row = _replace_row(subject, index, kept)
    return index_blocks.fill(subject, row.id, _block_of(index, kept, left_out))


def _short_lived(subject: Subject) -> list[UUID]:
    """The memories that will soon expire. In the block, each would take the whole block with it."""
    open_tasks = Task.objects.filter(person_id=subject.id, ended_at=None)
    ends_with_its_task = Q(role="tool") | Q(exchange__isnull=False) | Q(transient=True)
    short_lived = subject.memories.filter(
        Q(expires_at__lt=timezone.now() + _SOON)
        | Q(held_until__isnull=False)
        | (Q(task__in=open_tasks) & ends_with_its_task)
    )
    return list(short_lived.values_list("id", flat=True))


def _replace_row(subject: Subject, index: PersonIndex, kept: np.ndarray) -> IndexBlock:
    epoch, embedder_id = index.basis
    IndexBlock.objects.filter(person_id=subject.id).delete()
    return IndexBlock.objects.create(
        person_id=subject.id,
        epoch=epoch,
        layout=index_blocks.layout(embedder_id),
        revision=index.revision,
        due_revision=index.revision + changes_allowed(index.corpus.size),
        memory_ids=index.rows["id"][kept].tobytes(),
    )


def _block_of(index: PersonIndex, kept: np.ndarray, left_out: list[UUID]) -> Block:
    """A profile names categories, so one that no row has any more is not kept."""
    rows, texts = index.rows[kept], list(index.profile_numbers)
    in_use, rows["profile"] = np.unique(rows["profile"], return_inverse=True)
    profiles = [texts[number] for number in in_use]
    return Block(index.revision, index.corpus.merged(kept, []), rows, profiles, left_out)
