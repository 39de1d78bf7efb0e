import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from memoryhub.crypto import envelope
from memoryhub.crypto.datakey import DataKey
from memoryhub.crypto.envelope import EnvelopeError
from memoryhub.crypto.signatures import Signer, is_signed

SECRET = bytes(range(32))
KEY = DataKey(SECRET, "project/ida")
OTHER = DataKey(bytes(32), "project/omar")
PLACE = ("memory.content", "row-1")

documents = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=8,
)


@given(documents)
def test_what_is_sealed_comes_back_the_same(document):
    assert KEY.unseal_json(KEY.seal_json(document, *PLACE), *PLACE) == document


def test_an_envelope_hides_its_text_and_is_never_the_same_twice():
    first, second = (KEY.seal(b"I keep bees", *PLACE) for _ in range(2))
    assert first != second
    assert b"bees" not in first


@pytest.mark.parametrize(
    ("key", "field", "row"),
    [
        (KEY, "memory.content", "row-2"),
        (KEY, "memory.metadata", "row-1"),
        (DataKey(SECRET, "project/omar"), *PLACE),
        (DataKey(SECRET, "elsewhere/ida"), *PLACE),
        (DataKey(bytes(32), "project/ida"), *PLACE),
    ],
)
def test_an_envelope_moved_to_another_row_field_person_project_or_key_does_not_open(key, field, row):
    with pytest.raises(EnvelopeError):
        key.unseal(KEY.seal(b"I keep bees", *PLACE), field, row)


def test_every_flipped_bit_and_every_cut_is_noticed():
    sealed = KEY.seal(b"bees", *PLACE)
    number = int.from_bytes(sealed)
    flipped = [(number ^ 1 << bit).to_bytes(len(sealed)) for bit in range(8 * len(sealed))]
    cut = [sealed[:length] for length in range(len(sealed))]
    for damaged in [*flipped, *cut, sealed + b"\0"]:
        with pytest.raises(EnvelopeError):
            KEY.unseal(damaged, *PLACE)


@given(st.sampled_from([b"", b"\x00", b"\x01\x00\x01"]), st.binary(max_size=200))
def test_arbitrary_bytes_raise_only_an_envelope_error(header, noise):
    with pytest.raises(EnvelopeError):
        KEY.unseal(memoryview(header + noise), *PLACE)


def test_an_envelope_from_a_newer_release_says_to_upgrade():
    newer = bytes([envelope.FORMAT + 1]) + KEY.seal(b"bees", *PLACE)[1:]
    with pytest.raises(EnvelopeError, match="Upgrade MemoryHub"):
        KEY.unseal(newer, *PLACE)


def test_what_the_first_release_stored_is_still_read():
    stored = bytes.fromhex("0100016c46e24ca6dd94af21cb0545f603166bf0786b788ba7c9cda4e626221ac37d32")
    assert KEY.unseal(stored, *PLACE) == b"bees"
    assert KEY.digest("session", "main").hex().startswith("e53ca94323a4b1580f45ff1f")
    assert KEY.term("bee") == 13687756050243788666
    assert KEY.rotate(np.arange(5, dtype=np.float32)).tolist() == pytest.approx(
        [-0.5521, 1.2742, -0.3483, 2.0681, -4.8655], abs=1e-4
    )


def test_keyed_hashes_differ_by_person_purpose_and_framing():
    digests = [
        KEY.digest("fact", "ab", "c"),
        KEY.digest("fact", "a", "bc"),
        KEY.digest("session", "ab", "c"),
        OTHER.digest("fact", "ab", "c"),
    ]
    assert len(set(digests)) == 4
    assert KEY.term("仓库") != OTHER.term("仓库")


@pytest.mark.parametrize("dimension", [7, 384, 1536])
def test_rotation_keeps_distances_and_loses_the_coordinates(dimension):
    vectors = np.random.default_rng(0).normal(size=(200, dimension)).astype(np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    rotated = KEY.rotate(vectors)
    assert np.allclose(rotated @ rotated.T, vectors @ vectors.T, atol=1e-4)
    for unrelated in (vectors, OTHER.rotate(vectors)):
        assert abs((rotated * unrelated).sum(axis=1).mean()) < 3 / dimension**0.5 / 2


def test_a_signature_holds_only_for_its_document_and_its_signer():
    signer = Signer(SECRET)
    receipt = signer.signed({"counts": {"facts": 2}, "name": "美"})
    assert is_signed(dict(reversed(receipt.items())), signer.public_key)
    assert not is_signed({**receipt, "counts": {"facts": 3}}, signer.public_key)
    assert not is_signed({**receipt, "extra": 1}, signer.public_key)
    assert not is_signed(receipt, Signer(bytes(32)).public_key)


@given(documents, st.text())
def test_a_malformed_signature_or_public_key_is_simply_not_valid(signature, public_key):
    assert not is_signed({"signature": signature}, Signer(SECRET).public_key)
    assert not is_signed(Signer(SECRET).signed({}), public_key)
