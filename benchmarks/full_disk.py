"""Fill the disk under a running hub, then free it.

Make the folder with `mount -t tmpfs -o size=200m tmpfs FOLDER`.
"""

import argparse
import errno
import itertools
import os
import shutil
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import httpx

from memoryhub.runtime.local.processes import wait_until
from support.hub import Hub

_LARGEST_DISK = 2**30


def fill(path: Path) -> None:
    with path.open("ab", buffering=0) as ballast:
        try:
            while True:
                ballast.write(bytes(65_536))
        except OSError as error:
            if error.errno != errno.ENOSPC:
                raise


def write(client: httpx.Client, number: int) -> httpx.Response:
    """Large and incompressible, so that spare room in the database's files is soon used up."""
    turn = {
        "role": "user",
        "content": f"Delivery note {number}",
        "metadata": {"scan": os.urandom(20_000).hex()},
    }
    return client.post(
        "/api/v1/messages", json={"user_id": f"p{number % 7}", "session_id": "s", "messages": [turn]}
    )


def run(hub: Hub, ballast: Path) -> bool:
    client, numbers = hub.client(hub.key("disk")), itertools.count()
    replies, web = [write(client, next(numbers))], hub.child("web")
    deadline = time.monotonic() + 20
    while time.monotonic() < deadline:
        fill(ballast)
        replies.append(write(client, next(numbers)))
    refusals = [reply.elapsed.total_seconds() for reply in replies if reply.status_code == 503]
    statuses = Counter(reply.status_code for reply in replies)
    print(
        f"While full: {dict(statuses)}; slowest 503 {max(refusals, default=0):.2f} s; ready: {hub.is_ready()}"
    )
    ballast.unlink()
    freed = time.monotonic()
    recovered = wait_until(lambda: write(client, next(numbers)).is_success, seconds=60)
    print(f"A write succeeded {time.monotonic() - freed:.1f} s after space was freed")
    stored, acknowledged = (
        hub.count("memoryhub_memory WHERE kind = 'message'"),
        1 + statuses[200] + statuses[201],
    )
    print(f"Acknowledged {acknowledged}, stored {stored}; same web process: {web == hub.child('web')}")
    settled = wait_until(
        lambda: hub.is_ready() and not hub.count("memoryhub_job WHERE status <> 'done'"), seconds=120
    )
    verified = hub.run("audit", "verify", check=False).returncode == 0
    print(f"Ready with every job done: {settled}; audit chain verifies: {verified}")
    return (
        bool(refusals) and not statuses[500] and recovered and stored >= acknowledged and settled and verified
    )


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, help="The mount point of a small file system, which is filled.")


def main(options: argparse.Namespace) -> None:
    folder = options.folder
    if not folder.is_mount() or shutil.disk_usage(folder).total > _LARGEST_DISK:
        sys.exit(f"{folder} is not a file system of its own of at most 1 GB, and will not be filled.")
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        hub = Hub(Path(scratch, "home")).start()
        try:
            sys.exit(not run(hub, Path(scratch, "ballast")))
        finally:
            hub.stop()
