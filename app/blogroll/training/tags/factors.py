"""Fitting PITF to the latest uses, with the maps that give a draft its post factors."""

import numpy as np
from scipy.sparse import csr_array

from blogroll.arrays import NO_KEY, Floats, Keys
from blogroll.models.bpr import Taggings
from blogroll.models.index import TieredIndex
from blogroll.models.pitf import PitfConfig, fit_pitf
from blogroll.models.ridge import fit_ridge
from blogroll.ranking.tags.ledger import Ledger
from blogroll.ranking.tags.model import Factors
from blogroll.training.tags.associations import Described

MOST_USES = 200_000
STEPS = 1_200_000
MOST_TAGS = 10_000
MAPPED_TERMS = 50_000


def fit_factors(
    ledger: Ledger, use_tags: csr_array, newest: Keys, described: Described, seed: int
) -> Factors | None:
    """Cover the tags that have several authors or uses; None if there are not two such tags to rank."""
    tag_count = min(int(np.count_nonzero((ledger.authors > 1) | (np.bincount(ledger.tags) > 2))), MOST_TAGS)
    if tag_count < 2:
        return None
    covered = use_tags[:, :tag_count]
    uses = newest[np.diff(covered.indptr)[newest] > 0][:MOST_USES]
    covered = covered[uses]
    (voices, voice_rows), (posts, post_rows) = _numbered(ledger.voices[uses]), _numbered(ledger.posts[uses])
    taggings = Taggings(
        voice_rows, post_rows, covered.indptr.astype(np.int64), covered.indices.astype(np.int32)
    )
    epochs = min(max(STEPS // len(uses), 10), 40)
    pitf = fit_pitf(taggings, (len(voices), len(posts), tag_count), PitfConfig(epochs=epochs), seed)
    pitf.users[0] = pitf.posts[0] = 0
    sample = np.random.default_rng(seed).permutation(len(uses))[:300]
    queries = np.hstack([pitf.users[voice_rows[sample]], pitf.posts[post_rows[sample]]])

    rows = np.flatnonzero(np.isin(described.posts, posts)).astype(np.int32)
    maps = _maps(described, rows, pitf.posts[posts.searchsorted(described.posts[rows])])
    return Factors(pitf, TieredIndex.build(pitf.tags, queries), voices, posts, *maps)


def _numbered(keys: Keys) -> tuple[Keys, Keys]:
    distinct = np.union1d(keys, [NO_KEY]).astype(np.int32)
    return distinct, distinct.searchsorted(keys).astype(np.int32)


def _maps(described: Described, rows: Keys, targets: Floats) -> tuple[Floats, Keys, dict[str, Floats]]:
    terms = described.terms[rows]
    frequency = np.bincount(terms.indices, minlength=terms.shape[1])
    mapped = np.argsort(-frequency, kind="stable")[: min(MAPPED_TERMS, np.count_nonzero(frequency > 1))]
    term_rows = np.zeros(terms.shape[1] + 1, np.int32)
    term_rows[mapped] = np.arange(1, len(mapped) + 1)
    blocks = [terms[:, mapped], *(block[rows] for block in described.dense.values())]
    weights = fit_ridge(blocks, targets, 2.0, steps=6)
    from_terms, *from_dense = np.split(
        weights, np.cumsum([block.shape[1] for block in blocks[:-1]], dtype=int)
    )
    return (
        np.pad(from_terms, ((1, 0), (0, 0))),
        term_rows,
        dict(zip(described.dense, from_dense, strict=True)),
    )
