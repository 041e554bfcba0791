"""The row that a ranker sees for one asker and one blog. It does not depend on the other candidates.

A request is too short for numpy's overhead, so each group of signals is a compiled loop over records.
"""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from blogroll.arrays import NO_KEY, Floats, Keys
from blogroll.features.projection import unit_rows
from blogroll.models.arrays import Entries, Offsets, Rows, variable
from blogroll.models.products import row_products
from blogroll.models.simd import dot as inner
from blogroll.models.vote_kernels import TINY, each, look_up, peak, row_of, stack
from blogroll.models.walk_kernels import ROW_LIMIT, block, dot, lengths, products
from blogroll.ranking.blogs.evidence import WALKS, Evidence
from blogroll.ranking.blogs.graph import GraphArrays, linked, rarity
from blogroll.ranking.blogs.model import BlogModel
from blogroll.ranking.blogs.scoring import COLUMNS
from blogroll.ranking.blogs.table import BlogTable
from blogroll.ranking.blogs.taste import Taste

Records = NDArray[np.void]  # one a blog, with a field for each of COLUMNS

_RECORD = np.dtype([(name, np.float32) for name in COLUMNS])
# For each walk: its signal against its best blog, as it stands, and for a blog without followers.
_WALK_COLUMNS = np.array(
    [[COLUMNS[name], COLUMNS[f"{name}_votes"], COLUMNS.get(f"proxy_{name}", NO_KEY)] for name in WALKS]
)
_NEAREST = variable(48)  # neighbours of a blog, among which the leaders are looked for


class Measures(NamedTuple):
    rows: Floats  # one a blog, in the order of COLUMNS
    likeness: Floats  # (blogs, followed blogs) in factors and terms


def measure(
    taste: Taste, evidence: Evidence, best: float, blogs: BlogTable, model: BlogModel, sheet: Floats
) -> Measures:
    """best: the highest BIMC score open to the asker."""
    asker, followed, graph, trained = taste.asker, taste.followed, model.graph.arrays, model.blogs.table
    rows = np.zeros((len(blogs.keys), len(COLUMNS)), np.float32)
    records, terms = rows.view(_RECORD)[:, 0], blogs.terms.arrays
    own = trained.V[asker.blog] if NO_KEY < asker.blog < len(trained.keys) else np.zeros_like(taste.u)
    _factors(records, blogs.V, blogs.mapped, blogs.YH, taste.u, taste.mapped, taste.Wx, own, best)
    _walks(rows, _WALK_COLUMNS, evidence.walks, blogs.keys, blogs.proxies.arrays, sheet)
    _ties(records, graph, evidence, blogs.keys, blogs.proxies.arrays, asker.blog, sheet)
    if len(taste.admired.keys):
        _activity(
            records, blogs.keys, asker.liked, asker.like_counts, asker.reblogged, asker.reblog_counts, sheet
        )
    overlaps = _content(
        records,
        terms,
        blogs.embedding,
        followed.terms.arrays,
        taste.terms[:],
        taste.wishes[:],
        taste.as_blog,
        sheet,
    )
    likeness = _likeness_to_follows(
        records,
        (blogs.V, followed.V),
        (blogs.embedding, followed.embedding),
        overlaps,
        graph.followers,
        followed.keys,
    )
    counts = len(asker.follows), len(asker.followers), len(taste.terms.keys)
    _standing(records, graph.followers[0], evidence, blogs.keys, blogs.appeal, terms[0], counts, sheet)
    if taste.dismissed:
        records["like_dismissed"] = _likeness_to_dismissed(blogs, taste.dismissed)
    return Measures(rows, likeness[:, : len(followed.keys)])


@njit(cache=True, nogil=True, fastmath=True)
def _length(vector: Floats) -> float:
    return np.sqrt(inner(vector, vector)) + TINY


