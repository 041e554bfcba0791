"""The signals by name, and how a row of them becomes one score."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from blogroll.arrays import Floats
from blogroll.models.listwise import Network

# What a signal rests on. `taste` rests on follows if the asker has any, and otherwise on their profile.
Ground = Literal["taste", "similar", "interests", "activity", "follows_you", "network", "popular", "context"]

# Each signal's weight in the fixed blend, in log-odds.
SIGNALS: dict[Ground, dict[str, float]] = {
    "taste": {
        "bimc": 2.0,
        "mc": 0,
        "direction": 1.5,
        "content": 0.5,
        "content_mc": 0,
        "content_direction": 0,
        "near_leaders": 0,
        "kindred": 0.5,
        "kindred_votes": 0,
    },
    "similar": {
        "neighbours": 1.0,
        "neighbours_votes": 0,
        "peers": 1.0,
        "peers_votes": 0,
        "peer_regression": 1.0,
        "peer_regression_votes": 0,
        "factors_mean": 0,
        "factors_near": 0,
        "factors_nearest": 0,
        "terms_mean": 4.0,
        "terms_rare": 0,
        "terms_near": 0,
        "terms_nearest": 2.0,
        "embedding_mean": 1.0,
        "embedding_nearest": 0,
        "proxy_follows": 2.0,
        "proxy_peers": 0,
        "proxy_neighbours": 1.0,
    },
    "interests": {
        "imc": 0,
        "mapped": 0,
        "mapped_direction": 0,
        "alike": 1.0,
        "alike_votes": 0,
        "alike_regression": 0.5,
        "alike_regression_votes": 0,
        "hints": 0,
        "hints_votes": 0,
        "proxy_alike": 0.5,
        "profile_terms": 10.0,
        "profile_embedding": 2.0,
        "wishes": 12.0,
    },
    "activity": {
        "liked": 3.0,
        "reblogged": 3.0,
        "admired_neighbours": 2.0,
        "admired_neighbours_votes": 0,
    },
    "follows_you": {"follows_you": 3.0},
    "network": {
        "followees": 1.0,
        "followees_votes": 0,
        "followers": 0.5,
        "followers_votes": 0,
        "followees_admire": 0.3,
        "followees_admire_votes": 0,
        "admires_you": 0.5,
        "shared_audience": 0,
        "owner_shares": 0,
        "owner_overlap": 1.0,
        "owner_follows_followers": 0,
        "owner_follows_leaders": 0,
        "proxy_followees": 0,
        "proxy_follows_you": 0,
    },
    "popular": {"fame": 0.2, "fame_gap": 0, "appeal": 0, "norm": 0},
    "context": {
        "like_dismissed": -3.5,
        "owner_follows": 0,
        "blog_terms": 0,
        "usual_fame": 0,
        "asker_follows": 0,
        "asker_followers": 0,
        "asker_returns": 0,
        "asker_terms": 0,
        "best_peer": 0,
        "best_alike": 0,
    },
}
COLUMNS = {name: column for column, name in enumerate(name for group in SIGNALS.values() for name in group)}


@dataclass(frozen=True)
class Scorer:
    """A learned ranker, plus fixed weights for the signals that training had no examples of."""

    weights: Floats
    network: Network | None = None

    @classmethod
    def fixed(cls, weights: dict[str, float]) -> "Scorer":
        return cls(np.array([weights.get(name, 0) for name in COLUMNS], np.float32))

    def score(self, rows: Floats) -> Floats:
        fixed = rows @ self.weights
        return fixed + self.network.predict(rows) if self.network else fixed


BLEND = Scorer.fixed({name: weight for group in SIGNALS.values() for name, weight in group.items()})
