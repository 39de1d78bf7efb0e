"""How an outline changes: written again, added to or edited; and which earlier one a task carries on."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from memoryhub.core.outline import CLOSABLE, PARTS, Item, Outline, distinct
from memoryhub.episodes.summarising.changes import still_retired
from memoryhub.language import topics

_SAME_TOPIC = 0.3  # of the shorter heading's keywords
_AGEING = 0.3  # how much less likely each older episode is to be meant
_SETTLES = 0.5  # of an open question's keywords


def superseded(old: Outline, new: Outline) -> Outline:
    """`new`, keeping what someone wrote or ticked off in `old`."""
    new = still_retired(old, new)
    kept = replace(
        new,
        title=old.title if old.title.edited else new.title,
        goal=old.goal if old.goal.edited else new.goal,
    )
    for part in PARTS:
        own = [item for item in old[part] if item.edited]
        fresh = [
            _ticked_as(item, old[part]) for item in new[part] if not any(_same(item, each) for each in own)
        ]
        kept = kept.with_part(part, [*fresh, *own])
    return kept


def extended(old: Outline, more: Outline) -> Outline:
    """One outline for two stretches of the same task."""
    parts = {
        part: distinct([*old[part], *(_ticked_as(item, old[part]) for item in more[part])]) for part in PARTS
    }
    return replace(headed(old, more), parts=parts)


def headed(outline: Outline, spare: Outline | None) -> Outline:
    """With the title and goal of `spare` where its own are missing."""
    if spare is None:
        return outline
    return replace(
        outline,
        title=outline.title if outline.title.text else spare.title,
        goal=outline.goal if outline.goal.text else spare.goal,
    )


def edited(stored: Outline, shown: Outline, changes: Mapping[str, Any]) -> Outline:
    """Applies an edit made to `shown`, the masked copy. A line sent back as shown keeps what was masked."""
    heads = {
        name: replace(getattr(stored, name), text=changes[name], edited=True)
        for name in ("title", "goal")
        if name in changes and changes[name] != getattr(shown, name).text
    }
    parts = {
        part: _edited_part(stored[part], shown[part], changes[part]) for part in PARTS if part in changes
    }
    return replace(stored, parts={**stored.parts, **parts}, **heads)


def _edited_part(stored: Sequence[Item], shown: Sequence[Item], lines: Sequence[Any]) -> tuple[Item, ...]:
    pairs = list(zip(stored, shown, strict=True))
    return tuple(_edited_line(Item.from_field(line), pairs) for line in lines)


def _edited_line(line: Item, pairs: Sequence[tuple[Item, Item]]) -> Item:
    for stored, shown in pairs:
        if shown.text == line.text:
            if shown.reason != line.reason:
                stored = replace(stored, reason=line.reason, edited=True)
            return stored if stored.done == line.done else replace(stored, done=line.done, closed_by="")
    # A reworded line still tells what its turns said, so it must go when they are forgotten.
    like = next((stored for stored, shown in pairs if _share(line.text, shown.text) >= _SETTLES), Item(""))
    return Item(line.text, like.sources, line.reason, like.reason_sources, line.done, edited=True)


def affinity(later: Outline, earlier: Outline) -> float:
    """Above zero if the later task is on the earlier one's topic; the more so, the higher."""
    heading = topics.keywords(f"{later.title.text} {later.goal.text}")
    if topics.resumes(later.goal.text):
        heading = topics.resumed_topic(later.goal.text)
    earlier_heading = topics.keywords(f"{earlier.title.text} {earlier.goal.text}")
    shared = len(heading & topics.keywords(earlier.text))
    enough = min(2, len(heading)) if topics.resumes(later.goal.text) else 2
    share = shared / max(1, min(len(heading), len(earlier_heading)))
    return share if shared >= enough and share >= _SAME_TOPIC else 0.0


def returns_to(words: frozenset[str], earlier: Outline, *, alike: bool) -> bool:
    """Whether a query with these keywords takes the task up again. `alike`: they are close in meaning."""
    if not (earlier["decisions"] or earlier.status == "open"):
        return False
    heading = words & topics.keywords(f"{earlier.title.text} {earlier.goal.text}")
    shared = {word for word in words & topics.keywords(earlier.text) if len(word) > 1}
    return alike or len(shared) + bool(heading & shared) >= max(2, len(words) * _SAME_TOPIC * 2)


def most_resumable(outlines: Sequence[Outline]) -> int:
    """Which of these, newest first, "that plan" means: unfinished work before a chat that led nowhere."""

    def weight(index: int) -> tuple[float, int]:
        outline = outlines[index]
        substance = bool(outline["decisions"]) + (outline.status == "open")
        return (substance > 0) * 2 + substance - index * _AGEING, -index

    return max(range(len(outlines)), key=weight)


def ticked(outline: Outline, *, done: bool, only: tuple[str, int] | None = None) -> Outline:
    for part in CLOSABLE:
        items = [
            replace(item, done=done, closed_by="")
            if only in (None, (part, at)) and item.done != done
            else item
            for at, item in enumerate(outline[part])
        ]
        outline = outline.with_part(part, items)
    return outline


def _share(one: str, other: str) -> float:
    ours, theirs = topics.keywords(one), topics.keywords(other)
    return len(ours & theirs) / max(1, min(len(ours), len(theirs)))


def _same(one: Item, other: Item) -> bool:
    return one.text == other.text or (
        bool(set(one.sources) & set(other.sources)) and _share(one.text, other.text) >= _SETTLES
    )


def _ticked_as(item: Item, old: Sequence[Item]) -> Item:
    ticked = next((each for each in old if each.done and _same(item, each)), None)
    return replace(item, done=True, closed_by=ticked.closed_by) if ticked else item
