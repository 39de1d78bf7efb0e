"""What a forgetting would destroy and hide, as far as the one who asks may read it."""

from dataclasses import dataclass, field

from memoryhub.core import disclosure, people
from memoryhub.core.access import Reader, Verdict
from memoryhub.core.actors import Actor
from memoryhub.core.disclosure import View
from memoryhub.core.models import State
from memoryhub.core.people import Subject, Who
from memoryhub.core.records import Record
from memoryhub.rights import reckoning
from memoryhub.rights.reckoning import Reckoning


@dataclass(frozen=True)
class Excerpt:
    view: View
    text: str  # one sentence of it, masked as it is, or all of a fact
    whole: bool = False


@dataclass
class Preview:
    destroyed: list[Excerpt] = field(default_factory=list)
    hidden: list[Excerpt] = field(default_factory=list)
    withheld: int = 0  # further memories, above the reader's clearance


def of_subject(actor: Actor, who: Who, text: str) -> Preview:
    actor.require("write")
    actor.require("read")
    subject = people.get_or_404(actor, who)
    return with_its_facts(subject, reckoning.of_subject(subject, text), "preview")


def with_its_facts(subject: Subject, reckoned: Reckoning, via: str) -> Preview:
    """For a subject, where the person has not chosen the facts that go."""
    facts = [fact for fact in reckoned.facts if fact.row.state != State.EXPIRED]
    return of(subject, reckoned, via, facts)


def of(subject: Subject, reckoned: Reckoning, via: str, deleted: list[Record] | None = None) -> Preview:
    """The carriers, after any facts that are `deleted`."""
    reader, preview = disclosure.reader_for(subject), Preview()
    found = [(fact, True, False, set[str](), set[str]()) for fact in deleted or ()]
    found += [(a.record, a.is_sure_as_a_whole, a.as_a_whole, a.sure, a.doubtful) for a in reckoned.carriers]
    for record, is_deleted, is_hidden, sure, doubtful in found:
        verdict = Verdict.ABSENT if record.row.has_expired else reader.verdict(record.row)
        preview.withheld += verdict is Verdict.WITHHELD
        if verdict is not Verdict.SHOWN:
            continue
        view = disclosure.view(subject, reader, record)
        if not (is_deleted or is_hidden):
            preview.destroyed += _excerpts(reader, record, view, sure)
            preview.hidden += _excerpts(reader, record, view, doubtful)
        elif reader.role == "owner" or not view.masked:
            (preview.destroyed if is_deleted else preview.hidden).append(Excerpt(view, view.text, whole=True))
    views = {each.view.id: each.view for each in (*preview.destroyed, *preview.hidden)}
    if views or preview.withheld:
        disclosure.record_read(subject, list(views.values()), via, withheld=preview.withheld)
    return preview


def _excerpts(reader: Reader, record: Record, view: View, texts: set[str]) -> list[Excerpt]:
    """A key is not shown a sentence with a mask in it: that would tell it that it had guessed the value."""
    whole = record.body.all_text
    shown = ((text, disclosure.masked_quote(reader, record, text)) for text in sorted(texts, key=whole.find))
    return [Excerpt(view, masked) for text, masked in shown if masked == text or reader.role == "owner"]
