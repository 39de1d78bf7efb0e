"""Messages no longer expire by default, and a pin now keeps a memory past its project's period."""

from typing import Any
from uuid import UUID

from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.db.models import Min, OuterRef, Q, Subquery
from django.utils import timezone

OLD_DEFAULT = 365 * 86_400
PERIODS = ["message_ttl", "fact_ttl", "episode_ttl"]


def forwards(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    Project, Job = apps.get_model("memoryhub", "Project"), apps.get_model("memoryhub", "Job")
    with_pins = spare_pins(apps)
    for project in Project.objects.all():
        # A period that was raised or lifted did not reach what was stored by then. The job sees to that.
        if project.id in with_pins or changed_a_period(apps, project):
            payload = {"periods": PERIODS, "only_longer": True}
            Job.objects.create(project=project, kind="apply_periods", priority=1, payload=payload)
        project.policy = {"message_ttl": OLD_DEFAULT, **project.policy}
        project.save(update_fields=["policy"])
    # A restore runs later migrations in the same transaction, and those cannot alter a table with checks due.
    schema_editor.connection.check_constraints()


def changed_a_period(apps: Apps, project: Any) -> bool:
    events = apps.get_model("memoryhub", "AuditEvent").objects.filter(project=project, action="policy")
    return any(name in project.policy for name in PERIODS) or (
        events.filter(detail__changed__has_any_keys=PERIODS).exists()
    )


def spare_pins(apps: Apps) -> set[UUID]:
    """Returns the ids of the projects that had any. Revisions stay, since a restore's replay goes by them."""
    Memory, Link = apps.get_model("memoryhub", "Memory"), apps.get_model("memoryhub", "Link")
    pins = Memory.objects.filter(pinned=True, ttl=None, transient=False, expires_at__isnull=False)
    rejected = Q(state="pending", expires_at__lte=timezone.now())
    pins = pins.exclude(rejected | Q(state="expired"))
    projects = set(pins.values_list("project_id", flat=True))
    pins.exclude(kind="episode").update(expires_at=None)
    # An episode still ends with the first `ttl` among the turns that it quotes.
    quoted = Link.objects.filter(derived=OuterRef("id"), source__ttl__isnull=False)
    first_end = quoted.exclude(source__role="tool").values("derived").annotate(end=Min("source__expires_at"))
    pins.filter(kind="episode").update(expires_at=Subquery(first_end.values("end")))
    return projects


def backwards(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """The earlier release reads these policies as they are, and only lacks the job."""
    apps.get_model("memoryhub", "Job").objects.filter(kind="apply_periods").delete()


class Migration(migrations.Migration):
    dependencies = [("memoryhub", "0002_schema")]
    operations = [migrations.RunPython(forwards, backwards)]
