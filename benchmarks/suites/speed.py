"""How fast the environments and the agent are, as ratios within one run. Nothing is stored.

Every side runs on one thread in a fresh process, and is timed in CPU seconds with its imports left out. Sections
share their runs. Unless a row says otherwise, the agent plays the default lake with the reward known. With several
seeds, figures are means. The release section needs a git checkout.
"""

import sys
import traceback
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from statistics import fmean

from benchmarks.harness.command import at_least, parser_for, pick
from benchmarks.harness.profiling import STAGES
from benchmarks.harness.report import table
from benchmarks.harness.trials import TrialFunction, Values
from benchmarks.rivals.ordering import play_lightgbm
from benchmarks.suites.growth import SPACES, time_first_act, time_last_steps
from benchmarks.suites.records.orders import play_orders
from benchmarks.suites.timings import (
    ENVIRONMENTS,
    time_agent,
    time_episode,
    time_refitting,
    time_steps,
    time_training,
    time_tuned,
)

_FIRST_RELEASE = "9db6290"
_EPISODES = {"fishing": "a blind year of fishing", "tariff": "a tariff episode", "pendulum": "Pendulum"}
_STORE = "store 20"

Sides = dict[str, Values]  # A section's measurements by label. Ratios are to the first.


def _step_rates(sides: Sides) -> str:
    (seconds,) = sides.values()
    pendulum = seconds[ENVIRONMENTS[0]]
    lines = [[name, f"{1 / step:,.0f}", f"{pendulum / step:.2f}"] for name, step in seconds.items()]
    return table(["environment", "steps a second", "ratio"], lines)


def _costs(sides: Sides, memory: bool = False) -> str:
    columns = {"seconds": "CPU s", **({"peak": "peak MB", "growth": "MB over imports"} if memory else {})}
    first = next(iter(sides.values()))

    def cells(side: Values) -> list[str]:
        ratios = [f"{side[key] / first[key]:.3g}×" if first[key] else "no ratio" for key in columns]
        return [f"{side[key]:.1f} ({ratio})" for key, ratio in zip(columns, ratios, strict=True)]

    lines = [[label, *cells(side), f"{side['score']:.3f}"] for label, side in sides.items()]
    return table(["run", *columns.values(), "score"], lines)


def _profile(sides: Sides) -> str:
    lines = [
        [
            label,
            f"{side['seconds']:.1f}",
            *(f"{side[stage] / side['seconds']:.0%}" for stage in STAGES),
            f"{side['slowest act']:.2f}",
        ]
        for label, side in sides.items()
    ]
    return table(["run", "CPU s", *STAGES, "slowest act, s"], lines)


def _pairs(sides: Sides) -> str:
    """Each side at an even place, against the next."""
    lines = []
    for label, other in zip(list(sides)[::2], list(sides)[1::2], strict=True):
        seconds, peaks = ([sides[each].get(key) for each in (label, other)] for key in ("seconds", "peak"))
        memory = " / ".join(f"{peak:.0f}" for peak in peaks if peak)
        ratio = sides[label]["seconds"] / sides[other]["seconds"]
        lines.append([label, other, " / ".join(f"{each:.1f}" for each in seconds), f"{ratio:.2f}", memory])
    return table(["run", "against", "CPU s", "ratio", "peak MB"], lines)


_SECTIONS: dict[str, tuple[Callable[[Sides], str], list[str]]] = {
    "release": (_pairs, [key for problem in _EPISODES for key in (problem, f"released {problem}")]),
    "rivals": (_pairs, ["fishing", "tuned DQN", "tariff", "tuned PPO", "replay", "LightGBM"]),
    "spaces": (_pairs, [*SPACES]),
    "endless": (_pairs, ["late", "early"]),
    "environments": (_step_rates, ["steps"]),
    "training": (_costs, ["trained", "blind", "subsolver"]),
    "refitting": (_costs, ["blind", "refitted"]),
    "length": (partial(_costs, memory=True), ["blind", "long"]),
    "width": (partial(_costs, memory=True), ["blind", "wide"]),
    "profile": (_profile, ["blind", "subsolver"]),
}


