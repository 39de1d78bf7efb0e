"""Whom a fact is about: the daughter is Maya, and what is said of Maya is about the daughter."""

from collections.abc import Iterable
from typing import NamedTuple

from memoryhub.core import catalogue
from memoryhub.core.bodies import FactBody
from memoryhub.core.disclosure import View
from memoryhub.facts import facts
from memoryhub.language import DEFAULT_LANGUAGE

PET = "pet"
_ANIMALS = ("dog", "cat")


class Known(NamedTuple):
    """Someone or something other than the person. Either part is empty if it is not known."""

    name: str
    relation: str  # such as `daughter`, or PET


class Acquaintances:
    """Knows the names among the facts that it is given, except those that are masked or not current."""

    def __init__(self, views: Iterable[View]) -> None:
        self._naming: dict[Known, View] = {}
        self._by_name: dict[str, Known] = {}
        self._by_relation: dict[tuple[str, str], Known] = {}  # with a context, if there are several
        names = [view for view in views if gives_a_name(view.as_fact) and _is_plain(view)]
        for view in sorted(names, key=lambda view: (view.as_fact.key != "name", view.row.created_at)):
            self._add(view)

    def whom(self, fact: FactBody) -> Known | None:
        """None for a fact about the person alone."""
        context = (fact.context or "").casefold()
        if fact.about == catalogue.SELF:
            return self._by_name.get(fact.value.casefold() if fact.key == "pet_name" else context)
        if not _is_relation(fact.about):
            return self._by_name.get(fact.about.casefold(), Known(fact.about, ""))
        if known := self._by_relation.get((fact.about, context)):
            return known
        # "at school" is a setting, while "Sam" may be a second friend, whose facts are not the first one's.
        is_a_setting = bool(fact.context) and str(fact.context)[0].islower()
        first = self._by_relation.get((fact.about, "")) if is_a_setting else None
        return first or Known("", fact.about)

    def naming(self, known: Known | None) -> View | None:
        """The fact that says who this is."""
        return self._naming.get(known) if known else None

    def _add(self, view: View) -> None:
        fact = view.as_fact
        name = fact.value.casefold()
        if fact.key == "name":
            known = Known(fact.value, fact.about)
            self._by_relation[fact.about, (fact.context or "").casefold()] = known
            self._by_relation[fact.about, name] = known
            self._by_name.setdefault(name, known)
        elif name in self._by_name and self._by_name[name].relation in _ANIMALS:
            return
        else:
            known = self._by_name[name] = Known(fact.value, PET)
        self._naming.setdefault(known, view)


def gives_a_name(fact: FactBody) -> bool:
    if fact.about == catalogue.SELF:
        return fact.key == "pet_name"
    return fact.key == "name" and _is_relation(fact.about)


def _is_relation(about: str) -> bool:
    return catalogue.relation_label(about, DEFAULT_LANGUAGE) is not None


def _is_plain(view: View) -> bool:
    return not view.masked and facts.status_of(view.row) == "current"
