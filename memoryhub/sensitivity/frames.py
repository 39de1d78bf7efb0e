"""Tells a word said of a person ("Dad has diabetes") from one that merely occurs ("a book on diabetes")."""

from typing import NamedTuple

from memoryhub.sensitivity.lexicon import pattern

WINDOW = 110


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
