"""Words facts, episodes and messages as lines of the prompt."""

from collections.abc import Collection, Iterator
from datetime import UTC, timedelta

from django.utils import timezone

from memoryhub.rules.episodes.outline import Item, Outline
from memoryhub.rules.excerpt import excerpt
from memoryhub.rules.language import Language
from memoryhub.rules.prompt import Entry, strip_recalled, wording
from memoryhub.rules.topics import keywords
from memoryhub.services.base.disclosure import View

_LEADING = {"decisions": "decision", "open_questions": "open_question", "todos": "todo"}
_TRAILING = {"rejected": "rejected", "pitfalls": "pitfall"}


def fact(view: View, section: str, query: str = "", *, faded: bool = False) -> Entry:
    return Entry(
        section,
        excerpt(view.text, query),
        (view.row.origin, *(("faded",) if faded else ()), *_mention(view)),
        order=(view.row.created_at, view.id),
    )


def message(view: View, query: str, language: Language) -> Entry | None:
    """None if it holds nothing but our own prompt, sent back."""
    text = strip_recalled(view.text).strip()
    if not text:
        return None
    words, row = wording(language), view.row
    speaker = words["roles"][row.role]
    if name := view.fields.get("name"):
        speaker = name if row.role == "user" else f"{speaker} {name}"
    outdated = ("outdated",) if row.valid_to and row.valid_to <= timezone.now() else ()
    line = words["forms"]["said"].format(speaker=speaker, text=excerpt(text, query))
    order = (row.occurred_at, str(row.session_id), row.position)
    return Entry("earlier_messages", line, (*outdated, *_mention(view)), _day(view), order)


def episode(
    view: View, rank: int, language: Language, in_window: Collection[str]
) -> tuple[list[Entry], list[Entry]]:
    """Its heading and what an agent needs to resume; then what is good to know besides."""
    outline = Outline.from_fields(view.fields)
    forms = wording(language)["forms"]

    def lines(labels: dict[str, str]) -> Iterator[tuple[str, Item]]:
        return ((label, item) for part, label in labels.items() for item in reversed(outline[part]))

    adds_to_title = keywords(outline.goal.text) - keywords(outline.title.text)
    goal = [("goal", outline.goal)] if adds_to_title else []
    heading = forms["task"].format(title=outline.title.text, day=_day(view))
    leading = [Entry("resumed_task", heading, ("task", *_mention(view)), order=(rank, 0))]
    trailing: list[Entry] = []
    for place, (label, item) in enumerate([*lines(_LEADING), *goal, *lines(_TRAILING)], 1):
        if (
            item.text
            and not item.done
            and not (item.sources and all(each in in_window for each in item.sources))
        ):
            text = (
                forms["reason"].format(text=_stopped(item.text, language), reason=item.reason)
                if item.reason
                else item.text
            )
            entry = Entry("resumed_task", text, (label,), order=(rank, place))
            (leading if label in _LEADING.values() else trailing).append(entry)
    return leading, trailing


def _stopped(text: str, language: Language) -> str:
    return text if text.endswith(tuple(".!?。！？")) else text + wording(language)["forms"]["stop"]


def _mention(view: View) -> tuple[str, ...]:
    return (view.row.mention,) if view.row.mention in ("free", "on_request") else ()


def _day(view: View) -> str:
    local = view.row.occurred_at.astimezone(UTC) + timedelta(minutes=view.fields.get("utc_offset", 0))
    return local.date().isoformat()
