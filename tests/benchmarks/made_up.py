"""Results for any trial of the comparison, without running it."""

import numpy as np

from benchmarks.harness.trials import Result

PAGE = """# Results

Before.

<!-- table: fishing-trained --><!-- end of table -->

Between, with a \\1 in it.

<!-- table: ablation -->
Not yet.
<!-- end of table -->

After.
"""


def values(trial):
    """Each seed has a lake of its own richness, and each arm a skill and some luck."""
    settings = trial.settings
    oracle = (100 + 10 * (trial.seed % 7)) * settings.get("days", 200) * (1 + 0.2 * settings.get("random_means", 0))
    luck = np.random.default_rng(list(repr(sorted(settings.items())).encode())).normal(0, 0.01)
    if trial.function.__name__ == "expect_returns":
        oracle = oracle if settings["problem"] == "fishing" else 20000  # No seed changes the tariff problem.
        return {"oracle": oracle, "best constant": 0.8 * oracle, "random": 0.5 * oracle}
    if "episodes" not in settings:
        skill = 0.8 if settings.get("paper") else 0.85 if "exploration" in settings else 0.95
        return {"return": (skill + luck) * oracle, "score": skill + luck, "steps": 75, "seconds": 2.0}
    skills = {1: 0.6, 2: 0.7, 5: 0.8, 10: 0.85, 20: 0.9, 50: 0.98, 200: 0.99}
    curve = {f"return after {episodes}": (skill + luck) * oracle for episodes, skill in skills.items()}
    return {"return": (0.99 + luck) * oracle, "steps": 15000, "seconds": 9.0, "first return": 0.55 * oracle, **curve}


def runner(fails=lambda trial: False):
    """A stand-in for `benchmarks.harness.trials.run`."""

    def run(trials, *_):
        return [
            Result(trial, {}, 1.0, "no luck") if fails(trial) else Result(trial, values(trial), 1.0, None, "Abacus")
            for trial in trials
        ]

    return run


def checkout(root):
    for folder in ("docs", "benchmarks/results"):
        (root / folder).mkdir(parents=True)
    (root / "docs/results.md").write_text(PAGE)
    return root / "docs/results.md"


def cells(text, name):
    """The other cells of the first line that begins with `name`."""
    lines = ([cell.strip() for cell in line.split("|")[1:-1]] for line in text.splitlines())
    return next(line[1:] for line in lines if line[:1] == [name])
