"""Dropping old rows of the tables that grow with traffic. No list changes, so this takes no change number."""

from functools import partial

from sqlalchemy import ColumnElement, Connection, Table, exists, func, select

from blogroll.arrays import NO_KEY
from blogroll.errors import InvalidError
from blogroll.storage.batches import ROWS_AT_ONCE, work_off
from blogroll.storage.database import Database
from blogroll.storage.experiments import settle_experiments
from blogroll.storage.history import superseded_by
from blogroll.storage.schema import experiments, exposures, history, seen_events
from blogroll.storage.statements import delete_some, insert_rows, some_rows
from blogroll.storage.values import EARLIEST

DAY = 86_400
# A worker that was cut off for longer loads afresh.
_HISTORY_DAYS = 7


def expire(database: Database, now: float, impression_days: int) -> None:
    cutoff = now - impression_days * DAY
    settle_experiments(database, stopped_before=cutoff)
    work_off(database, partial(_drop_exposures, cutoff))
    work_off(database, partial(_drop, seen_events, seen_events.c.time < cutoff))
    work_off(database, partial(_drop, history, superseded_by(now - _HISTORY_DAYS * DAY) & ~history.c.trained))


def check_remembered(database: Database, days: float, impression_days: int) -> None:
    """Refuse to look for impressions further back than they go, if any has expired."""
    if days <= impression_days:
        return
    with database.read() as connection:
        if connection.scalar(select(exists().where(exposures.c.time == EARLIEST))):
            raise InvalidError(
                f"Impressions go back {impression_days} days (BLOGROLL_IMPRESSION_DAYS), not {days:g}."
            )


def _drop(table: Table, condition: ColumnElement[bool], connection: Connection) -> bool:
    return delete_some(connection, table, condition, ROWS_AT_ONCE) == ROWS_AT_ONCE


def _drop_exposures(cutoff: float, connection: Connection) -> bool:
    """Each blog keeps one impression, by nobody and at the earliest time, so that it stays exposed."""
    needed_from = connection.scalar(
        select(func.min(experiments.c.started)).where(experiments.c.tallies.is_(None))
    )
    if needed_from is not None:
        cutoff = min(cutoff, needed_from)
    old = some_rows(
        connection, exposures, (exposures.c.time > EARLIEST) & (exposures.c.time < cutoff), ROWS_AT_ONCE
    )
    dropped = connection.scalars(exposures.delete().where(old).returning(exposures.c.blog)).all()
    blogs = sorted(set(dropped))
    alike = {"time": EARLIEST, "user": NO_KEY, "kind": "impression"}
    traces = {name: [value] * len(blogs) for name, value in alike.items()}
    insert_rows(connection, exposures, {"blog": blogs, **traces}, "DO NOTHING")
    return len(dropped) == ROWS_AT_ONCE
