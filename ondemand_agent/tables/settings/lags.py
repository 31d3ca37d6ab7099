"""Lags that differ from item to item, as in ordered[-lead]. Each item gets settings with its own numbers there."""

import re
from collections.abc import Callable, Mapping

from ondemand_agent.tables.settings.formulas import NAMED_LAG, Formula
from ondemand_agent.tables.settings.keys import Settings


def lag_names(settings: Settings) -> list[str]:
    """The columns that stand in brackets."""
    names = list[str]()

    def collect(formula: Formula) -> int:
        names.extend(ref.name for ref in formula.refs)
        return 1

    _rewritten(settings, collect)
    return list(dict.fromkeys(names))


def with_lags(settings: Settings, values: Mapping[str, float]) -> Settings:
    def lag(formula: Formula) -> int:
        periods = -float(formula(lambda ref: values[ref.name]))
        if not (periods >= 0 and periods.is_integer()):
            raise formula.error(f"gives {periods:g} periods ago. It must be a whole number from 0 up.")
        return int(periods)

    return _rewritten(settings, lag)


def _rewritten(settings: Settings, lag: Callable[[Formula], int]) -> Settings:
    def brackets(match: re.Match[str]) -> str:
        if not match["lags"]:
            return match[0]
        ends = [f"-{lag(Formula('a lag', end))}" if end.strip() else "" for end in match["lags"].split(":")]
        return "" if ends == ["-0"] else f"[{':'.join(ends)}]"

    def text(formula: str | None) -> str | None:
        return formula and NAMED_LAG.sub(brackets, formula)

    names = {*settings.given, *settings.decide, *settings.learn, *settings.compute}  # One may be as weight [kg].

    def texts(formulas: list[str] | None) -> list[str | None] | None:
        return None if formulas is None else [own if own in names else text(own) for own in formulas]

    return settings.model_copy(
        update={
            "maximize": text(settings.maximize),
            "minimize": text(settings.minimize),
            "require": texts(settings.require),
            "compute": {name: text(formula) for name, formula in settings.compute.items()},
            "decide": {
                name: keys.model_copy(update={key: text(getattr(keys, key)) for key in ("min", "max", "step", "usual")})
                for name, keys in settings.decide.items()
            },
            "learn": {
                name: keys.model_copy(
                    update={key: texts(getattr(keys, key)) for key in ("inputs", "rises_with", "falls_with")}
                    | {"at_most": text(keys.at_most)}
                )
                for name, keys in settings.learn.items()
            },
        }
    )
