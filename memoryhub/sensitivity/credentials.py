"""Finds what may be a password or an API key. `certainty` then says whether it surely is one."""

import re
from collections.abc import Iterator
from dataclasses import replace

from memoryhub.sensitivity import certainty
from memoryhub.sensitivity.certainty import Candidate, Certainty, Tie
from memoryhub.sensitivity.folding import Folded
from memoryhub.sensitivity.lexicon import Lexicon, any_language, each_language, load, pattern, phrases
from memoryhub.sensitivity.spans import Span

REACH = 70
LONG_TOKEN = 120

_DATA = load("credentials")
_SHAPES = [
    (shape["category"], pattern(shape["pattern"], _DATA["parts"]), shape["gate"], shape["certain"])
    for shape in _DATA["shapes"]
]
_SHAPE_GATES = {gate: pattern(source) for gate, source in _DATA["gates"].items()}
_TOKEN, _QUOTED, _PLACEHOLDER, _ORDINARY, _CODE, _PIN, _CAMEL_CUE, _WORDS = (
    pattern(_DATA[key], _DATA["parts"])
    for key in ("token", "quoted", "placeholder", "ordinary", "code", "pin", "camel_cue", "words")
)
_ASSIGNS, _SAYS, _OFFERS, _NAMES_OTHER, _LOOKS_BACK, _CLAUSE_END, _PAIR = (
    any_language("credentials", key)
    for key in ("assigns", "says", "offers", "names_other", "looks_back", "clause_end", "pair")
)
_TOKEN_REST, _LETTERED, _NAMED_KEY = (pattern(_DATA[key]) for key in ("token_rest", "lettered", "named_key"))
_NAME_REST, _SAME_SECRET, _OPENING = (pattern(_DATA[key]) for key in ("name_rest", "same_secret", "opening"))
_USES, _ANOTHER, _EMBEDDED = (any_language("credentials", key) for key in ("uses", "another", "embedded"))
_UNCLEAR_LINK, _CHANGED = (any_language("credentials", key) for key in ("unclear_link", "changed"))
_STATES = {word for data in each_language("credentials") for word in phrases(data["states"])}
_CUES = Lexicon(
    (phrase, kind)
    for data in each_language("credentials")
    for kind, source in data["cues"].items()
    for phrase in phrases(source)
)
_FIELD_CATEGORIES = {"password": "password", "passphrase": "password", "pin": "password", "key": "api_key"}
_INFLECTED = re.compile(r"[a-z]{3,}(?:ed|ing|ly|able|less)")
_MIXED = re.compile(r"(?=.*\d)(?=.*[A-Za-z]).{8}")
_YEAR = re.compile(r"\d{4}年")
_NEW_SENTENCE = re.compile(r"[.!?]\s|[。\n]")


def credential_field(label: str, value: str) -> str | None:
    """The category of a field whose name says that all of its value is a secret."""
    hits = _CUES.longest(label.removesuffix(" value").removesuffix(" confirmation"))
    if not hits or label[hits[-1].end :] not in ("", " value", " confirmation"):
        return None
    if not value.strip() or _PLACEHOLDER.fullmatch(value.strip()):
        return None
    kind = hits[-1].meanings[0]
    if kind not in _FIELD_CATEGORIES or (kind == "pin" and not _PIN.search(value)):
        return None
    return certainty.named(_FIELD_CATEGORIES[kind], certainty.of_field(label, value.strip()[:LONG_TOKEN]))


def find_credentials(folded: Folded) -> Iterator[Span]:
    yield from _shaped(folded.cased)
    taken = (0, 0)
    for start, end, kind in _cues(folded):
        if taken[0] <= start and end <= taken[1]:
            continue
        found = _candidate(folded, start, end, kind)
        sure = certainty.of_cued(found) if found else Certainty.NO_SECRET
        if found is None or sure is Certainty.NO_SECRET:
            continue
        category = "api_key" if kind in ("key", "token", "weak_key") else "password"
        span = _whole(folded, found.span)
        yield Span(certainty.named(category, sure), *span)
        if sure is Certainty.CERTAIN:
            taken = span
        for other in _alternative(folded, span[1], kind):
            if also := min(sure, certainty.of_cued(replace(found, span=other))):
                yield Span(certainty.named(category, also), *_whole(folded, other))


