"""The experiment of the paper's figure 4: perfect features, spoiled step by step."""

import numpy as np
from scipy.sparse import csr_array

from blogroll.evaluation.blogs.published import LOW_RANK, Matrices, complete, induce
from blogroll.evaluation.results import NoisePoint
from blogroll.models.als import weighted_error
from blogroll.models.svd import truncated_svd

RANK = 20
LEVELS = (0, 0.25, 0.5, 1, 2, 4)


def noisy_features(A: csr_array, seed: int) -> list[NoisePoint]:
    """Features are the singular vectors of A, and the users' get noise. Errors are ‖A − model‖ / ‖A‖."""
    X, _, Y = truncated_svd(A, RANK, seed, iterations=7)
    noise = np.random.default_rng([seed, 1]).standard_normal(X.shape, np.float32) / len(X) ** 0.5
    known = np.zeros(len(X), bool), np.zeros(len(Y), bool)
    U, V = complete(Matrices(A, X, Y, *known, seed), LOW_RANK)
    points = []
    for level in LEVELS:
        data = Matrices(A, X + np.float32(level) * noise, Y, *known, seed)
        P, Q = induce(data, RANK, (U, V))
        models = induce(data, RANK), (np.hstack([U, P]), np.hstack([V, Q]))
        errors = [max(0, weighted_error(A, *model, confidence=1) / A.nnz) ** 0.5 for model in models]
        points.append(NoisePoint(level, *errors))
    return points
