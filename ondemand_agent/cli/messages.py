"""Results on stdout, and errors and warnings as plain sentences on stderr."""

import os
import re
import sys
import traceback
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO

import typer

_GYMNASIUM_DRESSING = re.compile(r"\x1b\[\d+m(WARN: )?")


def show(result: str) -> None:
    try:
        typer.echo(result)
    except OSError as error:
        _discard(sys.stdout)
        raise ValueError(f"The result cannot be printed: {error.strerror}. Check where the output goes.") from None


def tell(message: str) -> None:
    try:
        typer.echo(message, err=True)
    except OSError:
        _discard(sys.stderr)


def _discard(stream: TextIO) -> None:
    """Or Python would try again as it exits, and fail again."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


@contextmanager
def plain_messages() -> Iterator[None]:
    """End a failure with one message and status 1. Warnings wait for success, so that they never bury it."""
    with warnings.catch_warnings(record=True) as caught:
        try:
            yield
        except Exception as error:
            # The library refuses input with these, in words written for the user.
            tell(f"Error: {error if isinstance(error, ValueError | TypeError | ImportError) else located(error)}")
            raise typer.Exit(1) from None
    for message in dict.fromkeys(str(warning.message) for warning in caught):
        tell(f"Warning: {_GYMNASIUM_DRESSING.sub('', message)}")


def located(error: BaseException) -> str:
    """An unforeseen error with its type and place, which stand in for a traceback."""
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__}: {error} ({frame.filename}, line {frame.lineno})."
