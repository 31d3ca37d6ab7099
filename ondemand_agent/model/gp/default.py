"""The default kernel, and all of its priors. Inputs have a span of about 1, and outputs a variance of about 1.

k = linear in [1, x, x²]
  + Matérn(x)
  + Matérn(action)                            for a reward, which often has a part that is the action's alone
  + linear(action) · linear(state)            as a revenue is a price times sales
  + Matérn(context) · linear in [1, state]    a level, and prices, that drift
  + equal(categories)                         a table, where all the inputs are categories

A term is left out where there are no inputs for it.
"""

import numpy as np

from ondemand_agent.data.encoding import Array
from ondemand_agent.model.gp.kernels import Equal, Linear, Matern, Prior, Term
from ondemand_agent.model.protocol import ACTION, Data

_ONE = Prior(1.0, 1e-3, 1e-3)
# Variances: the mode, and the sd of the logarithm below and above it.
_SLOPE = Prior(4.0, 2.5, 2.0)  # Shared out among the inputs.
_FEW_INPUTS = 6  # With more, a transition is expected to ignore most of the state.
_ACTION_CURVATURE = Prior(0.03, 3.0, 3.0)  # A parabola is too sure of what lies between the actions tried.
_ACTION_COST = Prior(1.0, 3.0, 2.0)  # But in a reward, effort often does cost its square.
_ACTION_EFFECT = Prior(0.5, 2.5, 1.5)
_LEVEL_DRIFT = Prior(0.03, 3.0, 2.0)
_CELL = Prior(0.3, 1.0, 1.0, least=0.1)  # No evidence on other cells makes an unvisited one certain.
_NOISE = Prior(0.1, 3.0, 2.0, least=1e-6, restart=0.1)
_LEAST_CATEGORY_NOISE = 0.02  # What came out the same way once or twice may still be a matter of chance.
# The parts that are not linear in the state, and the share of them that each kind of output is expected to have.
_CURVATURE, _SMOOTH, _BILINEAR, _SLOPE_DRIFT = 10.0, 0.3, 32.0, 10.0
_NONLINEAR_SHARE = {"signal": 1.0, "level": 0.5, "indicators": 0.5, "flags": 0.015, "change": 0.015}
# Lengths. A short one can mimic noise, so it needs more evidence than a long one.
_ACTION_LENGTH = Prior(0.5, 0.7, 2.5, least=0.02)
_OWN_LENGTH = Prior(1.0, 1.0, 2.0, least=0.02)
_STATE_LENGTH = Prior(2.0, 1.0, 2.0, least=0.02, restart=0.5)
_DATE_LENGTH = Prior(0.4, 0.7, 1.5, least=0.02)


def default_kernel(data: Data) -> Term:
    roles, every = data.roles, np.arange(data.x.shape[1])
    state, lasting = roles.groups > 0, every[~roles.dates]  # Along a date, all that changes is left to the drift.
    lengths, acts = _lengths(data), roles.action.any()

    def matern(columns: Array, variance: Prior) -> Term:
        return Matern(columns, [variance, *(lengths[column] for column in columns)])

    # In a transition the action shares its term with the state, so that the best action can move as the state does.
    joint = acts and data.output != "signal"
    kernel = _polynomial(data) + matern(lasting, _ACTION_EFFECT if joint else _nonlinear(data, _SMOOTH))
    if acts and not joint:
        kernel += matern(every[roles.action], _ACTION_EFFECT)
    if acts and state.any():
        kernel += _amounts(data, roles.action, _ONE) * _amounts(data, state, _nonlinear(data, _BILINEAR / state.sum()))
    if data.output == "signal" and roles.context.any() and state.any():
        level = Linear(np.zeros(1, dtype=int), np.zeros(1), np.zeros(1, dtype=int), [_LEVEL_DRIFT])
        slopes = _amounts(data, state, _nonlinear(data, _SLOPE_DRIFT / state.sum()), roles.groups)
        kernel += matern(every[roles.context], _ONE) * (level + slopes)
    elif roles.dates.any():
        kernel += matern(every[roles.dates | roles.action], _LEVEL_DRIFT)
    if roles.categorical.any() and (roles.categorical | roles.context).all():
        kernel += Equal(every[roles.categorical], [_CELL])
    return kernel


def noise_prior(data: Data) -> Prior:
    return _NOISE._replace(mode=_CELL.mode, least=_LEAST_CATEGORY_NOISE) if data.output == "indicators" else _NOISE


def _lengths(data: Data) -> list[Prior]:
    """A transition bends most in its own value. The more other numbers the state has, the less it bends in each."""
    roles, lengths = data.roles, [_STATE_LENGTH] * data.x.shape[1]
    kinds = [(roles.action, _ACTION_LENGTH), (roles.dates, _DATE_LENGTH)]
    if data.output != "signal" and roles.action.any():
        state = roles.groups > 0
        stretch = max(state.sum() / 2, 1) ** 0.5
        other = _STATE_LENGTH._replace(mode=_STATE_LENGTH.mode * stretch, restart=_STATE_LENGTH.restart / stretch)
        kinds = [(state, other), (roles.own, _OWN_LENGTH), *kinds]
    for columns, prior in kinds:
        for column in np.flatnonzero(columns):
            lengths[column] = prior
    return lengths


def _nonlinear(data: Data, variance: float) -> Prior:
    """A smaller share comes with a longer tail, and the second climb starts from the whole, so evidence can win."""
    share = _NONLINEAR_SHARE[data.output]
    return Prior(share * variance, 3.0, 2.0 - np.log(share) / 4, restart=1 / share)


def _polynomial(data: Data) -> Term:
    """A slope for each input but a date, and a curvature that all the numbers of one source share."""
    roles, d = data.roles, data.x.shape[1]
    sloped, curved = np.flatnonzero(~roles.dates), np.flatnonzero(~roles.categorical & ~roles.context)
    sources, owners = np.unique(roles.sources[curved], return_inverse=True)
    bowl = _ACTION_COST if data.output == "signal" else _ACTION_CURVATURE
    curvatures = [bowl if s == ACTION else _nonlinear(data, _CURVATURE / len(sources)) for s in sources]
    columns = np.concatenate([[0], 1 + sloped, 1 + d + curved])
    priors = [_ONE, *(_SLOPE._replace(mode=_SLOPE.mode * share) for share in _relevance(data)[sloped]), *curvatures]
    return Linear(
        columns, np.zeros(len(columns)), np.append(np.arange(1 + len(sloped)), 1 + len(sloped) + owners), priors
    )


def _relevance(data: Data) -> Array:
    """Each input's (d,) share of the slopes' variance. A transition rests most on the action and on its own value."""
    roles, d = data.roles, data.x.shape[1]
    if data.output == "signal":
        return np.full(d, 1 / d)
    peers = np.where(roles.groups > 0, np.bincount(roles.groups)[roles.groups], 1)  # A multiset's shares are many.
    others = min(1, _FEW_INPUTS / d) ** 3 / peers**3 / d
    return np.select([roles.own, roles.action], [1 / min(d, 3) / max(roles.own.sum(), 1), 1 / d], others)


def _amounts(data: Data, chosen: Array, variance: Prior, sharing: Array | None = None) -> Term:
    """Linear in the `chosen` inputs, each from its own zero where that is near: no sales earn nothing, at any price."""
    columns = np.flatnonzero(chosen)
    kinds, owners = np.unique((data.roles.sources if sharing is None else sharing)[columns], return_inverse=True)
    return Linear(1 + columns, np.where(np.abs(data.zero) <= 1, data.zero, 0)[columns], owners, [variance] * len(kinds))
