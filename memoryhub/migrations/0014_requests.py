import django.db.models.deletion
import django.utils.timezone
import uuid
from django.db import migrations, models


# The id is derived from the person's, so that the ledger's entries still name the row after a restore.
WAITING_ERASURES = """
INSERT INTO memoryhub_rightsrequest (
    id, project_id, person_id, person_digest, kind, channel, state, outcome, owner, received_at, due_at,
    closed_by, changed_at, overdue_announced, controls_before
)
SELECT md5('erasure' || person.id)::uuid, person.project_id, person.id, person.digest, 'erasure',
    CASE asked.actor_kind WHEN 'person' THEN 'portal' WHEN 'key' THEN 'api' ELSE 'console' END,
    'held', '', '', received.at, received.at + interval '30 days', '', received.at, false, '{}'
FROM memoryhub_person person
LEFT JOIN LATERAL (
    SELECT at, actor_kind FROM memoryhub_auditevent
    WHERE person_id = person.id AND action = 'erase_request' ORDER BY at LIMIT 1
) asked ON true
CROSS JOIN LATERAL (SELECT coalesce(asked.at, person.standing_at, now()) AS at) received
WHERE person.erasure_requested
"""


class Migration(migrations.Migration):

    dependencies = [
        ('memoryhub', '0013_alert_notes_and_tallies'),
    ]

    operations = [
        migrations.CreateModel(
            name='RightsRequest',
            fields=[
                ('id', models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ('person_id', models.UUIDField(null=True)),
                ('person_digest', models.BinaryField()),
                ('kind', models.CharField(choices=[('access', 'Access'), ('erasure', 'Erasure'), ('correction', 'Correction'), ('restriction', 'Restriction')], max_length=16)),
                ('channel', models.CharField(choices=[('portal', 'Portal'), ('api', 'Api'), ('letter', 'Letter'), ('console', 'Console')], max_length=16)),
                ('state', models.CharField(choices=[('open', 'Open'), ('held', 'Held'), ('done', 'Done'), ('refused', 'Refused'), ('withdrawn', 'Withdrawn')], default='open', max_length=16)),
                ('outcome', models.CharField(choices=[('exported', 'Exported'), ('collected', 'Collected'), ('erased', 'Erased'), ('corrected', 'Corrected'), ('restricted', 'Restricted'), ('answered', 'Answered'), ('nothing_held', 'Nothing Held'), ('refused', 'Refused'), ('withdrawn', 'Withdrawn')], default='', max_length=16)),
                ('owner', models.CharField(default='', max_length=255)),
                ('sealed_note', models.BinaryField(null=True)),
                ('received_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('due_at', models.DateTimeField()),
                ('closed_at', models.DateTimeField(null=True)),
                ('closed_by', models.CharField(default='', max_length=255)),
                ('changed_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('overdue_announced', models.BooleanField(default=False)),
                ('controls_before', models.JSONField(default=dict)),
                ('link_digest', models.BinaryField(null=True)),
                ('link_epoch', models.UUIDField(null=True)),
                ('link_expires_at', models.DateTimeField(null=True)),
                ('collected_at', models.DateTimeField(null=True)),
            ],
        ),
        migrations.RemoveIndex(
            model_name='auditevent',
            name='alert',
        ),
        migrations.AddIndex(
            model_name='auditevent',
            index=models.Index(condition=models.Q(models.Q(('action__in', ('key_create', 'role_change', 'invite', 'staff_reset', 'policy')), ('action__in', ('legal_hold', 'erase_request', 'erase_withdraw', 'erase', 'access_link')), models.Q(('action__in', ('portal_link', 'portal_password', 'export')), ('actor_kind__in', ('staff', 'system'))), _connector='OR'), models.Q(('actor_id', 'calibration'), _negated=True)), fields=['project', 'id'], name='alert'),
        ),
        migrations.AddField(
            model_name='rightsrequest',
            name='project',
            field=models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, to='memoryhub.project'),
        ),
        migrations.AddIndex(
            model_name='rightsrequest',
            index=models.Index(fields=['project', 'received_at', 'id'], name='request_by_time'),
        ),
        migrations.AddIndex(
            model_name='rightsrequest',
            index=models.Index(fields=['project', 'kind', 'received_at', 'id'], name='request_by_kind'),
        ),
        migrations.AddIndex(
            model_name='rightsrequest',
            index=models.Index(fields=['person_id'], name='request_by_person'),
        ),
        migrations.AddIndex(
            model_name='rightsrequest',
            index=models.Index(fields=['project', 'person_digest', 'received_at'], name='request_by_user_id'),
        ),
        migrations.AddIndex(
            model_name='rightsrequest',
            index=models.Index(condition=models.Q(('closed_at', None)), fields=['project', 'due_at', 'id'], name='open_request'),
        ),
        migrations.AddIndex(
            model_name='rightsrequest',
            index=models.Index(condition=models.Q(('link_digest__isnull', False)), fields=['link_digest'], name='request_link'),
        ),
        migrations.RunSQL([WAITING_ERASURES, "SET CONSTRAINTS ALL IMMEDIATE"], migrations.RunSQL.noop),
    ]
