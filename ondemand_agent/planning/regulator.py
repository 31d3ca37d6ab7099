"""A first guess at a plan: the linear-quadratic regulator of the problem near one state.

s   the observation's deviation, with a 1 appended
z   [s, u], where u is the action's deviation
F   the fitted dynamics, s' = F z
R   the fitted reward, zᵀ R z
V   the value of the steps that follow, sᵀ V s
"""

import numpy as np

from ondemand_agent.data.encoding import Array
from ondemand_agent.model.numerics import ridge
from ondemand_agent.planning.view import FlatProblem

_MOST_NUMBERS = 20  # The fit has a coefficient for each pair.
_PENALTY = 1e-6
_NEARBY = 0.05  # The sd of the sampled observations, in their spans.


def regulator(
    flat: FlatProblem, observation: Array, action: Array, depth: int, rng: np.random.Generator
) -> tuple[Array, Array] | None:
    """Its first action (width,) and its gains (width, observation width), if the fitted value has a peak."""
    free, spans = np.flatnonzero(~flat.observation.categorical), flat.spans
    n, a = len(free), flat.action.width
    if n + a > _MOST_NUMBERS:
        return None
    count = (n + a + 2) ** 2
    units = np.append(_NEARBY * np.where(spans > 0, spans, 1)[free], 0.25 * np.maximum(flat.action.extent, 1e-300))
    draws = rng.standard_normal((count, n + a)) * units
    observations = np.tile(observation, (count, 1))
    observations[:, free] += draws[:, :n]
    states, actions = flat.states(flat.observation.clip(observations)), flat.action.in_range(action + draws[:, n:])
    following, rewards, _ = flat.step(states, actions)

    def deviations(states: Array) -> Array:
        return np.column_stack([(flat.observations(states) - observation)[:, free] / units[:n], np.ones(count)])

    z = np.hstack([deviations(states), (actions - action) / units[n:]])
    rows, columns = np.triu_indices(n + 1 + a)
    dynamics, reward = ridge(z, deviations(following), _PENALTY).T, np.zeros((n + 1 + a, n + 1 + a))
    reward[rows, columns] = ridge(z[:, rows] * z[:, columns], rewards, _PENALTY) / 2
    reward += reward.T
    value, s, u = np.zeros((n + 1, n + 1)), slice(n + 1), slice(n + 1, None)
    with np.errstate(all="ignore"):
        for _ in range(depth):
            q = reward + flat.problem.discount * dynamics.T @ value @ dynamics
            # Where the fit has no peak in the action, this floor on its curvature keeps the step finite.
            curvatures, axes = np.linalg.eigh(-q[u, u])
            floor = 1e-3 * np.abs(q[u]).max() + 1e-300
            policy = np.vstack([np.eye(n + 1), axes / np.maximum(np.abs(curvatures), floor) @ axes.T @ q[u, s]])
            value = policy.T @ q @ policy
            if not np.abs(value).max() < 1e100:
                return None
    gains = np.zeros((a, len(observation)))
    gains[:, free] = units[n:, None] * policy[u, :n] / units[:n]
    return action + units[n:] * policy[u, n], gains
