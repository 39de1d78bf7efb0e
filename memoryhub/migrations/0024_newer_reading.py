from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('memoryhub', '0023_request_received_on'),
    ]

    operations = [
        migrations.AlterField(
            model_name='person',
            name='reading',
            field=models.SmallIntegerField(db_default=0, default=3),
        ),
        migrations.AlterField(
            model_name='person',
            name='topics_read',
            field=models.SmallIntegerField(db_default=0, db_index=True, default=3),
        ),
    ]
