"""Hiding follows, so that a model fitted on the rest can be asked questions with known answers."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from blogroll.arrays import NO_KEY, Keys, Mask, Times
from blogroll.ranking.blogs.graph import primary_links
from blogroll.ranking.catalogue import Catalogue
from blogroll.storage.snapshot import Edges, Snapshot
from blogroll.training.blogs.site import Site, matrix_of

HIDDEN_SHARE = 0.12  # of an asked user's follows
NEW_SHARE = 0.1  # of users, and of blogs
MOST_ASKED = 6_000
MOST_NEW = 4_000
_MUTUAL_SHARE = 0.95  # past it, follows are friendships, and one direction gives the other away


@dataclass(frozen=True)
class Split:
    """The site as a model may see it, and what was kept back. The three matrices are users × blogs."""

    visible: Site
    next_follows: csr_array  # of users who stay known
    first_follows: csr_array  # all those of new users; a value is the follow's place in time, from 1
    new_blog_follows: csr_array
    new_users: Mask
    new_blogs: Mask
    history: Snapshot  # the visible one, plus the likes and reblogs of new users and of new blogs
    catalogue: Catalogue  # unlike the visible one, it lets new blogs be suggested


def hide(site: Site, askable: Mask, rng: np.random.Generator) -> Split:
    """Hide some follows of `askable` users: the latest, where there are times. Make some accounts new."""
    follows = site.snapshot.follows
    new_users, new_blogs = choose_new(site, askable, rng)
    to_old_blog = ~new_blogs[follows.blog]
    totals = np.bincount(follows.user[to_old_blog], minlength=site.shape[0])
    asked = _choose(askable & ~new_users & (totals > 0), 1.0, MOST_ASKED, rng)
    place = _place_in_time(follows, to_old_blog & (asked | new_users)[follows.user], rng)
    kept = totals - rng.binomial(totals, HIDDEN_SHARE)
    hidden = asked[follows.user] & (place > kept[follows.user])
    return conceal(site, hidden, new_users, new_blogs, askable, place)


def choose_new(site: Site, askable: Mask, rng: np.random.Generator) -> tuple[Mask, Mask]:
    """Return the users and the blogs to treat as new. A user and their primary blog are new together."""
    follows, (users, blogs) = site.snapshot.follows, site.shape
    new_users = _choose(askable & (np.bincount(follows.user, minlength=users) > 0), NEW_SHARE, MOST_NEW, rng)
    new_blogs = _choose(np.bincount(follows.blog, minlength=blogs) > 0, NEW_SHARE, MOST_NEW, rng)
    owner_of = primary_links(site.catalogue, users)[0]
    linked = np.flatnonzero(owner_of != NO_KEY)
    new_users[owner_of[linked]] = new_blogs[linked] = new_users[owner_of[linked]] | new_blogs[linked]
    return new_users, new_blogs


def conceal(site: Site, hidden: Mask, new_users: Mask, new_blogs: Mask, askable: Mask, place: Keys) -> Split:
    """Remove the `hidden` follows, every edge of a new account, and whatever would give one of them away.

    place: by follow, its order among a new user's follows.
    """
    follows = site.snapshot.follows
    of_new_user, of_new_blog = new_users[follows.user], new_blogs[follows.blog]
    settled = ~of_new_user & ~of_new_blog
    owner_of, blog_of = primary_links(site.catalogue, site.shape[0])
    given_away = _follow_backs(follows, hidden, blog_of, owner_of)
    shown = follows.where(settled & ~hidden & ~given_away)

    activity = site.snapshot.activity
    labels = follows.where(hidden | ~settled)
    since = _time_of(labels, activity.user, activity.blog)
    returned = _time_of(labels, owner_of[activity.blog], blog_of[activity.user])
    activity = activity.where(~(activity.time >= np.fmin(since, returned)))
    history = replace(site.snapshot, follows=shown, activity=activity)
    old = ~new_users[activity.user] & ~np.append(new_blogs, False)[activity.blog]

    catalogue = replace(site.catalogue, suggestible=site.catalogue.suggestible & ~new_blogs)
    first = of_new_user & ~of_new_blog & askable[follows.user]
    return Split(
        visible=replace(site.showing(replace(history, activity=activity.where(old))), catalogue=catalogue),
        next_follows=matrix_of(follows.where(hidden), site.shape),
        first_follows=csr_array((place[first], (follows.user[first], follows.blog[first])), site.shape),
        new_blog_follows=matrix_of(
            follows.where(of_new_blog & ~of_new_user & askable[follows.user]), site.shape
        ),
        new_users=new_users,
        new_blogs=new_blogs,
        history=history,
        catalogue=site.catalogue,
    )


def _choose(able: Mask, share: float, most: int, rng: np.random.Generator) -> Mask:
    chosen = np.zeros_like(able)
    chosen[rng.permutation(np.flatnonzero(able))[: min(most, round(share * able.sum()))]] = True
    return chosen


def _place_in_time(follows: Edges, counted: Mask, rng: np.random.Generator) -> Keys:
    """Number each user's counted follows from 1: untimed ones first, and ties at random."""
    rows = rng.permutation(np.flatnonzero(counted))
    rows = rows[np.lexsort((np.nan_to_num(follows.time[rows], nan=-np.inf), follows.user[rows]))]
    place = np.zeros(len(follows), np.int32)
    place[rows] = 1 + np.arange(len(rows)) - follows.user[rows].searchsorted(follows.user[rows])
    return place


def _follow_backs(follows: Edges, hidden: Mask, blog_of: Keys, owner_of: Keys) -> Mask:
    """Return the follows that answered a hidden one, and so could not have been known before it."""
    mirrored = owner_of[follows.blog], blog_of[follows.user]
    sample = slice(None, None, len(follows) // 50_000 + 1)
    mutual = _find(follows, mirrored[0][sample], mirrored[1][sample]) != NO_KEY
    if len(follows) and mutual.mean() > _MUTUAL_SHARE:
        return _find(follows.where(hidden), *mirrored) != NO_KEY
    return follows.time >= _time_of(follows.where(hidden), *mirrored)


def _find(edges: Edges, users: Keys, blogs: Keys) -> Keys:
    """Return the position among `edges` of each pair, or NO_KEY."""
    cells = edges.user.astype(np.int64) << 32 | edges.blog
    order = np.append(np.argsort(cells), NO_KEY)
    wanted = users.astype(np.int64) << 32 | blogs
    found = order[cells[order[:-1]].searchsorted(wanted)]
    return np.where(np.append(cells, 0)[found] == wanted, found, NO_KEY)


def _time_of(edges: Edges, users: Keys, blogs: Keys) -> Times:
    if np.isnan(edges.time).all():
        return np.full(len(users), np.nan)
    return np.append(edges.time, np.nan)[_find(edges, users, blogs)]
