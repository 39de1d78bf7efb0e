"""Decides which restricted topics a text discloses. A word counts when it is said of a person.

"Dad has diabetes" discloses health, and "a book on diabetes" does not.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

from memoryhub.language import LANGUAGES, Language
from memoryhub.language.genres import names_a_handbook
from memoryhub.sensitivity.categories import CATEGORIES
from memoryhub.sensitivity.folding import Folded
from memoryhub.sensitivity.lexicon import Hit, Lexicon, each_language, pattern, phrases

WINDOW = 110
HINT_REACH = 120
MAX_MENTIONS = 2_000


class Mention(NamedTuple):
    """A word within its sentence. `earlier` is the text just before that sentence."""

    earlier: str
    before: str
    word: str
    after: str
    cased_before: str

    @property
    def sentence(self) -> str:
        return self.before + self.word + self.after

    @property
    def surroundings(self) -> str:
        return f"{self.earlier}{self.before} {self.after}"


class Grammar:
    """How one language ties a word to a person. The patterns are the `[grammar]` table of its topics file."""

    def __init__(self, sources: dict[str, str], parts: dict[str, str]) -> None:
        self._patterns = {name: pattern(source, parts) for name, source in sources.items()}

    def mention(self, cased: str, text: str, start: int, end: int) -> Mention:
        first = opening = max(0, start - WINDOW)
        for stop in self._patterns["stop"].finditer(text, first, start):
            opening = stop.end()
        closing = self._patterns["stop"].search(text, end, end + WINDOW)
        after = text[end : closing.end() if closing else end + WINDOW]
        return Mention(text[first:opening], text[opening:start], text[start:end], after, cased[opening:start])

    def discloses(self, mention: Mention, frame: str, *, of_person: bool, bare: bool) -> bool:
        if self._is_about_no_one(mention):
            return False
        if frame == "any":
            return True
        if frame in ("is", "has"):
            alone = of_person and bare and self._stands_alone(mention)
            if frame == "is" and self._follows("owned", mention) and self._finds("owner", mention.before):
                return True
            closed = frame == "has" or self._follows("is_end", mention)
            return closed and (alone or self._is_tied(frame, mention))
        if self._is_tied("has", mention) or self._is_tied("is", mention):
            return True
        if self._finds("subject_matter", mention.sentence) or self._finds("about", mention.before):
            return False
        return of_person or self._has_person(mention)

    def is_a_handbook(self, text: str, *, by_name: bool) -> bool:
        """Whether a document's text sets out terms for whoever reads it, and is no letter to one person."""
        return (by_name or self._finds("handbook", text)) and not self._finds("letter", text)

    def states_a_rule(self, mention: Mention, *, by_name: bool) -> bool:
        """As "You may take leave for surgery" does. "Your chemotherapy" or a date makes it a real case.

        In a document that calls itself a handbook, `by_name`, a rule may also name a particular illness.
        """
        names_someone = self._finds("name", mention.cased_before) or self._finds(
            "name_has", mention.cased_before
        )
        if names_someone or self._finds("one_case", mention.sentence):
            return False
        if not self._finds("rule", mention.sentence):
            return by_name and self._finds("provision", mention.sentence)
        if by_name:
            return True
        if self._finds("whoever", mention.sentence):
            return True
        return self._finds("any_reader", mention.sentence) and self._finds("general_word", mention.word)

    def _is_about_no_one(self, mention: Mention) -> bool:
        """Fiction, animals, machines, suppositions, and compounds such as "cancer research"."""
        return (
            self._follows("compound", mention)
            or self._finds("not_a_person", mention.before)
            or self._finds("fiction", mention.earlier + mention.sentence)
        )

    def _stands_alone(self, mention: Mention) -> bool:
        return self._finds("bare", mention.before) and not self._finds("ambiguous", mention.word)

    def _is_tied(self, frame: str, mention: Mention) -> bool:
        return self._finds(frame, mention.before[-70:]) or self._finds(f"name_{frame}", mention.cased_before)

    def _has_person(self, mention: Mention) -> bool:
        """Someone is in the sentence other than as the one asking: "tell me" and "I wonder" do not count."""
        sentence = self._patterns["asking"].sub("~", mention.sentence)
        if self._finds("general", mention.sentence) and not self._finds("someone", sentence):
            return False
        return self._finds("person", sentence) or self._finds("name", mention.cased_before + mention.word)

    def _finds(self, name: str, text: str) -> bool:
        return self._patterns[name].search(text) is not None

    def _follows(self, name: str, mention: Mention) -> bool:
        return self._patterns[name].match(mention.after) is not None


@dataclass(frozen=True)
class Rule:
    """Words of one topic, and what must stand around them. `data/README.md` describes the fields."""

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


