"""Queries that run on every request."""

from collections.abc import Container
from typing import Any
from weakref import WeakKeyDictionary

from pydantic_core import to_json
from sqlalchemy import BindParameter, Connection, Dialect, Select
from sqlalchemy.engine.interfaces import DBAPICursor

_MOST_KEPT_ROWS = 1_000  # a cursor holds on to its last result


class Prepared:
    """A query that is compiled once and then goes straight to the driver, at a fraction of the cost.

    Values come back as the driver gives them: SQLite's booleans are integers, and JSON is not decoded.
    """

    def __init__(self, query: Select[*tuple[Any, ...]]) -> None:
        self._query = query
        self._compiled: dict[str, str] = {}

    def rows(self, connection: Connection, **values: Any) -> list[tuple[Any, ...]]:
        """A list is the value of an `among_parameter`."""
        name = connection.dialect.name
        if name not in self._compiled:
            self._compiled[name] = _compile(self._query, connection.dialect, values)
        if name == "sqlite":
            for key, value in values.items():
                if isinstance(value, list):
                    values[key] = to_json(value).decode()
        cursors = _cursors_of(connection)
        cursor = cursors.pop(self, None) or connection.connection.cursor()
        cursor.execute(self._compiled[name], values)
        rows = list(cursor.fetchall())
        if len(rows) <= _MOST_KEPT_ROWS:
            cursors[self] = cursor
        return rows


def _compile(query: Select[*tuple[Any, ...]], dialect: Dialect, parameters: Container[str]) -> str:
    """The query's constants go into its text, so that only `parameters` are sent on every run."""

    class Compiler(dialect.statement_compiler):  # type: ignore[name-defined,misc]
        def visit_bindparam(self, bind: BindParameter[Any], **options: Any) -> str:
            return super().visit_bindparam(bind, **options | {"literal_binds": bind.key not in parameters})

    style = "named" if dialect.name == "sqlite" else "pyformat"
    return str(Compiler(type(dialect)(paramstyle=style), query))  # type: ignore[call-arg]


def _cursors_of(connection: Connection) -> WeakKeyDictionary[Prepared, DBAPICursor]:
    """psycopg sets up its converters anew unless a cursor runs the query that it ran last."""
    info = connection.connection.info
    if Prepared not in info:
        info[Prepared] = WeakKeyDictionary()
    return info[Prepared]
