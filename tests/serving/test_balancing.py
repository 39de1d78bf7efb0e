import random
from contextlib import ExitStack
from contextvars import copy_context
from io import BytesIO

import pytest

from memoryhub.serving import balancing
from memoryhub.serving.balancing import Hint, Load, choose

LARGE = Hint(is_large=True)


@pytest.fixture
def all_work_is_slow(monkeypatch):
    monkeypatch.setattr(balancing, "SLOW_SECONDS", 0)


def of(user_id):
    return Hint.of_small(b"", b'{"user_id": "%s"}' % user_id.encode())


def test_a_person_is_recognised_at_every_door():
    hints = {
        of("ida"),
        Hint.of_small(b"limit=5&user_id=ida", b""),
        Hint.of_small(b"", b'{"messages":[{"role":"user","content":"Hello"}],"user":"ida"}'),
        Hint.of_small(b"", b'{"params": {"arguments": {"user_id" :\n"ida"}}}'),
    }
    assert len(hints) == 1
    assert hints != {of("mei")}
    assert Hint.of_small(b"", b"\xff{") == Hint()


def test_people_are_spread_over_the_processes_and_leave_their_own_only_when_it_is_busier():
    loads = [Load() for _ in range(4)]
    assert {choose(loads, of(f"person-{number}")) for number in range(40)} == {0, 1, 2, 3}
    usual = choose(loads, of("ida"))
    loads[usual].requests = 3
    assert choose(loads, of("ida")) == usual
    loads[usual].requests = 4
    assert choose(loads, of("ida")) != usual


@pytest.mark.parametrize("count", [2, 3, 8])
@pytest.mark.parametrize("heavy", [LARGE, of("greedy")])
def test_any_number_of_large_bodies_or_of_one_persons_slow_requests_leaves_a_process_for_the_rest(
    all_work_is_slow, count, heavy
):
    chance, loads = random.Random(count), [Load() for _ in range(count)]
    with ExitStack() as working:
        for _ in range(20):
            working.enter_context(loads[choose(loads, heavy)].working_on(heavy))
            for load in loads:
                load.requests = chance.randrange(10)
            assert any(load.held_up_for() for load in loads)
            assert not loads[choose(loads, of(f"person-{chance.random()}"))].held_up_for()
    assert not any(load.held_up_for() for load in loads)


@pytest.mark.parametrize("shape", [b'{"user_id": "ida", "text": "%s"}', b'{"text": "%s", "user_id": "ida"}'])
def test_a_persons_small_requests_follow_their_large_one_and_other_peoples_keep_away(shape):
    loads, sent = [Load(), Load()], shape % (b"x" * 200_000)
    body = BytesIO(sent)

    def places_meanwhile():
        balancing.relayed.set((loads[1], LARGE))
        with balancing.at_work(b"", body):
            return [choose(loads, of(user_id)) for user_id in ("ida", "mei", "sam")]

    assert copy_context().run(places_meanwhile) == [1, 0, 0]
    assert body.read() == sent
