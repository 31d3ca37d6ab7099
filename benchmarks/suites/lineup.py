"""Who plays a problem of a scoreboard: the rivals that exist for it, and the agent."""

from collections.abc import Iterable
from typing import Any

from benchmarks.harness.rows import Row
from benchmarks.rivals.constant import play_best_constant
from benchmarks.rivals.specialists import ORACLES, SPECIALISTS, play_oracle, play_specialist
from benchmarks.rivals.uniform import play_randomly
from benchmarks.suites.agents import agent_row

RANDOM, CONSTANT, SPECIALIST, ORACLE = "random", "best constant", "specialist", "knows the model"
TOLD, BLIND, KNOWN = "told", "blind", "everything known"
_RIVALS = {RANDOM: play_randomly, CONSTANT: play_best_constant, SPECIALIST: play_specialist, ORACLE: play_oracle}
_KNOWLEDGE = {TOLD: {}, BLIND: {"known_reward": False}, KNOWN: {"known_transition": True}}


def lineup(problem: str, arms: Iterable[str], measure: str = "return") -> list[Row]:
    """A row named problem/arm for each of the `arms` that the problem has."""
    exists = {SPECIALIST: problem in SPECIALISTS, ORACLE: problem in ORACLES}
    return [
        Row(f"{problem}/{arm}", _RIVALS[arm], {"problem": problem}, measure=measure)
        if arm in _RIVALS
        else agent_arm(problem, arm, {"problem": problem}, measure=measure)
        for arm in arms
        if exists.get(arm, True)
    ]


def agent_arm(name: str, arm: str, settings: dict[str, Any], **how: Any) -> Row:
    return agent_row(f"{name}/{arm}", {**settings, **_KNOWLEDGE[arm]}, **how)
