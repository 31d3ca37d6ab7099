"""The planner alone: with the transition, the reward and the termination all Known, there is nothing to learn.

It stands beside the optimal policy on the same seeds. The car's is only a rule that always arrives.
"""

from functools import partial

from benchmarks.harness.command import run_section
from benchmarks.harness.scoreboard import Line, Scoreboard
from benchmarks.harness.sections import Section
from benchmarks.suites.lineup import KNOWN, ORACLE, lineup

_MEASURES = {"seats": "return", "river": "return", "regulator": "return", "car": "goal", "newsvendor": "score"}
ROWS = [row for problem, measure in _MEASURES.items() for row in lineup(problem, (ORACLE, KNOWN), measure)]
LINES = [
    Line("seats", "of the optimum", ".3f", relative_to=ORACLE, targets={KNOWN: 0.95}),
    Line("river", "of the optimum", ".3f", relative_to=ORACLE, targets={KNOWN: 0.95}),
    Line("regulator", "times the least cost", ".2f", relative_to=ORACLE, lower_is_better=True, targets={KNOWN: 1.25}),
    Line("car", "reaches the goal", ".0%", statistic="share", targets={KNOWN: 1}),
    Line("newsvendor", "of the best orders' expected profit", ".3f", targets={KNOWN: 0.99}),
]
_BOARD = Scoreboard(ROWS, LINES, [ORACLE], [KNOWN])
SECTION = Section("planner", "python -m benchmarks planner", ROWS, {"planner": _BOARD.table})
main = partial(run_section, __doc__, SECTION)
