"""How much the database holds, and what became of suggestions from day to day."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from time import monotonic

from sqlalchemy import ColumnElement, Connection, Table, func, select, true

from blogroll.arrays import NO_KEY
from blogroll.storage.schema import activity, blogs, exposures, follows, posts, taggings, users

_SLOW_SECONDS, _KEPT_SECONDS = 0.05, 300


@dataclass(frozen=True)
class Day:
    date: date
    impressions: int
    clicks: int
    follows: int


class Counts:
    """Counting reads every row, so a large site's counts are kept for a while."""

    def __init__(self) -> None:
        self._counts: dict[str, int] = {}
        self._kept_until = 0.0

    def read(self, connection: Connection) -> dict[str, int]:
        if (start := monotonic()) >= self._kept_until:
            self._counts = _count(connection)
            if monotonic() - start > _SLOW_SECONDS:
                self._kept_until = start + _KEPT_SECONDS
        return self._counts


def _count(connection: Connection) -> dict[str, int]:
    """Edges of a deleted record count for the moment that it takes to purge them."""

    def count(table: Table, condition: ColumnElement[bool]) -> int:
        return connection.scalars(select(func.count()).select_from(table).where(condition)).one()

    return {
        "users": count(users, ~users.c.deleted),
        "blogs": count(blogs, ~blogs.c.deleted),
        "follows": count(follows, follows.c.active),
        "posts": count(posts, ~posts.c.deleted),
        "likes and reblogs": count(activity, activity.c.active),
        "taggings": count(taggings, true()),
    }


def read_days(connection: Connection, count: int) -> list[Day]:
    """Return the last days in UTC, up to today. Tags, and lists that the site made itself, are left out."""
    kinds = (
        func.count().filter(exposures.c.kind == kind).label(f"{kind}s")
        for kind in ("impression", "click", "follow")
    )
    ours = select(*kinds).where(exposures.c.blog != NO_KEY, exposures.c.variant == "")
    today = datetime.now(UTC).date()
    days = []
    for day in (today - timedelta(days=back) for back in reversed(range(count))):
        start = datetime.combine(day, time(), UTC).timestamp()
        within = ours.where(exposures.c.time >= start, exposures.c.time < start + 86_400)
        days.append(Day(day, **connection.execute(within).one()._asdict()))
    return days


def read_some_users(connection: Connection, count: int) -> list[str]:
    """Return the ids of the earliest users."""
    return list(
        connection.scalars(select(users.c.id).where(~users.c.deleted).order_by(users.c.key).limit(count))
    )
