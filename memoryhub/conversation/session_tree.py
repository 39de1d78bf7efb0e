"""A session as a tree: its tasks, and under each its turns with their tags."""

from dataclasses import dataclass, field

from memoryhub.core import disclosure, paging, people, session_rows
from memoryhub.core.actors import Actor
from memoryhub.core.disclosure import View
from memoryhub.core.models import Kind, Task
from memoryhub.core.paging import Page, Paging
from memoryhub.core.people import Subject, Who


@dataclass
class Branch:
    task: Task
    title: str = ""
    episode: View | None = None
    turns: list[View] = field(default_factory=list)


def read(
    actor: Actor, who: Who, which: session_rows.Which, page: Paging, *, tag: str | None = None
) -> Page[Branch]:
    """Paged by turns, so a long task goes on over several pages. `tag` also matches those below it: "a/b"."""
    actor.require("read")
    subject = people.get_or_404(actor, who)
    session = session_rows.get_or_404(subject, which)
    reader = disclosure.reader_for(subject, session)
    stored = subject.memories.unexpired().filter(session=session, kind=Kind.MESSAGE)
    keep = (lambda fields: _has(fields.get("tags", ()), tag)) if tag else None
    turns = paging.memories(subject, stored, ["position"], page, "tree", reader=reader, keep=keep)
    ids = {view.row.task_id for view in turns.items}
    if not (turns.cursor or tag or subject.person.restricted):
        ids.add(reader.live_task)  # It may have no turn yet.
    branches = {
        task.id: Branch(task)
        for task in Task.objects.filter(id__in=list(filter(None, ids))).order_by("started_at")
    }
    for view in turns.items:
        if view.row.task_id in branches:
            branches[view.row.task_id].turns.append(view)
    _name(subject, list(branches.values()))
    return Page(list(branches.values()), turns.cursor, turns.withheld)


def _has(tags: list[str], wanted: str) -> bool:
    return any(tag == wanted or tag.startswith(f"{wanted}/") for tag in tags)


def _name(subject: Subject, branches: list[Branch]) -> None:
    rows = list(subject.memories.unexpired().filter(id__in=[each.task.episode_id for each in branches]))
    episodes = {view.id: view for view in disclosure.show(subject, rows, "tree").views} if rows else {}
    for branch in branches:
        branch.episode = episodes.get(branch.task.episode_id)  # type: ignore[arg-type]
        given = session_rows.title_of(subject, branch.task) if subject.actor.clearance >= 1 else ""
        branch.title = given or (branch.episode.as_episode.title if branch.episode else "")
