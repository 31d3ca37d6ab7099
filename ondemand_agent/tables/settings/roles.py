"""The settings as one decision problem: each column's role, the formulas, and what depends on what."""

from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from typing import Any

import numpy as np

from ondemand_agent.spelling import suggestion
from ondemand_agent.tables.errors import TableError
from ondemand_agent.tables.settings.budgets import is_budget, read_budget
from ondemand_agent.tables.settings.columns import Outcome, as_numbers, read_decision, spellings
from ondemand_agent.tables.settings.formulas import CURVED, Formula, Ref
from ondemand_agent.tables.settings.keys import HOLIDAYS, Learn, Settings
from ondemand_agent.tables.words import FLAGS, folded

CALENDAR = ("hour", "weekday")


class Roles:
    """All names are folded, and `spelling` has them as the settings do."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.spelling = spellings(settings)
        self.date, self.items = folded(settings.date), list(map(folded, settings.item))
        self.given = list(map(folded, settings.given))
        taken = self.spelling.keys() - self.given
        self.holidays = [name for name in HOLIDAYS if settings.holidays and name not in taken]
        self._add_given(self.holidays)
        self.calendar = [name for name in CALENDAR if name not in self.spelling]
        self.known_ahead = {*self._listed("known_ahead", settings.known_ahead, self.given), *self.calendar}
        self.known_ahead.update(self.holidays)
        if (settings.maximize is None) == (settings.minimize is None):
            raise TableError('Give either maximize or minimize, as in maximize = "3 * sold - ordered".')
        self.sign = 1 if settings.minimize is None else -1
        self.objective = Formula(
            "maximize" if self.sign > 0 else "minimize", settings.maximize or settings.minimize or ""
        )
        self.decisions = {folded(name): read_decision(name, keys) for name, keys in settings.decide.items()}
        self.outcomes = {folded(name): self._outcome(name, keys) for name, keys in settings.learn.items()}
        self.computed = _in_order({folded(k): Formula(f"compute.{k}", text) for k, text in settings.compute.items()})
        required = [Formula("require", text) for text in settings.require if not is_budget(text)]
        # Those on what is not yet known can be met only by chance.
        self.service_levels = [own for own in required if not {*map(Ref, self.uncertain)}.isdisjoint(own.refs)]
        self.conditions = [own for own in required if own not in self.service_levels]
        self.budgets = [read_budget(text) for text in settings.require if is_budget(text)]
        named = {ref.name for ref in self.refs}
        self._add_given(name for name in self.items if name in named)
        # With a table of items, what formulas name and nothing explains is sought there.
        self.sought = sorted(named - {*self.spelling, *self.calendar}) if settings.items is not None else []
        self._add_given(self.sought)
        starts = self._listed("start", settings.start, [*self.given, *self.made])
        self.start = {name: as_numbers(value) for name, value in zip(starts, settings.start.values(), strict=True)}

    @property
    def made(self) -> list[str]:
        """The columns that a period makes, in the order in which it does."""
        return [*self.decisions, *self.outcomes, *self.computed]

    @property
    def traces(self) -> list[str]:
        """The columns in which a value shows that its period is past."""
        return list(self.outcomes) or self.made

    @cached_property
    def uncertain(self) -> set[str]:
        """The outcomes, and what is computed from those of the same row."""
        names = set(self.outcomes)
        for name, formula in self.computed.items():
            names |= {name for ref in formula.refs if ref.name in names and not ref.lag}
        return names

    @cached_property
    def tested(self) -> set[Ref]:
        """The outcomes that the objective or a computed column compares, or takes for a condition."""
        refs = {ref for formula in [self.objective, *self.computed.values()] for ref in formula.tested}
        for name, formula in reversed(self.computed.items()):
            refs |= {ref for ref in formula.refs if not ref.lag and Ref(name) in refs}
        return {ref for ref in refs if ref.name in self.outcomes}

    def curves(self, outcome: str) -> bool:
        """Whether the objective or a computed column is other than linear in an outcome."""
        degrees = {outcome: 1}
        for name, formula in self.computed.items():
            degrees[name] = formula.degree(degrees)
        return CURVED in (self.objective.degree(degrees), *degrees.values())

    @property
    def formulas(self) -> Iterator[Formula]:
        yield from [self.objective, *self.computed.values(), *self.conditions, *self.service_levels]
        yield from (formula for budget in self.budgets for formula in (budget.use, budget.limit))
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
    def in_formulas(self) -> set[str]:
        return {ref.name for formula in self.formulas for ref in formula.refs}

    @cached_property
    def levers(self) -> list[str]:
        """The decisions whose effect is learned."""
        causes = {ref.name for ref in self.behind(self.inputs, caps=False)}
        return [name for name in self.decisions if name in causes]

    @cached_property
    def stocked(self) -> list[str]:
        """The orders that go into a stock."""
        causes = {ref.name for ref in self.behind(ref for ref in self.needed if ref.lag)} - {*self.levers}
        return [name for name, decision in self.decisions.items() if name in causes and not decision.words]

    @cached_property
    def needed(self) -> set[Ref]:
        """What the formulas of a plan read. Unlike a model's inputs, these cannot be left unknown."""
        formulas = [self.objective, *self.conditions, *self.service_levels]
        formulas += [own.cap for own in self.outcomes.values() if own.cap]
        formulas += [budget.use for budget in self.budgets]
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

    @cached_property
    def stocks(self) -> set[str]:
        """The computed columns whose earlier values cap an outcome."""
        caps = (ref for outcome in self.outcomes.values() if outcome.cap for ref in outcome.cap.refs)
        return {ref.name for ref in self.behind(caps, learned=False) if ref.name in self.computed}

    @property
    def states(self) -> list[str]:
        """The computed columns that last from one period to the next."""
        return [name for name in self.computed if name in self.lags]

    @cached_property
    def leads(self) -> dict[str, int]:
        """The periods after which each order reaches its stock, where that is not at once."""
        refs = [ref for name in sorted(self.stocks) for ref in self.computed[name].refs if ref.name in self.stocked]
        lags = {name: min(ref.lag for ref in refs if ref.name == name) for name, _ in refs}
        return {name: lag for name, lag in lags.items() if lag}

    @cached_property
    def prices(self) -> list[tuple[str, str]]:
        """Each lever with an outcome that is learned from it, and whose every unit it makes worth more."""

        def worth(lever: str, outcome: str) -> bool:
            def read(ref: Ref) -> Any:
                if ref.name in self.computed and not ref.lag:
                    return self.computed[ref.name](read)
                # To a condition, all fractions are alike.
                amounts, other = ([0.0, 1.0], 1.0) if ref in self.tested else ([0.1, 0.2], 0.5)
                return {Ref(lever): np.array([[10.0], [20]]), Ref(outcome): np.array(amounts)}.get(ref, other)

            values = self.sign * self.objective(read) + np.zeros((2, 2))
            return bool(np.diff(np.diff(values), axis=0).item() > 1e-9 * np.abs(values).max())

        numbers = [name for name in self.levers if not self.decisions[name].words]
        pairs = ((lever, name) for name, own in self.outcomes.items() for lever in numbers if Ref(lever) in own.inputs)
        return [pair for pair in pairs if worth(*pair)]

    def directions(self, name: str) -> dict[Ref, int]:
        """1 for each input with which an outcome rises, and -1 if it falls, as by default with a price."""
        return {Ref(lever): -1 for lever, outcome in self.prices if outcome == name} | self.outcomes[name].directions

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
        for name, outcome in self.outcomes.items():
            if texts := [ref.name for ref in outcome.directions if ref.name in words or ref.name in columns]:
                spelled = self.spelling[name], self.spelling[texts[0]]
                raise TableError("{} cannot rise or fall with {}, which holds text. Leave it out.".format(*spelled))
        for formula in self.formulas:
            worded = (name for name, word in formula.compared_words if folded(word) not in FLAGS)
            if learned := [self.spelling[name] for name in worded if name in self.outcomes]:
                remedy = f"Record it as yes or no, and write {learned[0]} for yes or 1 - {learned[0]} for no."
                raise formula.error(f"compares {learned[0]} with a word, but it is learned as a number. {remedy}")
            formula.check_text({**dict.fromkeys(columns, ()), **words}, gives.get(formula, ()))

    def _add_given(self, names: Iterable[str]) -> None:
        for name in names:
            self.spelling.setdefault(name, name)
            self.given += [name] * (name not in self.given)

    def _listed(self, key: str, names: Iterable[str], known: Collection[str]) -> list[str]:
        for name in names:
            if folded(name) not in known:
                raise self.unknown(f"{key} names {name}", name, known)
        return list(map(folded, names))

    def unknown(self, subject: str, name: str, known: Collection[str]) -> TableError:
        guess = suggestion(name, [self.spelling.get(each, each) for each in known])
        return TableError(f"{subject}, which has no such role. {guess}If it is known before deciding, add it to given.")

    def _outcome(self, name: str, keys: Learn) -> Outcome:
        def column(key: str, text: str) -> Ref:
            ref = Ref(folded(text)) if folded(text) in self.spelling else Formula(f"learn.{name}.{key}", text).lone_ref
            if ref is None:
                raise TableError(f"learn.{name}.{key} has {text}. List columns there, such as price or sold[-7].")
            return ref

        texts = [*(self.settings.given if keys.inputs is None else keys.inputs), *self.holidays]
        listed = (column("from", text) for text in texts)
        # The date and the calendar are inputs unasked.
        inputs = [ref for ref in listed if ref.name != self.date and ref not in map(Ref, self.calendar)]
        directions: dict[Ref, int] = {}
        for key, sign in (("rises_with", 1), ("falls_with", -1)):
            for text in getattr(keys, key):
                if (ref := column(key, text)) not in inputs:
                    guess = suggestion(text, map(str, inputs))
                    raise TableError(f"learn.{name}.{key} names {text}, which is not in its from. {guess}Add it there.")
                if directions.setdefault(ref, sign) != sign:
                    raise TableError(f"learn.{name} has {text} in both rises_with and falls_with. Keep it in one.")
        cap = None if keys.at_most is None else Formula(f"learn.{name}.at_most", keys.at_most)
        return Outcome(tuple(dict.fromkeys(inputs)), cap, directions)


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
