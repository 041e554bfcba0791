"""Boosted trees as arrays, scored many times faster than by LightGBM, and without loading it.

Features become one-byte bins. Every row starts in leaf 0, and a tree's splits are replayed in the order in
which they were grown: split k moves some rows of one leaf to leaf k + 1. That is the same few byte operations
for all rows, with no branch, so one vector instruction serves 32 rows.
"""

from dataclasses import dataclass, field

import numpy as np
from numba import njit

from blogroll.models.arrays import Bytes, Doubles, Floats, Keys

BINS = 256
MOST_LEAVES = 256
LANES = 256  # rows scored together


@dataclass(frozen=True)
class Forest:
    text: str  # LightGBM's own format, for inspection with its tools
    # (features, BINS) each feature's thresholds, ascending, padded with infinity
    cuts: Floats = field(metadata={"finite": False})
    starts: Keys  # (trees + 1,) where each tree's splits begin
    splits: Keys  # (splits, 3) the leaf that is split, the feature, and the last bin that stays
    values: Doubles  # of the leaves; a tree has one more than it has splits

    @classmethod
    def parse(cls, text: str) -> "Forest":
        """Read a LightGBM model with one output and numerical splits."""
        header, *trees = [
            {key: value.split() for key, _, value in (line.partition("=") for line in part.splitlines())}
            for part in text.partition("end of trees")[0].split("\nTree=")
        ]

        def joined(field: str) -> Doubles:
            return np.array([number for tree in trees for number in tree[field]], np.float64)

        features, thresholds = joined("split_feature"), _round_down(joined("threshold"))
        cuts = np.full((int(header["max_feature_idx"][0]) + 1, BINS), np.inf, np.float32)
        bins = np.zeros(len(features))
        for feature, row in enumerate(cuts):
            used = features == feature
            distinct, bins[used] = np.unique(thresholds[used], return_inverse=True)
            row[:-1][: len(distinct)] = distinct
        leaves = [leaf for tree in trees for leaf in _split_leaves(tree["left_child"])]
        starts = np.cumsum([0, *(len(tree["left_child"]) for tree in trees)], dtype=np.int32)
        splits = np.column_stack([leaves, features, bins]).astype(np.int32)
        return cls(text, cuts, starts, splits, joined("leaf_value"))

    def predict(self, rows: Floats) -> Floats:
        """Return the raw score (log-odds, for a binary model) of finite rows, shape (n, features)."""
        if rows.ndim != 2 or rows.shape[1] != len(self.cuts):
            raise ValueError(f"the forest takes {len(self.cuts)} features, not rows of shape {rows.shape}")
        rows = np.ascontiguousarray(rows, np.float32)
        return _predict(rows, self.cuts, self.starts, self.splits, self.values)


def _round_down(thresholds: Doubles) -> Floats:
    """A float32 is above a threshold exactly when it is above the threshold rounded down."""
    nearest = thresholds.astype(np.float32)
    return np.where(nearest > thresholds, np.nextafter(nearest, np.float32(-np.inf)), nearest)


def _split_leaves(left_children: list[str]) -> list[int]:
    """A leaf hands its number to its left child, so a split divided the leftmost leaf beneath it."""
    leaves = [0] * len(left_children)
    for split in reversed(range(len(leaves))):
        child = int(left_children[split])
        leaves[split] = ~child if child < 0 else leaves[child]
    return leaves


@njit(cache=True, nogil=True)
def _predict(rows: Floats, cuts: Floats, starts: Keys, splits: Keys, values: Doubles) -> Floats:
    scores = np.empty(len(rows), np.float32)
    bins = np.zeros((len(cuts), LANES), np.uint8)
    leaves = np.empty(LANES, np.uint8)
    totals = np.empty(LANES)
    for first in range(0, len(rows), LANES):
        count = min(LANES, len(rows) - first)
        _bin(rows[first : first + count], cuts, bins)
        totals[:] = 0
        for tree in range(len(starts) - 1):
            leaves[:] = 0
            start = starts[tree]
            for split in range(start, starts[tree + 1]):
                leaf, feature = np.uint8(splits[split, 0]), np.uint32(splits[split, 1])
                last, new = np.uint8(splits[split, 2]), np.uint8(split - start + 1)
                for i in range(LANES):
                    leaves[i] = new if (leaves[i] == leaf) & (bins[feature, i] > last) else leaves[i]
            for i in range(count):
                totals[i] += values[np.uint64(start + tree + leaves[i])]
        for i in range(count):
            scores[first + i] = totals[i]
    return scores


@njit(cache=True, nogil=True)
def _bin(rows: Floats, cuts: Floats, bins: Bytes) -> None:
    """Count the cuts below each value by bisection, a level at a time so that rows overlap in the CPU."""
    for feature in range(len(cuts)):
        bins[feature] = 0
        step = BINS // 2
        while step:
            if cuts[feature, step - 1] < np.inf:
                for i in range(len(rows)):
                    below = bins[feature, i]
                    cut = cuts[feature, np.uint64(below + step - 1)]
                    bins[feature, i] = below + step * (rows[i, feature] > cut)
            step //= 2
