"""All kinds of memory share one table, so that they share one index, feed and review queue."""

from collections.abc import Mapping
from datetime import datetime
from enum import IntEnum
from typing import Any, Self
from uuid import UUID, uuid4

from django.contrib.postgres.fields import ArrayField
from django.contrib.postgres.indexes import GinIndex
from django.db import models
from django.db.models import Count, F, Q
from django.utils import timezone
from pgvector.django import HalfVectorField

from memoryhub.core.models.people import Person, Session, Task
from memoryhub.core.models.projects import Project
from memoryhub.core.models.sql import Columns, fetch_often

AWAITS_REVIEW = Q(level__gte=2, reviewed_at=None)
REVIEWED = Q(reviewed_at__isnull=False)
UNJUDGED = Q(level=1, reviewed_at=None, lowered_to=None, transient=False)  # open to a spot check
_REVIEWABLE = Q(level__gte=2) | REVIEWED


class Kind(models.TextChoices):
    MESSAGE = "message"
    FACT = "fact"
    EPISODE = "episode"
    DOCUMENT = "document"  # one passage of a document


# What counts and exports call each kind.
PLURALS: dict[str, str] = {
    Kind.MESSAGE: "messages",
    Kind.FACT: "facts",
    Kind.EPISODE: "episodes",
    Kind.DOCUMENT: "passages",
}


class State(models.TextChoices):
    ACTIVE = "active"
    PENDING = "pending"  # a fact that waits for someone to confirm it
    HIDDEN = "hidden"  # "forget that" was said; it waits for the go-ahead to delete
    ARCHIVED = "archived"  # faded or put away; can be un-archived
    MARKER = "marker"  # only records that a value was retracted, in case it is asserted late
    EXPIRED = "expired"  # out of its slot, and kept only for a legal hold


class Topic(IntEnum):
    """The stored number of each section of `core/fact_keys.toml`. Never change or reuse one."""

    IDENTITY = 0
    CONTACT = 1
    WORK = 2
    EDUCATION = 3
    PLACES = 4
    FAMILY = 5
    PREFERENCES = 6
    HEALTH = 7
    TOOLS = 8
    GOALS = 9
    INSTRUCTIONS = 10
    NOTICED = 11
    NOTES = 12
    OTHER = 13


# Implicit facts in use, which the decay sweep archives once they have faded.
FADING = Q(kind="fact", state="active", implicit=True, pinned=False, valid_to=None)
# Facts that begin or end at a later time than they were written.
DATED = Q(kind="fact") & (Q(valid_from__gt=F("updated_at")) | Q(valid_to__gt=F("updated_at")))


# What the portal asks the person about, apart from facts that have faded.
STANDING_FACT = Q(kind=Kind.FACT, state=State.ACTIVE, valid_to=None)
IN_DOUBT = (
    Q(state__in=(State.PENDING, State.HIDDEN))
    | Q(held_until__isnull=False)
    | (STANDING_FACT & Q(origin="inferred"))
)
# Memories whose rule also covers what is said later: see facts.mention_masks.
HAS_A_RULE = (
    Q(chosen_mention__in=("never", "on_request"), kind__in=(Kind.FACT, Kind.MESSAGE))
    | Q(state=State.HIDDEN)
    | Q(state=State.ARCHIVED, implicit=False)
)
HAS_A_RULE_SQL = """(
    (chosen_mention IN ('never', 'on_request') AND kind IN ('fact', 'message'))
    OR state = 'hidden' OR (state = 'archived' AND NOT implicit)
)"""
# Those whose level was raised by hand are among these: see editing.raising.
RAISED = Q(not_live=True, declared__gte=2)
RAISED_SQL = "not_live AND declared >= 2"
HIDDEN_IN_DOUBT = Q(span_level=6)  # the level of the mask `doubtful`


