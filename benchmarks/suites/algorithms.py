"""Every algorithm of Stable-Baselines3 and sb3-contrib as the subsolver.

"paper" rows use the paper's method on the default lake: a warped catch that depends on the action, a known clock,
epsilon-greedy exploration and the paper's trust factor. Their score is the share of the oracle's return.
"default" rows use the agent's own exploration on declared tariffs, scored from 0 for random play to 1 for the oracle.
"""

from functools import partial

from benchmarks.harness.command import run_section
from benchmarks.harness.rows import Row
from benchmarks.harness.sections import rows_section
from benchmarks.rivals.uniform import play_randomly
from benchmarks.suites.agents import agent_row
from benchmarks.suites.arms import ALGORITHMS


def _paper(algorithm: str, days: int, known_reward: bool = True) -> Row:
    name = f"paper/fishing-{days}/{algorithm}" + ("" if known_reward else "/reward-learned")
    method = {"paper": True, "declared": True, "known_reward": known_reward, "algorithm": algorithm}
    return agent_row(name, {"problem": "fishing", "days": days, **method}, seeds=10)


def _random(days: int) -> Row:
    return Row(f"random/fishing-{days}", play_randomly, {"problem": "fishing", "days": days}, seeds=10)


def _tariff(algorithm: str) -> Row:
    settings = {"problem": "tariff", "declared": True, "algorithm": algorithm}
    return agent_row(f"default/tariff/{algorithm}", settings, seeds=5)


ROWS = [
    *(_paper(algorithm, 75) for algorithm in ALGORITHMS),
    _paper("DQN", 75, known_reward=False),
    _random(75),
    _paper("DQN", 365),
    _random(365),
    _tariff("PPO"),
    _tariff("SAC"),
]
SECTION = rows_section("algorithms", ROWS)
main = partial(run_section, __doc__, SECTION)
