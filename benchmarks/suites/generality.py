"""The default agent on three of Gymnasium's problems that it was not tuned on, beside random play.

Each run is one episode, and all dynamics are learned. On CartPole (500 steps) the agent knows only when the episode
ends. On MountainCarContinuous (400 steps) and CliffWalking (200 steps) it knows the documented reward too.
"""

from collections.abc import Sequence
from typing import Any

from benchmarks.harness.command import main
from benchmarks.harness.rows import Row
from benchmarks.harness.trials import Values
from benchmarks.rivals.uniform import play_randomly
from benchmarks.suites.arms import play_agent


def _beside_random(name: str, problem: str, steps: int, **how: Any) -> list[Row]:
    arms = {"agent": play_agent, "random": play_randomly}
    return [
        Row(f"{name}/{arm}", play, {"problem": problem, "steps": steps}, seeds=10, digits=1, **how)
        for arm, play in arms.items()
    ]


def _goals(runs: Sequence[Values]) -> str:
    return f"{sum(run['goal'] for run in runs):g} of {len(runs)} reach the goal"


ROWS = [
    *_beside_random("CartPole", "pole", 500, measure="steps"),
    *_beside_random("MountainCarContinuous", "car", 400, measure="return", note=_goals),
    *_beside_random("CliffWalking", "cliff", 200, measure="return", note=_goals),
]

if __name__ == "__main__":
    main(__doc__, ROWS, name="generality")
