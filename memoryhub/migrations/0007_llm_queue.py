"""Marks the jobs that wait for the LLM, so that they have a queue of their own."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("memoryhub", "0006_kept_tool_results")]

    operations = [
        migrations.AddField("job", "awaits_llm", models.BooleanField(default=False, db_default=False)),
        migrations.RemoveIndex("job", "open_job_by_turn"),
        migrations.AddIndex(
            "job",
            models.Index(
                fields=["awaits_llm", "project", "priority", "run_after"],
                condition=models.Q(finished_at=None),
                name="open_job_by_turn",
            ),
        ),
    ]
