"""Arithmetic on columns. Every construct becomes a call of one of our functions, and simpleeval makes the calls."""

import ast
import operator
import re
import threading
import unicodedata
import warnings
from collections.abc import Callable, Collection, Mapping
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from simpleeval import SimpleEval

from ondemand_agent.spelling import suggestion
from ondemand_agent.tables import limits
from ondemand_agent.tables.errors import TableError
from ondemand_agent.tables.words import FLAGS, WEEKDAYS, code, folded

CURVED = 2  # The degree of whatever is neither constant nor linear.

_TOKEN = re.compile(
    r"""(?P<text>"[^"]*"|'[^']*'|[“„‘][^“”‘’]*[”“’])|`(?P<quoted>[^`]*)`"""
    r"|(?P<number>(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)(?:(?P<percent>\s*%)|(?P<comma>,(?=\d)))?"
    r"|(?P<name>[^\W\d]\w*)(?P<call>\s*\()?|(?P<sign><>|[\^×÷−–≤≥≠#]|\s|%(?!\s*[\w(`]))"
)
# Brackets with a column in them, as in ordered[-lead], outside quotes.
NAMED_LAG = re.compile(r""""[^"]*"|'[^']*'|`[^`]*`|(?<=[\w` ])\[(?P<lags>(?=[^\[\]]*(?:`|\b[^\W\d]))[^\[\]]*)\]""")
_SIGNS = {"<>": "!=", "^": "**", "×": "*", "÷": "/", "−": "-", "–": "-", "≤": "<=", "≥": ">=", "≠": "!="}
_SIGNS |= dict.fromkeys("#%", "?")
_COMMA = "_comma"  # Stands for one between digits, which may be a decimal mark.
_OF_WINDOWS = ("mean", "sum", "min", "max")
_ARITIES = {"min": (2, 99), "max": (2, 99), "where": (3, 3)}
_ARITIES |= dict.fromkeys(["abs", "log", "exp", "sqrt", "ceil", "floor", "round", "mean", "sum"], (1, 1))
_TESTS = ("Eq", "NotEq", "Lt", "LtE", "Gt", "GtE", "And", "Or", "Not")
_ROUNDING = 9  # The decimals that count when a number is made whole: 1.1 * 10 is 11, and no more.
_LAGS = "Write sold[-7] for 7 periods ago, or mean(sold[-7:]) for the mean of the last 7."
_GRAMMAR = f"Use numbers, quoted text, columns, + - * / ^, comparisons, and, or, not, {', '.join(_ARITIES)}."


def _truth(test: Callable[..., Any]) -> Callable[..., Any]:
    """A test that gives 1 or 0, and nothing where a value is missing."""
    return lambda a, b=0.0: np.where(np.isnan(a) | np.isnan(b), np.nan, test(a, b))


def _mean(*values: Any) -> Any:
    return sum(np.where(np.isnan(value), 0, value) for value in values) / sum(~np.isnan(value) for value in values)


# By the name of the user's function, or of the operator's node.
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "min": lambda *values: reduce(np.minimum, values),
    "max": lambda *values: reduce(np.maximum, values),
    "where": lambda test, yes, no: np.where(np.isnan(test), np.nan, np.where(test != 0, yes, no)),
    # A window's mean, least and most are of the values that are known.
    "window mean": _mean,
    "window min": lambda *values: reduce(np.fmin, values),
    "window max": lambda *values: reduce(np.fmax, values),
    "window sum": lambda *values: sum(values, 0.0),
    "ceil": lambda value: np.ceil(np.round(value, _ROUNDING)),
    "floor": lambda value: np.floor(np.round(value, _ROUNDING)),
    "round": lambda value: np.copysign(np.floor(np.round(np.abs(value), _ROUNDING) + 0.5), value),
    **{"sqrt": np.sqrt, "abs": np.abs, "log": np.log, "exp": np.exp, "UAdd": np.positive, "USub": np.negative},
    **{"Add": np.add, "Sub": np.subtract, "Mult": np.multiply, "Div": np.divide, "Pow": np.power},
    **{"Mod": np.mod, "FloorDiv": np.floor_divide, "And": _truth(np.logical_and), "Or": _truth(np.logical_or)},
    **{name: _truth(operator.eq) for name in ("Eq", "Not")},
    **{"NotEq": _truth(operator.ne), "Lt": _truth(operator.lt), "Gt": _truth(operator.gt)},
    # 0.1 + 0.2 <= 0.3 holds for the person who wrote it.
    "LtE": _truth(lambda a, b: a <= b + 1e-12 * np.abs(b)),
    "GtE": _truth(lambda a, b: a >= b - 1e-12 * np.abs(b)),
}


