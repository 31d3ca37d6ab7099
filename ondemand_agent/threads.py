"""Linear algebra on one thread: the matrices are small, and more threads only wait for each other."""

from contextlib import AbstractContextManager
from functools import cache

from threadpoolctl import ThreadpoolController

_pools = cache(ThreadpoolController)  # Finding the libraries takes milliseconds.


def one_blas_thread() -> AbstractContextManager[object]:
    return _pools().limit(limits=1, user_api="blas")
