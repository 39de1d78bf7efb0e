"""The dialog that shows what a change of policy would do, and saves it."""

import json

from django.http import HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext_lazy as _

from memoryhub.console.views import filters
from memoryhub.console.views.access import ADMIN, StaffRequest, address, staff_view
from memoryhub.console.views.policy import changes
from memoryhub.console.views.policy.settings import RetentionForm
from memoryhub.errors import Conflict, Invalid
from memoryhub.inputs import read_json
from memoryhub.pages import replies
from memoryhub.pages.shown import shortened
from memoryhub.projects import policies
from memoryhub.projects.losses import Sample
from memoryhub.projects.policies import Patch, Preview

_EXCERPT = 150  # characters


def dialog(request: StaffRequest, tab: str, patch: Patch, *, overtaken: bool = False) -> HttpResponse:
    """`overtaken` says that the policy is no longer what the admin last saw of it."""
    return _dialog(request, tab, patch, policies.preview(request.actor, patch), overtaken=overtaken)


def _dialog(
    request: StaffRequest, tab: str, patch: Patch, preview: Preview, *, overtaken: bool
) -> HttpResponse:
    impact = preview.impact
    differences = list(changes.differences(impact))
    if not differences and overtaken:
        return replies.outdated(request)
    if not differences:
        return replies.toast(request, _("Nothing has been changed."))
    context = {
        "tab": tab,
        "changes": json.dumps({**patch, policies.PREVIEW: preview.token or ""}),
        "overtaken": overtaken,
        "destroys": impact.destroys or preview.proposal.deletes > 0,
        "differences": differences,
        "preview": preview,
        "lost": preview.trial.losses,
        "samples": [_excerpts(sample) for sample in preview.samples],
        "consent_wait": changes.amount(RetentionForm.base_fields["consent_wait"], impact.after.consent_wait),
        "curves": [changes.curve(name, impact.before, impact.after) for name in impact.curves],
    }
    return render(request, "console/dialogs/preview.html", context)


@staff_view(ADMIN, "POST")
def touched(request: StaffRequest) -> HttpResponse:
    """The dialog's count alone. It asks again until a large project has been counted."""
    preview = policies.preview(request.actor, _posted_patch(request))
    return render(request, "console/parts/touched.html", {"preview": preview})


@staff_view(ADMIN, "POST")
def trial(request: StaffRequest) -> HttpResponse:
    """How far a large project has been read, and in the end the whole dialog with what was found."""
    tab, patch = filters.chosen(request, changes.TABS, "tab"), _posted_patch(request)
    preview = policies.preview(request.actor, patch)
    if preview.trial.losses is None:
        return render(request, "console/parts/trial.html", {"tab": tab, "percent": preview.trial.percent})
    response = _dialog(request, tab, patch, preview, overtaken=False)
    response.setdefault("HX-Retarget", "#dialog")
    response.setdefault("HX-Reswap", "innerHTML")
    return response


@staff_view(ADMIN, "POST")
def save(request: StaffRequest) -> HttpResponse:
    tab = filters.chosen(request, changes.TABS, "tab")
    patch = _posted_patch(request)
    try:
        policies.change(request.actor, {**patch, policies.PREVIEW: patch.get(policies.PREVIEW) or ""})
    except Conflict:
        return dialog(request, tab, patch, overtaken=True)
    return replies.done(request, _("The policy is saved."), go=f"{address(request, 'policy')}?tab={tab}")


def _excerpts(sample: Sample) -> tuple[str, str]:
    """The text as it is and as it would be, from a little before they first differ."""
    now, after = sample.view.text, sample.after or ""
    differing = (place for place, (old, new) in enumerate(zip(now, after, strict=False)) if old != new)
    start = max(0, next(differing, 0) - _EXCERPT // 3)
    lead = "…" if start else ""
    return lead + shortened(now[start:], _EXCERPT), after and lead + shortened(after[start:], _EXCERPT)


def _posted_patch(request: StaffRequest) -> Patch:
    patch = read_json(request.POST.get("changes", "").encode())
    if not isinstance(patch, dict):
        raise Invalid("changes must be a JSON object.", field="changes")
    return patch
