"""The dialog that shows what a change of policy would do, and saves it."""

import json

from django.http import HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext_lazy as _

from memoryhub.console.views import filters
from memoryhub.console.views.access import ADMIN, StaffRequest, address, staff_view
from memoryhub.console.views.policy import changes
from memoryhub.errors import Conflict, Invalid
from memoryhub.inputs import read_json
from memoryhub.pages import replies
from memoryhub.projects import policies
from memoryhub.projects.policies import Patch


def dialog(request: StaffRequest, tab: str, patch: Patch, *, overtaken: bool = False) -> HttpResponse:
    """`overtaken` says that the policy is no longer what the admin last saw of it."""
    preview = policies.preview(request.actor, patch)
    impact = preview.impact
    differences = list(changes.differences(impact))
    if not differences and overtaken:
        return replies.outdated(request)
    if not differences:
        return replies.toast(request, _("Nothing has been changed."))
    context = {
        "tab": tab,
        "changes": json.dumps({**patch, policies.PREVIEW: preview.proposal.token}),
        "overtaken": overtaken,
        "destroys": impact.destroys or preview.proposal.deletes > 0,
        "differences": differences,
        "preview": preview,
        "curves": [changes.curve(name, impact.before, impact.after) for name in impact.curves],
    }
    return render(request, "console/dialogs/preview.html", context)


@staff_view(ADMIN, "POST")
def touched(request: StaffRequest) -> HttpResponse:
    """The dialog's count alone. It asks again until a large project has been counted."""
    preview = policies.preview(request.actor, _posted_patch(request))
    return render(request, "console/parts/touched.html", {"preview": preview})


@staff_view(ADMIN, "POST")
def save(request: StaffRequest) -> HttpResponse:
    tab = filters.chosen(request, changes.TABS, "tab")
    patch = _posted_patch(request)
    try:
        policies.change(request.actor, patch)
    except Conflict:
        return dialog(request, tab, patch, overtaken=True)
    return replies.done(request, _("The policy is saved."), go=f"{address(request, 'policy')}?tab={tab}")


def _posted_patch(request: StaffRequest) -> Patch:
    patch = read_json(request.POST.get("changes", "").encode())
    if not isinstance(patch, dict):
        raise Invalid("changes must be a JSON object.", field="changes")
    return patch
