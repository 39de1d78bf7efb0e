"""A file being imported. Whatever came from the file is sealed, under its person's key."""

from uuid import uuid4

from django.db import models
from django.utils import timezone

from memoryhub.core.models.memories import Memory
from memoryhub.core.models.people import Person
from memoryhub.core.models.projects import Project
from memoryhub.core.models.work import Job


class Import(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid4)
    project = models.ForeignKey(Project, models.CASCADE)
    # None in a dry run for someone not yet known, which uses the project's key and creates nobody.
    person = models.ForeignKey(Person, models.CASCADE, null=True)
    job = models.ForeignKey(Job, models.SET_NULL, null=True)  # None when a command reads the file itself
    actor = models.JSONField()
    digest = models.BinaryField()  # of the file and the options: the same again resumes
    sealed = models.BinaryField()  # the options, and remarks about the file
    dry_run = models.BooleanField(default=False)
    format = models.CharField(max_length=64)
    size = models.BigIntegerField()
    total = models.BigIntegerField(null=True)  # None until the whole file has been read once
    position = models.BigIntegerField(default=0)  # records dealt with so far
    counts = models.JSONField(default=dict)
    error = models.TextField(default="")
    created_at = models.DateTimeField(default=timezone.now)
    finished_at = models.DateTimeField(null=True)


class ImportChunk(models.Model):
    """A piece of an uploaded file, kept until the import ends."""

    run = models.ForeignKey(Import, models.CASCADE, db_index=False)
    number = models.IntegerField()
    sealed = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "number"], name="one_chunk_per_place")]


class ImportSkip(models.Model):
    run = models.ForeignKey(Import, models.CASCADE, db_index=False)
    number = models.BigIntegerField()
    sealed = models.BinaryField()  # where in the file, and why

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "number"], name="one_skip_per_record")]


class ImportMark(models.Model):
    """Says that a record with no `external_id` has been imported, for as long as its memory is kept."""

    digest = models.BinaryField(primary_key=True)
    memory = models.ForeignKey(Memory, models.CASCADE)
