import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("memoryhub", "0014_requests"),
    ]

    operations = [
        migrations.CreateModel(
            name="Review",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("memory_id", models.UUIDField(db_index=True)),
                ("event_id", models.BigIntegerField()),
                ("at", models.DateTimeField()),
                (
                    "decision",
                    models.CharField(
                        choices=[("approve", "Approve"), ("reclassify", "Reclassify"), ("redact", "Redact")],
                        max_length=10,
                    ),
                ),
                ("detected", models.SmallIntegerField(null=True)),
                ("level", models.SmallIntegerField()),
                ("sampled", models.BooleanField(default=False)),
                ("before", models.JSONField(default=list)),
            ],
        ),
        migrations.AddField(
            model_name="memory",
            name="repeats",
            field=models.UUIDField(null=True),
        ),
        migrations.AddField(
            model_name="memory",
            name="unsure",
            field=models.SmallIntegerField(db_default=0, default=0),
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(
                condition=models.Q(("repeats__isnull", False)),
                fields=["repeats"],
                name="memory_by_disclosure",
            ),
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(
                condition=models.Q(
                    ("level", 1), ("lowered_to", None), ("reviewed_at", None), ("transient", False)
                ),
                fields=["project", "id"],
                name="unjudged",
            ),
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(
                condition=models.Q(
                    ("level", 1),
                    ("lowered_to", None),
                    ("reviewed_at", None),
                    ("transient", False),
                    ("unsure__gt", 0),
                ),
                fields=["project", "-unsure", "id"],
                name="unsure",
            ),
        ),
        migrations.AddField(
            model_name="review",
            name="person",
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="memoryhub.person"),
        ),
        migrations.AddField(
            model_name="review",
            name="project",
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="memoryhub.project"),
        ),
    ]
