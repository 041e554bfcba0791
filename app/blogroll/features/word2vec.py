"""Finding topics as in Shin et al. (CIKM 2015): word2vec of words and tags, then k-means."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

import faiss
import numpy as np

from blogroll.arrays import NO_KEY, Floats
from blogroll.features.projection import COLUMNS, unit_rows
from blogroll.features.terms import hash_terms, terms_of
from blogroll.features.topics import Topics
from blogroll.features.vocabulary import Vocabulary
from blogroll.storage.entities import Content

_DIMENSIONS = 64
_LEAST_USES = 3
_TERMS_A_TOPIC = 8
_FEWEST_TOKENS = 2_000
_MOST_EPOCHS = 20
# How many tokens word2vec may read, over all epochs: seconds for a small site, twenty for the largest.
_BUDGET_A_DOCUMENT = 10
_BUDGET_RANGE = (1_500_000, 8_000_000)


def fit_topics(vocabulary: Vocabulary, shuffled: Sequence[Content], seed: int) -> Topics | None:
    """Learn from as many of the documents as the budget allows. None if there is too little text."""
    budget = int(np.clip(_BUDGET_A_DOCUMENT * len(shuffled), *_BUDGET_RANGE))
    sentences = _sentences(vocabulary, shuffled, budget // 2)
    tokens = sum(map(len, sentences))
    if tokens < _FEWEST_TOKENS:
        return None
    epochs = min(_MOST_EPOCHS, round(budget / tokens))
    columns, vectors = _embed(sentences, epochs, seed)
    count = min(COLUMNS, len(columns) // _TERMS_A_TOPIC)
    if count < 2:
        return None
    vectors = unit_rows(vectors - vectors.mean(axis=0))
    kmeans = faiss.Kmeans(
        _DIMENSIONS, count, niter=15, seed=seed % 2**31, spherical=True, min_points_per_centroid=1
    )
    kmeans.train(vectors)
    of_column = np.full(len(vocabulary), count, np.int32)
    of_column[columns] = kmeans.assign(vectors)[1]
    return Topics(count, of_column)


def _sentences(vocabulary: Vocabulary, documents: Iterable[Content], limit: int) -> list[list[str]]:
    """Return each document's words and tags, in order, as the numbers of their columns."""
    names = np.arange(len(vocabulary)).astype(str).astype(object)
    sentences: list[list[str]] = []
    tokens = 0
    words_and_tags = ((words, tags, b"", b"") for words, tags, _, _ in map(terms_of, documents))
    for starts, hashes in hash_terms(words_and_tags):
        columns = vocabulary.find(hashes)
        known = np.flatnonzero(columns != NO_KEY)[: limit - tokens]
        named, breaks = names[columns[known]].tolist(), known.searchsorted(starts).tolist()
        sentences += [named[start:stop] for start, stop in pairwise(breaks) if stop - start > 1]
        tokens += len(known)
        if tokens == limit:
            break
    return sentences


def _embed(sentences: list[list[str]], epochs: int, seed: int) -> tuple[list[int], Floats]:
    from gensim.models import Word2Vec

    # More workers would make the result depend on their timing.
    model = Word2Vec(
        vector_size=_DIMENSIONS, window=8, min_count=_LEAST_USES, alpha=0.05, workers=1, seed=seed
    )
    model.build_vocab(sentences)
    if len(model.wv):
        model.train(sentences, total_examples=len(sentences), epochs=epochs)
    return [int(name) for name in model.wv.index_to_key], model.wv.vectors