def _rules(language: Language) -> Iterator[tuple[Rule, dict[str, Any], dict[str, str]]]:
    """Each rule of a language, with its entry in the data and the parts that its patterns may name."""
    common = language.data("sensitivity/topics")
    grammar = Grammar(common["grammar"], common["parts"])
    for topic in (category.name for category in CATEGORIES.values() if category.topic):
        data = language.data(f"sensitivity/topics/{topic}")
        parts = common["parts"] | data.get("parts", {})
        for entry in data["rules"]:
            before, after, near, unless = (
                pattern(form.format(entry[key]), parts) if key in entry else None
                for key, form in (("before", "(?:{})$"), ("after", "{}"), ("near", "{}"), ("unless", "{}"))
            )
            bare = entry.get("bare", False)
            yield Rule(topic, entry["frame"], grammar, before, after, near, unless, bare), entry, parts


def _words() -> Iterator[tuple[str, Rule | None]]:
    """An idiom has no rule: it is there to hide the words inside it."""
    for language, rules in _RULES.items():
        yield from ((phrase, None) for phrase in phrases(language.data("sensitivity/topics")["idioms"]))
        plural = language.data("sensitivity/topics")["plural"]
        for rule, entry, _ in rules:
            words = phrases(entry.get("words", ""))
            counted = rule.frame in ("person", "is") and not rule.near
            plurals = [word + plural for word in words if counted]
            yield from ((phrase, rule) for phrase in {*words, *plurals})


def _labels(table: str) -> Lexicon[str]:
    return Lexicon(
        (phrase, topic)
        for data in each_language("topics")
        for topic, source in data[table].items()
        for phrase in phrases(source)
    )


_RULES = {language: list(_rules(language)) for language in LANGUAGES}
_WORDS = Lexicon(_words())
_SHAPES = [
    (
        pattern(language.data("sensitivity/topics")["script"]),
        [(pattern(entry["shape"], parts), rule) for rule, entry, parts in rules if "shape" in entry],
    )
    for language, rules in _RULES.items()
]
_FIELDS = _labels("fields")
_PERSONAL_FIELDS = _labels("personal_fields")
_ORDINARY = "ordinary"
_FILLED_FIELD = re.compile(r"""["']?\s?:\s?(?!null|none|n/a|""|\[\]|\{)[^\s*]""")
_FIELD_START = re.compile(r"""(?:^|[\n{,;|]|[.。]\s?)[-* ]{0,4}["']?(?:[a-z]{1,12}_)?$""")


def find_topics(folded: Folded, *, label: str, of_person: bool, under: Sequence[str]) -> frozenset[str]:
    start = len(label) + 2 if label else 0
    cased, text = folded.cased[start:], folded.lower[start:]
    named = _named_by(label, of_person) if label and text.strip("* \n") else set()
    if _ORDINARY in named:
        named, of_person = set(), False
    return frozenset(named | _in_fields(text) | _in_words(cased, text, of_person, under))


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


def _hits(text: str) -> list[Hit[Rule | None]]:
    hits = list(_WORDS.every(text))
    for script, shapes in _SHAPES:
        if not script.search(text):
            continue
        for shape, rule in shapes:
            hits += (Hit(*found.span(), (rule,)) for found in shape.finditer(text))
    return sorted(hits, key=lambda hit: (hit.start, -hit.end))


def _mentions(cased: str, text: str, settled: set[str]) -> Iterator[tuple[Rule, Mention]]:
    """The words whose surroundings fit their rule. Topics in `settled` are found already, and are skipped."""
    hints: dict[str, Hit[Rule | None]] = {}
    idiom_end = 0
    for hit in _hits(text):
        if None in hit.meanings:
            idiom_end = max(idiom_end, hit.end)
        if hit.end <= idiom_end:
            continue
        for rule in hit.meanings:
            if rule is None or rule.topic in settled:
                continue
            if rule.frame == "hint":
                previous, hints[rule.topic] = hints.get(rule.topic), hit
                if not previous or not _is_second_hint(text, previous, hit):
                    continue
            mention = rule.grammar.mention(cased, text, hit.start, hit.end)
            if rule.fits(mention):
                yield rule, mention


def _is_second_hint(text: str, first: Hit[Rule | None], second: Hit[Rule | None]) -> bool:
    stem = text[first.start : first.end][:4]
    return 0 <= second.start - first.end <= HINT_REACH and not text.startswith(stem, second.start)


def _in_words(cased: str, text: str, of_person: bool, under: Sequence[str]) -> set[str]:
    """Judging a mention is the costly step. A text with too many of one topic is taken to disclose it."""
    topics: set[str] = set()
    judged: Counter[str] = Counter()
    by_name = bool(under) and names_a_handbook("\n".join(under))
    is_a_handbook = cache(lambda grammar: bool(under) and grammar.is_a_handbook(text, by_name=by_name))
    for rule, mention in _mentions(cased, text, topics):
        if is_a_handbook(rule.grammar) and rule.grammar.states_a_rule(mention, by_name=by_name):
            continue
        judged[rule.topic] += 1
        crowded = judged[rule.topic] > MAX_MENTIONS
        if crowded or rule.grammar.discloses(mention, rule.frame, of_person=of_person, bare=rule.bare):
            topics.add(rule.topic)
    return topics
