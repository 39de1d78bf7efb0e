"""Decides the `context` of a statement: which friend it is about, or which project. Inside `people.lock`."""

from pathlib import PurePosixPath

from django.utils import timezone

from memoryhub.core import catalogue, records
from memoryhub.core.bodies import Claim, MessageBody
from memoryhub.core.models.memories import MemoryQuerySet
from memoryhub.core.people import Subject
from memoryhub.facts import slots
from memoryhub.facts.extraction import Statement

# Someone has one mother, and a new manager replaces the last. Friends and sisters come in numbers.
_ONE_AT_A_TIME = {
    *("mother", "father", "wife", "husband", "partner"),
    *("girlfriend", "boyfriend", "fiance", "manager"),
}
# The members of a message's metadata that may name what is being worked on.
_PROJECT_NAMES = ("repo", "repository", "project", "workspace", "cwd")
_LONGEST_PROJECT_NAME = 64


def context_of(subject: Subject, read: Statement, message: MessageBody) -> str | None:
    if read.name and read.about not in _ONE_AT_A_TIME and _is_another(subject, read):
        return read.name
    if read.of_project and not read.context and not read.ends:
        return _project(message) or _own_agent(subject, read, message.agent_id)
    return read.context


def _is_another(subject: Subject, read: Statement) -> bool:
    """The first friend to be named is `friend`. Another's facts take their name as context."""
    named = _holding(subject, Claim(read.about, "name", "", read.context))
    return named.exclude(value_digest=slots.value_digest(subject, read.name or "")).exists()


def _project(message: MessageBody) -> str | None:
    names = ((message.metadata or {}).get(member) for member in _PROJECT_NAMES)
    name = next((each for each in names if isinstance(each, str) and each.strip()), "")
    return PurePosixPath(name.replace("\\", "/")).name[:_LONGEST_PROJECT_NAME] or None


def _own_agent(subject: Subject, read: Statement, agent_id: str | None) -> str | None:
    """What one agent's project uses does not replace what another's does."""
    if agent_id is None or catalogue.spec_for(read.key, subject.policy.key_specs).multi:
        return None
    held = records.load(subject, _holding(subject, slots.claim(subject, read.about, read.key, "", None)))
    rivals = (fact for fact in held if slots.value_of(fact.row) != slots.value_digest(subject, read.value))
    return agent_id if any(fact.as_fact.agent_id not in (None, agent_id) for fact in rivals) else None


def _holding(subject: Subject, claim: Claim) -> MemoryQuerySet:
    slot = slots.slot_digest(subject, claim, multi=False)
    return subject.memories.unexpired().facts_at(timezone.now()).filter(slot_digest=slot)
