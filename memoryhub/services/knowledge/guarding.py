"""When a message is guarded more closely, so are the facts already learnt from it."""

from memoryhub.models import Kind, Link
from memoryhub.services.base import disclosure, records, storing
from memoryhub.services.base.people import Subject
from memoryhub.services.base.records import Record
from memoryhub.services.privacy import veils


def pass_on(subject: Subject, message: Record) -> None:
    """Inside `people.writing`. Nothing is relaxed: a fact's own level or rule may have been set apart."""
    links = Link.objects.filter(source=message.row, derived__kind=Kind.FACT).select_related("derived")
    facts, rule = [], veils.rule_of(message)
    for link in links:
        (fact,) = records.load(subject, [link.derived])
        records.inherit(subject, fact, [(message, disclosure.quote_of(subject, link))])
        if rule and fact.row.chosen_mention != "never":
            fact.row.chosen_mention = rule
        records.grade(subject, fact, refuse=False)
        facts.append(fact)
    storing.save(subject, facts, edited=False)
    for fact in facts:
        veils.spread(subject, fact)
