"""Merging edges, for events and for imported rows alike.

The later time wins, and a row without a time never undoes one with. At equal times the state that keeps a
blog out of the user's sight wins, so that the order of arrival never matters.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import BigInteger, ColumnElement, Table, and_, or_, select, true

from blogroll.arrays import NO_KEY, Keys
from blogroll.storage import ripples
from blogroll.storage.schema import activity, blocks, follows, posts, taggings, users
from blogroll.storage.statements import among, insert_returning, overwrite
from blogroll.storage.writer import Writer

# Parallel arrays: `user`, the relation's target, `time` (NaN if unknown), and `active`, `count` or `tags`.
EdgeRows = Mapping[str, NDArray[Any]]
Target = Literal["blog", "post"]

_ROWS_AT_ONCE = 2**16


@dataclass(frozen=True, eq=False)
class Relation:
    """One kind of edge: the rows of a table that share the values in `fixed`."""

    table: Table
    target: Target
    fixed: dict[str, str | int] = field(default_factory=dict)
    active_wins_ties: bool = False

    def rows(self) -> ColumnElement[bool]:
        return and_(true(), *(self.table.c[name] == value for name, value in self.fixed.items()))


FOLLOW = Relation(follows, "blog")
BLOCK = Relation(blocks, "blog", {"kind": "block"}, active_wins_ties=True)
MUTE = Relation(blocks, "blog", {"kind": "mute"}, active_wins_ties=True)
DISMISS = Relation(blocks, "blog", {"kind": "dismiss"}, active_wins_ties=True)
LIKE_POST = Relation(activity, "post", {"kind": "like", "blog": NO_KEY})
LIKE_BLOG = Relation(activity, "blog", {"kind": "like", "post": NO_KEY})
REBLOG_POST = Relation(activity, "post", {"kind": "reblog", "blog": NO_KEY})
REBLOG_BLOG = Relation(activity, "blog", {"kind": "reblog", "post": NO_KEY})
TAGGING = Relation(taggings, "post")

# What a user can do many times over, and so has a count.
TALLIED = (LIKE_BLOG, REBLOG_BLOG, REBLOG_POST)

# What each kind of event does to its target: the relation, and whether that is made or undone.
EFFECTS: dict[tuple[str, Target], tuple[Relation, bool]] = {
    ("follow", "blog"): (FOLLOW, True),
    ("unfollow", "blog"): (FOLLOW, False),
    ("block", "blog"): (BLOCK, True),
    ("unblock", "blog"): (BLOCK, False),
    ("mute", "blog"): (MUTE, True),
    ("unmute", "blog"): (MUTE, False),
    ("dismiss", "blog"): (DISMISS, True),
    ("like", "post"): (LIKE_POST, True),
    ("unlike", "post"): (LIKE_POST, False),
    ("like", "blog"): (LIKE_BLOG, True),
    ("unlike", "blog"): (LIKE_BLOG, False),
    ("reblog", "post"): (REBLOG_POST, True),
    ("reblog", "blog"): (REBLOG_BLOG, True),
    ("tag", "post"): (TAGGING, True),
}


def merge_edges(
    writer: Writer, relation: Relation, rows: EdgeRows, report: Callable[[int], None] = lambda done: None
) -> int:
    """Merge rows that say when they happened, or that cannot say. Return how many edges were written."""
    table = relation.table
    order = _winners(relation, rows, by_time=True)
    new, old = "excluded.time", f"{table.name}.time"
    differs = _differs(relation, rows)
    wins_tie = "TRUE"
    if "active" in rows:
        wins_tie = f"excluded.active IN ({table.name}.active, {relation.active_wins_ties})"
    on_conflict = f"""{overwrite(_values(relation, rows))} WHERE {new} > {old}
        OR {old} IS NULL AND ({new} IS NOT NULL OR {differs})
        OR {new} = {old} AND {differs} AND {wins_tie}"""
    first_load = len(order) >= _ROWS_AT_ONCE and not writer.values(select(table.c.user).limit(1))
    written = 0
    with _indexes_deferred(writer, table) if first_load else nullcontext():
        for start in range(0, len(order), _ROWS_AT_ONCE):
            part = order[start : start + _ROWS_AT_ONCE]
            written += _write(writer, relation, rows, part, "" if first_load else on_conflict)
            report(start + len(part))
    return written


def merge_fresh_edges(writer: Writer, relation: Relation, rows: EdgeRows, *, may_repeat: bool) -> int:
    """Merge what is happening now, and so comes after all that is stored, whatever its clock said.

    If rows `may_repeat`, one that restates what is stored is taken for a retry, and leaves its time alone.
    """
    old = f"{relation.table.name}.time"
    states = [name for name in _values(relation, rows) if name != "time"]
    on_conflict = f"""{overwrite(states)},
        time = CASE WHEN {old} > excluded.time THEN {old} ELSE excluded.time END
        WHERE {old} IS NULL OR {_differs(relation, rows) if may_repeat else "TRUE"}"""
    return _write(writer, relation, rows, _winners(relation, rows, by_time=False), on_conflict)


def remove_missing_edges(
    writer: Writer, relation: Relation, rows: EdgeRows, as_of: float, *, active: bool = True
) -> int:
    """Remove the edges in the given state that `rows` lacks and that are older than `as_of`, or untimed."""
    table, connection = relation.table, writer.connection
    target = table.c[relation.target]
    older = relation.rows() & or_(table.c.time < as_of, table.c.time.is_(None))
    if "active" in table.c:
        older &= table.c.active == active
    present = np.append(np.sort(pairs(rows["user"], rows[relation.target])), -1)
    pair = table.c.user.cast(BigInteger) * 2**32 + target
    query = select(pair).where(older)
    parts = connection.scalars(query.execution_options(yield_per=_ROWS_AT_ONCE)).partitions()
    missing = [part[present[present[:-1].searchsorted(part)] != part] for part in map(np.array, parts)]
    for part in filter(len, missing):
        user_keys, targets = np.divmod(part, 2**32)
        named = among(table.c.user, np.unique(user_keys)) & relation.rows()
        writer.delete(table, named & among(pair, part))
        _ripple(writer, relation, set(user_keys.tolist()), set(targets.tolist()))
    return sum(map(len, missing))


def pairs(user_keys: Keys, targets: Keys) -> NDArray[np.int64]:
    """Return one number for each edge, in the order of the table's key."""
    packed = user_keys.astype(np.int64)
    packed <<= 32
    packed |= targets
    return packed


