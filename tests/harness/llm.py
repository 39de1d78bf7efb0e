"""A local OpenAI-compatible server that answers from a script."""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from memoryhub.llm import Endpoint


@dataclass
class Status:
    """Answer with an HTTP error."""

    code: int
    message: str = "scripted failure"
    headers: dict = field(default_factory=dict)


class Hang:
    """Never answer, so that the client times out."""


class ScriptedLLM:
    """Each request takes the next step, and the last step repeats.

    A step is the reply's text, a dict to send as JSON text, `Status`, `Hang`, or a function from the
    request's body to one of those.
    """

    def __init__(self):
        self.requests = []
        self._steps = [Status(503, "nothing scripted")]
        self._stopping = threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.llm = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        self.endpoint = Endpoint(self.url, "scripted", "test-key", timeout=5)
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def script(self, *steps):
        self._steps = list(steps)

    @property
    def sent(self):
        """Everything that the server has been sent, as one text."""
        return json.dumps(self.requests, ensure_ascii=False)

    def stop(self):
        self._stopping.set()
        self._server.shutdown()
        self._server.server_close()

    def answer(self, request):
        self.requests.append(request)
        step = self._steps.pop(0) if len(self._steps) > 1 else self._steps[0]
        step = step(request) if callable(step) and step is not Hang else step
        if step is Hang:
            self._stopping.wait()
            return 503, {}, {}
        if isinstance(step, Status):
            return step.code, step.headers, {"error": {"message": step.message}}
        content = step if isinstance(step, str) else json.dumps(step, ensure_ascii=False)
        choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": content}}
        return 200, {}, {"choices": [choice], "usage": {"prompt_tokens": 100, "completion_tokens": 20}}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        status, headers, reply = self.server.llm.answer(request)
        body = json.dumps(reply).encode()
        with suppress(ConnectionError):
            self.send_response(status)
            for name, value in {
                "Content-Type": "application/json",
                "Content-Length": len(body),
                **headers,
            }.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *args):
        pass


@pytest.fixture
def llm_server():
    """A scripted server that nothing points at yet."""
    server = ScriptedLLM()
    yield server
    server.stop()


@pytest.fixture
def llm(llm_server, settings):
    """A scripted server, set as this process's LLM."""
    settings.LLM_BASE_URL = llm_server.url
    settings.LLM_MODEL = llm_server.endpoint.model
    settings.LLM_API_KEY = llm_server.endpoint.api_key
    settings.LLM_TIMEOUT = llm_server.endpoint.timeout
    return llm_server
