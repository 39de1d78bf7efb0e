"""Finds personal data, credentials and restricted topics in English and Chinese text."""

from memoryhub.sensitivity.categories import (
    CATEGORIES,
    POSSIBLE_SECRET,
    Category,
    is_certain_secret,
    is_credential,
)
from memoryhub.sensitivity.custom import CustomRule, check_rule
from memoryhub.sensitivity.detector import Detection, detect
from memoryhub.sensitivity.spans import Span

__all__ = [
    "CATEGORIES",
    "POSSIBLE_SECRET",
    "Category",
    "CustomRule",
    "Detection",
    "Span",
    "check_rule",
    "detect",
    "is_certain_secret",
    "is_credential",
]
