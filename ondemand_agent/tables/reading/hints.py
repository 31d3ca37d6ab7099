"""What a column's name and values suggest that it is."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from ondemand_agent.tables.words import folded

_HINTS = {
    "date": r"dat|day|tag|week|month|time|hour|period|fecha|jour",
    "hour": r"^(hour|hr|stunde|heure|hora)s?$",
    "calendar": r"^(weekday|day|day of week|week|month|quarter|year|wochentag)$",
    "product": r"product|produkt|produit|item|sku|article|artikel|brand|\bpart\b|\bean\b|\bplu\b|barcode|stock.?code",
    "place": r"store|shop|branch|site|room|filiale|location",
    "name": r"name|description|\bid\b|_id",
    "receipt": r"transaction|receipt|invoice|ticket|basket|order|\bbon|beleg|customer|client|cashier|payment|\bline",
    "identifier": r"(\b|_)(id|nr|no|code|sku|ean|upc|plu|zip|index)\.?$|^id(\b|_)|^#|\S ?#$|[^_ ][_ ]?(number|nummer)$"
    r"|(order|transaction|invoice|product|item|store|customer)(id|no|nr)$|^(transaction|receipt|invoice|row)$",
    "quantity": r"quantit|qty|units|pieces|menge|anzahl|stück|cantidad|^count$|^sold$",
    "demand": r"demand|nachfrage|wanted",
    "sales": r"(?<!un)sold(?!.?out)|sales|demand|units|quantity|qty|verkauf|absatz|vend|venta",
    "order": r"order|baked|made|produced|prepared|bought|bestell|command|pedido",
    "stock": r"stock(?!.?out)|inventory|on.hand|bestand",
    "price": r"price|preis|prix|precio",
    "cost": r"cost|tariff|kosten|co[uû]t|(buy|buying|purchase|wholesale|einkaufs).?(price|preis)",
    "control": r"heat|cool|power|setting|valve|dose|speed",
    "level": r"inside|indoor|room|level|temp",
    "setting": r"promo|holiday|feiertag|event|weather|wetter|\brain|temp",
    "afterwards": r"revenue|profit|margin|turnover|waste|unsold|left|return|total|sold.?out|stock.?out|umsatz"
    r"|note|comment",
}
_TO_TELL = 20  # The rows from which numbers that only count up are taken for a serial number.


def suggests(name: str, *roles: str) -> bool:
    return any(re.search(_HINTS[role], folded(name)) for role in roles)


def named(names: Iterable[str], role: str) -> str | None:
    """The shortest of the names that suggest the role."""
    return min((name for name in names if suggests(name, role)), key=len, default=None)


def is_identifier(name: str, numbers: pd.Series) -> bool:
    """By its name; or by whole numbers that count up row by row, or are all as long as a barcode."""
    values = numbers.dropna().to_numpy()
    if not len(values) or (values % 1).any() or suggests(name, "sales", "price", "cost"):
        return False
    if suggests(name, "identifier"):
        return True
    steps = np.diff(values) * np.sign(values[-1] - values[0])
    counts_up = len(steps) >= _TO_TELL and np.mean(steps >= 0) > 0.98 and np.mean(np.isin(steps, (1, 2))) > 0.15
    return bool(counts_up or (values.min() >= 1e7 and len(f"{values.min():.0f}") == len(f"{values.max():.0f}")))
