"""Python runs this first in the docs' examples, which are brief and import large SDKs."""

import atexit
import gc

gc.set_threshold(200_000)
atexit.register(gc.freeze)
