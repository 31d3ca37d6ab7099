"""Rows for an agent from outside this project, named as package.module:factory."""

from dataclasses import replace
from pkgutil import resolve_name
from typing import Any

from benchmarks.harness.provenance import package_fingerprint
from benchmarks.harness.rows import Row
from benchmarks.suites.arms import play_agent


def with_agent(rows: list[Row], factory: str) -> list[Row]:
    """The `rows`, with that agent wherever ours plays.

    Raises:
        ValueError: The name leads to nothing that can be called.
    """
    remedy = "Give package.module:factory, for a module in the current folder, on PYTHONPATH, or installed."
    try:
        found = resolve_name(factory)
    except (ImportError, AttributeError, ValueError) as error:
        raise ValueError(f"{factory!r} cannot be loaded ({error}). {remedy}") from None
    if ":" not in factory or not callable(found):
        raise ValueError(f"{factory!r} names no factory. {remedy}")
    own = {"factory": factory, "source": _source(factory)}
    return [
        replace(row, function=play_own_agent, settings={**row.settings, **own}) if row.function is play_agent else row
        for row in rows
    ]


def play_own_agent(factory: str, source: str, **settings: Any) -> dict[str, float]:
    """The `source` is among the settings, so that trials of the factory's earlier code are not taken for this one's."""
    if _source(factory) != source:
        raise RuntimeError(f"This worker has other code for {factory} than the run began with. Start it again.")
    return play_agent(factory=resolve_name(factory), **settings)


def _source(factory: str) -> str:
    return package_fingerprint(factory.partition(":")[0])
