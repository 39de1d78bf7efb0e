"""Finds street addresses. A town or a street alone is not one: it takes a house, flat or box number."""

import re
from collections.abc import Iterator

from memoryhub.sensitivity.folding import Folded
from memoryhub.sensitivity.lexicon import in_language, pattern
from memoryhub.sensitivity.spans import Span

LEAD_REACH = 40

_EN, _ZH = in_language("addresses", "en"), in_language("addresses", "zh")
_DIGIT = re.compile(r"[0-9]")
_CORES = [pattern(source, _EN["parts"]) for source in _EN["cores"]]
_CUE, _ANNOUNCED, _LEAD, _TAIL = (
    pattern(_EN[key], _EN["parts"]) for key in ("cue", "announced", "lead", "tail")
)
_ZH_CORE, _ZH_LEAD, _ZH_BOUNDARY = (pattern(_ZH[key], _ZH["parts"]) for key in ("core", "lead", "boundary"))


def find_addresses(folded: Folded) -> Iterator[Span]:
    if _DIGIT.search(folded.cased):
        yield from _latin(folded.cased)
    if not folded.lower.isascii():
        yield from _chinese(folded.lower)


def _latin(text: str) -> Iterator[Span]:
    """Grow each street line to take in the numbers before it and the town and postcode after it."""
    cores = [found for core in _CORES for found in core.finditer(text)]
    cores += filter(None, (_ANNOUNCED.match(text, cue.end()) for cue in _CUE.finditer(text)))
    for core in cores:
        lead = _LEAD.search(text, max(0, core.start() - LEAD_REACH), core.start())
        tail = _TAIL.match(text, core.end())
        yield Span("address", (lead or core).start(), (tail or core).end())


def _chinese(text: str) -> Iterator[Span]:
    """Chinese has no spaces, so the names before a number reach back to the last word that is no name."""
    for core in _ZH_CORE.finditer(text):
        lead = _ZH_LEAD.search(text, max(0, core.start() - LEAD_REACH), core.start())
        start = (lead or core).start()
        for boundary in _ZH_BOUNDARY.finditer(text, start, core.start()):
            start = boundary.end()
        yield Span("address", start, core.end())
