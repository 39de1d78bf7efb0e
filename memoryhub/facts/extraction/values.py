"""Reads one value: where it ends, and whether it is the kind of thing that its slot takes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from memoryhub.facts.extraction.grammar import Grammar, ValueType
from memoryhub.language import words
from memoryhub.language.words import Span


@dataclass(frozen=True, slots=True)
class Value:
    start: int
    end: int
    key: str | None = None  # Set when the value shows its key: Vim is an editor, Linux a system.


def read_value(grammar: Grammar, kind: ValueType, text: str, start: int, end: int) -> Value | None:
    """The value that begins at `start`. It may stop short of `end`."""
    if kind.reject and kind.reject.match(text, start, end):
        return None
    first = start
    if kind.skip and (skipped := kind.skip.match(text, start, end)):
        start = skipped.end()
    if kind.shape:
        shaped = kind.shape.match(text, start, end)
        if not shaped or (kind.person and not grammar.tagger.is_person(shaped[0])):
            return None
        return Value(*shaped.span())
    formed = kind.form and kind.form.match(text, start, end)
    worded = None
    if not grammar.cues["pointing"].match(text, start, end):
        worded = _by_words(grammar, kind, text, (first, start), end)
    return Value(*formed.span()) if formed and (not worded or worded.end < formed.end()) else worded


def run_on(grammar: Grammar, kind: ValueType, text: str, value: Value, end: int) -> Value | None:
    """The value with the words that limit it: "laptops" "with touchscreens". None if it needs more."""
    if not kind.runs_to:
        return value
    stop = kind.runs_to.search(text, value.end, end)
    end = stop.start() if stop else end
    phrase, added = text[value.start : end], text[value.end : end]
    if len(phrase) > grammar.language.longest["phrase"] or grammar.cues["not_a_limit"].search(added):
        return None
    described = (word for word in phrase.split() if grammar.says_something(word))
    if kind.activity and all(map(grammar.tagger.is_adjective, described)):
        return None  # "Tofu I like fried."
    return replace(value, end=end) if added.strip() else value


def _by_words(grammar: Grammar, kind: ValueType, text: str, starts: Span, end: int) -> Value | None:
    """`starts` are the positions before and after what the type skips."""
    first, start = starts
    active = kind.activity and any(grammar.cues["activity"].match(text, at, end) for at in (first, start))
    long = kind.long or active
    phrase = _Phrase(grammar, text, _words(grammar, kind, text, start, end, long=long))
    count = phrase.accepted(kind) if phrase.spans else 0
    if not count or words.listed(grammar.language, kind.unless, phrase.words(0, count)):
        return None
    keys: Iterator[str] = (key for name, key in kind.sort.items() if phrase.contains((name,), count))
    if words.listed(grammar.language, ("tools",), phrase.words(0, count)):
        keys = iter(())  # 华为云 is no phone.
    kept = kind.keep and kind.keep.fullmatch(text, first, start)
    return Value(first if kept else phrase.spans[0][0], phrase.spans[count - 1][1], next(keys, None))


def _words(grammar: Grammar, kind: ValueType, text: str, start: int, end: int, *, long: bool) -> list[Span]:
    stop = grammar.cues["long_stop" if long else "stop"]
    spans = grammar.tagger.cut(text, start, end, stop)
    while spans and grammar.cues["loose_end"].fullmatch(text, *spans[-1]):
        spans.pop()
    closed = bool(kind.head or kind.proper)
    most = grammar.language.longest["long_value" if long else "value"]
    return spans if closed or len(spans) <= most else []


@dataclass(frozen=True)
class _Phrase:
    grammar: Grammar
    text: str
    spans: list[Span]

    def words(self, first: int, count: int) -> str:
        return self.text[self.spans[first][0] : self.spans[count - 1][1]]

    def accepted(self, kind: ValueType) -> int:
        """How many words make up the value, or 0."""
        total = len(self.spans)
        if not (kind.head or kind.has or kind.ending or kind.proper):
            return total if self._says_something(kind) else 0
        longest = min(total, self.grammar.language.longest["value"])
        known = next((count for count in range(longest, 0, -1) if self._ends_as(kind, count)), 0)
        if known and kind.whole and known < total and self._is_noun(known):
            known = 0  # "A cat problem" is no cat.
        if self.contains(kind.has, longest) and self._says_something(kind):
            known = longest
        return max(known, self._name_length(kind, longest) if kind.proper else 0)

    def contains(self, lists: tuple[str, ...], count: int) -> bool:
        return any(self._ends_in(lists, last) for last in range(1, count + 1)) if lists else False

    def _ends_in(self, lists: tuple[str, ...], count: int) -> bool:
        language = self.grammar.language
        endings = [self.words(first, count) for first in range(count)]
        if not language.spaced and not endings[-1].isascii():  # The tagger takes 园林设计 for one word.
            endings += [endings[-1][cut:] for cut in range(2, len(endings[-1]) - 1)]
        return any(words.listed(language, lists, ending) for ending in endings)

    def _is_noun(self, index: int) -> bool:
        if not self.grammar.language.spaced and self._ends_in(("vague",), index + 1):
            return False
        return self.grammar.tagger.is_noun(self.words(index, index + 1))

    def _ends_as(self, kind: ValueType, count: int) -> bool:
        if kind.exact:
            return words.listed(self.grammar.language, kind.head, self.words(0, count))
        if self.grammar.cues["not_a_modifier"].search(self.words(0, count)):
            return False
        if kind.ending and kind.ending.search(self.words(0, count)):
            return not self._ends_in(("false_friends",), count)
        return self._ends_in(kind.head, count)

    def _says_something(self, kind: ValueType) -> bool:
        total, language = len(self.spans), self.grammar.language
        whole = self.words(0, total)
        if words.listed(language, ("vague",), whole) or self.grammar.cues["not_a_value"].search(whole):
            return False
        if self.grammar.tagger.is_cut_off([self.text[start:end] for start, end in self.spans]):
            return False
        if kind.long:
            return total > 1 or not self._ends_in(("vague", "bare_verbs"), total)
        if words.listed(language, ("bare_verbs",), whole):
            return False
        if self._ends_in(("vague",), total) and not self.grammar.cues["style"].match(whole):
            return False
        return self.grammar.tagger.names_a_thing(whole, self.words(total - 1, total))

    def _name_length(self, kind: ValueType, longest: int) -> int:
        count = 0
        while count < longest and self._is_name(kind, count):
            count += 1
        while count and self.words(count - 1, count) in ("of", "&", "de", "upon"):
            count -= 1
        if count and words.listed(self.grammar.language, ("not_names",), self.words(0, count)):
            return 0
        return count

    def _is_name(self, kind: ValueType, index: int) -> bool:
        first_word = self.words(0, 1) if index else None
        return self.grammar.tagger.is_name(self.words(index, index + 1), first_word, kind.proper)
