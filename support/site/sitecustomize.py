"""Python runs this first in the programs that tests start. Most are brief, and import large packages."""

import atexit
import gc

gc.set_threshold(100_000)
atexit.register(gc.freeze)
