"""The built-in categories, with the level and action each has until a policy says otherwise."""

from dataclasses import dataclass

from memoryhub.language import LANGUAGES

# What may be a password or a key, and may be code or an ordinary word. It is masked, and never destroyed.
POSSIBLE_SECRET = "possible_secret"
_IDENTIFIERS = (
    "phone",
    "email",
    "address",
    "national_id",
    "passport",
    "driving_licence",
    "card",
    "iban",
    "bank_account",
    "plate",
    "ip",
)
_TOPICS = (
    "health",
    "religion",
    "politics",
    "sexuality",
    "ethnicity",
    "biometrics",
    "criminal_record",
    "finances",
    "whereabouts",
    "children",
)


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


CATEGORIES: dict[str, Category] = {
    category.name: category
    for category in (
        *(Category(name, 2, "keep") for name in _IDENTIFIERS),
        Category("password", 3, "redact", credential=True),
        Category("api_key", 3, "redact", credential=True),
        Category(POSSIBLE_SECRET, 3, "keep", credential=True),
        *(Category(name, 3, "keep", topic=True) for name in _TOPICS),
    )
}


def is_credential(category: str) -> bool:
    return category in CATEGORIES and CATEGORIES[category].credential


def is_certain_secret(category: str) -> bool:
    return is_credential(category) and category != POSSIBLE_SECRET
