"""Finds phones, cards, street addresses and other identifiers, by their shape or by the words beside them."""

import ipaddress
import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import phonenumbers

from memoryhub.sensitivity.folding import Folded
from memoryhub.sensitivity.lexicon import Lexicon, any_language, each_language, load, pattern, phrases
from memoryhub.sensitivity.spans import Span

_BIRTH_DATE = re.compile(r"(?:19|20)\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])")
HARMLESS = "harmless"
CUE_REACH = 48
HARMLESS_REACH = 16
LEAD_REACH = 40
ID_REACH = 60


def _compact(value: str) -> str:
    return "".join(filter(str.isalnum, value))


def luhn(value: str) -> bool:
    digits = [int(digit) for digit in reversed(_compact(value))]
    total = sum(digits[::2]) + sum(sum(divmod(digit * 2, 10)) for digit in digits[1::2])
    return total % 10 == 0 and len(set(digits)) > 1


def resident_id_date(value: str) -> bool:
    return bool(_BIRTH_DATE.match(_compact(value), 6))


def resident_id(value: str) -> bool:
    """ISO 7064 MOD 11-2, as on the identity cards of mainland China."""
    digits = [10 if digit == "x" else int(digit) for digit in reversed(_compact(value))]
    return resident_id_date(value) and sum(digit << place for place, digit in enumerate(digits)) % 11 == 1


def iban(value: str) -> bool:
    code = _compact(value)
    return len(code) >= 15 and int("".join(str(int(sign, 36)) for sign in code[4:] + code[:4])) % 97 == 1


def ip(value: str) -> bool:
    """Loopback addresses, netmasks and the like point at nobody."""
    try:
        address = ipaddress.ip_address(value)
    except ValueError:
        return False
    return not (address.is_loopback or address.is_unspecified or address.is_reserved)


def international_phone(value: str) -> bool:
    try:
        number = phonenumbers.parse("+" + _compact(value.replace("(0)", "")).removeprefix("00"))
    except phonenumbers.NumberParseException:
        return False
    return phonenumbers.is_possible_number(number)


CHECKS: dict[str, Callable[[str], bool]] = {
    check.__name__: check for check in (luhn, resident_id, resident_id_date, iban, ip, international_phone)
}


@dataclass(frozen=True)
class Shape:
    """A form that needs no cue. Unless it is `certain`, a cue such as "order number" overrules it."""

    category: str
    pattern: re.Pattern[str]
    check: Callable[[str], bool] | None
    certain: bool


@dataclass(frozen=True)
class Cue:
    """Words that announce a value. A `weak` cue is an everyday word, and counts only right beside it."""

    category: str
    weak: bool


_DATA = load("identifiers")
_PARTS = _DATA["parts"]


def _shapes(group: str) -> list[Shape]:
    return [
        Shape(
            shape["category"],
            pattern(shape["pattern"], _PARTS),
            CHECKS[shape["check"]] if "check" in shape else None,
            shape.get("certain", False),
        )
        for shape in _DATA[group]["shapes"]
    ]


# Most turns fail every gate, and so skip every shape.
_GATED_SHAPES = [(pattern(_DATA[group]["gate"], _PARTS), _shapes(group)) for group in _DATA["groups"]]
_VALUES = {category: pattern(source, _PARTS) for category, source in _DATA["values"].items()}
_NOT_A_VALUE = pattern(_DATA["not_a_value"], _PARTS)
_MARKUP = pattern(_DATA["markup"])
_PLATFORM_ID = any_language("identifiers", "platform_id")
_SNOWFLAKE = re.compile(r"[0-9]{17,20}")  # the ids of Discord, X and the like
_DIGIT = re.compile(r"[0-9]")
_LINK = any_language("identifiers", "link")
_BREAK = any_language("identifiers", "break")
_UNIT = any_language("identifiers", "unit")
_TRAILING = any_language("identifiers", "trailing")
_CUES = Lexicon(
    (phrase, Cue(category, weak=table == "weak_cues"))
    for data in each_language("identifiers")
    for table in ("cues", "weak_cues")
    for category, source in data[table].items()
    for phrase in phrases(source)
)


