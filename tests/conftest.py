import datetime
import os

import pytest
from hypothesis import settings

# The suite runs one process per core, so threads within a process only get in each other's way.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("MPLBACKEND", "Agg")

settings.register_profile("quick", max_examples=40, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def early_clock(monkeypatch):
    """The tables' dates are fixed, and must not grow stale."""
    monkeypatch.setattr("ondemand_agent.tables.deciding.staleness.today", lambda: datetime.datetime(2000, 1, 1))
