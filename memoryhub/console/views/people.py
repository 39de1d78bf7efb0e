"""Finding a person."""

from django.http import HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from memoryhub.console import directory
from memoryhub.console.views import filters, frame
from memoryhub.console.views.access import ANY_ROLE, StaffRequest, address, staff_view
from memoryhub.core import people as persons
from memoryhub.pages.fields import posted
from memoryhub.rights import receipts

STANDINGS = {
    "": _("Everyone"),
    "erasure_requested": _("Erasure waiting"),
    "legal_hold": _("Legal hold"),
    "restricted": _("Use restricted"),
    "paused": pgettext_lazy("person", "Paused"),
}


@staff_view(ANY_ROLE, "GET", "POST")
def listing(request: StaffRequest) -> HttpResponse:
    """An id is posted, so that it reaches no address bar or history."""
    form = filters.FindForm(posted(request))
    if form.is_valid():
        if subject := persons.get(request.actor, form.cleaned_data["user_id"]):
            return redirect(address(request, "person", subject.id))
        if receipt := receipts.of_person(request.actor, form.cleaned_data["user_id"]):
            return redirect(address(request, "receipt", receipt.id))
        form.add_error("user_id", filters.NOBODY)
    show = filters.chosen(request, STANDINGS)
    found = directory.listing(request.actor, filters.paging(request, 25), standing=show)
    context = {"form": form, "people": found.items, "next": found.cursor, "choices": STANDINGS, "show": show}
    return frame.page(request, "people", "console/people.html", **context)
