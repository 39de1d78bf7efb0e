"""The review queue, and what reviewers do to memories: reveal, approve, reclassify, redact and delete."""

import json
from collections.abc import Callable
from typing import Any, Literal
from uuid import UUID

from django import forms
from django.http import HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext, pgettext_lazy
from django.utils.translation import gettext_lazy as _

from memoryhub.console import review_queue
from memoryhub.console.views import filters, frame
from memoryhub.console.views.access import ANY_ROLE, REVIEWER, StaffRequest, address, staff_view
from memoryhub.console.views.items import Item
from memoryhub.core.actors import Actor
from memoryhub.core.disclosure import View
from memoryhub.core.paging import Page
from memoryhub.editing import review
from memoryhub.errors import Throttled
from memoryhub.pages import replies
from memoryhub.pages.fields import paging, posted, selection, uuid_in_query
from memoryhub.rights import forgetting

_SHOWN = {"waiting": pgettext_lazy("queue", "Waiting"), "reviewed": pgettext_lazy("queue", "Reviewed")}
_BESIDE_THE_TEXT = ("name", "tags", "metadata")
_LEVELS = (
    _("Public: every key reads it"),
    _("Personal: a false alarm, which agents may read whole"),
    _("Sensitive: masked below clearance 2"),
    _("Restricted: withheld below clearance 3"),
)


class QueueFilters(filters.Filters):
    level = filters.level_field(_("Level"))
    category = forms.ChoiceField(label=_("Category"), required=False)
    agent_id = filters.user_id_field(_("Agent ID"), required=False)
    key = forms.TypedChoiceField(label=_("Written by key"), coerce=UUID, required=False)
    since = filters.day_field(_("First day"))
    until = filters.day_field(_("Last day"))


@staff_view(REVIEWER, "GET")
def queue(request: StaffRequest) -> HttpResponse:
    actor, show = request.actor, filters.chosen(request, _SHOWN)
    form = QueueFilters(request.GET)
    form.offer("category", filters.category_choices(actor))
    form.offer("key", [filters.ANY, *filters.key_choices(actor)])
    found: Page[tuple[View, str]] = Page()
    if form.is_valid():
        wanted = review_queue.Wanted(reviewed=show == "reviewed", **form.given())
        found = review_queue.listing(actor, wanted, paging(request))
        if not found.items and not found.cursor and "after" in request.GET:
            # The last page has been cleared, and the earlier ones may not be.
            request.GET = request.GET.copy()  # type: ignore[assignment]
            del request.GET["after"]
            found = review_queue.listing(actor, wanted, paging(request))
    items = [Item(view, actor, person) for view, person in found.items]
    context = {"form": form, "items": items, "next": found.cursor, "choices": _SHOWN, "show": show}
    return frame.page(request, "queue", "console/queue.html", **context)


class ReasonForm(forms.Form):
    reason = forms.CharField(
        label=_("Reason"),
        max_length=review.MAX_REASON,
        help_text=_("The person sees your name and this reason in their Activity page."),
        widget=forms.TextInput({"autofocus": True}),
    )


class LevelForm(forms.Form):
    level = forms.TypedChoiceField(
        label=_("New level"),
        choices=list(enumerate(_LEVELS)),
        coerce=int,
        initial=1,
        widget=forms.RadioSelect,
    )
    category = forms.ChoiceField(
        label=_("Category, if you raise it"),
        required=False,
        help_text=_("The queue and the audit trail list it under this category."),
    )

    def __init__(self, actor: Actor, data: Any) -> None:
        super().__init__(data)
        _any, *categories = filters.category_choices(actor)
        self.fields["category"].choices = [("", _("Only what was detected")), *categories]  # type: ignore[attr-defined]


