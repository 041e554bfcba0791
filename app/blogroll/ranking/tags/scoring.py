"""From rows of signals to chances, reasons and the length of a list."""

import numpy as np

from blogroll.arrays import Floats
from blogroll.models.forest import Forest
from blogroll.ranking.tags.question import ReasonKind
from blogroll.ranking.tags.signals import COLUMNS, SIGNALS

# The chance that a signal at full strength brings a tag about by itself.
_BLEND = {
    "habit": 0.45,
    "own_with_chosen": 0.4,
    "post_share": 0.6,
    "mention": 0.8,
    "neighbour_share": 0.6,
    "meaning": 0.3,
    "pictures": 0.9,
    "with_chosen": 0.5,
    "with_habit": 0.05,
    "followed": 0.05,
    "declared": 0.2,
    "pitf": 0.1,
    "uses": 0.02,
}
_BLENDED = np.array([COLUMNS[name] for name in _BLEND])
_STRENGTHS = np.array(list(_BLEND.values()), np.float32)

_KINDS: tuple[ReasonKind, ...] = tuple(kind for kind in SIGNALS if kind != "popular")
_WITHOUT = np.array([[name not in SIGNALS[kind] for name in COLUMNS] for kind in _KINDS], np.float32)
_NOTICEABLE = 0.05  # in log-odds


def blend(rows: Floats) -> Floats:
    """Return log-odds by a fixed rule that needs no training: a noisy OR of the main signals."""
    miss = (1 - _STRENGTHS * rows[:, _BLENDED].clip(0, 1)).prod(axis=1)
    miss *= 0.998 - 0.0005 * np.log1p(rows[:, COLUMNS["authors"]])
    return np.log((1 - miss) / miss)


def log_odds(forest: Forest | None, rows: Floats) -> Floats:
    """Trees only correct the blend, so a signal that training never saw at work still counts."""
    return blend(rows) if forest is None else blend(rows) + forest.predict(rows)


def reasons(forest: Forest | None, rows: Floats, scores: Floats) -> list[ReasonKind]:
    """Return, for each row, the source without which its log-odds would fall furthest."""
    silenced = (rows[:, None] * _WITHOUT).reshape(-1, len(COLUMNS))
    falls = scores[:, None] - log_odds(forest, silenced).reshape(len(rows), len(_KINDS))
    return [
        _KINDS[kind] if fall > _NOTICEABLE else "popular"
        for kind, fall in zip(falls.argmax(axis=1).tolist(), falls.max(axis=1).tolist(), strict=True)
    ]


def best_length(chances: Floats, unseen: float) -> int:
    """Return the list length at which the expected F1 peaks.

    chances: descending. unseen: how many of the author's tags are expected not to be among the candidates.
    """
    hits = chances.cumsum()
    return int((hits / (np.arange(1, len(hits) + 1) + hits[-1] + unseen)).argmax()) + 1
