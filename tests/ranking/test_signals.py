"""The compiled walks and signals against dense twins, on a site too small for any budget to cut a row."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba.typed import List

from blogroll.models.sheet import sheet_for
from blogroll.ranking.blogs.candidates import _shortlist, _with_points
from blogroll.ranking.blogs.evidence import ALIKE_RIDGE, LEADERS, PEER_RIDGE, VOTERS
from blogroll.ranking.blogs.question import Asker
from blogroll.ranking.blogs.scoring import COLUMNS
from blogroll.storage.entities import Content, Profile
from tests.ranking.planted import BLOGS, USERS, keys, plant, train, with_owners, words

SIZE = BLOGS + 1  # with a blog that arrives after training


def dense(matrix, rows=None, columns=SIZE):
    cells = matrix.to_scipy().toarray().astype(float)
    return np.pad(cells, ((0, (rows or len(cells)) - len(cells)), (0, columns - cells.shape[1])))


def vector(keys, length, values=1):
    cells = np.zeros(length)
    cells[keys] = values
    return cells


def top(values, count):
    return np.where(values >= np.sort(values)[-count], values, 0)


def unit(rows):
    return rows / np.linalg.norm(rows, axis=-1, keepdims=True)


def regress(rows, overlaps, lam):
    near = rows * (overlaps > 0)[:, None]
    return np.linalg.solve(near @ near.T + lam * np.eye(len(rows)), overlaps)


def walks_of(taste, model):
    """Return each walk's votes, and the best peer's and the best alike user's cosines. User i owns blog i."""
    asker, graph, columns = taste.asker, model.graph, model.users.terms.columns
    A, X, near = (
        dense(graph.follows),
        dense(model.users.terms, columns=columns),
        dense(graph.neighbours, SIZE),
    )
    follows, terms = vector(asker.follows, SIZE), vector(taste.terms.keys, columns, taste.terms.values)
    followees, others = vector(asker.follows, USERS), np.arange(USERS) != asker.user
    shared, alike = A @ follows * others, X @ terms * others
    peers = shared / np.sqrt((A.sum(axis=1) + 1) * follows.sum())
    kindred = top((peers + 0.05) * (alike + 0.03) * (peers + alike > 0), VOTERS // 2)
    voters = {
        name: unit(it) ** 2 for name, it in {"peers": peers, "alike": alike, "kindred": kindred}.items()
    }
    voters["followees"] = followees / (A.sum(axis=1) + 3)
    voters["followers"] = vector(asker.followers, USERS) / (A.sum(axis=1) + 3)
    voters["peer_regression"] = regress(A, shared, PEER_RIDGE)
    voters["alike_regression"] = regress(X, alike, ALIKE_RIDGE)
    counts = vector(asker.liked, SIZE, asker.like_counts) + vector(asker.reblogged, SIZE, asker.reblog_counts)
    walks = {name: weights @ A for name, weights in voters.items()}
    walks["hints"] = (terms > 0) @ dense(model.users.hints)
    walks["neighbours"], walks["admired_neighbours"] = follows @ near, np.log1p(counts) @ near
    walks["followees_admire"] = followees @ dense(graph.admired)
    return walks, peers.max(), alike.max()


def graph_signals(taste, blogs, model):
    asker, graph, proxies = taste.asker, model.graph, dense(blogs.proxies)
    walks, best_peer, best_alike = walks_of(taste, model)
    relative = {name: votes / votes.max() for name, votes in walks.items()}
    leaders = top(sum(relative[name] for name in ("peers", "alike", "followees", "followers")), LEADERS)
    leaders /= leaders.sum()
    A, owned = dense(graph.follows), np.arange(SIZE) < BLOGS
    owners, fame, rare = A[:SIZE] * owned[:, None], np.log1p(A.sum(axis=0)), (A.sum(axis=0) + 1) ** -0.5
    follows, fans = vector(asker.follows, SIZE), vector(asker.followers, USERS)[:SIZE] * owned
    breadth = np.sqrt(owners.sum(axis=1) + 1)
    return {
        **relative,
        **{f"{name}_votes": votes for name, votes in walks.items()},
        **{
            f"proxy_{name}": proxies @ relative[name]
            for name in ("peers", "alike", "followees", "neighbours")
        },
        "proxy_follows": proxies @ follows,
        "proxy_follows_you": proxies @ fans,
        "near_leaders": dense(graph.neighbours, SIZE) @ leaders,
        "follows_you": fans,
        "admires_you": dense(graph.admired)[:SIZE, asker.blog] * owned,
        "liked": np.log1p(vector(asker.liked, SIZE, asker.like_counts)),
        "reblogged": np.log1p(vector(asker.reblogged, SIZE, asker.reblog_counts)),
        "owner_follows": np.log1p(owners.sum(axis=1)),
        "owner_shares": owners @ (follows * rare),
        "owner_overlap": owners @ unit(follows * rare) / breadth,
        "owner_follows_followers": owners @ (fans * rare),
        "owner_follows_leaders": owners @ leaders / breadth,
        "fame": fame,
        "usual_fame": fame[asker.follows].mean(),
        "fame_gap": fame - fame[asker.follows].mean(),
        "asker_follows": np.log1p(len(asker.follows)),
        "asker_followers": np.log1p(len(asker.followers)),
        "asker_returns": fans @ follows / (len(asker.followers) + 1),
        "best_peer": best_peer,
        "best_alike": best_alike,
    }


def content_signals(taste, blogs, model):
    asker, V, Y, T = taste.asker, blogs.V, blogs.embedding, blogs.terms.to_scipy().toarray()
    mc, imc, content = V @ taste.u, blogs.YH @ taste.Wx, blogs.mapped @ taste.u
    best = np.delete(mc + imc, [*asker.follows, asker.blog, BLOGS]).max()
    factors, terms, embedding = (rows @ rows[asker.follows].T for rows in (unit(V), T, Y))
    dismissed = np.maximum((unit(V) @ unit(V)[asker.dismissed].T).clip(0) ** 4, T @ T[asker.dismissed].T)
    return {
        "mc": mc,
        "imc": imc / best,
        "bimc": (mc + imc) / best,
        "norm": np.linalg.norm(V, axis=1),
        "direction": unit(V) @ unit(taste.u),
        "mapped": V @ taste.mapped,
        "mapped_direction": unit(V) @ unit(taste.mapped),
        "content": content / best,
        "content_mc": content,
        "content_direction": unit(blogs.mapped) @ unit(taste.u),
        "shared_audience": unit(V) @ unit(V[asker.blog]),
        "factors_mean": factors.mean(axis=1),
        "factors_near": (factors.clip(0) ** 4).mean(axis=1),
        "factors_nearest": factors.max(axis=1),
        "terms_mean": terms.mean(axis=1),
        "terms_near": (terms**2).mean(axis=1),
        "terms_rare": (terms / np.sqrt(model.graph.followers.lengths(asker.follows) + 1)).mean(axis=1),
        "terms_nearest": terms.max(axis=1),
        "embedding_mean": embedding.mean(axis=1),
        "embedding_nearest": embedding.max(axis=1),
        "profile_terms": np.sqrt(T[:, taste.terms.keys] @ taste.terms.values),
        "wishes": np.sqrt(T[:, taste.wishes.keys] @ taste.wishes.values),
        "profile_embedding": Y @ Y[asker.blog],
        "like_dismissed": np.log1p((dismissed**2).sum(axis=1)),
        "appeal": blogs.appeal,
        "blog_terms": np.log1p((T > 0).sum(axis=1)),
        "asker_terms": np.log1p(len(taste.terms.keys)),
    }


def test_every_signal_is_that_of_its_dense_twin():
    snapshot = with_owners(plant(lambda topic, rng: Profile(text=words(topic, rng)), liking=True))
    ranker, model, _ = train(snapshot)
    rng, follows = np.random.default_rng(1), snapshot.follows
    ranker.admit(keys(BLOGS), [Content(Profile(text=words(3, rng)))])
    seen = set()
    for user in (3, 11, 19, 27):
        asker = Asker(
            user=user,
            blog=user,
            follows=np.sort(follows.blog[follows.user == user]),
            followers=follows.user[follows.blog == user],
            dismissed=keys(35, 36),
            liked=keys(43, 52),
            like_counts=keys(2, 9),
            reblogged=keys(43),
            reblog_counts=keys(3),
            wishes=Profile(text=words(3, rng, 2)),
        )
        examined = ranker.examine(asker, np.arange(SIZE, dtype=np.int32))
        order = examined.blogs.keys.argsort().astype(np.int32)
        given = examined.taste, examined.blogs.take(order), model
        expected = graph_signals(*given) | content_signals(*given)
        assert expected.keys() == COLUMNS.keys()
        for name, column in COLUMNS.items():
            # The regressions stop after a few steps.
            slack = np.abs(expected[name]).max() * (1e-2 if "regression" in name else 1e-4) + 1e-9
            np.testing.assert_allclose(examined.rows[order, column], expected[name], atol=slack, err_msg=name)
        seen |= {name for name in COLUMNS if np.any(expected[name])}
        assert not sheet_for(0).any()
    assert seen == COLUMNS.keys()


@given(st.lists(st.lists(st.integers(0, 19), unique=True), min_size=1), st.integers(0, 25))
def test_the_shortlist_is_the_top_of_a_borda_count(choices, count):
    points = sum(vector(chosen, 20, np.linspace(1, 0, len(chosen), endpoint=False)) for chosen in choices)
    listed = _shortlist(*_with_points(List([keys(*chosen) for chosen in choices])), count, sheet_for(20))
    assert len(set(listed)) == len(listed)
    assert np.sort(points[listed])[::-1] == pytest.approx(np.sort(points[points > 0])[::-1][:count], abs=1e-5)
    assert not sheet_for(20).any()
