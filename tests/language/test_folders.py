"""A language is one folder, and nothing outside it knows which languages there are."""

import ast
import json
import pickle
import shutil
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import pytest
from pydantic import TypeAdapter

import memoryhub
from memoryhub.language import LANGUAGES, LanguageCode, language_for
from memoryhub.language.dates import find_dates

PRODUCT = Path(memoryhub.__file__).parent


def names_a_language(path):
    texts = (node.value for node in ast.walk(ast.parse(path.read_bytes())) if isinstance(node, ast.Constant))
    tags = {*LANGUAGES, *(language.locale for language in LANGUAGES)}
    return any(text in tags for text in texts)


def test_no_module_outside_the_language_folder_names_a_language():
    modules = [path.relative_to(PRODUCT) for path in PRODUCT.rglob("*.py")]
    outside = [path for path in modules if path.parts[0] not in ("language", "migrations")]
    assert len(outside) > 100
    assert {str(path) for path in outside if names_a_language(PRODUCT / path)} == set()


@pytest.mark.parametrize(("tag", "code"), [("zh", "zh"), ("zh-Hans", "zh"), ("ja", "en"), (None, "en")])
def test_a_language_is_stored_and_sent_as_its_code(tag, code):
    language = language_for(tag)
    assert json.dumps(language) == f'"{code}"'
    assert TypeAdapter(LanguageCode).validate_python(language, strict=True) == code
    assert pickle.loads(pickle.dumps(language)) is language


def test_a_new_folder_of_data_is_a_new_language(tmp_path):
    copy = shutil.copytree(PRODUCT, tmp_path / "memoryhub")
    dutch = shutil.copytree(copy / "language/en", copy / "language/nl", ignore=shutil.ignore_patterns("*.py"))
    for name, old, new in [
        ("language.toml", "my|we|you|the", "ik|mijn|het|een"),
        ("extraction/grammar.toml", "\nspellings = [", "\nspellings = [['ik woon', 'I live'],"),
        ("phrasing.toml", 'who = "you"', 'who = "jij"'),
    ]:
        (dutch / name).write_text((dutch / name).read_text().replace(old, new))
    program = """
from datetime import UTC, datetime
from memoryhub.core.phrasing import sentence
from memoryhub.facts.extraction import extract
from memoryhub.language import language_of
said = "Ik woon in Amsterdam."
[fact] = extract(said, datetime.now(UTC)).statements
print(sentence(fact.about, fact.key, fact.value, None, language=language_of(said)))
"""
    printed = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True)
    assert printed == "Jij live in Amsterdam.\n"


def test_reading_dates_leaves_a_languages_shared_data_as_it_was():
    find_dates("next week, 下周三", datetime.now(UTC))
    groups = [group for language in LANGUAGES for group in language.data("dates")["groups"]]
    assert groups and all("regex" in pattern for group in groups for pattern in group["patterns"])
