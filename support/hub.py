"""A real `memoryhub up` with a home and a port of its own, for benchmarks and tests."""

import http.client
import json
import os
import shutil
import signal
import socket
import ssl
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import httpx
import psutil
import psycopg

from memoryhub.runtime.local.home import Home
from memoryhub.runtime.local.lease import Lease
from memoryhub.runtime.local.processes import on_parent_death, recorded_process, wait_until
from memoryhub.runtime.local.servers import Postgres, Redis

ROOT = Path(__file__).resolve().parent.parent
MANAGE = (sys.executable, str(ROOT / "manage.py"))
ALL_SCOPES = "read,write,export,erase,portal,admin"
# A hub speaks plain HTTP, and each client would otherwise load every authority's certificate.
_NO_TLS = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)

# Where downloads come from and go is the machine's business; every other setting is the caller's.
_INHERITED = ("MEMORYHUB_CACHE", "MEMORYHUB_CONDA_CHANNEL", "MEMORYHUB_SERVICE_USER")


def is_setting(name: str) -> bool:
    """Whether a variable could point a scratch hub at someone's real data."""
    return name.startswith(("DATABASE_URL", "REDIS_URL", "MEMORYHUB_")) and name not in _INHERITED


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def memory_of(process: psutil.Process | None) -> int:
    """Bytes, with its children's. A page that processes share is divided among them."""
    assert process is not None
    return sum(each.memory_full_info().pss for each in (process, *process.children()))


@contextmanager
def frozen(server: psutil.Process | None) -> Iterator[None]:
    """Stop a server and its children where they stand, with their connections open, until the block ends."""
    assert server is not None
    with ExitStack() as thaw:
        server.suspend()  # first, so that it starts no more children
        thaw.callback(server.resume)
        for child in server.children():
            with suppress(psutil.NoSuchProcess):
                child.suspend()
                thaw.callback(child.resume)
        yield


