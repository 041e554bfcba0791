"""Importing a folder: read and check all of it, and only then write it, in one transaction."""

from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

import numpy as np
from sqlalchemy import func, select

from blogroll.arrays import NO_KEY
from blogroll.errors import InvalidError
from blogroll.storage import erasure, ripples, schema
from blogroll.storage.database import Database
from blogroll.storage.fields import FIELDS, Entity
from blogroll.storage.files.bulk import large_cache, rare_collections
from blogroll.storage.files.checking import Rejects, check_columns
from blogroll.storage.files.column_files import ColumnRows, read_columns
from blogroll.storage.files.edge_loading import EDGE_TABLES, KeyedTable, load_edges
from blogroll.storage.files.record_files import RecordRows, read_records
from blogroll.storage.files.staging import stage
from blogroll.storage.files.tables import FORMS, REFERENCES, Progress, TableFile, find_files
from blogroll.storage.ids import resolve, revive
from blogroll.storage.record_rows import PARENTS, check_vector_lengths, merge_records, place_posts
from blogroll.storage.statements import among
from blogroll.storage.writer import TABLES, Writer, writing

_ROWS_AT_ONCE = 2**16


@dataclass
class FileSummary:
    name: str
    rows: int  # those that passed the checks
    bad: int
    unknown_columns: list[str]
    repeated: int = 0  # records passed over for a later row with the same id
    ignored: int = 0  # rows that name something deleted


@dataclass
class Summary:
    unknown_files: list[str]
    files: dict[str, FileSummary] = field(default_factory=dict)  # by table
    written: int = 0  # records and edges that are new or altered
    removed: int = 0
    blogs_without_records: int = 0  # and so not suggested


def import_folder(
    database: Database,
    folder: Path,
    *,
    as_of: float | None = None,
    rejects: IO[str] | None = None,
    progress: Progress = lambda step, done, total: None,
) -> Summary:
    """Merge a folder's tables into the database, all or nothing.

    as_of: when the tables were dumped, if older rows that they lack are to be removed.
    rejects: where to write bad rows, if they are not to stop the import.
    """
    if as_of is not None and rejects is not None:
        raise InvalidError(
            "--replace cannot go with --skip-bad: what a skipped row stands for would be removed."
        )
    files, unknown_files = find_files(folder)
    summary = Summary(unknown_files)
    with ExitStack() as spools, rare_collections():
        tables = {}
        for file in files:
            spool = spools.enter_context(TemporaryFile())
            tables[file.form.name] = _read(file, summary, Rejects(rejects), spool, as_of, progress)
        with writing(database) as writer, large_cache(writer.connection):
            _write(writer, tables, summary, as_of, progress)
    erasure.purge(database)
    return summary


def _read(
    file: TableFile,
    summary: Summary,
    rejects: Rejects,
    spool: IO[bytes],
    as_of: float | None,
    progress: Progress,
) -> RecordRows | ColumnRows:
    if as_of is not None and not file.path.stat().st_size:
        raise InvalidError(
            f"{file.path.name} is empty, as after a failed dump, and would replace everything."
        )
    progress(f"Reading {file.path.name}", 0, None)
    table: RecordRows | ColumnRows
    with stage(file, progress) as staged:
        check_columns(staged, rejects)
        if file.form.name in FIELDS:
            table = RecordRows(file.form.name, spool)
            read_records(staged, table, rejects, progress)
        else:
            table = read_columns(staged, rejects)
    summary.files[file.form.name] = FileSummary(
        file.path.name, table.rows, rejects.count, staged.unknown_columns
    )
    return table


def _write(
    writer: Writer,
    tables: dict[str, RecordRows | ColumnRows],
    summary: Summary,
    as_of: float | None,
    progress: Progress,
) -> None:
    needs_records = "blogs" in tables and tables["blogs"].rows > 0
    if as_of is not None:
        summary.removed += _remove_missing_records(writer, tables.values(), as_of)
    edge_tables = {}
    for name in list(tables):
        table = tables.pop(name)  # so that its ids are freed once they are keys
        if isinstance(table, RecordRows):
            _write_records(writer, table, summary, as_of, progress)
            continue
        progress(f"Finding the ids of {name}", 0, None)
        keyed = _keyed(writer, table, summary.files[name])
        if name in EDGE_TABLES:
            edge_tables[name] = keyed
        elif name == "site":
            needs_records = bool(keyed["blogs_need_records"].any())
        elif name != "mentions":
            summary.written += _insert_missing(writer, name, keyed)
    del table
    written, removed = load_edges(writer, edge_tables, as_of, progress)
    summary.written += written
    summary.removed += removed

    unrecorded = select(schema.blogs.c.key).where(~schema.blogs.c.recorded, ~schema.blogs.c.deleted)
    if needs_records and not writer.site["blogs_need_records"]:
        writer.site["blogs_need_records"] = writer.altered = True
        hidden = writer.values(unrecorded)
        ripples.shelves_changed(writer, hidden)
        ripples.posts_changed(writer, ripples.posts_on(writer, hidden))
    if writer.site["blogs_need_records"]:
        summary.blogs_without_records = len(writer.values(unrecorded))
    progress("Committing", 0, None)
    if summary.written > _ROWS_AT_ONCE and writer.connection.dialect.name == "postgresql":
        # Until its own turn to look comes, the planner would take the tables for what they were.
        writer.connection.exec_driver_sql(f"ANALYZE {', '.join(schema.metadata.tables)}")


