"""Settings as a whole: whether each formula can be worked out in time, and each decision can be made."""

from collections.abc import Collection, Iterable, Mapping

from ondemand_agent.tables import limits
from ondemand_agent.tables.errors import TableError
from ondemand_agent.tables.settings.formulas import Ref
from ondemand_agent.tables.settings.keys import Settings, Source, load
from ondemand_agent.tables.settings.roles import Roles


def read_roles(source: Source) -> Roles:
    """The roles that a settings file or a dict states. An error names the file."""
    try:
        return checked_roles(load(source))
    except TableError as error:
        raise error if isinstance(source, Mapping) else TableError(f"{source}: {error}") from None


def checked_roles(settings: Settings) -> Roles:
    roles = Roles(settings)
    _check_order(roles)
    for name in roles.decisions:
        _check_decidable(roles, name)
    return roles


def _check_order(roles: Roles) -> None:
    """A row is given, decided, learned and computed, in that order, and nothing may use what comes after it."""
    given = [*roles.given, *roles.items, *roles.calendar]

    def check(key: str, refs: Iterable[Ref], present: Collection[str]) -> None:
        for name, lag in refs:
            if name not in given and name not in roles.made:
                raise roles.unknown(f"{key} names {roles.spelling.get(name, name)}", name, [*given, *roles.made])
            if not lag and name not in given and name not in present:
                spelled = roles.spelling[name]
                raise TableError(
                    f"{key} names {spelled}, which is not known by then. For the one before, write {spelled}[-1]."
                )

    for formula in [roles.objective, *roles.computed.values(), *roles.conditions, *roles.service_levels]:
        check(formula.key, formula.refs, roles.made)
    for budget in roles.budgets:
        check("a total in require", budget.use.refs, roles.decisions)
        if any(ref.name in roles.made for ref in budget.limit.refs):
            raise budget.limit.error("is the limit of a total, and may name only given columns. Move the rest inside.")
        check("require", budget.limit.refs, ())
    for name, outcome in roles.outcomes.items():
        check(f"learn.{roles.spelling[name]}", outcome.refs, roles.decisions)
    for index, decision in enumerate(roles.decisions.values()):
        for formula in decision.bounds:
            if any(ref.name in roles.made for ref in formula.refs):
                raise formula.error("may name only given columns. Put any other condition in require.")
            check(formula.key, formula.refs, ())
        if decision.usual:
            check(decision.usual.key, decision.usual.refs, list(roles.decisions)[:index])


def _check_decidable(roles: Roles, name: str) -> None:
    spelled, decision = roles.spelling[name], roles.decisions[name]
    delay = roles.lags.get(name, 0)
    limits.check(delay, limits.LEAD_TIME, spelled, "periods of lead time", "Keep the table by the week instead.")
    degrees = {name: 1}
    for _ in range(2 * len(roles.computed) + 1):  # A column may be computed from earlier rows of a later one.
        degrees |= {column: formula.degree(degrees) for column, formula in roles.computed.items()}
    causes = [*(ref for outcome in roles.outcomes.values() for ref in outcome.refs)]
    causes += [ref for formula in roles.conditions for ref in formula.refs if formula.refs != (Ref(name),)]
    causes += [ref for formula in roles.service_levels for ref in formula.refs]
    causes += [ref for budget in roles.budgets for ref in budget.use.refs]
    degree = roles.objective.degree(degrees)
    if not any(degrees.get(ref.name) for ref in causes) and degree <= (not decision.choices):
        effect = "its min or its max is always best" if degree else "it has no effect"
        if not roles.outcomes:
            raise TableError(
                f"Nothing holds {spelled} back, so {effect}. Add a condition to require, or a heading for what is "
                "seen afterwards, such as [learn.sold]."
            )
        outcome = roles.spelling[next(iter(roles.outcomes))]
        raise TableError(
            f"No outcome depends on {spelled}, so {effect}."
            f' If it moves {outcome}, as a price does, add it under [learn.{outcome}]: from = ["{spelled}"].'
            f' If it only caps {outcome}, as an order does, write at_most = "{spelled}" there.'
        )
