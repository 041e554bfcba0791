"""Writing the tables out, from one snapshot, so that importing them loses nothing."""

import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal

import numpy as np
from pydantic_core import to_json
from sqlalchemy import ColumnElement, Connection, Select, Table, func, literal, select

from blogroll.errors import ConflictError, NotFoundError
from blogroll.storage import schema
from blogroll.storage.database import Database
from blogroll.storage.files import workbench
from blogroll.storage.files.bulk import large_cache, rare_collections
from blogroll.storage.files.tables import (
    FLAG_COLUMNS,
    FORMS,
    LIST_COLUMNS,
    REFERENCES,
    SITE_TABLES,
    TIME_COLUMNS,
    Progress,
    TableForm,
)
from blogroll.storage.pictures import read_pictures
from blogroll.storage.record_rows import VECTOR_TYPE
from blogroll.storage.schema import activity, blocks, blogs, follows, posts, users
from blogroll.storage.writer import TABLES

# Neither is opened by a spreadsheet, which would run a title such as =1+1 and turn the id 007 into 7.
Format = Literal["parquet", "jsonl"]
Query = Select[*tuple[Any, ...]]

_ROWS_AT_ONCE = 500
_ROW_GROUP_BYTES = 2**24
_PICTURES = "images"
_PARQUET_TYPES = {
    **dict.fromkeys(TIME_COLUMNS, "DOUBLE"),
    **dict.fromkeys(FLAG_COLUMNS, "BOOLEAN"),
    **dict.fromkeys(LIST_COLUMNS, "VARCHAR[]"),
    "vector": "DOUBLE[]",
    "count": "INTEGER",
    "share": "DOUBLE",
}


def export_folder(
    database: Database,
    folder: Path,
    *,
    user: str | None = None,
    format: Format = "parquet",
    progress: Progress = lambda step, done, total: None,
) -> dict[str, int]:
    """Write all that is stored, or all that is one user's. Return the number of rows in each file."""
    if folder.exists() and any(folder.iterdir()):
        raise ConflictError(
            f"{folder} is not empty. Export to a new folder, so that no old table is mixed in."
        )
    counts = {}
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    # Nothing appears until all is written, so that a failed export cannot pass for a whole one.
    with (
        TemporaryDirectory(dir=folder, prefix=".unfinished-") as scratch,
        database.read() as connection,
        large_cache(connection),
        rare_collections(),
    ):
        draft = Path(scratch)
        for name, queries in _queries(_key_of(connection, user)).items():
            path = draft / f"{name}.jsonl"
            rows = _write_lines(connection, queries, path, progress)
            if not rows and name not in SITE_TABLES:
                path.unlink()
                continue
            if format == "parquet":
                _convert(FORMS[name], path, path.stat().st_size / max(rows, 1))
            counts[f"{name}.{format}"] = rows
        for path in list(draft.iterdir()):
            path.rename(folder / path.name)
    return counts


def _key_of(connection: Connection, user: str | None) -> int | None:
    if user is None:
        return None
    key = connection.scalar(select(users.c.key).where(users.c.id == user))
    if key is None:
        raise NotFoundError(f"There is no user {user!r}.")
    return key


