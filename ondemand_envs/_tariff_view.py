"""Shows each rival's tariff and shipments."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ondemand_envs._daily import Counts, Floats
from ondemand_envs._rendering import colours, text_bar

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class TariffView:
    """One day of trade: our last tariffs, of which there are none on day 0, and the rivals' answer."""

    headline: str
    tariffs: Floats | None  # (rivals,), 1 minus the action
    shipments: Counts  # (rivals, companies)
    max_shipments: int
    shipment_values: Floats  # (companies,)

    def text(self) -> str:
        """A row for each rival."""
        lines = [self.headline, f"rival  tariff  {'shipments':<29}  by company"]
        for rival, counts in enumerate(self.shipments):
            tariff = "-" if self.tariffs is None else f"{self.tariffs[rival]:.0%}"
            total = f"{counts.sum()}/{self.max_shipments}"
            gauge = text_bar(counts.sum() / self.max_shipments)
            by_company = " ".join(f"{count:2}" for count in counts)
            lines.append(f"{rival:5}  {tariff:>6}  {gauge} {total:<8}  {by_company}")
        return "\n".join([*lines, ""])

    def draw(self, figure: "Figure") -> None:
        """The tariffs, and beside them the shipments, stacked by company."""
        figure.suptitle(self.headline, fontweight="bold")
        margins = {"left": 0.1, "right": 0.97, "top": 0.84, "bottom": 0.2, "wspace": 0.12}
        tariffs, shipments = figure.subplots(1, 2, sharey=True, width_ratios=(2, 3), gridspec_kw=margins)
        names = [f"rival {rival}" for rival in range(len(self.shipments))]
        self._draw_tariffs(tariffs, names)
        self._draw_shipments(shipments, names)
        figure.legend(loc="lower center", ncols=4, frameon=False, fontsize="small")

    def _draw_tariffs(self, axes: "Axes", names: list[str]) -> None:
        if self.tariffs is not None:
            bars = axes.barh(names, 100 * self.tariffs, height=0.6, color="0.4")
            axes.bar_label(bars, fmt="{:.0f}%", padding=3)
        axes.set(title="Our tariff (0% is free trade)", xlim=(0, 118), ylim=(len(names) - 0.5, -0.5))
        axes.set_xticks([0, 50, 100], ["0%", "50%", "100%"])

    def _draw_shipments(self, axes: "Axes", names: list[str]) -> None:
        totals = np.zeros(len(names), np.int64)
        for company, colour in enumerate(colours(len(self.shipment_values))):
            counts = self.shipments[:, company]
            label = f"company {company} (earns {self.shipment_values[company]:g})"
            bars = axes.barh(names, counts, height=0.6, left=totals, color=colour, label=label)
            axes.bar_label(bars, [str(count or "") for count in counts], label_type="center")
            totals = totals + counts
        axes.bar_label(bars, [str(total) for total in totals], padding=4, fontweight="bold")
        axes.set(title="Shipments bought from us", xlim=(0, 1.08 * self.max_shipments))
        axes.locator_params(axis="x", integer=True, nbins=5)
