"""Decisions that get one episode: no simulator, no reset, and every step counts."""

from ondemand_agent.acting.exploration import EpsilonGreedy
from ondemand_agent.acting.optimism import Optimistic
from ondemand_agent.acting.replanning import TrustFactor
from ondemand_agent.agent import OnDemandAgent
from ondemand_agent.data.step import Step
from ondemand_agent.episode import run_episode
from ondemand_agent.model.gp import GaussianProcess
from ondemand_agent.model.knowledge import Effect, Given, Known, Learned
from ondemand_agent.planning.limits import Limits, NoActionError
from ondemand_agent.planning.planner import Planner
from ondemand_agent.planning.problem import SimulatedProblem
from ondemand_agent.planning.sb3 import SB3Subsolver
from ondemand_agent.plots import plot_belief

__all__ = [
    "Effect",
    "EpsilonGreedy",
    "GaussianProcess",
    "Given",
    "Known",
    "Learned",
    "Limits",
    "NoActionError",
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
