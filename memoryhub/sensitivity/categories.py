"""The built-in categories, with the level and action each has until a policy says otherwise."""

from dataclasses import dataclass

from memoryhub.language import LANGUAGES
from memoryhub.sensitivity.lexicon import load

# What may be a password or a key, and may be code or an ordinary word. It is masked, and never destroyed.
POSSIBLE_SECRET = "possible_secret"


@dataclass(frozen=True)
class Category:
    name: str
    level: int
    action: str
    topic: bool = False
    credential: bool = False

    @property
    def labels(self) -> dict[str, str]:
        return {language: language.data("sensitivity/categories")[self.name] for language in LANGUAGES}


CATEGORIES = {name: Category(name, **defaults) for name, defaults in load("categories").items()}


def is_credential(category: str) -> bool:
    return category in CATEGORIES and CATEGORIES[category].credential


def is_certain_secret(category: str) -> bool:
    return is_credential(category) and category != POSSIBLE_SECRET
