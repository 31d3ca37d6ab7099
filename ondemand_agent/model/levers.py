"""Which coordinates of the action have an effect that is learned, as a price's is and an order's is not."""

import numpy as np

from ondemand_agent.data.encoding import Array
from ondemand_agent.model.declarations import Declarations, Signal
from ondemand_agent.model.sampling import AVERAGE


def levers(declarations: Declarations, observation: Array) -> Array:
    """The coordinates (width,) that move a model's inputs, at once or later by way of `Known` blocks."""
    layout = declarations.layout.action
    actions = layout.probes()
    observations = np.tile(observation, (len(actions), 1))
    inputs = {inputs for _, _, inputs in declarations.learned}
    found, reached = np.zeros(layout.width, dtype=bool), np.zeros(observations.shape, dtype=bool)
    while True:
        following = observations.copy()
        declarations.fill_known((observations, actions, following), AVERAGE)
        features = [own((observations, actions)) for own in inputs]
        if isinstance(declarations.reward, Signal):
            features.append(declarations.reward.inputs((observations, actions, following)))
        for x in features:
            found |= (x[1:] != x[0]).any(axis=1).reshape(2, -1).any(axis=0)
        if found.all() or not ((following != following[0]) & ~reached).any():
            return found
        observations, reached = following, reached | (following != following[0])
