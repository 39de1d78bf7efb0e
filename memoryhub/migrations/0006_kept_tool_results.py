from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("memoryhub", "0005_episode_metadata")]

    operations = [
        migrations.AddField(
            model_name="task",
            name="keeps_tool_results",
            field=models.BooleanField(db_default=False, default=False),
        ),
    ]