@njit(cache=True, nogil=True, fastmath=True)
def _factors(
    records: Records,
    V: Floats,
    mapped: Floats,
    YH: Floats,
    u: Floats,
    mapped_u: Floats,
    Wx: Floats,
    own: Floats,
    best: float,
) -> None:
    """own: the factors of the asker's blog."""
    u_length, mapped_length, own_length = _length(u), _length(mapped_u), _length(own)
    for i in range(len(records)):
        row, v = records[i], V[i]
        row.norm, row.mc, row.imc = _length(v), inner(v, u), inner(YH[i], Wx) / best
        row.bimc = row.mc / best + row.imc
        row.direction = row.mc / row.norm / u_length
        row.mapped = inner(v, mapped_u)
        row.mapped_direction = row.mapped / row.norm / mapped_length
        row.content_mc = inner(mapped[i], u)
        row.content = row.content_mc / best
        row.content_direction = row.content_mc / _length(mapped[i]) / u_length
        row.shared_audience = inner(v, own) / row.norm / own_length


@njit(cache=True, nogil=True)
def _walks(rows: Floats, columns: Offsets, walks: Rows, keys: Keys, proxies: Rows, sheet: Floats) -> None:
    """A blog without followers borrows the votes of the blogs that it resembles."""
    votes = block(walks, np.arange(len(columns), dtype=np.int32), keys, len(walks[1]), sheet)
    every = np.arange(len(keys), dtype=np.int32)
    for walk in range(len(columns)):
        found = row_of(walks, walk)
        relative, absolute, borrowed = columns[walk, 0], columns[walk, 1], columns[walk, 2]
        best = peak(found[1])
        for i in range(len(keys)):
            rows[i, relative], rows[i, absolute] = votes[walk, 1 + i] / best, votes[walk, 1 + i]
        if borrowed != NO_KEY and len(proxies[1]):
            for i, value in enumerate(dot(proxies, every, found, ROW_LIMIT, sheet)):
                rows[i, borrowed] = value / best


@njit(cache=True, nogil=True)
def _ties(
    records: Records,
    graph: GraphArrays,
    evidence: Evidence,
    keys: Keys,
    proxies: Rows,
    own: int,
    sheet: Floats,
) -> None:
    """What passes between the asker and each blog or its owner. own: the asker's blog."""
    owners, every = linked(graph.owners, keys), np.arange(len(keys), dtype=np.int32)
    followers, (follows, rarities) = evidence.followers, evidence.follows
    sought = stack([evidence.follows, (followers, rarity(graph.followers, followers)), evidence.leaders])
    shared = products(graph.follows, owners, sought, ROW_LIMIT, sheet)
    breadths = lengths(graph.follows[0], owners)
    admires = dot(graph.admired, owners, each(np.full(int(own != NO_KEY), own, np.int32)), ROW_LIMIT, sheet)
    near_leaders = dot(graph.neighbours, keys, evidence.leaders, _NEAREST, sheet)
    follows_you = look_up(each(followers), keys, sheet)
    proxy_follows = dot(proxies, every, each(follows), ROW_LIMIT, sheet)
    proxy_fans = dot(proxies, every, each(followers), ROW_LIMIT, sheet)
    own_breadth = _length(rarities)
    for i in range(len(records)):
        row, breadth = records[i], np.sqrt(breadths[i] + 1)
        row.follows_you, row.admires_you, row.near_leaders = follows_you[i], admires[i], near_leaders[i]
        row.proxy_follows, row.proxy_follows_you = proxy_follows[i], proxy_fans[i]
        row.owner_follows = np.log1p(breadths[i])
        row.owner_shares, row.owner_overlap = shared[i, 0], shared[i, 0] / breadth / own_breadth
        row.owner_follows_followers, row.owner_follows_leaders = shared[i, 1], shared[i, 2] / breadth


@njit(cache=True, nogil=True)
def _activity(
    records: Records, keys: Keys, liked: Keys, likes: Keys, reblogged: Keys, reblogs: Keys, sheet: Floats
) -> None:
    for i, count in enumerate(look_up((liked, likes.astype(np.float32)), keys, sheet)):
        records[i].liked = np.log1p(count)
    for i, count in enumerate(look_up((reblogged, reblogs.astype(np.float32)), keys, sheet)):
        records[i].reblogged = np.log1p(count)


