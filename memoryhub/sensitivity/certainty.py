"""Decides how sure it is that a value is a secret. Only a certain one may be destroyed.

Three things count: how closely the value is tied to its cue, what the value looks like, and whether the
text around it is code.
"""

import re
from dataclasses import dataclass
from enum import Enum, IntEnum, auto

from memoryhub.sensitivity import appearance
from memoryhub.sensitivity.categories import POSSIBLE_SECRET
from memoryhub.sensitivity.folding import Folded, fold
from memoryhub.sensitivity.lexicon import any_language, load, pattern

_REACH = 80
_SHORTEST = 3
_DATA = load("credentials")["setting"]
_CODE, _ENDS_A_NAME, _GOES_ON, _VARIABLE_NAME = (
    pattern(_DATA[key]) for key in ("code", "ends_a_name", "goes_on", "environment_variable")
)
_OWNED, _INTRODUCED, _CLAUSE_END, _MEASURES, _ACTION, _EVERYDAY_CUE = (
    any_language("credentials", key)
    for key in ("owned", "introduced", "clause_end", "measures", "action", "everyday_cue")
)
_ASKS = any_language("credentials", "asks")
_QUOTES = "\"'`「『【"
_SEMICOLON = re.compile(";")
_YEAR = re.compile(r"(?:19|20)\d\d")
_SEED_PHRASE_WORDS = 12
_APP_PASSWORD_LETTERS = 16  # as mail providers issue them


class Certainty(IntEnum):
    NO_SECRET = 0
    DOUBTFUL = 1
    CERTAIN = 2


class Tie(Enum):
    """How a value is tied to its cue."""

    ASSIGNED = auto()  # password = X, password: X
    STATED = auto()  # the password is X, X is my password
    BESIDE = auto()  # password X
    LOOSE = auto()  # somewhere near it


@dataclass(frozen=True)
class Candidate:
    """A value that goes with a cue. `kind` is the cue's list in the data files."""

    text: Folded
    kind: str
    cue: tuple[int, int]
    span: tuple[int, int]
    tie: Tie

    @property
    def value(self) -> str:
        return self.text.cased[self.span[0] : self.span[1]]

    @property
    def is_quoted(self) -> bool:
        return self.span[0] > 0 and self.text.cased[self.span[0] - 1] in _QUOTES

    @property
    def gap(self) -> str:
        return self.text.cased[self.cue[1] : self.span[0]]

    @property
    def is_owned(self) -> bool:
        """As in "my wifi password"."""
        start = self.cue[0]
        return (
            bool(_OWNED.search(self.text.lower, max(0, start - 40), start)) or self.text.lower[start] == "我"
        )

    @property
    def is_in_code(self) -> bool:
        text = self.text.cased
        first, last = min(self.cue[0], self.span[0]), max(self.cue[1], self.span[1])
        before = text[max(0, first - _REACH) : first].rpartition("\n")[2]
        after = text[last : last + _REACH].partition("\n")[0]
        # The value is left out, since a good password looks like code.
        return bool(
            _CODE.search(before + text[first : self.span[0]] + "0" + text[self.span[1] : last] + after)
        )

    def is_followed_by(self, what: re.Pattern[str]) -> bool:
        return bool(what.match(self.text.lower, self.span[1]))


def of_cued(found: Candidate) -> Certainty:
    if len(found.value) < _SHORTEST or _is_part_of_a_program(found):
        return Certainty.NO_SECRET
    if _may_be_a_variable(found) or (found.is_quoted and appearance.is_template(found.value)):
        return Certainty.DOUBTFUL
    if found.tie is Tie.LOOSE or (found.tie is Tie.BESIDE and found.is_in_code):
        return _of_nearby(found)
    if found.kind == "pin":
        return _certain_if(_is_pin(found))
    if found.kind in ("key", "token", "weak_key"):
        return _certain_if(_is_key(found))
    if found.kind in ("weak_password", "login"):
        return _certain_if(_is_password_after_an_everyday_word(found))
    return _certain_if(_is_password(found))


def of_shaped(value: str, test: str) -> Certainty:
    """A value that was found by its shape. `test` is the shape's `certain` in the data file."""
    if len(value) < _SHORTEST:
        return Certainty.NO_SECRET
    if test == "always":
        return Certainty.CERTAIN
    if test == "token":
        return _certain_if(appearance.is_token(value) and not appearance.is_stock(value))
    if appearance.is_stand_in(value) or (appearance.is_template(value) and not appearance.is_mixed(value)):
        return Certainty.NO_SECRET
    if appearance.is_template(value) or appearance.is_expression(value) or appearance.names_a_secret(value):
        return Certainty.DOUBTFUL
    if test == "mixed":
        is_made_up = appearance.is_mixed(value) or appearance.is_number(value)
        return _certain_if(is_made_up and not appearance.is_stock(value))
    return _certain_if(test == "strong" and appearance.is_strong(value))


