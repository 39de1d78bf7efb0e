from django.apps import AppConfig

from memoryhub import checks  # noqa: F401 (registers them)


class MemoryHubConfig(AppConfig):
    name = "memoryhub"
    verbose_name = "MemoryHub"
    default_auto_field = "django.db.models.BigAutoField"

    def ready(self) -> None:
        from memoryhub.core import storing
        from memoryhub.editing import raising
        from memoryhub.facts import mention_masks

        storing.writing.connect(mention_masks.cover)
        storing.writing.connect(raising.cover)