def _winners(relation: Relation, rows: EdgeRows, *, by_time: bool) -> NDArray[np.intp]:
    """Return the position of the deciding row of each edge, in key order, the fastest to write."""
    edge = pairs(rows["user"], rows[relation.target])
    order = np.argsort(edge)
    edge.sort()
    same_as_next = edge[:-1] == edge[1:]
    if not same_as_next.any():
        return order
    contested = np.append(same_as_next, False) | np.append(False, same_as_next)
    rivals = order[contested]
    ranks: list[NDArray[Any]] = [rivals]
    if by_time and "active" in rows:
        ranks.append(rows["active"][rivals] == relation.active_wins_ties)
    if by_time:
        ranks.append(np.nan_to_num(rows["time"][rivals], nan=-np.inf))
    order[contested] = rivals[np.lexsort([*ranks, edge[contested]])]
    return order[np.append(~same_as_next, True)]


def _values(relation: Relation, rows: EdgeRows) -> list[str]:
    return [name for name in rows if name not in ("user", relation.target)]


def _differs(relation: Relation, rows: EdgeRows) -> str:
    # As text, since Postgres cannot compare JSON.
    tests = [
        f'CAST(excluded."{name}" AS TEXT) <> CAST({relation.table.name}."{name}" AS TEXT)'
        for name in _values(relation, rows)
        if name != "time"
    ]
    return f"({' OR '.join(tests)})"


def _write(writer: Writer, relation: Relation, rows: EdgeRows, at: NDArray[np.intp], on_conflict: str) -> int:
    columns: dict[str, Any] = {name: column[at] for name, column in rows.items()}
    columns |= {name: [value] * len(at) for name, value in relation.fixed.items()}
    if relation.table in (follows, blocks):
        return writer.insert(relation.table, columns, on_conflict)
    written = insert_returning(
        writer.connection, relation.table, columns, on_conflict, ["user", relation.target]
    )
    _ripple(writer, relation, {user for user, _ in written}, {target for _, target in written})
    return writer.note(len(written))


def _ripple(writer: Writer, relation: Relation, user_keys: set[int], targets: set[int]) -> None:
    if relation is TAGGING:
        writer.touch(posts, targets)
    elif relation in (REBLOG_POST, REBLOG_BLOG):
        ripples.households_changed(writer, user_keys)
    elif relation in (LIKE_POST, LIKE_BLOG):
        writer.touch(users, user_keys)


@contextmanager
def _indexes_deferred(writer: Writer, table: Table) -> Iterator[None]:
    """Build indexes once, from sorted rows. Not on Postgres, where dropping one would lock readers out."""
    indexes = table.indexes if writer.connection.dialect.name == "sqlite" else set()
    for index in indexes:
        index.drop(writer.connection)
    yield
    for index in indexes:
        index.create(writer.connection)
