from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("memoryhub", "0011_topics_read"),
    ]

    operations = [
        migrations.AddField(
            model_name="memory",
            name="not_live",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(
                condition=models.Q(("declared__gte", 2), ("not_live", True)),
                fields=["person"],
                name="memory_raised",
            ),
        ),
        # Nothing is learnt while an erasure waits.
        migrations.RunSQL(
            "UPDATE memoryhub_person SET paused = true WHERE erasure_requested", migrations.RunSQL.noop
        ),
    ]
