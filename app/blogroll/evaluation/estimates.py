"""Means over questions, with 95% confidence intervals."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from blogroll.arrays import Keys

Values = NDArray[np.float64]


@dataclass(frozen=True)
class Estimate:
    value: float
    margin: float | None  # half the interval; None if only one person was asked

    @classmethod
    def of(cls, values: Values, askers: Keys) -> "Estimate":
        """Questions of one asker, from several folds, count as one draw (a cluster-robust standard error)."""
        people, person = np.unique(askers, return_inverse=True)
        mean, count = float(values.mean()), len(people)
        if count < 2:
            return cls(mean, None)
        deviations = np.bincount(person, values - mean)
        error = np.sqrt(count / (count - 1) * (deviations @ deviations)) / len(values)
        return cls(mean, float(stdtrit(count - 1, 0.975) * error))


def f1_terms(precisions: Values, recalls: Values) -> Values:
    """Return a term for each question, whose mean is the F1 of mean precision and mean recall.

    The terms are F1's tangent at those means, so their spread is its standard error (the delta method).
    """
    precision, recall = precisions.mean(), recalls.mean()
    return 2 * (recall**2 * precisions + precision**2 * recalls) / ((precision + recall) ** 2 or 1)
