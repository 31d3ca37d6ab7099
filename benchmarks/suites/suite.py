"""The default agent on small problems of many kinds, each beside the standard method for just that kind.

A row is named problem/arm. "told" knows the reward and the termination. "blind" has two spaces and the horizon, and
on the pole five random episodes too. Limits and a baseline, where a problem has them, go to both.
"""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.harness.command import run_picked, section_parser
from benchmarks.harness.provenance import ROOT
from benchmarks.harness.rows import Row
from benchmarks.harness.scoreboard import Line, Scoreboard
from benchmarks.harness.scoreboard_plot import plot_scoreboard
from benchmarks.harness.sections import Section
from benchmarks.problems.paper import FISHING_VARIANTS
from benchmarks.rivals.paper import expect_scores
from benchmarks.suites.lineup import BLIND, CONSTANT, ORACLE, RANDOM, SPECIALIST, TOLD, agent_arm, lineup
from benchmarks.suites.own_agent import with_agent

_RIVALS, _AGENTS = (RANDOM, CONSTANT, SPECIALIST, ORACLE), (TOLD, BLIND)
_ALL = (*_RIVALS, *_AGENTS)


def _paper_rows(name: str, settings: dict[str, Any], **how: Any) -> list[Row]:
    """The rivals are expectations under the true model, and the agent's trials are those of the suite `scores`."""
    policies = {RANDOM: "random", CONSTANT: "best constant", ORACLE: "oracle"}
    return [
        *(Row(f"{name}/{arm}", expect_scores, settings, measure=policy, **how) for arm, policy in policies.items()),
        *(agent_arm(name, arm, settings, **how) for arm in _AGENTS),
    ]


def _targets(told: float, blind: float) -> dict[str, float]:
    return {TOLD: told, BLIND: blind}


ROWS = [
    *lineup("regulator", _ALL),
    *lineup("seats", _ALL),
    *lineup("river", _ALL),
    *lineup("bandit", (*_RIVALS, BLIND)),
    *lineup("heating", _ALL),
    *lineup("network", _ALL),
    *lineup("pole", _ALL),
    *lineup("car", _ALL, "goal"),
    *lineup("pendulum", _ALL, "upright from"),
    *lineup("fishery", _ALL),
    *_paper_rows("fishing-75", {"problem": "fishing", "days": 75}, variants=FISHING_VARIANTS),
    *_paper_rows("fishing-365", {"problem": "fishing", "days": 365}, variants=FISHING_VARIANTS),
    *_paper_rows("tariff", {"problem": "tariff"}),
]
LINES = [
    Line("regulator", "median return", ".4g", statistic="median", targets=_targets(-130, -600)),
    Line("regulator", "worst return", ".4g", statistic="worst", targets=_targets(-5000, -5000)),
    Line("seats"),
    Line("seats", "of the specialist", ".2f", relative_to=SPECIALIST, targets=_targets(0.94, 0.77)),
    Line("river", spec=".1f", targets=_targets(80, 70)),
    Line("bandit"),
    Line("bandit", "of the specialist", ".2f", relative_to=SPECIALIST, targets={BLIND: 0.95}),
    Line("heating", targets=_targets(-450_000, -1_500_000)),
    Line("network", targets=_targets(270, 250)),
    Line("pole", targets=_targets(180, 180)),
    Line("car", "reaches the goal", ".0%", statistic="share", targets=_targets(0.8, 0.5)),
    Line("pendulum", "upright from step", statistic="median", lower_is_better=True, targets=_targets(60, 80)),
    Line("fishery", spec=".1f", targets=_targets(5.6, 5.6)),
    Line(
        "fishery",
        "extinct early",
        ".0%",
        measure="extinct early",
        statistic="share",
        lower_is_better=True,
        targets=_targets(0, 0),
    ),
    Line("fishing-75", "score", ".3f", targets=_targets(0.955, 0.948)),
    Line("fishing-365", "score", ".3f", targets=_targets(0.984, 0.975)),
    Line("tariff", "score", ".3f", targets=_targets(0.78, 0.74)),
]


def section(rows: Sequence[Row], agent: str = "The default agent") -> Section:
    board = Scoreboard(rows, LINES, _RIVALS, _AGENTS)
    plot = partial(plot_scoreboard, f"{agent} on the suite, in one episode. Further right is better", board)
    return Section("suite", "python -m benchmarks suite", rows, {"suite": board.table}, {"suite": plot})


SECTION = section(ROWS)


def main(arguments: Sequence[str] | None = None, root: Path = ROOT) -> None:
    parser = section_parser(__doc__, SECTION)
    parser.add_argument("--agent", metavar="MODULE:FACTORY", help="score your own, called as OnDemandAgent is")
    options, chosen = parser.parse_args(arguments), SECTION
    if options.agent is not None:
        if options.publish:
            parser.error("only the default agent's figures are published. Leave out --agent or --publish.")
        try:
            chosen = section(with_agent(ROWS, options.agent), options.agent)
        except ValueError as error:
            parser.error(str(error))
    run_picked(parser, options, chosen, root)
