"""The paper's two ways of hiding follows. What else a hidden follow would give away, `conceal` removes."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from blogroll.arrays import Keys, Mask
from blogroll.errors import InvalidError
from blogroll.evaluation.plan import FOLDS
from blogroll.features.space import Encoder
from blogroll.ranking.catalogue import Catalogue
from blogroll.storage.contents import public_posts
from blogroll.storage.entities import Post
from blogroll.storage.snapshot import Edges, Snapshot
from blogroll.storage.values import iso_time
from blogroll.training.blogs.site import Site
from blogroll.training.blogs.split import MOST_NEW, Split, choose_new, conceal

LATEST_SHARE = 0.2  # the paper tests on the last of five months


def cross_validation(
    snapshot: Snapshot, encoder: Encoder, askable: Mask, folds: int, seed: int
) -> Iterator[Split]:
    """Each split hides another tenth of the follows, and makes some accounts new."""
    site, rng, follows = _site(snapshot, encoder), np.random.default_rng(seed), snapshot.follows
    fold_of = rng.permutation(len(follows)) % FOLDS
    for fold in range(folds):
        yield _split(site, fold_of == fold, *choose_new(site, askable, rng), askable)


def temporal(snapshot: Snapshot, encoder: Encoder, askable: Mask, since: float, seed: int) -> Split:
    """Hide all that happened from `since` on. Accounts whose first follow or follower came then are new."""
    follows, rng = snapshot.follows, np.random.default_rng(seed)
    later = follows.time >= since
    if later.all() or not later.any():
        raise InvalidError(f"A temporal split needs follows both before and since {iso_time(since)}.")

    def newcomers(keys: Keys, count: int) -> Mask:
        new = np.setdiff1d(keys[later], keys[~later])
        return np.isin(np.arange(count), rng.permutation(new)[:MOST_NEW])

    new_users = newcomers(follows.user, len(snapshot.users))
    new_blogs = newcomers(follows.blog, len(snapshot.blogs))
    return _split(_site(_rewind(snapshot, since), encoder), later, new_users, new_blogs, askable)


def inner(split: Split, seed: int) -> Split:
    """Hide a tenth of what a split shows, for methods to choose their settings on."""
    site = split.visible
    hidden = np.random.default_rng([seed, FOLDS]).random(len(site.snapshot.follows)) < 1 / FOLDS
    return _split(site, hidden, split.new_users, split.new_blogs, np.ones(site.shape[0], bool))


def latest_period(follows: Edges) -> float:
    """Return when the last fifth of the timed follows began."""
    times = follows.time[~np.isnan(follows.time)]
    if not len(times):
        raise InvalidError("A temporal split needs follows with a `time`, and none has one.")
    return float(np.quantile(times, 1 - LATEST_SHARE))


def _site(snapshot: Snapshot, encoder: Encoder) -> Site:
    return Site.of(snapshot, Catalogue.of(snapshot.blogs, snapshot.posts), encoder)


def _split(site: Site, hidden: Mask, new_users: Mask, new_blogs: Mask, askable: Mask) -> Split:
    follows = site.snapshot.follows
    settled = ~new_users[follows.user] & ~new_blogs[follows.blog]
    split = conceal(site, hidden & settled, new_users, new_blogs, askable, np.ones(len(follows), np.int32))
    asked = split.next_follows.multiply(askable[:, None]).tocsr()
    asked.eliminate_zeros()
    return replace(split, next_follows=asked)


def _rewind(snapshot: Snapshot, since: float) -> Snapshot:
    """Return the snapshot without the posts, likes and blocks that came later. It keeps its follows."""
    earlier = replace(
        snapshot,
        posts=[Post(key=post.key, private=True) if post.time >= since else post for post in snapshot.posts],
        activity=snapshot.activity.where(~(snapshot.activity.time >= since)),
        avoided=snapshot.avoided.where(~(snapshot.avoided.time >= since)),
    )
    posts, last_post = public_posts(earlier), np.full(len(snapshot.blogs), np.nan)
    np.fmax.at(last_post, np.array([post.blog for post in posts], np.int32), [post.time for post in posts])
    blogs = [
        replace(blog, last_post=time) for blog, time in zip(snapshot.blogs, last_post.tolist(), strict=True)
    ]
    return replace(earlier, blogs=blogs)
