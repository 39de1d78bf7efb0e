"""Forgetting a subject, and deciding on what a forgetting has hidden."""

from uuid import UUID

from django import forms
from django.http import HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext_lazy as _

from memoryhub.errors import Conflict
from memoryhub.facts.information import LONGEST_SUBJECT, names_something
from memoryhub.pages import replies
from memoryhub.portal import losses
from memoryhub.portal.views.access import PortalRequest, signed_in
from memoryhub.portal.views.changing import agreed, excerpts
from memoryhub.rights import doubtful


class SubjectForm(forms.Form):
    subject = forms.CharField(
        label=_("What should be forgotten?"),
        max_length=LONGEST_SUBJECT,
        help_text=_("A few words, such as “my old job” or a name. You will see what goes before it does."),
        widget=forms.TextInput({"autofocus": True}),
    )

    def clean_subject(self) -> str:
        if not names_something(self.cleaned_data["subject"]):
            raise forms.ValidationError(_("Add a word that says what it is about."))
        return self.cleaned_data["subject"]


@signed_in("GET", "POST")
def forget_about(request: PortalRequest) -> HttpResponse:
    """The subject is posted, so that it stays out of addresses and logs."""
    form = SubjectForm(request.POST or None)
    if not form.is_valid():
        return render(request, "portal/dialogs/forget_about.html", {"form": form})
    subject = form.cleaned_data["subject"]
    is_agreed = "agreed" in request.POST
    if is_agreed and (done := losses.forget_subject(request.actor, subject, agreed(request))):
        if any(done.hidden.values()):
            return replies.done(request, _("Done. What was only hidden waits under “Needs your check”."))
        return replies.done(request, _("Forgotten."))
    preview, mark = losses.of_subject(request.actor, subject)
    if not preview.destroyed and not preview.hidden:
        form.add_error("subject", _("Nothing about this was found. Try other words."))
        return render(request, "portal/dialogs/forget_about.html", {"form": form})
    context = {
        "subject": subject,
        "held": request.visit.person.legal_hold,
        "mark": mark,
        "changed": is_agreed,
        **excerpts(request.actor, preview),
    }
    return render(request, "portal/dialogs/forget_subject.html", context)


@signed_in("POST")
def bring_back(request: PortalRequest, memory_id: UUID) -> HttpResponse:
    try:
        doubtful.bring_back(request.actor, memory_id)
    except Conflict:
        return replies.outdated(request)
    return replies.done(request, _("It is back in use."))


@signed_in("GET", "POST")
def destroy(request: PortalRequest, memory_id: UUID) -> HttpResponse:
    texts, mark = losses.of_hidden_words(request.actor, memory_id)
    if not texts:
        return replies.outdated(request)
    is_sent = request.method == "POST"
    if is_sent and losses.destroy_hidden_words(request.actor, memory_id, agreed(request)):
        return replies.done(request, _("Forgotten."))
    context = {"texts": texts, "mark": mark, "changed": is_sent, "held": request.visit.person.legal_hold}
    return render(request, "portal/dialogs/destroy.html", context)
