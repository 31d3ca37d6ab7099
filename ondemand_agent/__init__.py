"""Decisions that get one episode: no simulator, no reset, and every step counts."""

from ondemand_agent.agent import OnDemandAgent
from ondemand_agent.episode import run_episode
from ondemand_agent.exploration import EpsilonGreedy, Optimistic
from ondemand_agent.knowledge import Known, Learned
from ondemand_agent.limits import Limits
from ondemand_agent.plots import plot_belief
from ondemand_agent.replanning import TrustFactor
from ondemand_agent.simulation.problem import SimulatedProblem
from ondemand_agent.step import Step
from ondemand_agent.subsolvers.planner import Planner
from ondemand_agent.subsolvers.sb3 import SB3Subsolver

__all__ = [
    "EpsilonGreedy",
    "Known",
    "Learned",
    "Limits",
    "OnDemandAgent",
    "Optimistic",
    "Planner",
    "SB3Subsolver",
    "SimulatedProblem",
    "Step",
    "TrustFactor",
    "plot_belief",
    "run_episode",
]
