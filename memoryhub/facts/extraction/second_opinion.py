"""Whether the learned reader supports what an LLM proposes. It must at least find it possible."""

from collections.abc import Sequence

from memoryhub.core import catalogue, phrasing
from memoryhub.core.bodies import Claim, PlanStatus
from memoryhub.core.catalogue import KeySpec
from memoryhub.facts.extraction.proposals import Proposal, has_numbers_of
from memoryhub.inference import essentials, reader
from memoryhub.inference.reader import Judged
from memoryhub.inference.reader.answers import GROUPS
from memoryhub.language import language_of
from memoryhub.language.topics import keywords

_POSSIBLE = 0.3
_LIKELY = 0.5
_SURE = 0.7


def tells(proposal: Proposal) -> bool:
    """Whether the sentence may say or change anything about the person."""
    chances = proposal.judged.chances if proposal.judged else None
    return chances is None or max(chances.worth_keeping, chances.change) >= _POSSIBLE


def key_fits(proposal: Proposal, extra: Sequence[KeySpec]) -> bool:
    """There are three signs: a word that goes with the key, the reader's topic, and the same meaning.

    A key that holds one value needs two, since a wrong value would be given as the only one.
    """
    new, judged, model = proposal.statement, proposal.judged, reader.current()
    if new is None or judged is None or model is None:
        return new is not None
    spec, chances = catalogue.spec_for(new.key, extra), judged.chances
    if spec.name == "note":
        return chances.worth_keeping >= _LIKELY
    is_plan = chances.plan >= max(_LIKELY, chances.lasting, chances.event)
    if (is_plan and spec.group != "goals") or not _may_be_in_every_prompt(spec, judged):
        return False
    claim = Claim(new.about, new.key, new.value, None)
    keyed = phrasing.sentence(*claim, language=language_of(new.quote), voice="third", extra=extra)
    relation = model.compare(proposal.sentence, keyed)
    # A taste that the sentence would put an end to is the opposite of what it says.
    against = model.compare(keyed, proposal.sentence) if spec.group == "preferences" else relation
    if max(each.replaces + each.ends for each in (relation, against)) >= _LIKELY:
        return False
    words = " ".join([*spec.labels.values(), *spec.synonyms, *spec.cues, spec.asked]).replace("_", " ")
    has_word = bool(keywords(words) & keywords(proposal.sentence))
    signs = has_word + _is_on_topic(spec, judged) + (relation.same >= _POSSIBLE)
    return signs >= (2 if not spec.multi and spec.group in GROUPS else 1)


def ending(proposal: Proposal, claim: Claim, words: str, *, is_plan: bool) -> PlanStatus | None:
    """How the fact with these words is over, or None if the sentence does not seem to end it."""
    if (model := reader.current()) is None:
        return None
    relation = model.compare(words, proposal.sentence)
    chances: dict[PlanStatus, float] = {"changed": relation.replaces, "cancelled": relation.ends}
    chances["done"] = relation.fulfils if is_plan else 0.0
    says_so = proposal.judged is not None and proposal.judged.chances.change >= _POSSIBLE
    same_key = proposal.statement is not None and proposal.statement.key == claim.key != "note"
    least = _POSSIBLE if says_so or same_key else _LIKELY
    if claim.key in essentials.FACT_KEYS:
        if not keywords(claim.value) & keywords(proposal.sentence):
            return None
        least = _SURE
    return max(chances, key=chances.__getitem__) if sum(chances.values()) >= least else None


def repeats(words: str, kept: str) -> bool:
    """Whether nothing is lost if only `kept` stays."""
    model = reader.current()
    if model is None or not has_numbers_of(kept, words):
        return False
    least = _POSSIBLE if keywords(words) <= keywords(kept) else _LIKELY
    return model.compare(kept, words).same >= least


def _may_be_in_every_prompt(spec: KeySpec, judged: Judged) -> bool:
    if spec.group == "instructions":
        return judged.chances.instruction >= _LIKELY
    return spec.name not in essentials.FACT_KEYS or judged.chances.warning >= _POSSIBLE


def _is_on_topic(spec: KeySpec, judged: Judged) -> bool:
    if spec.group == "goals":
        return (judged.chances.event if spec.name == "life_event" else judged.chances.plan) >= _LIKELY
    return spec.group in (judged.group, "instructions")
