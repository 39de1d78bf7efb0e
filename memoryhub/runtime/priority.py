"""Work that can wait yields the cores to requests."""

import os
import sys

_NICENESS = 10  # about a tenth of a contested core, so it is slowed and never starved


def lower() -> None:
    """For the calling thread, and those that it starts. Elsewhere than on Linux, that cannot be done."""
    if sys.platform == "linux":
        os.nice(max(0, _NICENESS - os.nice(0)))
