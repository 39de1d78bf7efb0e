"""Calls the LLM for a job, and counts what each project spends."""

from datetime import timedelta
from typing import Any
from uuid import UUID

from django.db.models import F
from django.utils import timezone

from memoryhub.core import jobs
from memoryhub.core.actors import Actor
from memoryhub.core.models import LlmUsage
from memoryhub.inference import llm


def ask(project_id: UUID, endpoint: llm.Endpoint, *, name: str, **request: Any) -> dict[str, Any]:
    """`llm.ask_json`, with its failures as the job's. An unusable reply costs tokens too."""
    try:
        reply = llm.ask_json(endpoint, name=name, **request)
    except llm.LLMError as error:
        _count(project_id, name, error.usage)
        if error.retryable:
            raise jobs.Retry(str(error), after=error.retry_after) from None
        raise jobs.Fail(str(error)) from None
    _count(project_id, name, reply.usage)
    return reply.data


def usage(actor: Actor, days: int = 30) -> list[LlmUsage]:
    """By UTC day and purpose, newest first."""
    actor.require("admin", "review")
    since = timezone.now().date() - timedelta(days=days)
    rows = LlmUsage.objects.filter(project_id=actor.project_id, day__gt=since)
    return list(rows.order_by("-day", "purpose"))


def _count(project_id: UUID, purpose: str, spent: llm.Usage) -> None:
    tally = {"project_id": project_id, "day": timezone.now().date(), "purpose": purpose}
    LlmUsage.objects.bulk_create([LlmUsage(**tally)], ignore_conflicts=True)
    LlmUsage.objects.filter(**tally).update(
        calls=F("calls") + 1,
        prompt_tokens=F("prompt_tokens") + spent.prompt_tokens,
        completion_tokens=F("completion_tokens") + spent.completion_tokens,
    )
