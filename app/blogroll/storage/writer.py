"""One write transaction: its change number, the keys that it hands out, and the rows that it marks."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

from sqlalchemy import ColumnElement, CompoundSelect, Connection, Select, Table, select, true

from blogroll.storage.database import Database
from blogroll.storage.fields import Entity
from blogroll.storage.history import change_after
from blogroll.storage.schema import blogs, history, posts, site, users
from blogroll.storage.statements import Columns, among, insert_rows

TABLES: dict[Entity, Table] = {"users": users, "blogs": blogs, "posts": posts}


class Writer:
    """`site.change` moves only if something was altered, so that a repeat leaves no trace."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.site = connection.execute(select(site)).one()._asdict()
        self.change = change_after(self.site["change"])
        self.altered = False

    def take_keys(self, entity: Entity, count: int) -> range:
        self.site[entity] += count
        self.altered = True
        return range(self.site[entity] - count, self.site[entity])

    def insert(self, table: Table, rows: Columns, on_conflict: str = "") -> int:
        return self.note(insert_rows(self.connection, table, rows, on_conflict))

    def delete(self, table: Table, condition: ColumnElement[bool]) -> int:
        return self.note(self.connection.execute(table.delete().where(condition)).rowcount)

    def touch(
        self, table: Table, keys: Collection[int], condition: ColumnElement[bool] | None = None
    ) -> None:
        """Give rows this transaction's change number, so that workers read them again."""
        if keys:
            stale = table.update().where(
                among(table.c.key, keys),
                table.c.change != self.change,
                true() if condition is None else condition,
            )
            self.note(self.connection.execute(stale.values(change=self.change)).rowcount)

    def values(self, query: Select[Any] | CompoundSelect[Any]) -> set[Any]:
        """Return the distinct values of a query's one column, nulls aside."""
        return set(self.connection.scalars(query).all()) - {None}

    def note(self, rows_altered: int) -> int:
        self.altered |= rows_altered > 0
        return rows_altered


@contextmanager
def writing(database: Database) -> Iterator[Writer]:
    with database.write() as connection:
        writer = Writer(connection)
        yield writer
        if writer.altered:
            connection.execute(site.update(), writer.site | {"change": writer.change})
            # The clause only spares Postgres a COPY of one row.
            insert_rows(connection, history, {"change": [writer.change]}, "DO NOTHING")
