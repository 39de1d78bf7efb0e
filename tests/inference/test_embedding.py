import json
from pathlib import Path

import numpy as np
import pytest

from memoryhub.inference import embedding
from memoryhub.inference.embedding import EmbedderUnavailable
from memoryhub.inference.embedding.choice import chosen
from memoryhub.inference.embedding.local_encoder import LocalEncoder
from memoryhub.runtime.local.home import cache_dir


def test_a_translation_is_nearer_than_an_unrelated_sentence(embedder):
    bees, translated, train = embedder.embed(["I keep bees", "我养蜜蜂", "The train is late"])
    assert bees @ translated > 0.6
    assert abs(bees @ train) < 0.3


def test_a_vector_does_not_depend_on_its_batch(embedder):
    together = embedder.embed(["I keep bees", "A much longer sentence that would force padding on the first"])
    assert np.array_equal(together[0], embedder.embed(["I keep bees"])[0])


@pytest.mark.parametrize("text", ["", " ", "🙂", "字" * 5000, "word " * 5000], ids=range(5))
def test_any_text_gives_a_unit_vector(embedder, text):
    assert np.linalg.norm(embedder.embed([text])) == pytest.approx(1, abs=1e-4)


def test_the_embedder_can_be_switched_off(monkeypatch):
    monkeypatch.setenv("MEMORYHUB_EMBEDDING_MODEL", "none")
    assert embedding.current() is None


def test_a_folder_without_a_model_is_named_in_the_error(monkeypatch, tmp_path):
    monkeypatch.setattr("memoryhub.inference.embedding.provider.cache_dir", lambda: tmp_path)
    monkeypatch.setenv("MEMORYHUB_EMBEDDING_MODEL", str(tmp_path))
    with pytest.raises(EmbedderUnavailable, match=r"has no config\.json"):
        embedding.prepare()
    assert embedding.current() is None


def test_an_endpoint_serves_once_it_is_prepared(embedding_endpoint):
    assert embedding.current() is None
    embedding.prepare()
    assert embedding.current().remote
    assert embedding.current().embed(["one two"] * 40).shape == (40, 32)


@pytest.mark.parametrize(
    "fault",
    [
        (500, {"error": "could not embed: private words"}),
        (200, {"data": []}),
        (200, {"data": [{"embedding": ["private words"]}]}),
        (200, {"data": [{"embedding": [1.0, 2.0]}]}),
        (200, []),
    ],
)
def test_a_failing_endpoint_is_an_error_that_quotes_no_text(embedding_endpoint, fault):
    embedding.prepare()
    embedding_endpoint.fault = fault
    with pytest.raises(EmbedderUnavailable) as raised:
        embedding.current().embed(["private words"])
    assert "private" not in str(raised.value)


def test_the_converted_model_agrees_with_the_original(embedder):
    """The reference vectors were made by sentence-transformers, in float32."""
    reference = json.loads(Path(__file__).with_name("reference_vectors.json").read_text())
    assert reference["model"] == embedder.model
    vectors = LocalEncoder(cache_dir() / "embedders" / chosen().name).encode(list(reference["vectors"]))
    for ours, theirs in zip(vectors, reference["vectors"].values(), strict=True):
        assert ours @ theirs / np.linalg.norm(ours) > 0.98
