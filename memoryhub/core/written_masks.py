"""Tells when an edit was made to a mask, and would store what is left of it in place of the real value.

Only what the writer was shown is compared, so a refusal never confirms a guess at the hidden value.
"""

import re
from collections import Counter
from collections.abc import Sequence

from memoryhub.core.bodies import Mark, mask_of, masked_text
from memoryhub.core.leaves import Leaf
from memoryhub.sensitivity.folding import fold

_EMPHASIS = re.compile(r"(?<![A-Za-z0-9*])(\*{1,3})(?=[^\s*])([^*\n]{1,200})(?<=[^\s*])\1(?![A-Za-z0-9*])")
_RULER = re.compile(r"(?<=\n)\*{3}(?=\n)")
# Three stars or more; or fewer, where they stand as a mask's do: **0124, 139**0987, a*@example.com.
_STARS = re.compile(
    r"\*{3,}|(?<![A-Za-z0-9*)\]])\*{1,2}(?=\d\d)|(?<=\d{3})\*{1,2}(?=\d{4})|\*{1,2}(?=@)|^\*+$"
)
_GAP = re.compile(r"\[(?:…|\.{3})\]?|(?:…|\.{3})\]")
_BESIDE = re.compile(r"[A-Za-z0-9@.]{0,40}")
_SHORTEST_REMAINDER = 2


def adds_stars(texts: Sequence[str], stored: Sequence[str]) -> bool:
    """Whether `texts` hold a run of stars that `stored` does not. Full-width stars and bullets count too."""
    return bool(_star_runs(texts) - _star_runs(stored))


def adds_a_gap(texts: Sequence[str], stored: Sequence[str]) -> bool:
    """The same for `[…]`, which stands for what may not be mentioned."""
    return sum(len(_GAP.findall(text)) for text in texts) > sum(len(_GAP.findall(text)) for text in stored)


def deletes_stars(texts: Sequence[str], stored: Sequence[Leaf], hidden: Sequence[Mark]) -> bool:
    """Whether a text is what a masked leaf showed, less its stars: `Call 0123` for `Call ****0123`."""
    by_leaf: dict[int, list[Mark]] = {}
    for mark in hidden:
        by_leaf.setdefault(mark.leaf, []).append(mark)
    written = {_signs(text) for text in texts}
    for number, marks in by_leaf.items():
        leaf = stored[number]
        masks = [mask_of(leaf.text, mark) for mark in marks]
        if all(len(_signs(mask)) < _SHORTEST_REMAINDER for mask in masks):
            continue  # Deleting a mask that shows nothing deletes the value, as the writer means to.
        shown = masked_text(leaf.text, marks)
        if _signs(shown) in written:
            return True
        if leaf.field == "value" and masks == [shown] and len(texts) == 1 and _is_remainder(texts[0], shown):
            return True
    return False


def _is_remainder(text: str, mask: str) -> bool:
    """Whether `text` is one end of `mask`, or just as many digits as it shows: `0124` for `****0123`."""
    written, visible = _signs(text), _signs(mask)
    if written.isdigit() and visible.isdigit() and len(written) == len(visible):
        return True
    return bool(written) and written in map(_signs, mask.split("*"))


def _star_runs(texts: Sequence[str]) -> Counter[str]:
    """Each run with what follows it, so that `****0124` is not taken for a stored `****1111`."""
    runs: Counter[str] = Counter()
    for text in texts:
        plain = _EMPHASIS.sub(r"\2", _RULER.sub("", fold(text).cased.strip()))
        for found in _STARS.finditer(plain):
            beside = _BESIDE.match(plain, found.end())
            runs[found[0] + (beside[0].rstrip(".") if beside else "")] += 1
    return runs


def _signs(text: str) -> str:
    """Its letters and digits."""
    return "".join(filter(str.isalnum, fold(text).lower))
