import ast
import re
from pathlib import Path

from babel.messages.pofile import read_po
from django.utils import translation
from django.utils.translation.template import templatize

ROOT = Path(__file__).parents[2]
CATALOGUE = ROOT / "memoryhub/pages/locale/zh_Hans/LC_MESSAGES/django.po"

LITERAL = r"""u?(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
CALL = re.compile(rf"\b(_|n?p?gettext)\(({LITERAL})(?:, ({LITERAL}))?(?:, ({LITERAL}))?")
MARKER = re.compile(r"_|n?p?gettext(_lazy|_noop)?")


def key(function, texts):
    """The context and the English text, which for a counted string is its singular and its plural."""
    context = texts.pop(0) if "pgettext" in function else None
    return context, tuple(texts[:2]) if function.startswith("n") else texts[0]


def translated():
    with CATALOGUE.open("rb") as file:
        messages = [message for message in read_po(file) if message.id and not message.fuzzy]
    return {(each.context, each.id): "".join(each.string) for each in messages}  # a plural has one form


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
    known = {entry for entry, chinese in translated().items() if chinese}
    missing = [f"{path.relative_to(ROOT)}: {entry}" for entry, path in marked().items() if entry not in known]
    assert not missing, "\n".join(missing)


def test_the_catalogue_keeps_no_string_that_is_no_longer_used():
    used = marked()
    unused = [str(entry) for entry in translated() if entry not in used]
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
    for (_, english), chinese in translated().items():
        wanted, given = (set(re.findall(r"%\(\w+\)[sd]|{\w+}", str(text))) for text in (english, chinese))
        assert wanted == given, english


def test_the_compiled_catalogue_answers_plain_counted_and_contextual_lookups():
    with translation.override("zh-hans"):
        assert translation.gettext("Next page") == "下一页"
        assert translation.ngettext("%(count)s memory", "%(count)s memories", 3) == "%(count)s 条记忆"
        assert translation.pgettext("level", "Restricted") == "受限"
        assert translation.gettext("This field is required.") != "This field is required."