def of_field(label: str, value: str) -> Certainty:
    """The whole value of a field that is named for a secret. `reset_password` may well hold a caption."""
    if appearance.is_template(value) or appearance.is_expression(value) or value.startswith(("/", "~/")):
        return Certainty.DOUBTFUL
    if _ACTION.search(label) or appearance.names_a_secret(value):
        return _certain_if(appearance.is_strong(value) or appearance.is_generated(value))
    return _certain_if(len(value.split()) <= 4 or "phrase" in label)


def of_echo(value: str, before: str, after: str) -> Certainty:
    """A known secret that occurs again. A word, a round number or part of a word may be coincidence."""
    is_whole = not before[-1:].isalnum() and not after[:1].isalnum()
    is_odd_number = appearance.is_number(value) and len(set(value)) >= 4
    is_unlikely = is_odd_number or appearance.is_mixed(value) or appearance.is_generated(value)
    return _certain_if(is_whole and is_unlikely)


def of_answer(question: str) -> Certainty:
    """A bare value after a question about a secret, which need not have asked for the secret itself."""
    return _certain_if(bool(_ASKS.search(fold(question).lower)))


def named(category: str, sure: Certainty) -> str:
    return category if sure is Certainty.CERTAIN else POSSIBLE_SECRET


def _certain_if(is_certain: bool) -> Certainty:
    return Certainty.CERTAIN if is_certain else Certainty.DOUBTFUL


def _is_part_of_a_program(found: Candidate) -> bool:
    """A call, a variable or a template, which stands for a secret and is none."""
    value = found.value
    if found.is_quoted and appearance.is_template(value):
        return not appearance.is_mixed(value)
    if found.kind == "weak_password" and (" " in value or appearance.is_expression(value)):
        return True
    if found.text.lower[found.cue[0] : found.cue[1]] == "pwd" and value.startswith("/"):
        return True  # the working directory
    if not found.is_in_code or found.tie is Tie.STATED:
        return False
    if value.startswith("$") and appearance.is_expression(value):
        return True
    if appearance.is_strong(value):
        return False
    if found.tie is not Tie.ASSIGNED and found.gap != " ":
        return "\n" in found.gap or not _could_be_a_literal(value)
    if found.is_quoted or appearance.is_generated(value):
        return False
    if found.is_followed_by(_GOES_ON) or (appearance.is_call(value) and _is_in_a_statement(found)):
        return True
    last_name = value.rpartition(".")[2]  # `form.password` and `raw_password`, but not `john.smith`
    return (
        _is_in_a_statement(found) and "-" not in value and appearance.names_a_secret(last_name.lstrip("!*&"))
    )


def _could_be_a_literal(value: str) -> bool:
    if appearance.is_generated(value):
        return True
    names = (appearance.is_expression, appearance.names_a_secret, appearance.is_compound_name)
    return appearance.is_mixed(value) and not any(looks_like(value) for looks_like in names)


def _is_in_a_statement(found: Candidate) -> bool:
    """As in `password = x` and `f(password=x)`. In `DB_PASSWORD=x` and `Password=x;`, x is the secret."""
    if found.gap != "=":
        return "= " in found.gap or found.is_followed_by(_ENDS_A_NAME)
    is_setting = found.text.cased[found.cue[0] : found.cue[1]].isupper() or found.is_followed_by(_SEMICOLON)
    return not is_setting and found.is_followed_by(_ENDS_A_NAME)


def _of_nearby(found: Candidate) -> Certainty:
    """A value that is only near its cue counts in prose, and only if it could be nothing but a secret."""
    start, value = found.span[0], found.value
    if found.is_in_code or appearance.is_expression(value):
        return Certainty.DOUBTFUL
    is_introduced = bool(_INTRODUCED.search(found.text.lower, max(0, start - 16), start))
    if found.kind == "key":
        return _certain_if(is_introduced and appearance.is_generated(value) and len(value) >= 16)
    if found.kind not in ("password", "login"):
        return Certainty.DOUBTFUL
    return _certain_if(appearance.is_strong(value) or (is_introduced and appearance.is_homemade(value)))


