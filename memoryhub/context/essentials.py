"""The allergies, drugs to avoid, access needs and standing instructions that every prompt carries."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from uuid import UUID

from django.utils import timezone

from memoryhub.core import catalogue, disclosure, records
from memoryhub.core.disclosure import View
from memoryhub.core.models import Kind, Link
from memoryhub.core.people import Subject
from memoryhub.core.prompt import strip_recalled
from memoryhub.facts import instructions
from memoryhub.facts.questions import LOW_CONFIDENCE
from memoryhub.inference import essentials
from memoryhub.language.topics import keywords

MOST = 40
_LONGEST_RETRACTION = 200  # characters
_INSTRUCTION_KEYS = ("instruction", "reply_language")


@dataclass(frozen=True)
class Essential:
    view: View
    kind: essentials.Kind
    text: str


def among(subject: Subject, views: Sequence[View]) -> list[Essential]:
    """From what the index marks as essential. Warnings come before instructions."""
    views = [view for view in views if not _is_kept_back(subject, view)]
    found = [_of_fact(view) for view in views if view.row.kind == Kind.FACT and _is_sure(view)]
    messages = [each for view in views if view.row.kind == Kind.MESSAGE and (each := _of_message(view))]
    settled = _settled_by_facts(subject, messages, {each.view.id for each in found})
    found += [each for each in messages if each.view.id not in settled]
    distinct: dict[str, Essential] = {}
    for each in found:
        distinct.setdefault(each.text.casefold(), each)
    return sorted(distinct.values(), key=lambda each: essentials.KINDS.index(each.kind))


def with_retractions(
    subject: Subject, found: Sequence[Essential], later: Mapping[UUID, View]
) -> list[Essential]:
    """Each is followed by the `later` turn that may take it back, so that the model sees both."""
    every = {}
    for essential in found:
        every[essential.view.id] = essential
        change = later.get(essential.view.id)
        if change is None or len(change.text) > _LONGEST_RETRACTION or _is_kept_back(subject, change):
            continue
        is_fact = essential.view.row.kind == Kind.FACT
        if keywords(change.text) & keywords(essential.view.as_fact.value if is_fact else essential.text):
            every.setdefault(change.id, Essential(change, essential.kind, change.text.strip()))
    return list(every.values())


def _is_kept_back(subject: Subject, view: View) -> bool:
    """Whether someone chose "only when asked". If that is merely the default, the warning is shown."""
    if view.row.mention != "on_request":
        return False
    return bool(view.row.chosen_mention or records.load(subject, [view.row])[0].body.mention_masks)


def _is_sure(fact: View) -> bool:
    """A doubtful fact is asked about when it comes up."""
    return not fact.row.implicit and fact.row.confidence >= LOW_CONFIDENCE


def _of_fact(view: View) -> Essential:
    return Essential(view, "instruction" if view.as_fact.key in _INSTRUCTION_KEYS else "warning", view.text)


def _of_message(view: View) -> Essential | None:
    found = essentials.find(strip_recalled(view.text))
    return Essential(view, *found) if found else None


def _only_gives(subject: Subject, said: Essential, fact: Link) -> bool:
    """Whether an instruction, such as "always send things to…", says no more than the fact's quote."""
    return said.kind == "instruction" and keywords(said.text) <= keywords(disclosure.quote_of(subject, fact))


def _gist(text: str, kind: essentials.Kind) -> frozenset[str]:
    """Words such as "please" and "from now on" add nothing to an instruction."""
    return instructions.subject_of(text) if kind == "instruction" else keywords(text)


def _settled_by_facts(subject: Subject, messages: Sequence[Essential], shown: Collection[UUID]) -> set[UUID]:
    """The messages whose essential fact has ended or was put away, or says all that they do."""
    if not messages:
        return set()
    by_id = {each.view.id: each for each in messages}
    links = list(Link.objects.filter(source__in=by_id, derived__kind=Kind.FACT).select_related("derived"))
    facts = records.load(subject, [link.derived for link in links])
    unsaid = {name: _gist(essentials.telling_part(each.text), each.kind) for name, each in by_id.items()}
    settled = set()
    for link, fact in zip(links, facts, strict=True):
        if fact.as_fact.key == "address" and _only_gives(subject, by_id[link.source_id], link):
            settled.add(link.source_id)
        if fact.as_fact.key not in (*essentials.FACT_KEYS, "session_instruction"):
            continue
        row = fact.row
        has_ended = row.state == "archived" or (row.valid_to is not None and row.valid_to <= timezone.now())
        if has_ended or fact.as_fact.key == "session_instruction":
            settled.add(link.source_id)
        elif row.id in shown:
            spec = catalogue.spec_for(fact.as_fact.key, subject.policy.key_specs)
            kind = by_id[link.source_id].kind
            unsaid[link.source_id] -= _gist(fact.text, kind) | keywords(" ".join(spec.labels.values()))
            if not unsaid[link.source_id]:
                settled.add(link.source_id)
    return settled
