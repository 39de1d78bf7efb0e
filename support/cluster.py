"""Several machines on one: PostgreSQL behind PgBouncer, Redis, and nodes that share nothing else."""

import secrets
import shutil
import signal
import socket
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psycopg

from memoryhub.runtime.local import locks, programs
from memoryhub.runtime.local.home import Home
from memoryhub.runtime.local.processes import Child, last_words, wait_until
from memoryhub.runtime.local.servers import Postgres, Redis, Server
from support.hub import Hub, free_port


def pgbouncer() -> str | None:
    return shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")


def listens(port: int) -> bool:
    with socket.socket() as connection:
        return connection.connect_ex(("127.0.0.1", port)) == 0


class PgBouncer(Server):
    """In transaction mode, with fewer server connections than its clients have, so that they are shared."""

    name = "pgbouncer"
    stop_signal = signal.SIGQUIT

    def __init__(self, home: Home, *, upstream: int) -> None:
        super().__init__(home)
        self.upstream, self.port = upstream, free_port()

    def url(self, database: str = "memoryhub") -> str:
        return f"postgresql://memoryhub:{Postgres(self.home).password}@127.0.0.1:{self.port}/{database}"

    def prepare(self, descriptor: int) -> list[str]:
        self._hand_over()
        inside = self._inside(descriptor)
        self._write_private("users", f'"memoryhub" "{Postgres(self.home).password}"\n')
        lines = [
            "[databases]",
            f"* = host=127.0.0.1 port={self.upstream}",
            "[pgbouncer]",
            "listen_addr = 127.0.0.1",
            f"listen_port = {self.port}",
            "unix_socket_dir =",
            "auth_type = scram-sha-256",
            f"auth_file = {inside}/users",
            "pool_mode = transaction",
            "default_pool_size = 6",
            "server_round_robin = 1",
        ]
        self._write_private("pgbouncer.ini", "\n".join(lines) + "\n")
        return [pgbouncer() or "pgbouncer", f"{inside}/pgbouncer.ini"]

    def answers(self) -> bool:
        return listens(self.port)


class Cluster:
    def __init__(self, folder: Path, stack: ExitStack) -> None:
        self.folder, self._stack = folder, stack
        self.home = Home(folder)
        programs.install()

    def postgres(self, *options: str) -> int:
        """Start PostgreSQL on loopback, with a second database for the key store. Returns its port."""
        port = free_port()
        self._serve(Postgres(self.home), "--listen_addresses=127.0.0.1", f"--port={port}", *options)
        url = f"postgresql://memoryhub:{Postgres(self.home).password}@127.0.0.1:{port}/memoryhub"
        self.wait_for(lambda: _accepts(url), self.home.log("postgres"))
        with psycopg.connect(url, autocommit=True) as connection:
            connection.execute("CREATE DATABASE keys")
        return port

    def shared_settings(self) -> dict[str, str]:
        """Start the servers, and return what every node is told."""
        bouncer, redis, redis_port = (
            PgBouncer(self.home, upstream=self.postgres()),
            Redis(self.home),
            free_port(),
        )
        self._serve(bouncer)
        self._serve(redis, "--bind", "127.0.0.1", "--port", str(redis_port))
        for server in (bouncer, redis):
            self.wait_for(server.answers, self.home.log(server.name))
        return {
            "DATABASE_URL": bouncer.url(),
            "MEMORYHUB_KEYSTORE_URL": bouncer.url("keys"),
            "REDIS_URL": f"redis://:{redis.password}@127.0.0.1:{redis_port}/0",
            "MEMORYHUB_MASTER_KEY": secrets.token_hex(32),
            "MEMORYHUB_SECRET_KEY": secrets.token_hex(32),
            "MEMORYHUB_METRICS_TOKEN": secrets.token_hex(32),
        }

    def node(self, name: str, env: Mapping[str, str]) -> Hub:
        node = Hub(self.folder / name, env=env)
        self._stack.callback(node.stop)
        return node

    def run(self, node: Hub, role: str) -> None:
        """Start `web`, `worker` or `beat` on a node."""
        options = ["--port", str(node.port)] if role == "web" else []
        self.child(Home(node.home), role).start([*node.command, role, *options], env=node.env)

    def child(self, home: Home, name: str, stop_signal: int = signal.SIGKILL) -> Child:
        """A process that is stopped with the cluster."""
        child = Child(home, name, stop_signal=stop_signal, orphan_signal=stop_signal)
        self._stack.callback(child.wait_or_kill, seconds=20)
        self._stack.callback(child.ask_to_stop)
        return child

    def wait_for(self, condition: Callable[[], object], log: Path) -> None:
        if not wait_until(condition, seconds=90):
            raise RuntimeError(last_words(log, 20))

    def _serve(self, server: Server, *options: str) -> None:
        descriptor = locks.acquire(server.folder)
        assert descriptor is not None
        command = [*server.prepare(descriptor), *options]
        self.child(self.home, server.name, server.stop_signal).start(
            command, **server.process_options(descriptor)
        )
        locks.release(descriptor)


def _accepts(url: str) -> bool:
    try:
        psycopg.connect(url).close()
    except psycopg.OperationalError:
        return False
    return True


@contextmanager
def scratch_cluster() -> Iterator[Cluster]:
    with tempfile.TemporaryDirectory(prefix="memoryhub-") as folder, ExitStack() as stack:
        yield Cluster(Path(folder).resolve(), stack)
