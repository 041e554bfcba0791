"""The small parts of serving, each against a plain statement of what it does."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from blogroll import limits
from blogroll.ranking.catalogue import Catalogue
from blogroll.ranking.pools import DORMANT_AFTER, Filters, LiveCatalogue
from blogroll.serving.cache import MemoryCache
from blogroll.serving.cursors import Cursors
from blogroll.storage.changes import BlogFacts, PostFacts
from blogroll.storage.entities import Blog, Post, Profile


@given(st.sets(st.integers(0, 2**31 - 1), min_size=1))
def test_a_cursor_gives_back_its_blogs(keys):
    cursors = Cursors("key")
    assert cursors.read(cursors.write(np.array(list(keys), np.int32))).tolist() == sorted(keys)


def test_cursors_fit_in_a_url():
    keys = np.random.default_rng(0).choice(1_000_000, limits.PAGED_BLOGS, replace=False).astype(np.int32)
    assert len(Cursors("key").write(keys[:500])) < 1_500
    assert len(Cursors("key").write(keys)) < 12_000


def test_the_memory_cache_keeps_what_was_used_last_within_its_bytes():
    cache = MemoryCache(len, capacity=35_000)
    for key in (b"a", b"b", b"b", b"c"):
        cache.put(key, key * 10_000)
    cache.get(b"a")
    cache.put(b"d", b"d" * 10_000)
    assert [key for key in (b"a", b"b", b"c", b"d") if cache.get(key)] == [b"a", b"c", b"d"]


tags = st.lists(st.sampled_from(["pond", "#Pond", "moor"]), max_size=2).map(tuple)
times = st.sampled_from([np.nan, 0.0, 3.0 * DORMANT_AFTER])
profiles = st.builds(Profile, tags=tags, language=st.sampled_from(["", "cy", "en-GB"]))
keys, flags = st.integers(0, 5), st.booleans()
blogs = st.builds(Blog, key=keys, profile=profiles, adult=flags, suggestible=flags, last_post=times)
posts = st.builds(Post, key=keys, blog=keys, tags=tags, time=times, private=flags)
changes = st.tuples(*(st.lists(rows, unique_by=lambda row: row.key) for rows in (blogs, posts)))
FILTERS = [
    Filters(),
    Filters(True),
    Filters(True, frozenset({"en"})),
    Filters(True, tags=frozenset({"pond"})),
]


def members(catalogue):
    return [
        (pools.live.keys.tolist(), pools.dormant.keys.tolist()) for pools in map(catalogue.pools, FILTERS)
    ]


@given(st.lists(changes, max_size=5))
def test_a_catalogue_kept_current_equals_one_made_afresh(history):
    all_blogs = [Blog(key=key, profile=Profile(tags=("pond",), language="en")) for key in range(6)]
    all_posts = [Post(key=key, blog=key, tags=("pond",)) for key in range(6)]
    catalogue = LiveCatalogue(Catalogue.of(all_blogs, all_posts))
    for changed_blogs, changed_posts in history:
        members(catalogue)  # pools that were remembered must not outlive the change
        catalogue.update(BlogFacts.of(changed_blogs), PostFacts.of(changed_posts))
        for rows, changed in ((all_blogs, changed_blogs), (all_posts, changed_posts)):
            for row in changed:
                rows[row.key] = row
        assert members(catalogue) == members(LiveCatalogue(Catalogue.of(all_blogs, all_posts)))


def test_labels_stay_right_after_a_change_too_big_to_keep_apart():
    def tagged(tag, keys):
        return [Blog(key=key, profile=Profile(tags=(tag,))) for key in keys]

    catalogue = LiveCatalogue(Catalogue.of(tagged("old", range(3))))
    catalogue.update(BlogFacts.of(tagged("new", range(2, 30_000))), PostFacts.of([]))
    catalogue.update(BlogFacts.of(tagged("old", [5])), PostFacts.of([]))
    old, new = (catalogue.pools(Filters(tags=frozenset({tag}))).every.keys for tag in ("old", "new"))
    assert (old.tolist(), len(new)) == ([0, 1, 5], 29_997)


def test_a_few_wrong_dates_do_not_put_the_site_to_sleep():
    dates = [0.0] * 2_000 + [9.0 * DORMANT_AFTER]
    catalogue = Catalogue.of([Blog(key=0, last_post=0.0)], [Post(blog=0, time=time) for time in dates])
    assert LiveCatalogue(catalogue).pools(Filters()).live.keys.tolist() == [0]
