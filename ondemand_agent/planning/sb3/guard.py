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
    """Within it the global generators start from `seed`, and torch has one thread and float32. All is put back."""
    python, numpy, threads = random.getstate(), np.random.get_state(legacy=False), torch.get_num_threads()  # noqa: NPY002
    dtype = torch.get_default_dtype()
    try:
        with torch.random.fork_rng(devices=[]), torch.inference_mode(False), torch.enable_grad():
            torch.set_default_dtype(torch.float32)  # Stable-Baselines3 casts every input to it.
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
        torch.set_default_dtype(dtype)


@cache
def _load_optimisers() -> None:
    """Torch's first optimiser makes an empty temporary folder for a compiler, which makes it again if it is used."""
    had_folder = _CACHE_VARIABLE in os.environ
    torch.optim.SGD([torch.zeros(1)])
    if not had_folder and _CACHE_VARIABLE in os.environ:
        with suppress(OSError):
            Path(os.environ.pop(_CACHE_VARIABLE)).rmdir()
