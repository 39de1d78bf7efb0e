"""Reading the portal's forms."""

from django import forms
from django.utils.translation import gettext

from memoryhub.errors import HubError
from memoryhub.pages import failures
from memoryhub.portal.views.cards import Card


def rebase(form: forms.Form, card: Card) -> None:
    """Keep what was typed, say that the memory has changed, and let the next save go through."""
    form.data = form.data.copy()  # type: ignore[attr-defined]
    form.data["version"] = card.row.version
    if "target" in form.fields:
        form.data["target"] = card.id
    notice = gettext(
        "This changed while you were editing, and now reads as shown. "
        "What you typed is still here: save again to use it."
    )
    form.add_error(None, notice)


def refuse(form: forms.Form, error: HubError) -> None:
    if error.code == "masked_value":
        form.add_error(None, gettext("Part of that is hidden by asterisks. Type it out in full."))
    else:
        form.add_error(None, failures.wording(error))
