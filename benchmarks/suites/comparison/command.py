"""One episode of the agent against baselines that train for 200 episodes of the real environment.

  fishing   The paper's Table 1: 75 and 365 days, with and without random means and size by depth.
  tariff    Five settings of the tariff problem, against PPO and SAC.
  curves    How many episodes each baseline needs to match the agent's only one.
  ablation  The default agent with one change at a time.

Tables are printed as Markdown, with 95% Student-t intervals, and plots go to the folder plots. A full run takes many
hours, so try --quick first. Trials are stored as they finish: after a stop, the same command goes on from them.
The exit status is 1 if a trial failed.
"""

import sys
from collections.abc import Sequence
from pathlib import Path

from benchmarks.harness.command import draw, measure, pick, publish, trials_parser
from benchmarks.harness.provenance import ROOT
from benchmarks.harness.report import tracebacks
from benchmarks.suites.comparison import FULL, QUICK, sections


def main(arguments: Sequence[str] | None = None, root: Path = ROOT) -> None:
    names = [section.name for section in sections(FULL)]
    parser = trials_parser("comparison", __doc__, names, seeds=f"{FULL.seeds}, or {QUICK.seeds} with --quick")
    parser.add_argument("--quick", action="store_true", help="every arm at a tiny size, to see that all of it runs")
    options = parser.parse_args(arguments)
    if options.quick and options.publish:
        parser.error("the figures of --quick mean nothing, and are never published. Leave out --quick or --publish.")
    picked = pick(parser, names, options.only)
    chosen = [section for section in sections(QUICK if options.quick else FULL) if section.name in picked]
    by_section = measure(parser, options, [section.rows for section in chosen])
    for section, measured in zip(chosen, by_section, strict=True):
        print(f"## {section.name}", *section.render(measured).values(), *tracebacks(measured.failures), sep="\n\n")
        print()
        if options.publish:
            publish(parser, section, measured, root)
        else:
            draw(section, measured, root / "plots" / ("quick" if options.quick else ""))
    if any(measured.failures for measured in by_section):
        sys.exit(1)
