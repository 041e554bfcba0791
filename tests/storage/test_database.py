import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from alembic import command
from alembic.script import ScriptDirectory
from sqlalchemy import select, text

from blogroll.cli import main
from blogroll.errors import BlogrollError, ConflictError, UnavailableError
from blogroll.settings import Settings
from blogroll.storage import migration, schema
from blogroll.storage.database import Database
from blogroll.storage.events import apply_events
from blogroll.storage.fields import Event
from tests.postgres import PASSWORD

OPEN = """
import sys
from blogroll.settings import Settings
from blogroll.storage.database import Database
Database.open(Settings())
print("alembic" in sys.modules)
"""


def test_the_migrations_build_the_schema(database):
    with database.write() as connection:
        config = migration.alembic_config(connection)
        command.check(config)
    assert ScriptDirectory.from_config(config).get_current_head() == migration.HEAD


def test_of_processes_that_start_together_only_one_migrates(settings):
    starts = [subprocess.Popen([sys.executable, "-c", OPEN], stdout=subprocess.PIPE) for _ in range(3)]
    assert sorted(start.communicate()[0].strip() for start in starts) == [b"False", b"False", b"True"]


@pytest.mark.only_on("sqlite")
def test_the_files_are_private(site, settings):
    site.put("users", "mira")
    assert {file.stat().st_mode & 0o777 for file in settings.home.glob("blogroll.db*")} == {0o600}


def set_revision(database, revision):
    with database.write() as connection:
        connection.execute(text(f"UPDATE {migration.VERSION_TABLE} SET version_num = '{revision}'"))


def test_a_newer_schema_gets_a_message(database, settings):
    set_revision(database, "9999")
    with pytest.raises(ConflictError, match="Upgrade blogroll"):
        Database.open(settings)


@pytest.mark.only_on("postgres")
def test_an_older_external_schema_gets_a_message(database, settings):
    set_revision(database, "0000")
    with pytest.raises(ConflictError, match="blogroll migrate"):
        Database.open(settings)


def test_migrate_builds_an_empty_database(settings):
    assert main(["migrate"]) == 0
    with closing(Database(settings)) as database, database.read() as connection:
        assert migration.revision_of(connection) == migration.HEAD


def test_a_reader_keeps_its_snapshot(site):
    with site.database.read() as connection:
        before = connection.scalar(select(schema.site.c.change))
        site.put("users", "mira")
        assert connection.scalar(select(schema.site.c.change)) == before < site.change


def test_a_long_write_turns_writers_away_but_not_readers(database, settings):
    with closing(Database.open(settings, busy_seconds=0.05)) as other, database.write() as connection:
        connection.execute(schema.site.update().values(change=5))
        with pytest.raises(UnavailableError, match="busy"), other.write():
            pass
        with other.read() as reader:
            assert reader.scalar(select(schema.site.c.change)) == 0


def test_concurrent_writers_lose_nothing(site, settings):
    def write(replica):
        with closing(Database.open(settings)) as database:
            for number in range(10):
                blogs = [f"{number}-{each}" for each in range(5)][:: 1 if replica % 2 else -1]
                apply_events(database, [Event(kind="follow", user=str(replica), blog=blog) for blog in blogs])

    with ThreadPoolExecutor() as pool:
        list(pool.map(write, range(4)))
    assert (site.writes, len(site.edges("follows"))) == (40, 200)
    assert site.rows("SELECT key FROM blogs") == {(key,) for key in range(50)}


@pytest.mark.only_on("postgres")
def test_a_restart_is_survived(site, postgres):
    with site.database.read(), site.database.read(), site.database.read():
        site.put("users", "mira")
    postgres.stop()
    try:
        for attempt in (lambda: site.change, lambda: site.put("users", "tom")):
            with pytest.raises(UnavailableError) as failure:
                attempt()
            assert PASSWORD not in str(failure.value)
    finally:
        postgres.start()
    site.put("users", "tom")
    assert site.rows("SELECT id FROM users") == {("mira",), ("tom",)}


@pytest.mark.only_on("postgres")
@pytest.mark.parametrize(
    ("right", "wrong"),
    [(PASSWORD, f"{PASSWORD}!"), (PASSWORD, f"x@{PASSWORD}"), ("postgresql://", ""), ("postgresql", "mysql")],
)
def test_no_message_about_a_bad_url_holds_the_password(settings, right, wrong):
    url = settings.database_url.get_secret_value().replace(right, wrong)
    with pytest.raises(BlogrollError) as failure:
        Database.open(Settings(database_url=url))
    assert PASSWORD not in str(failure.value)
