"""The implicit channel: names, numbers and topics that come up, kept for long once raised three times."""

from collections import Counter

from django.utils import timezone

from memoryhub.core import decay, jobs, people
from memoryhub.core.models import Job, Memory
from memoryhub.core.models.sql import fetch_often, insert
from memoryhub.core.people import Subject
from memoryhub.facts import learning, slots, utterances
from memoryhub.facts.extraction import Statement
from memoryhub.facts.extraction.implicit import TOPIC, notice
from memoryhub.facts.models import Sighting
from memoryhub.facts.utterances import Utterance, attributed

PROMOTE_AT = 3
BACKLOG = 200  # jobs that are due and that someone may be waiting for
_TIMES_RAISED = """
    SELECT thing, count(*) FROM unnest(%(things)s::bytea[], %(words)s::bytea[]) AS raised(thing, word)
    JOIN memoryhub_sighting sighting ON sighting.digest = thing
    JOIN memoryhub_memory message ON message.id = sighting.message_id AND message.occurred_at <= %(until)s
    LEFT JOIN memoryhub_forgotten gone ON gone.person_id = %(person)s AND gone.digest = word
    WHERE gone.at IS NULL OR gone.at < least(message.occurred_at, message.created_at)
    GROUP BY thing
"""
_BEYOND_THE_BACKLOG = f"""
    SELECT 1 FROM memoryhub_job WHERE finished_at IS NULL AND priority < {jobs.BULK} AND run_after <= %s
    LIMIT 1 OFFSET {BACKLOG}
"""
_STATED = """
    SELECT 1 FROM memoryhub_memory
    WHERE person_id = %s AND kind = 'fact' AND NOT implicit AND value_digest = %s LIMIT 1
"""


def notice_or_put_off(job: Job) -> None:
    """A step of `extract`. Under a backlog the work goes to a job of its own, behind everything urgent."""
    if not job.payload.get("ids") or "put_off" in job.payload or job.payload.get("no_user_turn"):
        return
    if not _is_backlogged():
        notice_now(job)
        return
    with people.lock_for_job(job.person_id) as subject:
        if subject:
            later = jobs.enqueue(subject, "notice", priority=jobs.BULK, ids=job.payload["ids"])
            job.payload["put_off"] = str(later.id)


def notice_now(job: Job) -> None:
    for subject, batch in utterances.batches(job, "noticed"):
        if subject.is_space or not (subject.policy.include_implicit and subject.person.guesses):
            return
        # A word taken out of a restricted message may no longer look restricted, so those are left alone.
        open_to_all = (each for each in batch if each.record.row.floor < 2)
        found = [(each, things) for each in open_to_all if (things := _noticed(each))]
        utterances.store_each(job, found, _store)


def _noticed(utterance: Utterance) -> list[Statement]:
    return [attributed(thing, speaker) for speaker, words in utterance.own_words() for thing in notice(words)]


def _is_backlogged() -> bool:
    return bool(fetch_often(_BEYOND_THE_BACKLOG, [timezone.now()]))


def _store(subject: Subject, utterance: Utterance, things: list[Statement]) -> None:
    row = utterance.record.row
    spans = [span for span, _ in utterance.record.body.spans()]
    fresh = {}
    for thing in things:
        if thing.quote in utterance.text and not any(thing.value in span for span in spans):
            singular = thing.value.casefold().removesuffix("s")
            fresh[subject.key.digest("sighting", thing.speaker or "", singular)] = thing
    if not fresh:
        return
    insert([Sighting(message_id=row.id, digest=each) for each in fresh], ignore_conflicts=True)
    times = _times_raised(subject, row, fresh)
    age = (timezone.now() - row.occurred_at).total_seconds()
    for digest, thing in fresh.items():
        promoted = times[digest] >= PROMOTE_AT
        decay_class = "trait" if promoted else "passing"
        faded = decay.strength(decay_class, age, subject.policy.decay_spans) < decay.ARCHIVE_BELOW
        wanted = promoted or (times[digest] and thing.key != TOPIC)
        if wanted and not faded and not _is_stated(subject, thing.value):
            learning.store(subject, utterance, [thing], decay="trait" if promoted else None)


def _times_raised(subject: Subject, message: Memory, things: dict[bytes, Statement]) -> Counter[bytes]:
    """Up to and including `message`. What was said before a value was forgotten does not count."""
    words = [slots.word_digest(subject, thing.value) for thing in things.values()]
    arguments = {"person": subject.id, "until": message.occurred_at, "things": list(things), "words": words}
    return Counter(dict(fetch_often(_TIMES_RAISED, arguments)))


def _is_stated(subject: Subject, value: str) -> bool:
    """A value that is already a stated fact, such as the person's city, is not also stored as a guess."""
    return bool(fetch_often(_STATED, [subject.id, slots.value_digest(subject, value)]))
