from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("memoryhub", "0007_llm_queue")]

    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.RenameModel("Census", "ProjectStatistics"),
                migrations.AlterModelTable("ProjectStatistics", "memoryhub_census"),
            ]
        )
    ]