def _candidate(folded: Folded, start: int, end: int, kind: str) -> Candidate | None:
    """The value that goes with a cue, which may be the start of a longer name such as `PASSWORD_PROD`."""
    is_latin = folded.cased[end - 1].isascii()
    if is_latin and folded.cased.startswith(("@", "&"), end):  # user:password@host
        return None
    rest = _NAME_REST.match(folded.cased, end) if is_latin else None
    if rest:
        end = rest.end()
        if not _ASSIGNS.match(folded.lower, end):
            return None
    found = _value(folded, start, end, kind)
    if found is None:
        return None
    span, tie = found
    if rest and not _SAME_SECRET.fullmatch(rest[0]):  # `password_hint` is only about a password
        tie = Tie.LOOSE
    return Candidate(folded, kind, (start, end), span, tie)


def _value(folded: Folded, start: int, end: int, kind: str) -> tuple[tuple[int, int], Tie] | None:
    if kind == "token":  # It has everyday senses, unless a value is stated for it.
        stated = _ASSIGNS.match(folded.lower, end) or _SAYS.match(folded.lower, end)
        found = _TOKEN.match(folded.cased, stated.end()) if stated else None
        if found and not found[0].isdigit() and _is_secret(found[0], "key") and not _is_code(folded, found):
            return found.span(), _tie(folded, end, found.start())
        kind = "weak_key"
    if span := _value_after(folded, end, kind):
        return span, Tie.STATED if kind in ("login", "pin") else _tie(folded, end, span[0])
    if span := _value_before(folded, start, kind):
        return span, Tie.STATED
    if kind == "password" and (span := _embedded(folded, end)):
        return span, Tie.STATED
    if span := _used_before(folded, start, kind):
        return span, Tie.LOOSE
    return None


def _tie(folded: Folded, cue_end: int, start: int) -> Tie:
    opening = _OPENING.search(folded.lower, cue_end, start)
    gap_end = opening.start() if opening else start
    if gap_end == cue_end and folded.cased[cue_end - 1].isascii():  # one word: password-v2
        return Tie.LOOSE
    for tie, link in ((Tie.ASSIGNED, _ASSIGNS), (Tie.STATED, _SAYS), (Tie.BESIDE, _OFFERS)):
        if link.fullmatch(folded.lower, cue_end, gap_end):
            return Tie.LOOSE if tie is Tie.BESIDE and _is_unclear(folded, cue_end, gap_end) else tie
    return Tie.LOOSE


def _is_unclear(folded: Folded, cue_end: int, gap_end: int) -> bool:
    if _CHANGED.search(folded.lower[max(0, cue_end - 60) : cue_end].rpartition(" ")[0] + " "):
        return False
    return bool(_UNCLEAR_LINK.search(folded.lower[cue_end:gap_end]))


def _is_code(folded: Folded, found: re.Match[str]) -> bool:
    return bool(_CODE.match(folded.cased, found.start()))


def _embedded(folded: Folded, at: int) -> tuple[int, int] | None:
    found = _EMBEDDED.match(folded.lower, at)
    if not found:
        return None
    value = found[found.lastindex or 0]
    return None if value in _STATES or _ORDINARY.fullmatch(value) else found.span(found.lastindex or 0)


def _whole(folded: Folded, span: tuple[int, int]) -> tuple[int, int]:
    rest = _TOKEN_REST.match(folded.cased, span[1]) if span[1] - span[0] > LONG_TOKEN else None
    return (span[0], rest.end()) if rest else span


