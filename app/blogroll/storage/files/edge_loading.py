"""Merging the tables of edges, once their ids are keys."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from blogroll import limits
from blogroll.arrays import NO_KEY
from blogroll.storage import edges
from blogroll.storage.edges import EFFECTS, EdgeRows, Relation, pairs
from blogroll.storage.files.tables import FORMS, Progress
from blogroll.storage.writer import Writer

KeyedTable = dict[str, NDArray[Any]]

EDGE_TABLES = ("follows", "activity", "taggings", "blocks", "undone")
_ONLY_KIND = {"follows": "follow", "taggings": "tag"}
# Often only this service knows of them, so a site's table that has none says nothing about them.
_REPLACED_ONLY_IF_PRESENT = ("dismiss", "unfollow")


def load_edges(
    writer: Writer, tables: Mapping[str, KeyedTable], as_of: float | None, progress: Progress
) -> tuple[int, int]:
    """Return how many edges were written, and how many removed because a table as of that time lacks them."""
    pieces: defaultdict[Relation, list[EdgeRows]] = defaultdict(list)
    removed = 0
    for name, table in tables.items():
        for kind, relation, active, rows in _split(name, table):
            if len(rows["user"]):
                pieces[relation].append(rows)
            elif kind in _REPLACED_ONLY_IF_PRESENT:
                continue
            if as_of is not None and name != "undone":
                removed += edges.remove_missing_edges(writer, relation, rows, as_of, active=active)
    written = 0
    # All that the tables say of one relation is merged at once, so that they cannot undo each other.
    for relation, parts in pieces.items():
        rows = parts[0] if len(parts) == 1 else _joined(parts)
        step, total = f"Writing {relation.table.name}", len(rows["user"])
        written += edges.merge_edges(writer, relation, rows, partial(_report, progress, step, total))
    return written, removed


def _report(progress: Progress, step: str, total: int, done: int) -> None:
    progress(step, done, total)


def _split(name: str, table: KeyedTable) -> Iterator[tuple[str, Relation, bool, EdgeRows]]:
    """Yield the rows of each kind and target that the table can hold. A row that names a post is about it."""
    size = len(table["user"])
    nothing = np.broadcast_to(np.int32(NO_KEY), size)
    on_post = table.get("post", nothing) != NO_KEY
    kinds = FORMS[name].kinds or (_ONLY_KIND[name],)
    for (kind, target), (relation, active) in EFFECTS.items():
        if kind not in kinds:
            continue
        chosen = on_post == (target == "post")
        if "kind" in table:
            chosen &= table["kind"] == kinds.index(kind)
        rows = {"user": table["user"], target: table.get(target, nothing)}
        rows["time"] = table.get("time", np.broadcast_to(np.nan, size))
        rows |= {"tags": table["tags"]} if "tags" in table else {"active": np.broadcast_to(active, size)}
        if "count" in table and relation is not edges.LIKE_POST:
            rows["count"] = table["count"]
        if not chosen.all():
            rows = {column: values[chosen] for column, values in rows.items()}
        if relation is edges.TAGGING:
            _pool_tags(rows)
        elif relation in edges.TALLIED and active:
            _add_up_counts(rows, target)
        yield kind, relation, active, rows


def _pool_tags(rows: KeyedTable) -> None:
    """A table may give a user's tags on a post one to a row. Each such row gets them all."""
    _, edge, sizes = np.unique(pairs(rows["user"], rows["post"]), return_inverse=True, return_counts=True)
    pools: defaultdict[int, list[str]] = defaultdict(list)
    shared = np.flatnonzero(sizes[edge] > 1).tolist()
    for at in shared:
        pools[edge[at]] += rows["tags"][at]
    pooled = {key: list(dict.fromkeys(tags)) for key, tags in pools.items()}
    for at in shared:
        rows["tags"][at] = pooled[edge[at]]


def _add_up_counts(rows: KeyedTable, target: str) -> None:
    """A table may be a log, with a row for each time. Rows that are alike in everything count once."""
    distinct, edge = np.unique(pairs(rows["user"], rows[target]), return_inverse=True)
    if len(distinct) < len(edge):
        counts = rows.get("count", np.ones(len(edge)))
        unlike = np.unique(np.column_stack([edge, np.nan_to_num(rows["time"]), counts]), axis=0)
        totals = np.bincount(unlike[:, 0].astype(int), unlike[:, 2])
        rows["count"] = totals.clip(max=limits.COUNT).astype(np.int32)[edge]


def _joined(parts: list[EdgeRows]) -> EdgeRows:
    """Only `count` can be missing from a part."""
    names = dict.fromkeys(name for part in parts for name in part)
    return {
        name: np.concatenate(
            [part[name] if name in part else np.ones(len(part["user"]), np.int32) for part in parts]
        )
        for name in names
    }
