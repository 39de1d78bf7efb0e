"""Has the reader and the detection rules go through new turns before their person's lock is taken.

Both remember what they have just read, so the write that follows holds the lock for less time.
"""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager

from memoryhub import shapes
from memoryhub.conversation.carryover import words_answered
from memoryhub.core import classification, told_topics
from memoryhub.core.bodies import Body
from memoryhub.core.leaves import Fields
from memoryhub.core.policy import Policy
from memoryhub.inference import parallel


@contextmanager
def read(policy: Policy, turns: Sequence[Fields], stored: Collection[str] = ()) -> Iterator[None]:
    """Goes round the write. It passes over the turns whose `external_id` is among the `stored`.

    A first turn that is read together with the stored turn before it is left to the write.
    """
    wanted: list[tuple[Fields, str | None]] = []
    for before, turn in zip([None, *turns], turns, strict=False):
        if turn.get("external_id") not in stored:
            previous = words_answered(turn, shapes.role_of(before), before) if before else None
            wanted.append((turn, previous))
    with classification.remembering(policy):
        with parallel.meanwhile(lambda each: told_topics.read_ahead(*each), wanted) as readings:
            for turn, _ in wanted:
                classification.scan(Body(turn), policy)
            list(readings)
        yield
