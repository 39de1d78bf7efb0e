"""A webhook receiver on loopback that answers from a script."""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from ipaddress import ip_network

import pytest

NETWORK = "127.0.0.1/32"
HANG = "hang"


@dataclass
class Received:
    path: str
    headers: dict
    body: str

    @property
    def event(self):
        return json.loads(self.body)


class Receiver:
    """Each request takes the next step: a status, a status and headers, or HANG. The last step repeats."""

    def __init__(self):
        self.received = []
        self.steps = [204]
        self.stopping = threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.receiver = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/hook?token=t0ken"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def data_of(self, kind):
        return [each.event["data"] for each in self.received if each.event["type"] == kind]

    def stop(self):
        self.stopping.set()
        self._server.shutdown()
        self._server.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        receiver = self.server.receiver
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        receiver.received.append(Received(self.path, {k.lower(): v for k, v in self.headers.items()}, body))
        step = receiver.steps.pop(0) if len(receiver.steps) > 1 else receiver.steps[0]
        if step == HANG:
            receiver.stopping.wait()
            return
        status, headers = step if isinstance(step, tuple) else (step, {})
        with suppress(ConnectionError):
            self.send_response(status)
            for name, value in {"Content-Length": "0", **headers}.items():
                self.send_header(name, value)
            self.end_headers()

    def log_message(self, *args):
        pass


@pytest.fixture
def receiver(settings):
    """A receiver that this process is allowed to send to."""
    settings.WEBHOOK_ALLOWED_NETWORKS = [ip_network(NETWORK)]
    started = Receiver()
    yield started
    started.stop()
