import re
from pathlib import Path

TEMPLATES = Path(__file__).parents[2] / "templates"
PREFORMATTED = re.compile(r"<pre\b.*?</pre>", re.DOTALL)


def test_template_lines_fit_in_120_characters_or_200_where_a_break_would_show():
    sources = {path: path.read_text() for path in TEMPLATES.rglob("*.html")}
    assert len(sources) > 100
    too_long = []
    for path, source in sources.items():
        for text, limit in ((PREFORMATTED.sub("", source), 120), (source, 200)):
            too_long += [f"{path.name}: {line.strip()}" for line in text.splitlines() if len(line) > limit]
    assert not too_long, "\n".join(too_long)
