"""Shows the lake with the net, the catch and the prices."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ondemand_envs._daily import Counts, Floats
from ondemand_envs._rendering import colours, text_bar

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class FishingView:
    """One day of fishing. Arrays have shape (species,), and there is no net on day 0."""

    headline: str
    means: Floats
    depth_sd: float
    net_depth: float | None
    net_radius: float
    catch: Counts
    prices: Floats
    # These two hold the scales still from frame to frame.
    highest_price: float
    large_catch: float

    def text(self) -> str:
        """A row for each species and one for the net, from the surface down."""
        rows = []
        for species, (mean, price, count) in enumerate(zip(self.means, self.prices, self.catch, strict=True)):
            gauge = text_bar(count / self.large_catch)
            rows.append((mean, f"species {species:<2} {price:5.2f}  {count:5}  {gauge}"))
        if self.net_depth is not None:
            rows.append((self.net_depth, "<== net"))
        lines = [f"{depth:5.2f}  {row}" for depth, row in sorted(rows, key=lambda row: row[0])]
        return "\n".join([self.headline, "depth             price  catch", *lines, ""])

    def draw(self, figure: "Figure") -> None:
        """The lake, and beside it the catch and the prices, shallowest species first."""
        figure.suptitle(self.headline, fontweight="bold")
        margins = {"left": 0.08, "right": 0.97, "top": 0.84, "bottom": 0.08, "wspace": 0.45}
        lake, catch, prices = figure.subplots(1, 3, width_ratios=(3, 2, 2), gridspec_kw=margins)
        self._draw_lake(lake)
        self._draw_bars(catch, "Catch", self.catch, "%d", self.large_catch)
        self._draw_bars(prices, "Price", self.prices, "%.2f", self.highest_price)

    def _draw_lake(self, axes: "Axes") -> None:
        depths = np.linspace(-0.12, 1.12, 500)
        for mean, colour in zip(self.means, colours(len(self.means)), strict=True):
            density = np.exp(-0.5 * ((depths - mean) / self.depth_sd) ** 2)
            axes.fill_betweenx(depths, density, color=colour, alpha=0.85, linewidth=0)
        if self.net_depth is not None:
            top, bottom = self.net_depth - self.net_radius, self.net_depth + self.net_radius
            axes.axhspan(top, bottom, xmax=0.65, fill=False, hatch="xxx", edgecolor="0.25")
            axes.text(1.08, self.net_depth, f"net {self.net_depth:.2f}", va="center")
        axes.set(title="Lake", ylabel="depth", xlim=(0, 1.6), ylim=(depths[-1], depths[0]), xticks=[])
        axes.set_facecolor("#EAF4FB")

    def _draw_bars(self, axes: "Axes", title: str, values: Floats | Counts, style: str, scale: float) -> None:
        order = np.argsort(self.means)
        names = [f"species {species}" for species in order]
        bars = axes.barh(names, values[order], height=0.6, color=np.take(colours(len(order)), order))
        axes.bar_label(bars, fmt=style, padding=3)
        right = max(scale, values.max(), 0) or 1
        axes.set(title=title, xlim=(min(values.min(), 0), 1.25 * right), ylim=(len(order) - 0.5, -0.5))
