"""An action with what it rests on, which is kept so that it can be repeated and explained."""

from typing import NamedTuple

from ondemand_agent.data.encoding import ActionLayout, Array
from ondemand_agent.planning.problem import Policy, SimulatedProblem, codec_of
from ondemand_agent.planning.simulator import DecisionPoint, Simulator


class Solution(NamedTuple):
    policy: Policy
    problem: SimulatedProblem
    expires: int = 0  # The number of observed steps at which it no longer serves.
    premises: tuple[object, ...] = ()  # New history, a corrected step or other given values end it early.
    optimistic: bool = False

    def action(self, situation: DecisionPoint, layout: ActionLayout) -> Array:
        return layout.adopt(self.policy(codec_of(self.problem).state(situation)), "The subsolver's policy")


class Choice(NamedTuple):
    action: Array  # (action width,)
    trial: bool  # Whether it was chosen for what it can teach.
    usual: Array | None  # The baseline's action, before the limits.
    simulator: Simulator  # Without optimism.
    situation: DecisionPoint
    solution: Solution | None  # `None` if no policy was asked.
