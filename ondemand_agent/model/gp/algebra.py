"""The linear algebra of regression in weight space. It runs many times in each fit, so it works in place."""

import numpy as np
from scipy.linalg import blas, lapack

from ondemand_agent.data.encoding import Array


def regression(values: Array, precisions: Array) -> tuple[Array, Array]:
    """On `values` (m, n) with unit noise: R and H such that RᵀR is the weights' covariance, and HᵀH y the fit."""
    root = inverse_root(values @ values.T, precisions)
    return root, blas.dtrmm(1.0, root, values.T, side=1, lower=True, trans_a=True).T


def inverse_root(gram: Array, precisions: Array) -> Array:
    """A triangular R such that RᵀR is the inverse of `gram` + diag(`precisions`). The `gram` is overwritten."""
    np.fill_diagonal(gram, (1 + 1e-12) * (gram.diagonal() + precisions))
    return lapack.dtrtri(cholesky(gram), lower=True, overwrite_c=True)[0]


def cholesky(matrix: Array) -> Array:
    """The lower factor of a `matrix`, which is overwritten."""
    root, fault = lapack.dpotrf(matrix.T, lower=True, overwrite_a=True)
    if fault or not np.isfinite(root.trace()):
        raise np.linalg.LinAlgError("a matrix could not be factorised")
    return root
