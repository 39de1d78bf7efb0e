"""Erasure receipts."""

from uuid import UUID

from django.http import HttpResponse, JsonResponse
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _

from memoryhub.console.views import filters, frame
from memoryhub.console.views.access import ANY_ROLE, StaffRequest, address, staff_view
from memoryhub.core.models.audit import Receipt
from memoryhub.core.paging import Page
from memoryhub.pages.fields import posted
from memoryhub.rights import receipts


@staff_view(ANY_ROLE, "GET", "POST")
def listing(request: StaffRequest) -> HttpResponse:
    form = filters.FindForm(posted(request))
    if form.is_valid():
        if found_one := receipts.of_person(request.actor, form.cleaned_data["user_id"]):
            return redirect(address(request, "receipt", found_one.id))
        form.add_error("user_id", _("Nobody with exactly that ID has been erased."))
    days = filters.Days(request.GET)
    found: Page[Receipt] = Page()
    if days.is_valid():
        found = receipts.listing(request.actor, filters.paging(request, 25), **days.given())
    context = {"form": form, "days": days, "receipts": found.items, "next": found.cursor}
    return frame.page(request, _section(request), "console/receipts.html", **context)


@staff_view(ANY_ROLE, "GET")
def receipt(request: StaffRequest, receipt_id: UUID) -> HttpResponse:
    found = receipts.get(request.actor, receipt_id)
    return frame.page(
        request, _section(request), "console/receipt.html", receipt=found, genuine=receipts.is_genuine(found)
    )


@staff_view(ANY_ROLE, "GET")
def download(request: StaffRequest, receipt_id: UUID) -> HttpResponse:
    response = JsonResponse(receipts.get(request.actor, receipt_id).document, json_dumps_params={"indent": 2})
    response["Content-Disposition"] = f'attachment; filename="erasure-{receipt_id}.json"'
    return response


def _section(request: StaffRequest) -> str:
    return "audit" if request.actor.can("review") else "people"
