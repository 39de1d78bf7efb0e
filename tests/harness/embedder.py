"""The real embedding model, and a local stand-in for an OpenAI-compatible embedding endpoint."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

from memoryhub import embedding


@pytest.fixture(scope="session")
def embedder():
    """The default model, downloaded and converted on first use."""
    embedding.prepare()
    return embedding.current()


class EmbeddingEndpoint:
    """Gives each word a random vector, which depends on the model asked for, and each text their sum."""

    def __init__(self):
        self.texts = []
        self.dimension = 32
        self.fault = None  # A status and a body to answer with instead.
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.endpoint = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def answer(self, request):
        self.texts += request["input"]
        vectors = [self._vector(request["model"], text) for text in request["input"]]
        return self.fault or (200, {"data": [{"index": n, "embedding": v} for n, v in enumerate(vectors)]})

    def stop(self):
        self._server.shutdown()
        self._server.server_close()

    def _vector(self, model, text):
        seeds = [list(hashlib.sha256(f"{model} {word}".encode()).digest()) for word in text.lower().split()]
        words = [np.random.default_rng(seed).normal(size=self.dimension) for seed in seeds]
        return np.sum(words, axis=0).tolist()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        status, reply = self.server.endpoint.answer(request)
        body = json.dumps(reply).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args):
        pass


@pytest.fixture
def embedding_endpoint(monkeypatch, tmp_path):
    """An endpoint set as this process's embedder. `embedding.prepare()` has not been called."""
    endpoint = EmbeddingEndpoint()
    monkeypatch.setattr("memoryhub.embedding.provider.cache_dir", lambda: tmp_path)
    monkeypatch.setenv("MEMORYHUB_EMBEDDING_BASE_URL", endpoint.url)
    monkeypatch.setenv("MEMORYHUB_EMBEDDING_MODEL", "scripted")
    yield endpoint
    endpoint.stop()
