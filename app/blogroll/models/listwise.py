"""A learned ranker: a linear model plus one hidden layer, fitted to a softmax over each list (ListNet)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numba import njit

from blogroll.models.arrays import Floats
from blogroll.models.products import NARROW, narrow_product
from blogroll.models.simd import dot

_CLIP = 6.0  # deviations; an outlier must not carry a list by itself
_SCALING_LISTS = 1_000


@dataclass(frozen=True)
class ListwiseConfig:
    hidden: int = 32  # a multiple of NARROW
    epochs: int = 8
    least_steps: int = 400
    batch: int = 16  # lists
    learning_rate: float = 3e-3
    decay: float = 3e-3

    def __post_init__(self) -> None:
        positive = min(self.hidden, self.batch, self.least_steps) >= 1 and self.learning_rate > 0
        if not positive or self.hidden % NARROW:
            raise ValueError(f"out of range: {self}")


@dataclass(frozen=True)
class Scaler:
    """Standardises each signal and its square root. A signal that never varied gets no weight."""

    mean: Floats
    scale: Floats

    @classmethod
    def fit(cls, rows: Floats) -> "Scaler":
        zeros = np.zeros(2 * rows.shape[1], np.float32)
        expanded = _standardise(np.ascontiguousarray(rows, np.float32), zeros, zeros + 1, 1e30)
        deviation = expanded.std(axis=0, dtype=np.float64)
        scale = 1 / np.where(deviation > 1e-6, deviation, np.inf)
        return cls(expanded.mean(axis=0, dtype=np.float64).astype(np.float32), scale.astype(np.float32))

    def apply(self, rows: Floats) -> Floats:
        return _standardise(np.ascontiguousarray(rows, np.float32), self.mean, self.scale, _CLIP)


@dataclass(frozen=True)
class Network:
    """Scores are log-odds within one list: a difference of 1 makes a row e times as likely to be right."""

    scaler: Scaler
    direct: Floats  # (inputs,)
    first: Floats  # (inputs, hidden)
    bias: Floats  # (hidden,)
    second: Floats  # (hidden,)

    def predict(self, rows: Floats) -> Floats:
        return _forward(self.scaler.apply(rows), self.direct, self.first, self.bias, self.second)[0]


def fit_network(lists: Sequence[tuple[Floats, Floats]], config: ListwiseConfig, seed: int) -> Network:
    """Fit by Adam. lists: each list's rows, and the weight of each row as a right answer (0 if wrong)."""
    rng = np.random.default_rng(seed)
    scaler = Scaler.fit(np.vstack([rows for rows, _ in lists[:: len(lists) // _SCALING_LISTS + 1]]))
    inputs = len(scaler.mean)
    first = rng.standard_normal((inputs, config.hidden), np.float32) * np.float32(0.5 / np.sqrt(inputs))
    weights = [np.zeros(inputs, np.float32), first, *np.zeros((2, config.hidden), np.float32)]
    means, squares = [0 * each for each in weights], [0 * each for each in weights]
    mass = float(config.batch * np.mean([labels.sum() for _, labels in lists]))
    steps = max(config.epochs * len(lists) // config.batch, config.least_steps)
    for step in range(1, steps + 1):
        rows, labels = zip(*(lists[i] for i in rng.integers(len(lists), size=config.batch)), strict=True)
        sizes = [len(each) for each in labels]
        _, slopes = list_loss(scaler.apply(np.vstack(rows)), np.concatenate(labels) / mass, sizes, weights)
        rate = config.learning_rate * (1 - (step - 1) / steps) * (1 - 0.99**step) ** 0.5 / (1 - 0.9**step)
        for weight, slope, mean, square in zip(weights, slopes, means, squares, strict=True):
            slope += config.decay * weight
            mean += 0.1 * (slope - mean)
            square += 0.01 * (slope * slope - square)
            weight -= rate * mean / (np.sqrt(square) + 1e-8)
            weight[np.abs(weight) < 1e-12] = 0  # decay would leave subnormal numbers, which are slow
    return Network(scaler, *weights)


def list_loss(
    inputs: Floats, labels: Floats, sizes: list[int], weights: list[Floats]
) -> tuple[float, list[Floats]]:
    """Return −Σ label · log softmax(score) over consecutive lists, and its gradient in each of `weights`."""
    scores, hidden = _forward(inputs, *weights)
    starts = np.cumsum(sizes) - sizes
    scores -= np.maximum.reduceat(scores, starts).repeat(sizes)
    scores -= np.log(np.add.reduceat(np.exp(scores), starts)).repeat(sizes)
    error = np.exp(scores) * np.add.reduceat(labels, starts).repeat(sizes) - labels
    hidden_error = (hidden > 0) * error[:, None] * weights[3]
    slopes = [error @ inputs, inputs.T @ hidden_error, hidden_error.sum(axis=0), error @ hidden]
    return -float(labels @ scores), slopes


@njit(cache=True, nogil=True, fastmath=True)
def _forward(
    inputs: Floats, direct: Floats, first: Floats, bias: Floats, second: Floats
) -> tuple[Floats, Floats]:
    """Return the scores and the hidden units."""
    scores, hidden = np.empty(len(inputs), np.float32), narrow_product(inputs, first)
    for i in range(len(inputs)):
        for k in range(len(bias)):
            hidden[i, k] = max(hidden[i, k] + bias[k], np.float32(0))
        scores[i] = dot(inputs[i], direct) + dot(hidden[i], second)
    return scores, hidden


@njit(cache=True, nogil=True, fastmath=True)
def _standardise(rows: Floats, mean: Floats, scale: Floats, clip: float) -> Floats:
    """Return each row beside its signed square roots, less `mean`, times `scale`, within ±clip."""
    width, bound = rows.shape[1], np.float32(clip)
    inputs = np.empty((len(rows), 2 * width), np.float32)
    for i in range(len(rows)):
        row, out = rows[i], inputs[i]
        for j in range(width):
            out[j], out[width + j] = row[j], np.copysign(np.sqrt(abs(row[j])), row[j])
        for j in range(2 * width):
            out[j] = min(max((out[j] - mean[j]) * scale[j], -bound), bound)
    return inputs
