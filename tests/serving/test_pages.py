"""How a ranking becomes a page."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from blogroll.arrays import NO_KEY
from blogroll.ranking.blogs.ranking import Ranking
from blogroll.ranking.eligible import Pool
from blogroll.ranking.pools import Pools
from blogroll.serving.pages import Sources, compose_page

BLOGS = 60


def keys(values):
    return np.array(list(values), np.int32)


def page(
    count, *, ranked=range(40), newcomers=(), exposed=(), dormant=(), excluded=(), owners=None, position=0
):
    """The ranker prefers low keys, and the most popular are the high ones."""

    def rank(eligible, depth):
        best = eligible.keep(keys(ranked))[:depth]
        return Ranking(best, 1 / (2 + best.astype(np.float32)), "follows", newcomers=keys(newcomers))

    asleep = np.isin(np.arange(BLOGS), list(dormant))
    pools = Pools(Pool.of(np.ones(BLOGS, bool)), Pool.of(~asleep), Pool.of(asleep))
    popular, owner = keys(range(BLOGS - 5, 20, -1)), keys(owners or [NO_KEY] * BLOGS)
    sources = Sources(rank, popular, owner, lambda asked: set(asked) - set(exposed))
    return compose_page(sources, pools, keys(sorted(excluded)), count, position)


def test_every_tenth_place_goes_to_an_unexposed_newcomer_counting_across_pages():
    found = page(20, newcomers=[50, 51, 52, 53], exposed=[50])
    assert found.keys == [*range(9), 51, *range(10, 19), 52]
    assert [found.reasons[place].kind for place in (9, 19)] == ["new", "new"]
    assert page(5, newcomers=[50]).keys == [0, 1, 2, 3, 4]
    assert page(5, newcomers=[50], position=5).keys == [0, 1, 2, 3, 50]


def test_a_newcomer_that_earned_its_place_uses_up_the_slot():
    assert page(10, newcomers=[3, 50]).keys == list(range(10))


def test_a_short_ranking_is_filled_up_by_popularity_and_an_empty_one_is_not_called_personal():
    short, empty = page(4, ranked=[0, 55]), page(2, ranked=[])
    assert (short.basis, short.keys, short.scores[2:]) == ("follows", [0, 55, 54, 53], [0, 0])
    assert (empty.basis, empty.keys) == ("popular", [55, 54])


def test_other_owners_are_sought_further_down_the_ranking():
    assert page(5, owners=[7] * 30 + [NO_KEY] * 30).keys == [0, 1, 30, 31, 32]


blogs = st.integers(0, BLOGS - 1)
some = st.sets(blogs, max_size=BLOGS)


@given(
    st.integers(1, 100), some, some, some, some, st.lists(st.integers(-1, 3), min_size=BLOGS, max_size=BLOGS)
)
def test_a_page_is_full_distinct_eligible_and_in_order(count, ranked, newcomers, dormant, excluded, owners):
    found = page(
        count, ranked=sorted(ranked), newcomers=newcomers, dormant=dormant, excluded=excluded, owners=owners
    )
    assert len(found.keys) == len(set(found.keys) - excluded) == min(count, BLOGS - len(excluded))
    assert found.scores == sorted(found.scores, reverse=True)
    assert found.keys == sorted(found.keys, key=dormant.__contains__)
    assert dormant.isdisjoint(found.keys) or set(range(BLOGS)) - excluded - dormant <= set(found.keys)
