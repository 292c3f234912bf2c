"""The garbage collector's settings, for a process that does one job and ends."""

import atexit
import gc


def collect_garbage_rarely() -> None:
    """Scanning the libraries' objects while they load, and again at exit, is a sixth of a small run."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
