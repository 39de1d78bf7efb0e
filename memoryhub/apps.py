from django.apps import AppConfig

from memoryhub import checks  # noqa: F401 (registers them)


class MemoryHubConfig(AppConfig):
    name = "memoryhub"
    verbose_name = "MemoryHub"
    default_auto_field = "django.db.models.BigAutoField"