# `MemoryQuerySet.unexpired`, for hand-written SQL. A test holds the two together.
UNEXPIRED_SQL = "state <> 'marker' AND (expires_at IS NULL OR expires_at > %(now)s)"


def by_kind(counts: Mapping[str, int]) -> dict[str, int]:
    """As replies and receipts give them: by `PLURALS`, with none left out."""
    return {plural: counts.get(kind, 0) for kind, plural in PLURALS.items()}


class MemoryQuerySet(models.QuerySet["Memory"]):
    def unexpired(self) -> Self:
        return self.filter(Q(expires_at=None) | Q(expires_at__gt=timezone.now())).exclude(state=State.MARKER)

    def counts(self) -> dict[str, int]:
        """How many there are of each kind."""
        rows = self.exclude(state=State.MARKER).order_by()
        return by_kind(dict(rows.values_list("kind").annotate(Count("id"))))

    def facts_at(self, moment: datetime) -> Self:
        return self.filter(
            Q(valid_to=None) | Q(valid_to__gt=moment),
            kind=Kind.FACT,
            state=State.ACTIVE,
            valid_from__lte=moment,
        )


_QuerySetManager = models.Manager.from_queryset(MemoryQuerySet)


class MemoryManager(_QuerySetManager["Memory"]):
    def in_sets(self, person_id: UUID, sets: Mapping[str, str], **values: Any) -> dict[str, list["Memory"]]:
        """Several sets of a person's unexpired memories, in one statement.

        Each set is a constant SQL condition, which may end in an order and a limit.
        """
        statement = " UNION ALL ".join(_select_set(name, condition) for name, condition in sets.items())
        found: dict[str, list[Memory]] = {name: [] for name in sets}
        for name, *columns in fetch_often(statement, {**values, "person": person_id, "now": timezone.now()}):
            row = _READ.build(columns)
            row.person_id = person_id
            found[name].append(row)
        return found

    def matching(self, person_id: UUID, condition: str, **values: Any) -> list["Memory"]:
        return self.in_sets(person_id, {"rows": condition}, **values)["rows"]

    def whole(self, condition: str, **values: Any) -> list["Memory"]:
        """Rows with every column, so they can be saved again. The condition may use `%(now)s`."""
        return _WHOLE.where(condition, {"now": timezone.now(), **values})


def _select_set(name: str, condition: str) -> str:
    """PostgreSQL expects a new person to have one memory, and would search all of theirs for an id.

    `IS TRUE` keeps it from that, where the condition starts with a better key.
    """
    has_a_key = condition.startswith(("id = ", "session_id = ", "thread = "))
    theirs = "(person_id = %(person)s) IS TRUE" if has_a_key else "person_id = %(person)s"
    rows = f"{_READ.sql} FROM memoryhub_memory WHERE {theirs} AND {UNEXPIRED_SQL}"
    return f"(SELECT '{name}', {rows} AND {condition})"


