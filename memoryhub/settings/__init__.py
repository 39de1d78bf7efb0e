"""Settings, read from the environment. docs/configuration.md lists every variable."""

from memoryhub.settings.backends import *  # noqa: F403
from memoryhub.settings.console import *  # noqa: F403
from memoryhub.settings.product import *  # noqa: F403
from memoryhub.settings.site import *  # noqa: F403
from memoryhub.settings.worker import *  # noqa: F403
