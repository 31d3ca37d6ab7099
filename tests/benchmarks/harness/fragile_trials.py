"""Trials that are for worker processes only, which import them from here."""

import os
import signal
from pathlib import Path

from benchmarks.harness import trials


def dies(seed, always_at, once_at=None, marker=None):
    """Killed as by a lack of memory: always at one seed, and only the first time at another."""
    trials.hardware = str  # Asking the processor would cost each new worker a second.
    if seed == once_at and not Path(marker).exists():
        Path(marker).touch()
        os.kill(os.getpid(), signal.SIGKILL)
    if seed == always_at:
        os.kill(os.getpid(), signal.SIGKILL)
    return {"score": seed}
