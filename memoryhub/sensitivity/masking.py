"""How a sensitive value looks to someone who may not read it, and when two values are the same."""

import re

from phonenumbers import COUNTRY_CODE_TO_REGION_CODE

from memoryhub.sensitivity import CATEGORIES, is_credential
from memoryhub.sensitivity.folding import fold

FULL_MASK = "********"
_GAP = "****"
_CHINESE_MOBILE = re.compile(r"(?:(?:00)?86)?(1[3-9]\d{9})")
_NORTH_AMERICAN = re.compile(r"\+ ?1|1[-. (]+\d{3}\D")
_CHINESE_REGION = re.compile(r"[\u4e00-\u9fff]{2,7}?(?:省|自治区|市)")
_SPOKEN_AT = re.compile(r"\s*[\[({<]\s*(?:at|@)\s*[\])}>]\s*|\s+at\s+|\s*(?:艾特|@|#)\s*")
_SPOKEN_DOT = re.compile(r"\s*[\[({<]\s*(?:dot|\.)\s*[\])}>]\s*|\s+dot\s+|\s*[点。]\s*")


def mask_value(value: str, category: str, *, full: bool) -> str:
    """Mask `value`. A full mask shows nothing, not even the length. Credentials have no other."""
    if full or is_credential(category):
        return FULL_MASK
    if category == "email":
        return _mask_email(canonical(value, category))
    if category == "address":
        region = _CHINESE_REGION.match(value)
        return (region[0] if region and region.end() * 2 <= len(value) else "") + _GAP
    if category == "ip":
        return _GAP + _last_ip_group(value)
    signs = "".join(filter(str.isalnum, fold(value).cased))
    if category == "phone" and (mobile := _CHINESE_MOBILE.fullmatch(_national_number(fold(value).lower))):
        return mobile[1][:3] + _GAP + mobile[1][-4:]
    return _GAP + _ending(signs, category)


def canonical(value: str, category: str) -> str:
    """One spelling for all the ways of writing a value, for comparison only."""
    if is_credential(category):
        return value.strip()
    text = fold(value).lower.strip()
    if category == "email":
        return _SPOKEN_DOT.sub(".", _SPOKEN_AT.sub("@", text)).replace(" ", "")
    if category == "ip":
        return text
    if category == "phone":
        return _national_number(text)
    return "".join(filter(str.isalnum, text)) or text


def _ending(signs: str, category: str) -> str:
    """The last four, unless that would be most of the value. A project's own words show nothing."""
    if category not in CATEGORIES and not signs[-4:].isdigit():
        return ""
    if len(signs) >= 7:
        return signs[-4:]
    return signs[-2:] if len(signs) >= 5 else ""


def _mask_email(address: str) -> str:
    name, at, domain = address.rpartition("@")
    return f"{name[0] if len(name) > 1 else '*'}***@{domain}" if at else _GAP


def _last_ip_group(value: str) -> str:
    group = re.search(r"[.:][0-9a-f]{1,4}$", fold(value).lower[-5:])
    return group[0] if group else ""


def _national_number(text: str) -> str:
    """Without country code or trunk prefix, since people give the same number with and without them."""
    digits = "".join(filter(str.isdecimal, text.replace("(0)", "")))
    if (mobile := _CHINESE_MOBILE.fullmatch(digits)) and not _NORTH_AMERICAN.match(text):
        return mobile[1]
    if text.lstrip("(").startswith(("+", "00")):
        digits = digits.lstrip("0")
        code = next((n for n in (1, 2, 3) if int(digits[:n] or 0) in COUNTRY_CODE_TO_REGION_CODE), 0)
        digits = digits[code:]
    elif len(digits) == 11:
        digits = digits.removeprefix("1")
    return digits.lstrip("0") or text
