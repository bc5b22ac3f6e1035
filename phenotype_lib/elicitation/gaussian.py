"""The Gaussian linear model that each sweep of expectation propagation solves.

With w ~ N(m, diag(d)) and z ~ N(Xw, diag(s)), everything follows from the precision of z,
P = (X diag(d) Xᵀ + diag(s))⁻¹. It is held as it stands when there are fewer rows than features,
and through the covariance of w otherwise, so a sweep costs min(rows, features)³.
"""

from contextlib import AbstractContextManager
from functools import cache
from typing import Protocol

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.linalg import lapack
from threadpoolctl import ThreadpoolController

Array = NDArray[np.float64]
Indices = NDArray[np.integer]

_BLOCK = 2000
_thread_pools = cache(ThreadpoolController)


def one_thread() -> AbstractContextManager[object]:
    """Threads gain little on matrices this small, and they spin while they wait for each other,
    which stalls everything once two processes share the cores."""
    return _thread_pools().limit(limits=1, user_api="blas")


class Precision(Protocol):
    def times(self, vector: Array) -> Array:
        """P v."""

    def diagonal(self) -> Array: ...

    def of_columns(self, columns: Indices) -> Array:
        """xⱼᵀ P xⱼ for those columns of X."""

    def spread(self, rows: sparse.csr_array) -> Array:
        """The posterior variance of xᵀw for each new row x."""


class DesignMatrix:
    """X, and what all sweeps share. The columns that are not `free` keep the proportions of
    their prior variances, `base`, so their part of X diag(d) Xᵀ is computed once."""

    def __init__(self, x: sparse.csr_array, base: Array, free: Indices) -> None:
        self.x, self.xt, self.free = x, x.T.tocsr(), free
        self.wide = x.shape[0] <= x.shape[1]
        self.base = base.copy()
        self.base[free] = 0
        if self.wide:
            self.gram = (_scale_columns(x, self.base) @ self.xt).toarray()
            self.free_columns = self.xt[free].toarray()

    def precision(self, scale: float, free_variance: Array, noise: Array) -> Precision:
        """For prior variances `scale² × base`, and `free_variance` in the free columns."""
        variance = scale**2 * self.base
        variance[self.free] = free_variance
        if not self.wide:
            return _Tall(self, variance, noise)
        root = self.free_columns * np.sqrt(free_variance)[:, None]
        covariance = root.T @ root
        covariance += scale**2 * self.gram
        covariance[np.diag_indices_from(covariance)] += noise
        return _Wide(self, variance, inverse(covariance))


class _Wide:
    def __init__(self, design: DesignMatrix, variance: Array, matrix: Array) -> None:
        self.xt, self.variance, self.matrix = design.xt, variance, matrix

    def times(self, vector: Array) -> Array:
        return self.matrix @ vector

    def diagonal(self) -> Array:
        return self.matrix.diagonal()

    def of_columns(self, columns: Indices) -> Array:
        return _quadratic(self.xt[columns], self.matrix)

    def spread(self, rows: sparse.csr_array) -> Array:
        shared = (_scale_columns(rows, self.variance) @ self.xt).toarray()
        return rows.power(2) @ self.variance - ((shared @ self.matrix) * shared).sum(axis=1)


class _Tall:
    def __init__(self, design: DesignMatrix, variance: Array, noise: Array) -> None:
        self.x, self.xt, self.variance, self.noise = design.x, design.xt, variance, noise
        information = (_scale_columns(self.xt, 1 / noise) @ self.x).toarray()
        information[np.diag_indices_from(information)] += 1 / variance
        self.covariance = inverse(information)

    def times(self, vector: Array) -> Array:
        fitted = self.x @ (self.covariance @ (self.xt @ (vector / self.noise)))
        return (vector - fitted) / self.noise

    def diagonal(self) -> Array:
        return (1 - self.spread(self.x) / self.noise) / self.noise

    def of_columns(self, columns: Indices) -> Array:
        prior = self.variance[columns]
        return (1 - self.covariance.diagonal()[columns] / prior) / prior

    def spread(self, rows: sparse.csr_array) -> Array:
        return _quadratic(rows, self.covariance)


def column_variance(x: sparse.csr_array) -> Array:
    rows = max(x.shape[0], 1)
    return np.maximum(x.power(2).sum(axis=0) / rows - (x.sum(axis=0) / rows) ** 2, 0)


def _scale_columns(matrix: sparse.csr_array, factors: Array) -> sparse.csr_array:
    data = matrix.data * factors[matrix.indices]
    return sparse.csr_array((data, matrix.indices, matrix.indptr), shape=matrix.shape)


def _quadratic(rows: sparse.csr_array, matrix: Array) -> Array:
    """rᵀ M r for each row r."""
    result = np.zeros(rows.shape[0])
    for start in range(0, len(result), _BLOCK):
        block = rows[start : start + _BLOCK] if len(result) > _BLOCK else rows
        row = np.repeat(np.arange(block.shape[0]), np.diff(block.indptr))
        terms = (block @ matrix)[row, block.indices] * block.data
        result[start : start + _BLOCK] = np.bincount(row, terms, block.shape[0])
    return result


def inverse(matrix: Array) -> Array:
    """Of a positive definite matrix, which is overwritten."""
    factor, failed = lapack.dpotrf(matrix.T, overwrite_a=True)
    if failed:
        raise np.linalg.LinAlgError("The matrix is not positive definite.")
    half = lapack.dpotri(factor, overwrite_c=True)[0].T
    inverse = half + half.T
    inverse[np.diag_indices_from(inverse)] /= 2
    return inverse
