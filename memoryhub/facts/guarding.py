"""When a message is guarded more closely, so are the facts already learnt from it."""

from memoryhub.core import disclosure, records, storing
from memoryhub.core.models import Kind, Link
from memoryhub.core.people import Subject
from memoryhub.core.records import Record
from memoryhub.facts import mention_masks


def pass_on(subject: Subject, message: Record) -> None:
    """Inside `people.lock`. Nothing is relaxed: a fact's own level or rule may have been set apart."""
    links = Link.objects.filter(source=message.row, derived__kind=Kind.FACT).select_related("derived")
    facts, rule = [], mention_masks.rule_of(message)
    for link in links:
        (fact,) = records.load(subject, [link.derived])
        records.inherit(subject, fact, [(message, disclosure.quote_of(subject, link))])
        if rule and fact.row.chosen_mention != "never":
            fact.row.chosen_mention = rule
        records.grade(subject, fact, refuse=False)
        facts.append(fact)
    storing.save(subject, facts, edited=False)
    for fact in facts:
        mention_masks.spread(subject, fact)