class _Local(threading.local):
    """An evaluator holds the names that it reads, and the items of a Dask worker may run in threads."""

    def __init__(self) -> None:
        self.evaluator = SimpleEval(operators={}, functions=_FUNCTIONS, names={})


_LOCAL = _Local()


class Ref(NamedTuple):
    """A column, by its folded name, so many periods ago."""

    name: str
    lag: int = 0

    def __str__(self) -> str:
        return f"{self.name}[-{self.lag}]" if self.lag else self.name


class Formula:
    """The formula under a `key` of the settings. It is evaluated on numbers or arrays, and NaN means not known."""

    def __init__(self, key: str, text: str) -> None:
        self.key, self.text = key, text
        limits.check(len(text), limits.FORMULA_CHARACTERS, key, "characters", "Move parts of it under [compute].")
        self._typed: dict[str, str] = {}
        self._texts: dict[str, str] = {}
        self._refs: dict[str, Ref] = {}
        source = _TOKEN.sub(self._token, NAMED_LAG.sub(_any_lag, unicodedata.normalize("NFC", text))).strip()
        try:
            with warnings.catch_warnings(action="ignore"):
                tree = ast.parse(source, mode="eval").body
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            hint = "Compare with ==. " if re.search(r"(?<![<>=!])=(?!=)", text) else ""
            remedy = "Check its brackets and signs, and put a name with spaces in `backticks`."
            raise self.error(f"cannot be read. {hint}{remedy}") from None
        self._tree = self._calls(tree, 0)
        self.refs = tuple(dict.fromkeys(self._refs.values()))

    def __reduce__(self) -> tuple[Any, ...]:
        return Formula, (self.key, self.text)

    def __call__(self, value: Callable[[Ref], Any]) -> Any:
        _LOCAL.evaluator.names = {name: value(ref) for name, ref in self._refs.items()}
        with np.errstate(all="ignore"):
            return _LOCAL.evaluator.eval(self.text, self._tree)

    @property
    def lone_ref(self) -> Ref | None:
        """The column, if the formula is nothing else."""
        return self.refs[0] if isinstance(self._tree, ast.Name) else None

    @property
    def compared_words(self) -> list[tuple[str, str]]:
        """Each column that is compared with a quoted text, and that text."""
        calls = (node for node in ast.walk(self._tree) if isinstance(node, ast.Call))
        return [
            (self._refs[column.id].name, word.kind)
            for call in calls
            if _function(call) in ("Eq", "NotEq")
            for column, word in (call.args, call.args[::-1])
            if isinstance(column, ast.Name) and isinstance(word, ast.Constant) and word.kind
        ]

    @property
    def tested(self) -> set[Ref]:
        """What it compares or takes for a condition, outside its windows."""

        def under(node: Any, is_tested: bool) -> set[Ref]:
            if not isinstance(node, ast.Call):
                return {self._refs[node.id]} if is_tested and isinstance(node, ast.Name) else set()
            name = _function(node)
            parts = enumerate([] if name.startswith("window") else node.args)
            tests = ((part, name in _TESTS or (name, place) == ("where", 0)) for place, part in parts)
            return {ref for part, is_test in tests for ref in under(part, is_tested or is_test)}

        return under(self._tree, False)

    def error(self, fault: str) -> TableError:
        return TableError(f'{self.key} = "{self.text:.200}" {fault}')

    def degree(self, degrees: Mapping[str, int]) -> int:
        """0 if it is constant, 1 if it is linear and else `CURVED`, in something that the columns have these in."""

        def of(node: Any) -> int:
            if not isinstance(node, ast.Call):
                return degrees.get(self._refs[node.id].name, 0) if isinstance(node, ast.Name) else 0
            name, parts = _function(node), list(map(of, node.args))
            if name == "Mult":
                return min(sum(parts), CURVED)
            # The parts that must be constant for the rest to stay linear.
            fixed = {"Add": [], "Sub": [], "UAdd": [], "USub": [], "Div": parts[1:], "where": parts[:1]}
            fixed |= {"window sum": [], "window mean": []}
            return CURVED if any(fixed.get(name, parts)) else max(parts, default=0)

        return of(self._tree)

    def check_text(self, texts: Mapping[str, Collection[str]], gives_text: Collection[str] = ()) -> None:
        """Refuse arithmetic on text. `texts` are the columns of text, with their values if those are fixed.

        The result must be a number, unless it `gives_text`, which is then one of those.
        """

        def is_text(node: Any, allowed: Collection[str] = ()) -> bool:
            if isinstance(node, ast.Name):
                return self._refs[node.id].name in texts
            if isinstance(node, ast.Constant):
                word = node.kind
                if word is not None and allowed and code(word) not in map(code, allowed):
                    raise self.error(f'has "{word}". {suggestion(word, allowed)}Choose from {", ".join(allowed)}.')
                return word is not None and (bool(allowed) or folded(word) not in FLAGS)
            name, parts = _function(node), node.args
            if name in ("Eq", "NotEq"):
                columns = [self._refs[part.id].name for part in parts if isinstance(part, ast.Name)]
                values = [value for column in columns for value in texts.get(column, ())]
                if len({is_text(part, values) for part in parts}) > 1:
                    raise self.error("compares text with a number. Check the quotes, and what the column holds.")
                return False
            branches = [is_text(part, allowed) for part in parts[1:]] if name == "where" else []
            if any(map(is_text, parts[:1] if branches else parts)) or len(set(branches)) > 1:
                raise self.error('does arithmetic on text. Compare it instead, as in where(size == "large", 2, 1).')
            return any(branches)

        if is_text(self._tree, gives_text) != bool(gives_text):
            raise self.error(f"must give {'one of ' + ', '.join(gives_text) if gives_text else 'a number, not text'}.")

    def _token(self, match: re.Match[str]) -> str:
        """Python's spelling of a token. A name or a text gets a stand-in, so that any column can be named."""
        name, stand_in = match["name"], f"_{match.start()}"
        if match["sign"]:
            return _SIGNS.get(match["sign"], " ")
        if match["number"]:
            value = min(float(match["number"]), 1e300) / (100 if match["percent"] else 1)
            return f" {value!r} " + f", {_COMMA}, " * bool(match["comma"])
        if name and name.lower() in ("and", "or", "not"):
            return f" {match[0].lower()} "
        if match["call"]:
            if name.lower() == "total":
                raise self.error("calls total, which only a condition in require can.")
            if name.lower() not in _ARITIES:
                raise self.error(f"calls {name}. {suggestion(name, _ARITIES)}The functions are {', '.join(_ARITIES)}.")
            return f" {name.lower()}("
        if match["text"]:
            self._texts[stand_in] = match["text"][1:-1]
        else:
            self._typed[stand_in] = name or match["quoted"]
        return f" {stand_in} "

    def _calls(self, node: ast.expr, depth: int) -> ast.expr:
        """The same as calls, names and constants. Whatever is not listed here is refused."""
        if depth > limits.FORMULA_DEPTH:
            raise self.error(f"is nested over {limits.FORMULA_DEPTH} deep. Move parts of it under [compute].")

        def call(function: Any, *parts: ast.expr) -> ast.expr:
            name = function if isinstance(function, str) else type(function).__name__
            if name not in _FUNCTIONS:
                raise self.error(f"has a sign that formulas do not. {_GRAMMAR}")
            return ast.Call(ast.Name(name), self._with_weekdays([self._calls(part, depth + 1) for part in parts]), [])

        match node:
            case ast.Constant(float()):
                return node
            case ast.Name(name) if name in self._texts:
                return ast.Constant(code(self._texts[name]), kind=self._texts[name])  # A text keeps its spelling.
            case ast.Name(name) if name in self._typed:
                return self._column(name, 0)
            case ast.Subscript(ast.Name(name), ast.UnaryOp(ast.USub(), ast.Constant(float(lag)))) if (
                name in self._typed and lag >= 1 and lag.is_integer()
            ):
                limits.check(int(lag), limits.LAG, self.key, "periods in a lag", "Put that value in a given column.")
                return self._column(name, int(lag))
            case ast.Subscript():
                raise self.error("has brackets that name no earlier row. " + _LAGS)
            case ast.UnaryOp(sign, operand):
                return call(sign, operand)
            case ast.BinOp(left, sign, right) | ast.Compare(left, [sign], [right]) | ast.BoolOp(sign, [left, right]):
                return call(sign, left, right)
            case ast.BoolOp(sign, [first, *others]):
                return call(sign, first, ast.BoolOp(sign, others))
            case ast.Compare(left, [sign, last], [middle, right]) if ast.Compare not in map(type, ast.walk(middle)):
                return call("And", ast.Compare(left, [sign], [middle]), ast.Compare(middle, [last], [right]))
            case ast.Compare():
                raise self.error("chains too many comparisons. Join them with and.")
            case ast.Call(ast.Name(name), [ast.Subscript(ast.Name(column), ast.Slice() as lags)], []) if (
                name in _OF_WINDOWS and column in self._typed
            ):
                return self._window(name, column, lags)
            case ast.Call(ast.Name(name), parts, []) if name in _ARITIES:
                return call(name, *self._arguments(name, parts))
            case ast.Tuple():
                raise self.error("has a comma outside a function. Write decimals with a point, as in 0.5.")
        raise self.error(f"is not arithmetic. {_GRAMMAR}")

    def _arguments(self, name: str, parts: list[ast.expr]) -> list[ast.expr]:
        values = [part for part in parts if getattr(part, "id", None) != _COMMA]
        least, most = _ARITIES[name]
        if name in ("mean", "sum"):
            raise self.error(f"gives {name} no window of earlier rows, as in {name}(sold[-7:]).")
        if least < len(values) < len(parts):
            raise self.error(
                f"has a comma between digits in {name}. Write decimals with a point, as in 1.5, and put a space after "
                "a comma between two values."
            )
        if not least <= len(values) <= most:
            raise self.error(f"gives {name} {len(values)} values. It takes {least}{' or more' * (most > least)}.")
        return values

    def _window(self, function: str, stand_in: str, lags: ast.Slice) -> ast.expr:
        def lag(end: ast.expr | None) -> int:
            match end:
                case ast.UnaryOp(ast.USub(), ast.Constant(float(count))) if count.is_integer() and not lags.step:
                    return int(count)
            raise self.error(f"has brackets that name no earlier rows. {_LAGS}")

        first, end = lag(lags.lower), lag(lags.upper) if lags.upper else 0
        if first < end + (function != "sum"):
            raise self.error(f"has a window with no rows. {_LAGS}")
        limits.check(first, limits.LAG, self.key, "periods in a window", "Put that value in a given column.")
        columns = [self._column(stand_in, own) for own in range(end + 1, first + 1)]
        limits.check(len(self._refs), limits.FORMULA_VALUES, self.key, "values to read", "Shorten its windows.")
        return ast.Call(ast.Name(f"window {function}"), columns, [])

    def _column(self, stand_in: str, lag: int) -> ast.expr:
        self._refs[name := f"{stand_in}_{lag}"] = Ref(folded(self._typed[stand_in]), lag)
        return ast.Name(name)

    def _with_weekdays(self, parts: list[ast.expr]) -> list[ast.expr]:
        """Beside `weekday`, a day's name is its number."""
        if not any(isinstance(part, ast.Name) and self._refs[part.id].name == "weekday" for part in parts):
            return parts
        days = {folded(name): float(day) for day, full in enumerate(WEEKDAYS) for name in (full, full[:3])}
        words = [folded(getattr(part, "kind", None) or "") for part in parts]
        return [ast.Constant(days[word]) if word in days else part for part, word in zip(parts, words, strict=True)]


def _any_lag(match: re.Match[str]) -> str:
    """Until an item's own number is known."""
    return match[0] if not match["lags"] else "[-1:]" if ":" in match["lags"] else "[-1]"


def _function(call: ast.Call) -> str:
    assert isinstance(call.func, ast.Name)
    return call.func.id
