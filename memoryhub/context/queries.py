"""Makes a query of a turn, for a request that sends none."""

from memoryhub import shapes
from memoryhub.core.disclosure import View
from memoryhub.core.prompt import strip_recalled

_LONGEST = 1_000  # characters


def of_turn(view: View) -> str:
    return of_words(strip_recalled(shapes.words(view.fields.get("content"))).strip())


def of_words(words: str) -> str:
    """A long turn is mostly something pasted, with the person's own words at either end."""
    return words if len(words) <= _LONGEST else f"{words[: _LONGEST // 2]} {words[-_LONGEST // 2 :]}"
