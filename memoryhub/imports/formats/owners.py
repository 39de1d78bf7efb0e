"""Tells whether a file holds several people's records, and picks out one person's."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from memoryhub.core import catalogue
from memoryhub.imports.formats.owner_clues import Naming, naming
from memoryhub.imports.formats.records import FactRecord, MessageRecord, Record, Skipped

USER_ID = "user_id"
OTHER_USER = "It belongs to another user."
NO_USER = "It does not say whose it is, and the file holds several users' records."

_MAX_FIELDS = 200
_MAX_VALUES = 10_000
_MAX_CLAIMS = 10_000
# An e-mail address, a phone number, a long number, or a code such as C-1042.
_ID = re.compile(r"\S+@\S+|\+?\d[\d ()-]{5,}|(?=.*\d)(?=.*[^\W\d_])[\w:|#-]+")
_DATE_OR_AMOUNT = re.compile(r"\d{1,4}[-/.年]\d{1,2}[-/.月]\d.*|\d+[^\W\d_]{1,5}")
_WORDS_IN_A_NAME = 4


@dataclass
class Field:
    """What has been seen of one field that might name people."""

    name: str
    values: set[str] = field(default_factory=set)
    repeats: bool = False
    all_ids: bool = True
    all_short: bool = True
    changes_within_a_session: bool = False
    splits_a_fact: bool = False  # as when A's city is Porto and B's is Ghent
    _session: tuple[str, str] = ("", "")
    _claims: dict[int, tuple[str, int]] = field(default_factory=dict)

    def note(self, value: str, record: MessageRecord | FactRecord) -> None:
        self.repeats |= value in self.values
        if len(self.values) < _MAX_VALUES:
            self.values.add(value)
        self.all_ids &= bool(_ID.fullmatch(value)) and not _DATE_OR_AMOUNT.fullmatch(value)
        self.all_short &= len(value.split()) <= _WORDS_IN_A_NAME
        if isinstance(record, FactRecord):
            self._note_claim(value, record)
        elif record.has_session:
            session, earlier = self._session
            self.changes_within_a_session |= session == record.session_id and earlier != value
            self._session = (record.session_id, value)

    @property
    def names_several_people(self) -> bool:
        if len(self.values) < 2:
            return False
        kind = naming(self.name)
        if kind <= Naming.PERSON:
            return True
        if not self._could_be_people:
            return False
        if kind is Naming.ROW:
            return self.repeats or self.splits_a_fact
        return kind is Naming.OTHER_ID or self.all_ids or self.splits_a_fact

    @property
    def leaves_a_doubt(self) -> bool:
        """Its values could be names, and nothing else in the file says whether they are."""
        return len(self.values) > 1 and naming(self.name) is Naming.UNKNOWN and self._could_be_people

    @property
    def _could_be_people(self) -> bool:
        return self.all_short and not self.changes_within_a_session

    def _note_claim(self, value: str, record: FactRecord) -> None:
        fact = record.fields
        if self.splits_a_fact or fact.get("multi", catalogue.spec_for(fact["key"]).multi):
            return
        # One person's history has a row number for each change, so there the times must be equal too.
        when = fact.get("occurred_at") if naming(self.name) is Naming.ROW else None
        slot = hash((fact.get("about"), catalogue.normalise_key(fact["key"]), fact.get("context"), when))
        said = hash(fact["value"])
        earlier_value, earlier_said = self._claims.get(slot, (value, said))
        self.splits_a_fact = earlier_value != value and earlier_said != said
        if len(self._claims) < _MAX_CLAIMS:
            self._claims[slot] = (value, said)


class OwnerCounts:
    """Counts the people of a file. `wanted` is the id of the one whose records are asked for."""

    def __init__(self, wanted: str | None = None) -> None:
        self._wanted = wanted
        self.fields: dict[str, Field] = {}
        # For each field that holds the wanted id, a count of the records in which it does.
        self.of_wanted: dict[str, OwnerCounts] = {}

    def note(self, record: MessageRecord | FactRecord) -> None:
        for name, value in _owners_of(record).items():
            if name not in self.fields and len(self.fields) >= _MAX_FIELDS and naming(name) > Naming.PERSON:
                continue
            self.fields.setdefault(name, Field(name)).note(value, record)
            if self._wanted is not None and value == _comparable(name, self._wanted):
                self.of_wanted.setdefault(name, OwnerCounts()).note(record)

    def dividers(self) -> list[Field]:
        """The fields that tell several people apart, the likeliest first. A `user_id` has the last word."""
        fields = [self.fields[USER_ID]] if USER_ID in self.fields else self.fields.values()
        return sorted((each for each in fields if each.names_several_people), key=lambda f: naming(f.name))

    def doubts(self) -> list[Field]:
        """The fields that might tell people apart, though not surely enough to stop an import."""
        if USER_ID in self.fields:
            varying = (each for each in self.fields.values() if len(each.values) > 1)
            return [each for each in varying if naming(each.name) is Naming.PERSON_ID]
        return [each for each in self.fields.values() if each.leaves_a_doubt]


def only_of(records: Iterable[Record], name: str, owner: str, *, among_others: bool) -> Iterator[Record]:
    """The records whose field `name` is `owner`, and the rest as skipped.

    A message that names nobody, as replies often do, goes with the one before it in its session.
    """
    owner = _comparable(name, owner)
    in_session: dict[str, str | None] = {}
    for record in records:
        if not isinstance(record, MessageRecord | FactRecord):
            yield record
            continue
        whose = _owners_of(record).get(name)
        if isinstance(record, MessageRecord):
            if whose is None and (record.has_session or record.fields.get("role") != "user"):
                whose = in_session.get(record.session_id)
            in_session[record.session_id] = whose
        if whose == owner or (whose is None and not among_others):
            yield record
        else:
            yield Skipped(record.place, NO_USER if whose is None else OTHER_USER)


def _owners_of(record: MessageRecord | FactRecord) -> dict[str, str]:
    clues = {name: _comparable(name, value) for name, value in record.clues.items()}
    return clues | {USER_ID: record.owner} if record.owner else clues


def _comparable(name: str, value: str) -> str:
    """E-mail addresses are typed in any case."""
    return value.casefold() if "@" in value and name != USER_ID else value
