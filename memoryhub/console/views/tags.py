"""Tags and filters of the console's templates."""

from collections.abc import Iterable
from typing import Any

from django import template
from django.template import RequestContext

from memoryhub.console.views import access, frame
from memoryhub.pages import wording

register = template.Library()
register.filter("category", wording.category)


@register.simple_tag(takes_context=True)
def at(context: RequestContext, name: str, *arguments: Any) -> str:
    """`{% url %}` for a page of the current project."""
    return access.address(context.request, name, *arguments)  # type: ignore[arg-type]


@register.filter
def role_names(roles: Iterable[str]) -> str:
    return " · ".join(str(frame.ROLE_NAMES[role]) for role in roles)
