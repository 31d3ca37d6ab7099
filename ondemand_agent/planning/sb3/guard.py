"""Keeps Stable-Baselines3, which draws from the global generators, apart from the program around it."""

import os
import random
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import numpy as np
import torch

_CACHE_VARIABLE = "TORCHINDUCTOR_CACHE_DIR"


@contextmanager
def isolated(seed: int) -> Iterator[None]:
    """Within it the global generators start from `seed`, and torch has one thread. All is then put back."""
    python, numpy, threads = random.getstate(), np.random.get_state(legacy=False), torch.get_num_threads()  # noqa: NPY002
    try:
        with torch.random.fork_rng(devices=[]), torch.enable_grad():
            _load_optimisers()
            random.seed(seed)
            np.random.seed(seed)  # noqa: NPY002
            torch.default_generator.manual_seed(seed)
            torch.set_num_threads(1)
            yield
    finally:
        random.setstate(python)
        np.random.set_state(numpy)  # noqa: NPY002
        torch.set_num_threads(threads)


@cache
def _load_optimisers() -> None:
    """Torch's first optimiser makes an empty temporary folder for a compiler, which makes it again if it is used."""
    had_folder = _CACHE_VARIABLE in os.environ
    torch.optim.SGD([torch.zeros(1)])
    if not had_folder and _CACHE_VARIABLE in os.environ:
        with suppress(OSError):
            Path(os.environ.pop(_CACHE_VARIABLE)).rmdir()
