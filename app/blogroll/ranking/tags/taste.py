"""The PITF query [u, i] of a question: trained factors where there are some, else folded in or mapped."""

import numpy as np

from blogroll.arrays import Floats, Keys
from blogroll.models.bpr import Taggings
from blogroll.ranking.tags.model import Factors
from blogroll.ranking.tags.question import Draft
from blogroll.ranking.tags.scope import Scope

FOLDED_USES = 16


def query_of(factors: Factors, scope: Scope, history: Taggings) -> Floats:
    """history: the author's uses, newest first. Either half is zero if nothing is known of it."""
    return np.concatenate([_author(factors, scope, history), _post(factors, scope)])


def _author(factors: Factors, scope: Scope, history: Taggings) -> Floats:
    pitf = factors.pitf
    row = _rows(factors.voices, np.array([scope.question.author.voice], np.int32))[0]
    if not len(history.users):
        return pitf.users[0]
    if row:
        return pitf.users[row]
    count, starts, tags = _covered(history, len(pitf.tags))
    taggings = Taggings(np.zeros(count, np.int32), np.arange(count, dtype=np.int32), starts, tags)
    return pitf.fold_in("user", taggings, pitf.posts[_rows(factors.posts, history.posts[:count])])


def _post(factors: Factors, scope: Scope) -> Floats:
    pitf, uses, post = factors.pitf, scope.on_post, np.array([scope.question.post], np.int32)
    if not len(uses.users):
        return _mapped(factors, scope.question.draft)
    row = _rows(factors.posts, post)[0]
    if row and not scope.census.is_withdrawn(post)[0]:
        return pitf.posts[row]
    count, starts, tags = _covered(uses, len(pitf.tags))
    taggings = Taggings(np.arange(count, dtype=np.int32), np.zeros(count, np.int32), starts, tags)
    return pitf.fold_in("post", taggings, pitf.users[_rows(factors.voices, uses.users[:count])])


def _mapped(factors: Factors, draft: Draft) -> Floats:
    vector = draft.terms.values @ factors.from_terms[factors.term_rows.take(draft.terms.keys, mode="clip")]
    for name in draft.dense.keys() & factors.from_dense.keys():
        vector += draft.dense[name] @ factors.from_dense[name]
    return vector


def _rows(known: Keys, keys: Keys) -> Keys:
    rows = known.searchsorted(keys)
    return (rows * (known.take(rows, mode="clip") == keys)).astype(np.int32)


def _covered(uses: Taggings, tag_count: int) -> tuple[int, Keys, Keys]:
    """Cut down to the first few uses and to the tags that have factors; return how many, starts and tags."""
    starts = uses.starts[: FOLDED_USES + 1]
    kept = np.flatnonzero(uses.tags[: starts[-1]] < tag_count)
    return len(starts) - 1, kept.searchsorted(starts), uses.tags[kept]
