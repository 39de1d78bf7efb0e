"""Checks a project's audit chain against its signed checkpoints, and names the first event that fails."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

from memoryhub.audit import chain
from memoryhub.core import vault
from memoryhub.core.models import AuditEvent, Project
from memoryhub.crypto.signatures import is_signed

_BATCH = 5_000


@dataclass
class Proof:
    project: str
    events: int = 0
    gaps: list[dict[str, Any]] = field(default_factory=list)  # made by restores, signed, and accepted
    fault: str = ""


class _BrokenError(Exception):
    pass


def verify_all() -> Iterator[Proof]:
    projects = list(Project.objects.order_by("name"))
    yield from map(verify, projects)
    for name in sorted(vault.store().checkpointed_projects() - {str(project.id) for project in projects}):
        ((_, last),) = vault.store().checkpoints(name, newest=1)
        restored_away = "restore" in last and is_signed(last, vault.signer(UUID(name)).public_key)
        fault = "" if restored_away else "The project and all its events, from event 1 on, are missing."
        yield Proof(name, gaps=[last] if restored_away else [], fault=fault)


def verify(project: Project) -> Proof:
    chain.seal_project(project.id)
    proof = Proof(project.name)
    public_key = vault.signer(project.id).public_key
    try:
        # Checkpoints first: the chain may grow while this runs, and they must not be ahead of it.
        checkpoints = vault.store().checkpoints(str(project.id))[::-1]
        proof.gaps = _restores(project, public_key)
        proof.events = _walk(project, _binding(checkpoints, proof.gaps, public_key))
    except _BrokenError as error:
        proof.fault = str(error)
    return proof


def _restores(project: Project, public_key: str) -> list[dict[str, Any]]:
    events = list(AuditEvent.objects.filter(project=project, action="restore").order_by("sequence"))
    for event in events:
        if not is_signed(event.detail, public_key):
            raise _BrokenError(f"{_name(event)} claims a restore, and its signature is not valid.")
    return [event.detail for event in events]


def _binding(
    checkpoints: list[tuple[int, dict[str, Any]]], restores: list[dict[str, Any]], public_key: str
) -> dict[int, set[str]]:
    """The hashes that the chain must have. Checkpoints of what a restore took away no longer bind."""
    binding: dict[int, set[str]] = defaultdict(set)
    on_lost_branch = False
    for number, checkpoint in checkpoints:
        if not is_signed(checkpoint, public_key):
            raise _BrokenError(f"Checkpoint {number} in the key store has no valid signature.")
        undone_by = next((gap for gap in restores if number <= gap["last_checkpoint"]), None)
        if "restore" in checkpoint:
            on_lost_branch = checkpoint not in restores
            if on_lost_branch and not undone_by:
                raise _BrokenError(f"The record of a restore, after event {checkpoint['kept']}, is missing.")
        elif not (undone_by and (on_lost_branch or checkpoint["sequence"] > undone_by["kept"])):
            binding[checkpoint["sequence"]].add(checkpoint["hash"])
    return binding


def _walk(project: Project, binding: dict[int, set[str]]) -> int:
    sequence, digest, vouched = 0, chain.GENESIS, 0
    for event in _in_order(project):
        sequence += 1
        if event.sequence != sequence:
            raise _BrokenError(f"Event {sequence} is missing. The next one is {_name(event).lower()}.")
        digest = chain.link_hash(digest, event)
        if digest != bytes(event.hash or b""):
            raise _BrokenError(f"{_name(event)} has been changed or moved.")
        if binding.get(sequence, {digest.hex()}) != {digest.hex()}:
            raise _BrokenError(f"Events {vouched + 1} to {sequence} do not match their signed checkpoint.")
        vouched = sequence if sequence in binding else vouched
    if (signed := max(binding, default=0)) > sequence:
        raise _BrokenError(
            f"Event {sequence + 1} is missing: the chain is cut off, and had reached {signed}."
        )
    return sequence


def _in_order(project: Project) -> Iterator[AuditEvent]:
    chained = AuditEvent.objects.filter(project=project, sequence__isnull=False).order_by("sequence")
    batch = list(chained[:_BATCH])
    while batch:
        yield from batch
        batch = list(chained.filter(sequence__gt=batch[-1].sequence)[:_BATCH])


def _name(event: AuditEvent) -> str:
    return f"Event {event.sequence} (id {event.id}, {event.action}, {event.at:%Y-%m-%d %H:%M:%S})"
