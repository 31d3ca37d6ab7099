"""The hot loops, compiled by numba when they are first called, and cached on disk from then on.

The cache goes by the file of the `compiled` function. After editing an `inlined` one, touch the files that call it.
"""

import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache, wraps
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered, which lets them run in vectors. Infinity and NaN keep their meaning.
_OPTIONS: dict[str, Any] = {"fastmath": {"reassoc", "contract", "nsz", "arcp"}, "error_model": "numpy"}
_inlined: list[Callable[..., Any]] = []


def inlined(function: Function) -> Function:
    """A function that only compiled ones call."""
    _inlined.append(function)
    return function


def compiled(function: Function) -> Function:
    """numba takes half a second to load, which an agent that has no such loop to run need not wait for."""

    @cache
    def dispatcher() -> Any:
        import numba
        from numba.extending import register_jitable

        while _inlined:
            register_jitable(forceinline=True, **_OPTIONS)(_inlined.pop())
        _announce_compiling()
        made = numba.njit(**_OPTIONS)(function)
        with suppress(RuntimeError):  # No folder can be written to, so each process compiles for itself.
            made.enable_caching()
        return made

    return cast(Function, wraps(function)(lambda *arguments: dispatcher()(*arguments)))


@cache
def _announce_compiling() -> None:
    from numba.core import event

    class Announcer(event.Listener):
        said = False

        def on_end(self, ended: Any) -> None: ...

        def on_start(self, started: Any) -> None:
            if not self.said and started.data["dispatcher"].py_func.__module__.startswith(__package__):
                self.said = True
                print("ondemand is compiling its inner loops. This takes some seconds, once.", file=sys.stderr)

    event.register("numba:compile", Announcer())
