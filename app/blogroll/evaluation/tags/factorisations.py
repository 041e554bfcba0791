"""Tensor factorisations. All score a tag by ⟨query, tag vector⟩ and differ in the query and in the fit."""

import numpy as np
from scipy.sparse import csr_array

from blogroll.arrays import Floats, Keys
from blogroll.evaluation.tags.descent import descend
from blogroll.evaluation.tags.tensor import Scores, Tensor
from blogroll.models.pitf import PitfConfig, fit_pitf
from blogroll.models.products import sparse_dot
from blogroll.models.svd import truncated_svd

RANK = 32
EPOCHS = 16
START_MEAN = 0.6  # a product of three factors has no gradient near zero, and would stay there


def pitf(tensor: Tensor, epochs: int = EPOCHS) -> Scores:
    model = fit_pitf(tensor.taggings, tensor.shape, PitfConfig(rank=RANK, epochs=epochs), tensor.seed)
    U, V = _with_stranger(model.users), _with_stranger(model.posts)
    return lambda users, posts: np.hstack([U[users], V[posts]]) @ model.tags.T


def cd(tensor: Tensor, epochs: int = EPOCHS) -> Scores:
    return _descended(tensor, epochs, all_pairs=False, rate=0.1, regularization=0.005, core_pace=0.0)


def tucker(tensor: Tensor, epochs: int = EPOCHS) -> Scores:
    return _descended(tensor, epochs, all_pairs=False, rate=0.1, regularization=0.005, core_pace=5e-3)


def rtf(tensor: Tensor, epochs: int = EPOCHS) -> Scores:
    # A quicker core saturates the sigmoids with popularity before anything personal is learned.
    return _descended(tensor, epochs, all_pairs=True, rate=4, regularization=1e-4, core_pace=2e-6)


def hosvd(tensor: Tensor, rank: int = RANK) -> Scores:
    """Project the tensor of ones and zeros on the leading singular vectors of its three unfoldings."""
    u, i, t = tensor.triples()
    U, V, T = (_unfolded_basis(*modes, rank, tensor.seed) for modes in ((u, i, t), (i, u, t), (t, u, i)))
    users, posts, starts, tags = tensor.taggings
    tag_sums = sparse_dot(csr_array((np.ones(len(tags), np.float32), tags, starts), (len(users), len(T))), T)
    post_rows = V[posts]
    core = np.stack([(post_rows * column[users, None]).T @ tag_sums for column in U.T])
    return _multilinear(U, V, T, core)


def _unfolded_basis(rows: Keys, first: Keys, second: Keys, rank: int, seed: int) -> Floats:
    _, columns = np.unique(first.astype(np.int64) << 32 | second, return_inverse=True)
    return truncated_svd(csr_array((np.ones(len(rows), np.float32), (rows, columns))), rank, seed)[0]


def _descended(
    tensor: Tensor, epochs: int, *, all_pairs: bool, rate: float, regularization: float, core_pace: float
) -> Scores:
    rng = np.random.default_rng(tensor.seed)
    U, V, T = (np.float32(0.1) * rng.standard_normal((count, RANK), np.float32) for count in tensor.shape)
    core = np.zeros((RANK if core_pace else 0, RANK, RANK), np.float32)
    # Tucker starts as CD; from a random core, RTF learns only popularity.
    core[np.diag_indices(len(core), 3)] = 1
    U += START_MEAN
    V += START_MEAN
    rates = np.linspace(rate, 0, epochs, endpoint=False, dtype=np.float32)
    stream = np.array([tensor.seed], np.uint64)
    descend(tensor.taggings, U, V, T, core, all_pairs, rates, core_pace, np.float32(regularization), stream)
    return _multilinear(U, V, T, core)


def _multilinear(U: Floats, V: Floats, T: Floats, core: Floats) -> Scores:
    """An empty core stands for the diagonal one of CD."""
    U, V = _with_stranger(U), _with_stranger(V)
    if not core.size:
        return lambda users, posts: (U[users] * V[posts]) @ T.T
    return lambda users, posts: np.einsum("qa,abc,qb->qc", U[users], core, V[posts], optimize=True) @ T.T


def _with_stranger(factors: Floats) -> Floats:
    """Append the average row, where NO_KEY finds it."""
    return np.vstack([factors, factors.mean(axis=0)])