def _shaped(text: str) -> Iterator[Span]:
    open_gates = {name for name, gate in _SHAPE_GATES.items() if gate.search(text)}
    for category, shape, gate, test in _SHAPES:
        for found in shape.finditer(text) if gate in open_gates else ():
            start, end = found.span(found.lastindex or 0)
            if _PLACEHOLDER.fullmatch(text, start, end):
                continue
            if sure := certainty.of_shaped(text[start:end], test):
                yield Span(certainty.named(category, sure), start, end)


def _cues(folded: Folded) -> Iterator[tuple[int, int, str]]:
    for hit in _CUES.longest(folded.lower):
        if hit.meanings[0] != "none":
            yield hit.start, hit.end, hit.meanings[0]
    for found in _CAMEL_CUE.finditer(folded.cased):
        yield found.start(), found.end(), found.lastgroup or "password"


def _value_after(folded: Folded, at: int, kind: str) -> tuple[int, int] | None:
    if kind == "pin":
        return _pin(folded, at)
    if kind == "login":
        pair = _PAIR.match(folded.lower, at)
        return _first_secret(folded, pair.end(), kind, reach=0) if pair else None
    stated = _ASSIGNS.match(folded.lower, at) or _SAYS.match(folded.lower, at)
    if stated and (found := _stated(folded, stated.end(), kind)):
        return found
    if kind == "weak_password":
        return _first_secret(folded, stated.end() if stated else at, kind, reach=1)
    return _first_secret(folded, at, kind, reach=REACH)


def _pin(folded: Folded, at: int) -> tuple[int, int] | None:
    stated = _SAYS.match(folded.lower, at) or _OFFERS.match(folded.lower, at)
    found = _PIN.search(folded.lower, stated.end(), stated.end() + 24) if stated else None
    return found.span() if stated and found and found.start() - stated.end() <= 1 else None


def _stated(folded: Folded, at: int, kind: str) -> tuple[int, int] | None:
    """What follows "password is" or "password=". Here even a plain word can be the secret."""
    text = folded.cased
    quoted = _QUOTED.match(text, at)
    if kind == "passphrase" and not quoted and (words := _WORDS.match(text, at)):
        return words.span() if words[0].split()[0].lower() not in _STATES else None
    found = quoted or _TOKEN.match(text, at)
    if not found:
        return None
    start, end = found.span(found.lastindex or 0)
    value = text[start:end]
    if _PLACEHOLDER.fullmatch(value) or (not quoted and _CODE.match(text, at)):
        return None
    if kind in ("key", "weak_key", "weak_password"):
        assigned = text[at - 1] == "=" or bool(quoted)
        return (start, end) if _is_stated_key(value, kind, assigned=assigned) else None
    if quoted or text[at - 1] == "=" or _is_secret(value, kind):
        return start, end
    return _plain_password(folded, start, end)


def _is_stated_key(value: str, kind: str, *, assigned: bool) -> bool:
    if kind == "key" and ((assigned and len(value) >= 6) or _LETTERED.fullmatch(value)):
        return not _INFLECTED.fullmatch(value)
    return _is_secret(value, kind) or (kind == "weak_key" and bool(_NAMED_KEY.search(value)))


def _plain_password(folded: Folded, start: int, end: int) -> tuple[int, int] | None:
    """Tells "my password is sunshine" from "my password is wrong" and "a password is what you need"."""
    value = folded.lower[start:end]
    if len(value) < 4 or _describes(value) or _ORDINARY.fullmatch(value):
        return None
    if _CLAUSE_END.match(folded.lower, end):
        return start, end
    words = _WORDS.match(folded.lower, start)
    return words.span() if words and not any(word in _STATES for word in words[0].split()) else None


def _describes(word: str) -> bool:
    return word in _STATES or bool(_INFLECTED.fullmatch(word))


