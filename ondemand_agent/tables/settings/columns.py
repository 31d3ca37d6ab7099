"""What the settings say of single columns: their names, a decision's limits, and an outcome's inputs."""

from dataclasses import dataclass

from ondemand_agent.tables import limits
from ondemand_agent.tables.errors import TableError
from ondemand_agent.tables.settings.formulas import Formula, Ref
from ondemand_agent.tables.settings.keys import Decide, Settings
from ondemand_agent.tables.words import code, folded


@dataclass(frozen=True)
class Decision:
    """A quantity from `low` to `high`, or one of some `choices`, which are keyed by the numbers that stand for them."""

    low: Formula | None
    high: Formula | None
    step: Formula | None
    choices: dict[float, float | str]
    max_change: float | None
    usual: Formula | None

    @property
    def bounds(self) -> list[Formula]:
        return [formula for formula in (self.low, self.high, self.step) if formula]

    @property
    def words(self) -> list[str]:
        return [choice for choice in self.choices.values() if isinstance(choice, str)]


@dataclass(frozen=True)
class Outcome:
    inputs: tuple[Ref, ...]
    cap: Formula | None
    directions: dict[Ref, int]  # 1 where it is said to rise with an input, and -1 to fall.

    @property
    def refs(self) -> tuple[Ref, ...]:
        return self.inputs + (self.cap.refs if self.cap else ())


def read_decision(name: str, keys: Decide) -> Decision:
    def formula(key: str) -> Formula | None:
        return None if (text := getattr(keys, key)) is None else Formula(f"decide.{name}.{key}", text)

    if keys.choices is None:
        if keys.min is None or keys.max is None:
            missing = " and ".join(key for key in ("min", "max") if getattr(keys, key) is None)
            raise TableError(f"decide.{name} needs its {missing}, or else a list of choices.")
        return Decision(formula("min"), formula("max"), formula("step"), {}, keys.max_change, formula("usual"))
    if extra := [key for key in ("min", "max", "step") if getattr(keys, key) is not None]:
        raise TableError(f"decide.{name} has both choices and {extra[0]}. Remove one of them.")
    choices = dict(zip(as_numbers(keys.choices), keys.choices, strict=True))
    if len(choices) < len(keys.choices) or len(set(map(type, keys.choices))) > 1:
        raise TableError(f"decide.{name}.choices must all differ, and be all numbers or all text.")
    if keys.max_change and isinstance(keys.choices[0], str):
        raise TableError(f"decide.{name} has max_change, but text has no distances. Remove it, or use require.")
    bare = keys.usual is not None and code(keys.usual) in choices
    usual = Formula(f"decide.{name}.usual", f"'{keys.usual}'") if bare else formula("usual")
    return Decision(None, None, None, choices, keys.max_change, usual)


def as_numbers(values: float | str | list[float | str]) -> list[float]:
    listed = values if isinstance(values, list) else [values]
    return [code(value) if isinstance(value, str) else value for value in listed]


def spellings(settings: Settings) -> dict[str, str]:
    if not settings.decide:
        raise TableError("There is nothing to decide. Add a heading such as [decide.ordered], with its min and max.")
    if not settings.learn and (settings.transactions or settings.missing):
        raise TableError("Sales need a heading for what is sold, such as [learn.sold]. Add one.")
    given = [name for name in settings.given if folded(name) not in map(folded, settings.item)]
    roles = {"date": [settings.date], "item": settings.item, "given": given}
    roles |= {"decide": list(settings.decide), "learn": list(settings.learn), "compute": list(settings.compute)}
    limits.check(sum(map(len, roles.values())), limits.NAMES, "The file", "columns with a role", "Leave some out.")
    seen: dict[str, tuple[str, str]] = {}
    for role, names in roles.items():
        for name in names:
            if not folded(name):
                raise TableError(f"{role} has an empty name. Name a column of the table.")
            if folded(name) in seen:
                raise TableError(f"{name} is under both {seen[folded(name)][0]} and {role}. Give it one role, once.")
            seen[folded(name)] = role, name
    columns = output_columns(settings)
    if repeated := [name for name in columns if columns.count(name) > 1]:
        raise TableError(f"The advice would have two columns named {repeated[0]}. Rename that column of the table.")
    return {key: name for key, (_, name) in seen.items()}


def reported(settings: Settings) -> list[str]:
    """The computed columns that the output has: all, unless another column has one of their names there."""
    taken = {settings.date, *settings.item, *settings.decide, "objective_mean"}
    return [name for name in settings.compute if taken.isdisjoint(f"{name}_{end}" for end in ("mean", "low", "high"))]


def output_columns(settings: Settings) -> list[str]:
    forecast = [*settings.learn, *reported(settings), "objective"]
    return [
        settings.date,
        *settings.item,
        *settings.decide,
        *(f"{name}_{end}" for name in settings.decide for end in ("low", "high")),
        *(f"{name}_{part}" for name in forecast for part in ("mean", "low", "high")),
        "kind",
        "why",
        "attention",
    ]
