"""One episode of the agent against baselines that train for 200 episodes of the real environment.

  fishing     The paper's Table 1: 75 and 365 days, with and without random means and size by depth.
  tariff      Five settings of the tariff problem, against PPO and SAC.
  curves      How many episodes each baseline needs to match the agent's only one.
  ablation    The default agent with one change at a time.
  algorithms  Every algorithm of Stable-Baselines3 and sb3-contrib as the subsolver.

A full run takes many hours, so try --quick first. Plots go to the folder plots.
"""

from collections.abc import Sequence
from pathlib import Path

from benchmarks.harness.command import run_sections, sections_parser
from benchmarks.harness.provenance import ROOT
from benchmarks.harness.sections import Section
from benchmarks.suites.comparison import ablation, algorithms, curves, fishing, tariff
from benchmarks.suites.comparison.size import FULL, QUICK, Size


def sections(size: Size) -> list[Section]:
    return [part.section(size) for part in (fishing, tariff, curves, ablation, algorithms)]


def main(arguments: Sequence[str] | None = None, root: Path = ROOT) -> None:
    parser = sections_parser("comparison", __doc__)
    parser.add_argument("--quick", action="store_true", help="every arm at a tiny size, to see that all of it runs")
    options = parser.parse_args(arguments)
    if options.quick and options.publish:
        parser.error("the figures of --quick mean nothing, and are never published. Leave out --quick or --publish.")
    size, plots = (QUICK, "plots/quick") if options.quick else (FULL, "plots")
    run_sections(parser, options, sections(size), root, plots)
