"""The names of a person's people and pets, so that what is said of Maya is known to be about the daughter."""

from collections import defaultdict
from collections.abc import Iterable

from memoryhub.core import catalogue, records
from memoryhub.core.catalogue import SELF
from memoryhub.core.models import Memory
from memoryhub.core.models.memories import UNEXPIRED_SQL, Topic
from memoryhub.core.people import Subject
from memoryhub.facts.extraction import Statement, people
from memoryhub.language import DEFAULT_LANGUAGE

_MOST = 200  # facts that are looked at
_OF = "'s "
_NAMING = f"""
    person_id = %(person)s AND (%(author)s::uuid IS NULL OR author_id = %(author)s) AND {UNEXPIRED_SQL}
    AND kind = 'fact' AND state = 'active' AND valid_from <= %(now)s
    AND (valid_to IS NULL OR valid_to > %(now)s)
    AND topic IN ({Topic.IDENTITY}, {Topic.FAMILY}) AND NOT is_note AND NOT implicit
    ORDER BY occurred_at DESC LIMIT {_MOST}
"""


def about_for(speaker: str | None, said: str) -> str:
    """Whom "I" or "my sister" refers to when this speaker says it. None is the person themselves."""
    if speaker is None:
        return said
    return speaker if said == SELF else f"{speaker}{_OF}{said.replace('_', ' ')}"


def about_in_a_space(author: str, about: str | None) -> str:
    """Nobody in particular is the space itself. "Self" and "my sister" are the author's."""
    if about is None:
        return catalogue.SPACE
    said = catalogue.normalise_about(about)
    speaker, _ = _parted(said)
    return said if speaker else about_for(catalogue.member_name(author), said)


class Names:
    """By who introduced them, as each speaker in a group has people of their own."""

    def __init__(self, subject: Subject) -> None:
        self._known: dict[str | None, dict[str, str]] = defaultdict(dict)
        naming = Memory.objects.whole(_NAMING, person=subject.id, author=subject.author_id)
        for record in reversed(records.load(subject, naming)):
            fact = record.as_fact
            speaker, about = _parted(fact.about)
            self.add(speaker, [Statement(fact.key, fact.value, "", about)])

    def known_to(self, speaker: str | None) -> dict[str, str]:
        """The `about` of each name, as that speaker would say it."""
        return dict(self._known[speaker])

    def add(self, speaker: str | None, statements: Iterable[Statement]) -> None:
        self._known[speaker] |= people.introduced(statements)


def _parted(about: str) -> tuple[str | None, str]:
    """The reverse of `about_for`."""
    if about == SELF or catalogue.relation_label(about, DEFAULT_LANGUAGE):
        return None, about
    speaker, _, relation = about.partition(_OF)
    return speaker, catalogue.normalise_about(relation)
