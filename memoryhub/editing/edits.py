"""Changes to a stored memory. An edit keeps the id and the owner, and every field that it does not name."""

from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta
from typing import Any, Literal
from uuid import UUID

from django.utils import timezone
from pydantic import Field

from memoryhub.conversation.messages import Content, Tags
from memoryhub.core import audit, catalogue, decisions, disclosure, memories, people, records, stamps, storing
from memoryhub.core.actors import Actor
from memoryhub.core.disclosure import View
from memoryhub.core.leaves import Fields, leaves
from memoryhub.core.models import Kind, State
from memoryhub.core.people import Subject
from memoryhub.core.records import Record
from memoryhub.episodes import episode_store
from memoryhub.errors import Conflict, Forbidden, Invalid
from memoryhub.facts import corrections, facts, guarding, mention_masks, restating, slots, statements
from memoryhub.inputs import (
    Amendment,
    Identifier,
    Label,
    Level,
    Mention,
    Moment,
    Note,
    Object,
    Seconds,
    Share,
)
from memoryhub.language import language_of
from memoryhub.projects import lifespans

_CLAIM = ("about", "key", "value", "context")  # what a fact says, as opposed to how it is kept
_REMOVABLE = ("wording", "agent_id", "metadata", "tags")
_DRAWN_ON = ("content", "sensitivity", "mention", "ttl")  # what an episode takes from a message


class Patch(Amendment):
    """What can be changed on a memory of any kind."""

    version: int | None = None
    agent_id: Identifier | None = None
    metadata: Object | None = None
    ttl: Seconds | None = Field(
        None, description="Seconds from now. Null takes it away, so that the project's period applies."
    )
    sensitivity: Level | None = None
    mention: Mention | None = None
    pinned: bool = False

    def named(self) -> dict[str, Any]:
        own = type(self).model_fields
        return {
            name: getattr(self, name) for name in own if name in self.model_fields_set and name != "version"
        }


class MessagePatch(Patch):
    content: Content = None
    tags: Tags | None = None


class FactPatch(Patch):
    key: Label = ""
    value: facts.Value = ""
    about: Label = ""
    context: Note | None = None
    confidence: Share = 1.0


class FactCorrection(FactPatch):
    """Also what decides a fact's place in its timeline, which devices leave to the server."""

    origin: Literal["stated", "inferred"] = "stated"
    multi: bool = False
    occurred_at: Moment = Field(default_factory=timezone.now)


def edit(actor: Actor, memory_id: UUID, patch: Patch, kind: str | None = None) -> View:
    actor.require("write")
    with people.lock(actor, people.owner_of(actor, memory_id, kind)) as subject:
        record = editable(subject, memory_id, patch.version)
        apply(subject, record, patch.named())
        return memories.written_view(subject, record)


def editable(subject: Subject, memory_id: UUID, version: int | None = None) -> Record:
    """The memory, if the actor may see it and it is still at `version`."""
    (record,) = records.load(subject, [disclosure.reachable(subject, memory_id)])
    if version not in (None, record.row.version):
        message = f"The {record.row.kind} has changed, and is now at version {record.row.version}."
        raise Conflict(message, field="version", code="stale_version")
    return record


def apply(
    subject: Subject,
    record: Record,
    changes: dict[str, Any],
    *,
    learn: bool = True,
    upheld: decisions.Upheld | None = None,
) -> None:
    """Inside `people.lock`. A name that is not one of a patch's columns is a field of the body.

    Without `learn`, the new words of a message give no new facts. What is `upheld` stays, whatever they say.
    """
    if not changes:
        return
    was = decisions.snapshot(records.load(subject, [record.row])[0])
    before = was.fields
    rule = mention_masks.rule_of(record)
    moves_expiry = "ttl" in changes or changes.get("pinned", record.row.pinned) != record.row.pinned
    earlier = slots.duplicate(subject, record.row) if record.row.kind == Kind.FACT else None
    stamps.note_edit(subject, record.row, before, changes)
    placing = restating.placing(subject, record, changes)
    set_fields(subject, record, changes)
    corrected = record.row.kind == Kind.MESSAGE and before.get("content") != record.fields.get("content")
    if corrected:
        subject.refuse_if_held()  # the old words would be gone; a fact keeps its own as history
        record.body.drop_unused()
    for name in _COLUMNS.keys() & changes.keys():
        _COLUMNS[name](subject, record, changes[name])
    records.grade(subject, record)
    reworded = any(before.get(name) != record.fields.get(name) for name in (*_CLAIM, "wording"))
    if earlier and (reworded or placing.multi not in (None, before.get("multi"))):
        restating.restate(subject, record, earlier, placing)
    elif earlier and not changes.keys().isdisjoint(("origin", "occurred_at")):
        restating.move(subject, record, placing)
    else:
        storing.save(subject, [record])
    edited = decisions.snapshot(record)
    still_said = (
        corrections.follow(subject, record, before, learn=learn, upheld=upheld) if corrected else None
    )
    decisions.note_edit(subject, was, edited, earlier, still_said)
    if earlier and rule != mention_masks.rule_of(record):
        _carry_mention(subject, record)
    if record.row.kind == Kind.MESSAGE and not changes.keys().isdisjoint(("sensitivity", "mention")):
        guarding.pass_on(subject, record)
    if not changes.keys().isdisjoint(_DRAWN_ON):
        episode_store.rewrite(subject, episode_store.drawing_on(subject, [record.row]), [record.row.id])
    if record.row.kind == Kind.MESSAGE and record.row.task_id and "metadata" in changes:
        of_its_task = subject.memories.filter(kind=Kind.EPISODE, task=record.row.task_id)
        episode_store.follow_metadata(subject, list(of_its_task))
    if moves_expiry:
        lifespans.follow_edit(subject, record.row)
    audit.record(subject, "edit", [record.row], fields=sorted(changes))


