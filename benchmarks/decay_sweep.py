"""Time and memory of the decay sweep over a large table, for several numbers of rows due.

Each person's facts are copies of one. The sweep runs in a process of its own each time.
Time is the CPU time of that process and of its PostgreSQL backend.
"""

import argparse
import json
import os
import resource
import subprocess
import sys

import psutil
import psycopg

from support.hub import running_hub

SHARES = (0.0, 0.01, 0.03, 0.1)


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


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--facts", type=int, default=1_000_000)
    parser.add_argument("--people", type=int, default=200)
    parser.add_argument("--sweep", action="store_true", help=argparse.SUPPRESS)


def main(options: argparse.Namespace) -> None:
    if options.sweep:
        sweep_here()
        return
    with (
        running_hub() as hub,
        hub.without("worker"),
        psycopg.connect(hub.database_url, autocommit=True) as database,
    ):
        hub.evaluate("benchmarks.filler.for_decay", options.people, options.facts // options.people)
        env = {**hub.env, "DATABASE_URL": hub.database_url, "REDIS_URL": hub.redis_url}
        done = 0
        for share in SHARES:
            due = round(share * options.facts / options.people)
            age(database, done, done + due)
            done += due
            run = json.loads(
                subprocess.check_output([sys.executable, "-m", "benchmarks", "decay", "--sweep"], env=env)
            )
            each = (
                f"{run['seconds'] / run['archived'] * 1e6:.0f} µs a row" if run["archived"] else "nothing due"
            )
            print(
                f"{run['archived']:>9,} archived in {run['seconds']:6.2f} s ({each}),"
                f" peak {run['peak']:.0f} MB",
                flush=True,
            )
