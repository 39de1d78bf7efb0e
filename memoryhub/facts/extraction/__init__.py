"""Reads facts out of one message with no LLM.

The learned reader says which sentences are the person's own and worth keeping. Patterns give those a key
where they are sure, and the rest become notes in the person's words. With no reader, the patterns work alone.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from memoryhub.core.catalogue import KEYS, SELF, KeySpec
from memoryhub.facts.extraction import deliveries, meaning, people, rivals, swaps
from memoryhub.facts.extraction.findings import Walk, walk_after
from memoryhub.facts.extraction.notes import LIKELY, Noting
from memoryhub.facts.extraction.own_words import OwnWords, Said, own_words
from memoryhub.facts.extraction.source import Sentence, read_sentence
from memoryhub.facts.extraction.statements import HEDGED_CONFIDENCE, ForgetRequest, Reading, Statement
from memoryhub.inference.reader import Reader
from memoryhub.language import language_of
from memoryhub.language.clauses import asks
from memoryhub.language.cues import load_cues
from memoryhub.language.gate import weighed_length

__all__ = ["ForgetRequest", "Reading", "Statement", "extract"]

MAX_ANSWER = 120
MAX_STATEMENTS = 100
_FORGETS = 0.9
_LONGEST_WITH_NO_SUBJECT = 160  # letters
_RULED_OUT = 0.01
_POSSIBLE = 0.1  # the reader's chance from which a pattern is believed
# The reader takes these for details of the task in hand. The patterns for them name their key outright.
_ASKED_FOR_BY_NAME = (
    "email",
    "phone",
    "address",
    "budget",
    "deadline",
    "priority",
    "database",
    "session_instruction",
)


@dataclass(frozen=True)
class _Setting:
    now: datetime
    extra: Sequence[KeySpec]
    to_assistant: bool


def extract(
    text: str,
    now: datetime,
    *,
    reader: Reader | None = None,
    previous: str = "",
    earlier: str = "",
    known: Mapping[str, str] | None = None,
    extra: Sequence[KeySpec] = (),
    to_assistant: bool = True,
) -> Reading:
    """What `text`, written at `now`, states.

    `previous` is the other side's turn before it, and `earlier` the writer's own. `known` gives the `about`
    of each name that they have introduced. Between people (`to_assistant` false), "remember that…" and
    "always…" are only talk.
    """
    if len(text) <= MAX_ANSWER and (swap := swaps.swap_in(text, earlier)):
        before = extract(earlier, now, reader=reader, known=known, extra=extra, to_assistant=to_assistant)
        if corrected := list(swaps.put_right(swap, before.statements)):
            return Reading(corrected)
    words, known = own_words(text, previous, reader), dict(known or {})
    reading, pieces, setting = Reading(game=words.game), words.pieces, _Setting(now, extra, to_assistant)
    short = len(text) <= MAX_ANSWER and len({piece.grammar for piece in pieces}) == 1
    last = next(reversed(people.named_in(earlier, known)), None) if earlier else None
    walk = walk_after(previous, pieces[0].grammar) if short else Walk()
    walk = replace(walk, known=known, last_named=last and (last.name if last.name in known else last.about))
    noting = reader and Noting(reader, words, known, last, to_assistant, asks(previous[-MAX_ANSWER:]))
    for said in words.said:
        answers = bool(walk.answers)
        if said.judged and walk.other is None:
            walk.speaking = True  # The reader has ruled out a CV or a table, whose lines lack subjects too.
        keyed, forget = _by_patterns(said, walk, setting)
        if to_assistant and not forget and said.judged and said.judged.chances.forget >= _FORGETS:
            forget = [ForgetRequest(last_turn=True)]
        keyed = _believed(keyed, said, answers=answers)
        keyed = noting.with_whole_meaning(said, keyed) if noting else keyed
        reading.statements += keyed
        reading.forget += forget
        if noting and not forget:
            noting.take(said, keyed)
    stated = _distinct([*reading.statements, *(noting.notes if noting else ())])
    reading.statements = _without_a_briefs_rules(stated, words, known)
    quotes = [each.quote for each in reading.statements]
    telling = (
        each for each in words.said if not each.judged or each.judged.chances.worth_keeping >= _POSSIBLE
    )
    reading.unread = [
        each.text for each in telling if not any(a in each.text or each.text in a for a in quotes)
    ]
    return reading


def _without_a_briefs_rules(
    stated: list[Statement], words: OwnWords, known: Mapping[str, str]
) -> list[Statement]:
    """Chat drops its subjects. A long text with no "I" in it is a brief, whose rules are for one task."""
    if weighed_length(words.text) <= _LONGEST_WITH_NO_SUBJECT:
        return stated
    is_impersonal = not (_is_personal(words.text) or people.named_in(words.text, known))
    return [each for each in stated if not _is_a_rule(each, words, is_impersonal=is_impersonal)]


def _is_a_rule(stated: Statement, words: OwnWords, *, is_impersonal: bool) -> bool:
    if not stated.requested:
        return is_impersonal and stated.key in KEYS and stated.about == SELF
    if stated.key != "note" or _is_personal(stated.value):
        return False
    # "Remember that the spare key is with Mrs Dunne" tells something. "Remember, you must…" is one more rule.
    gives_a_rule = load_cues("statements", language_of(stated.value))["rule"].search(stated.value)
    sets_a_role = load_cues("essentials", language_of(words.text))["role"].search(words.text)
    chances = [each.judged.chances for each in words.said if each.judged and stated.value in each.text]
    if gives_a_rule or sets_a_role:
        return any(each.lasting < _POSSIBLE for each in chances)
    return is_impersonal and any(max(each.worth_keeping, each.change) < _RULED_OUT for each in chances)


def _is_personal(text: str) -> bool:
    return bool(load_cues("statements", language_of(text))["myself"].search(text))


def _by_patterns(said: Said, walk: Walk, setting: _Setting) -> tuple[list[Statement], list[ForgetRequest]]:
    stated: list[Statement] = []
    forget: list[ForgetRequest] = []
    for piece in said.pieces:
        if setting.to_assistant and (span := meaning.to_forget(piece)):
            forget += _forgetting(piece, span, setting)
        elif _may_tell(said, walk, setting) or (setting.to_assistant and meaning.to_remember(piece)):
            stated += _stated(piece, walk, setting)
        elif setting.to_assistant:
            stated += meaning.instructions(piece)
    return stated, forget


def _may_tell(said: Said, walk: Walk, setting: _Setting) -> bool:
    """The patterns are slow, and are spared a sentence that the reader is sure tells nothing."""
    if said.judged is None or walk.answers or setting.extra:
        return True
    language = language_of(said.text)
    cues = load_cues("statements", language)["task_detail"], load_cues("essentials", language)["allergy"]
    if any(cue.search(said.text) for cue in cues):
        return True
    return max(said.judged.chances.worth_keeping, said.judged.chances.change) >= _RULED_OUT


def _believed(keyed: list[Statement], said: Said, *, answers: bool) -> list[Statement]:
    """What the patterns found, if the reader too thinks that the sentence tells something."""
    chances = said.judged.chances if said.judged else None
    chance = max(chances.worth_keeping, chances.change) if chances else 1.0
    believed = []
    for each in keyed:
        is_projects_key = each.key not in KEYS and not each.key.startswith("favorite_")
        exempt = answers or each.requested or is_projects_key or each.key in _ASKED_FOR_BY_NAME
        # A missed allergy does harm, so a doubtful one is kept, and asked about.
        if exempt or chance >= _POSSIBLE or (each.key == "allergy" and not each.ends):
            placed = replace(
                each,
                doubtful=each.confidence <= HEDGED_CONFIDENCE or (chance < LIKELY and not exempt),
                is_plan=each.key == "upcoming_plan",
                is_change=bool(chances and chances.change >= LIKELY),
                of_project=each.key == "database" or bool(chances and chances.about_project >= LIKELY),
            )
            believed.append(placed)
    return believed


def _distinct(found: list[Statement]) -> list[Statement]:
    distinct = {(s.about, s.key, s.value.lower(), s.context, s.name, s.ends): s for s in found}
    kept = list(distinct.values())[:MAX_STATEMENTS]
    return [each for each in kept if not any(_is_fuller(other, each) for other in kept)]


def _is_fuller(one: Statement, other: Statement) -> bool:
    """我姓赵，叫赵一鸣 gives one name."""
    same = one.key == other.key == "name" and (one.about, one.name) == (other.about, other.name)
    return same and one.value != other.value and other.value in one.value


def _stated(sentence: Sentence, walk: Walk, setting: _Setting) -> list[Statement]:
    if setting.to_assistant and (address := deliveries.address_in(sentence)):
        return [*_facts(sentence, walk, setting), address]
    span = meaning.to_remember(sentence) if setting.to_assistant else None
    if span is None:
        found = _facts(sentence, walk, setting)
        return [*found, *(meaning.instructions(sentence) if setting.to_assistant else ())]
    walk.answers = ()
    wanted = read_sentence(sentence.as_sent(*span))
    found = [*_facts(wanted, walk, setting), *meaning.instructions(wanted)]
    asked = [replace(each, requested=True) for each in found] or list(meaning.note(sentence, *span))
    return [*_facts(read_sentence(sentence.as_sent(0, span[0])), walk, setting), *asked]


def _facts(sentence: Sentence, walk: Walk, setting: _Setting) -> list[Statement]:
    findings = walk.findings(sentence)
    found = [each for finding in findings for each in meaning.statements(sentence, finding, setting.now)]
    ended = [each for statement in found for each in rivals.ended_by(statement)]
    return [*ended, *found, *meaning.project_facts(sentence, setting.extra)]


def _forgetting(sentence: Sentence, span: tuple[int, int], setting: _Setting) -> list[ForgetRequest]:
    stated = _facts(read_sentence(sentence.as_sent(*span)), Walk(), setting)
    named = [ForgetRequest(each.about, each.key, each.value) for each in stated if not each.ends]
    return named or [meaning.forget_request(sentence, *span)]
