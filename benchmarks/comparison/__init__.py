"""The sections of `python -m benchmarks`: one episode against two hundred."""

from benchmarks.comparison import ablation, curves, fishing, tariff
from benchmarks.comparison.size import FULL, QUICK, Size
from benchmarks.sections import Section

__all__ = ["FULL", "QUICK", "Size", "sections"]


def sections(size: Size) -> list[Section]:
    return [part.section(size) for part in (fishing, tariff, curves, ablation)]