@staff_view(REVIEWER, "GET", "POST")
def reveal(request: StaffRequest, memory_id: UUID) -> HttpResponse:
    """The text is only ever in the reply to this POST."""
    form = ReasonForm(posted(request))
    if not form.is_valid():
        return render(request, "console/dialogs/reveal.html", {"form": form})
    try:
        item = Item(review.reveal(request.actor, memory_id, form.cleaned_data["reason"]), request.actor)
    except Throttled as error:
        limit = gettext(
            "You have revealed %(limit)s items in the last hour, which is the limit. Try again later."
        )
        form.add_error(None, limit % {"limit": review.REVEALS_PER_HOUR})
        return render(request, "console/dialogs/reveal.html", {"form": form}, status=error.status)
    others = {name: item.fields[name] for name in _BESIDE_THE_TEXT if item.fields.get(name)}
    rest = json.dumps(others, ensure_ascii=False, indent=2) if others else ""
    return render(request, "console/dialogs/revealed.html", {"item": item, "rest": rest})


@staff_view(REVIEWER, "POST")
def approve(request: StaffRequest) -> HttpResponse:
    ids = _each(request, review.approve).done
    undo = replies.Undo(address(request, "reopen"), {"id": " ".join(map(str, ids))})
    return _cleared(request, ids, gettext("Approved: %(count)s.") % {"count": len(ids)}, undo)


@staff_view(REVIEWER, "POST")
def reopen(request: StaffRequest) -> HttpResponse:
    _each(request, review.reopen)
    return replies.done(request, _("Back in the queue."))


@staff_view(REVIEWER, "GET", "POST")
def reclassify(request: StaffRequest) -> HttpResponse:
    form = LevelForm(request.actor, posted(request))
    if not form.is_valid():
        return _dialog(request, "reclassify", form=form, **_consequences(request, "raise"))
    level, category = form.cleaned_data["level"], form.cleaned_data["category"]
    ids = _each(request, lambda actor, memory_id: review.reclassify(actor, memory_id, level, category)).done
    return _cleared(request, ids, gettext("Reclassified: %(count)s.") % {"count": len(ids)})


@staff_view(REVIEWER, "GET", "POST")
def redact(request: StaffRequest) -> HttpResponse:
    if request.method == "GET":
        return _dialog(request, "redact", **_consequences(request, "redact"))
    return _destroyed(request, _each(request, review.redact), gettext("Redacted: %(count)s."))


@staff_view(ANY_ROLE, "GET", "POST")
def delete(request: StaffRequest) -> HttpResponse:
    if request.method == "GET":
        return _dialog(request, "delete", reach=review_queue.reach(request.actor, selection(request)))
    return _destroyed(request, _each(request, forgetting.forget), gettext("Deleted: %(count)s."))


def _dialog(request: StaffRequest, name: str, **context: Any) -> HttpResponse:
    return render(request, f"console/dialogs/{name}.html", {"count": len(selection(request)), **context})


def _consequences(request: StaffRequest, act: Literal["raise", "redact"]) -> dict[str, Any]:
    actor = request.actor
    found = review_queue.consequences(actor, selection(request), act)
    return {
        "redacted": [Item(view, actor) for view in found.redacted],
        "raised": [Item(view, actor) for view in found.raised],
        "unchecked": found.unchecked,
    }


def _each(request: StaffRequest, act: Callable[[Actor, UUID], object]) -> review_queue.Outcome:
    operation = request.resolver_match.view_name  # type: ignore[union-attr]
    return review_queue.apply(request.actor, selection(request), act, operation)


def _destroyed(request: StaffRequest, outcome: review_queue.Outcome, text: str) -> HttpResponse:
    text %= {"count": len(outcome.done)}
    if not outcome.held:
        # A memory's own page names its person, whose page is shown once the memory is gone.
        person_id = uuid_in_query(request, "person")
        go = address(request, "person", person_id) if person_id else None
        return replies.done(request, text, go=go)
    kept = gettext("Left as they were, under a legal hold: %(count)s.") % {"count": len(outcome.held)}
    response = replies.toast(request, f"{text} {kept}", failed=True)
    response["HX-Trigger"] = "done"
    return response


def _cleared(
    request: StaffRequest, ids: list[UUID], text: str, undo: replies.Undo | None = None
) -> HttpResponse:
    """The queue drops these rows itself. To fetch it again would be another read of everyone on it."""
    response = replies.done(request, text, undo=undo)
    if "HX-Trigger" in response:
        cleared = {"target": "body", "ids": list(map(str, ids)), "waiting": frame.count(request, "queue")}
        response["HX-Trigger"] = json.dumps({"cleared": cleared})
    return response
