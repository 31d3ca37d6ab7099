"""The default agent on problems that nothing is tuned on. Run it to report, never to choose between designs.

"cliff" is CliffWalking-v1 and "acrobot" is Acrobot-v1. "power" and "reservoir" are rddlrepository's PowerGen_Continuous
and Reservoir_Continuous. The reservoir's failure has been traced, so a gain there would prove less.
"""

from functools import partial

from benchmarks.harness.command import run_section
from benchmarks.harness.scoreboard import Line, Scoreboard
from benchmarks.harness.sections import Section
from benchmarks.suites.lineup import BLIND, CONSTANT, RANDOM, TOLD, lineup

_RIVALS, _AGENTS = (RANDOM, CONSTANT), (TOLD, BLIND)
_PROBLEMS = ("cliff", "acrobot", "power", "reservoir")
ROWS = [row for problem in _PROBLEMS for row in lineup(problem, (*_RIVALS, *_AGENTS))]
LINES = [
    Line("cliff"),
    Line("cliff", "reaches the goal", measure="goal", statistic="share"),
    Line("acrobot"),
    Line("acrobot", "reaches the goal", measure="goal", statistic="share"),
    Line("power"),
    Line("reservoir"),
]
_BOARD = Scoreboard(ROWS, LINES, _RIVALS, _AGENTS)
SECTION = Section("unseen", "python -m benchmarks unseen", ROWS, {"unseen": _BOARD.table})
main = partial(run_section, __doc__, SECTION)
