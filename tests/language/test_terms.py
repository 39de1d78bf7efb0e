import pytest
from hypothesis import given
from hypothesis import strategies as st

from memoryhub.language.gate import is_filler, worth_a_vector
from memoryhub.language.terms import query_terms, terms
from memoryhub.language.tokens import estimate
from memoryhub.search.chunking import chunks


@pytest.mark.parametrize(
    ("stored", "asked"),
    [
        ("We bought two kayaks", "buy kayak"),
        ("Zoë's café", "ZOE cafe"),
        ("ＰｏｓｔｇｒｅＳＱＬ　１６", "postgresql 16"),
        ("下周三去苏州验收新仓库", "苏州 仓库"),
        ("我的猫叫团子", "猫"),
        ("我用iPhone15拍的", "iphone15"),
        ("call 138 1234 5678", "13812345678"),
        ("order 99887766", "7766"),
        ("The Who", "who"),
        ("favourite_colour", "color"),
        ("Привет, Москва", "москва"),
    ],
)
def test_a_query_meets_the_text_whatever_its_form(stored, asked):
    assert query_terms(asked)
    assert set(query_terms(asked)) <= set(terms(stored))


def test_the_frame_of_a_question_weighs_less_than_its_subject():
    weights = query_terms("What did I tell you about the kiln? 我之前说的仓库是什么")
    assert weights["kiln"] > weights["tell"]
    assert weights["仓库"] > weights["之前"]
    assert "what" not in weights and "什么" not in weights


@given(st.text())
def test_every_text_matches_itself(text):
    assert bool(set(query_terms(text)) & set(terms(text))) == bool(terms(text))


@pytest.mark.parametrize("text", ["ok", "好的", "谢谢", "OK, thanks so much!", "嗯嗯，谢谢你！", "👍", ""])
def test_filler_gets_no_vector(text):
    assert is_filler(text)
    assert not worth_a_vector(text)


@pytest.mark.parametrize("text", ["I keep bees", "我吃素", "我对花生过敏", "ok, book the 9:40 train", "银行"])
def test_a_short_statement_gets_a_vector_unless_it_is_short_lived(text):
    assert worth_a_vector(text)
    assert worth_a_vector(text, ttl=3601)
    assert not worth_a_vector(text, ttl=3600)


def test_chunks_overlap_and_start_at_headings():
    body = " ".join(f"Sentence number {n} is here." for n in range(30))
    pieces = chunks(f"{body}\n# Glazes\nUse ash.", estimate)
    assert pieces[-1] == "# Glazes Use ash."
    assert pieces[1].split(". ")[0] in pieces[0]


@given(st.lists(st.sampled_from(["kiln", "窑。", "\n", ". ", " ", "# ", "x" * 90, "字" * 70]), max_size=80))
def test_chunks_fit_the_window_and_keep_the_end(parts):
    pieces = chunks("".join(parts) + " end", estimate, window=40)
    assert all(estimate(piece) <= 40 for piece in pieces)
    assert pieces[-1].endswith("end")
