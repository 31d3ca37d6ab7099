"""How fast the agent is, as ratios within one run, so nothing is resumed.

  rivals   Against training DQN and PPO, and against LightGBM.
  spaces   The first act in wide spaces.
  endless  The end of a very long episode, against its beginning.
  length   Ten years of fishing, against one.
  width    Twenty species, against five.

Every side runs on one thread in a fresh process, and is timed in CPU seconds.
"""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.harness.command import run_sections, sections_parser
from benchmarks.harness.measured import Measured
from benchmarks.harness.provenance import ROOT
from benchmarks.harness.report import cell, table
from benchmarks.harness.rows import Row
from benchmarks.harness.sections import Section
from benchmarks.harness.trials import TrialFunction
from benchmarks.rivals.ordering import play_lightgbm
from benchmarks.rivals.trained import trained_row
from benchmarks.suites.arms import play_agent
from benchmarks.suites.records.orders import play_orders
from benchmarks.suites.timings import SPACES, afresh, time_first_act, time_last_steps, time_training


def _row(name: str, function: TrialFunction, **settings: Any) -> Row:
    return Row(name, afresh, {"function": f"{function.__module__}:{function.__name__}", **settings})


_ROWS = [  # Each run, and then the one that it is set against.
    _row("rivals/a year of fishing", play_agent, problem="fishing", days=365),
    _row("rivals/training the tuned DQN", time_training, **trained_row("", "DQN", "fishing", days=365).settings),
    _row("rivals/a tariff episode", play_agent, problem="tariff"),
    _row("rivals/training the tuned PPO", time_training, **trained_row("", "PPO", "tariff").settings),
    _row("rivals/the orders of store 20", play_orders, shop="store 20"),
    _row("rivals/LightGBM's", play_lightgbm, shop="store 20"),
    *(_row(f"spaces/{name}", time_first_act, spaces=name) for name in SPACES),
    _row("endless/the last 1,000 of 100,000 steps", time_last_steps, steps=100_000),
    _row("endless/the second 1,000", time_last_steps, steps=2000),
    _row("length/3,650 days of fishing", play_agent, problem="fishing", days=3650),
    _row("length/365 days", play_agent, problem="fishing", days=365),
    _row("width/20 species", play_agent, problem="fishing", days=365, species=20),
    _row("width/5 species", play_agent, problem="fishing", days=365),
]


def _tables(measured: Measured) -> dict[str, str]:
    def line(run: Row, other: Row) -> list[str]:
        seconds, peaks = (
            [measured.sample(row.name, key).mean() for row in (run, other)] for key in ("seconds", "peak")
        )
        costs = (" / ".join(cell(mean, spec) for mean in means) for means, spec in ((seconds, ".1f"), (peaks, ".0f")))
        return [*run.name.split("/"), other.name.split("/")[1], cell(seconds[0] / seconds[1], ".2f"), *costs]

    pairs = zip(_ROWS[::2], _ROWS[1::2], strict=True)
    lines = [line(*pair) for pair in pairs if any(row.name in measured.values for row in pair)]
    return {"speed": table(["`--only`", "run", "against", "ratio", "CPU s", "peak MB"], lines)}


SECTION = Section("speed", _ROWS, 1, _tables)


def main(arguments: Sequence[str] | None = None, root: Path = ROOT) -> None:
    parser = sections_parser("speed", __doc__, stored=False)
    with TemporaryDirectory() as folder:
        parser.set_defaults(store=Path(folder), scheduler=None)
        run_sections(parser, parser.parse_args(arguments), [SECTION], root)
