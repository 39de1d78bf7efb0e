"""Tests of whether something shaped like an identifier could really be one."""

import ipaddress
import re
from collections.abc import Callable

import phonenumbers

_BIRTH_DATE = re.compile(r"(?:19|20)\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])")


def _compact(value: str) -> str:
    return "".join(filter(str.isalnum, value))


def luhn(value: str) -> bool:
    digits = [int(digit) for digit in reversed(_compact(value))]
    total = sum(digits[::2]) + sum(sum(divmod(digit * 2, 10)) for digit in digits[1::2])
    return total % 10 == 0 and len(set(digits)) > 1


def resident_id_date(value: str) -> bool:
    return bool(_BIRTH_DATE.match(_compact(value), 6))


def resident_id(value: str) -> bool:
    """ISO 7064 MOD 11-2, as on the identity cards of mainland China."""
    digits = [10 if digit == "x" else int(digit) for digit in reversed(_compact(value))]
    return resident_id_date(value) and sum(digit << place for place, digit in enumerate(digits)) % 11 == 1


def iban(value: str) -> bool:
    code = _compact(value)
    return len(code) >= 15 and int("".join(str(int(sign, 36)) for sign in code[4:] + code[:4])) % 97 == 1


def ip(value: str) -> bool:
    """Loopback addresses, netmasks and the like point at nobody."""
    try:
        address = ipaddress.ip_address(value)
    except ValueError:
        return False
    return not (address.is_loopback or address.is_unspecified or address.is_reserved)


def international_phone(value: str) -> bool:
    try:
        number = phonenumbers.parse("+" + _compact(value.replace("(0)", "")).removeprefix("00"))
    except phonenumbers.NumberParseException:
        return False
    return phonenumbers.is_possible_number(number)


CHECKS: dict[str, Callable[[str], bool]] = {
    check.__name__: check for check in (luhn, resident_id, resident_id_date, iban, ip, international_phone)
}
