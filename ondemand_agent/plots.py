"""What the model believes, as a picture. Matplotlib is loaded only when one is asked for."""

from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np

from ondemand_agent.agent import OnDemandAgent, internals
from ondemand_agent.data.encoding import ActionLayout, Array

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Okabe and Ito's colours, which stay distinct under colour blindness.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9")
GREY = "#555555"

_GRID_POINTS = 41


def plot_belief(
    agent: OnDemandAgent,
    observation: Any,
    action: Any = None,
    *,
    coordinate: int | str | tuple[str, int] = 0,
    level: float = 0.9,
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw the forecast reward against one coordinate of the action, with its band and the steps seen.

    The dots are all the steps with an action and a reward, history included. They had observations and other
    coordinates of their own, so they may lie outside the band.

    Args:
        agent: An agent that has steps to learn from.
        observation: The situation to forecast from.
        action: Where the other coordinates are held; by default the last action taken.
        coordinate: An index into the flattened action. For a `Dict` action, also `(name, index)`,
            or a block's name for its first coordinate.
        level: The probability that the band holds the reward, as in `OnDemandAgent.forecast`.
        ax: The matplotlib axes to draw on; by default those of a new pyplot figure.

    Returns:
        The axes.

    Raises:
        RuntimeError: There is nothing to learn from yet.
    """
    layout, experience = internals(agent).layout.action, internals(agent).record.experience()
    column = _column(layout, coordinate)
    held = _held(layout, action, experience.last_action)
    values = _grid(layout, column)
    rows = np.where(np.arange(layout.width) == column, values[:, None], held)
    mean, low, high = np.transpose([agent.forecast(observation, layout.element(row), level).reward for row in rows])

    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(layout="constrained")[1]
    band = {"color": COLOURS[0], "alpha": 0.2, "label": f"{100 * level:g}% interval"}
    if layout.categorical[column] or len(values) == 1:
        ax.plot(values, mean, "D", color=COLOURS[0], label="forecast", zorder=3)
        ax.bar(values, high - low, bottom=low, width=0.5, **band)  # type: ignore[arg-type]
        ax.use_sticky_edges = False
    else:
        ax.plot(values, mean, color=COLOURS[0], linewidth=2, label="forecast", zorder=3)
        ax.fill_between(values, low, high, linewidth=0, **band)  # type: ignore[arg-type]
    seen = ~np.isnan(experience.actions[:, column] + experience.rewards)
    ax.scatter(experience.actions[seen, column], experience.rewards[seen], 12, GREY, alpha=0.5, label="steps seen")
    if layout.whole[column]:
        ax.locator_params(axis="x", integer=True, min_n_ticks=1)
    ax.set(xlabel=coordinate_names(layout)[column], ylabel="reward")
    ax.legend(frameon=False)
    return ax


def coordinate_names(layout: ActionLayout) -> list[str]:
    """A name for each column of an action row, such as `action` or `price[2]`."""
    names = [
        str(name) if block.width == 1 else f"{name}[{index}]"
        for name, block in layout.blocks.items()
        for index in range(block.width)
    ]
    return [literal(name) for name in names]


def literal(text: str) -> str:
    """`text` as matplotlib must be given it, so that its dollar signs do not start a formula."""
    return text.replace("$", r"\$")


def _column(layout: ActionLayout, coordinate: Any) -> int:
    match coordinate:
        case str():
            return _column(layout, (coordinate, 0))
        case (name, index):
            if not layout.keyed or name not in layout.blocks:
                remedy = f"Choose from {list(layout.blocks)}" if layout.keyed else "It is no Dict: give an index"
                raise ValueError(f"The action has no block {name!r}. {remedy}.")
            block = layout.blocks[name]
            return block.columns.start + _index(index, block.width, block.label)
    return _index(coordinate, layout.width, "the action")


def _index(index: Any, width: int, label: str) -> int:
    if isinstance(index, bool) or not isinstance(index, Integral) or not 0 <= int(index) < width:
        raise ValueError(f"There is no coordinate {index!r} in {label}. Give an int from 0 to {width - 1}.")
    return int(index)


def _held(layout: ActionLayout, action: Any, last: Array) -> Array:
    """The row (width,) at which the other coordinates stay."""
    if action is not None:
        try:
            return layout.read(action)
        except ValueError as error:
            raise ValueError(f"In plot_belief, {error}") from None
    if not np.isnan(last).any():
        return last
    if layout.width == 1:
        return layout.low
    raise RuntimeError(
        "No action has been taken yet at which to hold the other coordinates. Call observe or learn_from "
        "first, or pass action."
    )


def _grid(layout: ActionLayout, column: int) -> Array:
    """The values to forecast at: every category, or an even spread of numbers."""
    low, high = layout.low[column], layout.high[column]
    if layout.categorical[column]:
        return np.arange(low, high + 1)
    values = np.linspace(low, high, _GRID_POINTS)
    return np.unique(np.rint(values) if layout.whole[column] else values)
