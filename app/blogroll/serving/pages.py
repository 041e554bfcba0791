"""From rankings to a page: live blogs before dormant ones, varied owners, a slot for newcomers, no gaps."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import accumulate, chain, islice

import numpy as np

from blogroll.arrays import NO_KEY, Keys
from blogroll.ranking.blogs.question import Basis, Reason
from blogroll.ranking.blogs.ranking import Ranking
from blogroll.ranking.eligible import Eligible
from blogroll.ranking.pools import Pools

SLOT_EVERY = 10
# How far down to look for other owners before one owner may have more than their share.
_SEARCH_DEPTH = 300
_POPULAR, _NEW = Reason("popular"), Reason("new")


@dataclass(frozen=True, slots=True)
class Page:
    basis: Basis
    keys: list[int]
    scores: list[float]  # never rising; 0 for a blog that only fills up
    reasons: list[Reason]
    promoted: list[int]  # those that owe their place to having had no exposure


@dataclass(frozen=True, slots=True)
class Sources:
    rank: Callable[[Eligible, int], Ranking] | None  # None while there is no model
    popular: Keys
    owner: Keys  # by blog key
    unexposed: Callable[[list[int]], set[int]]


def compose_page(sources: Sources, pools: Pools, excluded: Keys, count: int, position: int) -> Page:
    """Return `count` eligible blogs, or all that there are. `position` counts those on earlier pages."""
    share = max(2, count // 5)
    parts: list[Page] = []
    for pool in (pools.live, pools.dormant):
        room = count - sum(len(part.keys) for part in parts)
        if room and pool.size:
            slots = range(-(position + 1) % SLOT_EVERY, room, SLOT_EVERY) if pool is pools.live else range(0)
            parts.append(_part(sources, Eligible(pool, excluded), room, share, slots))
    return _join([part for part in parts if part.keys])


def rank_given(ranking: Ranking | None, popular: Keys, keys: Keys, count: int) -> Page:
    """Return the best of `keys` in the ranker's own order, or with no ranking the most followed."""
    if ranking is not None:
        return _join([_explain(ranking, ranking.keys[:count].tolist(), [])])
    followed = popular[np.isin(popular, keys)]
    return _explain(None, [*followed.tolist(), *np.setdiff1d(keys, followed).tolist()][:count], [])


def _part(sources: Sources, eligible: Eligible, room: int, share: int, slots: range) -> Page:
    ranking, ranked = None, []
    if sources.rank is not None:
        for depth in (room + SLOT_EVERY, _SEARCH_DEPTH):
            ranking = sources.rank(eligible, depth)
            ranked = eligible.keep(ranking.keys).tolist()
            keys, crowded = _spread(ranked, sources.owner, room, share)
            if len(keys) == room or not crowded or len(ranked) < depth:
                break
    if ranking is None or len(keys) < room:
        candidates = islice(
            _distinct(chain(ranked, _by_popularity(sources.popular, eligible))), _SEARCH_DEPTH
        )
        keys, crowded = _spread(candidates, sources.owner, room, share)
        keys = (keys + crowded)[:room]
    promoted = (
        [] if ranking is None else _promote(sources, keys, eligible.keep(ranking.newcomers), share, slots)
    )
    return _explain(ranking, keys, promoted)


def _spread(candidates: Iterable[int], owners: Keys, room: int, share: int) -> tuple[list[int], list[int]]:
    """Return the first candidates with at most `share` an owner, and those passed over for that reason."""
    taken: list[int] = []
    crowded: list[int] = []
    owned: dict[int, int] = {}
    for key in candidates:
        owner = owners.item(key)
        owned[owner] = owned.get(owner, 0) + 1
        (taken if owner == NO_KEY or owned[owner] <= share else crowded).append(key)
        if len(taken) == room:
            break
    return taken, crowded


def _by_popularity(popular: Keys, eligible: Eligible) -> Iterator[int]:
    """Yield every eligible blog, some twice, looking at no more of them than the caller consumes."""
    yield from _eligible_among(popular, eligible)
    yield from _eligible_among(eligible.pool.keys, eligible)


def _eligible_among(keys: Keys, eligible: Eligible) -> Iterator[int]:
    start, size = 0, 64
    while start < len(keys):
        yield from map(int, eligible.keep(keys[start : start + size]))
        start, size = start + size, size * 4


def _distinct(keys: Iterable[int]) -> Iterator[int]:
    seen = set()
    for key in keys:
        if key not in seen:
            seen.add(key)
            yield key


def _promote(sources: Sources, keys: list[int], newcomers: Keys, share: int, slots: range) -> list[int]:
    """Give each slot to an unexposed newcomer, unless one has earned a place in the same ten."""
    if not slots or not len(newcomers):
        return []
    unexposed = sources.unexposed(newcomers.tolist())
    owned = Counter(sources.owner[keys].tolist())
    waiting = (
        key
        for key in newcomers.tolist()
        if key in unexposed and key not in keys
        if sources.owner[key] == NO_KEY or owned[sources.owner.item(key)] < share
    )
    promoted = []
    for slot in slots:
        if slot < len(keys) and unexposed.isdisjoint(keys[max(0, slot + 1 - SLOT_EVERY) : slot + 1]):
            if (newcomer := next(waiting, None)) is None:
                break
            keys[slot] = newcomer
            owned[sources.owner.item(newcomer)] += 1
            promoted.append(newcomer)
    return promoted


def _explain(ranking: Ranking | None, keys: list[int], promoted: list[int]) -> Page:
    scores = {} if ranking is None else dict(zip(ranking.keys.tolist(), ranking.scores.tolist(), strict=True))
    ranked = [key for key in keys if key in scores and key not in promoted]
    basis: Basis = "popular"
    reasons = dict.fromkeys(promoted, _NEW)
    if ranking is not None and ranked:
        basis = ranking.basis
        reasons.update(zip(ranked, ranking.reasons(np.array(ranked, np.int32)), strict=True))
    # A newcomer takes the score of the blog above it, which keeps the scores below it as they are.
    values = [1.0 if key in promoted else scores.get(key, 0.0) for key in keys]
    return Page(basis, keys, values, [reasons.get(key, _POPULAR) for key in keys], promoted)


def _join(parts: list[Page]) -> Page:
    scores = accumulate((score for part in parts for score in part.scores), min)
    return Page(
        basis=parts[0].basis if parts else "popular",
        keys=[key for part in parts for key in part.keys],
        scores=[round(score, 6) for score in scores],
        reasons=[reason for part in parts for reason in part.reasons],
        promoted=[key for part in parts for key in part.promoted],
    )