class _Context:
    """The cues of one text, in order."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.cues = _CUES.longest(text)
        self._ends = [cue.end for cue in self.cues]

    def calls_harmless(self, start: int) -> bool:
        index = bisect_right(self._ends, start) - 1
        if index < 0 or self.cues[index].meanings[0].category != HARMLESS:
            return False
        end = self._ends[index]
        return start - end <= HARMLESS_REACH and bool(_LINK.fullmatch(self.text, end, start))


def find_identifiers(folded: Folded) -> list[Span]:
    """Spans with the best evidence come first, which settles what a number is called."""
    context = _Context(folded.lower)
    shaped = list(_shaped(context))
    spans = [
        *(span for span, certain in shaped if certain),
        *_announced(context),
        *(span for span, certain in shaped if not certain),
        *(Span("phone", *found.span()) for found in _labelled_afterwards(context)),
    ]
    return [span for span in spans if not _is_a_platforms_id(folded.lower, span)]


def _is_a_platforms_id(text: str, span: Span) -> bool:
    """One in ten passes a card's check. A real identity number may well be filed as a user id."""
    if not _SNOWFLAKE.fullmatch(text, span.start, span.end):
        return False
    before = text[max(0, span.start - ID_REACH) : span.start]
    return bool(_MARKUP.search(before) or (span.type == "card" and _PLATFORM_ID.search(before)))


def _shaped(context: _Context) -> Iterator[tuple[Span, bool]]:
    shapes = (shape for gate, shapes in _GATED_SHAPES if gate.search(context.text) for shape in shapes)
    for shape in shapes:
        for found in shape.pattern.finditer(context.text):
            end = _valid_end(shape, found)
            if end and (shape.certain or not _is_quantity(context, found.start(), end)):
                yield Span(shape.category, found.start(), end), shape.certain


def _valid_end(shape: Shape, found: re.Match[str]) -> int | None:
    """Where the value ends. A match can run on into what follows, such as a card's expiry date."""
    value = found[0]
    while shape.check and not shape.check(value):
        value = value.rpartition(" ")[0]
        if not shape.pattern.fullmatch(value):
            return None
    return found.start() + len(value)


def _is_quantity(context: _Context, start: int, end: int) -> bool:
    return context.calls_harmless(start) or bool(_UNIT.match(context.text, end))


def _announced(context: _Context) -> Iterator[Span]:
    """The first fitting value after each cue. No checksum is asked for: people mistype."""
    text = context.text
    for hit in context.cues:
        cue = hit.meanings[0]
        if cue.category == HARMLESS:
            continue
        found = _VALUES[cue.category].search(text, hit.end, hit.end + CUE_REACH + 60)
        if not found or found.start() - hit.end > CUE_REACH or not _is_value(context, found):
            continue
        linked = _LINK.fullmatch(text, hit.end, found.start())
        if linked or not (cue.weak or _is_cut_off(text, hit.end, found.start())):
            yield Span(cue.category, *found.span())


def _is_cut_off(text: str, start: int, end: int) -> bool:
    """Whether the sentence ends, or another cue takes over, between a cue and a value."""
    return bool(_BREAK.search(text, start, end) or _CUES.longest(text[start:end]))


def _is_value(context: _Context, found: re.Match[str]) -> bool:
    return not _NOT_A_VALUE.fullmatch(found[0]) and not _is_quantity(context, *found.span())


def _labelled_afterwards(context: _Context) -> Iterator[re.Match[str]]:
    """Phones as signatures list them: "467 3395 (office)"."""
    if _DIGIT.search(context.text):
        for found in _VALUES["phone"].finditer(context.text):
            if _TRAILING.match(context.text, found.end()) and _is_value(context, found):
                yield found


class _AddressGrammar:
    """One language's addresses.toml. A town or a street alone is no address: it takes a number."""

    def __init__(self, data: dict[str, Any]) -> None:
        def compiled(key: str) -> re.Pattern[str]:
            return pattern(data.get(key, "(?!)"), data["parts"])  # What is left out never matches.

        self.keeps_case: bool = data["keeps_case"]
        self.cores = [pattern(source, data["parts"]) for source in data["cores"]]
        self.gate, self.cue, self.announced = compiled("gate"), compiled("cue"), compiled("announced")
        self.lead, self.boundary, self.tail = compiled("lead"), compiled("boundary"), compiled("tail")

    def find(self, text: str) -> Iterator[Span]:
        """Grows each street line backwards as far as a boundary word, and forwards over town and postcode."""
        cores = [found for core in self.cores for found in core.finditer(text)]
        cores += filter(None, (self.announced.match(text, cue.end()) for cue in self.cue.finditer(text)))
        for core in cores:
            lead = self.lead.search(text, max(0, core.start() - LEAD_REACH), core.start())
            start = (lead or core).start()
            for boundary in self.boundary.finditer(text, start, core.start()):
                start = boundary.end()
            tail = self.tail.match(text, core.end())
            yield Span("address", start, (tail or core).end())


_ADDRESS_GRAMMARS = [_AddressGrammar(data) for data in each_language("addresses")]


def find_addresses(folded: Folded) -> Iterator[Span]:
    for grammar in _ADDRESS_GRAMMARS:
        text = folded.cased if grammar.keeps_case else folded.lower
        if grammar.gate.search(text):
            yield from grammar.find(text)
