"""Whether a new statement repeats, replaces or ends a stored fact that has another key, or none.

Facts under one key are settled by their slot. Here the learned reader compares the words. A wrong ending
loses a true fact, so the two must also share a word or be near in meaning.
All of it runs inside `people.lock`.
"""

from dataclasses import dataclass, field
from datetime import datetime, timedelta

from django.utils import timezone

from memoryhub.core import audit, catalogue, phrasing, records, storing
from memoryhub.core.bodies import PlanStatus
from memoryhub.core.catalogue import SELF
from memoryhub.core.models import Kind, Link, Memory
from memoryhub.core.models.memories import Topic
from memoryhub.core.people import Subject
from memoryhub.core.records import Record
from memoryhub.facts import figures, instructions, retractions, slots
from memoryhub.facts.extraction import Statement
from memoryhub.facts.extraction.statements import HEDGED_CONFIDENCE, STATED_CONFIDENCE
from memoryhub.facts.slots import Slot
from memoryhub.inference import embedding, essentials, reader
from memoryhub.inference.reader import Reader, Relation
from memoryhub.language import language_of
from memoryhub.language.cues import load_cues
from memoryhub.language.topics import keywords
from memoryhub.search.neighbours import nearest_facts

# Chances from which the reader is believed.
_SAME = 0.7
_OVER = 0.6
_OVER_WITH_NO_SIGN = 0.8  # when the statement does not say that anything has changed
_OVER_FOR_A_WARNING = 0.85
_WORTH_ASKING = 0.4
_RELATED = 0.15
_NEAR = 0.3  # a cosine
_ALIKE = 3  # keywords in common

_BOTH_HOLD = Relation(both_hold=1, same=0, replaces=0, ends=0, fulfils=0)
_REPLACES = Relation(both_hold=0, same=0, replaces=1, ends=0, fulfils=0)
_BY_WORDS, _BY_MEANING = 2, 4  # facts that a statement is compared with
_MOST_INSTRUCTIONS = 20  # that a new one is compared with
_NEARLY_DUE = timedelta(days=2)
_NEAR_FOR_A_REWORDING = 0.55
_MOST_NEW_WORDS = 2  # in a rewording
# What is said of a pet or a relative may end these facts of the speaker.
_TIES = ("pet", "pet_name", "family_member", "relationship_status", "note")
_WARNINGS = tuple(key for key in essentials.FACT_KEYS if catalogue.KEYS[key].group == "health")


@dataclass
class Bearing:
    """How a statement bears on the facts that are stored."""

    same: Record | None = None
    over: list[tuple[Record, PlanStatus]] = field(default_factory=list)
    in_doubt: list[Record] = field(default_factory=list)
    overtaken_by: Record | None = None  # a fact that was said later, and learnt sooner


def bearing(subject: Subject, new: Statement, source: Record, *, is_settled: bool) -> Bearing:
    """`is_settled` says that the statement's key has already found what it changes."""
    found, model = Bearing(), reader.current()
    if model is None or new.inferred or new.implied or new.doubtful:
        return found
    changes = new.is_change or new.ends
    by_meaning_alone: list[tuple[Relation, Record, str]] = []
    for old in _candidates(subject, new, source):
        said = words_of(subject, old)
        is_later = bool(old.row.valid_from and old.row.valid_from > source.row.occurred_at)
        if new.key == "instruction" and old.row.topic == Topic.INSTRUCTIONS:
            _weigh_instruction(found, model, old, new, is_later=is_later)
            continue
        relation = (
            _compare(model, new.quote, said, new) if is_later else _compare(model, said, new.quote, new)
        )
        if relation.same >= _SAME and not new.ends and _adds_nothing(subject, old, new):
            found.same = old
        if 1 - relation.both_hold < _RELATED or not _can_change(subject, old):
            continue
        if _shared(_subject_words(old, said), new.quote):
            if not is_later:
                _weigh(found, old, said, new, relation, source.row.occurred_at)
            elif relation.replaces + relation.ends >= _OVER_WITH_NO_SIGN and new.key not in _WARNINGS:
                found.overtaken_by = old
        elif changes and not is_later and old.as_fact.about in (SELF, new.about):
            by_meaning_alone.append((relation, old, said))
    # With no word in common, a change is taken to be of one thing only, and only if it has found no other.
    if by_meaning_alone and not (found.over or is_settled):
        relation, old, said = min(by_meaning_alone, key=lambda each: each[0].both_hold)
        if 1 - relation.both_hold >= _OVER_WITH_NO_SIGN and _is_near(said, new.quote, _NEAR):
            _weigh(found, old, said, new, relation, source.row.occurred_at)
    return found


