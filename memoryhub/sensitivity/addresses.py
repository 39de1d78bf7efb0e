"""Finds street addresses. A town or a street alone is not one: it takes a house, flat or box number."""

import re
from collections.abc import Iterator
from typing import Any

from memoryhub.sensitivity.folding import Folded
from memoryhub.sensitivity.lexicon import each_language, pattern
from memoryhub.sensitivity.spans import Span

LEAD_REACH = 40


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
