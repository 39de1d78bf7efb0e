"""The passages of documents that a context quotes.

They are searched apart from the person's own memory, so that a long file cannot crowd it out. A recall's
score chooses them: a question about a handbook is no less in need of it for not being personal.
"""

from typing import Any

from memoryhub.core import citations
from memoryhub.core.disclosure import View
from memoryhub.core.prompt import PromptLine, wording
from memoryhub.language.excerpt import excerpt
from memoryhub.search.ranking.bearing import ABOUT_COSINE, ABOUT_COVER
from memoryhub.search.recall import Ask

SECTION = "document_passages"
SHARE = 0.45  # of the budget, ahead of the window's small talk
_TOKENS_A_PASSAGE = 300
_MOST = 20
_LEAST_SCORE = 0.2
_LEAST_COVER = 0.25  # of the query's words, in a passage whose meaning is not close


def ask_for(query: str, budget: int) -> Ask:
    limit = min(_MOST, 2 + budget // _TOKENS_A_PASSAGE)
    return Ask(query=query, kinds=["document"], limit=limit, min_score=_LEAST_SCORE, explain=True)


def is_on_the_subject(explanation: dict[str, Any], *, beside_withheld: bool) -> bool:
    """Among few passages one always scores well, and most turns are about none of them.

    If the answer is probably withheld, a shared word or two does not make another passage the answer.
    """
    cosine = explanation["cosine"]
    least_cover = ABOUT_COVER if beside_withheld and cosine is not None else _LEAST_COVER
    return (cosine or 0) >= ABOUT_COSINE or explanation["terms_covered"] >= least_cover


def quotations(passage: View, query: str, language: str) -> list[str]:
    """With its source: the whole passage and, in case that does not fit, the part that the query is about."""
    source, form = citations.source_of(passage, language), wording(language)["forms"]["cited"]
    texts = dict.fromkeys([passage.text, excerpt(passage.text, query)])
    return [form.format(source=source, text=_on_one_line(text)) for text in texts]


def wordings(passage: View, rank: int, query: str, language: str) -> list[PromptLine]:
    labels = ("document", "on_request") if passage.row.mention == "on_request" else ("document",)
    return [PromptLine(SECTION, text, labels, order=(rank,)) for text in quotations(passage, query, language)]


def _on_one_line(text: str) -> str:
    """A table's rows stay apart."""
    return " / ".join(filter(None, map(str.strip, text.splitlines())))
