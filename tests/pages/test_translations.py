import ast
import re
from collections import defaultdict
from pathlib import Path

from django.utils import translation
from django.utils.translation.template import templatize

from memoryhub.pages import translations

ROOT = Path(__file__).parents[2]
CATALOGUES = {path.name: translations.read(path) for path in translations.FOLDER.glob("zh-hans/*.toml")}

LITERAL = r"""u?(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
CALL = re.compile(rf"\b(_|n?p?gettext)\(({LITERAL})(?:, ({LITERAL}))?")
MARKER = re.compile(r"_|n?p?gettext(_lazy|_noop)?")


def key(function, texts):
    return (texts[0], texts[1]) if "pgettext" in function else (None, texts[0])


def marked_in_template(source):
    for function, *literals in CALL.findall(templatize(source)):
        yield key(function, [ast.literal_eval(literal) for literal in literals if literal])


def marked_in_python(source):
    for node in ast.walk(ast.parse(source)):
        function = isinstance(node, ast.Call) and getattr(node.func, "id", getattr(node.func, "attr", ""))
        if function and MARKER.fullmatch(function) and isinstance(node.args[0], ast.Constant):
            yield key(function, [getattr(argument, "value", None) for argument in node.args])


def marked():
    found = {}
    for path in (ROOT / "templates").rglob("*.*"):
        found |= dict.fromkeys(marked_in_template(path.read_text()), path)
    for path in (ROOT / "memoryhub").rglob("*.py"):
        found |= dict.fromkeys(marked_in_python(path.read_text()), path)
    return found


def test_every_marked_string_has_a_chinese_translation():
    known = set().union(*CATALOGUES.values())
    missing = [f"{path.relative_to(ROOT)}: {entry}" for entry, path in marked().items() if entry not in known]
    assert not missing, "\n".join(missing)


def test_no_catalogue_keeps_a_string_that_is_no_longer_used():
    used = marked()
    unused = [
        f"{name}: {entry}" for name, entries in CATALOGUES.items() for entry in entries if entry not in used
    ]
    assert not unused, "\n".join(unused)


def test_templates_hold_no_words_outside_a_translation_tag():
    not_prose = re.compile(
        r"{% blocktranslate.*?{% endblocktranslate %}|{%.*?%}|{{.*?}}|{#.*?#}"
        r"|<(code|kbd|pre|style)\b.*?</\1>",
        re.DOTALL,
    )
    stray = []
    for path in (ROOT / "templates").rglob("*.html"):
        source = re.sub(r"""\bhx-[\w:-]+=("[^"]*"|'[^']*')""", "", not_prose.sub("", path.read_text()))
        blocks_removed = re.sub(r"\A[^<]*", "", source)
        spoken = re.findall(r'\b(?:aria-label|placeholder|title|alt)="([^"]*)"', source)
        text = " ".join([re.sub(r"<[^>]*>|&\w+;", " ", blocks_removed), *spoken])
        stray += [f"{path.name}: {word}" for word in re.findall(r"\b[A-Z][a-z]+\b|\b[a-z]+ [a-z]+\b", text)]
    assert stray == []


def test_translations_keep_their_placeholders():
    for entries in CATALOGUES.values():
        for (_, english), chinese in entries.items():
            wanted, given = (set(re.findall(r"%\(\w+\)[sd]|{\w+}", text)) for text in (english, chinese))
            assert wanted == given, english


def test_catalogues_agree_where_they_share_a_string():
    versions = defaultdict(dict)
    for name, entries in CATALOGUES.items():
        for entry, chinese in entries.items():
            versions[entry][chinese] = name
    assert {entry: texts for entry, texts in versions.items() if len(texts) > 1} == {}


def test_our_catalogues_answer_plain_counted_and_contextual_lookups():
    translations.install()
    with translation.override("zh-hans"):
        assert translation.gettext("Next page") == "下一页"
        assert translation.ngettext("Next page", "Next pages", 3) == "下一页"
        assert translation.pgettext("level", "Restricted") == "受限"
        assert translation.gettext("This field is required.") != "This field is required."
