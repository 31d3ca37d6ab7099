"""Checks of the plain arguments that several classes take."""

import math
from numbers import Integral, Real
from typing import Any


def check_count(name: str, value: Any, least: int = 1) -> None:
    """Refuse anything but `None` or a whole number from `least` up."""
    if value is not None and (isinstance(value, bool) or not isinstance(value, Integral) or value < least):
        raise ValueError(f"{name} must be an int of at least {least}, or None, not {value!r}.")


def check_number(name: str, value: Any, low: float, high: float = math.inf) -> None:
    """Refuse anything but a number from `low` to `high`."""
    if not isinstance(value, Real) or not low <= float(value) <= high:
        allowed = f"from {low} to {high}" if math.isfinite(high) else f"of at least {low}"
        raise ValueError(f"{name} must be a number {allowed}, not {value!r}.")


def check_type(name: str, value: Any, kinds: Any, remedy: str) -> None:
    """Refuse anything but `None` or an instance of `kinds`."""
    if value is not None and not isinstance(value, kinds):
        raise TypeError(f"{name} cannot be {value!r}. Pass {remedy}.")


def check_methods(name: str, value: Any, methods: list[str], ours: str) -> None:
    """Refuse a part that lacks one of its protocol's `methods`, and a class in place of an instance."""
    if isinstance(value, type):
        raise TypeError(f"{name} cannot be a class. Pass {ours}, or an instance such as {value.__name__}().")
    if not all(callable(getattr(value, method, None)) for method in methods):
        raise TypeError(f"{name} cannot be {value!r}. Pass {ours}, or an object that has {' and '.join(methods)}.")
