import django.contrib.postgres.fields
import django.contrib.postgres.indexes
import django.db.models.deletion
import django.utils.timezone
import pgvector.django.halfvec
import uuid
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("memoryhub", "0001_extensions"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Project",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("name", models.CharField(max_length=255, unique=True)),
                ("policy", models.JSONField(default=dict)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name="LedgerDraft",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("entry", models.JSONField()),
            ],
        ),
        migrations.CreateModel(
            name="LedgerMark",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("applied", models.BigIntegerField(default=0)),
            ],
        ),
        migrations.CreateModel(
            name="Person",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("digest", models.BinaryField()),
                ("sealed_id", models.BinaryField()),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("revision", models.BigIntegerField(default=0)),
                ("epoch", models.UUIDField(default=uuid.uuid4)),
                ("pruned_revision", models.BigIntegerField(null=True)),
                ("announced_until", models.DateTimeField(null=True)),
                (
                    "consents",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(max_length=64), default=list, size=None
                    ),
                ),
                ("paused", models.BooleanField(default=False)),
                ("restricted", models.BooleanField(default=False)),
                ("guesses", models.BooleanField(default=True)),
                ("keep_days", models.IntegerField(null=True)),
                ("keep_count", models.IntegerField(null=True)),
                ("legal_hold", models.BooleanField(default=False)),
                ("erasure_requested", models.BooleanField(default=False)),
                ("standing_at", models.DateTimeField(null=True)),
                (
                    "project",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.CASCADE, to="memoryhub.project"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Sweep",
            fields=[
                ("name", models.CharField(max_length=32, primary_key=True, serialize=False)),
                ("due_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("started_at", models.DateTimeField(null=True)),
                ("finished_at", models.DateTimeField(null=True)),
                ("counts", models.JSONField(default=dict)),
                ("error", models.TextField(default="")),
            ],
        ),
        migrations.CreateModel(
            name="AuditState",
            fields=[
                (
                    "project",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        serialize=False,
                        to="memoryhub.project",
                    ),
                ),
                ("tallied", models.BigIntegerField(default=0)),
                ("checked_at", models.DateTimeField(null=True)),
                ("checked", models.BigIntegerField(default=0)),
                ("restores", models.IntegerField(default=0)),
                ("fault", models.TextField(default="")),
            ],
        ),
        migrations.CreateModel(
            name="Census",
            fields=[
                (
                    "project",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        serialize=False,
                        to="memoryhub.project",
                    ),
                ),
                ("people", models.BigIntegerField()),
                ("memories", models.JSONField()),
                ("taken_at", models.DateTimeField()),
                ("due_at", models.DateTimeField()),
                ("wanted", models.BooleanField(default=False)),
            ],
        ),
        migrations.CreateModel(
            name="ApiKey",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("name", models.CharField(max_length=255)),
                ("prefix", models.CharField(max_length=16)),
                ("digest", models.BinaryField(unique=True)),
                (
                    "scopes",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(max_length=16), size=None
                    ),
                ),
                ("clearance", models.SmallIntegerField(default=1)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("used_at", models.DateTimeField(null=True)),
                ("revoked_at", models.DateTimeField(null=True)),
                (
                    "project",
                    models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="memoryhub.project"),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Calibration",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("decay", models.CharField(max_length=16)),
                ("before", models.FloatField()),
                ("after", models.FloatField()),
                ("samples", models.IntegerField()),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("undone_at", models.DateTimeField(null=True)),
                (
                    "project",
                    models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="memoryhub.project"),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Job",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("kind", models.CharField(max_length=32)),
                ("payload", models.JSONField(default=dict)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("pending", "Pending"),
                            ("running", "Running"),
                            ("done", "Done"),
                            ("failed", "Failed"),
                        ],
                        default="pending",
                        max_length=8,
                    ),
                ),
                ("priority", models.SmallIntegerField(default=0)),
                ("attempts", models.SmallIntegerField(default=0)),
                ("error", models.TextField(default="")),
                ("run_after", models.DateTimeField(default=django.utils.timezone.now)),
                ("lease", models.UUIDField(null=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("finished_at", models.DateTimeField(null=True)),
                (
                    "project",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.CASCADE, to="memoryhub.project"
                    ),
                ),
                (
                    "person",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.CASCADE, to="memoryhub.person"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Membership",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "roles",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(max_length=16), size=None
                    ),
                ),
                ("changed_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("alerts_seen", models.BigIntegerField(default=0)),
                (
                    "account",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, to=settings.AUTH_USER_MODEL
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.CASCADE, to="memoryhub.project"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Invitation",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("digest", models.BinaryField(unique=True)),
                ("label", models.CharField(max_length=255)),
                (
                    "roles",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(max_length=16), size=None
                    ),
                ),
                ("expires_at", models.DateTimeField()),
                (
                    "project",
                    models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="memoryhub.project"),
                ),
                (
                    "invited_by",
                    models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="memoryhub.membership"),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Memory",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                (
                    "kind",
                    models.CharField(
                        choices=[("message", "Message"), ("fact", "Fact"), ("episode", "Episode")],
                        max_length=8,
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("active", "Active"),
                            ("pending", "Pending"),
                            ("hidden", "Hidden"),
                            ("archived", "Archived"),
                            ("marker", "Marker"),
                            ("expired", "Expired"),
                        ],
                        default="active",
                        max_length=8,
                    ),
                ),
                ("sealed", models.BinaryField()),
                ("size", models.IntegerField(default=0)),
                ("version", models.IntegerField(default=0)),
                ("revision", models.BigIntegerField(default=0)),
                ("index_revision", models.BigIntegerField(default=0)),
                ("occurred_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("updated_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("ttl", models.BigIntegerField(null=True)),
                ("expires_at", models.DateTimeField(null=True)),
                ("pinned", models.BooleanField(default=False)),
                ("written_by", models.UUIDField(null=True)),
                ("agent_digest", models.BinaryField(null=True)),
                ("external_digest", models.BinaryField(null=True)),
                ("stamps", models.JSONField(null=True)),
                ("declared", models.SmallIntegerField(null=True)),
                ("lowered_to", models.SmallIntegerField(null=True)),
                ("level", models.SmallIntegerField(default=1)),
                ("floor", models.SmallIntegerField(default=1)),
                ("span_level", models.SmallIntegerField(default=0)),
                (
                    "categories",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(max_length=64), default=list, size=None
                    ),
                ),
                (
                    "gates",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(max_length=64), default=list, size=None
                    ),
                ),
                ("opened_to", models.UUIDField(null=True)),
                ("held_until", models.DateTimeField(null=True)),
                ("chosen_mention", models.CharField(default="", max_length=10)),
                ("mention", models.CharField(default="silent", max_length=10)),
                ("reviewed_at", models.DateTimeField(null=True)),
                ("position", models.IntegerField(default=0)),
                ("role", models.CharField(default="", max_length=9)),
                ("transient", models.BooleanField(default=False)),
                ("evicted", models.BooleanField(default=False)),
                ("used_at", models.DateTimeField(null=True)),
                ("tokens", models.IntegerField(default=0)),
                ("salience", models.SmallIntegerField(default=0)),
                ("exchange", models.IntegerField(null=True)),
                ("unfinished", models.BooleanField(default=False)),
                ("thread", models.UUIDField(null=True)),
                ("slot_digest", models.BinaryField(null=True)),
                ("value_digest", models.BinaryField(null=True)),
                ("events", models.JSONField(default=list)),
                ("valid_from", models.DateTimeField(null=True)),
                ("valid_to", models.DateTimeField(null=True)),
                ("version_of", models.UUIDField(null=True)),
                ("origin", models.CharField(default="", max_length=8)),
                ("confidence", models.FloatField(default=1.0)),
                ("implicit", models.BooleanField(default=False)),
                ("corrected", models.BooleanField(default=False)),
                ("decay", models.CharField(default="none", max_length=16)),
                ("reinforced_at", models.DateTimeField(null=True)),
                ("topic", models.SmallIntegerField(default=0)),
                (
                    "project",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.CASCADE, to="memoryhub.project"
                    ),
                ),
                (
                    "person",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.CASCADE, to="memoryhub.person"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="ImportMark",
            fields=[
                ("digest", models.BinaryField(primary_key=True, serialize=False)),
                (
                    "memory",
                    models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="memoryhub.memory"),
                ),
            ],
        ),
        migrations.CreateModel(
            name="PortalPassword",
            fields=[
                (
                    "person",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        serialize=False,
                        to="memoryhub.person",
                    ),
                ),
                ("hash", models.CharField(max_length=255)),
            ],
        ),
        migrations.CreateModel(
            name="Link",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("sealed_quote", models.BinaryField(null=True)),
                (
                    "derived",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="source_links",
                        to="memoryhub.memory",
                    ),
                ),
                (
                    "source",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="derived_links",
                        to="memoryhub.memory",
                    ),
                ),
                (
                    "person",
                    models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="memoryhub.person"),
                ),
            ],
        ),
        migrations.CreateModel(
            name="IndexEntry",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("chunk", models.IntegerField(default=0)),
                ("format", models.SmallIntegerField(default=0)),
                ("text_digest", models.BinaryField(null=True)),
                ("traits", models.BinaryField(default=b"")),
                ("terms", models.BinaryField(null=True)),
                ("vector", pgvector.django.halfvec.HalfVectorField(null=True)),
                ("sealed_terms", models.BinaryField(null=True)),
                ("sealed_vector", models.BinaryField(null=True)),
                ("sealed_span_terms", models.BinaryField(null=True)),
                (
                    "span_kinds",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(max_length=66), null=True, size=None
                    ),
                ),
                ("embedder", models.CharField(max_length=255, null=True)),
                (
                    "memory",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.CASCADE, to="memoryhub.memory"
                    ),
                ),
                (
                    "person",
                    models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="memoryhub.person"),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Import",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("actor", models.JSONField()),
                ("digest", models.BinaryField()),
                ("sealed", models.BinaryField()),
                ("dry_run", models.BooleanField(default=False)),
                ("format", models.CharField(max_length=64)),
                ("size", models.BigIntegerField()),
                ("total", models.BigIntegerField(null=True)),
                ("position", models.BigIntegerField(default=0)),
                ("counts", models.JSONField(default=dict)),
                ("error", models.TextField(default="")),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("finished_at", models.DateTimeField(null=True)),
                (
                    "project",
                    models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="memoryhub.project"),
                ),
                (
                    "job",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.SET_NULL, to="memoryhub.job"
                    ),
                ),
                (
                    "person",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.CASCADE, to="memoryhub.person"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Forgotten",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("digest", models.BinaryField()),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "person",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.CASCADE, to="memoryhub.person"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Device",
            fields=[
                ("id", models.UUIDField(primary_key=True, serialize=False)),
                ("sealed", models.BinaryField(null=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("seen_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("revoked_at", models.DateTimeField(null=True)),
                (
                    "person",
                    models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="memoryhub.person"),
                ),
            ],
        ),
        migrations.CreateModel(
            name="PortalToken",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("purpose", models.CharField(choices=[("link", "Link"), ("visit", "Visit")], max_length=8)),
                ("digest", models.BinaryField(unique=True)),
                ("epoch", models.UUIDField()),
                ("expires_at", models.DateTimeField(db_index=True)),
                (
                    "person",
                    models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="memoryhub.person"),
                ),
            ],
        ),
        migrations.CreateModel(
            name="PushedChange",
            fields=[
                ("digest", models.BinaryField(primary_key=True, serialize=False)),
                ("memory_id", models.UUIDField()),
                ("outcome", models.CharField(max_length=16)),
                ("version", models.IntegerField()),
                ("lost", models.JSONField(default=list)),
                ("created_at", models.DateTimeField(db_index=True, default=django.utils.timezone.now)),
                (
                    "person",
                    models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="memoryhub.person"),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Receipt",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("person_id", models.UUIDField(unique=True)),
                ("person_digest", models.BinaryField()),
                ("document", models.JSONField()),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "project",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.PROTECT, to="memoryhub.project"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Session",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("digest", models.BinaryField()),
                ("sealed_id", models.BinaryField()),
                ("length", models.IntegerField(default=0)),
                ("last_call", models.IntegerField(null=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("active_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("closed_at", models.DateTimeField(null=True)),
                ("attested_until", models.DateTimeField(null=True)),
                (
                    "person",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.CASCADE, to="memoryhub.person"
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="memory",
            name="session",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                to="memoryhub.session",
            ),
        ),
        migrations.CreateModel(
            name="Asked",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("reason", models.CharField(max_length=16)),
                (
                    "fact",
                    models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="memoryhub.memory"),
                ),
                (
                    "session",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.CASCADE, to="memoryhub.session"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Sighting",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("digest", models.BinaryField()),
                (
                    "message",
                    models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="memoryhub.memory"),
                ),
            ],
        ),
        migrations.CreateModel(
            name="StoredReply",
            fields=[
                ("digest", models.BinaryField(primary_key=True, serialize=False)),
                ("request_digest", models.BinaryField()),
                ("sealed", models.BinaryField(null=True)),
                (
                    "memory_ids",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.UUIDField(), default=list, size=None
                    ),
                ),
                ("created_at", models.DateTimeField(db_index=True, default=django.utils.timezone.now)),
                (
                    "person",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.CASCADE, to="memoryhub.person"
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.CASCADE, to="memoryhub.project"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Task",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("sealed_title", models.BinaryField(null=True)),
                ("started_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("active_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("ended_at", models.DateTimeField(null=True)),
                ("start", models.IntegerField(default=0)),
                ("size", models.BigIntegerField(default=0)),
                ("credential_hints", models.JSONField(default=list)),
                ("resumes", models.UUIDField(null=True)),
                ("summary_job", models.UUIDField(null=True)),
                ("episode_id", models.UUIDField(null=True)),
                (
                    "person",
                    models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="memoryhub.person"),
                ),
                (
                    "session",
                    models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="memoryhub.session"),
                ),
            ],
        ),
        migrations.AddField(
            model_name="memory",
            name="task",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.SET_NULL, to="memoryhub.task"
            ),
        ),
        migrations.CreateModel(
            name="Tombstone",
            fields=[
                ("id", models.UUIDField(primary_key=True, serialize=False)),
                (
                    "kind",
                    models.CharField(
                        choices=[("message", "Message"), ("fact", "Fact"), ("episode", "Episode")],
                        max_length=8,
                    ),
                ),
                ("version", models.IntegerField()),
                ("revision", models.BigIntegerField()),
                ("deleted_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "person",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.CASCADE, to="memoryhub.person"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Usage",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("seconds", models.IntegerField()),
                ("start", models.DateTimeField()),
                ("operation", models.CharField(max_length=8)),
                ("errors", models.BigIntegerField()),
                (
                    "buckets",
                    django.contrib.postgres.fields.ArrayField(base_field=models.BigIntegerField(), size=None),
                ),
                (
                    "project",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.CASCADE, to="memoryhub.project"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Webhook",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("sealed", models.BinaryField()),
                (
                    "events",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(max_length=32), size=None
                    ),
                ),
                ("enabled", models.BooleanField(default=True)),
                ("since", models.DateTimeField(default=django.utils.timezone.now)),
                ("heard", models.BigIntegerField(default=0)),
                ("resting_until", models.DateTimeField(default=django.utils.timezone.now)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "project",
                    models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="memoryhub.project"),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Delivery",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("event", models.CharField(max_length=32)),
                ("data", models.JSONField(default=dict)),
                ("occurred_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "status",
                    models.CharField(
                        choices=[("pending", "Pending"), ("delivered", "Delivered"), ("failed", "Failed")],
                        default="pending",
                        max_length=9,
                    ),
                ),
                ("failures", models.SmallIntegerField(default=0)),
                ("attempts", models.JSONField(default=list)),
                ("next_attempt_at", models.DateTimeField(default=django.utils.timezone.now, null=True)),
                (
                    "webhook",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.CASCADE, to="memoryhub.webhook"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="AuditEvent",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                ("actor_kind", models.CharField(max_length=8)),
                ("actor_id", models.CharField(max_length=64)),
                ("actor_name", models.CharField(max_length=255)),
                ("action", models.CharField(max_length=32)),
                ("person_id", models.UUIDField(null=True)),
                (
                    "memory_ids",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.UUIDField(), default=list, size=None
                    ),
                ),
                ("level", models.SmallIntegerField(default=0)),
                (
                    "categories",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(max_length=64), default=list, size=None
                    ),
                ),
                ("detail", models.JSONField(default=dict)),
                ("sealed_reason", models.BinaryField(null=True)),
                ("sequence", models.BigIntegerField(null=True)),
                ("hash", models.BinaryField(null=True)),
                (
                    "project",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.PROTECT, to="memoryhub.project"
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(
                        condition=models.Q(("sequence", None)),
                        fields=["project", "id"],
                        name="unchained_event",
                    ),
                    models.Index(fields=["project", "at", "id"], name="event_by_time"),
                    models.Index(fields=["person_id", "at", "id"], name="event_by_person"),
                    models.Index(
                        condition=models.Q(
                            models.Q(
                                ("action__in", ("read", "reveal", "export")),
                                ("actor_kind__in", ("key", "device", "staff")),
                            ),
                            ("actor_kind", "staff"),
                            models.Q(("action", "export"), ("actor_kind", "system")),
                            _connector="OR",
                        ),
                        fields=["person_id", "at", "id"],
                        name="event_of_note",
                    ),
                    models.Index(fields=["project", "action", "at", "id"], name="event_by_action"),
                    models.Index(fields=["project", "actor_id", "at", "id"], name="event_by_actor"),
                    models.Index(
                        condition=models.Q(("level__gte", 2)),
                        fields=["project", "at", "id"],
                        name="sensitive_event",
                    ),
                    models.Index(
                        condition=models.Q(("level__gte", 3)),
                        fields=["project", "at", "id"],
                        name="restricted_event",
                    ),
                    models.Index(
                        condition=models.Q(
                            models.Q(
                                (
                                    "action__in",
                                    ("key_create", "role_change", "invite", "staff_reset", "policy"),
                                ),
                                models.Q(
                                    ("action__in", ("portal_link", "portal_password", "export")),
                                    ("actor_kind__in", ("staff", "system")),
                                ),
                                _connector="OR",
                            ),
                            models.Q(("actor_id", "calibration"), _negated=True),
                        ),
                        fields=["project", "id"],
                        name="alert",
                    ),
                    django.contrib.postgres.indexes.GinIndex(
                        condition=models.Q(("categories", []), _negated=True),
                        fields=["categories"],
                        name="event_by_category",
                    ),
                ],
                "constraints": [
                    models.UniqueConstraint(fields=("project", "sequence"), name="one_event_per_place")
                ],
            },
        ),
        migrations.CreateModel(
            name="AuditTally",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("day", models.DateField()),
                ("action", models.CharField(max_length=32)),
                ("actor_kind", models.CharField(max_length=8)),
                ("actor_name", models.CharField(max_length=255)),
                ("level", models.SmallIntegerField()),
                ("count", models.BigIntegerField()),
                (
                    "project",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.CASCADE, to="memoryhub.project"
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        fields=("project", "day", "action", "actor_kind", "actor_name", "level"),
                        name="one_tally",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Feedback",
            fields=[
                ("id", models.UUIDField(primary_key=True, serialize=False)),
                ("decay", models.CharField(max_length=16)),
                ("verdict", models.CharField(max_length=8)),
                ("age", models.FloatField()),
                ("length", models.IntegerField()),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "project",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.CASCADE, to="memoryhub.project"
                    ),
                ),
            ],
            options={
                "indexes": [models.Index(fields=["project", "decay", "created_at"], name="feedback_by_age")],
            },
        ),
        migrations.CreateModel(
            name="ImportChunk",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.IntegerField()),
                ("sealed", models.BinaryField()),
                (
                    "run",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.CASCADE, to="memoryhub.import"
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("run", "number"), name="one_chunk_per_place")
                ],
            },
        ),
        migrations.CreateModel(
            name="ImportSkip",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.BigIntegerField()),
                ("sealed", models.BinaryField()),
                (
                    "run",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.CASCADE, to="memoryhub.import"
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("run", "number"), name="one_skip_per_record")
                ],
            },
        ),
        migrations.CreateModel(
            name="LlmUsage",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("day", models.DateField()),
                ("purpose", models.CharField(max_length=32)),
                ("calls", models.BigIntegerField(default=0)),
                ("prompt_tokens", models.BigIntegerField(default=0)),
                ("completion_tokens", models.BigIntegerField(default=0)),
                (
                    "project",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.CASCADE, to="memoryhub.project"
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("project", "day", "purpose"), name="one_llm_tally")
                ],
            },
        ),
        migrations.AddConstraint(
            model_name="membership",
            constraint=models.UniqueConstraint(fields=("project", "account"), name="one_membership"),
        ),
        migrations.AddIndex(
            model_name="person",
            index=models.Index(fields=["project", "created_at", "id"], name="person_by_age"),
        ),
        migrations.AddIndex(
            model_name="person",
            index=models.Index(
                condition=models.Q(
                    ("legal_hold", True),
                    ("erasure_requested", True),
                    ("restricted", True),
                    ("paused", True),
                    _connector="OR",
                ),
                fields=["project", "created_at", "id"],
                name="person_with_standing",
            ),
        ),
        migrations.AddConstraint(
            model_name="person",
            constraint=models.UniqueConstraint(fields=("project", "digest"), name="one_person_per_user_id"),
        ),
        migrations.AddConstraint(
            model_name="link",
            constraint=models.UniqueConstraint(fields=("derived", "source"), name="one_link"),
        ),
        migrations.AddIndex(
            model_name="job",
            index=models.Index(
                condition=models.Q(("finished_at", None)),
                fields=["project", "priority", "run_after"],
                name="open_job_by_turn",
            ),
        ),
        migrations.AddIndex(
            model_name="job",
            index=models.Index(fields=["project", "status", "created_at"], name="job_by_status"),
        ),
        migrations.AddIndex(
            model_name="indexentry",
            index=models.Index(fields=["embedder", "person"], name="entry_by_embedder"),
        ),
        migrations.AddIndex(
            model_name="indexentry",
            index=models.Index(fields=["format"], name="entry_by_format"),
        ),
        migrations.AddConstraint(
            model_name="indexentry",
            constraint=models.UniqueConstraint(fields=("memory", "chunk"), name="one_entry_per_chunk"),
        ),
        migrations.AddConstraint(
            model_name="forgotten",
            constraint=models.UniqueConstraint(fields=("person", "digest"), name="one_forgetting_per_fact"),
        ),
        migrations.AddIndex(
            model_name="receipt",
            index=models.Index(fields=["project", "person_digest"], name="receipt_by_user_id"),
        ),
        migrations.AddIndex(
            model_name="receipt",
            index=models.Index(fields=["project", "created_at", "id"], name="receipt_by_time"),
        ),
        migrations.AddIndex(
            model_name="session",
            index=models.Index(fields=["person", "created_at", "id"], name="session_by_age"),
        ),
        migrations.AddConstraint(
            model_name="session",
            constraint=models.UniqueConstraint(fields=("person", "digest"), name="one_session_per_id"),
        ),
        migrations.AddConstraint(
            model_name="asked",
            constraint=models.UniqueConstraint(fields=("session", "fact", "reason"), name="asked_once"),
        ),
        migrations.AddConstraint(
            model_name="sighting",
            constraint=models.UniqueConstraint(fields=("digest", "message"), name="one_sighting"),
        ),
        migrations.AddIndex(
            model_name="task",
            index=models.Index(
                condition=models.Q(("ended_at", None)), fields=["active_at"], name="open_task_by_activity"
            ),
        ),
        migrations.AddIndex(
            model_name="task",
            index=models.Index(
                condition=models.Q(("summary_job", None)), fields=["person"], name="task_to_summarise"
            ),
        ),
        migrations.AddConstraint(
            model_name="task",
            constraint=models.UniqueConstraint(
                condition=models.Q(("ended_at", None)), fields=("session",), name="one_open_task"
            ),
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(fields=["person", "index_revision"], name="memory_by_revision"),
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(fields=["person", "revision"], name="memory_by_change"),
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(
                condition=models.Q(
                    ("kind", "fact"),
                    models.Q(
                        ("valid_from__gt", models.F("updated_at")),
                        ("valid_to__gt", models.F("updated_at")),
                        _connector="OR",
                    ),
                ),
                fields=["person"],
                name="dated_fact",
            ),
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(fields=["person", "kind", "occurred_at", "id"], name="memory_by_time"),
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(fields=["session", "position"], name="memory_by_position"),
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(
                condition=models.Q(("kind", "fact")),
                fields=["person", "topic", "-occurred_at", "-id"],
                name="fact_by_topic",
            ),
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(
                condition=models.Q(("salience__gt", 0)), fields=["session", "position"], name="salient_turn"
            ),
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(
                condition=models.Q(("pinned", True), ("salience", 3), _connector="OR"),
                fields=["session"],
                name="standing_turn",
            ),
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(
                condition=models.Q(("exchange__isnull", False)),
                fields=["session", "exchange"],
                name="tool_turn",
            ),
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(
                condition=models.Q(("thread__isnull", False)), fields=["thread"], name="episode_by_thread"
            ),
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(
                condition=models.Q(("kind", "fact")), fields=["person", "slot_digest"], name="fact_by_slot"
            ),
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(
                condition=models.Q(("version_of__isnull", False)),
                fields=["version_of"],
                name="fact_by_successor",
            ),
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(
                condition=models.Q(("expires_at__isnull", False)),
                fields=["expires_at"],
                name="memory_by_expiry",
            ),
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(
                condition=models.Q(
                    ("implicit", True),
                    ("kind", "fact"),
                    ("pinned", False),
                    ("state", "active"),
                    ("valid_to", None),
                ),
                fields=["project", "decay", "reinforced_at"],
                name="fact_by_fading",
            ),
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(
                condition=models.Q(("kind", "fact")), fields=["person", "value_digest"], name="fact_by_value"
            ),
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(
                condition=models.Q(("held_until__isnull", False)),
                fields=["held_until"],
                name="memory_by_hold",
            ),
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(
                condition=models.Q(
                    ("state__in", ("pending", "hidden")),
                    ("held_until__isnull", False),
                    models.Q(
                        ("kind", "fact"), ("state", "active"), ("valid_to", None), ("origin", "inferred")
                    ),
                    _connector="OR",
                ),
                fields=["person", "occurred_at", "id"],
                name="memory_in_doubt",
            ),
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(
                condition=models.Q(("kind", "fact"), ("state", "active"), ("valid_to", None)),
                fields=["person", "decay", "reinforced_at"],
                name="fact_by_age",
            ),
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(
                condition=models.Q(
                    ("pinned", True), ("mention", "never"), ("state", "archived"), _connector="OR"
                ),
                fields=["person"],
                name="memory_set_apart",
            ),
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(
                condition=models.Q(("level__gte", 2), ("reviewed_at", None)),
                fields=["project", "created_at", "id"],
                name="unreviewed",
            ),
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(
                condition=models.Q(("reviewed_at__isnull", False)),
                fields=["project", "created_at", "id"],
                name="reviewed",
            ),
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(
                condition=models.Q(("level__gte", 2), ("reviewed_at__isnull", False), _connector="OR"),
                fields=["project", "level", "created_at", "id"],
                name="review_by_level",
            ),
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(
                condition=models.Q(("level__gte", 2), ("reviewed_at__isnull", False), _connector="OR"),
                fields=["project", "agent_digest", "created_at", "id"],
                name="review_by_agent_digest",
            ),
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(
                condition=models.Q(("level__gte", 2), ("reviewed_at__isnull", False), _connector="OR"),
                fields=["project", "written_by", "created_at", "id"],
                name="review_by_written_by",
            ),
        ),
        migrations.AddIndex(
            model_name="memory",
            index=django.contrib.postgres.indexes.GinIndex(
                condition=models.Q(("level__gte", 2), ("reviewed_at__isnull", False), _connector="OR"),
                fields=["categories"],
                name="review_by_category",
            ),
        ),
        migrations.AddConstraint(
            model_name="memory",
            constraint=models.UniqueConstraint(
                condition=models.Q(("kind", "fact"), ("state", "active"), ("valid_to", None)),
                fields=("person", "slot_digest"),
                name="one_open_fact_per_slot",
            ),
        ),
        migrations.AddConstraint(
            model_name="memory",
            constraint=models.UniqueConstraint(
                condition=models.Q(("external_digest__isnull", False)),
                fields=("session", "external_digest"),
                name="one_message_per_external_id",
            ),
        ),
        migrations.AddIndex(
            model_name="tombstone",
            index=models.Index(fields=["person", "revision"], name="tombstone_by_revision"),
        ),
        migrations.AddIndex(
            model_name="tombstone",
            index=models.Index(fields=["deleted_at"], name="tombstone_by_age"),
        ),
        migrations.AddConstraint(
            model_name="usage",
            constraint=models.UniqueConstraint(
                fields=("project", "seconds", "start", "operation"), name="one_usage"
            ),
        ),
        migrations.AddIndex(
            model_name="delivery",
            index=models.Index(fields=["webhook", "occurred_at", "id"], name="delivery_by_time"),
        ),
        migrations.AddIndex(
            model_name="delivery",
            index=models.Index(
                condition=models.Q(("status", "pending")),
                fields=["webhook", "next_attempt_at"],
                name="delivery_by_turn",
            ),
        ),
    ]
