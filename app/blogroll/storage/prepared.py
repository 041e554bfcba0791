"""Queries that run on every request."""

from typing import Any
from weakref import WeakKeyDictionary

from pydantic_core import to_json
from sqlalchemy import Connection, Select
from sqlalchemy.engine.interfaces import DBAPICursor


class Prepared:
    """A query that is compiled once and then goes straight to the driver, at a fraction of the cost.

    Values come back as the driver gives them: SQLite's booleans are integers, and JSON is not decoded.
    """

    def __init__(self, query: Select[*tuple[Any, ...]]) -> None:
        self._query = query
        self._compiled: dict[str, tuple[str, dict[str, Any]]] = {}

    def rows(self, connection: Connection, **values: Any) -> list[tuple[Any, ...]]:
        """A list is the value of an `among_parameter`."""
        name = connection.dialect.name
        if name not in self._compiled:
            style = "named" if name == "sqlite" else "pyformat"
            compiled = self._query.compile(dialect=type(connection.dialect)(paramstyle=style))  # type: ignore[call-arg]
            expanded = compiled.construct_expanded_state(dict.fromkeys(values))
            self._compiled[name] = (expanded.statement, dict(expanded.parameters))
        text, constants = self._compiled[name]
        if name == "sqlite":
            for key, value in values.items():
                if isinstance(value, list):
                    values[key] = to_json(value).decode()
        cursor = self._cursor(connection)
        cursor.execute(text, constants | values)
        return list(cursor.fetchall())

    def _cursor(self, connection: Connection) -> DBAPICursor:
        """psycopg sets up its converters anew unless a cursor runs the query that it ran last."""
        pooled = connection.connection
        if Prepared not in pooled.info:
            pooled.info[Prepared] = WeakKeyDictionary()
        cursors: WeakKeyDictionary[Prepared, DBAPICursor] = pooled.info[Prepared]
        if self not in cursors:
            cursors[self] = pooled.cursor()
        return cursors[self]
