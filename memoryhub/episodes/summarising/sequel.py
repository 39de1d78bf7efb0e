"""A later task, as news of earlier ones."""

from collections.abc import Sequence
from dataclasses import replace

from memoryhub.core.outline import CLOSABLE, Item, Outline, Said
from memoryhub.episodes.summarising import changes, details, references
from memoryhub.episodes.summarising.dialogue import alone, read
from memoryhub.episodes.summarising.leftovers import reported_done
from memoryhub.episodes.summarising.reading import Rationed
from memoryhub.language.topics import keywords

_MOST_CHANGES = 12


class Sequel:
    """Does all its reading when it is made, apart from the few comparisons that `reader` has left."""

    def __init__(self, outline: Outline, said: Sequence[Said], reader: Rationed) -> None:
        self._decisions, self._reader = outline["decisions"], reader
        self._turns = read(said, reader)
        spoken = (each for turn in self._turns for each in turn.sentences)
        self._changes = [each for each in spoken if changes.is_change(each)][-_MOST_CHANGES:]

    def updated(self, earlier: Outline, episode_id: str, *, linked: bool) -> Outline:
        """`earlier`, with what was done or settled ticked off, and without what has changed."""
        for part in CLOSABLE:
            items = [
                replace(item, done=True, closed_by=episode_id) if self._ends(part, item, linked) else item
                for item in earlier[part]
            ]
            earlier = earlier.with_part(part, items)
        for change in self._changes:
            earlier = changes.applied(earlier, change, self._reader, linked=linked, closed_by=episode_id)
        if linked:
            replaced = [each for each in earlier["decisions"] if self._chooses_again(each, earlier)]
            earlier = changes.retired(earlier, replaced, episode_id)
        return earlier

    def _ends(self, part: str, item: Item, linked: bool) -> bool:
        if item.done or item.edited:
            return False
        if part == "todos":
            return reported_done(item, self._turns, self._reader, in_context=linked)
        return linked and any(_settles(decision, item) for decision in self._decisions)

    def _chooses_again(self, old: Item, earlier: Outline) -> bool:
        was = references.content(alone(old.text))
        for new in (alone(each.text) for each in self._decisions):
            now = references.content(new)
            if was <= now or now <= was or details.kinds(new):
                continue
            if (
                new.says("instead")
                and not new.says("gives_up")
                and (was & now or len(earlier["decisions"]) == 1)
            ):
                return True
            if was & now and changes.replaces(old, new, self._reader):
                return True
        return False


def _settles(decision: Item, question: Item) -> bool:
    decided, asked = keywords(decision.text), keywords(question.text)
    shared = decided & asked
    return len(shared) >= 2 or (any(len(word) > 1 for word in shared) and min(len(decided), len(asked)) <= 4)
