"""The public face of the Stable-Baselines3 subsolver."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from difflib import get_close_matches
from typing import Any

from gymnasium.spaces import Box, Space

from ondemand_agent.checks import check_count, check_number, check_type
from ondemand_agent.data.encoding import ActionLayout
from ondemand_agent.planning.problem import Policy, SimulatedProblem
from ondemand_agent.planning.sb3.names import ALGORITHM_NAMES
from ondemand_agent.planning.sb3.recipes import Takes, recipe_for
from ondemand_agent.planning.sb3.settings import LearnerSettings, keywords_of
from ondemand_agent.planning.view import FlatProblem

_RESERVED = {
    "env": "It trains on the agent's simulated problem.",
    "policy": "Pass SB3Subsolver(algorithm, policy=...).",
    "seed": "Pass OnDemandAgent(..., seed=...).",
    "tensorboard_log": "A subsolver keeps no log: leave it out.",
    "_init_setup_model": "Leave it out.",
}


@dataclass(frozen=True, eq=False)
class SB3Subsolver:
    """Trains a Stable-Baselines3 algorithm on each simulated problem, going on from what it learned on the last.

    Args:
        algorithm: A class of Stable-Baselines3 or sb3-contrib, such as `DQN`, or a subclass of one.
        policy: The algorithm's policy, by name or as a class; by default a small one for flat states.
        timesteps: Simulated steps per solve. By default about a thousand, and more to cover a long stretch.
        bins: How many values of each numeric coordinate an algorithm for discrete actions chooses among,
            ends included. By default as many as keep their product manageable.
        options: Keywords for the algorithm, over defaults that suit short training.
    """

    algorithm: type
    _: KW_ONLY
    policy: str | type | None = None
    timesteps: int | None = None
    bins: int | None = None
    options: Mapping[str, Any] | None = None

    def __post_init__(self) -> None:
        check_type("policy", self.policy, (str, type), "a policy's name, such as 'MlpPolicy', or its class")
        check_count("timesteps", self.timesteps)
        check_count("bins", self.bins, least=2)
        check_type("options", self.options, Mapping, "a dict of the algorithm's keywords")
        if self._settings().recipe.takes is Takes.NUMBERS and self.bins is not None:
            raise ValueError(
                f"{self.algorithm.__name__} takes continuous actions, so bins does not apply. "
                "Leave it out, or use DQN or PPO."
            )
        _check_options(self.algorithm, self.options or {})

    def solve(self, problem: SimulatedProblem) -> Policy:
        """Train on the problem, and return the policy's best action as a function of the state."""
        from ondemand_agent.planning.sb3.learner import Learner  # Here, because it loads torch.

        if self not in problem.memory:
            layout = FlatProblem(problem).action
            problem.memory[self] = Learner(self._settings(), layout, problem.state_space, problem.seed)
        return problem.memory[self].solve(problem)

    def check(self, action_space: Space) -> None:
        """Raise `ValueError` if these settings cannot work in this space. An agent calls it when it is built."""
        from ondemand_agent.planning.sb3.learner import Learner

        layout = ActionLayout(action_space)
        try:
            Learner(self._settings(), layout, Box(-1, 1, (1,)), seed=0).try_out()
        except ValueError as error:
            raise ValueError(f"{self.algorithm.__name__} cannot be the subsolver: {error}") from error.__cause__

    def _settings(self) -> LearnerSettings:
        recipe = recipe_for(self.algorithm)
        if recipe is None:
            raise TypeError(
                f"algorithm cannot be {self.algorithm!r}. Pass the class itself, as in SB3Subsolver(DQN): "
                f"one of {', '.join(ALGORITHM_NAMES)}, or a subclass."
            )
        policy = self.policy or recipe.policy
        return LearnerSettings(self.algorithm, recipe, policy, self.timesteps, self.bins, self.options or {})


def _check_options(algorithm: type, options: Mapping[str, Any]) -> None:
    accepted = sorted(keywords_of(algorithm) - set(_RESERVED))
    for name in options:
        if name in _RESERVED:
            raise ValueError(f"options cannot hold {name!r}. {_RESERVED[name]}")
        if name not in accepted:
            hint = "".join(f" Did you mean {near!r}?" for near in get_close_matches(str(name), accepted, 1))
            raise ValueError(f"{algorithm.__name__} has no option {name!r}.{hint} It takes {', '.join(accepted)}.")
    check_number("The option gamma", options.get("gamma", 0), 0, 1)
    check_type("The option policy_kwargs", options.get("policy_kwargs"), dict, "a dict of the policy's keywords")
