"""The Celery application. Messages carry ids and only wake a worker; the work itself is in rows."""

import os

from celery import Celery

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "memoryhub.settings")
# System checks load every view, which neither the worker nor beat needs in memory.
os.environ.setdefault("CELERY_SKIP_CHECKS", "1")

app = Celery("memoryhub")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks(["memoryhub"])
