"""Episodes now carry the metadata that their messages share. A job gives it to those already stored."""

from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

BULK = 10


def forwards(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    Memory, Job = apps.get_model("memoryhub", "Memory"), apps.get_model("memoryhub", "Job")
    owners = Memory.objects.filter(kind="episode").values_list("project_id", "person_id").distinct()
    jobs = [
        Job(project_id=project, person_id=person, kind="share_metadata", priority=BULK)
        for project, person in owners
    ]
    Job.objects.bulk_create(jobs, batch_size=1000)
    # A restore runs later migrations in the same transaction, and those cannot alter a table with checks due.
    schema_editor.connection.check_constraints()


def backwards(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    apps.get_model("memoryhub", "Job").objects.filter(kind="share_metadata").delete()


class Migration(migrations.Migration):
    dependencies = [("memoryhub", "0004_idle_talk")]
    operations = [migrations.RunPython(forwards, backwards)]
