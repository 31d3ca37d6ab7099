"""An algorithm's settings: the user's, over the recipe's, over those that follow from the budget."""

import inspect
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

from ondemand_agent.data.encoding import ActionLayout
from ondemand_agent.planning.sb3.actions import ActionGrid, Actions, Cube
from ondemand_agent.planning.sb3.recipes import Recipe, Takes

MOST_GROWTH = 8  # The longest solve, in default budgets.
_FEWEST_ROUNDS = 8
_WIDEST_BINNED = 16  # Each binned coordinate is a distribution of its own, and they are slow.
_LSTM_SHARING = {"shared_lstm", "enable_critic_lstm"}


@dataclass(frozen=True)
class LearnerSettings:
    algorithm: type
    recipe: Recipe
    policy: str | type
    timesteps: int | None
    bins: int | None
    options: Mapping[str, Any]

    @property
    def envs(self) -> int:
        """How many runs are simulated at once: fewer on a small budget, to leave room for updates."""
        return max(2, min(self.recipe.envs, (self.timesteps or self.recipe.timesteps) // _FEWEST_ROUNDS))

    def actions(self, layout: ActionLayout) -> Actions:
        """The form of actions that suits both the algorithm and the user's space."""
        takes = self.recipe.takes
        gaussian = self.options.get("use_sde") or "log_std_init" in (self.options.get("policy_kwargs") or {})
        # A Gaussian policy stays on the first peak that it climbs, while one over bins keeps them all in view.
        suits_bins = layout.categorical.all() or layout.width <= _WIDEST_BINNED
        discrete = self.bins is not None or (Takes.CHOICES in takes and suits_bins and not gaussian)
        if Takes.NUMBERS in takes and not discrete:
            return Cube(layout)
        return ActionGrid(layout, self.bins, joint=Takes.CHOICES not in takes)

    def keywords(self) -> dict[str, Any]:
        """Fresh copies, as algorithms change the dicts and noise processes that they are given."""
        budget, options = self.timesteps or self.recipe.timesteps, dict(self.options)
        ours = {
            "device": "cpu",
            "learning_starts": budget // 4,
            "buffer_size": MOST_GROWTH * budget,
            "batch_size": self.envs * options.get("n_steps", self.recipe.options.get("n_steps", 1)),
            "n_eval_episodes": self.envs,
            **self.recipe.options,
        }
        network, given = dict(self.recipe.network), options.pop("policy_kwargs", None) or {}
        if "optimizer_class" in given or options.get("use_rms_prop"):
            network.pop("optimizer_kwargs", None)
        if given.keys() & _LSTM_SHARING:  # These exclude each other, so ours cannot stay beside the user's.
            network = {name: value for name, value in network.items() if name not in _LSTM_SHARING}
        ours["policy_kwargs"] = network | given
        accepted = keywords_of(self.algorithm)
        return deepcopy({name: value for name, value in ours.items() if name in accepted} | options)


def keywords_of(algorithm: type) -> set[str]:
    """The names that its constructor takes, including those that a subclass passes on with `**kwargs`."""
    names: set[str] = set()
    for constructor in (vars(ancestor)["__init__"] for ancestor in algorithm.__mro__ if "__init__" in vars(ancestor)):
        parameters = list(inspect.signature(constructor).parameters.values())[1:]
        names |= {p.name for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)}
        if not any(p.kind is p.VAR_KEYWORD for p in parameters):
            break
    return names
