"""A request that staff recorded with only a day keeps that day."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("memoryhub", "0022_reads_by_time")]

    operations = [
        migrations.AddField(model_name="rightsrequest", name="received_on", field=models.DateField(null=True))
    ]
