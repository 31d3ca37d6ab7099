"""The settings as one decision problem: each column's role, the formulas, and what depends on what."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from graphlib import CycleError, TopologicalSorter

from ondemand_agent.spelling import suggestion
from ondemand_agent.tables import limits
from ondemand_agent.tables.errors import TableError
from ondemand_agent.tables.settings.formulas import Formula, Ref
from ondemand_agent.tables.settings.keys import Decide, Learn, Settings, Source, load
from ondemand_agent.tables.words import code, folded

CALENDAR = ("hour", "weekday")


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

    @property
    def refs(self) -> tuple[Ref, ...]:
        return self.inputs + (self.cap.refs if self.cap else ())


class Roles:
    """All names are folded, and `spelling` has them as the settings do."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.spelling = _spellings(settings)
        self.date, self.items = folded(settings.date), list(map(folded, settings.item))
        self.given = list(map(folded, settings.given))
        self.calendar = [name for name in CALENDAR if name not in self.spelling]
        self.known_ahead = {*self._listed("known_ahead", settings.known_ahead, self.given), *self.calendar}
        if (settings.maximize is None) == (settings.minimize is None):
            raise TableError('Give either maximize or minimize, as in maximize = "3 * sold - ordered".')
        self.sign = 1 if settings.minimize is None else -1
        self.objective = Formula(
            "maximize" if self.sign > 0 else "minimize", settings.maximize or settings.minimize or ""
        )
        self.decisions = {folded(name): _decision(name, keys) for name, keys in settings.decide.items()}
        self.outcomes = {folded(name): self._outcome(name, keys) for name, keys in settings.learn.items()}
        self.computed = _in_order({folded(k): Formula(f"compute.{k}", text) for k, text in settings.compute.items()})
        self.conditions = [Formula("require", text) for text in settings.require]
        self._check_order()
        named = {ref.name for ref in self.refs}
        self.given += [name for name in self.items if name in named and name not in self.given]
        starts = self._listed("start", settings.start, [*self.given, *self.made])
        self.start = {name: _numbers(value) for name, value in zip(starts, settings.start.values(), strict=True)}
        for name in self.decisions:
            self._check_decidable(name)

    @property
    def made(self) -> list[str]:
        """The columns that a period makes, in the order in which it does."""
        return [*self.decisions, *self.outcomes, *self.computed]

    @property
    def formulas(self) -> Iterator[Formula]:
        yield from [self.objective, *self.computed.values(), *self.conditions]
        yield from (outcome.cap for outcome in self.outcomes.values() if outcome.cap)
        for decision in self.decisions.values():
            yield from filter(None, [*decision.bounds, decision.usual])

    @cached_property
    def inputs(self) -> list[Ref]:
        """What the outcomes are learned from."""
        return list(dict.fromkeys(ref for outcome in self.outcomes.values() for ref in outcome.inputs))

    @cached_property
    def refs(self) -> set[Ref]:
        return {*self.inputs, *(ref for formula in self.formulas for ref in formula.refs)}

    @cached_property
    def levers(self) -> list[str]:
        """The decisions whose effect is learned."""
        causes = {ref.name for ref in self.behind(self.inputs, caps=False)}
        return [name for name in self.decisions if name in causes]

    @cached_property
    def needed(self) -> set[Ref]:
        """What the formulas of a plan read. Unlike a model's inputs, these cannot be left unknown."""
        formulas = [self.objective, *self.conditions, *(own.cap for own in self.outcomes.values() if own.cap)]
        return self.behind((ref for formula in formulas for ref in formula.refs), learned=False)

    @cached_property
    def lags(self) -> dict[str, int]:
        """How many earlier values of each column that we make a plan must carry."""
        refs = self.needed | self.behind(self.inputs)
        return {name: lag for name in self.made if (lag := max((r.lag for r in refs if r.name == name), default=0))}

    @cached_property
    def has_state(self) -> bool:
        """Whether a decision touches later periods."""
        # That more was sold because more was ordered is no cause of later demand.
        causes = self.behind(ref for ref in self.needed if ref.lag)
        causes |= self.behind((ref for ref in self.behind(self.inputs, caps=False) if ref.lag), caps=False)
        return any(ref.name in self.decisions for ref in causes)

    @cached_property
    def levels(self) -> list[str]:
        """The outcomes that carry over a closed period, as a temperature does and sales do not."""
        flows = {ref.name for name, formula in self.computed.items() if name in self.lags for ref in formula.refs}
        lasting = (name for name, outcome in self.outcomes.items() if Ref(name, 1) in outcome.inputs)
        return [name for name in lasting if name not in flows and not self.outcomes[name].cap]

    @property
    def has_usual(self) -> bool:
        return any(decision.usual for decision in self.decisions.values())

    def behind(self, refs: Iterable[Ref], caps: bool = True, learned: bool = True) -> set[Ref]:
        """These, and all that they are computed from, learned from or capped by."""
        found, pending = set(), list(refs)
        while pending:
            if (ref := pending.pop()) not in found:
                found.add(ref)
                if source := self.computed.get(ref.name):
                    pending += source.refs
                elif learned and (outcome := self.outcomes.get(ref.name)):
                    pending += outcome.refs if caps else outcome.inputs
        return found

    def check_text(self, columns: Collection[str]) -> None:
        """Refuse formulas that take text for a number, given the `columns` of the table that hold text."""
        words = {name: decision.words for name, decision in self.decisions.items() if decision.words}
        gives = {self.decisions[name].usual: choices for name, choices in words.items()}
        for formula in self.formulas:
            formula.check_text({**dict.fromkeys(columns, ()), **words}, gives.get(formula, ()))

    def _listed(self, key: str, names: Iterable[str], known: Collection[str]) -> list[str]:
        for name in names:
            if folded(name) not in known:
                raise self._unknown(f"{key} names {name}", name, known)
        return list(map(folded, names))

    def _unknown(self, subject: str, name: str, known: Collection[str]) -> TableError:
        guess = suggestion(name, [self.spelling.get(each, each) for each in known])
        return TableError(f"{subject}, which has no such role. {guess}If it is known before deciding, add it to given.")

    def _outcome(self, name: str, keys: Learn) -> Outcome:
        inputs = []
        for text in self.settings.given if keys.inputs is None else keys.inputs:
            plain = folded(text) in self.spelling
            formula = None if plain else Formula(f"learn.{name}.from", text)
            if (ref := Ref(folded(text)) if formula is None else formula.lone_ref) is None:
                raise TableError(f"learn.{name}.from has {text}. List columns there, such as price or sold[-7].")
            if ref.name != self.date and ref not in map(Ref, self.calendar):  # These are inputs unasked.
                inputs.append(ref)
        cap = None if keys.at_most is None else Formula(f"learn.{name}.at_most", keys.at_most)
        return Outcome(tuple(dict.fromkeys(inputs)), cap)

    def _check_order(self) -> None:
        """A row is given, decided, learned and computed, in that order, and nothing may use what comes after it."""
        given = [*self.given, *self.items, *self.calendar]

        def check(key: str, refs: Iterable[Ref], present: Collection[str]) -> None:
            for name, lag in refs:
                if name not in given and name not in self.made:
                    raise self._unknown(f"{key} names {self.spelling.get(name, name)}", name, [*given, *self.made])
                if not lag and name not in given and name not in present:
                    spelled = self.spelling[name]
                    raise TableError(
                        f"{key} names {spelled}, which is not known by then. For the one before, write {spelled}[-1]."
                    )

        for formula in [self.objective, *self.computed.values()]:
            check(formula.key, formula.refs, self.made)
        for formula in self.conditions:
            check(formula.key, formula.refs, self.decisions)
        for name, outcome in self.outcomes.items():
            check(f"learn.{self.spelling[name]}", outcome.refs, self.decisions)
        for index, decision in enumerate(self.decisions.values()):
            for formula in decision.bounds:
                if any(ref.name in self.made for ref in formula.refs):
                    raise formula.error("may name only given columns. Put any other condition in require.")
                check(formula.key, formula.refs, ())
            if decision.usual:
                check(decision.usual.key, decision.usual.refs, list(self.decisions)[:index])

    def _check_decidable(self, name: str) -> None:
        spelled, decision = self.spelling[name], self.decisions[name]
        degrees = {name: 1}
        for _ in range(2 * len(self.computed) + 1):  # A column may be computed from earlier rows of a later one.
            degrees |= {column: formula.degree(degrees) for column, formula in self.computed.items()}
        causes = [*(ref for outcome in self.outcomes.values() for ref in outcome.refs)]
        causes += [ref for formula in self.conditions for ref in formula.refs if len(formula.refs) > 1]
        degree = self.objective.degree(degrees)
        if not any(degrees.get(ref.name) for ref in causes) and degree <= (not decision.choices):
            effect = "its min or its max is always best" if degree else "it has no effect"
            outcome = self.spelling[next(iter(self.outcomes))]
            raise TableError(
                f"No outcome depends on {spelled}, so {effect}."
                f' If it moves {outcome}, as a price does, add it under [learn.{outcome}]: from = ["{spelled}"].'
                f' If it only caps {outcome}, as an order does, write at_most = "{spelled}" there.'
            )


