"""A project's API keys."""

from uuid import UUID

from django import forms
from django.http import HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from memoryhub.access import keys
from memoryhub.console.views import filters, frame
from memoryhub.console.views.access import ADMIN, StaffRequest, staff_view
from memoryhub.pages import replies
from memoryhub.pages.fields import paging, posted

_SHOWN = {"active": pgettext_lazy("key", "Active"), "revoked": pgettext_lazy("key", "Revoked")}
_SCOPES = {
    "read": _("read: recall, and build context"),
    "write": _("write: store, edit and forget"),
    "export": _("export: all of a person's memory, unmasked"),
    "erase": _("erase: a person, for good"),
    "portal": _("portal: act for a person. Never for an agent"),
    "admin": _("admin: keys, policy and audit"),
}
_CLEARANCES = (
    _("0: public memory only"),
    _("1: personal memory, with identifiers masked"),
    _("2: also phone numbers, addresses and IDs"),
    _("3: everything, restricted topics included"),
)


class KeyForm(forms.Form):
    name = forms.CharField(
        label=_("Name"), max_length=80, help_text=_("People see it in their list of who read their memory.")
    )
    scopes = forms.MultipleChoiceField(
        label=_("Scopes"), choices=_SCOPES, initial=["read", "write"], widget=forms.CheckboxSelectMultiple
    )
    clearance = forms.TypedChoiceField(
        label=_("Clearance"),
        choices=list(enumerate(_CLEARANCES)),
        coerce=int,
        initial=1,
        help_text=_("Reviewers are told of every new key, and what it may read."),
    )


@staff_view(ADMIN, "GET")
def listing(request: StaffRequest) -> HttpResponse:
    show = filters.chosen(request, _SHOWN)
    found = keys.page(request.actor, paging(request), revoked=show == "revoked")
    context = {"keys": found.items, "next": found.cursor, "choices": _SHOWN, "show": show}
    return frame.page(request, "keys", "console/keys.html", **context)


@staff_view(ADMIN, "GET", "POST")
def create(request: StaffRequest) -> HttpResponse:
    form = KeyForm(posted(request))
    if not form.is_valid():
        return render(request, "console/dialogs/new_key.html", {"form": form})
    _key, secret = keys.create(request.actor, keys.NewKey(**form.cleaned_data))
    text = _("It is shown only this once. Send it in the Authorization header, after the word Bearer.")
    return frame.secret(request, _("Copy your new key"), text, secret)


@staff_view(ADMIN, "GET", "POST")
def revoke(request: StaffRequest, key_id: UUID) -> HttpResponse:
    if request.method == "GET":
        return render(request, "console/dialogs/revoke_key.html", {"key": keys.get(request.actor, key_id)})
    keys.revoke(request.actor, key_id)
    return replies.done(request, _("The key is revoked."))
