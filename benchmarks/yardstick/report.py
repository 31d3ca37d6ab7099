"""The tables that a comparison prints."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from statistics import fmean
from typing import NamedTuple

from tabulate import SEPARATING_LINE, tabulate

from benchmarks.harness.report import cell, mean_interval
from benchmarks.yardstick.runs import MODES, Run, Task
from benchmarks.yardstick.scale import score

_HEADERS = "runs", "new", "old", "new − old, 95%", "below random", "CPU ratio", "CPU s", "constant", "ridge"
_SHOWN = 5
_APART = "~ The two sides were timed in different runs. For a ratio within one, add --retime."


class Pair(NamedTuple):
    task: Task
    new: Run
    old: Run
    ridge: Run

    @property
    def finished(self) -> bool:
        return not self.new.crash and not self.old.crash

    @property
    def timed_apart(self) -> bool:
        return self.finished and self.new.timed_in != self.old.timed_in


def report(pairs: Sequence[Pair], replay: Callable[[Task], str]) -> str:
    """Each family, then the totals, and then the runs to look at, each with the command that `replay` gives."""
    by_mode = {mode: chosen for mode in MODES if (chosen := [pair for pair in pairs if pair.task.mode == mode])}
    tables = [
        _table(mode, [_row(*family) for family in grouped(chosen, lambda task: task.case.name).items()])
        for mode, chosen in by_mode.items()
    ]
    totals: list = []
    for mode, chosen in {**by_mode, **({"both": list(pairs)} if len(by_mode) > 1 else {})}.items():
        groups = grouped(chosen, lambda task: task.case.group)
        groups |= {"all": chosen} if len(groups) > 1 else {}
        totals += [SEPARATING_LINE, *(_row(f"{mode}, {group}", members) for group, members in groups.items())]
    caveats = [_APART] * any(pair.timed_apart for pair in pairs)
    return "\n\n".join([*tables, _table("totals", totals[1:]), *caveats, *_worst(pairs, replay)])


def sample(pairs: Iterable[Pair], value: Callable[[Pair], float]) -> list[float]:
    """What means and intervals are taken over: each family's mean or, if there is only one, each of its seeds'."""
    units = grouped(pairs, lambda task: task.case.name)
    if len(units) == 1:
        units = grouped(next(iter(units.values())), lambda task: str(task.case.seed))
    return [fmean(map(value, unit)) for unit in units.values()]


def constant(pair: Pair) -> float:
    return score(pair.task.scale.constant, pair.task.scale)


def _row(name: str, pairs: Sequence[Pair]) -> list[str]:
    def mean(value: Callable[[Pair], float]) -> float:
        return fmean(sample(pairs, value))

    gained, half = mean_interval(sample(pairs, gain))
    finished = [pair for pair in pairs if pair.finished]
    new, old = sum(pair.new.seconds for pair in finished), sum(pair.old.seconds for pair in finished)
    return [
        name,
        str(len(pairs)),
        f"{mean(lambda pair: pair.new.score):.2f}",
        f"{mean(lambda pair: pair.old.score):.2f}",
        cell(sample(pairs, gain), "+.3f") + " *" * (abs(gained) > half),
        f"{mean(lambda pair: pair.new.score < 0):.0%} / {mean(lambda pair: pair.old.score < 0):.0%}",
        "~" * any(pair.timed_apart for pair in pairs) + f"{new / old:.2f}" if old else "",
        f"{new:.0f} / {old:.0f}",
        f"{mean(constant):.2f}",
        f"{mean(lambda pair: pair.ridge.score):.2f}",
    ]


def _worst(pairs: Sequence[Pair], replay: Callable[[Task], str]) -> Iterator[str]:
    def entry(pair: Pair, remark: str = "") -> str:
        return f"  new {pair.new.score:5.2f}, old {pair.old.score:5.2f}  {replay(pair.task)}{remark}"

    finished = [pair for pair in pairs if not pair.new.crash]
    lists = {
        "Worst runs": [entry(pair) for pair in sorted(finished, key=lambda pair: pair.new.score)[:_SHOWN]],
        "Largest losses": [entry(pair) for pair in sorted(finished, key=gain)[:_SHOWN] if gain(pair) < 0],
        "Crashes, which have the worst score": [
            entry(pair, f"\n    {side}: {run.crash}")
            for pair in pairs
            for side, run in (("new", pair.new), ("old", pair.old), ("ridge", pair.ridge))
            if run.crash
        ],
    }
    return ("\n".join([f"{title}:", *entries]) for title, entries in lists.items() if entries)


def gain(pair: Pair) -> float:
    return pair.new.score - pair.old.score


def grouped(pairs: Iterable[Pair], key: Callable[[Task], str]) -> dict[str, list[Pair]]:
    groups: dict[str, list[Pair]] = {}
    for pair in pairs:
        groups.setdefault(key(pair.task), []).append(pair)
    return groups


def _table(title: str, rows: list) -> str:
    sides = ["left", "right", "right", "right", "left", *["right"] * 5]
    return tabulate(rows, [title, *_HEADERS], disable_numparse=True, colalign=sides)