@njit(cache=True, nogil=True, fastmath=True)
def _content(
    records: Records,
    terms: Rows,
    embedding: Floats,
    followed: Rows,
    profile: Entries,
    wishes: Entries,
    as_blog: Floats,
    sheet: Floats,
) -> Floats:
    """The same pass over the terms gives their cosines with the followed blogs', which are returned."""
    count = len(followed[0]) - 1
    sought = [row_of(followed, i) for i in range(count)]
    sought.append(profile)
    sought.append(wishes)
    cosines = products(terms, np.arange(len(records), dtype=np.int32), stack(sought), ROW_LIMIT, sheet)
    for i in range(len(records)):
        # Roots, because one interest among a blog's hundreds of terms makes a small cosine.
        records[i].profile_terms = np.sqrt(cosines[i, count])
        records[i].wishes = np.sqrt(cosines[i, count + 1])
        records[i].profile_embedding = inner(embedding[i], as_blog)
    return cosines


@njit(cache=True, nogil=True, fastmath=True)
def _likeness_to_follows(
    records: Records,
    Vs: tuple[Floats, Floats],
    embeddings: tuple[Floats, Floats],
    terms: Floats,
    followers: Rows,
    followed: Keys,
) -> Floats:
    """Pairs hold the candidates' rows and the followed blogs'. Return the `likeness` of Measures."""
    factors, embedding = row_products(Vs[0], unit_rows(Vs[1])), row_products(*embeddings)
    count, rare = len(followed), rarity(followers, followed)
    for i in range(len(records) if count else 0):
        row, zero = records[i], np.float32(0)
        scale = np.float32(1) / row.norm
        factor_sum = factor_powers = term_sum = rare_sum = term_squares = embedding_sum = zero
        nearest_factor = nearest_term = nearest_embedding = np.float32(-1)
        for j in range(count):
            factor, term = factors[i, j] * scale, terms[i, j]
            factors[i, j], square = factor + term, factor * max(factor, zero)
            factor_sum, factor_powers = factor_sum + factor, factor_powers + square * square
            term_sum, term_squares = term_sum + term, term_squares + term * term
            rare_sum += rare[j] * term
            embedding_sum += embedding[i, j]
            nearest_factor, nearest_term = max(nearest_factor, factor), max(nearest_term, term)
            nearest_embedding = max(nearest_embedding, embedding[i, j])
        row.factors_mean, row.factors_near = factor_sum / count, factor_powers / count
        row.terms_mean, row.terms_near = term_sum / count, term_squares / count
        row.terms_rare, row.embedding_mean = rare_sum / count, embedding_sum / count
        row.factors_nearest, row.terms_nearest = nearest_factor, nearest_term
        row.embedding_nearest = nearest_embedding
    return factors


def _likeness_to_dismissed(blogs: BlogTable, dismissed: BlogTable) -> Floats:
    factors = np.maximum(unit_rows(blogs.V) @ unit_rows(dismissed.V).T, 0) ** 4
    likeness = np.maximum(factors, blogs.terms.products(dismissed.terms))
    # The more of a kind were dismissed, the surer it is that the kind is unwanted.
    return np.log1p(np.square(likeness).sum(axis=1))


@njit(cache=True, nogil=True)
def _standing(
    records: Records,
    follower_starts: Offsets,
    evidence: Evidence,
    keys: Keys,
    appeal: Floats,
    term_starts: Offsets,
    counts: tuple[int, int, int],
    sheet: Floats,
) -> None:
    """The blog's fame, and how much is known of the asker. counts: their follows, followers and terms."""
    follows, usual_fame = evidence.follows[0], 0.0
    for followers in lengths(follower_starts, follows):
        usual_fame += np.log1p(followers) / len(follows)
    returns = look_up(each(evidence.followers), follows, sheet).sum() / (counts[1] + 1)
    asker_follows, asker_followers = np.log1p(counts[0]), np.log1p(counts[1])
    asker_terms = np.log1p(counts[2])
    for i, followers in enumerate(lengths(follower_starts, keys)):
        row = records[i]
        row.fame, row.appeal = np.log1p(followers), appeal[i]
        row.fame_gap, row.usual_fame = row.fame - usual_fame, usual_fame
        row.blog_terms = np.log1p(np.float32(term_starts[i + 1] - term_starts[i]))
        row.asker_follows, row.asker_followers, row.asker_terms = asker_follows, asker_followers, asker_terms
        row.asker_returns, row.best_peer, row.best_alike = returns, evidence.best_peer, evidence.best_alike
