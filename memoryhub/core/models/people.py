"""The people remembered, the spaces that they share, and the conversations they have."""

from collections.abc import Sequence
from uuid import UUID, uuid4

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Q
from django.utils import timezone

from memoryhub.core.models.projects import Project, first_with_project
from memoryhub.core.models.sql import Columns, fetch_often

# Raise this when the reader or the rules would learn other facts: stored messages are then read again.
READING = 3


class PersonManager(models.Manager["Person"]):
    def by_digest(self, project_id: UUID, digest: bytes, *, lock: bool = False) -> "Person | None":
        locking = " FOR UPDATE" if lock else ""
        return _PERSON.first(f"project_id = %s AND digest = %s{locking}", project_id, digest)

    def with_project(self, person_id: UUID, *, lock: bool = False) -> "Person | None":
        locking = " FOR UPDATE OF memoryhub_person" if lock else ""
        return first_with_project(
            _PERSON, "memoryhub_person", f"memoryhub_person.id = %s{locking}", person_id
        )

    def by_ids(self, ids: list[UUID]) -> list["Person"]:
        found = fetch_often(f"SELECT {_PERSON.sql} FROM memoryhub_person WHERE id = ANY(%s)", [ids])
        return [_PERSON.build(columns) for columns in found]

    def spaces_of(self, person_id: UUID, digests: Sequence[bytes]) -> list[tuple["Person", list[UUID]]]:
        """Those of the spaces that the person is in, each with the authors who have restricted their use."""
        statement = f"""
            SELECT ARRAY(
                SELECT author.id FROM memoryhub_person author
                JOIN memoryhub_member wrote ON wrote.person_id = author.id
                WHERE wrote.space_id = member.space_id AND author.restricted
            ), {_PERSON.sql}
            FROM memoryhub_member member JOIN memoryhub_person ON memoryhub_person.id = member.space_id
            WHERE member.person_id = %s AND member.role <> 'former' AND digest = ANY(%s)
        """
        found = fetch_often(statement, [person_id, list(digests)])
        return [(_PERSON.build(columns), restricted) for restricted, *columns in found]


class Person(models.Model):
    """Whoever has a memory and a data key: a person, or a space that several people share."""

    id = models.UUIDField(primary_key=True, default=uuid4)
    project = models.ForeignKey(Project, models.CASCADE, db_index=False)
    digest = models.BinaryField()
    sealed_id = models.BinaryField()
    created_at = models.DateTimeField(default=timezone.now)
    is_space = models.BooleanField(default=False, db_default=False)
    sealed_name = models.BinaryField(null=True)  # of a space

    # Every change to a memory takes the next revision under this row's lock, so revisions commit in order.
    revision = models.BigIntegerField(default=0)
    # Replaced when revisions stop being comparable, as after a restore: caches and cursors start afresh.
    epoch = models.UUIDField(default=uuid4)
    pruned_revision = models.BigIntegerField(null=True)  # of the newest tombstone that has been dropped
    announced_until = models.DateTimeField(null=True)  # what time alone had changed by then has a revision

    consents = ArrayField(models.CharField(max_length=64), default=list)
    paused = models.BooleanField(default=False)
    restricted = models.BooleanField(default=False)
    guesses = models.BooleanField(default=True)
    keep_days = models.IntegerField(null=True)
    keep_count = models.IntegerField(null=True)
    legal_hold = models.BooleanField(default=False)
    erasure_requested = models.BooleanField(default=False)
    standing_at = models.DateTimeField(null=True)  # when any of the eight above last changed
    reading = models.SmallIntegerField(default=READING, db_default=0)  # that their facts were learnt by
    topics_read = models.SmallIntegerField(default=READING, db_default=0, db_index=True)  # likewise

    objects = PersonManager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "digest"], name="one_person_per_user_id")]
        indexes = [
            models.Index(fields=["project", "created_at", "id"], name="person_by_age"),
            models.Index(
                fields=["project", "created_at", "id"], condition=Q(is_space=True), name="space_by_age"
            ),
            models.Index(fields=["reading"], name="person_by_reading"),
            models.Index(
                fields=["project", "created_at", "id"],
                condition=Q(legal_hold=True)
                | Q(erasure_requested=True)
                | Q(restricted=True)
                | Q(paused=True),
                name="person_with_standing",
            ),
        ]


