"""Tune the baselines that train on the real environment, and record every candidate in benchmarks/results/tuning.jsonl.

A search is named algorithm/problem-days/goal. The goal "trained" is the score after 200 episodes, and "first" is
the return of a first episode, learning as it goes. The other benchmarks use the best candidate of each search.
"""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from benchmarks.harness.command import exit_on_failure, parser_for, pick, run_trials
from benchmarks.harness.report import table
from benchmarks.harness.store import Plain
from benchmarks.harness.trials import Result, Trial
from benchmarks.rivals.trained import TUNING_FILE
from benchmarks.rivals.training.learners import FULL_BUDGET, Budget
from benchmarks.rivals.training.runs import Tuned, train

Variants = Sequence[Mapping[str, Any]]
Runner = Callable[[Sequence[Trial]], list[Result]]

_FIRST_SEED = 1000
_FINALISTS = 3
_LEAST_EXPLORATION = 0.25
_GOALS = {"trained": (FULL_BUDGET, "score"), "first": (1, "training return")}  # Episodes, and what to maximise.
_DEFAULTS: Tuned = {}  # Those of Stable-Baselines3.


@dataclass(frozen=True)
class Search:
    """All `candidates` train on the first of the `variants`, and the best few on the rest. Each has its own seed."""

    algorithm: str
    problem: str
    days: int
    goal: str
    candidates: Sequence[Tuned]
    variants: Variants

    @property
    def subject(self) -> Plain:
        return {"algorithm": self.algorithm, "problem": self.problem, "days": self.days, "goal": self.goal}

    def records(self, run: Runner) -> list[Plain]:
        """Run the search, and return each candidate with its results, the chosen one first."""
        heats = self._ranked(self.candidates, self.variants[:1], run)
        finalists = [record["tuned"] for record in heats if self._explores_enough(record["tuned"])][:_FINALISTS]
        final = self._ranked(finalists, self.variants, run)
        ranked = [*final, *(record for record in heats if record["tuned"] not in finalists)]
        return [{**self.subject, "chosen": record is final[0], **record} for record in ranked]

    def _explores_enough(self, tuned: Tuned) -> bool:
        """Whether exploration outlasts the episodes that the copies play first. If not, late days get too little."""
        copies = Budget(FULL_BUDGET, self.days).copies
        return self.goal != "trained" or tuned.get("exploration_decay", 1) ** copies >= _LEAST_EXPLORATION

    def _ranked(self, candidates: Sequence[Tuned], variants: Variants, run: Runner) -> list[Plain]:
        episodes, measure = _GOALS[self.goal]
        settings = {"algorithm": self.algorithm, "problem": self.problem, "days": self.days, "episodes": episodes}
        trials = [
            Trial(train, {**settings, **variant, "tuned": candidate, "seed": seed})
            for candidate in candidates
            for seed, variant in enumerate(variants, _FIRST_SEED)
        ]
        results = run(trials)
        exit_on_failure(results, "Without these trials, nothing is recorded.")
        values = (round(result.values[measure], 4) for result in results)
        records: list[Plain] = [
            {"tuned": tuned, "results": list(islice(values, len(variants)))} for tuned in candidates
        ]
        return sorted(records, key=lambda record: fmean(record["results"]), reverse=True)


def random_candidates(count: int = 20) -> list[Tuned]:
    """Draws over the paper's ranges, but on log scales: nine in ten of its uniform learning rates are above 0.01."""
    rng = np.random.default_rng(_FIRST_SEED)
    return [
        {
            "learning_rate": round(0.1 * 100 ** -rng.random(), 5),
            "gamma": round(0.99 * rng.random(), 3),
            "exploration_decay": round(1 - 0.25 * 100 ** -rng.random(), 4),
        }
        for _ in range(count)
    ]


def _listed(*pairs: tuple[float, float]) -> list[Tuned]:
    return [{"learning_rate": learning_rate, "gamma": gamma} for learning_rate, gamma in pairs]


_DQN = [*random_candidates(), _DEFAULTS]
_PPO = [*_listed((0.003, 0.9), (0.003, 0.95), (0.003, 0.98), (0.006, 0.95)), _DEFAULTS]
_SAC = _listed((0.003, 0.95), (0.006, 0.9), (0.006, 0.95), (0.0003, 0.99))  # Its full defaults take too long.
_LAKES = [{"size_by_depth": True}, {"random_means": True}, {"random_means": True, "size_by_depth": True}]

SEARCHES = [
    Search("DQN", "fishing", 75, "trained", _DQN, _LAKES),
    Search("DQN", "fishing", 75, "first", _DQN, _LAKES),
    Search("DQN", "fishing", 365, "trained", _DQN, [*_LAKES, {}, {}, {}]),  # A year on the plain lake is the hardest.
    Search("DQN", "fishing", 365, "first", _DQN, _LAKES),
    Search("PPO", "tariff", 200, "trained", _PPO, [{}] * 2),
    Search("PPO", "tariff", 200, "first", _PPO, [{}] * 3),
    Search("SAC", "tariff", 200, "trained", _SAC, [{}] * 2),
    Search("SAC", "tariff", 200, "first", [*_SAC, _DEFAULTS], [{}] * 3),
]


def main(searches: Sequence[Search] = SEARCHES, arguments: Sequence[str] | None = None) -> None:
    """Run the searches that the command line picks, and replace their lines in the file. The others' lines stay."""
    by_name = {_name(search.subject): search for search in searches}
    parser = parser_for("tuning", "\n  ".join([f"{__doc__}\nThe searches:", *by_name]))
    parser.add_argument("--output", type=Path, default=TUNING_FILE, metavar="FILE", help="default: the file above")
    options = parser.parse_args(arguments)
    run = partial(run_trials, parser, options)
    records = [record for name in pick(parser, by_name, options.only) for record in by_name[name].records(run)]
    _save(records, options.output)
    print(table(("search", "candidate, the chosen first", "result on each seed"), map(_cells, records)))


def _save(records: Sequence[Plain], file: Path) -> None:
    earlier = map(json.loads, file.read_text().splitlines() if file.exists() else [])
    replaced = set(map(_name, records))
    kept = [record for record in earlier if _name(record) not in replaced]
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text("".join(f"{json.dumps(record)}\n" for record in sorted([*kept, *records], key=_name)))


def _name(subject: Plain) -> str:
    return "{algorithm}/{problem}-{days}/{goal}".format_map(subject)


def _cells(record: Plain) -> list[str]:
    settings = ", ".join(f"{name}={value}" for name, value in record["tuned"].items())
    results = ", ".join(f"{result:g}" for result in record["results"])
    return [_name(record), settings or "Stable-Baselines3's defaults", results]