def _first_secret(folded: Folded, at: int, kind: str, *, reach: int) -> tuple[int, int] | None:
    """The first thing after a cue that no one would write but as a secret."""
    text = folded.cased
    first = _TOKEN.search(text, at, at + reach + 4)
    while first and first.start() <= at + reach:
        found = _TOKEN.match(text, first.start()) or first
        if _is_secret(found[0], kind) and _is_offered(folded, at, found, kind):
            return found.span()
        first = _TOKEN.search(text, found.end(), at + reach + 4)
    return None


def _is_offered(folded: Folded, at: int, found: re.Match[str], kind: str) -> bool:
    text, start = folded.lower, found.start()
    if _is_code(folded, found) or _NAMES_OTHER.search(text, at, start) or _YEAR.match(text, start):
        return False
    if _OFFERS.fullmatch(text, at, start) or (
        len(found[0]) >= 24 and start - at <= 12 and found[0].isalnum()
    ):
        return True
    if found[0].isdigit() or _NEW_SENTENCE.search(text, at, start) or kind == "weak_key":
        return any(offer.end() == start and offer[0].strip() for offer in _OFFERS.finditer(text, at, start))
    return any(map(str.isdigit, found[0])) or len(found[0]) >= 14 or not found[0].isalpha()


def _value_before(folded: Folded, at: int, kind: str) -> tuple[int, int] | None:
    """As in "hunter2 is my password"."""
    link = _LOOKS_BACK.search(folded.lower, max(0, at - 32), at)
    if not link or kind == "login":
        return None
    tokens = list(_TOKEN.finditer(folded.cased, max(0, link.start() - 200), link.start()))
    if not tokens or link.start() - tokens[-1].end() > 1:
        return None
    value = tokens[-1][0]
    secret = _PIN.fullmatch(value) if kind == "pin" else _is_secret(value, kind)
    return tokens[-1].span() if secret else None


def _used_before(folded: Folded, at: int, kind: str) -> tuple[int, int] | None:
    """As in "I use Tr0ub4dor&3 everywhere, is that a good password?". A loose link needs a high bar."""
    if kind not in ("password", "key", "weak_key", "login"):
        return None
    for found in _TOKEN.finditer(folded.cased, max(0, at - 2 * REACH), at):
        start, end = found.span()
        if at - end > REACH or not _MIXED.match(found[0]) or not _is_secret(found[0], kind):
            continue
        if kind == "login" and found[0].isalnum() and found[0].islower():
            continue
        used = _USES.search(folded.lower, max(0, start - 12), start)
        if used and not _NAMES_OTHER.search(folded.lower, max(0, start - 24), start):
            return start, end
    return None


def _alternative(folded: Folded, at: int, kind: str) -> Iterator[tuple[int, int]]:
    """The second secret of "changed it from A to B" and "it is A or B"."""
    link = _ANOTHER.match(folded.lower, at)
    found = _TOKEN.match(folded.cased, link.end()) if link else None
    if found and _is_secret(found[0], kind):
        yield found.span()


def _is_secret(value: str, kind: str) -> bool:
    if _PLACEHOLDER.fullmatch(value) or _ORDINARY.fullmatch(value.lower()):
        return False
    digits = sum(map(str.isdigit, value))
    humps = len(re.findall(r"[a-z][A-Z]", value))
    if kind == "key":
        return len(value) >= 10 and (digits > 0 or humps >= 4)
    if kind == "weak_key":
        return len(value) >= 16 and (3 <= digits < len(value) or humps >= 5) and value.count("/") <= 2
    if kind in ("weak_password", "login") and value.isdigit():
        return len(value) >= 6 and kind == "login"
    marked = digits > 0 or humps > 0 or bool(re.search(r"[@#$%^&*+~]|!.|[-_].+[-_]|[a-z]_[a-z]", value))
    return marked and len(value) >= (4 if value.isdigit() else 5)