class Member(models.Model):
    class Role(models.TextChoices):
        READER = "reader"
        WRITER = "writer"
        FORMER = "former"  # has no access. The row stays, so that what they wrote is exported and erased.

    id = models.UUIDField(primary_key=True, default=uuid4)
    space = models.ForeignKey(Person, models.CASCADE, related_name="members", db_index=False)
    person = models.ForeignKey(Person, models.CASCADE, related_name="+")
    role = models.CharField(max_length=6, choices=Role)
    created_at = models.DateTimeField(default=timezone.now)
    changed_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["space", "person"], name="one_place_in_a_space")]


class SessionManager(models.Manager["Session"]):
    def by_digest(self, person_id: UUID, digest: bytes) -> "Session | None":
        return _SESSION.first("person_id = %s AND digest = %s", person_id, digest)


class Session(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid4)
    person = models.ForeignKey(Person, models.CASCADE, db_index=False)
    digest = models.BinaryField()
    sealed_id = models.BinaryField()
    length = models.IntegerField(default=0)  # positions handed out so far
    last_call = models.IntegerField(null=True)  # the position of the latest tool call
    # The latest tasks that ended only by being idle. Their turns, all after `talk_start`, stay in the window.
    idle_tasks = ArrayField(models.UUIDField(), default=list, db_default=[])
    talk_start = models.IntegerField(default=0, db_default=0)
    created_at = models.DateTimeField(default=timezone.now)
    active_at = models.DateTimeField(default=timezone.now)
    closed_at = models.DateTimeField(null=True)
    attested_until = models.DateTimeField(null=True)
    several_speakers = models.BooleanField(default=False, db_default=False)

    objects = SessionManager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["person", "digest"], name="one_session_per_id")]
        indexes = [models.Index(fields=["person", "created_at", "id"], name="session_by_age")]


class TaskManager(models.Manager["Task"]):
    def open_in(self, session: Session) -> "Task | None":
        return _TASK.first("session_id = %s AND ended_at IS NULL", session.id)


class Task(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid4)
    person = models.ForeignKey(Person, models.CASCADE)
    session = models.ForeignKey(Session, models.CASCADE)
    sealed_title = models.BinaryField(null=True)
    started_at = models.DateTimeField(default=timezone.now)
    active_at = models.DateTimeField(default=timezone.now)
    ended_at = models.DateTimeField(null=True)
    start = models.IntegerField(default=0)  # its turns have later positions than this
    size = models.BigIntegerField(default=0)  # bytes in the working window, or more if some were deleted
    credential_hints = models.JSONField(default=list)  # see conversation.carryover
    keeps_tool_results = models.BooleanField(default=False, db_default=False)  # as long as other messages
    # Where a role-play or the like starts or ends, as [position, whether it starts]. See facts.scenes.
    games = models.JSONField(default=list, db_default=models.Value([], models.JSONField()))
    resumes = models.UUIDField(null=True)  # the episode that a context last led with
    summary_job = models.UUIDField(null=True)
    episode_id = models.UUIDField(null=True)  # kept when the episode is forgotten, so that it stays so

    objects = TaskManager()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["session"], condition=Q(ended_at=None), name="one_open_task")
        ]
        indexes = [
            models.Index(fields=["active_at"], condition=Q(ended_at=None), name="open_task_by_activity"),
            models.Index(fields=["person"], condition=Q(summary_job=None), name="task_to_summarise"),
        ]


_PERSON = Columns(Person)
_SESSION = Columns(Session)
_TASK = Columns(Task)
