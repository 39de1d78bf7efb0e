"""An application on an origin of its own: a blank page, and a backend that hands out device tokens."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import httpx

_PAGE = b'<!doctype html><title>App</title><link rel="icon" href="data:,">'
# For `page.evaluate(OPEN, {"url": hub, "userId": ...})`. It leaves `memory`, `openOne` and `events`.
OPEN = """async (options) => {
  const { openMemory } = await import(`${options.url}/static/memoryhub/client/memoryhub.js`);
  const getToken = async (device_id) => {
    const query = new URLSearchParams({ device_id, user_id: options.userId });
    return (await fetch(`/token?${query}`)).json();
  };
  window.events ??= [];
  window.openOne = async (more) => {
    const opened = await openMemory({ getToken, ...options, ...more });
    for (const type of ["wipe", "conflict", "refused"]) {
      opened.addEventListener(type, ({ detail }) => events.push({ type, ...detail }));
    }
    return opened;
  };
  window.memory = await openOne();
}"""


class Application(ThreadingHTTPServer):
    def __init__(self, backend: httpx.Client) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.backend = backend
        self.origin = f"http://127.0.0.1:{self.server_port}"
        self.token_seconds = 900


class _Handler(BaseHTTPRequestHandler):
    server: Application

    def do_GET(self) -> None:
        address, body = urlsplit(self.path), _PAGE
        if address.path == "/token":
            wanted = {**dict(parse_qsl(address.query)), "expires_in": self.server.token_seconds}
            body = self.server.backend.post("/api/v1/devices/token", json=wanted).content
        self.send_response(200)
        self.send_header("Content-Type", "application/json" if address.path == "/token" else "text/html")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments: object) -> None:
        pass


@contextmanager
def application(backend: httpx.Client) -> Iterator[Application]:
    """`backend` holds a key with every scope. The application's origin is added to its project."""
    with Application(backend) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        backend.patch("/api/v1/policy", json={"device_origins": [server.origin]}).raise_for_status()
        try:
            yield server
        finally:
            server.shutdown()
