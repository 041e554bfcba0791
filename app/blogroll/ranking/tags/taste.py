"""The PITF query [u, i] of a question: trained factors where there are some, else folded in or mapped."""

import numpy as np

from blogroll.arrays import Floats, Keys
from blogroll.models.arrays import Offsets
from blogroll.models.walks import Sparse
from blogroll.ranking.tags.model import Factors
from blogroll.ranking.tags.question import Draft
from blogroll.ranking.tags.scope import Scope

FOLDED_USES = 16


def query_of(factors: Factors, scope: Scope) -> Floats | None:
    """Either half is zero if nothing is known of it; None if both are."""
    query = np.concatenate([_author(factors, scope), _post(factors, scope)])
    return query if query.any() else None


def _author(factors: Factors, scope: Scope) -> Floats:
    pitf, habits = factors.pitf, scope.habits
    if not len(habits):
        return pitf.users[0]
    if row := _rows(factors.voices, np.array([scope.question.author.voice], np.int32))[0]:
        return pitf.users[row]
    posts = pitf.posts[_rows(factors.posts, habits.posts[:FOLDED_USES])]
    return pitf.fold_in("user", *_covered(habits.tags, len(pitf.tags)), posts)


def _post(factors: Factors, scope: Scope) -> Floats:
    pitf, post = factors.pitf, np.array([scope.question.post], np.int32)
    if not len(scope.taggers):
        return _mapped(factors, scope.question.draft)
    if (row := _rows(factors.posts, post)[0]) and not scope.census.is_withdrawn(post)[0]:
        return pitf.posts[row]
    users = pitf.users[_rows(factors.voices, scope.taggers[:FOLDED_USES])]
    return pitf.fold_in("post", *_covered(scope.post_tags, len(pitf.tags)), users)


def _mapped(factors: Factors, draft: Draft) -> Floats:
    vector = draft.terms.values @ factors.from_terms[factors.term_rows[draft.terms.keys]]
    for name, weights in factors.from_dense.items():
        if name in draft.dense:
            vector += draft.dense[name] @ weights
    return vector


def _rows(known: Keys, keys: Keys) -> Keys:
    rows = known.searchsorted(keys)
    return (rows * (known.take(rows, mode="clip") == keys)).astype(np.int32)


def _covered(uses: Sparse, tag_count: int) -> tuple[Offsets, Keys]:
    """Cut down to the first few uses, and to the tags that have factors."""
    starts = uses.indptr[: FOLDED_USES + 1]
    kept = np.flatnonzero(uses.indices[: starts[-1]] < tag_count)
    return kept.searchsorted(starts), uses.indices[kept]
