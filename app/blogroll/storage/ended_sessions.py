"""Dashboard sessions that were signed out of before their time."""

import time

from sqlalchemy import Connection, select

from blogroll.storage.database import Database
from blogroll.storage.schema import ended_sessions
from blogroll.storage.statements import insert_rows


def end_session(database: Database, id: str, expires: float) -> None:
    """Also forget those that have since expired."""
    with database.write() as connection:
        connection.execute(ended_sessions.delete().where(ended_sessions.c.expires < time.time()))
        insert_rows(connection, ended_sessions, {"id": [id], "expires": [expires]}, "DO NOTHING")


def has_ended(connection: Connection, id: str) -> bool:
    return connection.scalar(select(ended_sessions.c.id).where(ended_sessions.c.id == id)) is not None
