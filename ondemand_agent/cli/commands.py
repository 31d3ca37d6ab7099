"""The command's arguments and help, and the order in which it works."""

import secrets
import sys
from contextlib import redirect_stdout
from importlib.metadata import version
from pathlib import Path
from typing import Annotated

import typer

from ondemand_agent.agent import OnDemandAgent
from ondemand_agent.cli import method, tables
from ondemand_agent.cli.environment import Problem, make_problem
from ondemand_agent.cli.figure import FORMATS, check_destination, save_episode
from ondemand_agent.cli.messages import plain_messages, show, tell
from ondemand_agent.cli.predictions import PredictionLog
from ondemand_agent.cli.report import Report
from ondemand_agent.cli.settings import parse_settings
from ondemand_agent.episode import run_episode

_INTERRUPTED = 130  # What shells report for Ctrl-C.
_DRAWN_SEEDS = 10**6  # Short enough to type again.
_EXAMPLES = """\b
Examples:
  ondemand run OnDemandFishing-v0 --set days=75 --plot episode.png
  ondemand run OnDemandFishing-v0 --paper --seed 0 --json
  ondemand run Pendulum-v1 --subsolver SAC --steps 100
  ondemand run my_module:MyShop-v0 --steps 50
"""
_TABLE_EXAMPLES = """\
  ondemand init shop.csv
  ondemand advise shop.toml --report advice.html
  ondemand replay shop.toml
"""

app = typer.Typer(add_completion=False, no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False)


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"ondemand {version('ondemand')}")
        raise typer.Exit


@app.callback(epilog=_EXAMPLES + _TABLE_EXAMPLES)
def main(
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """Decisions that get one episode: no simulator, no reset, and every step counts."""


for _command in (tables.init, tables.advise, tables.replay):
    app.command()(_command)


@app.command(epilog=_EXAMPLES)
def run(
    env_id: Annotated[
        str, typer.Argument(metavar="ENV_ID", help="A registered Gymnasium id, or MODULE:ID to import MODULE first.")
    ],
    subsolver: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help=f"What solves the learned model, in any case: {', '.join(method.SUBSOLVER_NAMES)}. "
            "By default planner, or DQN with --paper.",
        ),
    ] = None,
    paper: Annotated[
        bool,
        typer.Option(
            "--paper",
            help="Use the paper's method: warped multisets, epsilon-greedy exploration, ever rarer replanning, "
            "DQN, and the environment's reward function if it has one.",
        ),
    ] = False,
    known_reward: Annotated[
        bool, typer.Option("--known-reward", help="Give the agent env.unwrapped.reward instead of learning it.")
    ] = False,
    settings: Annotated[
        list[str] | None,
        typer.Option(
            "--set",
            metavar="KEY=VALUE",
            help="A keyword for the environment; repeat it for more. VALUE is a Python literal, true, false, "
            "none or inf, or else text.",
        ),
    ] = None,
    steps: Annotated[
        int | None,
        typer.Option(
            metavar="N", min=1, help="Play at most N steps, in place of any time limit. By default the whole episode."
        ),
    ] = None,
    seed: Annotated[
        int | None,
        typer.Option(metavar="N", min=0, help="Seed the environment and the agent. By default one is drawn and shown."),
    ] = None,
    plot: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help=f"Draw the actions, rewards and model error to FILE ({', '.join(FORMATS)})."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as one JSON object.")] = False,
) -> None:
    """Play one episode of an environment, learning as it goes.

    Prints the return, beside those of the oracle, the best constant action and random play where they are
    known. Ctrl-C stops early and reports the steps so far.
    """
    seed = secrets.randbelow(_DRAWN_SEEDS) if seed is None else seed
    with plain_messages():
        # Whatever an environment prints must not get into the result.
        with redirect_stdout(sys.stderr):
            name = method.subsolver_name(subsolver, paper)
            keywords = parse_settings(settings or [])
            destination = None if plot is None else check_destination(plot)
            problem = make_problem(env_id, keywords, steps)
            with problem.env:
                reward = method.known_reward(problem, known_reward, paper)
                agent = method.build_agent(problem, name, paper, reward, seed)
                log = PredictionLog(problem.env, agent)
                interrupted = _play(agent, problem if plot is None else problem._replace(env=log), seed, steps)
                report = Report.of(problem, agent.steps, name, paper, reward is not None, seed, interrupted)
        show(report.json() if as_json else report.text())
        if destination is not None and report.steps:
            save_episode(destination, report, agent, log.errors())
            tell(f"The plot is in {plot}.")
    if interrupted:
        raise typer.Exit(_INTERRUPTED)


def _play(agent: OnDemandAgent, problem: Problem, seed: int, steps: int | None) -> bool:
    """Play the episode, and tell whether Ctrl-C cut it short."""
    if problem.horizon is None:
        tell(f"{problem.id} has no known length, so it runs until it ends. Bound it with --steps N, or press Ctrl-C.")
    elif steps is not None and steps > problem.horizon:
        tell(f"{problem.id} ends after {problem.horizon} steps, before the {steps} that --steps allows.")
    try:
        run_episode(agent, problem.env, seed=seed, progress=sys.stderr.isatty())
    except KeyboardInterrupt:
        return True
    return False
