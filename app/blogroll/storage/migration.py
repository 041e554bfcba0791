"""Which schema a database has, and upgrading it. Alembic is slow to import, so only an upgrade does."""

from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy import Connection, inspect, text

from blogroll.errors import ConflictError

if TYPE_CHECKING:
    from alembic.config import Config

HEAD = "0001"
VERSION_TABLE = "blogroll_version"


def revision_of(connection: Connection) -> str | None:
    if not inspect(connection).has_table(VERSION_TABLE):
        return None
    return connection.scalar(text(f"SELECT version_num FROM {VERSION_TABLE}"))


def upgrade(connection: Connection, *, only_if_empty: bool = False) -> None:
    """Upgrade within the caller's write transaction, which keeps other processes waiting their turn."""
    revision = revision_of(connection)
    if revision == HEAD:
        return
    if revision is not None and revision > HEAD:
        raise ConflictError(f"The database has schema {revision}, from a newer blogroll. Upgrade blogroll.")
    if revision is not None and only_if_empty:
        raise ConflictError(f"The database has schema {revision}, not {HEAD}. Run `blogroll migrate`.")

    from alembic import command

    command.upgrade(alembic_config(connection), HEAD)


def alembic_config(connection: Connection) -> "Config":
    from alembic.config import Config

    package = Path(__file__).parents[1]
    # A wheel holds the scripts inside the package; a checkout has them at its top.
    shipped = package / "migrations"
    scripts = shipped if shipped.is_dir() else package.parents[1] / "migrations"
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(scripts).replace("%", "%%"))
    return config
