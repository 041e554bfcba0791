"""Which posts make up the content of a user or a blog.

Content feeds what everyone shares (the vocabulary, the maps from features to factors), so it holds only
posts that anyone may see.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from math import inf, isnan

import numpy as np

from blogroll.arrays import NO_KEY, Keys
from blogroll.storage.entities import Content, Post, Profile
from blogroll.storage.snapshot import Activity, Snapshot

# How many of the latest posts count: this many written, and as many liked or reblogged.
LATEST_POSTS = 20

Endorsement = tuple[float, Post]  # when a post was liked or reblogged


def compose(profile: Profile, written: Sequence[Post], endorsed: Sequence[Endorsement]) -> Content:
    """Return the profile with the latest of the given public posts, newest and own first, each once."""
    if not written and not endorsed:
        return Content(profile)
    latest = [*_latest((post.time, post) for post in written), *_latest(endorsed)]
    return Content(profile, tuple({post.key: post for post in latest}.values()))


def _latest(dated: Iterable[Endorsement]) -> list[Post]:
    ordered = sorted(dated, key=lambda pair: (-inf if isnan(pair[0]) else pair[0], pair[1].key), reverse=True)
    return [post for _, post in ordered[:LATEST_POSTS]]


def is_public(snapshot: Snapshot, post: Post) -> bool:
    """Whether a post is neither private nor on an undiscoverable blog. One with no blog has no content."""
    return not post.private and post.blog != NO_KEY and snapshot.blogs[post.blog].discoverable


def public_posts(snapshot: Snapshot) -> list[Post]:
    return [post for post in snapshot.posts if is_public(snapshot, post)]


def user_contents(snapshot: Snapshot, keys: Keys | None = None) -> list[Content]:
    """Return each user's profile and what they posted, liked and reblogged; for all users by default."""
    written = _written(snapshot, lambda post: snapshot.blogs[post.blog].owner)
    endorsed = _endorsed(snapshot, snapshot.activity)
    wanted = range(len(snapshot.users)) if keys is None else keys.tolist()
    return [compose(snapshot.users[key], written.get(key, ()), endorsed(key)) for key in wanted]


def blog_contents(snapshot: Snapshot, keys: Keys | None = None) -> list[Content]:
    """Return each blog's profile, its posts and, if it is primary, its owner's reblogs."""
    written = _written(snapshot, lambda post: post.blog)
    reblogged = _endorsed(snapshot, snapshot.activity.where(snapshot.activity.reblog))
    wanted = snapshot.blogs if keys is None else [snapshot.blogs[key] for key in keys.tolist()]
    return [
        compose(blog.profile, written.get(blog.key, ()), reblogged(blog.owner) if blog.primary else ())
        for blog in wanted
    ]


def _written(snapshot: Snapshot, author: Callable[[Post], int]) -> dict[int, list[Post]]:
    written = defaultdict(list)
    for post in public_posts(snapshot):
        written[author(post)].append(post)
    return written


def _endorsed(snapshot: Snapshot, activity: Activity) -> Callable[[int], Sequence[Endorsement]]:
    """Return a lookup by user. Rows stay in arrays until asked for, since there may be many millions."""
    rows = np.flatnonzero(activity.post != NO_KEY)
    rows = rows[np.argsort(activity.user[rows], kind="stable")]
    posts, times = activity.post[rows], activity.time[rows]
    starts = activity.user[rows].searchsorted(np.arange(len(snapshot.users) + 1)).tolist()

    def endorsed(user: int) -> Sequence[Endorsement]:
        if user == NO_KEY or starts[user] == starts[user + 1]:
            return ()
        span = slice(starts[user], starts[user + 1])
        dated = zip(times[span].tolist(), (snapshot.posts[key] for key in posts[span].tolist()), strict=True)
        return [(time, post) for time, post in dated if is_public(snapshot, post)]

    return endorsed