class Memory(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid4)
    project = models.ForeignKey(Project, models.CASCADE, db_index=False)
    person = models.ForeignKey(Person, models.CASCADE, db_index=False)
    kind = models.CharField(max_length=8, choices=Kind)
    state = models.CharField(max_length=8, choices=State, default=State.ACTIVE)
    sealed = models.BinaryField()
    size = models.IntegerField(default=0)
    version = models.IntegerField(default=0)
    revision = models.BigIntegerField(default=0)  # last change that a reader could notice
    index_revision = models.BigIntegerField(default=0)  # last change of any sort, new vectors included
    occurred_at = models.DateTimeField(default=timezone.now)
    created_at = models.DateTimeField(default=timezone.now)
    updated_at = models.DateTimeField(default=timezone.now)
    ttl = models.BigIntegerField(null=True)  # as the writer gave it
    expires_at = models.DateTimeField(null=True)
    pinned = models.BooleanField(default=False)
    written_by = models.UUIDField(null=True)
    author_id = models.UUIDField(null=True)  # in a space: the person who wrote it
    agent_digest = models.BinaryField(null=True)
    external_digest = models.BinaryField(null=True)
    stamps = models.JSONField(null=True)  # the last edit of each field: see core.stamps

    # Who may read it. `declared` and `lowered_to` are inputs; core.classification derives the rest.
    declared = models.SmallIntegerField(null=True)
    lowered_to = models.SmallIntegerField(null=True)
    level = models.SmallIntegerField(default=1)
    floor = models.SmallIntegerField(default=1)  # the clearance needed to see any of it
    span_level = models.SmallIntegerField(default=0)  # the clearance needed to see its spans
    categories = ArrayField(models.CharField(max_length=64), default=list)
    gates = ArrayField(models.CharField(max_length=64), default=list)  # what raised the floor
    opened_to = models.UUIDField(null=True)  # the key that was asked to "remember that…"
    # Raised by hand, or its consent withdrawn: the live conversation opens it no more.
    not_live = models.BooleanField(default=False, db_default=False)
    held_until = models.DateTimeField(null=True)  # unused, awaiting consent
    chosen_mention = models.CharField(max_length=10, default="")
    mention = models.CharField(max_length=10, default="silent")  # in force, after defaults and mention masks
    reviewed_at = models.DateTimeField(null=True)
    repeats = models.UUIDField(null=True)  # the memory whose disclosure is all that makes this one sensitive
    unsure = models.SmallIntegerField(default=0, db_default=0)  # see `told_topics.unsure`

    # Messages; an episode has a session and task too.
    session = models.ForeignKey(Session, models.SET_NULL, null=True, db_index=False)
    task = models.ForeignKey(Task, models.SET_NULL, null=True)
    position = models.IntegerField(default=0)
    role = models.CharField(max_length=9, default="")
    transient = models.BooleanField(default=False)  # said while paused: live conversation only
    evicted = models.BooleanField(default=False)
    used_at = models.DateTimeField(null=True)
    tokens = models.IntegerField(default=0)  # a rough count. Among facts, only a note has one.
    salience = models.SmallIntegerField(default=0)  # 1 or 2 for a constraint, 3 for a system message
    exchange = models.IntegerField(null=True)  # for a tool call and its results: the call's position

    # Episodes.
    unfinished = models.BooleanField(default=False)
    thread = models.UUIDField(null=True)  # the first episode on its topic

    # Passages, which also have a `position` and a `value_digest`.
    document = models.UUIDField(null=True)
    pages = ArrayField(models.SmallIntegerField(), null=True)  # the first and the last, in a PDF

    # Facts. On a message or an episode, `valid_to` is when something that it stated stopped being true.
    slot_digest = models.BinaryField(null=True)
    value_digest = models.BinaryField(null=True)
    events = models.JSONField(default=list)  # facts.conflicts.Event, as rows
    valid_from = models.DateTimeField(null=True)
    valid_to = models.DateTimeField(null=True)
    # When it ends with nothing said to end it: a plan's date is over, or it was misread.
    # On a message or an episode: when its words were corrected or rejected.
    lapses_at = models.DateTimeField(null=True)
    version_of = models.UUIDField(null=True)  # the fact that this was, before an edit
    origin = models.CharField(max_length=8, default="")
    confidence = models.FloatField(default=1.0)
    implicit = models.BooleanField(default=False)
    corrected = models.BooleanField(default=False)  # by the person themselves
    decay = models.CharField(max_length=16, default="none")
    reinforced_at = models.DateTimeField(null=True)
    topic = models.SmallIntegerField(default=0)  # a `Topic`, so that pages can sort by it
    is_note = models.BooleanField(default=False, db_default=False)  # one that was learnt, in their words

    objects = MemoryManager()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["person", "slot_digest"],
                condition=Q(kind="fact", state="active", valid_to=None),
                name="one_open_fact_per_slot",
            ),
            models.UniqueConstraint(
                fields=["session", "external_digest"],
                condition=Q(external_digest__isnull=False),
                name="one_message_per_external_id",
            ),
        ]
        indexes = [
            models.Index(fields=["person", "index_revision"], name="memory_by_revision"),
            models.Index(fields=["person", "revision"], name="memory_by_change"),
            models.Index(fields=["person"], condition=DATED, name="dated_fact"),
            models.Index(fields=["person", "kind", "occurred_at", "id"], name="memory_by_time"),
            models.Index(fields=["session", "position"], name="memory_by_position"),
            models.Index(
                fields=["person", "topic", "-occurred_at", "-id"],
                condition=Q(kind="fact"),
                name="fact_by_topic",
            ),
            models.Index(fields=["session", "position"], condition=Q(salience__gt=0), name="salient_turn"),
            models.Index(fields=["session"], condition=Q(pinned=True) | Q(salience=3), name="standing_turn"),
            models.Index(
                fields=["session", "exchange"], condition=Q(exchange__isnull=False), name="tool_turn"
            ),
            models.Index(
                fields=["document", "position"], condition=Q(document__isnull=False), name="passage_by_place"
            ),
            models.Index(fields=["thread"], condition=Q(thread__isnull=False), name="episode_by_thread"),
            models.Index(fields=["person", "slot_digest"], condition=Q(kind="fact"), name="fact_by_slot"),
            models.Index(
                fields=["version_of"], condition=Q(version_of__isnull=False), name="fact_by_successor"
            ),
            models.Index(
                fields=["expires_at"], condition=Q(expires_at__isnull=False), name="memory_by_expiry"
            ),
            models.Index(
                fields=["project", "decay", "reinforced_at"], condition=FADING, name="fact_by_fading"
            ),
            models.Index(fields=["person", "value_digest"], condition=Q(kind="fact"), name="fact_by_value"),
            models.Index(fields=["held_until"], condition=Q(held_until__isnull=False), name="memory_by_hold"),
            models.Index(fields=["person", "occurred_at", "id"], condition=IN_DOUBT, name="memory_in_doubt"),
            models.Index(
                fields=["person", "decay", "reinforced_at"], condition=STANDING_FACT, name="fact_by_age"
            ),
            models.Index(
                fields=["person"],
                condition=Q(pinned=True) | Q(mention="never") | Q(state=State.ARCHIVED),
                name="memory_set_apart",
            ),
            models.Index(fields=["person"], condition=HAS_A_RULE, name="memory_with_a_rule"),
            models.Index(fields=["person"], condition=HIDDEN_IN_DOUBT, name="memory_hidden_in_doubt"),
            models.Index(fields=["person"], condition=RAISED, name="memory_raised"),
            models.Index(
                fields=["author_id", "person"], condition=Q(author_id__isnull=False), name="memory_by_author"
            ),
            models.Index(
                fields=["person", "index_revision"],
                condition=Q(author_id__isnull=False, floor__gt=1),
                name="guarded_in_a_space",
            ),
            # The review queue, and one for each of its filters. Ordinary memories are in none of them.
            models.Index(fields=["project", "created_at", "id"], condition=AWAITS_REVIEW, name="unreviewed"),
            models.Index(fields=["project", "created_at", "id"], condition=REVIEWED, name="reviewed"),
            *(
                models.Index(
                    fields=["project", column, "created_at", "id"],
                    condition=_REVIEWABLE,
                    name=f"review_by_{column}",
                )
                for column in ("level", "agent_digest", "written_by")
            ),
            GinIndex(fields=["categories"], condition=_REVIEWABLE, name="review_by_category"),
            models.Index(fields=["repeats"], condition=Q(repeats__isnull=False), name="memory_by_disclosure"),
            # Spot checks: the random sample, and what the reader was least sure of.
            models.Index(fields=["project", "id"], condition=UNJUDGED, name="unjudged"),
            models.Index(
                fields=["project", "-unsure", "id"], condition=UNJUDGED & Q(unsure__gt=0), name="unsure"
            ),
        ]

    @property
    def has_expired(self) -> bool:
        return self.expires_at is not None and self.expires_at <= timezone.now()


