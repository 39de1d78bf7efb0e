"""Notes: what the speaker says lastingly of themselves, when no key fits it.

Most first-person sentences are chatter, so a clause must have a form that marks a habit or a standing
state, and must make sense outside its conversation.
"""

from collections.abc import Iterator, Sequence

from memoryhub.facts.extraction.clauses import Clause, clauses
from memoryhub.facts.extraction.source import Sentence
from memoryhub.facts.extraction.statements import Statement
from memoryhub.facts.extraction.subjects import after_fillers, relative_at


def notes(sentence: Sentence, found: Sequence[Statement]) -> Iterator[Statement]:
    """A note for each habit or lasting state that no key fits, such as "I swim on Fridays".

    `found` is what the rules have read in the sentence. A clause that gave any of it gives no note.
    """
    if sentence.grammar.cues["hedge"].search(sentence.text):
        return
    every = clauses(sentence)
    for before, clause, following in zip([None, *every], every, [*every[1:], None], strict=False):
        start = _start(sentence, before, clause)
        said = sentence.as_sent(start, clause.end)
        cut_short = following is not None and not following.joiner
        if not cut_short and _is_lasting(sentence, clause, start) and not _is_read(said, found):
            yield Statement("note", said, said)


def _start(sentence: Sentence, before: Clause | None, clause: Clause) -> int:
    """ "Every Friday" stands apart from the clause that it belongs to."""
    if before and sentence.grammar.cues["how_often"].fullmatch(sentence.text, before.start, before.end):
        return before.start
    return after_fillers(sentence, clause)


def _is_lasting(sentence: Sentence, clause: Clause, start: int) -> bool:
    grammar, text = sentence.grammar, sentence.text[start : clause.end]
    return bool(
        clause.asserted
        and len(text) <= grammar.language.longest["note"]
        and grammar.cues["lasting"].match(text)
        and not grammar.cues["passing"].search(text)
        and not relative_at(sentence, start, clause)
    )


def _is_read(said: str, found: Sequence[Statement]) -> bool:
    return any(said in each.quote or each.quote in said for each in found if not each.ends)
