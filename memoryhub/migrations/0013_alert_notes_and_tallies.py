import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

# The tallies are grouped anew, so the sweep counts each chain again. Reports are right meanwhile.
COUNT_AGAIN = "DELETE FROM memoryhub_audittally; UPDATE memoryhub_auditstate SET tallied = 0"


class Migration(migrations.Migration):
    dependencies = [
        ("memoryhub", "0012_not_live"),
    ]

    operations = [
        migrations.RunSQL(COUNT_AGAIN, migrations.RunSQL.noop),
        migrations.RemoveConstraint(model_name="audittally", name="one_tally"),
        migrations.AddField(
            model_name="audittally",
            name="key_id",
            field=models.CharField(default="", max_length=64),
        ),
        migrations.AddConstraint(
            model_name="audittally",
            constraint=models.UniqueConstraint(
                fields=("project", "day", "action", "actor_kind", "actor_name", "key_id", "level"),
                name="one_tally",
            ),
        ),
        migrations.RunSQL(migrations.RunSQL.noop, COUNT_AGAIN),
        migrations.CreateModel(
            name="AlertNote",
            fields=[
                (
                    "id",
                    models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID"),
                ),
                ("alert_id", models.BigIntegerField()),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                ("author_id", models.CharField(max_length=64)),
                ("author_name", models.CharField(max_length=255)),
                ("signs_off", models.BooleanField(default=False)),
                ("sealed", models.BinaryField(null=True)),
                ("under_person_key", models.BooleanField(default=False)),
                (
                    "project",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.CASCADE, to="memoryhub.project"
                    ),
                ),
            ],
            options={
                "indexes": [models.Index(fields=["project", "alert_id"], name="note_by_alert")],
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("signs_off", True)), fields=("alert_id",), name="one_sign_off"
                    )
                ],
            },
        ),
    ]
