"""Fitting the signals that lead from a post's text and pictures to its tags."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, diags_array

from blogroll.arrays import Floats, Keys
from blogroll.models.ridge import fit_ridge
from blogroll.models.walks import Sparse
from blogroll.ranking.tags.ledger import Ledger
from blogroll.ranking.tags.model import Associations
from blogroll.training.tags.corpus import Corpus
from blogroll.training.tags.matrices import grouping, heaviest, unit_rows

POST_TERMS = 48
CLASSIFIED_TAGS = 1000
CLASSIFIER_ROWS = 20_000


@dataclass(frozen=True)
class Described:
    """The posts that have both tags and encoded content, newest first."""

    posts: Keys
    tags: csr_array  # 1 for a post's commonest tags
    terms: csr_array  # the heaviest of each
    dense: dict[str, Floats]

    @classmethod
    def of(cls, corpus: Corpus, post_tags: csr_array) -> "Described":
        posts = np.fromiter(corpus.rows, np.int32)
        rows = np.flatnonzero(np.diff(post_tags.indptr)[posts])
        tags, terms = (
            heaviest(post_tags[posts[rows]], 30),
            heaviest(corpus.features.terms.to_scipy()[rows], POST_TERMS),
        )
        if len(rows):
            tags.data /= np.maximum.reduceat(tags.data, tags.indptr[:-1]).repeat(np.diff(tags.indptr))
        dense = {name: block[rows] for name, block in corpus.features.dense.items()}
        return cls(
            posts[rows], tags, unit_rows(terms), {name: block for name, block in dense.items() if block.any()}
        )


def fit_associations(corpus: Corpus, ledger: Ledger, described: Described) -> Associations:
    if not len(described.posts):
        return Associations()
    post_terms = grouping(described.posts, len(corpus.snapshot.posts)) @ described.terms
    shared = described.tags[:, : np.count_nonzero(ledger.authors > 1)]
    classified = shared[:, :CLASSIFIED_TAGS]
    return Associations(
        Sparse.of(heaviest(post_terms, POST_TERMS)),
        Sparse.of(heaviest(post_terms.T.tocsr(), 150)),
        _term_tags(corpus, described, shared),
        *_mentions(corpus, ledger, described),
        {name: _classifier(block, classified) for name, block in described.dense.items() if classified.nnz},
    )


def _term_tags(corpus: Corpus, described: Described, tags: csr_array) -> Sparse:
    """Estimate the chance of a tag given a term. One blog's stock phrases say little of others."""
    blogs = corpus.blogs_of(described.posts)
    terms = (diags_array(np.bincount(blogs)[blogs] ** -0.5) @ described.terms).T.tocsr()
    return Sparse.of(heaviest(diags_array(1 / (terms.sum(axis=1) + 0.5), format="csr") @ terms @ tags, 24))


def _mentions(corpus: Corpus, ledger: Ledger, described: Described) -> tuple[Floats, Floats]:
    """Count, by tag, the posts in whose text it stands, and those of them that were given it."""
    seen: Counter[str] = Counter()
    used = np.zeros(len(ledger.names) + 1, np.float32)
    starts, tags = described.tags.indptr.tolist(), described.tags.indices.tolist()
    for row, post in enumerate(described.posts.tolist()):
        if phrases := corpus.phrases.get(post):
            seen.update(phrases)
            for tag in tags[starts[row] : starts[row + 1]]:
                used[tag] += ledger.phrases[tag] in phrases
    return np.array([*(seen[phrase] for phrase in ledger.phrases), 0], np.float32), used


def _classifier(block: Floats, tags: csr_array) -> Floats:
    """Regress each tag on a dense block. The last row is the intercept."""
    rows = np.flatnonzero(block.any(axis=1))[:CLASSIFIER_ROWS]
    centre, targets = block[rows].mean(axis=0), tags[rows].toarray()
    weights = fit_ridge(block[rows] - centre, targets, 1.0)
    return np.vstack([weights, targets.mean(axis=0) - centre @ weights])