_WHOLE = Columns(Memory)
_READ = Columns(
    Memory,
    without=(
        "project_id",
        "person_id",
        "used_at",
        "reviewed_at",
        "version_of",
        "stamps",
        "events",
        "lapses_at",
    ),
)


class Link(models.Model):
    """`derived`, a fact or an episode, draws on the message `source`."""

    person = models.ForeignKey(Person, models.CASCADE)
    derived = models.ForeignKey(Memory, models.CASCADE, related_name="source_links", db_index=False)
    source = models.ForeignKey(Memory, models.CASCADE, related_name="derived_links")
    sealed_quote = models.BinaryField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["derived", "source"], name="one_link")]


class IndexEntry(models.Model):
    """One chunk of a memory in the search index. Chunk 0 also carries the terms of the whole text."""

    person = models.ForeignKey(Person, models.CASCADE)
    memory = models.ForeignKey(Memory, models.CASCADE, db_index=False)
    chunk = models.IntegerField(default=0)
    format = models.SmallIntegerField(default=0)
    text_digest = models.BinaryField(null=True)  # tells whether an edit calls for a new vector
    traits = models.BinaryField(default=b"")  # always sealed
    terms = models.BinaryField(null=True)
    term_set = ArrayField(models.IntegerField(), null=True)  # in a space, for the database to search
    vector = HalfVectorField(null=True)
    sealed_terms = models.BinaryField(null=True)
    sealed_vector = models.BinaryField(null=True)
    sealed_span_terms = models.BinaryField(null=True)
    span_kinds = ArrayField(models.CharField(max_length=66), null=True)  # "category:level" of those spans
    embedder = models.CharField(max_length=255, null=True)  # "" awaits a vector; null is not worth one

    class Meta:
        constraints = [models.UniqueConstraint(fields=["memory", "chunk"], name="one_entry_per_chunk")]
        indexes = [
            models.Index(fields=["embedder", "person"], name="entry_by_embedder"),
            models.Index(fields=["format"], name="entry_by_format"),
            GinIndex(fields=["term_set"], condition=Q(term_set__isnull=False), name="entry_by_term"),
        ]


