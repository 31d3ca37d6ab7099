"""The gentle start under `Limits.safe`: an action's range widens only as fast as its effects show."""

import numpy as np

from ondemand_agent.data.encoding import Array
from ondemand_agent.model.levers import levers
from ondemand_agent.model.sampling import AVERAGE, Scenarios
from ondemand_agent.planning.simulator import DecisionPoint, Simulator

LONGEST_WAIT = 12  # A little more than the longest dead time.
SHORTEST_WAIT = 4  # Steps after which an action counts as tried, even if its effect is immediate.
_FIRST_STEP = 2.0**-5  # In action ranges.
_WORLDS = 32
_SURE = 2.0  # In sds between worlds.
_FAR = 1000  # How many times its size a number is moved, to see whether `safe` reads it.


def gentle_range(simulator: Simulator, situation: DecisionPoint, usual: Array | None) -> Array:
    """The box (2, width) in which to try a learned effect: twice as wide as the actions that have had time to show."""
    layout, taken = simulator.layout.action, simulator.world.experience.actions_taken
    bound = levers(simulator.world.declarations, situation.observation) & ~layout.categorical
    start, whole = np.clip(0, layout.low, layout.high) if usual is None else usual, np.array([layout.low, layout.high])
    presumed = [] if usual is None and len(taken) else [start]

    def after(wait: int) -> Array:
        seen = np.vstack([taken[: max(len(taken) - wait + 1, 1)], *presumed])
        margin = np.maximum(np.maximum(np.ptp(seen, axis=0), _FIRST_STEP * layout.span), layout.whole)
        return np.where(bound, [seen.min(axis=0) - margin, seen.max(axis=0) + margin], whole).clip(*whole)

    narrowest = after(LONGEST_WAIT)
    if simulator.world.untrained_blocks or np.array_equal(narrowest, after(SHORTEST_WAIT)):
        return narrowest
    return after(max(_wait(simulator, situation), SHORTEST_WAIT))


def _wait(simulator: Simulator, situation: DecisionPoint) -> int:
    """The steps until the drawn worlds agree on how the action moves a number that `safe` reads."""
    layout = simulator.layout.action
    middle, ends = np.split(layout.probes(), [1])
    actions = layout.clip(ends).repeat(_WORLDS, axis=0)
    states, read = np.tile(situation.state, (len(actions), 1)), _read(simulator, situation.observation, middle)
    for step in range(LONGEST_WAIT):
        drawn = Scenarios(simulator.seed, _WORLDS, fan_out=False, step=step + 1)  # Step 0 would draw no worlds.
        states = simulator.world.move(states, actions, drawn, None, False, None).following
        lower, upper = states[:, read].reshape(2, layout.width, _WORLDS, -1)
        effects = upper - lower
        if (np.abs(effects.mean(axis=1)) > _SURE * effects.std(axis=1)).any():
            return step + 1
    return LONGEST_WAIT


def _read(simulator: Simulator, observation: Array, action: Array) -> Array:
    """The columns of the observation that alone can change what `safe` says or, if none can, all of them."""
    moves = np.diag(_FAR * (np.abs(observation) + 1))
    following = simulator.layout.observation.clip(observation + np.vstack([moves, -moves]))
    rows = (np.tile(observation, (len(following), 1)), action.repeat(len(following), axis=0), following)
    above, below = simulator.constraints.breaches(rows, AVERAGE).reshape(2, -1)
    return np.flatnonzero((above != below) | (above == below).all())
