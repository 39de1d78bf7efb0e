"""Three replicas and an unreliable network, against a model of what must stand in the end."""

import random

import pytest

from tests.sync.replicas import Replica, ago, edit


def random_edit(rng, number):
    path = rng.choice(["/value", "/pinned", "/metadata/x", "/metadata/y"])
    return {"op": "add", "path": path, "value": rng.random() < 0.5 if path == "/pinned" else f"v{number}"}


def field_of(fact, path):
    return fact["metadata"].get(path[-1]) if "metadata" in path else fact[path[1:]]


@pytest.mark.parametrize("seed", range(3))
def test_the_latest_edit_of_each_field_stands_whatever_the_order_of_arrival(project, seed):
    rng = random.Random(seed)
    for number in range(4):
        project.agent.state(rng.choice(["hobby", f"thing_{number}"]), f"first {number}")
    replicas = [Replica(project.agent, name, limit=rng.randint(2, 9)) for name in "abc"]
    for replica in replicas:
        replica.pull()
    in_flight, latest, deleted = [], {}, set()
    for step in range(45):
        replica, luck = rng.choice(replicas), rng.random()
        fact = rng.choice(list(replica.held.values()) or [None])
        if luck < 0.2 or fact is None:
            replica.page()
        elif luck < 0.45 and in_flight:
            sender, batch = in_flight.pop(rng.randrange(len(in_flight)))
            sender.push(**batch)
        elif 0.45 < luck < 0.48:
            deleted.add(fact["id"])
            in_flight += [(replica, {"deletes": [fact["id"]]})] * 2
        else:
            operation = random_edit(rng, step)
            latest[fact["id"], operation["path"]] = operation["value"]
            batch = {"edits": [edit(fact, [operation], ago(minutes=100 - step))]}
            in_flight += [(replica, batch)] * rng.randint(1, 2)
    rng.shuffle(in_flight)
    for sender, batch in in_flight:
        assert sender.push(**batch)[0]["outcome"] != "rejected"

    server = {fact["id"]: fact for fact in project.agent.facts()}
    assert len(server) == 4 - len(deleted) and server.keys().isdisjoint(deleted)
    standing = {place: value for place, value in latest.items() if place[0] not in deleted}
    assert {(fact_id, path): field_of(server[fact_id], path) for fact_id, path in standing} == standing
    for replica in replicas:
        replica.pull()
        assert steady(replica.held) == steady(server)


def steady(facts):
    return {name: {**fact, "strength": None, "deleted": False} for name, fact in facts.items()}
