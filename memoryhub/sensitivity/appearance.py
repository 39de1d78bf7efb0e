"""What a value looks like by itself: a word, a name from a program, or something made up to be secret."""

import re

from memoryhub.sensitivity.lexicon import load, pattern

_DATA = load("credentials")["appearance"]
_EXPRESSION, _TEMPLATE, _TECHNICAL, _ABOUT_SECRETS, _STOCK, _UUID = (
    pattern(_DATA[key]) for key in ("expression", "template", "technical", "about_secrets", "stock", "uuid")
)
_STAND_IN = pattern(_DATA["stand_in"])
_CALL = re.compile(r"[A-Za-z_][\w.]*\([A-Za-z_$]")
_COMPUTED = re.compile(r"[-!~*&$@]{0,2}[A-Za-z_][\w$.+*/%&|^?:,;()=-]*")
_WORD_AND_NUMBER = re.compile(r"[A-Za-z][a-z_-]*\d{4,}")
_WORD = re.compile(r"[A-Za-z0-9]+")
_DIGITS = re.compile(r"\d+")
_LETTER = re.compile(r"[^\W\d_]")
_DIGIT = re.compile(r"\d")
# A lone @ among small letters is more often `user@host`.
_SYMBOL = re.compile(r"[#$%^&*]|!.|\d!|[A-Z\d][a-z]*@|@[a-z]*[A-Z\d]|p@ss")
_HOMEMADE = re.compile(r"[A-Za-z][a-z]+\d{5,}[a-z]*")
_NUMBER = re.compile(r"\d[\d -]*#?")
_NAME = re.compile(r"[A-Za-z_][\w-]*", re.ASCII)
_RUN = re.compile(r"[A-Za-z0-9]{12,}")
_DIGITS_THEN_LETTER = re.compile(r"\d[A-Za-z]")
_CAPITALS = re.compile(r"[a-z][A-Z]{2,3}[a-z]")
_HUMP = re.compile(r"[a-z][A-Z]")


def is_number(value: str) -> bool:
    return bool(_NUMBER.fullmatch(value))


def is_mixed(value: str) -> bool:
    """Letters with digits or symbols, as in `hunter2`. The digits of `sha256` and the like do not count."""
    rest = _TECHNICAL.sub("", value)
    return bool(_LETTER.search(value) and (_DIGIT.search(rest) or _SYMBOL.search(rest)))


def is_strong(value: str) -> bool:
    """Made to satisfy a password rule, as in `Kettle!Drum44`. Products and files are not named so."""
    return len(value) >= 8 and all(sign.search(value) for sign in (_LETTER, _DIGIT, _SYMBOL))


def is_homemade(value: str) -> bool:
    """A word or initials, and a number too long for a year or a model, as in `Lx19900101`."""
    return bool(_HOMEMADE.fullmatch(value))


def is_generated(value: str) -> bool:
    """Has a long stretch that a machine drew at random, as in `9f8e7d6c5b4a`."""
    return any(_is_random(run) for run in _RUN.findall(_TECHNICAL.sub("_", value)))


def _is_random(run: str) -> bool:
    turns = len(_DIGITS_THEN_LETTER.findall(run))
    if turns >= 2 or (turns == 1 and len(_DIGIT.findall(run)) >= 4):
        return True
    # A name in camelCase changes case less often, and seldom has two capitals together.
    return len(_HUMP.findall(run)) * 5 >= len(run) and bool(_CAPITALS.search(run))


def is_token(value: str) -> bool:
    """Enough for what follows a provider's prefix: `sk-fading-circle` and `hf_hub_download` fail."""
    has_long_run = any(not (run.isalpha() and run.islower()) for run in _RUN.findall(value))
    return has_long_run or len(_DIGIT.findall(value)) >= 6


def is_labelled(value: str) -> bool:
    """Says itself that it is a key, as `shop-token-4471` does."""
    return bool(_ABOUT_SECRETS.search(value)) and len(_DIGIT.findall(_TECHNICAL.sub("", value))) >= 3


def is_name(value: str) -> bool:
    """Could be a variable."""
    return bool(_NAME.fullmatch(value))


def is_compound_name(value: str) -> bool:
    """Words joined the way that programs join them, as in `proxy_auth` and `force_zip64`."""
    return is_name(value) and "_" in value and len(_DIGIT.findall(_TECHNICAL.sub("", value))) <= 2


def names_a_secret(value: str) -> bool:
    """As `newPassword`, `password2` and `DB_PASS` do."""
    return is_name(value) and bool(_ABOUT_SECRETS.search(value)) and not is_mixed(value.rstrip("12"))


def is_expression(value: str) -> bool:
    is_path = value.count("/") >= 2 and len(value) < 30  # a longer one may be base64
    return is_path or is_call(value) or bool(_EXPRESSION.fullmatch(value))


def is_call(value: str) -> bool:
    return bool(_CALL.match(value))


def could_be_computed(value: str) -> bool:
    """Reads as names joined by operators, where no name has digits scattered as `k9Lm2xQw` has."""
    if not _COMPUTED.fullmatch(value) or is_generated(value):
        return False
    if _WORD_AND_NUMBER.fullmatch(value):  # Winter2024
        return False
    return all(len(_DIGITS.findall(name)) <= 1 for name in _WORD.findall(_TECHNICAL.sub("", value)))


def is_template(value: str) -> bool:
    """Text that a program fills in or joins, as in `%s:%s` and `" + name + "`."""
    return bool(_TEMPLATE.search(value))


def is_stand_in(value: str) -> bool:
    """What a manual or a script puts in a secret's place, as in `user:password@host` and `-p $TOKEN`."""
    return bool(_STAND_IN.fullmatch(value))


def is_stock(value: str) -> bool:
    """What examples and tests use, as in `changeme` and `password123`."""
    return bool(_STOCK.fullmatch(value))


def is_uuid(value: str) -> bool:
    return bool(_UUID.fullmatch(value))