class Hub:
    def __init__(
        self, home: Path, *, env: Mapping[str, str] | None = None, command: Sequence[str] = MANAGE
    ) -> None:
        self.home = home
        self.command = list(command)
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        inherited = {name: value for name, value in os.environ.items() if not is_setting(name)}
        self.env = {**inherited, "MEMORYHUB_HOME": str(home), **(env or {})}
        self.process: subprocess.Popen[bytes] | None = None
        self._commands: subprocess.Popen[str] | None = None
        home.mkdir(parents=True, exist_ok=True)

    @property
    def database_url(self) -> str:
        return self.env.get("DATABASE_URL") or Postgres(Home(self.home)).url()

    @property
    def redis_url(self) -> str:
        return self.env.get("REDIS_URL") or Redis(Home(self.home)).url()

    @property
    def running(self) -> bool:
        return self.process is not None and self.process.poll() is None

    def is_ready(self) -> bool:
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=30)) as connection:
            try:
                connection.request("GET", "/readyz")
                return connection.getresponse().status == 200
            except (OSError, http.client.HTTPException):
                return False

    def log(self, name: str) -> Path:
        """The log of `up`, `web`, `worker`, `beat`, `postgres` or `redis`."""
        return Home(self.home).log(name)

    def logs(self) -> str:
        return "\n".join(path.read_text(errors="replace") for path in sorted(self.log("up").parent.iterdir()))

    def start(self, *arguments: str, timeout: float = 600) -> "Hub":
        """Run `up` and return when it says that it is ready."""
        with self.log("up").open("wb") as log:
            self.process = subprocess.Popen(
                [*self.command, "up", "--port", str(self.port), *arguments],
                env=self.env,
                stdout=log,
                stderr=log,
                start_new_session=True,
                preexec_fn=on_parent_death(signal.SIGTERM),
            )
        deadline = time.monotonic() + timeout
        while "Ctrl-C stops" not in (output := self.log("up").read_text()):
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.stop()
                raise RuntimeError(f"memoryhub up did not start:\n{output}")
            time.sleep(0.05)
        return self

    def stop(self, signal_number: int = signal.SIGTERM) -> int | None:
        if self._commands:
            self._commands.communicate()
            self._commands = None
        if self.process is None:
            return None
        self.process.send_signal(signal_number)
        return self.process.wait(timeout=90)

    def run(
        self, *arguments: str, check: bool = True, timeout: float = 300
    ) -> subprocess.CompletedProcess[str]:
        """Run a `memoryhub` command in this hub's home."""
        result = subprocess.run(
            [*self.command, *map(str, arguments)],
            env=self.env,
            capture_output=True,
            text=True,
            timeout=timeout,
        )
        if check and result.returncode != 0:
            raise RuntimeError(f"memoryhub {arguments[0]} failed:\n{result.stdout}{result.stderr}")
        return result

    def call(self, *arguments: str) -> str:
        """What a command prints. Far quicker than `run`: one process takes them all. The hub must be up."""
        if self._commands is None:
            self._commands = subprocess.Popen(
                [sys.executable, "-m", "support.commands"],
                env=self.env,
                cwd=ROOT,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
            )
        assert self._commands.stdin and self._commands.stdout
        print(json.dumps(list(map(str, arguments))), file=self._commands.stdin, flush=True)
        if not (reply := self._commands.stdout.readline()):
            self._commands.communicate()
            self._commands = None
            raise RuntimeError(f"memoryhub {arguments[0]} failed; its error is on stderr.")
        return json.loads(reply)

    def evaluate(self, function: str, *arguments: object) -> Any:
        """Call "package.module.function" with this hub's database. Arguments and result are plain data."""
        module = function.rpartition(".")[0]
        code = f"import json, {module}; print(json.dumps({function}(*{arguments!r}), default=str))"
        return json.loads(self.call("shell", "--no-imports", "-c", code).splitlines()[-1])

    def key(
        self, project: str = "test", *, scopes: str | Sequence[str] = "read,write", clearance: int = 1
    ) -> str:
        names = scopes if isinstance(scopes, str) else ",".join(scopes)
        options = ["--project", project, "--scopes", names, "--clearance", str(clearance)]
        if not self.running:
            return self.run("key", "create", *options).stdout.strip()
        return self.call("key", "create", *options).strip()

    def client(self, key: str | None = None, *, timeout: float = 120) -> httpx.Client:
        """A client for the hub's root: `client.post("/api/v1/recall", json=...)`."""
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        return httpx.Client(
            base_url=self.url, headers=headers, timeout=timeout, trust_env=False, verify=_NO_TLS
        )

    def child(self, name: str) -> psutil.Process | None:
        """The running `web`, `worker`, `beat`, `postgres` or `redis` process."""
        return recorded_process(Home(self.home), name)

    @contextmanager
    def without(self, name: str) -> Iterator[None]:
        """Kill one process, and keep whatever would restart it from doing so until the block ends."""
        victim = self.child(name)
        assert victim is not None
        parent = victim.parent()
        assert parent is not None
        parent.suspend()
        try:
            family = [victim, *victim.children()]
            victim.kill()
            wait_until(lambda: not any(map(is_alive, family)), seconds=30)
            yield
        finally:
            parent.resume()
            is_back = wait_until(lambda: self.child(name) and self.is_ready(), seconds=120)
        if not is_back:
            raise RuntimeError(f"{name} did not come back:\n{self.log(name).read_text()[-3000:]}")

    def servers(self) -> Lease:
        """Keeps PostgreSQL and Redis running between commands, which would each start and stop them."""
        home = Home(self.home)
        return Lease(home, [Postgres(home), Redis(home)])

    def metrics(self) -> str:
        token = self.env.get("MEMORYHUB_METRICS_TOKEN") or Home(self.home).secret("metrics")
        return self.client(token).get("/metrics").raise_for_status().text

    def count(self, rows: str) -> int:
        """`hub.count("memoryhub_job WHERE status = 'done'")`."""
        with psycopg.connect(self.database_url) as connection:
            return connection.execute(f"SELECT count(*) FROM {rows}").fetchall()[0][0]

    def processes(self) -> list[psutil.Process]:
        """`up` and everything that it started."""
        assert self.process is not None
        root = psutil.Process(self.process.pid)
        return [root, *root.children(recursive=True)]


@contextmanager
def scratch_hub(env: Mapping[str, str] | None = None) -> Iterator[Hub]:
    """A hub, not yet started, whose home is deleted afterwards."""
    hub = Hub(Path(tempfile.mkdtemp(prefix="memoryhub-")).resolve(), env=env)
    try:
        yield hub
    finally:
        hub.stop()
        shutil.rmtree(hub.home, ignore_errors=True)


@contextmanager
def running_hub(*arguments: str, env: Mapping[str, str] | None = None) -> Iterator[Hub]:
    with scratch_hub(env) as hub:
        yield hub.start(*arguments)
