"""Who a person is: the facts that are worth knowing whatever the topic."""

from collections.abc import Iterable

from django.db.models import Q
from django.utils import timezone

from memoryhub.models import Memory
from memoryhub.rules import catalogue
from memoryhub.services import facts
from memoryhub.services.disclosure import View
from memoryhub.services.people import Subject

_LOOKED_AT = 24
_FRESH = 0.3  # a fact that has faded further is asked about when it comes up, not asserted
_SURE = 0.7
_LONGEST = 300


def candidates(subject: Subject) -> list[Memory]:
    """Pinned facts first, then those that never fade. The order depends on nothing but the facts."""
    current = subject.memories.unexpired().facts_at(timezone.now()).filter(mention__in=("silent", "free"))
    stated = current.filter(Q(pinned=True) | Q(implicit=False, origin="stated", confidence__gte=_SURE))
    lasting = stated.annotate(fades=~Q(decay="none")).order_by("-pinned", "fades", "-created_at", "id")
    return [row for row in lasting[:_LOOKED_AT] if is_fresh(subject, row)]


def is_fresh(subject: Subject, row: Memory) -> bool:
    return facts.strength(row, subject.policy) >= _FRESH


def of(views: Iterable[View]) -> list[View]:
    """Of the candidates, those that are about the person themselves and hold everywhere."""
    return [view for view in views if len(view.text) <= _LONGEST and (view.row.pinned or _is_general(view))]


def _is_general(view: View) -> bool:
    fields = view.fields
    return fields["about"] == catalogue.SELF and not fields["context"] and fields["key"] != "note"
