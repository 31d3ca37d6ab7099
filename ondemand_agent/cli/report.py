"""The result of a run, for a person or for a program."""

import json
from dataclasses import asdict, dataclass
from typing import Self

from ondemand_agent.cli.environment import Problem
from ondemand_agent.data.step import Step
from ondemand_agent.episode import Episode
from ondemand_envs import reference_returns


@dataclass(frozen=True)
class Report:
    """Its fields are the keys of `--json`."""

    env_id: str
    subsolver: str
    paper: bool
    known_reward: bool
    seed: int
    steps: int
    total_reward: float
    interrupted: bool
    references: dict[str, float] | None

    @classmethod
    def of(
        cls,
        problem: Problem,
        steps: tuple[Step, ...],
        subsolver: str,
        paper: bool,
        known_reward: bool,
        seed: int,
        interrupted: bool,
    ) -> Self:
        total, references = Episode(steps).total_reward, _references(problem, len(steps))
        return cls(problem.id, subsolver, paper, known_reward, seed, len(steps), total, interrupted, references)

    @property
    def method(self) -> str:
        """How the episode was played, in a few words."""
        solver = f"the paper's method with {self.subsolver}" if self.paper else self.subsolver
        return f"{solver}, {'known' if self.known_reward else 'learned'} reward, seed {self.seed}"

    def json(self) -> str:
        return json.dumps(asdict(self))

    def text(self) -> str:
        played = f"{'interrupted after ' if self.interrupted else ''}{self.steps} step{'s' * (self.steps != 1)}"
        returns = {"return": self.total_reward, **(self.references or {})}
        oracle = returns.get("oracle", 0)
        lines = [f"{self.env_id}: {played} ({self.method})"]
        for name, value in returns.items():
            share = f"{value / oracle:8.1%} of the oracle" if oracle > 0 and name != "oracle" else ""
            lines.append(f"  {name.replace('_', ' '):<14}{amount(value):>12}{share}")
        return "\n".join(lines)


def amount(value: float) -> str:
    """A return, with enough digits whatever its scale."""
    return f"{value:,.1f}" if abs(value) >= 100 else f"{value:.4g}"


def _references(problem: Problem, played: int) -> dict[str, float] | None:
    """The returns to compare with, which exist only for some problems, and only for their whole length."""
    if played != problem.length:
        return None
    try:
        return {name: float(value) for name, value in asdict(reference_returns(problem.env)).items()}
    except (TypeError, ValueError):
        return None
