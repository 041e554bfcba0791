"""`blogroll migrate`."""

from contextlib import closing

import typer


def migrate() -> None:
    """Upgrade the schema of an external database. The embedded one upgrades itself."""
    from blogroll.settings import Settings
    from blogroll.storage import migration
    from blogroll.storage.database import Database

    with closing(Database(Settings())) as database, database.write() as connection:
        migration.upgrade(connection)
    typer.echo(f"The database has schema {migration.HEAD}, the latest.")