def _candidates(subject: Subject, new: Statement, source: Record) -> list[Record]:
    changes = new.is_change or new.ends
    ids = nearest_facts(subject, new.quote, by_words=_BY_WORDS + changes, by_meaning=_BY_MEANING * changes)
    if new.key == "instruction":
        standing = subject.memories.unexpired().facts_at(timezone.now()).filter(topic=Topic.INSTRUCTIONS)
        ids += standing.order_by("-occurred_at").values_list("id", flat=True)[:_MOST_INSTRUCTIONS]
    others = subject.memories.filter(id__in=ids).exclude(source_links__source=source.row) if ids else []
    return [old for old in records.load(subject, others) if _may_be_one_thing(subject, old, new, source)]


def _compare(model: Reader, earlier: str, later: str, new: Statement) -> Relation:
    if not (new.is_change or new.ends) and figures.began_apart(earlier, later):
        return _BOTH_HOLD
    relation = model.compare(earlier, later)
    if figures.has_moved(earlier, later, 1 - relation.both_hold, is_event=new.is_event):
        return _REPLACES
    return relation


def _is_near(one: str, other: str, least: float) -> bool:
    """With no embedder in this process, the reader has the last word."""
    embedder = embedding.current()
    if embedder is None or embedder.remote:
        return True
    first, second = embedder.embed([one, other])
    return bool(first @ second >= least)


def _subject_words(fact: Record, said: str) -> str:
    """Without the words of our own sentence round a value."""
    body = fact.as_fact
    return said if body.clause or body.wording else f"{body.value} {body.key.replace('_', ' ')}"


def _can_change(subject: Subject, fact: Record) -> bool:
    """A name, a birthday or a home town is replaced only under its own key."""
    key = fact.as_fact.key
    lasts = catalogue.spec_for(key, subject.policy.key_specs).decay == "none"
    return not lasts or key in essentials.FACT_KEYS


def words_of(subject: Subject, fact: Record) -> str:
    body = fact.as_fact
    return body.clause or body.wording or body.sentence(body.language, "third", subject.policy.key_specs)


def settle(subject: Subject, found: Bearing, source: Record) -> None:
    """End what is over. What may be over stays, and the person is asked about it."""
    for old, status in found.over:
        details = (each for each in details_of(subject, old) if not is_theirs_to_change(each.row))
        for fact in (old, *details):
            end(subject, fact, source.row.occurred_at, source.row, status)
    as_learnt = [old.row.id for old in found.in_doubt if old.row.confidence == STATED_CONFIDENCE]
    storing.touch(subject, as_learnt, confidence=HEDGED_CONFIDENCE)


def end(subject: Subject, fact: Record, at: datetime, source: Memory | None, status: PlanStatus) -> None:
    slot = Slot(subject, bytes(fact.row.slot_digest or b""))
    if fact.row.id not in slot.rows:
        return
    if fact.as_fact.plan:
        slot.open(fact.row).fields["plan"] = {"status": status}
    retractions.end(subject, slot, slots.value_of(fact.row), max(at, fact.row.occurred_at), source)
    audit.record(subject, "write", [fact.row], kind=Kind.FACT, outcome="retracted")


def details_of(subject: Subject, fact: Record) -> list[Record]:
    """A pet's name goes with the pet, if they were told together and no other pet was."""
    if fact.as_fact.key != "pet":
        return []
    together = Link.objects.filter(source__derived_links__derived=fact.row).exclude(derived=fact.row)
    rows = subject.memories.unexpired().filter(kind=Kind.FACT, id__in=together.values("derived"))
    others = records.load(subject, rows)
    if any(other.as_fact.key == "pet" for other in others):
        return []
    return [other for other in others if other.as_fact.key in ("pet_name", "breed")]


def is_theirs_to_change(row: Memory) -> bool:
    """The reader does not overrule what the person corrected or anyone pinned."""
    return row.corrected or row.pinned


