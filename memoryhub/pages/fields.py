"""Reading what a form or a button posts."""

from typing import Any
from uuid import UUID

from django import forms
from django.http import HttpRequest, QueryDict

from memoryhub.errors import Invalid

_MOST_SELECTED = 100


def posted(request: HttpRequest) -> QueryDict | None:
    """The data to bind a form to. `request.POST or None` would leave an empty submission unchecked."""
    return request.POST if request.method == "POST" else None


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
