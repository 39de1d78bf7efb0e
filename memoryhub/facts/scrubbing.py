"""Takes words out of a memory's fields."""

from collections.abc import Iterable

from memoryhub.core.bodies import GAP
from memoryhub.core.leaves import Fields, Leaf, rewritten, spliced, whole_words


def scrubbed(fields: Fields, texts: Iterable[str]) -> Fields:
    """A copy of `fields` with a gap in the place of each of `texts`."""
    texts = list(texts)

    def scrub(leaf: Leaf) -> str:
        if not leaf.label:
            return leaf.text
        return spliced(leaf.text, ((*at, GAP) for text in texts for at in whole_words(text, leaf.text)))

    return rewritten(fields, scrub)
