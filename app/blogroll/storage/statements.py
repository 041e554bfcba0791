"""The statements that SQLite and Postgres each need spelled their own way to be fast."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic_core import to_json
from sqlalchemy import (
    ARRAY,
    JSON,
    ColumnElement,
    Connection,
    Select,
    Table,
    Text,
    bindparam,
    cast,
    func,
    literal_column,
    select,
    tuple_,
    union_all,
)
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement
from sqlalchemy.types import TypeEngine

# Rows as parallel columns. In an array of floats, NaN stands for null.
Columns = Mapping[str, NDArray[Any] | Sequence[Any]]

_ROWS_AT_ONCE = 256


class _Among(FunctionElement[bool]):
    inherit_cache = True


@compiles(_Among)
def _among_in_postgres(element: _Among, compiler: SQLCompiler, **options: Any) -> str:
    return "{} = ANY({})".format(*(compiler.process(part, **options) for part in element.clauses))


@compiles(_Among, "sqlite")
def _among_in_sqlite(element: _Among, compiler: SQLCompiler, **options: Any) -> str:
    column, values = (compiler.process(part, **options) for part in element.clauses)
    return f"{column} IN (SELECT value FROM json_each({values}))"


class _Unseen(FunctionElement[Any]):
    """A parameter that Postgres cannot look at. If it could, it would plan a query anew for every value."""

    inherit_cache = True


@compiles(_Unseen)
def _unseen_in_postgres(element: _Unseen, compiler: SQLCompiler, **options: Any) -> str:
    # Without the coalesce, ANY would take the subquery for a list of rows.
    return f"coalesce((SELECT {compiler.process(element.clauses, **options)}))"


@compiles(_Unseen, "sqlite")
def _unseen_in_sqlite(element: _Unseen, compiler: SQLCompiler, **options: Any) -> str:
    return compiler.process(element.clauses, **options)


def parameter(name: str, type: TypeEngine[Any]) -> ColumnElement[Any]:
    """A value for a prepared query to look rows up by, with one plan for all values."""
    return _Unseen(bindparam(name, None, type_=type))


def among(column: ColumnElement[Any], values: Iterable[int] | Iterable[str]) -> ColumnElement[bool]:
    """Return `column IN values` with one parameter, so that there can be any number of values."""
    listed = values.tolist() if isinstance(values, np.ndarray) else list(values)
    return _Among(column, bindparam(None, listed, type_=ARRAY(column.type).with_variant(JSON, "sqlite")))


def among_parameter(column: ColumnElement[Any], name: str) -> ColumnElement[bool]:
    """The same for a prepared query, which is given the values when it runs."""
    return _Among(column, parameter(name, ARRAY(column.type).with_variant(JSON, "sqlite")))


def joined(*queries: Select[*tuple[Any, ...]], separator: str = ",") -> ColumnElement[Any]:
    """Return one text of values in place of many rows, which would cost far more to fetch."""
    values = union_all(*queries).subquery() if len(queries) > 1 else queries[0].subquery()
    return select(func.aggregate_strings(cast(values.c[0], Text), separator)).scalar_subquery()


def insert_rows(connection: Connection, table: Table, rows: Columns, on_conflict: str = "") -> int:
    """Insert rows of distinct keys, and return how many were written.

    `on_conflict` is what follows ON CONFLICT (key). Without it, no row may exist yet.
    """
    if not len(next(iter(rows.values()))):
        return 0
    if connection.dialect.name == "postgresql" and not on_conflict:
        return _copy(connection, table, rows)
    return sum(cursor.rowcount for cursor in _insert(connection, table, rows, on_conflict))


def insert_returning(
    connection: Connection, table: Table, rows: Columns, on_conflict: str, returning: Sequence[str]
) -> list[tuple[Any, ...]]:
    """As `insert_rows`, but return the given columns of the rows that were written."""
    cursors = _insert(connection, table, rows, on_conflict, f" RETURNING {_quoted(returning)}")
    return [row for cursor in cursors for row in cursor.fetchall()]


def delete_some(connection: Connection, table: Table, condition: ColumnElement[bool], most: int) -> int:
    """Delete up to `most` of the rows that meet a condition, and return how many that was."""
    return connection.execute(table.delete().where(some_rows(connection, table, condition, most))).rowcount


def some_rows(
    connection: Connection, table: Table, condition: ColumnElement[bool], most: int
) -> ColumnElement[bool]:
    """Narrow a condition to `most` of the rows that meet it, since a DELETE takes no LIMIT."""
    postgres = connection.dialect.name == "postgresql"
    address: list[Any] = [literal_column("ctid")] if postgres else [*table.primary_key]
    return tuple_(*address).in_(
        select(*address).select_from(table).where(condition).limit(most).correlate(None)
    )


def overwrite(names: Iterable[str]) -> str:
    """Return the `on_conflict` that replaces the given columns."""
    return "DO UPDATE SET " + ", ".join(f'"{name}" = excluded."{name}"' for name in names)


def _insert(
    connection: Connection, table: Table, rows: Columns, on_conflict: str, returning: str = ""
) -> Iterator[Any]:
    """Yield the driver's cursor after each statement."""
    head = f"INSERT INTO {table.name} ({_quoted(rows)})"
    tail = on_conflict and f"ON CONFLICT ({_quoted(table.primary_key.columns.keys())}) {on_conflict}"
    tail += returning
    columns = _plain_columns(connection, table, rows)
    cursor = connection.connection.cursor()
    if connection.dialect.name == "postgresql":
        arrays = ", ".join(f"%b::{table.c[name].type.compile(connection.dialect)}[]" for name in rows)
        yield cursor.execute(f"{head} SELECT * FROM unnest({arrays}) {tail}", columns)
        return

    width, left = len(columns), len(columns[0])
    flat = [None] * (left * width)
    for position, column in enumerate(columns):
        flat[position::width] = column
    row, start = f"({','.join('?' * width)})", 0
    # Many rows a statement is twice as fast as one. Few sizes are used, so each is compiled only once.
    for size in (_ROWS_AT_ONCE, 16, 1):
        statement = f"{head} VALUES {','.join([row] * size)} {tail}"
        while left >= size:
            yield cursor.execute(statement, flat[start : start + size * width])
            start, left = start + size * width, left - size


def _copy(connection: Connection, table: Table, rows: Columns) -> int:
    columns = _plain_columns(connection, table, rows)
    cursor: Any = connection.connection.cursor()
    with cursor.copy(f"COPY {table.name} ({_quoted(rows)}) FROM STDIN") as copy:
        for row in zip(*columns, strict=True):
            copy.write_row(row)
    return len(columns[0])


def _plain_columns(connection: Connection, table: Table, rows: Columns) -> list[list[Any]]:
    """Return each column as a list of values that the driver takes by its fastest path."""
    sqlite = connection.dialect.name == "sqlite"
    columns: list[list[Any]] = []
    for name, column in rows.items():
        if isinstance(table.c[name].type, JSON):
            columns.append([None if each is None else to_json(each).decode() for each in column])
        elif not isinstance(column, np.ndarray):
            columns.append(list(column))
        elif sqlite:  # which stores NaN as null by itself
            columns.append((column.view(np.int8) if column.dtype == bool else column).tolist())
        else:
            nullable = np.ma.masked_invalid(column) if column.dtype == float else column
            columns.append(nullable.tolist())
    return columns


def _quoted(names: Iterable[str]) -> str:
    return ", ".join(f'"{name}"' for name in names)
