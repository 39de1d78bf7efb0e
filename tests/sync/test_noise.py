import math
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
import time_machine

from memoryhub.core import noise
from memoryhub.core.models import IndexEntry
from memoryhub.worker import work


def integrated_delta(epsilon, deviation):
    """δ from its definition: the mass by which one output's density exceeds e^ε times its neighbour's."""
    x, step = np.linspace(-12 * deviation, 1 + 12 * deviation, 400_001, retstep=True)
    own, neighbour = (-((x - mean) ** 2) / (2 * deviation**2) for mean in (0, 1))
    excess = np.exp(own) * -np.expm1(np.minimum(epsilon + neighbour - own, 0))
    return excess.sum() * step / (deviation * math.sqrt(2 * math.pi))


@pytest.mark.parametrize("epsilon", [0.01, 1, 8, 100, 10_000])
@pytest.mark.parametrize("delta", [1e-3, 1e-5, 1e-12])
def test_the_noise_is_just_enough_for_the_stated_epsilon_and_delta(epsilon, delta):
    deviation = noise.sigma(epsilon, delta, 1)
    assert integrated_delta(epsilon, deviation) == pytest.approx(delta, rel=1e-3)
    assert noise.sigma(epsilon, delta, 2) == pytest.approx(2 * deviation)


def test_draws_are_gaussian_and_never_repeat():
    unit = np.zeros((400, 501))
    unit[:, 0] = 1
    np.random.seed(1)
    first = noise.noised(unit, 1e-4)
    np.random.seed(1)
    draws = first[:, 1:] / 1e-4
    assert abs(draws.mean()) < 0.02 and abs(draws.std() - 1) < 0.02 and abs((draws**4).mean() - 3) < 0.2
    assert np.allclose(np.linalg.norm(first, axis=1), 1)
    assert not np.allclose(first, noise.noised(unit, 1e-4))


def test_stored_vectors_are_noised_once_and_again_only_when_the_setting_changes(project, embedder):
    def stored_after(minutes, **policy):
        with time_machine.travel(datetime.now(UTC) + timedelta(minutes=minutes)):
            project.admin.patch("/policy", **policy)
        with time_machine.travel(datetime.now(UTC) + timedelta(minutes=minutes, seconds=5)):
            work.drain()
        (entry,) = IndexEntry.objects.filter(memory_id=message["id"])
        return np.array(entry.vector if isinstance(entry.vector, list) else entry.vector.to_list())

    turn = {
        "role": "assistant",
        "content": "The saffron kiln is fired twice a week, on Monday and on Friday.",
    }
    project.admin.patch("/policy", seal_index=False)
    (message,) = project.agent.say(turn)["messages"]
    clean = stored_after(1, dp_delta=1e-6)
    noisy = stored_after(2, dp_epsilon=1)
    assert abs(clean @ noisy) < 0.35
    project.agent.patch(f"/messages/{message['id']}", pinned=True)
    assert np.array_equal(stored_after(3, categories={"health": {"action": "ask"}}), noisy)
    found = project.agent.post("/recall", user_id="ida", query="saffron kiln")
    assert found["results"][0]["id"] == message["id"] and "dp_epsilon" in found["notice"]
    expected = 1 / math.sqrt(1 + len(clean) * noise.sigma(1_000, 1e-6, 2) ** 2)
    assert clean @ stored_after(4, dp_epsilon=1_000) == pytest.approx(expected, abs=0.15)
    assert project.agent.post("/recall", user_id="ida", query="kiln")["mode"] == "hybrid"
    assert clean @ stored_after(5, dp_epsilon=None) > 0.99