def _write_records(
    writer: Writer, table: RecordRows, summary: Summary, as_of: float | None, progress: Progress
) -> None:
    entity, done = table.entity, 0
    summary.files[entity].repeated = table.repeated
    for records in table:
        if as_of is not None:
            revive(writer, entity, [record["id"] for record in records], as_of)
        merged = merge_records(writer, entity, records, as_of=as_of)
        summary.written += merged.written
        summary.files[entity].ignored += merged.ignored
        done += len(records)
        progress(f"Writing {entity}", done, table.rows)
    if entity != "posts":
        check_vector_lengths(writer, entity)
    uses, pictures = schema.picture_uses, schema.pictures
    wanted = writer.values(select(uses.c.digest).where(among(uses.c.digest, table.pictures)))
    for digest in wanted - writer.values(select(pictures.c.digest).where(among(pictures.c.digest, wanted))):
        writer.insert(pictures, {"digest": [digest], "data": [table.pictures[digest].read_bytes()]})


def _remove_missing_records(writer: Writer, tables: Iterable[RecordRows | ColumnRows], as_of: float) -> int:
    records = {table.entity: table for table in tables if isinstance(table, RecordRows)}
    missing = {entity: _missing(writer, table, as_of) for entity, table in records.items()}
    doomed = missing.get("users", set())
    for entity in PARENTS:
        if entity in records and doomed:
            _move_out(writer, records[entity], doomed, as_of)
        doomed = _children(writer, entity, doomed) | missing.get(entity, set())
    for entity, ids in missing.items():
        erasure.erase(writer, entity, ids, as_of)
    return sum(map(len, missing.values()))


def _move_out(writer: Writer, table: RecordRows, doomed: set[str], as_of: float) -> None:
    """A blog or post that the table gives to another parent must not go with its former one."""
    parent, at_risk = PARENTS[table.entity][0], _children(writer, table.entity, doomed)
    for records in table:
        moved = [
            {"id": record["id"], parent: record[parent]}
            for record in records
            if record["id"] in at_risk and parent in record and record[parent] not in doomed
        ]
        merge_records(writer, table.entity, moved, as_of=as_of)


def _children(writer: Writer, entity: Entity, parent_ids: set[str]) -> set[str]:
    column, parent = PARENTS[entity]
    parents = select(TABLES[parent].c.key).where(among(TABLES[parent].c.id, parent_ids))
    return writer.values(select(TABLES[entity].c.id).where(TABLES[entity].c[column].in_(parents)))


def _missing(writer: Writer, table: RecordRows, as_of: float) -> set[str]:
    stored = TABLES[table.entity]
    older = select(stored.c.id).where(stored.c.recorded, func.coalesce(stored.c.written, as_of) <= as_of)
    if table.entity == "posts":
        older = older.where(func.coalesce(stored.c.time, as_of) <= as_of)
    missing = writer.values(older)
    for records in table:
        missing -= {record["id"] for record in records}
    return missing


def _keyed(writer: Writer, table: ColumnRows, summary: FileSummary) -> KeyedTable:
    """Return the usable rows, with keys in place of ids."""
    if not table.ids:
        return table.values
    usable, keys = resolve(writer, table.ids)
    keyed = table.values | {name: keys[entity] for name, entity in REFERENCES.items() if entity in keys}
    summary.ignored = int(np.count_nonzero(~usable))
    if summary.ignored:
        keyed = {name: column[usable] for name, column in keyed.items()}
    if "post" in keyed and "blog" in keyed:
        place_posts(writer, keyed["post"], keyed["blog"])
    return keyed


def _insert_missing(writer: Writer, name: str, keyed: KeyedTable) -> int:
    """Load a table whose rows are plain facts, which never conflict."""
    size = len(next(iter(keyed.values())))
    columns: dict[str, Any] = dict(keyed)
    if name == "exposures":
        nobody = np.full(size, NO_KEY)
        columns = (
            {"user": nobody, "blog": nobody} | keyed | {"kind": np.array(FORMS[name].kinds)[keyed["kind"]]}
        )
    elif name == "experiments":
        given = keyed.keys() & FORMS[name].optional
        columns |= {each: np.where(keyed[each] == "", np.array(None), keyed[each]) for each in given}
    parts = (
        {column: values[start : start + _ROWS_AT_ONCE] for column, values in columns.items()}
        for start in range(0, size, _ROWS_AT_ONCE)
    )
    return sum(writer.insert(schema.metadata.tables[name], part, "DO NOTHING") for part in parts)
