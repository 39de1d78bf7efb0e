"""Who a person is: the facts that are worth knowing whatever the topic."""

from collections.abc import Iterable

from memoryhub.core import catalogue
from memoryhub.core.disclosure import View
from memoryhub.core.models import Memory
from memoryhub.core.models.memories import Topic
from memoryhub.core.people import Subject
from memoryhub.facts import facts
from memoryhub.facts.acquaintances import Acquaintances
from memoryhub.facts.questions import LOW_CONFIDENCE

_FRESH = 0.3  # a fact that has faded further is given with its age
_LONGEST = 300
_OFTEN_CHANGED = ("budget", "deadline", "upcoming_plan")
_PLANS = ("goal", "upcoming_plan", "deadline", "current_project", "budget")

# For `Memory.objects.in_sets`. Pinned facts come first, then those that never fade.
CANDIDATES = (
    "kind = 'fact' AND state = 'active' AND valid_from <= %(now)s"
    " AND (valid_to IS NULL OR valid_to > %(now)s) AND mention IN ('silent', 'free')"
    f" AND (pinned OR (NOT implicit AND NOT is_note AND topic <> {Topic.NOTES}"
    " AND origin = 'stated' AND confidence >= 0.7))"
    " ORDER BY pinned DESC, decay <> 'none', reinforced_at DESC, created_at DESC, id LIMIT 20"
)


def is_fresh(subject: Subject, row: Memory) -> bool:
    return facts.strength(row, subject.policy) >= _FRESH


def of(subject: Subject, candidates: Iterable[View]) -> list[View]:
    """Those that are about the person themselves, and hold everywhere.

    An old fact such as their city is kept, as it is probably still true. An old plan is left out.
    """
    lasting = (view for view in candidates if is_fresh(subject, view.row) or _outlasts_fading(view))
    short = (view for view in lasting if len(view.text) <= _LONGEST)
    once: dict[str, View] = {}  # An age and a job that were told together may quote the same words.
    for view in short:
        if view.row.pinned or _is_general(view):
            once.setdefault(view.as_fact.clause or str(view.id), view)
    return list(once.values())


def for_a_prompt(subject: Subject, candidates: Iterable[View]) -> list[View]:
    """Without what is often changed in passing. Search brings that, together with its corrections."""
    return [
        view for view in of(subject, candidates) if view.row.pinned or view.as_fact.key not in _OFTEN_CHANGED
    ]


def acquaintances(in_hand: Iterable[View]) -> Acquaintances:
    """By the names that are sure, and that may be brought up without being asked for."""
    sure = (view for view in in_hand if not view.row.implicit and view.row.confidence >= LOW_CONFIDENCE)
    return Acquaintances(view for view in sure if view.row.mention in ("silent", "free"))


def _outlasts_fading(view: View) -> bool:
    return view.row.decay == "preference" and view.as_fact.key not in _PLANS


def _is_general(view: View) -> bool:
    fact = view.as_fact
    return fact.about == catalogue.SELF and not fact.context and fact.key not in ("note", "precaution")
