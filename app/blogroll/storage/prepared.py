"""Queries that run on every request."""

from typing import Any
from weakref import WeakKeyDictionary

from pydantic_core import to_json
from sqlalchemy import Connection, Select
from sqlalchemy.engine.interfaces import DBAPICursor

_MOST_KEPT_ROWS = 1_000  # a cursor holds on to its last result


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
        cursors = _cursors_of(connection)
        cursor = cursors.pop(self, None) or connection.connection.cursor()
        cursor.execute(text, constants | values)
        rows = list(cursor.fetchall())
        if len(rows) <= _MOST_KEPT_ROWS:
            cursors[self] = cursor
        return rows


def _cursors_of(connection: Connection) -> WeakKeyDictionary[Prepared, DBAPICursor]:
    """psycopg sets up its converters anew unless a cursor runs the query that it ran last."""
    info = connection.connection.info
    if Prepared not in info:
        info[Prepared] = WeakKeyDictionary()
    return info[Prepared]