def _runs(days: int, episodes: int) -> dict[str, tuple[str, TrialFunction]]:
    """Each run's label, and its function of a seed."""
    runs: dict[str, tuple[str, TrialFunction]] = {name: (name, partial(time_first_act, spaces=name)) for name in SPACES}
    for problem, label in _EPISODES.items():
        episode = partial(time_episode, problem=problem)
        episode = partial(episode, days=days) if problem == "fishing" else episode
        runs[problem] = label, episode
        runs[f"released {problem}"] = f"{problem} at {_FIRST_RELEASE}", partial(episode, commit=_FIRST_RELEASE)
    tuned = partial(time_tuned, episodes=episodes)
    return runs | {
        "tuned DQN": ("training the tuned DQN", partial(tuned, algorithm="DQN", problem="fishing", days=days)),
        "tuned PPO": ("training the tuned PPO", partial(tuned, algorithm="PPO", problem="tariff")),
        "replay": (f"the replay of {_STORE}", partial(play_orders, _STORE)),
        "LightGBM": ("LightGBM's", partial(play_lightgbm, _STORE)),
        "late": ("the last 1,000 of 100,000 steps", partial(time_last_steps, steps=100_000)),
        "early": ("the second 1,000", partial(time_last_steps, steps=2000)),
        "steps": ("environments", time_steps),
        "blind": (f"blind, {days:,} days", partial(time_agent, days=days)),
        "subsolver": ("declared, DQN as the subsolver", partial(time_agent, days=days, with_dqn=True)),
        "trained": (f"DQN trained for {episodes} episodes", partial(time_training, days=days, episodes=episodes)),
        "refitted": ("blind, refitted at every step", partial(time_refitting, days=days)),
        "long": (f"blind, {10 * days:,} days", partial(time_agent, days=10 * days)),
        "wide": ("blind, 20 species", partial(time_agent, days=days, species=20)),
    }


def _means(runs: Sequence[Values]) -> Values:
    """But the slowest act is the slowest of all."""
    return {key: (max if key == "slowest act" else fmean)([run[key] for run in runs]) for key in runs[0]}


def main(arguments: Sequence[str] | None = None) -> None:
    parser = parser_for("speed", __doc__, _SECTIONS)
    parser.add_argument("--seeds", type=at_least(1), default=1, metavar="N", help="default: 1")
    parser.add_argument("--jobs", type=at_least(1), default=1, metavar="N", help="default: 1, the most accurate")
    parser.add_argument("--days", type=at_least(1), default=365, metavar="N", help="an episode's length (default: 365)")
    parser.add_argument("--episodes", type=at_least(1), default=200, metavar="N", help="of training (default: 200)")
    options = parser.parse_args(arguments)
    sections = {name: _SECTIONS[name] for name in pick(parser, _SECTIONS, options.only)}
    runs, seeds = _runs(options.days, options.episodes), range(options.first_seed, options.first_seed + options.seeds)
    needed = dict.fromkeys(key for _, keys in sections.values() for key in keys)
    failed = False
    # A process that is spawned from this one would inherit its peak memory.
    pool = ProcessPoolExecutor(options.jobs, get_context("forkserver"), max_tasks_per_child=1)
    try:
        futures = {key: [pool.submit(runs[key][1], seed) for seed in seeds] for key in needed}
        for name, (describe, keys) in sections.items():
            try:
                text = describe({runs[key][0]: _means([future.result() for future in futures[key]]) for key in keys})
            except Exception:
                failed, text = True, f"FAILED\n\n```\n{traceback.format_exc()}```"
            print(f"## {name}\n\n{text}\n", flush=True)
    finally:
        pool.shutdown(cancel_futures=True)
    if failed:
        sys.exit(1)
