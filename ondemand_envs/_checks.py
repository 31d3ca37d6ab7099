"""Checks of keywords. Each returns the value in a plain form, or raises an error that names the keyword."""

import math
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray


def flag(name: str, value: Any) -> bool:
    """True or False, also written 1 or 0."""
    if not isinstance(value, Integral | np.bool_) or value not in (0, 1):
        raise TypeError(f"{name} must be True or False, not {value!r}.")
    return bool(value)


def whole(name: str, value: Any, low: int, high: float = math.inf) -> int:
    """An integer from `low` to `high`."""
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"{name} must be an integer, not {value!r}.")
    _check_range(name, int(value), low, high)
    return int(value)


def number(name: str, value: Any, low: float = -math.inf, high: float = math.inf, *, allow_inf: bool = False) -> float:
    """A real number from `low` to `high`."""
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{name} must be a number, not {value!r}.")
    if math.isnan(value) or (math.isinf(value) and not allow_inf):
        raise ValueError(f"{name} must be a {'number' if allow_inf else 'finite number'}, not {value}.")
    _check_range(name, float(value), low, high)
    return float(value)


def positive(name: str, value: Any) -> float:
    """A finite number above 0."""
    if number(name, value) <= 0:
        raise ValueError(f"{name} must be above 0, not {value}.")
    return float(value)


def table(name: str, value: Any, ndim: int, layout: str, low: float = -math.inf) -> NDArray[np.float64]:
    """A non-empty array of finite numbers from `low` up; `layout` tells the user how to arrange them."""
    array = as_floats(value)
    if array is None or array.ndim != ndim or array.size == 0:
        raise ValueError(f"{name} must hold {layout}, not {value!r}.")
    for entry in array.ravel().tolist():
        number(f"Every entry of {name}", entry, low)
    return array


def as_floats(value: Any) -> NDArray[np.float64] | None:
    """A float64 copy, or None for what is not an array of numbers (numpy alone would parse strings)."""
    try:
        array = np.asarray(value)
    except ValueError:  # ragged rows
        return None
    return array.astype(np.float64) if array.dtype.kind in "biuf" else None


def _check_range(name: str, value: float, low: float, high: float) -> None:
    if not low <= value <= high:
        allowed = f"at least {low:g}" if high == math.inf else f"from {low:g} to {high:g}"
        raise ValueError(f"{name} must be {allowed}, not {value}.")
