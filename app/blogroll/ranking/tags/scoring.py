"""From rows of signals to scores, chances, reasons and the length of a list."""

import numpy as np
from scipy.special import expit

from blogroll.arrays import Floats
from blogroll.ranking.tags.model import Judge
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
_DESCRIPTIVE = np.array(
    [COLUMNS[name] for name in ("own_length", "history", "novelty", "taggers", "terms", "chosen")]
)

_KINDS: tuple[ReasonKind, ...] = tuple(kind for kind in SIGNALS if kind != "popular")
_WITHOUT = np.array([[name not in SIGNALS[kind] for name in COLUMNS] for kind in _KINDS], np.float32)
_NOTICEABLE = 0.05  # in log-odds


def blend(rows: Floats) -> Floats:
    """Return log-odds by a fixed rule that needs no training: a noisy OR of the main signals."""
    miss = (1 - _STRENGTHS * np.minimum(rows[:, _BLENDED], 1)).prod(axis=1)
    miss *= 0.998 - 0.0005 * rows[:, COLUMNS["authors"]]
    return np.log((1 - miss) / miss)


def with_blend(rows: Floats) -> Floats:
    """Return the network's input. Through the blend, a signal that training never saw still counts."""
    return np.column_stack([rows, blend(rows)])


def score(judge: Judge | None, rows: Floats) -> Floats:
    return blend(rows) if judge is None else judge.network.predict(with_blend(rows))


def confidence_terms(rows: Floats, scores: Floats) -> Floats:
    """Return what chances are calibrated on: each row's log share of its list, then facts about the list."""
    gaps = scores - scores.max()
    spread = np.log(np.exp(gaps).sum())
    facts = [1, spread, np.log(expit(blend(rows)).sum()), *rows[0, _DESCRIPTIVE]]
    terms = np.empty((len(rows), 1 + len(facts)), np.float32)
    terms[:, 0], terms[:, 1:] = gaps - spread, facts
    return terms


def chances(judge: Judge | None, rows: Floats, scores: Floats) -> Floats:
    """Return the probability that the author takes each tag of one whole list."""
    if judge is None or not len(rows):
        return expit(scores)
    return expit(confidence_terms(rows, scores) @ judge.calibration)


def reasons(judge: Judge | None, rows: Floats, scores: Floats) -> list[ReasonKind]:
    """Return, for each row, the source without which its score would fall furthest."""
    silenced = (rows[:, None] * _WITHOUT).reshape(-1, len(COLUMNS))
    falls = scores[:, None] - score(judge, silenced).reshape(len(rows), len(_KINDS))
    return [
        _KINDS[kind] if fall > _NOTICEABLE else "popular"
        for kind, fall in zip(falls.argmax(axis=1).tolist(), falls.max(axis=1).tolist(), strict=True)
    ]


def best_length(descending: Floats) -> int:
    """Return the list length at which the expected F1 peaks, given the chances of all candidates."""
    if not len(descending):
        return 0
    hits = descending.cumsum()
    return int((hits / (np.arange(1, len(hits) + 1) + hits[-1])).argmax()) + 1
