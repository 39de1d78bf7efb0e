"""Changes to a stored memory. An edit keeps the id and the owner, and every field that it does not name."""

from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.utils import timezone

from memoryhub.errors import Conflict, Forbidden, Invalid
from memoryhub.models import Kind, Link, Memory, State
from memoryhub.rules import catalogue, decay
from memoryhub.rules.conflicts import Event
from memoryhub.rules.inputs import Identifier, Input, Label, Level, Mention, Note, Object, Seconds, Share
from memoryhub.rules.language import language_of
from memoryhub.rules.leaves import Fields, leaves
from memoryhub.services.base import audit, disclosure, people, records, stamps, storing
from memoryhub.services.base.actors import Actor
from memoryhub.services.base.disclosure import View
from memoryhub.services.base.people import Subject
from memoryhub.services.base.records import Record
from memoryhub.services.conversation.messages import Content, Tags
from memoryhub.services.episodic import episode_store
from memoryhub.services.knowledge import facts, slots, statements
from memoryhub.services.privacy import veils

_CLAIM = ("about", "key", "value", "context")  # what a fact says, as opposed to how it is kept
_REMOVABLE = ("wording", "agent_id", "metadata", "tags")
_DRAWN_ON = ("content", "sensitivity", "mention", "ttl")  # what an episode takes from a message


class Patch(Input):
    """What can be changed on a memory of any kind."""

    version: int | None = None
    agent_id: Identifier | None = None
    metadata: Object | None = None
    ttl: Seconds | None = None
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


def edit(actor: Actor, memory_id: UUID, patch: Patch, kind: str | None = None) -> View:
    actor.require("write")
    with people.writing(actor, people.owner_of(actor, memory_id, kind)) as subject:
        (record,) = records.load(subject, [disclosure.reachable(subject, memory_id)])
        if patch.version not in (None, record.row.version):
            message = f"The memory has changed, and is now at version {record.row.version}."
            raise Conflict(message, field="version", code="stale_version")
        apply(subject, record, patch.named())
        return facts.written_view(subject, record)


def apply(subject: Subject, record: Record, changes: dict[str, Any]) -> None:
    """Inside `people.writing`. A name that is not one of a patch's columns is a field of the body."""
    if not changes:
        return
    before = records.load(subject, [record.row])[0].fields
    rule = veils.rule_of(record)
    earlier = slots.duplicate(subject, record.row) if record.row.kind == Kind.FACT else None
    stamps.note_edit(subject, record.row, before, changes)
    set_fields(subject, record, changes)
    for name in _COLUMNS.keys() & changes.keys():
        _COLUMNS[name](subject, record, changes[name])
    records.grade(subject, record)
    if earlier and any(before.get(name) != record.fields.get(name) for name in (*_CLAIM, "wording")):
        _restate(subject, record, earlier)
    else:
        storing.save(subject, [record])
    if earlier and rule != veils.rule_of(record):
        _carry_mention(subject, record)
    if not changes.keys().isdisjoint(_DRAWN_ON):
        episode_store.rewrite(subject, episode_store.drawing_on(subject, [record.row]), [record.row.id])
    audit.record(subject, "edit", [record.row], fields=sorted(changes))


def refuse_masks(subject: Subject, record: Record, changes: Fields) -> None:
    reader = disclosure.reader_for(subject)
    for name, value in changes.items():
        if disclosure.holds_mask(reader, record, [leaf.text for leaf in leaves({name: value})]):
            raise statements.mask_refusal(name)


def set_fields(subject: Subject, record: Record, changes: dict[str, Any]) -> None:
    """Those of `changes` that belong in the body. `records.grade` must follow."""
    changes = {name: value for name, value in changes.items() if name not in _COLUMNS}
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
    record.row.ttl, record.row.expires_at = ttl, timezone.now() + timedelta(seconds=ttl) if ttl else None


def _set_mention(subject: Subject, record: Record, mention: str | None) -> None:
    record.row.chosen_mention = mention or ""


_COLUMNS: dict[str, Callable[[Subject, Record, Any], None]] = {
    "sensitivity": _set_level,
    "ttl": _set_ttl,
    "mention": _set_mention,
    "pinned": lambda subject, record, pinned: setattr(record.row, "pinned", pinned),
    "confidence": lambda subject, record, confidence: setattr(record.row, "confidence", confidence),
}


def _restate(subject: Subject, record: Record, earlier: Record) -> None:
    """The fact keeps its id and says something new from now on. What it said before becomes history."""
    row = record.row
    if facts.status_of(earlier.row) == "history":
        raise Conflict("What a past fact said cannot be changed. Write a new fact with `occurred_at`.")
    now = max(timezone.now(), row.occurred_at)
    earlier.row.state, earlier.row.valid_to, earlier.row.version_of = State.ACTIVE, now, row.id
    was_active = row.state == State.ACTIVE
    subject.memories.filter(id=row.id).update(slot_digest=None)
    if was_active:
        storing.save(subject, [earlier])
        Link.objects.filter(derived=row).update(derived=earlier.row)
        slots.mark_outdated(subject, [earlier.row])
    same_key = earlier.fields["key"] == record.fields["key"]
    slot = statements.slot_for(subject, record, record.fields.get("multi") if same_key else None)
    _as_stated(subject, record)
    row.events = []
    slots.add_event(row, Event(slot.latest(now), slot.next_arrival(), "stated", slots.value_of(row)))
    slot.put(record)
    slot.settle()


def _as_stated(subject: Subject, record: Record) -> None:
    row: Memory = record.row
    spec = catalogue.spec_for(record.fields["key"], subject.policy.key_specs)
    row.confidence = 1.0 if row.origin == "inferred" else row.confidence
    row.state, row.implicit, row.decay = State.ACTIVE, False, decay.decay_class(spec, implicit=False)
    row.corrected = row.corrected or subject.actor.kind in ("person", "device")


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
        veils.lift(subject, version)
        veils.spread(subject, version)
