import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memoryhub.core import catalogue, phrasing


@pytest.mark.parametrize(
    ("given_key", "key"),
    [
        ("Team Size", "team_size"),
        ("teamSize", "team_size"),
        ("团队规模", "team_size"),
        ("date-of-birth", "birthday"),
        ("favourite_tea", "favorite_tea"),
        ("city", "city"),
        ("shoe_width", "shoe_width"),
        ("幸运数字", "幸运数字"),
    ],
)
def test_synonyms_map_to_one_key_and_unknown_keys_are_kept(given_key, key):
    assert catalogue.normalise_key(given_key) == key


@settings(derandomize=True, max_examples=200)
@given(st.text(st.characters(codec="ascii") | st.sampled_from("城市团队Ａ"), max_size=20))
def test_normalising_a_key_twice_changes_nothing(key):
    once = catalogue.normalise_key(key)
    assert catalogue.normalise_key(once) == once


def test_no_synonym_belongs_to_two_keys():
    names = [name for spec in catalogue.KEYS.values() for name in (spec.name, *spec.synonyms)]
    assert len(names) == len(set(names))


@pytest.mark.parametrize(
    ("word", "about"),
    [("", "self"), ("我", "self"), ("My Mum", "mother"), ("我哥哥", "brother"), ("Ida  Berg", "Ida Berg")],
)
def test_relations_have_one_name_and_names_are_kept(word, about):
    assert catalogue.normalise_about(word) == about


def test_a_project_adds_a_key_with_its_synonyms_and_labels():
    extra = catalogue.project_keys(
        [{"name": "skin_type", "labels": {"zh": "肤质"}, "synonyms": ["Skin Kind"], "multi": True}]
    )
    spec = catalogue.spec_for("skin kind", extra)
    assert (spec.name, spec.multi, spec.labels) == ("skin_type", True, {"en": "Skin type", "zh": "肤质"})


@pytest.mark.parametrize(
    ("raw", "complaint"),
    [
        ([{"name": "Skin Type"}], "snake_case"),
        ([{"name": "a", "colour": 1}], "unknown field 'colour'"),
        ([{"name": "a", "multi": "yes"}], "multi"),
        ([{"name": "a", "cues": "my a is"}], "cues"),
        ([{"name": "a", "labels": {"fr": "A"}}], "labels"),
        ([{"name": "a"}, {"name": "b", "synonyms": ["a"]}], "two fact keys"),
    ],
)
def test_a_bad_project_key_is_refused_with_its_fault(raw, complaint):
    with pytest.raises(ValueError, match=complaint):
        catalogue.project_keys(raw)


@pytest.mark.parametrize(
    ("fact", "language", "voice", "expected"),
    [
        (("self", "team_size", "20", None), "en", "you", "Your team has 20 people."),
        (("self", "team_size", "20", None), "zh", "you", "你的团队有 20 人。"),
        (("self", "team_size", "20人", None), "zh", "you", "你的团队规模是 20人。"),
        (("self", "city", "Leeds", None), "en", "third", "The user lives in Leeds."),
        (("sister", "employer", "Halden", None), "en", "you", "Your sister works at Halden."),
        (("brother", "city", "苏州", "弟弟"), "zh", "you", "你的弟弟住在苏州。"),
        (("Ida", "tool", "{who}", "project A"), "en", "you", "Ida uses {who} (project A)."),
        (("self", "shoe_width", "wide", None), "en", "you", "Your shoe width is wide."),
        (("self", "favorite_color", "绿色", None), "zh", "third", "用户的最喜欢的颜色是绿色。"),
    ],
)
def test_a_fact_reads_as_a_sentence(fact, language, voice, expected):
    assert phrasing.sentence(*fact, language=language, voice=voice) == expected


@pytest.mark.parametrize(
    ("key", "value", "ending"),
    [
        ("business", "small bakery", "run a small bakery."),
        ("business", "a bakery", "run a bakery."),
        ("business", "two bakeries", "run two bakeries."),
        ("employer", "airline", "at an airline."),
        ("employer", "university in Leeds", "at a university in Leeds."),
        ("employer", "Halden Bank", "at Halden Bank."),
        ("employer", "halden", "at halden."),
        ("employer", "BBC", "at the BBC."),
        ("pet", "Labrador", "include a Labrador."),
        ("pet", "cats", "include cats."),
        ("car", "MG4", "is an MG4."),
        ("car", "Lexus", "is a Lexus."),
        ("phone_model", "iPhone 15", "is an iPhone 15."),
        ("possession", "camping gear", "have camping gear."),
        ("possession", "********", "have ********."),
        ("visited", "Netherlands", "to the Netherlands."),
        ("alma_mater", "University of Leeds", "from the University of Leeds."),
    ],
)
def test_an_english_sentence_has_the_article_that_its_value_needs(key, value, ending):
    assert phrasing.sentence("self", key, value, None, language="en").endswith(ending)


@pytest.mark.parametrize("language", catalogue.LANGUAGES)
def test_every_key_and_group_is_worded_in_both_languages(language):
    for key in catalogue.KEYS:
        assert "{" not in (text := phrasing.sentence("self", key, "7", None, language=language))
        assert "7" in text
    assert len({phrasing.group_label(group, language) for group in catalogue.GROUPS}) == len(catalogue.GROUPS)


def test_a_question_names_the_value_that_would_be_replaced():
    asked = phrasing.question("pending", "self", "city", "York", None, language="en", current="Leeds")
    assert asked == "I have Leeds on record. Is it now the case that you live in York?"
