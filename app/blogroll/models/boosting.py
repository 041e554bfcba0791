"""Fitting a `Forest` with LightGBM."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import lightgbm
import numpy as np

from blogroll.models.arrays import Floats, Keys
from blogroll.models.forest import BINS, MOST_LEAVES, Forest


@dataclass(frozen=True)
class ForestConfig:
    objective: Literal["lambdarank", "binary"] = "lambdarank"
    trees: int = 300
    leaves: int = 31
    depth: int = 6
    learning_rate: float = 0.06
    leaf_rows: int = 30  # the fewest in a leaf
    regularization: float = 1.0
    feature_share: float = 0.7  # seen by each tree
    row_share: float = 1.0
    bins: int = 63
    cutoff: int = 10  # the list length that ranking is judged at
    patience: int = 30  # trees without a gain on validation before stopping

    def __post_init__(self) -> None:
        if not (self.trees >= 1 and 2 <= self.leaves <= MOST_LEAVES and 2 <= self.bins < BINS):
            raise ValueError(f"out of range: {self}")


@dataclass(frozen=True)
class Examples:
    """Rows with their labels, in consecutive groups that each make one list."""

    rows: Floats
    labels: Floats
    group_sizes: Keys | None = None  # only ranking needs them
    init_score: Floats | None = None


def fit_forest(
    rows: Floats,
    labels: Floats,
    group_sizes: Keys | None,
    config: ForestConfig,
    seed: int,
    validation: Examples | None = None,
    monotone: Sequence[int] | None = None,
    init_score: Floats | None = None,
) -> Forest:
    """Fit trees, and keep as many as do best on `validation`.

    monotone: 1, 0 or −1 for each feature. init_score: what the trees add to; `predict` leaves it out.
    """
    ranking = config.objective == "lambdarank"
    parameters = {
        "objective": config.objective,
        "metric": "ndcg" if ranking else "binary_logloss",
        "eval_at": [config.cutoff],
        "lambdarank_truncation_level": 2 * config.cutoff,
        "num_leaves": config.leaves,
        "max_depth": config.depth,
        "learning_rate": config.learning_rate,
        "min_data_in_leaf": config.leaf_rows,
        "lambda_l2": config.regularization,
        "feature_fraction": config.feature_share,
        "bagging_fraction": config.row_share,
        "bagging_freq": 1,
        "max_bin": config.bins,
        "monotone_constraints": list(monotone or []),
        "early_stopping_round": config.patience if validation else 0,
        "use_missing": False,
        "feature_pre_filter": False,
        "seed": seed,
        "deterministic": True,
        "force_col_wise": True,
        "verbosity": -1,
    }

    def dataset(examples: Examples) -> lightgbm.Dataset:
        return lightgbm.Dataset(
            np.asarray(examples.rows, np.float32),
            np.asarray(examples.labels, np.float32),
            group=examples.group_sizes if ranking else None,
            init_score=examples.init_score,
        )

    training = dataset(Examples(rows, labels, group_sizes, init_score))
    booster = lightgbm.train(
        parameters, training, config.trees, [dataset(validation)] if validation else None
    )
    return Forest.parse(booster.model_to_string())
