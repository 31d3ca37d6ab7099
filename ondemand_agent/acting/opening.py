"""The first actions, which are spread out because the model cannot yet tell them apart."""

import numpy as np
from scipy.special import logsumexp

from ondemand_agent.acting.exploration import Outlook
from ondemand_agent.data.encoding import Array
from ondemand_agent.planning.plans import latin_hypercube
from ondemand_agent.planning.view import FlatProblem

_LONGEST = 30
_LARGEST_SHARE = 0.15  # Of the horizon.
_CANDIDATES = 32
_GENTLEST = 2.0**-4


def opening_length(outlook: Outlook) -> int:
    """Enough actions to show a slope along each coordinate, a curvature and the noise."""
    problem = outlook.problem
    coordinates = int((FlatProblem(problem).action.span > 0).sum())
    affordable = _LONGEST if problem.steps_left is None else _LARGEST_SHARE * (outlook.elapsed + problem.steps_left)
    return int(max(3, min(coordinates + 3, affordable, _LONGEST)))


def opening_action(outlook: Outlook, length: int) -> Array:
    """Of some permitted actions, the row that is farthest from those taken, and so from any that overruled ours."""
    flat, taken = FlatProblem(outlook.problem), outlook.actions[-4 * _LONGEST :]
    layout, start = flat.action, outlook.problem.start
    # The centres of `length` slices, stretched: a model says less about what lies past its outermost points.
    slices = np.floor(latin_hypercube(outlook.rng, length * -(-_CANDIDATES // length), layout.width) * length)
    jitter = outlook.rng.uniform(0.4, 0.6, slices.shape)
    actions = layout.from_unit(0.5 + (slices + jitter - length / 2) / (length - 0.5))
    if outlook.can_end:
        # Numbers grow from the nearest thing to doing nothing, so that a harmful one shows before it is fatal.
        idle, reach = np.clip(0, layout.low, layout.high), min(_GENTLEST * 2 ** len(taken), 1)
        unit = layout.whole / np.maximum(np.maximum(layout.high - idle, idle - layout.low), 1)  # Less rounds to none.
        actions = layout.clip(np.where(layout.categorical, actions, idle + np.maximum(reach, unit) * (actions - idle)))
    actions = flat.permitted(start, actions)
    # The maximum-projection criterion: it shuns a value already tried in any one coordinate, so corners do not win.
    gaps = np.where(
        layout.categorical, actions[:, None] != taken, layout.to_unit(actions[:, None]) - layout.to_unit(taken)
    )
    crowding = logsumexp(-np.log(gaps**2 + (0.2 / length) ** 2).sum(axis=2), axis=1)
    if outlook.can_end:
        ended = outlook.ends(actions.repeat(_CANDIDATES, axis=0), outlook.rng).reshape(len(actions), -1)
        return actions[np.lexsort([crowding, ended.any(axis=1)])[0]]
    return actions[crowding.argmin()]
