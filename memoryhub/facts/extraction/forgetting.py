"""Which stored facts a "forget that…" means."""

from memoryhub.facts.extraction.statements import ForgetRequest
from memoryhub.language import language_of
from memoryhub.language.cues import load_cues
from memoryhub.language.terms import terms

# Keys that one remark may have been filed under.
_ALIKE = (
    {"likes", "hobby", "prefers"},
    {"city", "country"},
    {"diet", "dietary_restriction"},
    {"pet", "pet_name"},
)


def means(request: ForgetRequest, about: str, key: str, value: str) -> bool:
    wanted, held = set(terms(request.words)), set(terms(value))
    if request.key is None:
        return bool(wanted) and (wanted <= held | set(terms(about)) or (len(held) > 1 and held <= wanted))
    if key in ("note", "precaution"):  # The same words may have been learnt with no key.
        return bool(wanted) and wanted <= held
    alike = key == request.key or any({key, request.key} <= family for family in _ALIKE)
    if about != request.about or not alike:
        return False
    same = request.words.casefold() == value.casefold()
    return not request.words or same or bool(wanted and held and (wanted <= held or held <= wanted))


def subject_in(request: str) -> str:
    """What a request says it is about, when no rule knew its wording. Empty for a bare "forget that"."""
    found = load_cues("search", language_of(request))["on_the_subject"].search(request)
    return next((words.strip() for words in found.groups() if words), "") if found else ""
