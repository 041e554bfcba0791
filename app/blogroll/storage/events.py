"""Applying a batch of events: in any order, any number of times, all or nothing."""

import time
from collections import defaultdict
from collections.abc import Sequence
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import select

from blogroll import limits
from blogroll.arrays import NO_KEY
from blogroll.errors import InvalidError, TooLargeError
from blogroll.spelling import fold_tag
from blogroll.storage import edges, ripples
from blogroll.storage.banned_tags import tag_key
from blogroll.storage.database import Database
from blogroll.storage.edges import EFFECTS, Relation
from blogroll.storage.fields import Entity, Event
from blogroll.storage.ids import IdColumn, resolve
from blogroll.storage.reading import is_suggestible
from blogroll.storage.record_rows import place_posts
from blogroll.storage.schema import activity, blogs, dismissed_tags, exposures, seen_events
from blogroll.storage.statements import among
from blogroll.storage.writer import Writer, writing

_ABOUT_POSTS = frozenset({"like", "unlike", "reblog", "tag"})
_SIGHTINGS = frozenset({"impression", "click"})


class _Keyed(NamedTuple):
    event: Event
    user: int
    blog: int
    post: int


def apply_events(database: Database, events: Sequence[Event], *, trusted: bool = True) -> tuple[int, int]:
    """Return how many events were accepted, and how many ignored as seen before or naming something deleted.

    Events that are not `trusted`, as from a browser, count only for blogs that may be suggested.
    """
    _check(events)
    with writing(database) as writer:
        now = time.time()
        unseen = _unseen(writer, events, trusted, now)
        keyed = _with_keys(writer, unseen if trusted else _public(writer, unseen))
        _apply_to_edges(writer, keyed, now)
        _record_exposures(writer, keyed, now)
        _dismiss_tags(writer, keyed, now)
    return len(keyed), len(events) - len(keyed)


def _check(events: Sequence[Event]) -> None:
    if len(events) > limits.EVENTS:
        raise TooLargeError(f"a batch may hold {limits.EVENTS:,} events", field="events")
    for position, event in enumerate(events):
        if field := event.lacks():
            raise InvalidError(f"required in a `{event.kind}` event", field=f"events.{position}.{field}")
        if event.kind == "dismiss":
            for tag in event.tags or ():
                tag_key(tag, f"events.{position}.tags")


def _unseen(writer: Writer, events: Sequence[Event], trusted: bool, now: float) -> Sequence[Event]:
    """The site's ids for edges never expire: a late repeat could undo an unfollow, or count a like twice."""
    ids = {event.id for event in events if event.id is not None}
    if not ids:
        return events
    seen = writer.values(select(seen_events.c.id).where(among(seen_events.c.id, ids)))
    unseen = []
    times: dict[str, float | None] = {}
    for event in events:
        if event.id in seen or event.id in times:
            continue
        unseen.append(event)
        if event.id is not None:
            times[event.id] = None if trusted and event.kind not in _SIGHTINGS else now
    writer.insert(seen_events, {"id": [*times], "time": [*times.values()]})
    return unseen


def _public(writer: Writer, events: Sequence[Event]) -> list[Event]:
    """A hidden blog is as one that does not exist, so that neither the counts nor later lists tell of it."""
    named = among(blogs.c.id, {event.blog for event in events if event.blog is not None})
    public = writer.values(select(blogs.c.id).where(named, is_suggestible()))
    return [event for event in events if event.blog is None or event.blog in public]


def _with_keys(writer: Writer, events: Sequence[Event]) -> list[_Keyed]:
    named: dict[Entity, IdColumn] = {
        "users": IdColumn.of([event.user for event in events]),
        "blogs": IdColumn.of([event.blog for event in events]),
        "posts": IdColumn.of([event.post if event.kind in _ABOUT_POSTS else None for event in events]),
    }
    usable, keys = resolve(writer, named)
    place_posts(writer, keys["posts"][usable], keys["blogs"][usable])
    rows = zip(events, *(column.tolist() for column in keys.values()), strict=True)
    return list(map(_Keyed._make, compress(rows, usable.tolist())))


