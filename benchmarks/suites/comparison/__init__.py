"""The sections of `python -m benchmarks comparison`: one episode against two hundred."""

from benchmarks.harness.sections import Section
from benchmarks.suites.comparison import ablation, curves, fishing, tariff
from benchmarks.suites.comparison.size import FULL, QUICK, Size

__all__ = ["FULL", "QUICK", "Size", "sections"]


def sections(size: Size) -> list[Section]:
    return [part.section(size) for part in (fishing, tariff, curves, ablation)]
