"""Turns a view of one day into a picture. Matplotlib is loaded only when a picture is asked for."""

from typing import TYPE_CHECKING, Protocol

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Okabe and Ito's colours, which stay distinct under colour blindness.
_COLOURS = ("#E69F00", "#56B4E9", "#009E73", "#D55E00", "#CC79A7", "#0072B2", "#F0E442")


class View(Protocol):
    """One day of an environment, ready to show."""

    def text(self) -> str:
        """The day as lines of text."""

    def draw(self, figure: "Figure") -> None:
        """Fill an empty figure."""


def picture(view: View) -> NDArray[np.uint8]:
    """Shape (400, 800, 3). It bypasses pyplot, so it opens no window and leaves the backend alone."""
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 4), dpi=100)
    canvas = FigureCanvasAgg(figure)
    view.draw(figure)
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
    canvas.draw()
    return np.asarray(canvas.buffer_rgba())[..., :3].copy()


def colours(count: int) -> list[str]:
    """A colour for each of `count` things."""
    return [_COLOURS[index % len(_COLOURS)] for index in range(count)]


def text_bar(fraction: float, width: int = 20) -> str:
    """A gauge such as `#####...`."""
    return ("#" * round(width * min(fraction, 1))).ljust(width, ".")
