"""Threaded matrix products that numpy and scipy lack."""

import numpy as np
from numba import njit
from scipy.sparse import csr_array

from blogroll.models.arrays import Doubles, Floats, Keys, Offsets
from blogroll.models.lanes import WIDTH, broadcast, load, multiply_add, prefetch, store, total
from blogroll.models.threads import BLOCK_ROWS, map_blocks, row_blocks, sparse_blocks

LOOKAHEAD = 8  # entries
NARROW = 2 * WIDTH


def csr_parts(A: csr_array) -> tuple[Offsets, Keys]:
    """Return A's row offsets and columns in the one pair of types that the kernels are compiled for."""
    return A.indptr.astype(np.int64, copy=False), A.indices.astype(np.int32, copy=False)


def sparse_dot(A: csr_array, B: Floats, addend: Floats | None = None) -> Floats:
    """Return A @ B for sparse A and a dense matrix B, added in place to `addend` if there is one."""
    if A.format != "csr" or A.shape[1] != len(B):
        raise ValueError(f"cannot multiply a {A.format} matrix of shape {A.shape} by {B.shape}")
    indptr, indices = csr_parts(A)
    values, B = A.data.astype(np.float32, copy=False), np.ascontiguousarray(B, np.float32)
    product = np.zeros((A.shape[0], B.shape[1]), np.float32) if addend is None else addend
    map_blocks(
        lambda rows: add_product(indptr[rows.start :], indices, values, B, product[rows]),
        sparse_blocks(indptr),
    )
    return product


def edge_dots(A: csr_array, U: Floats, V: Floats) -> Floats:
    """Return the entries of UVᵀ where A has entries, in the order of `A.data`."""
    if A.shape != (len(U), len(V)) or U.shape[1] != V.shape[1]:
        raise ValueError(f"factors of shapes {U.shape} and {V.shape} do not fit a matrix of shape {A.shape}")
    indptr, indices = csr_parts(A)
    U, V = np.ascontiguousarray(U, np.float32), np.ascontiguousarray(V, np.float32)
    dots = np.empty(len(indices), np.float32)
    map_blocks(lambda rows: _sample(indptr[rows.start :], indices, U[rows], V, dots), sparse_blocks(indptr))
    return dots


def cross(X: Floats, Y: Floats) -> Doubles:
    """Return XᵀY. Blocks are summed in double precision, so a million rows lose no accuracy."""

    def part(rows: slice) -> Doubles:
        left, right, product = X[rows], Y[rows], np.zeros((X.shape[1], Y.shape[1]))
        for block in row_blocks(len(left)):
            product += left[block].T @ right[block]
        return product

    return sum(map_blocks(part, row_blocks(len(X), 4 * BLOCK_ROWS)), np.zeros((X.shape[1], Y.shape[1])))


def dense_dot(X: Floats, M: Floats) -> Floats:
    """Return X @ M for a tall X."""
    product = np.empty((len(X), M.shape[1]), np.float32)
    map_blocks(lambda rows: np.matmul(X[rows], M, out=product[rows]), row_blocks(len(X), 2 * BLOCK_ROWS))
    return product


@njit(cache=True, nogil=True, fastmath=True)
def narrow_product(X: Floats, M: Floats) -> Floats:
    """Return X @ M for an M of a few times NARROW columns, too small to pay for a call to BLAS."""
    product = np.empty((len(X), M.shape[1]), np.float32)
    # Two rows by two runs of lanes fill the processor's registers.
    for i in range(0, len(X), 2):
        other = min(i + 1, len(X) - 1)
        for k in range(0, M.shape[1], NARROW):
            a = b = c = d = broadcast(0)
            for j in range(len(M)):
                left, right = load(M, j, k), load(M, j, k + WIDTH)
                x, y = broadcast(X[i, j]), broadcast(X[other, j])
                a, b = multiply_add(x, left, a), multiply_add(x, right, b)
                c, d = multiply_add(y, left, c), multiply_add(y, right, d)
            store(product, i, k, a)
            store(product, i, k + WIDTH, b)
            store(product, other, k, c)
            store(product, other, k + WIDTH, d)
    return product


@njit(cache=True, nogil=True)
def row_products(X: Floats, few: Floats) -> Floats:
    """Return X @ fewᵀ, padded with columns of zeros."""
    M = np.zeros((few.shape[1], -(-len(few) // NARROW) * NARROW), np.float32)
    for i in range(len(few)):
        for j in range(len(M)):
            M[j, i] = few[i, j]
    return narrow_product(X, M)


@njit(cache=True, nogil=True, fastmath=True, _nrt=False)
def add_product(indptr: Offsets, indices: Keys, values: Floats, B: Floats, product: Floats) -> None:
    """Add the first rows of a CSR matrix, times B, to `product`. Columns past B's rows are skipped."""
    whole = B.shape[1] // WIDTH * WIDTH
    for row in range(len(product)):
        for entry in range(indptr[row], indptr[row + 1]):
            column, ahead = indices[entry], indices[min(entry + LOOKAHEAD, len(indices) - 1)]
            if column >= len(B):
                continue
            value = broadcast(values[entry])
            for k in range(0, whole, WIDTH):
                prefetch(B, ahead, k)
                store(product, row, k, multiply_add(value, load(B, column, k), load(product, row, k)))
            for k in range(whole, B.shape[1]):
                product[row, k] += values[entry] * B[column, k]


@njit(cache=True, nogil=True, fastmath=True, _nrt=False)
def _sample(indptr: Offsets, indices: Keys, U: Floats, V: Floats, dots: Floats) -> None:
    whole = V.shape[1] // WIDTH * WIDTH
    for row in range(len(U)):
        for entry in range(indptr[row], indptr[row + 1]):
            column, ahead = indices[entry], indices[min(entry + LOOKAHEAD, len(indices) - 1)]
            sums = broadcast(0)
            for k in range(0, whole, WIDTH):
                prefetch(V, ahead, k)
                sums = multiply_add(load(U, row, k), load(V, column, k), sums)
            dots[entry] = total(sums)
            for k in range(whole, V.shape[1]):
                dots[entry] += U[row, k] * V[column, k]
