"""Decides which restricted topics a text discloses. A word counts when it is said of a person."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from memoryhub.rules.sensitivity.folding import Folded
from memoryhub.rules.sensitivity.frames import Grammar, Mention
from memoryhub.rules.sensitivity.lexicon import Lexicon, each_language, pattern, phrases

HINT_REACH = 120


@dataclass(frozen=True)
class Rule:
    """Words of one topic and the company they must keep. `data/README.md` describes the fields."""

    topic: str
    frame: str
    grammar: Grammar
    before: re.Pattern[str] | None
    after: re.Pattern[str] | None
    near: re.Pattern[str] | None
    unless: re.Pattern[str] | None
    bare: bool

    def fits(self, mention: Mention) -> bool:
        return not (
            (self.before and not self.before.search(mention.before))
            or (self.after and not self.after.match(mention.after))
            or (self.near and not self.near.search(mention.surroundings))
            or (self.unless and self.unless.search(mention.sentence))
        )


def _entries(data: dict[str, Any]) -> Iterator[tuple[str, Rule | None]]:
    """An idiom has no rule: it is there to hide the words inside it."""
    grammar = Grammar(data["grammar"], data["parts"])
    yield from ((phrase, None) for phrase in phrases(data["idioms"]))
    for topic, entries in data["topics"].items():
        for entry in entries:
            before, after, near, unless = (
                pattern(form.format(entry[key]), data["parts"]) if key in entry else None
                for key, form in (("before", "(?:{})$"), ("after", "{}"), ("near", "{}"), ("unless", "{}"))
            )
            rule = Rule(topic, entry["frame"], grammar, before, after, near, unless, entry.get("bare", False))
            yield from ((phrase, rule) for phrase in phrases(entry["words"]))


def _labels(table: str) -> Lexicon[str]:
    return Lexicon(
        (phrase, topic)
        for data in each_language("topics")
        for topic, source in data[table].items()
        for phrase in phrases(source)
    )


_WORDS = Lexicon(entry for data in each_language("topics") for entry in _entries(data))
_FIELDS = _labels("fields")
_PERSONAL_FIELDS = _labels("personal_fields")
_ORDINARY = "ordinary"
_FILLED_FIELD = re.compile(r"""["']?\s?:\s?(?!null|none|n/a|""|\[\]|\{)[^\s*]""")
_FIELD_START = re.compile(r"""(?:^|[\n{,;|]|[.。]\s?)[-* ]{0,4}["']?(?:[a-z]{1,12}_)?$""")


def find_topics(folded: Folded, *, label: str, of_person: bool) -> frozenset[str]:
    start = len(label) + 2 if label else 0
    cased, text = folded.cased[start:], folded.lower[start:]
    named = _named_by(label, of_person) if label and text.strip("* \n") else set()
    if _ORDINARY in named:
        named, of_person = set(), False
    return frozenset(named | _in_fields(text) | _in_words(cased, text, of_person))


def _named_by(label: str, of_person: bool) -> set[str]:
    """What a field's name says of its value. The last word decides: `health_allergy` is an allergy."""
    hits = [*_FIELDS.longest(label), *(_PERSONAL_FIELDS.longest(label) if of_person else ())]
    last = min((hit for hit in hits if hit.end == len(label)), key=lambda hit: hit.start, default=None)
    return set(last.meanings) if last else set()


def _in_fields(text: str) -> set[str]:
    """Fields written out in the text, as in a form or in JSON."""
    if ":" not in text:
        return set()
    return {
        hit.meanings[0]
        for hit in _FIELDS.longest(text)
        if _FILLED_FIELD.match(text, hit.end) and _FIELD_START.search(text, max(0, hit.start - 20), hit.start)
    }


def _in_words(cased: str, text: str, of_person: bool) -> set[str]:
    topics: set[str] = set()
    hints: dict[str, tuple[str, int]] = defaultdict(lambda: ("", -HINT_REACH - 1))
    idiom_end = 0
    for hit in sorted(_WORDS.every(text), key=lambda hit: (hit.start, -hit.end)):
        if None in hit.meanings:
            idiom_end = max(idiom_end, hit.end)
        for rule in hit.meanings if hit.end > idiom_end else ():
            if rule is None or rule.topic in topics:
                continue
            mention = rule.grammar.mention(cased, text, hit.start, hit.end)
            if not rule.fits(mention):
                continue
            if rule.frame == "hint":
                word, end = hints[rule.topic]
                if hit.start < end:
                    continue
                hints[rule.topic] = (mention.word, hit.end)
                if word[:4] == mention.word[:4] or hit.start - end > HINT_REACH:
                    continue
            if rule.grammar.discloses(mention, rule.frame, of_person=of_person, bare=rule.bare):
                topics.add(rule.topic)
    return topics
