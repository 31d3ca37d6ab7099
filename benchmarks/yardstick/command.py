"""Run the working tree's agent, or a factory, against a commit's, on the same problems with the same luck."""

import re
import shlex
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from joblib import cpu_count

from benchmarks.harness.provenance import ROOT
from benchmarks.yardstick.cases import FIRST_TUNING_SEED, Case, choose
from benchmarks.yardstick.publish import publish
from benchmarks.yardstick.replay import replay
from benchmarks.yardstick.report import Pair, report
from benchmarks.yardstick.runs import MODES, Runner, Task
from benchmarks.yardstick.sides import Repository

_COMMAND = "python -m benchmarks compare"


def main(arguments: Sequence[str] | None = None, root: Path = ROOT) -> None:
    parser = _parser()
    options = parser.parse_args(arguments)
    try:
        cases, modes = _chosen(options)
        repository = Repository(root)
        commit = repository.commit(options.revision)
        sides = {"new": repository.working_side(options.agent), "old": repository.side_at(commit)}
    except ValueError as error:
        parser.error(str(error))

    def replay_command(task: Task) -> str:
        flags = (["--agent", options.agent] if options.agent else []) + ["--report"] * (options.size == "report")
        return (
            f"{_COMMAND} {shlex.join([commit, *flags, '--replay', f'{task.case.name}:{task.case.seed}:{task.mode}'])}"
        )

    print(f"new is {options.agent or 'the working tree'}, and old is {commit}.\n", flush=True)
    runner = Runner(repository.cache / "results", options.jobs)
    try:
        tasks, broken = runner.tasks(cases, modes, sides["old"])
        if tasks and options.replay:
            print(replay(tasks[0], sides, root / "plots" / f"{re.sub('[/:]', '-', options.replay)}.png"))
        elif tasks:
            runs = [runner.runs(tasks, side, name, options.retime) for name, side in sides.items()]
            runs.append(runner.runs(tasks, repository.ridge_side(), "ridge"))
            pairs = [Pair(*parts) for parts in zip(tasks, *runs, strict=True)]
            print(report(pairs, replay_command))
            if options.publish and not broken:
                seeds = f" --seeds {options.seeds}" if options.seeds else ""
                only = " ".join([" --only", *options.only]) if options.only else ""
                publish(pairs, f"{_COMMAND} {commit} --report{seeds}{only}", root)
    except KeyboardInterrupt:
        sys.exit("Stopped. The finished runs are stored, and the same command goes on from there.")
    if broken:
        causes = [f"Problems of {name} are left out:\n{crash.trace}" for name, crash in broken.items()]
        sys.exit("\n".join(causes + ["Nothing is published."] * options.publish))
    if not tasks:
        sys.exit("These problems have no reward that could be told. Run them blind.")


def _chosen(options: Namespace) -> tuple[list[Case], Sequence[str]]:
    if options.publish and (options.size != "report" or options.mode or options.agent or options.replay):
        raise ValueError("Only the working tree's report is published. Give --report, and at most --seeds and --only.")
    if options.replay is None:
        return choose(options.size, options.only, options.seeds), [options.mode] if options.mode else MODES
    if not (found := re.fullmatch(r"(.+):(\d{1,6}):(told|blind)", options.replay)):
        raise ValueError(f"--replay takes FAMILY:SEED:MODE, such as generated/rooms:1000:told, not {options.replay!r}.")
    if (int(found[2]) < FIRST_TUNING_SEED) != (options.size == "report"):
        raise ValueError(f"Seeds below {FIRST_TUNING_SEED} go with --report, and the others without it.")
    cases = choose(options.size, [found[1]], seeds=1)
    if len(cases) > 1:
        raise ValueError(f"--replay takes one family. Choose from: {', '.join(case.name for case in cases)}.")
    return [replace(cases[0], seed=int(found[2]))], [found[3]]


def _parser() -> ArgumentParser:
    parser = ArgumentParser(_COMMAND, description=__doc__)
    parser.add_argument("revision", nargs="?", default="HEAD", metavar="REV", help="the commit (default: HEAD)")
    parser.add_argument(
        "--agent", metavar="MODULE:FACTORY", help="in place of the working tree's; called as OnDemandAgent is"
    )
    size, mode = parser.add_mutually_exclusive_group(), parser.add_mutually_exclusive_group()
    size.add_argument("--full", dest="size", action="store_const", const="full", help="about six times the runs")
    size.add_argument(
        "--report",
        dest="size",
        action="store_const",
        const="report",
        help="seeds from 0 and the held-out problems: never tune on them",
    )
    for name in MODES:
        mode.add_argument(f"--{name}", dest="mode", action="store_const", const=name, help=f"only the {name} runs")
    parser.add_argument("--only", nargs="+", default=[], metavar="NAME", help="groups or families")
    parser.add_argument("--seeds", type=_count, metavar="N", help="how many for each family")
    parser.add_argument(
        "--jobs", type=_count, default=cpu_count(), metavar="N", help="processes (default: one for each core)"
    )
    parser.add_argument("--retime", action="store_true", help="run both sides anew, for a CPU ratio within one run")
    parser.add_argument("--replay", metavar="FAMILY:SEED:MODE", help="play one problem again, and plot it in plots/")
    parser.add_argument("--publish", action="store_true", help="with --report: write it to docs/results.md")
    parser.set_defaults(size="plain")
    return parser


def _count(text: str) -> int:
    if not text.isdecimal() or not 1 <= int(text) <= FIRST_TUNING_SEED:  # Or the report would reach tuning seeds.
        raise ArgumentTypeError(f"give a whole number from 1 to {FIRST_TUNING_SEED}, not {text!r}")
    return int(text)
