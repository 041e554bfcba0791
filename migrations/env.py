"""Alembic's entry point: on the caller's connection, or else on the configured database."""

from alembic import context
from sqlalchemy import Connection

from blogroll.settings import Settings
from blogroll.storage.database import Database
from blogroll.storage.migration import VERSION_TABLE
from blogroll.storage.schema import metadata


def run(connection: Connection) -> None:
    context.configure(connection, target_metadata=metadata, version_table=VERSION_TABLE, render_as_batch=True)
    context.run_migrations()


if given := context.config.attributes.get("connection"):
    run(given)
else:
    with Database(Settings()).write() as connection:
        run(connection)
