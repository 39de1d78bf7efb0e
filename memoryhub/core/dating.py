"""When words were said, by the speaker's clock, and which days "next week" and "昨天" then meant."""

from collections.abc import Iterable
from datetime import UTC, date, datetime, timedelta
from uuid import UUID

from django.utils import timezone

from memoryhub.core import people, records
from memoryhub.core.actors import Actor
from memoryhub.core.disclosure import View
from memoryhub.core.models import Kind, Link
from memoryhub.core.outline import Item
from memoryhub.core.people import Subject
from memoryhub.core.prompt import wording
from memoryhub.core.records import local_time
from memoryhub.language import Language, language_for
from memoryhub.language.dates import DateMention, find_dates
from memoryhub.runtime import memo

_ANOTHER_TIME = timedelta(days=800)
_GRACE = timedelta(days=7)
_MOST_DATES = 3
# A day or a month in these comes round again, or is a name.
_TIMELESS = ("birthday", "anniversary", "habit", "name", "nickname", "pet_name")


def relative_dates(text: str, said_at: datetime) -> list[DateMention]:
    """The dates in the text that would mean other days if it had been said at another time."""
    return _relative_dates(text, said_at, said_at.utcoffset())


@memo.by_hash
def _relative_dates(text: str, said_at: datetime, offset: timedelta | None) -> list[DateMention]:
    """The same turns are dated before every reply. `offset` tells apart one moment in two zones."""
    mentions = find_dates(text, said_at)
    fixed = find_dates(text, said_at + _ANOTHER_TIME) if mentions else []
    return [mention for mention in mentions if mention not in fixed]


def with_dates(
    text: str, said_at: datetime, now: datetime, language: Language, *, under_its_day: bool = False
) -> str:
    """The text as it was, and then its relative dates. `under_its_day`: a heading already dates "today"."""
    forms = wording(language)["forms"]
    notes = []
    for mention in relative_dates(text, said_at)[:_MOST_DATES]:
        first, last = mention.first.date(), (mention.last - timedelta(days=1)).date()
        if not (under_its_day and first == last == said_at.date()):
            form = forms["passed"] if _has_passed(mention, said_at, now) else forms["date"]
            notes.append(form.format(words=text[mention.start : mention.end], days=_days(first, last)))
    return forms["dated"].format(text=text, notes="; ".join(dict.fromkeys(notes))) if notes else text


def is_overdue(text: str, said_at: datetime, now: datetime) -> bool:
    """Whether the text names days to act by, and all of them lie over a week back."""
    due = [mention for mention in find_dates(text, said_at) if mention.last > said_at]
    return bool(due) and all(mention.last + _GRACE <= now for mention in due)


def _has_passed(mention: DateMention, said_at: datetime, now: datetime) -> bool:
    """Whether it was still to come when it was said, and is over now."""
    return said_at < mention.first and mention.last <= now


def _days(first: date, last: date) -> str:
    is_whole_months = first.day == 1 and (last + timedelta(days=1)).day == 1
    if is_whole_months and first.year == last.year and (first.month, last.month) == (1, 12):
        return str(first.year)
    if is_whole_months:
        start, end = f"{first:%Y-%m}", f"{last:%Y-%m}"
    else:
        start, end = first.isoformat(), last.isoformat()
    if start == end:
        return start
    if first.year == last.year and not is_whole_months:
        end = f"{last:%m-%d}"
    return f"{start}..{end}"


def may_have_dates(view: View) -> bool:
    return view.row.kind == Kind.FACT and not view.withheld and view.as_fact.key not in _TIMELESS


def dated_text(actor: Actor, view: View) -> str:
    """A fact as a sentence with its dates. Any other memory, as it is."""
    if not may_have_dates(view):
        return view.text
    return dated_fact(actor, view, view.text, language_for(view.as_fact.language))


def dated_fact(actor: Actor, view: View, sentence: str, language: Language) -> str:
    fact = view.as_fact
    if not may_have_dates(view) or not find_dates(sentence, view.row.occurred_at):
        return sentence
    said_at = fact.said_at or local_time(view.row, view.fields)
    if fact.session_id and not fact.at and not view.shared:
        said_at = SaidTimes(people.get_or_404(actor, view.row.person_id), [view]).of(view)
    return with_dates(sentence, said_at, timezone.now(), language)


class SaidTimes:
    """Local times of facts and episodes. For one that stores none, it is read from the source turns."""

    def __init__(self, subject: Subject, views: Iterable[View]) -> None:
        facts, turns = [], set()
        for view in views:
            if may_have_dates(view) and not view.as_fact.at and find_dates(view.text, view.row.occurred_at):
                facts.append(view.id)
            elif view.row.kind == Kind.EPISODE:
                outline = view.outline
                turns.update(outline.sources[:1])
                for item in outline.items():
                    if find_dates(f"{item.text}\n{item.reason}", view.row.occurred_at):
                        turns.update(item.sources[:1])
        self._source_of: dict[UUID, UUID] = {}
        if facts:
            links = Link.objects.filter(derived__in=facts).order_by("source__occurred_at")
            self._source_of = dict(links.values_list("derived", "source"))
        ids = [*map(UUID, turns), *self._source_of.values()]
        sources = records.load(subject, subject.memories.filter(id__in=ids)) if ids else []
        self._times = {str(each.row.id): local_time(each.row, each.fields) for each in sources}

    def day_of(self, episode: View) -> str:
        sources = episode.outline.sources
        begun = self._times.get(sources[0]) if sources else None
        return episode.row.occurred_at.astimezone(begun.tzinfo if begun else UTC).date().isoformat()

    def of(self, view: View, item: Item | None = None) -> datetime:
        """`item` is a line of the episode `view`."""
        if view.row.kind == Kind.FACT and (said_at := view.as_fact.said_at):
            return said_at
        source = item.sources[0] if item and item.sources else str(self._source_of.get(view.id))
        return self._times.get(source) or local_time(view.row, view.fields)