def read_roles(source: Source) -> Roles:
    """The roles that a settings file or a dict states. An error names the file."""
    try:
        return Roles(load(source))
    except TableError as error:
        raise error if isinstance(source, Mapping) else TableError(f"{source}: {error}") from None


def _spellings(settings: Settings) -> dict[str, str]:
    if not settings.decide:
        raise TableError("There is nothing to decide. Add a heading such as [decide.ordered], with its min and max.")
    if not settings.learn:
        raise TableError("There is nothing to learn. Add a heading for what is seen afterwards, such as [learn.sold].")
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


def output_columns(settings: Settings) -> list[str]:
    return [
        settings.date,
        *settings.item,
        *settings.decide,
        *(f"{name}_{end}" for name in settings.decide for end in ("low", "high")),
        *(f"{name}_{part}" for name in [*settings.learn, "objective"] for part in ("mean", "low", "high")),
        "kind",
        "why",
    ]


def _decision(name: str, keys: Decide) -> Decision:
    def formula(key: str) -> Formula | None:
        return None if (text := getattr(keys, key)) is None else Formula(f"decide.{name}.{key}", text)

    if keys.choices is None:
        if keys.min is None or keys.max is None:
            missing = " and ".join(key for key in ("min", "max") if getattr(keys, key) is None)
            raise TableError(f"decide.{name} needs its {missing}, or else a list of choices.")
        return Decision(formula("min"), formula("max"), formula("step"), {}, keys.max_change, formula("usual"))
    if extra := [key for key in ("min", "max", "step") if getattr(keys, key) is not None]:
        raise TableError(f"decide.{name} has both choices and {extra[0]}. Remove one of them.")
    choices = dict(zip(_numbers(keys.choices), keys.choices, strict=True))
    if len(choices) < len(keys.choices) or len(set(map(type, keys.choices))) > 1:
        raise TableError(f"decide.{name}.choices must all differ, and be all numbers or all text.")
    if keys.max_change and isinstance(keys.choices[0], str):
        raise TableError(f"decide.{name} has max_change, but text has no distances. Remove it, or use require.")
    bare = keys.usual is not None and code(keys.usual) in choices
    usual = Formula(f"decide.{name}.usual", f"'{keys.usual}'") if bare else formula("usual")
    return Decision(None, None, None, choices, keys.max_change, usual)


def _numbers(values: float | str | list[float | str]) -> list[float]:
    listed = values if isinstance(values, list) else [values]
    return [code(value) if isinstance(value, str) else value for value in listed]


def _in_order(formulas: dict[str, Formula]) -> dict[str, Formula]:
    """Each after those that it needs from the same row."""
    needs = {
        name: [r.name for r in formula.refs if not r.lag and r.name in formulas] for name, formula in formulas.items()
    }
    try:
        return {name: formulas[name] for name in TopologicalSorter(needs).static_order()}
    except CycleError as error:
        name = error.args[1][0]
        raise formulas[name].error(f"needs itself. For the period before, write {name}[-1].") from None
