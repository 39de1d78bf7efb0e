"""The quotes that an export prints."""

from memoryhub.core import disclosure
from memoryhub.core.models import Link
from memoryhub.core.people import Subject
from memoryhub.core.records import Record


def current(subject: Subject, link: Link, source: Record) -> str:
    """Empty if the message no longer holds those words, as after a redaction."""
    quote = disclosure.quote_of(subject, link)
    return quote if quote and (quote in source.text or quote in source.body.all_text) else ""
