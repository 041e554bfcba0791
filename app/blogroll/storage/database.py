"""Connections and transactions, on the embedded SQLite file or on Postgres."""

import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self

from sqlalchemy import URL, Connection, Engine, create_engine, event, func, make_url, select
from sqlalchemy.exc import ArgumentError, DBAPIError
from sqlalchemy.exc import TimeoutError as PoolTimeoutError

from blogroll.errors import InvalidError, UnavailableError
from blogroll.settings import Settings
from blogroll.storage import migration

BUSY_SECONDS = 10.0
_CONNECT_SECONDS = 3
# Writers that take one lock before anything else cannot deadlock. Writes only ever look rows up by key,
# but beside a hub, or while an import outgrows the statistics, the planner would read whole tables instead.
_BEGIN_POSTGRES_WRITE = f"""
    BEGIN ISOLATION LEVEL READ COMMITTED;
    SELECT pg_advisory_xact_lock({int.from_bytes(b"blogroll")});
    SET LOCAL plan_cache_mode = force_custom_plan;
    SET LOCAL enable_seqscan = off; SET LOCAL enable_hashjoin = off; SET LOCAL enable_mergejoin = off
"""


class BusyError(UnavailableError):
    def __init__(self) -> None:
        super().__init__("The database is busy with another write, such as an import. Try again shortly.")


class Database:
    """Any number of readers, each with a snapshot of its own, beside one writer at a time."""

    def __init__(self, settings: Settings, busy_seconds: float = BUSY_SECONDS) -> None:
        """Prepare to connect, without looking at the schema. Most callers want `open`."""
        url = _url(settings)
        self.embedded = url.get_backend_name() == "sqlite"
        self.engine = (_sqlite_engine if self.embedded else _postgres_engine)(url, busy_seconds)
        self._busy_seconds = busy_seconds
        # SQLite's waiting writers poll, so threads do better to queue here.
        self._writer = threading.Lock()

    @classmethod
    def open(cls, settings: Settings, busy_seconds: float = BUSY_SECONDS) -> Self:
        """Connect, and bring an embedded or empty database up to the present schema."""
        database = cls(settings, busy_seconds)
        try:
            with database.read() as connection:
                revision = migration.revision_of(connection)
            if revision != migration.HEAD:
                with database.write() as connection:
                    migration.upgrade(connection, only_if_empty=not database.embedded)
        except BaseException:
            database.close()
            raise
        return database

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """Yield a connection that sees the database as of one moment."""
        with self._connect() as connection:
            _run(connection, "BEGIN" if self.embedded else "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
            yield connection
            # After a rollback psycopg forgets its prepared statements, and planning costs more than running.
            _run(connection, "COMMIT")

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """Yield the only writing connection. Its work is durable on return, and undone by an exception."""
        if not self._writer.acquire(timeout=self._busy_seconds):
            raise BusyError
        try:
            with self._connect() as connection, connection.begin():
                _run(connection, "BEGIN IMMEDIATE" if self.embedded else _BEGIN_POSTGRES_WRITE)
                yield connection
        finally:
            self._writer.release()

    @contextmanager
    def session_lock(self, key: int, taken: Exception) -> Iterator[None]:
        """Hold a lock that other machines see, or raise `taken`. SQLite has no other machines."""
        if self.embedded:
            yield
            return
        with self._connect() as connection:
            if not connection.scalar(select(func.pg_try_advisory_lock(key))):
                raise taken
            try:
                yield
            finally:
                with suppress(DBAPIError):  # if Postgres restarted meanwhile, the lock went with the session
                    connection.execute(select(func.pg_advisory_unlock(key)))

    def close(self) -> None:
        self.engine.dispose()

    @contextmanager
    def _connect(self) -> Iterator[Connection]:
        driver = self.engine.dialect.loaded_dbapi
        try:
            with self.engine.connect() as connection:
                yield connection
        except PoolTimeoutError as error:
            raise UnavailableError("The database has no free connection. Try again shortly.") from error
        except (DBAPIError, driver.Error) as error:
            cause = error.orig if isinstance(error, DBAPIError) else error
            # SQLite reports a damaged file by the base class.
            if not isinstance(cause, driver.OperationalError) and type(cause) is not sqlite3.DatabaseError:
                raise
            message = str(cause).partition("\n")[0]
            if "locked" in message or "lock timeout" in message:
                raise BusyError from error
            # After a restart every pooled connection is dead, not only this one.
            self.engine.dispose()
            raise UnavailableError(f"The database is unavailable: {message}") from error


def _run(connection: Connection, statement: str) -> None:
    """Go straight to the driver, since every request passes here."""
    connection.connection.cursor().execute(statement)


def _url(settings: Settings) -> URL:
    if settings.database_url is None:
        return URL.create("sqlite", database=str(settings.home / "blogroll.db"))
    # The URL may hold a password, so no message repeats it.
    expected = "BLOGROLL_DATABASE_URL must look like postgresql://user:password@host/name or sqlite:///file"
    try:
        url = make_url(settings.database_url.get_secret_value())
    except (ArgumentError, ValueError):
        raise InvalidError(expected) from None
    if "@" in (url.host or ""):
        raise InvalidError("BLOGROLL_DATABASE_URL: write an @ in the password as %40")
    if url.get_backend_name() in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
        return url
    raise InvalidError(expected)


def _sqlite_engine(url: URL, busy_seconds: float) -> Engine:
    file = Path(str(url.database))
    # Closing any handle on the file would drop this process's locks on it, so one that exists is left alone.
    if not file.exists():
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch(mode=0o600)
    engine = create_engine(
        url,
        connect_args={"timeout": busy_seconds, "isolation_level": None},
        max_overflow=-1,
        pool_size=8,
        pool_use_lifo=True,
        hide_parameters=True,
    )

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        _enter_wal_mode(connection, busy_seconds)
        connection.executescript(
            """
            PRAGMA synchronous = FULL;
            PRAGMA secure_delete = ON;
            PRAGMA cache_size = -16384;
            PRAGMA journal_size_limit = 67108864;
            """
        )

    return engine


def _enter_wal_mode(connection: sqlite3.Connection, busy_seconds: float) -> None:
    """SQLite does not wait for the lock that this needs, which matters when processes start together."""
    deadline = time.monotonic() + busy_seconds
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)


def _postgres_engine(url: URL, busy_seconds: float) -> Engine:
    options = f"-c lock_timeout={round(busy_seconds * 1000)} -c jit=off"
    return create_engine(
        url,
        connect_args={
            "autocommit": True,  # `read` and `write` begin their own transactions
            "connect_timeout": _CONNECT_SECONDS,
            "keepalives_idle": 10,  # so that a server which vanished is given up on
            "tcp_user_timeout": 30_000,
            "options": f"{options} {url.query.get('options', '')}",
        },
        pool_size=8,
        pool_timeout=busy_seconds,
        pool_use_lifo=True,
        hide_parameters=True,
    )