def _queries(user: int | None) -> dict[str, list[Query]]:
    """A user's data is their record, the blogs they explicitly own with their posts, and what they did."""

    def rows(name: str, table: Table, *conditions: ColumnElement[bool], **given: ColumnElement[Any]) -> Query:
        query = _with_ids(FORMS[name], table, given).where(*conditions)
        if user is None:
            return query
        owned = select(blogs.c.key).where(blogs.c.owner == user)
        theirs = {users: users.c.key == user, blogs: blogs.c.owner == user, posts: posts.c.blog.in_(owned)}
        return query.where(table.c.user == user if "user" in table.c else theirs[table])

    queries = {name: [rows(name, table, table.c.recorded)] for name, table in TABLES.items()} | {
        "follows": [rows("follows", follows, follows.c.active)],
        "activity": [rows("activity", activity, activity.c.active)],
        "taggings": [rows("taggings", schema.taggings)],
        "blocks": [
            rows("blocks", blocks, blocks.c.active),
            rows("blocks", follows, ~follows.c.active, kind=literal("unfollow")),
        ],
        "undone": [
            rows("undone", each, ~each.c.active, kind="un" + each.c.kind) for each in (blocks, activity)
        ],
        "mentions": [
            rows("mentions", table, ~table.c.recorded, ~table.c.deleted, **{name: table.c.id})
            for name, table in (("user", users), ("blog", blogs), ("post", posts))
        ],
        "exposures": [rows("exposures", schema.exposures)],
        "dismissed_tags": [rows("dismissed_tags", schema.dismissed_tags)],
    }
    if user is None:
        # Models stay behind, so an experiment could not go on elsewhere.
        stopped = func.coalesce(schema.experiments.c.stopped, time.time())
        queries["experiments"] = [rows("experiments", schema.experiments, stopped=stopped)]
        for table in (schema.banned_tags, schema.seen_events, schema.tombstones, schema.site):
            queries[table.name] = [rows(table.name, table)]
    return queries


def _with_ids(form: TableForm, table: Table, given: dict[str, ColumnElement[Any]]) -> Query:
    """Select a form's columns with ids in place of keys, leaving out rows that name something deleted."""
    query: Query = select().select_from(table).order_by(*table.primary_key)
    for name in form.columns:
        if name in given:
            query = query.add_columns(given[name].label(name))
        elif name in table.c and (entity := REFERENCES.get("user" if name == "owner" else name)):
            named = TABLES[entity].alias()
            query = query.outerjoin(named, named.c.key == table.c[name]).add_columns(named.c.id.label(name))
            query = query.where(named.c.deleted.is_not(True))
        elif name in table.c:
            query = query.add_columns(table.c[name])
    return query


def _write_lines(connection: Connection, queries: list[Query], path: Path, progress: Progress) -> int:
    done = 0
    with path.open("wb") as file:
        for rows in _parts(connection, queries):
            for row in rows:
                if row.get("vector"):
                    row["vector"] = np.frombuffer(row["vector"], VECTOR_TYPE).tolist()
                if row.get("images"):
                    row["images"] = [_write_picture(connection, each, path.parent) for each in row["images"]]
            file.write(b"\n".join(map(to_json, rows)) + b"\n")
            done += len(rows)
            progress(f"Writing {path.stem}", done, None)
    return done


def _parts(connection: Connection, queries: list[Query]) -> Iterator[list[dict[str, Any]]]:
    for query in queries:
        result = connection.execute(query.execution_options(yield_per=_ROWS_AT_ONCE))
        names = list(map(str, result.keys()))
        for part in result.partitions():
            yield [dict(zip(names, row, strict=True)) for row in part]


def _write_picture(connection: Connection, digest: str, folder: Path) -> str:
    name = f"{_PICTURES}/{digest}"
    if not (folder / name).exists():
        (folder / _PICTURES).mkdir(exist_ok=True)
        (folder / name).write_bytes(read_pictures(connection, [digest])[digest])
    return name


def _convert(form: TableForm, lines: Path, row_bytes: float) -> None:
    types = {name: _PARQUET_TYPES.get(name, "VARCHAR") for name in form.columns}
    group = round(_ROW_GROUP_BYTES / (row_bytes + 1)) + 1
    source, target = (
        workbench.path_literal(lines),
        workbench.literal(lines.absolute().with_suffix(".parquet")),
    )
    with workbench.workbench() as duck:
        workbench.make_room(duck, row_bytes)
        duck.execute(f"""
            COPY (FROM read_ndjson({source}, columns = {types}, hive_partitioning = false))
            TO {target} (COMPRESSION zstd, ROW_GROUP_SIZE {group})
        """)
    lines.unlink()
