"""Load translations from TOML, so that no step between a checkout and a wheel needs gettext."""

import gettext
import tomllib
from functools import cache
from io import BytesIO
from pathlib import Path

from babel.messages import Catalog, mofile
from django.utils.translation import to_locale, trans_real

FOLDER = Path(__file__).parent / "locale"

Key = tuple[str | None, str]  # the context, if any, and the English text


def read(path: Path) -> dict[Key, str]:
    """One catalogue. A table holds the texts of one context."""
    entries: dict[Key, str] = {}
    for name, value in tomllib.loads(path.read_text(encoding="utf-8")).items():
        if isinstance(value, dict):
            entries |= {(name, english): text for english, text in value.items()}
        else:
            entries[None, name] = value
    return entries


@cache
def install() -> None:
    """Put our catalogues ahead of Django's and allauth's."""
    for folder in FOLDER.iterdir():
        trans_real.translation(folder.name).merge(_compile(folder))


def _compile(folder: Path) -> gettext.GNUTranslations:
    catalog = Catalog(locale=to_locale(folder.name), fuzzy=False)
    for path in sorted(folder.glob("*.toml")):
        for (context, english), text in read(path).items():
            catalog.add(english, text, context=context)
    compiled = BytesIO()
    mofile.write_mo(compiled, catalog)
    translations = gettext.GNUTranslations(BytesIO(compiled.getvalue()))
    # Chinese has one form, so the same entry answers ngettext for every count.
    entries = translations._catalog  # type: ignore[attr-defined]
    entries |= {(english, 0): text for english, text in entries.items()}
    return translations
