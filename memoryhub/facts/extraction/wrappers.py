"""Takes out of a message what has the shape of someone else's words, and parts the speakers in it.

Text that is pasted with no such shape is left to the learned reader.
"""

import re
from functools import cache

from memoryhub.core.prompt import strip_recalled
from memoryhub.language import LANGUAGES

_CODE_OR_QUOTED_MAIL = re.compile(r"```.*?(?:```|\Z)|^[ \t]*>[^\n]*", re.DOTALL | re.MULTILINE)
_TAG = re.compile(r"<([A-Za-z][\w-]{2,40})(?: [^<>]{0,400})?>")
# An agent may put the person's own words in a tag of one of these names.
_OWN_TAG = re.compile(
    r"(?:user|human)[_-]?(?:query|message|input|prompt|request)?|query|question|task|request"
)
_SPEAKER = re.compile(r"^[\[【]([^\W\d_][\w .'-]{0,31})[\]】][:：][ \t]*(?!https?:)", re.MULTILINE)
_MOST_TAGS = 200


def unwrapped(text: str) -> str:
    """Line breaks stand in for what is taken out, so no sentence reaches across it."""
    text = _without_blocks(_CODE_OR_QUOTED_MAIL.sub(_blank, strip_recalled(text)))
    if mail := _pattern("forwarded", "{}").search(text):
        text = text[: mail.start()]
    text = _pattern("heading", r"(?:{})[^\n]*(?:\n[^\n]+)*").sub(_without_heading, text)
    if _pattern("assistant", "^(?:{})[:：]").search(text):
        text = _pattern("person assistant", "^(?:{})[:：].*").sub(_blank, text)
    return text


def by_speaker(text: str) -> list[tuple[str | None, str]]:
    """The parts of a message that opens "[Bram]: …", each with its speaker. Any other message is one part."""
    tags = [tag for tag in _SPEAKER.finditer(text) if _is_a_name(tag[1])]
    if not tags or text[: tags[0].start()].strip():
        return [(None, text)]
    ends = [*(tag.start() for tag in tags[1:]), len(text)]
    return [(tag[1].strip(), text[tag.end() : end]) for tag, end in zip(tags, ends, strict=True)]


def _is_a_name(word: str) -> bool:
    return not _pattern("person assistant not_a_speaker", "{}").fullmatch(word)


def _without_heading(found: re.Match[str]) -> str:
    """If a heading's own line says something, or it has one line under it, what follows is the person's."""
    heading, *lines = found[0].split("\n")
    kept = lines if not heading.rstrip().endswith((":", "：", "]", "】")) else lines[1:]
    return "\n" + "\n".join(kept)


def _without_blocks(text: str) -> str:
    position = 0
    for _ in range(_MOST_TAGS):
        tag = _TAG.search(text, position)
        if tag is None:
            break
        closing = f"</{tag[1]}>"
        position, end = tag.end(), text.find(closing, tag.end())
        if end >= 0:
            inside = text[tag.end() : end] if _OWN_TAG.fullmatch(tag[1].lower()) else ""
            text, position = f"{text[: tag.start()]}\n{inside}\n{text[end + len(closing) :]}", tag.start()
    return text


def _blank(found: re.Match[str]) -> str:
    return "\n"


@cache
def _pattern(names: str, form: str) -> re.Pattern[str]:
    tables = [language.data("statements")["wrappers"] for language in LANGUAGES]
    sources = [source for table in tables for name in names.split() for source in table[name]]
    return re.compile(form.format("|".join(sources)), re.IGNORECASE | re.MULTILINE)