def _is_pin(found: Candidate) -> bool:
    """A circuit has pins too, arithmetic has combinations, and errors have codes of three digits."""
    if found.is_followed_by(_MEASURES):
        return False
    is_plainly_given = found.is_owned or found.is_followed_by(_CLAUSE_END)
    if found.value.isdigit() and _EVERYDAY_CUE.fullmatch(found.text.lower, *found.cue):
        return len(found.value) >= 4 and is_plainly_given and not found.is_in_code
    return len(found.value) >= 4 or is_plainly_given


def _is_password_after_an_everyday_word(found: Candidate) -> bool:
    """After "pass" or "log in", as in "netflix pass is movienight22" and "log in with ann / Rover2009"."""
    value = found.value
    if appearance.is_expression(value):
        return False
    if appearance.is_strong(value) or appearance.is_homemade(value):
        return True
    if found.kind == "login":
        is_announced = found.gap.rstrip().endswith(("/", "|", ":")) and len(value) >= 6
    else:
        is_announced = found.tie is not Tie.BESIDE and value[0].isalpha() and len(value) >= 8
    return is_announced and _is_password(found)


def _is_key(found: Candidate) -> bool:
    value = found.value
    if " " in value or appearance.is_stock(value) or appearance.is_expression(value):
        return False
    if not appearance.is_mixed(value) and not appearance.is_generated(value):
        is_letters = value.isalpha() and value.islower() and len(value) == _APP_PASSWORD_LETTERS
        return found.kind == "key" and found.is_owned and found.tie is Tie.STATED and is_letters
    looks_issued = appearance.is_token(value) or appearance.is_labelled(value) or appearance.is_strong(value)
    if found.kind == "key":
        return looks_issued or sum(map(str.isdigit, value)) >= 3
    # Tables and caches have keys, and lists and ledgers have tokens.
    is_setting = bool(_VARIABLE_NAME.search(found.text.cased, max(0, found.cue[0] - 40), found.cue[1]))
    if appearance.is_uuid(value) or value.startswith("0x"):
        return found.kind == "token" and found.is_owned
    if found.kind == "token":
        return appearance.is_generated(value) or (looks_issued and (is_setting or not found.is_in_code))
    is_somebodys = (found.is_owned and appearance.is_generated(value)) or appearance.is_labelled(value)
    return looks_issued and (is_setting or (is_somebodys and not found.is_in_code))


def _is_password(found: Candidate) -> bool:
    value = found.value
    if found.tie is Tie.ASSIGNED and found.is_in_code:
        is_made_up = appearance.is_mixed(value) or (appearance.is_number(value) and len(value) >= 6)
        is_example = appearance.is_stock(value) or appearance.is_expression(value) or not value.isascii()
        return is_made_up and not is_example and len(value.split()) <= 2
    if appearance.is_expression(value) and (found.tie is not Tie.STATED or value.startswith("$")):
        return False
    if appearance.is_number(value):
        is_year = found.tie is Tie.BESIDE and bool(_YEAR.fullmatch(value))
        return not is_year and not found.is_followed_by(_MEASURES)
    if appearance.is_mixed(value) or appearance.is_generated(value):
        return found.is_quoted or " " not in value or found.is_owned or not found.gap.isascii()
    return _are_words_a_password(found)


def _are_words_a_password(found: Candidate) -> bool:
    """Nothing tells "my password is sunshine" from "my password is common", unless it is quoted."""
    count = len(found.value.split())
    if count >= _SEED_PHRASE_WORDS:
        return found.kind == "passphrase" and _is_word_list(found.value)
    if not found.is_quoted or found.is_in_code or appearance.names_a_secret(found.value):
        return False
    return found.is_owned or (found.kind == "passphrase" and found.tie is Tie.STATED)


def _is_word_list(value: str) -> bool:
    """Wallets draw their words from a list in which none has fewer than three letters or more than eight."""
    return all(3 <= len(word) <= 8 and word not in ("the", "and") for word in value.split())


def _may_be_a_variable(found: Candidate) -> bool:
    """As in `password = user1` and `connect(password=pw1+salt2)`. Only a settings file has bare literals."""
    if found.is_quoted or not found.is_in_code:
        return False
    if found.is_followed_by(_GOES_ON) or found.gap in ("::", "->"):
        return True
    return (
        found.tie is Tie.ASSIGNED and _is_in_a_statement(found) and appearance.could_be_computed(found.value)
    )
