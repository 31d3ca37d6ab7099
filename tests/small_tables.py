"""Small tables whose right advice is known, with their settings."""

from pathlib import Path

import numpy as np
import pandas as pd

EXAMPLES = Path(__file__).parent.parent / "examples" / "tables"
ORDER = {
    "given": ["promotion"],
    "maximize": "3 * sold - ordered",
    "decide": {"ordered": {"min": 0, "max": 400, "step": 1}},
    "learn": {"sold": {"at_most": "ordered"}},
}
STOCK = {
    "maximize": "3 * sold - ordered - 0.2 * stock",
    "decide": {"ordered": {"min": 0, "max": 80, "step": 1}},
    "learn": {"sold": {"at_most": "stock[-1] + ordered[-1]"}},
    "compute": {"stock": "stock[-1] + ordered[-1] - sold"},
    "start": {"stock": 10, "ordered": 20},
}
PRICE = {
    "maximize": "(price - 2) * sold",
    "decide": {"price": {"min": 2, "max": 12, "step": 0.25}},
    "learn": {"sold": {"from": ["price"]}},
}


def shop(days=35, seed=0):
    """Demand is 100, with 50 more on a Saturday and 40 on a promotion. The last row is the day to order for."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"date": pd.date_range("2025-01-06", periods=days + 1)})
    table["promotion"] = (np.arange(days + 1) % 5 == 2).astype(int)
    demand = 100 + 50 * (table["date"].dt.day_of_week == 5) + 40 * table["promotion"] + rng.normal(0, 4, days + 1)
    table["ordered"], table["sold"] = 220.0, demand.round()
    table.loc[days, ["ordered", "sold"]] = np.nan
    return table


def warehouse(days=21):
    """It sells about 20 a day, orders what it sold, and so keeps a stock of about 10."""
    sold = 20 + np.random.default_rng(0).integers(-2, 3, days).astype(float)
    return pd.DataFrame({"date": pd.date_range("2025-01-06", periods=days), "ordered": sold, "sold": sold})


def market(weeks=30):
    """Demand is 200 - 20 price, so at a cost of 2 the best price is 6."""
    rng = np.random.default_rng(0)
    price = rng.choice(np.arange(4.5, 8, 0.25), weeks)
    sold = np.rint(200 - 20 * price + rng.normal(0, 2, weeks))
    return pd.DataFrame({"date": pd.date_range("2024-01-01", periods=weeks, freq="7D"), "price": price, "sold": sold})


def till(days=35, seed=0):
    """A row for each sale from 8 to 18, in order of time: about 30 rye a day, 8 spelt, and cake on some days."""
    rng, opening = np.random.default_rng(seed), pd.date_range("2025-01-06 08:00", periods=days)
    parts = [
        pd.DataFrame({"date": opening.repeat(rng.poisson(mean, days)), "product": name})
        for name, mean in {"rye": 30, "spelt": 8, "cake": 0.8}.items()
    ]
    sales = pd.concat(parts, ignore_index=True)
    sales["date"] += pd.to_timedelta(rng.integers(0, 36000, len(sales)), "s")
    return sales.sort_values("date", ignore_index=True)


def daily(sales):
    """The same as a column for each product, with 0 for none."""
    return pd.crosstab(sales.date.dt.normalize(), sales["product"]).rename_axis(columns=None)


def deciding(settings, **keys):
    """The settings, with these keys under their one decision."""
    ((name, own),) = settings["decide"].items()
    return settings | {"decide": {name: own | keys}}


def items(**tables):
    return pd.concat([table.assign(product=name) for name, table in tables.items()], ignore_index=True)
