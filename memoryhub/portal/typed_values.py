"""Finds a fact's value in what the person typed, which may be the bare value or a whole sentence."""

import re

from django.utils import timezone

from memoryhub.core import catalogue, phrasing
from memoryhub.core.bodies import Claim
from memoryhub.core.people import Subject
from memoryhub.facts.extraction import extract
from memoryhub.facts.names import Names
from memoryhub.language import language_of
from memoryhub.language.cues import language_file, load_cues

NOTE = "note"
_STAND_INS = ("@@", "987654321")  # for the value: a number may have a sentence of its own
_STOPS = ".!。！ "
_LONGEST_SENTENCE = 500


def value_in(subject: Subject, typed: Claim) -> str | None:
    """`typed.value` is what was typed. None if it is a sentence that gives no one value for the key."""
    text = typed.value.strip()
    if typed.key == NOTE or len(text) > _LONGEST_SENTENCE:
        return text
    language = language_of(text)
    frames = [_frame(subject, typed, language, stand_in) for stand_in in _STAND_INS]
    for before, after in frames:
        if found := re.fullmatch(f"{_loosely(before)}(.+?){_loosely(after)}", text.rstrip(_STOPS), re.I):
            return found[1]
    if frames[0][0].rstrip().endswith((":", "：")):  # "Your routine: …" reads well with a sentence.
        return text
    if text.isascii() and text.istitle():  # a name, such as "I Love Lucy"
        return text
    values = _values_stated(subject, typed, language)
    if len(values) == 1:
        return text if text.startswith(values[0]) else values[0]
    cues = load_cues("typed_values", language)
    if lead_in := cues["lead_in"].match(text):
        return cues["ending"].sub("", text[lead_in.end() :].strip(_STOPS)).strip() or None
    return None if values or cues["sentence"].match(text) else text


def _frame(subject: Subject, claim: Claim, language: str, stand_in: str) -> tuple[str, str]:
    """What the portal's own sentence has before and after the value."""
    extra = subject.policy.key_specs
    sentence = phrasing.sentence(claim.about, claim.key, stand_in, None, language=language, extra=extra)
    before, _, after = sentence.rstrip(_STOPS).partition(stand_in)
    return before, after


def _loosely(words: str) -> str:
    return r"\s*" + "".join(rf"{re.escape(word)}\s*" for word in words.split())


def _values_stated(subject: Subject, typed: Claim, language: str) -> list[str]:
    """The fact's relative counts as just mentioned, so that "she" means them."""
    relation = catalogue.relation_label(typed.about, language) if typed.about != catalogue.SELF else None
    earlier = language_file("typed_values", language)["relative"].format(relation) if relation else ""
    reading = extract(
        typed.value,
        timezone.localtime(),
        earlier=earlier,
        known=Names(subject).known_to(None),
        extra=subject.policy.key_specs,
        to_assistant=False,
    )
    stated = [each for each in reading.statements if not each.ends]
    return [each.value for each in stated if (each.about, each.key) == (typed.about, typed.key)]
