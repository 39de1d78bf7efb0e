"""Reading what a form, a button or a link sends."""

from typing import Any
from uuid import UUID

from django import forms
from django.http import HttpRequest, QueryDict

from memoryhub.core.paging import Paging
from memoryhub.errors import Invalid
from memoryhub.inputs import parse

_MOST_SELECTED = 100


def posted(request: HttpRequest) -> QueryDict | None:
    """The data to bind a form to. `request.POST or None` would leave an empty submission unchecked."""
    return request.POST if request.method == "POST" else None


def required(form: forms.Form) -> dict[str, Any]:
    """The values of a form that nobody types in. A bad one is an error, since there is no form to show."""
    if not form.is_valid():
        name = next(iter(form.errors))
        raise Invalid(f"{name} is missing or not valid.", field=name)
    return form.cleaned_data


def paging(request: HttpRequest, size: int = 50) -> Paging:
    return parse(Paging, {"limit": size, "cursor": request.GET.get("after") or None})


def uuid_in_query(request: HttpRequest, name: str) -> UUID | None:
    """None if it is missing or is not a UUID."""
    try:
        return UUID(request.GET.get(name, "").strip())
    except ValueError:
        return None


def selection(request: HttpRequest) -> list[UUID]:
    """The ticked memories. A dialog has them in its address, and a button posts them."""
    given = request.GET if "id" in request.GET else request.POST
    try:
        ids = [UUID(word) for value in given.getlist("id") for word in value.split()]
    except ValueError:
        raise Invalid("id must be a UUID.", field="id") from None
    if not 1 <= len(ids) <= _MOST_SELECTED:
        raise Invalid(f"Choose from 1 to {_MOST_SELECTED} memories.", field="id")
    return list(dict.fromkeys(ids))
