import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from memoryhub.core.traits import TRAITS
from memoryhub.search.ranking.corpus import NO_VECTOR, Corpus, Document, Postings, Vectors, Voice, among

rows = st.lists(st.lists(st.sampled_from([0, 1, 7, 2**31, 2**32 - 1]), max_size=5), max_size=8)


def postings(documents):
    return Postings.of([np.array(terms, "<u4").tobytes() for terms in documents])


@given(rows, rows, st.randoms())
def test_merged_postings_find_what_a_scan_would(old, added, random):
    kept = np.array([random.random() < 0.7 for _ in old], bool)
    documents = [terms for terms, stays in zip(old, kept, strict=True) if stays] + added
    asked = [7, 5, 2**32 - 1, 0]
    hits = postings(old).merged(kept, postings(added)).hits(np.array(asked, "<u4"))
    scanned = [(t, r, terms.count(term)) for t, term in enumerate(asked) for r, terms in enumerate(documents)]
    assert sorted(zip(*hits, strict=True)) == [hit for hit in scanned if hit[2]]


@given(st.lists(st.tuples(st.sampled_from([-(2**63), -1, 2**63 - 1]), st.integers(0, 99)), unique=True))
def test_each_turn_follows_the_one_before_it_in_its_thread(places):
    documents = [Document(*place, Voice.USER, 0, bytes(TRAITS.itemsize), b"", b"", b"") for place in places]
    corpus = Corpus.of(documents, 1)
    for row, (thread, position) in enumerate(places):
        earlier = [place for place in places if place[0] == thread and place[1] < position]
        assert corpus.threads.before[row] == (places.index(max(earlier)) if earlier else len(places))


ids = st.lists(st.binary(max_size=2).map(lambda start: start.ljust(16, b"\0")), max_size=6)


@given(ids, ids)
def test_among_finds_what_a_scan_would(items, wanted):
    found = among(np.array(items, "S16"), np.array(wanted, "S16"))
    assert found.tolist() == [each in wanted for each in items]


def test_one_byte_a_dimension_gives_the_cosines_of_full_precision():
    vectors = np.random.default_rng(0).normal(size=(1000, 384)).astype(np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    cosines = Vectors.of(vectors, np.arange(1000) // 2).cosines(vectors[7], 501)
    assert np.abs(cosines[:500] - (vectors @ vectors[7]).reshape(500, 2).max(axis=1)).max() < 0.002
    assert cosines[500] == NO_VECTOR
