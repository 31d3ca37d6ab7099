"""A real trial that can be caught midway. Workers import it from here."""

import os
import time
from pathlib import Path

from benchmarks.suites.arms import play_agent


def stalls_once(seed, stalling_seed, log):
    """Each attempt at one seed says which process has it, and the first then waits to be killed."""
    if seed == stalling_seed:
        first = not Path(log).exists()
        with Path(log).open("a") as file:
            file.write(f"{os.getpid()}\n")
        if first:
            time.sleep(600)
    values = play_agent("fishing", seed, declared=True, days=6, random_means=True)
    return {"return": values["return"], "score": values["score"]}
