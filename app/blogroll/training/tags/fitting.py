"""Fitting every signal to a set of uses. Nothing else is read, so a use that is left out is truly hidden."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array, diags_array

from blogroll.arrays import NO_KEY, Floats, Keys, Times
from blogroll.models.walks import Sparse
from blogroll.ranking.tags.ledger import Ledger
from blogroll.ranking.tags.model import Counts, TagModel
from blogroll.storage.uses import Use
from blogroll.training.tags.associations import Described, fit_associations
from blogroll.training.tags.corpus import Corpus
from blogroll.training.tags.factors import fit_factors
from blogroll.training.tags.matrices import grouping, heaviest, unit_rows

RELATED_USES = 300_000
TOPICS = 150
TOPIC_CANDIDATES = 500
_COVERED = 0.2  # what an author still counts for once a listed tag has reached them


def fit_signals(corpus: Corpus, uses: Sequence[Use], seed: int) -> TagModel:
    """uses: some or all of the corpus's, in its order."""
    ledger = Ledger.of(uses)
    ones = np.ones(len(ledger.tags), np.float32)
    use_tags = csr_array((ones, ledger.tags.copy(), ledger.starts), shape=(len(uses), len(ledger.names)))
    post_tags = grouping(ledger.posts, len(corpus.snapshot.posts)) @ use_tags
    times: Times = np.fromiter((use.time for use in uses), np.float64)
    newest = np.argsort(times, kind="stable")[::-1].astype(np.int32)
    described = Described.of(corpus, post_tags)
    return TagModel(
        ledger,
        _count(corpus, ledger, use_tags, post_tags, newest),
        fit_associations(corpus, ledger, described),
        fit_factors(ledger, use_tags, newest, described, seed),
    )


def _count(corpus: Corpus, ledger: Ledger, use_tags: csr_array, post_tags: csr_array, newest: Keys) -> Counts:
    def shares(uses: csr_array) -> Floats:
        return np.append(uses.sum(axis=0) / uses.shape[0], 0).astype(np.float32)

    voice_tags = grouping(ledger.voices, ledger.voices.max() + 1) @ use_tags
    voice_tags.data **= 0.5
    return Counts(
        post_tags=Sparse.of(heaviest(post_tags, 40)),
        voice_tags=Sparse.of(heaviest(unit_rows(voice_tags), 60)),
        blog_posts=_latest_posts(corpus, ledger.posts[newest]),
        related=_related(ledger, use_tags, newest[:RELATED_USES]),
        uses=shares(use_tags),
        trend=shares(use_tags[newest[: len(newest) // 8 + 1]]),
        topics=_topics(voice_tags[:, : min(TOPIC_CANDIDATES, np.count_nonzero(ledger.authors > 1))]),
    )


def _latest_posts(corpus: Corpus, newest: Keys) -> Sparse:
    posts, first = np.unique(newest, return_index=True)
    blogs = corpus.blogs_of(posts)
    known = blogs != NO_KEY
    shape = len(corpus.snapshot.blogs), len(corpus.snapshot.posts)
    recency = csr_array((1 / (1 + first[known]), (blogs[known], posts[known])), shape=shape)
    return Sparse.of(heaviest(recency, 4).sign())


def _related(ledger: Ledger, use_tags: csr_array, uses: Keys) -> Sparse:
    """Uses are weighed down by their author's output, so that no one author decides what goes together."""
    short = uses[np.diff(ledger.starts)[uses] <= 50]
    weights = np.bincount(ledger.voices)[ledger.voices[short]] ** -0.5
    weighted = (diags_array(weights) @ use_tags[short]).T.tocsr()
    together = (weighted @ use_tags[short]).tocoo()
    kept = (together.row != together.col) & (ledger.authors[together.col] > 1)
    rows, columns = together.row[kept], together.col[kept]
    chances = together.data[kept] / (weighted.sum(axis=1)[rows] + 1)
    return Sparse.of(heaviest(csr_array((chances, (rows, columns)), shape=together.shape), 30))


def _topics(voice_tags: csr_array) -> Keys:
    """Pick tags one by one, each for the most authors whom those before it have not reached.

    A tag counts by how far its authors' other tags are from everyone's, which for "personal" is not far.
    """
    authors, tastes = voice_tags.T.tocsr().sign(), unit_rows(voice_tags)
    leaning = (authors @ tastes).toarray() / authors.sum(axis=1)[:, None] - tastes.mean(axis=0)
    np.fill_diagonal(leaning, 0)
    telling = np.linalg.norm(leaning, axis=1)
    need, picked = np.ones(authors.shape[1], np.float32), np.empty(min(TOPICS, authors.shape[0]), np.int32)
    for place in range(len(picked)):
        reach = telling * (authors @ need)
        reach[picked[:place]] = -1
        tag = picked[place] = reach.argmax()
        need[authors.indices[authors.indptr[tag] : authors.indptr[tag + 1]]] *= _COVERED
    return picked
