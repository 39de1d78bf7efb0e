"""The review queue's page: what waits, spot checks of what does not, and what has been decided."""

from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django import forms
from django.http import HttpResponse
from django.utils.translation import gettext, pgettext_lazy
from django.utils.translation import gettext_lazy as _

from memoryhub.console import review_queue
from memoryhub.console.review_queue import Entry
from memoryhub.console.views import filters, frame
from memoryhub.console.views.access import REVIEWER, StaffRequest, staff_view
from memoryhub.console.views.items import KINDS, Item
from memoryhub.core.paging import Page
from memoryhub.pages.fields import paging

_SHOWN = {
    "waiting": pgettext_lazy("queue", "Waiting"),
    "checks": pgettext_lazy("queue", "Spot checks"),
    "reviewed": pgettext_lazy("queue", "Reviewed"),
}
_REPEATS_LINKED = 5


class QueueFilters(filters.Filters):
    level = filters.level_field(_("Level"))
    category = forms.ChoiceField(label=_("Category"), required=False)
    agent_id = filters.user_id_field(_("Agent ID"), required=False)
    key = forms.TypedChoiceField(label=_("Written by key"), coerce=UUID, required=False)
    since = filters.day_field(_("First day"))
    until = filters.day_field(_("Last day"))


@dataclass
class Row:
    item: Item
    entry: Entry

    @property
    def repeats(self) -> list[tuple[UUID, Any]]:
        linked = self.entry.repeats[:_REPEATS_LINKED]
        return [(row.id, gettext("Reply") if row.role == "assistant" else KINDS[row.kind]) for row in linked]

    @property
    def more_repeats(self) -> int:
        return len(self.entry.repeats[_REPEATS_LINKED:])


@staff_view(REVIEWER, "GET")
def queue(request: StaffRequest) -> HttpResponse:
    actor, show = request.actor, filters.chosen(request, _SHOWN)
    form = None
    found: Page[Entry] = Page()
    if show == "checks":
        found = Page(review_queue.spot_checks(actor))
    else:
        form = QueueFilters(request.GET)
        form.offer("category", filters.category_choices(actor))
        form.offer("key", [filters.ANY, *filters.key_choices(actor)])
        if form.is_valid():
            found = _page(request, review_queue.Wanted(reviewed=show == "reviewed", **form.given()))
    rows = [Row(Item(entry.view, actor, entry.person), entry) for entry in found.items]
    context = {"form": form, "rows": rows, "next": found.cursor, "choices": _SHOWN, "show": show}
    return frame.page(request, "queue", "console/queue.html", **context)


def _page(request: StaffRequest, wanted: review_queue.Wanted) -> Page[Entry]:
    """Once the last page has been cleared, the first takes its place."""
    found = review_queue.listing(request.actor, wanted, paging(request))
    if found.items or found.cursor or "after" not in request.GET:
        return found
    query = request.GET.copy()
    del query["after"]
    request.GET = query  # type: ignore[assignment]  # so that the page's links start from there too
    return review_queue.listing(request.actor, wanted, paging(request))