class IndexBlock(models.Model):
    """A copy of a person's index entries that loads in one read. See `search.packing`."""

    id = models.UUIDField(primary_key=True, default=uuid4)
    person = models.OneToOneField(Person, models.CASCADE)
    epoch = models.UUIDField()  # the person's, when it was packed
    layout = models.TextField()  # names the formats and the embedder
    revision = models.BigIntegerField()
    due_revision = models.BigIntegerField()  # at which so much has changed that it is packed again
    memory_ids = models.BinaryField()  # of the memories in it, 16 bytes each
    sealed = models.BinaryField(null=True)  # null while it is being written; empty if it is too large


class Tombstone(models.Model):
    id = models.UUIDField(primary_key=True)  # the deleted memory's
    person = models.ForeignKey(Person, models.CASCADE, db_index=False)
    kind = models.CharField(max_length=8, choices=Kind)
    version = models.IntegerField()
    revision = models.BigIntegerField()
    deleted_at = models.DateTimeField(default=timezone.now)

    class Meta:
        indexes = [
            models.Index(fields=["person", "revision"], name="tombstone_by_revision"),
            models.Index(fields=["deleted_at"], name="tombstone_by_age"),
        ]


class Forgotten(models.Model):
    """A keyed hash of a forgotten fact, so that it is not learnt again from what was said before."""

    person = models.ForeignKey(Person, models.CASCADE, db_index=False)
    digest = models.BinaryField()
    at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["person", "digest"], name="one_forgetting_per_fact")]
