"""What a person tells the assistant to do with its memory: remember, forget, and standing instructions."""

from collections.abc import Iterator

from memoryhub.core.catalogue import KEYS, SELF, normalise_key
from memoryhub.facts.extraction.matching import after_fillers, first_match, relative
from memoryhub.facts.extraction.source import Sentence, clauses
from memoryhub.facts.extraction.statements import ForgetRequest, Statement

MAX_NOTE = 500


def instructions(sentence: Sentence) -> Iterator[Statement]:
    """ "Always answer in Chinese". An instruction runs to the end of its sentence."""
    text, end = sentence.text, _end(sentence)
    if sentence.grammar.cues["not_instructing"].search(text):
        return
    for clause in clauses(sentence):
        if match := first_match(
            sentence, sentence.grammar.rules["command"], after_fillers(sentence, clause), end
        ):
            quote = sentence.as_sent(clause.start, end)
            for each in match.filled:
                value = sentence.as_sent(each.value.start, each.value.end)
                yield Statement(each.key, value[:MAX_NOTE], quote)
            return


def to_remember(sentence: Sentence) -> tuple[int, int] | None:
    """The part of the sentence that the person asks to have remembered."""
    cues, text = sentence.grammar.cues, sentence.text
    if found := cues["remember"].search(text):
        return (found.end(), _end(sentence)) if found.end() < _end(sentence) else None
    found = cues["remember_after"].search(text)
    return (0, found.start()) if found and found.start() else None


def note(sentence: Sentence, start: int, end: int) -> Iterator[Statement]:
    """What was to be remembered and fits no key, in the person's words."""
    if not sentence.grammar.cues["not_a_note"].search(sentence.text[start:]):
        value = sentence.as_sent(start, end)[:MAX_NOTE]
        yield Statement("note", value, sentence.original, requested=True)


def to_forget(sentence: Sentence) -> tuple[int, int] | None:
    found = sentence.grammar.cues["forget"].search(sentence.text)
    if not found:
        return None
    return next(found.span(name) for name, words in found.groupdict().items() if words)


def forget_request(sentence: Sentence, start: int, end: int) -> ForgetRequest:
    """For words that state no fact: "my address", "where I live", "what I said about Quillon"."""
    grammar, text = sentence.grammar, sentence.text
    owned = grammar.cues["owned"].fullmatch(text, start, end)
    if owned and (key := normalise_key(owned["what"])) in KEYS:
        return ForgetRequest(relative(sentence, owned["relation"]).about if owned["relation"] else SELF, key)
    for key, source in grammar.data["forgettable"].items():
        if grammar.compile(source).fullmatch(text, start, end):
            return ForgetRequest(SELF, key)
    return ForgetRequest(words=sentence.as_sent(*(owned.span("what") if owned else (start, end))))


def _end(sentence: Sentence) -> int:
    closing = sentence.grammar.cues["closing"].search(sentence.text)
    return closing.start() if closing else len(sentence.text)
