"""What messages state that still wait to be learnt from, so that a control need not wait for their job."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from uuid import UUID

from memoryhub.core.bodies import Claim
from memoryhub.core.models import Job
from memoryhub.core.people import Subject
from memoryhub.facts import slots, utterances
from memoryhub.facts.information import Information, worded
from memoryhub.language import language_of

_MOST_READ = 20  # of the newest. In any others, the words and the reader still find the information.


def stated(subject: Subject) -> list[Information]:
    """One information for each fact that learning will find."""
    jobs = Job.objects.filter(person_id=subject.id, kind="extract", finished_at=None)
    ids = {UUID(each) for job in jobs for each in job.payload.get("ids", [])[job.payload.get("ruled", 0) :]}
    waiting = subject.memories.filter(id__in=ids, role="user").order_by("-occurred_at")
    newest = list(waiting.values_list("id", flat=True)[:_MOST_READ]) if ids and subject.has_key else []
    if not newest:
        return []
    found = []
    for utterance, reading in utterances.read_in_turn(subject, utterances.of_messages(subject, newest)):
        for each in reading.statements:
            if not each.ends and not each.inferred:
                claim = slots.claim(subject, each.about, each.key, each.value, each.context)
                text = worded(subject, claim, language_of(each.quote))
                found.append(Information(text, each.value, {utterance.record.row.id: each.quote}, claim))
    return found


def with_sources(
    subject: Subject, informations: Sequence[Information], without: Collection[UUID] = ()
) -> list[Information]:
    """Each fact's information, with the sources that learning is about to give it."""
    sources: dict[tuple[str, ...] | None, dict[UUID, str]] = {}
    for each in stated(subject) if any(each.claim for each in informations) else ():
        if each.sources.keys().isdisjoint(without):
            sources.setdefault(gist(each.claim), {}).update(each.sources)
    return [replace(a, sources={**sources.get(gist(a.claim), {}), **a.sources}) for a in informations]


def gist(claim: Claim | None) -> tuple[str, ...] | None:
    """The same for two statements of one fact."""
    return claim and (claim.about, claim.key, claim.value.casefold())
