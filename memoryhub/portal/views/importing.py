"""Bringing history in. A file is checked first, and nothing is added until the person says so."""

from uuid import UUID

from django import forms
from django.conf import settings
from django.http import HttpResponse
from django.shortcuts import redirect
from django.utils import timezone
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from memoryhub.errors import Forbidden, Invalid, TooLarge
from memoryhub.imports import imports
from memoryhub.imports.stored_imports import Options
from memoryhub.pages import replies
from memoryhub.portal.views import frame, import_wording
from memoryhub.portal.views.access import PortalRequest, signed_in


class FileForm(forms.Form):
    file = forms.FileField(
        label=_("File"),
        widget=forms.FileInput({"accept": ".zip,.json,.jsonl,.ndjson,.csv,.tsv,.txt"}),
        allow_empty_file=True,
    )
    date_order = forms.ChoiceField(
        label=_("In this file, 01/02/2025 means"),
        required=False,
        choices=[("", _("Not sure: list such dates")), ("dmy", _("1 February")), ("mdy", _("January 2"))],
        help_text=_("This only matters for a file that you made yourself."),
    )


@signed_in("GET", "POST")
def page(request: PortalRequest) -> HttpResponse:
    form = FileForm(request.POST, request.FILES) if request.method == "POST" else FileForm()
    if form.is_valid():
        order, zone = form.cleaned_data["date_order"] or None, timezone.get_current_timezone_name()
        options = Options(dry_run=True, date_order=order, timezone=zone)
        try:
            report = imports.start(request.actor, None, form.cleaned_data["file"].file, options)
        except (Invalid, TooLarge, Forbidden) as error:
            form.add_error("file", import_wording.plainly(error.message))
        else:
            return redirect("portal:import_report", report.row.id)
    found = imports.listing(request.actor, None, frame.paging(request, 10))
    earlier = [(report, import_wording.format_name(report.row.format)) for report in found.items]
    limit = settings.MAX_UPLOAD_BYTES // 2**20
    return frame.page(
        request, "portal/import.html", "controls", form=form, earlier=earlier, next=found.cursor, limit=limit
    )


@signed_in("GET")
def report(request: PortalRequest, import_id: UUID) -> HttpResponse:
    found = imports.get(request.actor, import_id)
    skipped = imports.skipped(request.actor, import_id, frame.paging(request, 25))
    context = {
        "report": found,
        "source": import_wording.format_name(found.row.format),
        "error": found.error and import_wording.plainly(found.error),
        "remarks": map(import_wording.plainly, found.remarks),
        "skips": [
            (import_wording.place(skip.place), import_wording.plainly(skip.reason)) for skip in skipped.items
        ],
        "can_proceed": imports.can_proceed(found),
        "next": skipped.cursor,
    }
    return frame.page(request, "portal/import_report.html", "controls", **context)


@signed_in("POST")
def proceed(request: PortalRequest, import_id: UUID) -> HttpResponse:
    imports.proceed(request.actor, import_id)
    return replies.done(request, gettext("The import has begun. You can leave this page."))


@signed_in("POST")
def cancel(request: PortalRequest, import_id: UUID) -> HttpResponse:
    imports.cancel(request.actor, import_id)
    return replies.done(request, gettext("The import has been stopped."))
