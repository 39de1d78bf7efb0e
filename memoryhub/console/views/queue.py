"""The review queue."""

from uuid import UUID

from django import forms
from django.http import HttpResponse
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from memoryhub.console import review_queue
from memoryhub.console.views import filters, frame
from memoryhub.console.views.access import REVIEWER, StaffRequest, staff_view
from memoryhub.console.views.items import Item
from memoryhub.core.paging import Page

_SHOWN = {"waiting": pgettext_lazy("queue", "Waiting"), "reviewed": pgettext_lazy("queue", "Reviewed")}


class QueueFilters(filters.Filters):
    level = filters.level_field(_("Level"))
    category = forms.ChoiceField(label=_("Category"), required=False)
    agent_id = filters.user_id_field(_("Agent ID"), required=False)
    key = forms.TypedChoiceField(label=_("Written by key"), coerce=UUID, required=False)
    since = filters.day_field(_("First day"))
    until = filters.day_field(_("Last day"))


@staff_view(REVIEWER, "GET")
def listing(request: StaffRequest) -> HttpResponse:
    actor, show = request.actor, filters.chosen(request, _SHOWN)
    form = QueueFilters(request.GET)
    form.offer("category", filters.category_choices(actor))
    form.offer("key", [filters.ANY, *filters.key_choices(actor)])
    found: Page[review_queue.Item] = Page()
    if form.is_valid():
        wanted = review_queue.Wanted(reviewed=show == "reviewed", **form.given())
        found = review_queue.listing(actor, wanted, filters.paging(request))
    items = [Item(each.view, actor, each.person) for each in found.items]
    context = {"form": form, "items": items, "next": found.cursor, "choices": _SHOWN, "show": show}
    return frame.page(request, "queue", "console/queue.html", **context)
