"""Reading the portal's forms."""

from typing import Any
from uuid import UUID

from django import forms
from django.http import QueryDict
from django.utils.translation import gettext

from memoryhub.errors import HubError, Invalid
from memoryhub.web import failures
from memoryhub.web.portal.cards import Card

_MOST_SELECTED = 100


def required(form: forms.Form) -> dict[str, Any]:
    """The values of a form that a button fills in, so that no person can have got them wrong."""
    if not form.is_valid():
        name = next(iter(form.errors))
        raise Invalid(f"{name} is missing or not valid.", field=name)
    return form.cleaned_data


def selection(given: QueryDict) -> list[UUID]:
    try:
        ids = [UUID(word) for value in given.getlist("id") for word in value.split()]
    except ValueError:
        raise Invalid("id must be a UUID.", field="id") from None
    if not 1 <= len(ids) <= _MOST_SELECTED:
        raise Invalid(f"Choose from 1 to {_MOST_SELECTED} memories.", field="id")
    return ids


def rebase(form: forms.Form, card: Card) -> None:
    """Keep what was typed, say that the memory has changed, and let the next save go through."""
    form.data = form.data.copy()  # type: ignore[attr-defined]
    form.data["version"] = card.row.version  # type: ignore[index]
    if "target" in form.fields:
        form.data["target"] = card.id  # type: ignore[index]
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
