"""Answering a question with tags."""

from dataclasses import dataclass

import numpy as np

from blogroll.arrays import Floats, Keys
from blogroll.ranking.tags.census import Census
from blogroll.ranking.tags.evidence import gather
from blogroll.ranking.tags.model import TagModel
from blogroll.ranking.tags.question import Question
from blogroll.ranking.tags.scope import Scope
from blogroll.ranking.tags.scoring import log_odds
from blogroll.ranking.tags.signals import rows_of

COMPLETIONS = 8  # the lengths of lists that have no expected F1 to go by
TOPICS = 20
LONGEST_AUTOMATIC = 15
FRESH_TAGS = 5
_UNSEEN = 1.0  # tags of a use that no source puts forward


@dataclass(frozen=True, slots=True)
class Ranked:
    """The candidates of a question, best first. It serves for any length and any prefix."""

    scope: Scope
    tags: Keys
    rows: Floats
    log_odds: Floats


class TagRanker:
    """Thread-safe while the census stands still."""

    def __init__(self, model: TagModel, census: Census) -> None:
        self._model, self._census = model, census

    def describe(self, question: Question) -> tuple[Scope, Keys, Floats]:
        """Return the candidates and their signals, for training and for serving alike."""
        scope = Scope(self._census, question)
        evidence = gather(self._model, scope)
        tags = evidence.candidates(scope)
        return scope, tags, rows_of(self._model, scope, evidence, tags)

    def rank(self, question: Question) -> Ranked:
        scope, tags, rows = self.describe(question)
        scores = log_odds(self._model.forest, rows)
        order = np.argsort(-scores, kind="stable")
        return Ranked(scope, tags[order], rows[order], scores[order])
