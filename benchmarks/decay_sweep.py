"""Time and memory of the decay sweep over a large table, for several numbers of rows due.

    python -m benchmarks.decay_sweep [--facts 1000000] [--people 200]

The facts are copies of real ones, made in SQL. The sweep runs in a process of its own each time.
Time is the CPU time of that process and of its PostgreSQL backend.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import psutil
import psycopg

from support.hub import Hub, running_hub

SHARES = (0.0, 0.01, 0.03, 0.1)


def fill(hub: Hub, database: psycopg.Connection, facts: int, people: int) -> None:
    with hub.client(hub.key()) as client:
        for number in range(people):
            fact = {"user_id": f"p{number}", "key": "trait", "value": "curious", "origin": "inferred"}
            client.post("/api/v1/facts", json=fact).raise_for_status()
    names = [
        column.name for column in database.execute("SELECT * FROM memoryhub_memory LIMIT 0").description or ()
    ]
    fresh = {"id": "gen_random_uuid()", "slot_digest": "sha256(int4send(n))", "position": "n"}
    with indexed_afterwards(database):
        database.execute(
            f"INSERT INTO memoryhub_memory ({', '.join(names)})"
            f" SELECT {', '.join(fresh.get(name, name) for name in names)}"
            " FROM memoryhub_memory, generate_series(1, %s) AS n",
            [facts // people - 1],
        )


@contextmanager
def indexed_afterwards(database: psycopg.Connection) -> Iterator[None]:
    """Building each index once, and checking no foreign key, fills the table several times as fast."""
    indexes = database.execute(
        "SELECT indexname, indexdef FROM pg_indexes"
        " WHERE tablename = 'memoryhub_memory' AND indexname NOT IN (SELECT conname FROM pg_constraint)"
    ).fetchall()
    database.execute("SET session_replication_role = replica")
    for name, _ in indexes:
        database.execute(f'DROP INDEX "{name}"')
    yield
    for _, definition in indexes:
        database.execute(definition)
    database.execute("RESET session_replication_role")


def age(database: psycopg.Connection, first: int, last: int) -> None:
    """Makes the same share of everyone's facts due. Each person's were last reinforced close together."""
    database.execute(
        "UPDATE memoryhub_memory"
        " SET reinforced_at = created_at - interval '200 days' + position * interval '1 ms'"
        " WHERE position >= %s AND position < %s",
        [first, last],
    )
    database.execute("VACUUM ANALYZE memoryhub_memory")


def sweep_here() -> None:
    import django

    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "memoryhub.settings")
    django.setup()
    from django.db import connection

    from memoryhub.facts import fading

    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_backend_pid()")
        both = [psutil.Process(), psutil.Process(cursor.fetchone()[0])]
    before = sum(sum(process.cpu_times()[:2]) for process in both)
    counts = fading.sweep()
    seconds = sum(sum(process.cpu_times()[:2]) for process in both) - before
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(json.dumps({**counts, "seconds": seconds, "peak": peak}))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--facts", type=int, default=1_000_000)
    parser.add_argument("--people", type=int, default=200)
    parser.add_argument("--sweep", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.sweep:
        return sweep_here()
    with (
        running_hub() as hub,
        hub.without("worker"),
        psycopg.connect(hub.database_url, autocommit=True) as database,
    ):
        fill(hub, database, options.facts, options.people)
        env = {**hub.env, "DATABASE_URL": hub.database_url, "REDIS_URL": hub.redis_url}
        done = 0
        for share in SHARES:
            age(database, done, done := done + round(share * options.facts / options.people))
            run = json.loads(
                subprocess.check_output([sys.executable, "-m", __spec__.name, "--sweep"], env=env)
            )
            each = (
                f"{run['seconds'] / run['archived'] * 1e6:.0f} µs a row" if run["archived"] else "nothing due"
            )
            print(
                f"{run['archived']:>9,} archived in {run['seconds']:6.2f} s ({each}),"
                f" peak {run['peak']:.0f} MB",
                flush=True,
            )
    return None


if __name__ == "__main__":
    main()