def refuse_masks(subject: Subject, record: Record, changes: Fields) -> None:
    reader = disclosure.reader_for(subject)
    for name, value in changes.items():
        if disclosure.holds_mask(reader, record, [leaf.text for leaf in leaves({name: value})]):
            raise statements.mask_refusal(name)


def set_fields(subject: Subject, record: Record, changes: dict[str, Any]) -> None:
    """Those of `changes` that belong in the body. `records.grade` must follow."""
    changes = {name: value for name, value in changes.items() if name not in (*_COLUMNS, *restating.PLACING)}
    refuse_masks(subject, record, changes)
    was = Record(record.row, replace(record.body))
    if record.row.kind == Kind.FACT:
        changes = _as_stored(subject, changes)
    fields = {**record.fields, **changes}
    fields = {name: value for name, value in fields.items() if value is not None or name not in _REMOVABLE}
    if fields != record.fields:
        record.row.lowered_to = record.row.reviewed_at = None  # those were judgements of other text
    record.body.fields = fields
    if _is_relabelled(was.fields, fields) and subject.actor.kind != "person":
        records.inherit(subject, record, [(was, "")])


def _is_relabelled(before: Fields, after: Fields) -> bool:
    """A value may be sensitive only because of its label, and a new label must not unmask it."""
    labels = any(before.get(name) != after.get(name) for name in ("about", "key", "context"))
    return labels and before["value"] in after["value"]


def _as_stored(subject: Subject, changes: Fields) -> Fields:
    changes = dict(changes) if changes.keys().isdisjoint(_CLAIM) else {"wording": None, **changes}
    if "value" in changes:
        value = changes["value"]
        changes |= {"value": facts.as_text(value), "value_is_json": not isinstance(value, str)}
        changes |= {"language": "zh"} if language_of(changes["value"]) == "zh" else {}
    if "key" in changes:
        changes["key"] = catalogue.normalise_key(changes["key"], subject.policy.key_specs)
    if "about" in changes:
        changes["about"] = catalogue.normalise_about(changes["about"])
    if "context" in changes:
        changes["context"] = (changes["context"] or "").strip() or None
    return changes


def _set_level(subject: Subject, record: Record, level: int | None) -> None:
    row = record.row
    if level is None:
        raise Invalid("sensitivity must be a level from 0 to 3.", field="sensitivity")
    if level < row.level and not (subject.actor.kind == "person" or subject.actor.can("review")):
        raise Forbidden("Only the person or a reviewer can lower a level.", field="sensitivity")
    if level != row.level:
        audit.record(subject, "reclassify", [row], before=row.level, after=level)
        row.declared, row.lowered_to = level, level if level < row.level else None


def _set_ttl(subject: Subject, record: Record, ttl: int | None) -> None:
    """Without one, `lifespans.follow_edit` gives the expiry once the row is saved."""
    row = record.row
    if ttl:
        row.expires_at = timezone.now() + timedelta(seconds=ttl)
    elif row.ttl:
        row.expires_at = None
    row.ttl = ttl


def _set_mention(subject: Subject, record: Record, mention: str | None) -> None:
    record.row.chosen_mention = mention or ""


_COLUMNS: dict[str, Callable[[Subject, Record, Any], None]] = {
    "sensitivity": _set_level,
    "ttl": _set_ttl,
    "mention": _set_mention,
    "pinned": lambda subject, record, pinned: setattr(record.row, "pinned", pinned),
    "confidence": lambda subject, record, confidence: setattr(record.row, "confidence", confidence),
}


def _carry_mention(subject: Subject, record: Record) -> None:
    """The rule covers the fact's history too."""
    others = subject.memories.filter(slots.with_versions(subject, [record.row.slot_digest]))
    others = others.exclude(id=record.row.id)
    history = records.load(subject, others.exclude(state=State.MARKER))
    for version in history:
        version.row.chosen_mention = record.row.chosen_mention
        records.grade(subject, version, refuse=False)
    storing.save(subject, history, edited=False)
    for version in (record, *history):
        mention_masks.lift(subject, version)
        mention_masks.spread(subject, version)