def _weigh(found: Bearing, old: Record, said: str, new: Statement, relation: Relation, at: datetime) -> None:
    if is_theirs_to_change(old.row) or _only_counts(old, said, new):
        return
    is_plan = bool(old.as_fact.plan) or old.as_fact.key == "goal"
    chance = relation.replaces + relation.ends + (relation.fulfils if is_plan else 0)
    signed = new.is_change or new.ends
    if old.as_fact.key in _WARNINGS:
        names_it = bool(keywords(old.as_fact.value) & keywords(new.quote))
        # Throwing out the peanuts does not end an allergy to them.
        cues = load_cues("essentials", language_of(new.quote))
        of_the_risk = new.ends or any(
            cues[name].search(new.quote) for name in ("allergy", "access", "medicine")
        )
        is_over = signed and names_it and of_the_risk and chance >= _OVER_FOR_A_WARNING
    else:
        is_over = chance >= (_OVER if signed or _shared(said, new.quote) >= _ALIKE else _OVER_WITH_NO_SIGN)
    if is_over:
        outcomes: dict[PlanStatus, float] = {
            "changed": relation.replaces,
            "cancelled": relation.ends,
            "done": 0.0 if new.is_plan or _is_ahead(old.row, at) else relation.fulfils,
        }
        found.over.append((old, max(outcomes, key=outcomes.__getitem__)))
    elif signed and not new.minor and relation.replaces + relation.ends >= _WORTH_ASKING:
        found.in_doubt += [] if old.as_fact.key in essentials.FACT_KEYS else [old]


def _weigh_instruction(found: Bearing, model: Reader, old: Record, new: Statement, *, is_later: bool) -> None:
    """Of two on one subject the later holds, whether it rewords the other or reverses it."""
    held = old.as_fact
    before, now = instructions.subject_of(held.value), instructions.subject_of(new.value)
    if not before & now or is_theirs_to_change(old.row) or held.value.casefold() == new.value.casefold():
        return
    if before != now or held.key != new.key:
        # "Be brief in code comments" leaves "be brief" standing. It takes a change to end more than that.
        if is_later or not new.is_change:
            return
        relation = model.compare(held.value, new.quote)
        if relation.replaces + relation.ends < _OVER:
            return
    if is_later:
        found.overtaken_by = old
    else:
        found.over.append((old, "changed"))


def _only_counts(old: Record, said: str, new: Statement) -> bool:
    """ "Ten hours into the canoe" names the project again, and does not end it."""
    if new.is_change or new.ends or old.as_fact.plan or figures.among(said) or not figures.among(new.quote):
        return False
    return frozenset() < keywords(old.as_fact.value) <= keywords(new.quote)


def _shared(one: str, other: str) -> int:
    subject = load_cues("statements", language_of(one))["stance"].sub(" ", one)
    return len(keywords(subject) & keywords(other))


def _is_ahead(plan: Memory, at: datetime) -> bool:
    return plan.lapses_at is not None and plan.lapses_at - at > _NEARLY_DUE


def _may_be_one_thing(subject: Subject, old: Record, new: Statement, source: Record) -> bool:
    held, about = old.as_fact, catalogue.normalise_about(new.about)
    if held.context and new.context and held.context.casefold() != new.context.casefold():
        return False
    agents = (held.agent_id, source.as_message.agent_id)
    if new.of_project and not new.is_change and all(agents) and agents[0] != agents[1]:
        return False
    if held.about == about:
        single = not catalogue.spec_for(new.key, subject.policy.key_specs).multi
        # The reader does not know which tools replace each other: `extraction.rivals` does.
        return not (held.key == new.key and (single or (new.key == "tool" and not new.ends)))
    if held.about == SELF:
        return held.key in _TIES and new.speaker is None
    return about == SELF and (new.is_change or held.key == "note")


def _adds_nothing(subject: Subject, old: Record, new: Statement) -> bool:
    """A key is never lost to a note, nor one warning to another that names something else."""
    held, said = old.as_fact, words_of(subject, old)
    if old.row.valid_to or held.about != catalogue.normalise_about(new.about):
        return False
    if new.key not in ("note", "precaution"):
        groups = {catalogue.spec_for(key, subject.policy.key_specs).group for key in (held.key, new.key)}
        same_value = keywords(new.value) & keywords(held.value) and not new.clause
        if len(groups) > 1 or not same_value or (held.key in _WARNINGS and held.key != new.key):
            return False
    label = phrasing.sentence(*held.claim, language=language_of(new.quote))
    fresh = keywords(new.value) - keywords(f"{said} {label}")
    most = 0 if new.key != "note" else _MOST_NEW_WORDS
    if (
        len(fresh) > most
        or not figures.among(new.quote) <= figures.among(said)
        or not _shared(said, new.quote)
    ):
        return False
    return _is_near(said, new.quote, _NEAR_FOR_A_REWORDING)
