"""Turns an outline into a stored episode, and keeps it true to its turns. All inside `people.lock`."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import Any
from uuid import UUID

from memoryhub import shapes
from memoryhub.core import audit, jobs, records, storing
from memoryhub.core.bodies import MENTION_MASK
from memoryhub.core.leaves import HISTORY
from memoryhub.core.models import Kind, Link, Memory, Task
from memoryhub.core.outline import PARTS, Item, Outline, Said, distinct
from memoryhub.core.people import Subject
from memoryhub.core.records import Record
from memoryhub.episodes import lapsing
from memoryhub.episodes.summarising import changes, revising
from memoryhub.episodes.summarising.extractive import summarise_around
from memoryhub.episodes.summarising.reading import Rationed
from memoryhub.inference import reader as learned

_FLEETING = 3_600  # a turn that was given no longer than this to live is not worth recording
_KEPT_FIELDS = ("session_id", "agent_id", "metadata", "continues", HISTORY)


def turns_of(subject: Subject, task_id: UUID | None) -> list[Record]:
    return records.load(subject, usable(subject.memories.unexpired().filter(task=task_id, kind=Kind.MESSAGE)))


def usable(rows: Iterable[Memory]) -> list[Memory]:
    """The turns that an episode may draw on, in order."""
    kept = (
        row
        for row in rows
        if not (row.transient or row.held_until or row.mention == "never" or row.role == "system")
        and (row.ttl is None or row.ttl > _FLEETING)
    )
    return sorted(kept, key=lambda row: row.position)


def said_in(turns: Sequence[Record]) -> list[Said]:
    def spoken(turn: Record) -> str:
        return shapes.words(turn.body.masked(lambda mark: mark.category == MENTION_MASK).get("content"))

    return [Said(str(turn.row.id), turn.row.role, spoken(turn)) for turn in turns]


def reader_for_task() -> Rationed:
    return Rationed(learned.current())


def extract(turns: Sequence[Record], reader: Rationed | None = None) -> Outline | None:
    spans = (span for turn in turns for span, category in turn.body.spans() if category != MENTION_MASK)
    outline = summarise_around(said_in(turns), spans, reader or reader_for_task())
    return _no_more_guarded_than_needed(outline, turns) if outline else None


def of_task(subject: Subject, task: Task) -> Record | None:
    rows = subject.memories.unexpired().filter(id=task.episode_id) if task.episode_id else ()
    return next(iter(records.load(subject, rows)), None)


def write(subject: Subject, task: Task, outline: Outline, turns: Sequence[Record]) -> Record | None:
    """Store the task's episode, new or again. One that was forgotten stays forgotten.

    `turns` are those that the outline was made from. The episode's links to others are kept.
    """
    earlier = of_task(subject, task)
    if task.episode_id and not earlier:
        return None
    latest = turns[-1]
    ids: dict[str, Any] = {
        name: latest.fields[name] for name in ("session_id", "agent_id") if name in latest.fields
    }
    record = earlier or records.draft(subject, Kind.EPISODE, ids, session_id=task.session_id, task=task)
    if not earlier:
        record.row.written_by = None  # or it would count as the live conversation of the key that evicted
        task.episode_id = record.row.id
        task.save(update_fields=["episode_id"])
    record.row.occurred_at = latest.row.occurred_at
    _fill(subject, record, outline, turns)
    audit.record(subject, "write", [record.row], kind=Kind.EPISODE, method=outline.method)
    return record


def restate(subject: Subject, record: Record, outline: Outline) -> None:
    """Save a change that draws on no new text, such as a to-do ticked off."""
    _set_outline(record, outline)
    records.grade(subject, record, refuse=False)
    storing.save(subject, [record])


def follow_metadata(subject: Subject, episodes: Sequence[Memory]) -> None:
    """Call once the metadata of their turns has changed."""
    for record in records.load(subject, episodes):
        before, turns = record.as_episode.metadata, turns_of(subject, record.row.task_id)
        if turns:
            _share_metadata(record, turns)
        if record.as_episode.metadata != before:
            records.grade(subject, record, refuse=False)
            storing.drop_stored_replies(subject, [record.row.id])
            storing.save(subject, [record], edited=False)


def _share_metadata(episode: Record, turns: Sequence[Record]) -> None:
    """Give it the members on which the turns that have metadata agree, unless someone has edited its own."""
    if any(place.startswith("metadata") for place in episode.row.stamps or ()):
        return
    spoken = [turn for turn in turns if turn.row.role != "tool" and turn.fields.get("metadata")]
    # Only what a default key may read in one of them, so that the episode gives nothing away.
    readable = [turn.body.masked(lambda mark: True)["metadata"] for turn in spoken if turn.row.floor <= 1]
    first = readable[0] if readable else {}
    shared = {
        name: value
        for name, value in first.items()
        if all(name in turn.fields["metadata"] and turn.fields["metadata"][name] == value for turn in spoken)
    }
    episode.fields.pop("metadata", None)
    if shared:
        episode.fields["metadata"] = shared


def drawing_on(subject: Subject, messages: Collection[Memory]) -> list[Memory]:
    sources = [row.id for row in messages if row.kind == Kind.MESSAGE]
    found = subject.memories.filter(kind=Kind.EPISODE, source_links__source__in=sources)
    return list(found.distinct()) if sources else []


def rewrite(subject: Subject, episodes: Sequence[Memory], changed: Collection[object]) -> None:
    """Call once the `changed` turns have been deleted, scrubbed or edited. `episodes` drew on them."""
    stale = set(map(str, changed))
    for record in records.load(subject, subject.memories.filter(id__in=[row.id for row in episodes])):
        turns = turns_of(subject, record.row.task_id) if record.row.task_id else []
        old = record.outline
        outline = _rewritten(old, extract(turns) if _needs_writing(old, turns, stale) else None, stale)
        record.fields.pop(HISTORY, None)  # Its lines cite no turns, so any of them may hold what has gone.
        storing.drop_stored_replies(subject, [record.row.id])
        if set(outline.sources) <= {str(turn.row.id) for turn in turns}:
            record.body.topics = []  # inherited afresh from the turns that are left
        if outline.text:
            _fill(subject, record, outline, turns)
        else:
            storing.delete(subject, [record.row])
            Task.objects.filter(person_id=subject.id, episode_id=record.row.id).update(episode_id=None)
        audit.record(subject, "rewrite" if outline.text else "forget", [record.row], cause="source")
        if old.method == "llm" and turns:
            jobs.enqueue(subject, "summarise", task=str(record.row.task_id), again=True)


def _needs_writing(old: Outline, turns: Sequence[Record], stale: set[str]) -> bool:
    """Lines from deleted turns only go, which takes no pass of the reader."""
    is_reworded = any(str(turn.row.id) in stale for turn in turns)
    loses_heading = bool(stale & {*old.title.sources, *old.goal.sources})
    return is_reworded or loses_heading or old.method != "extractive" or not old.sources


def _rewritten(old: Outline, fresh: Outline | None, stale: set[str]) -> Outline:
    if old.method != "extractive" or not old.sources:
        # An LLM's wording may carry any turn into any line, and so may lines that cite nothing.
        own = old.mapped(lambda item: item if item.edited or item.done else None).without(stale)
        return revising.superseded(own, fresh or Outline(old.language))
    outline = revising.headed(old.without(stale), fresh)
    if fresh is None:
        return outline
    fresh = changes.still_retired(old, fresh)
    for part in PARTS:
        again = [item for item in fresh[part] if stale & {*item.sources, *item.reason_sources}]
        if again:
            outline = outline.with_part(part, distinct([*outline[part], *again]))
    return outline


def _fill(subject: Subject, record: Record, outline: Outline, turns: Sequence[Record]) -> None:
    cited = set(outline.sources)
    sources = [(turn, _quoted(outline, turn)) for turn in turns if str(turn.row.id) in cited]
    if outline.method == "llm":
        sources = [(turn, "") for turn in turns]
    _set_outline(record, outline)
    _share_metadata(record, turns)
    records.inherit(subject, record, sources)
    if any(turn.row.valid_to for turn, _ in sources):
        lapsing.mark(subject, record)
    _follow_rules_of(record.row, [turn.row for turn, _ in sources], paraphrased=outline.method == "llm")
    records.grade(subject, record, refuse=False)
    records.note_repeat(record, [turn for turn, _ in sources])
    storing.save(subject, [record])
    if outline.method != "llm":
        Link.objects.filter(derived=record.row).exclude(source__id__in=cited).delete()
    storing.link(subject, record.row, [(turn, "") for turn, _ in sources])


def _set_outline(record: Record, outline: Outline) -> None:
    body = record.body
    body.fields = outline.to_fields() | {
        name: body.fields[name] for name in _KEPT_FIELDS if name in body.fields
    }
    body.drop_unused()


def _follow_rules_of(episode: Memory, sources: Sequence[Memory], *, paraphrased: bool) -> None:
    """The episode takes over its turns' "only when asked" rule, and their earliest `ttl`."""
    if any((row.mention if paraphrased else row.chosen_mention) == "on_request" for row in sources):
        episode.chosen_mention = "never" if episode.chosen_mention == "never" else "on_request"
    ends = [row.expires_at for row in sources if row.ttl and row.expires_at and row.role != "tool"]
    episode.expires_at = min(filter(None, [episode.expires_at, *ends]), default=None)


def _quoted(outline: Outline, turn: Record) -> str:
    own = str(turn.row.id)
    lines = [item.text for item in outline.items() if own in item.sources]
    return "\n".join([*lines, *(item.reason for item in outline.items() if own in item.reason_sources)])


def _no_more_guarded_than_needed(outline: Outline, turns: Sequence[Record]) -> Outline:
    """A restricted aside would put the whole episode out of an ordinary key's reach, so it is left out."""
    guarded = {str(turn.row.id) for turn in turns if turn.row.floor > 1}
    core: list[Item] = [outline.goal, *outline["decisions"], *outline["open_questions"], *outline["todos"]]
    if not guarded or any(guarded.intersection(item.sources) for item in core):
        return outline
    return replace(outline.without(guarded), title=outline.title)
