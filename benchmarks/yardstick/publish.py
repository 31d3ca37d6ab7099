"""A report's runs and tables, written where the other commands publish theirs."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import fmean

from benchmarks.harness.provenance import hardware, versions
from benchmarks.harness.published import RESULTS, write_tables
from benchmarks.harness.report import cell, table
from benchmarks.yardstick.report import Pair, constant, gain, grouped, sample
from benchmarks.yardstick.runs import Task

NAME = "yardstick"
_UNSEEN = "generated", "held-out"


def publish(pairs: Sequence[Pair], command: str, root: Path) -> None:
    lines = [{"command": command, "hardware": hardware(), "versions": versions()}, *map(_record, pairs)]
    (root / RESULTS / f"{NAME}.jsonl").write_text("".join(f"{json.dumps(line)}\n" for line in lines))
    unseen = [pair for pair in pairs if pair.task.case.group in _UNSEEN]
    tables = {
        NAME: _table(unseen, lambda task: f"{task.case.group}, {task.mode}"),
        f"{NAME}-families": _table(pairs, lambda task: f"{task.case.name}, {task.mode}"),
    }
    write_tables(NAME, tables, f"`{command}`, on {hardware()}.", root)


def _table(pairs: Sequence[Pair], key: Callable[[Task], str]) -> str:
    header = "problems", "runs", "agent", "best constant", "ridge", "gain on the earlier agent", "agent below random"
    return table(header, [_row(name, members) for name, members in sorted(grouped(pairs, key).items())])


def _row(name: str, pairs: Sequence[Pair]) -> list[str]:
    return [
        name,
        str(len(pairs)),
        cell(sample(pairs, lambda pair: pair.new.score), ".2f"),
        cell(sample(pairs, constant), ".2f"),
        cell(sample(pairs, lambda pair: pair.ridge.score), ".2f"),
        cell(sample(pairs, gain), "+.2f"),
        f"{fmean(sample(pairs, lambda pair: pair.new.score < 0)):.0%}",
    ]


def _record(pair: Pair) -> dict[str, object]:
    task, runs = pair.task, {"new": pair.new, "old": pair.old, "ridge": pair.ridge}
    return {
        "problem": f"{task.case.name}:{task.case.seed}:{task.mode}",
        "scores": {"constant": round(constant(pair), 4), **{side: round(run.score, 4) for side, run in runs.items()}},
        "cpu_seconds": {side: round(run.seconds, 2) for side, run in runs.items()},
        "crashed": [side for side, run in runs.items() if run.crash],
    }