def _apply_to_edges(writer: Writer, keyed: list[_Keyed], now: float) -> None:
    groups: defaultdict[Relation, list[_Keyed]] = defaultdict(list)
    for each in keyed:
        effect = EFFECTS.get((each.event.kind, "blog" if each.post == NO_KEY else "post"))
        if effect and each.blog + each.post != 2 * NO_KEY:
            groups[effect[0]].append(each)
    admired: dict[str, set[int]] = {"blog": set(), "post": set()}
    for relation, group in groups.items():
        written = 0
        # Only its id tells one more like from a retry.
        if relation in edges.TALLIED and (tallied := [each for each in group if each.event.id is not None]):
            rows = _tallies(writer, relation, tallied, now)
            written += edges.merge_fresh_edges(writer, relation, rows, may_repeat=False)
            group = [each for each in group if each.event.id is None]
        if timed := [each for each in group if each.event.time is not None]:
            written += edges.merge_edges(writer, relation, _edge_rows(relation, timed, now))
        if fresh := [each for each in group if each.event.time is None]:
            rows, nameless = _edge_rows(relation, fresh, now), any(each.event.id is None for each in fresh)
            written += edges.merge_fresh_edges(writer, relation, rows, may_repeat=nameless)
        if written and relation.table is activity:
            admired[relation.target].update(getattr(each, relation.target) for each in groups[relation])
    if any(admired.values()):
        ripples.young_blogs_admired(writer, admired["blog"], admired["post"])


def _edge_rows(relation: Relation, group: list[_Keyed], now: float) -> dict[str, Any]:
    events, user_keys, blog_keys, post_keys = zip(*group, strict=True)
    rows = {
        "user": np.array(user_keys),
        relation.target: np.array(blog_keys if relation.target == "blog" else post_keys),
        "time": np.array([now if event.time is None else event.time for event in events]),
    }
    if relation is edges.TAGGING:
        return rows | {"tags": np.fromiter((event.tags for event in events), object)}
    return rows | {"active": np.array([EFFECTS[event.kind, relation.target][1] for event in events])}


def _tallies(writer: Writer, relation: Relation, group: list[_Keyed], now: float) -> dict[str, Any]:
    """Return rows whose counts are the stored ones, moved by one for each event.

    An event that arrives late may move a count, but later ones have settled whether the edge stands.
    """
    rows = _edge_rows(relation, group, now)
    rows = {name: column[np.argsort(rows["time"], kind="stable")] for name, column in rows.items()}
    named = list(zip(rows["user"].tolist(), rows[relation.target].tolist(), strict=True))
    target = activity.c[relation.target]
    stored = select(activity.c.user, target, *activity.c["active", "count", "time"]).where(
        relation.rows(), among(activity.c.user, {user for user, _ in named})
    )
    tallies = {
        (user, key): (count if active else 0, latest)
        for user, key, active, count, latest in writer.connection.execute(stored)
    }
    for edge, active, moment in zip(named, rows["active"], rows["time"], strict=True):
        count, latest = tallies.get(edge, (0, None))
        moved = max(count + (1 if active else -1), 0)
        is_late = latest is not None and moment < min(latest, now)
        tallies[edge] = count if is_late and not (count and moved) else moved, latest
    totals = np.array([tallies[edge][0] for edge in named])
    return rows | {"active": totals > 0, "count": totals.clip(1, limits.COUNT)}


def _record_exposures(writer: Writer, keyed: list[_Keyed], now: float) -> None:
    rows = {
        (
            now if event.time is None else event.time,
            user,
            blog,
            event.kind,
            event.recommendation or "",
            event.variant or "",
        )
        for event, user, blog, _ in keyed
        if event.kind in _SIGHTINGS or ((event.recommendation or event.variant) and event.kind == "follow")
    }
    if rows:
        writer.insert(
            exposures, dict(zip(exposures.c.keys(), zip(*rows, strict=True), strict=True)), "DO NOTHING"
        )


def _dismiss_tags(writer: Writer, keyed: list[_Keyed], now: float) -> None:
    times = {
        (user, fold_tag(tag)): now if event.time is None else event.time
        for event, user, _, _ in keyed
        if event.kind == "dismiss"
        for tag in event.tags or ()
    }
    if times:
        user_keys, tags = zip(*times, strict=True)
        writer.insert(
            dismissed_tags, {"user": user_keys, "tag": tags, "time": [*times.values()]}, "DO NOTHING"
        )
