"""Write the examples' tables again: an excerpt of the bakery's real demand, and others that are simulated.

python examples/tables/make_tables.py
"""

from pathlib import Path

import numpy as np
import pandas as pd

HERE = Path(__file__).parent


def bakery() -> pd.DataFrame:
    """One store's last 16 weeks. The last day's demand is left blank, so that it is the day to order for."""
    table = pd.read_csv(HERE.parent / "data" / "bakery.csv", parse_dates=["date"]).query("store == 20")
    table = table[table["date"] >= table["date"].max() - pd.Timedelta(weeks=16)].sort_values(["date", "product"])
    table["demand"] = table["demand"].mask(table["date"] == table["date"].max())
    return table[["date", "product", "holiday", "school_holiday", "promotion", "demand"]]


def stock(rng: np.random.Generator) -> pd.DataFrame:
    """A shop that is closed on Sundays, counts its stock on Saturdays, and gets an order after two days."""
    rows = []
    for product, level in (("Coffee", 22), ("Tea", 9)):
        held, orders = 40, [0, 0]
        for day, date in enumerate(pd.date_range("2025-01-06", periods=12 * 7 + 6)):
            offer, held = int(day // 7 % 4 == 0 and date.weekday() >= 3), held + orders[-2]
            if date.weekday() == 6:
                orders.append(0)
                continue
            orders.append(6 * round(max(70 - held - orders[-1], 0) / 6))
            held -= (sold := min(held, rng.poisson(level * (1 + 0.6 * offer) * (1 + 0.5 * (date.weekday() == 5)))))
            past = {"ordered": orders[-1], "sold": sold, "stock": held if date.weekday() == 5 else None}
            rows.append({"date": date, "product": product, "offer": offer, **(past if day < 12 * 7 else {})})
    return pd.DataFrame(rows).sort_values(["date", "product"])


def prices(rng: np.random.Generator) -> pd.DataFrame:
    """Log-linear weekly demand. Low prices came with a leaflet, which sells more by itself."""
    rows = []
    for product, cost, usual, slope in (("Olive oil", 5.0, 7.5, 0.25), ("Pasta", 0.8, 2.2, 1.2)):
        for week, date in enumerate(pd.date_range("2024-01-01", periods=79, freq="7D")):
            leaflet = int(rng.random() < 0.2)
            price = round(usual * rng.uniform(0.88, 1.12) * (1 - 0.12 * leaflet), 1)
            sold = rng.poisson(300 * np.exp(slope * (usual - price) + 0.3 * leaflet + rng.normal(0, 0.05)))
            past = {"price": price, "sold": sold} if week < 78 else {}
            rows.append({"week": date, "product": product, "cost": cost, "leaflet": leaflet, **past})
    return pd.DataFrame(rows).sort_values(["week", "product"])


def heater(rng: np.random.Generator) -> pd.DataFrame:
    """A room on a thermostat for a week, and then a day of tariffs and weather that are known ahead."""
    rows, inside = [], 20.0
    for hour, time in enumerate(pd.date_range("2025-01-13", periods=7 * 24 + 14 + 24, freq="h")):
        outside = round(3 - 4 * np.cos(2 * np.pi * (time.hour - 3) / 24) + 2 * np.sin(hour / 30), 1)
        tariff = 0.6 if 17 <= time.hour < 21 else 0.12 if time.hour < 6 else 0.25
        heating = float(np.clip(round(2 * (1.5 + 1.5 * (20.5 - inside) + rng.normal(0, 0.7))) / 2, 0, 4))
        inside = round(inside + 0.5 * heating - 0.04 * (inside - outside) + rng.normal(0, 0.08), 1)
        past = {"heating": heating, "inside": inside} if hour < 7 * 24 + 14 else {}
        rows.append({"time": f"{time:%Y-%m-%d %H:%M}", "outside": outside, "tariff": tariff, **past})
    return pd.DataFrame(rows)


def battery(rng: np.random.Generator) -> pd.DataFrame:
    """Two days of hourly prices, with a peak each morning and evening. Nothing is decided yet."""
    times = pd.date_range("2025-01-13", periods=48, freq="h")
    peaks = sum(height * np.exp(-(((times.hour - hour) / 2.5) ** 2)) for hour, height in ((8, 0.1), (18, 0.16)))
    prices = np.round(rng.normal(0.15 + peaks, 0.015), 3)
    return pd.DataFrame({"time": times.strftime("%Y-%m-%d %H:%M"), "price": prices})


def products() -> pd.DataFrame:
    rows = [("Sourdough", "bread", 4.5, 1.2, 3), ("Rye", "bread", 4, 1.1, 4), ("Roll", "bread", 0.9, 0.2, 0.5)]
    rows += [("Cheesecake", "cake", 3.8, 1.3, 2), ("Tart", "cake", 3.2, 1, 1.5), ("Brownie", "cake", 2.8, 0.7, 1)]
    return pd.DataFrame(rows, columns=["product", "kind", "price", "cost", "minutes"])


def till(rng: np.random.Generator) -> pd.DataFrame:
    """A row for each sale, up to a Friday. Cakes sell at the weekend, and the brownie came on the last Monday."""
    rows, days = [], pd.date_range("2025-03-03", periods=33)
    for (product, kind), level in zip(products()[["product", "kind"]].to_numpy(), (12, 6, 16, 6, 8, 7), strict=True):
        for day in days[-5:] if product == "Brownie" else days:
            weekend = {"bread": 1.1, "cake": 2.2}[kind] if day.weekday() >= 5 else 1
            for minute in rng.integers(7 * 60, 17 * 60, rng.poisson(level * weekend)):
                rows.append({"day": day, "time": f"{minute // 60:02}:{minute % 60:02}", "product": product})
    return pd.DataFrame(rows).sort_values(["day", "time", "product"])


if __name__ == "__main__":
    simulated = {make.__name__: make(np.random.default_rng(0)) for make in (stock, prices, heater, battery)}
    tables = {"bakery": bakery()} | simulated
    tables |= {"products": products(), "till": till(np.random.default_rng(0))}
    for name, table in tables.items():
        table.to_csv(HERE / f"{name}.csv", index=False, float_format="%g")
