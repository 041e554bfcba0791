"""The checks that run on whole columns, and what becomes of rows that fail any check."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO, Any, NamedTuple

from blogroll import limits
from blogroll.errors import InvalidError
from blogroll.storage import values
from blogroll.storage.fields import FIELDS
from blogroll.storage.files.staging import Staged
from blogroll.storage.files.tables import ID_COLUMNS, TIME_COLUMNS, TableFile
from blogroll.storage.files.times import TimeColumn, read_times

_AMBIGUOUS = "could be read as more than one date; write it as YYYY-MM-DD"
_NOT_A_COUNT = "must be a whole number from 1, in plain digits"


@dataclass
class Rejects:
    """Stops at the first bad row or, given a file, writes each to it as a line of JSON."""

    output: IO[str] | None
    count: int = 0

    def add(self, file: TableFile, row: int, column: str | None, cause: str, cells: dict[str, Any]) -> None:
        if self.output is None:
            value = cells.get(column or "")
            place = f"{file.path.name}, row {row}" + (f", column {column}" if column else "")
            raise InvalidError(f"{place}: {cause}" + ("" if value is None else f" (found {value!r:.60})"))
        reject = {"file": file.path.name, "row": row, "column": column, "cause": cause, "cells": cells}
        print(json.dumps(reject, default=str), file=self.output)
        self.count += 1


class _Check(NamedTuple):
    fails: str  # a condition in SQL, on a row's cells and on their values, `parsed_NAME`
    column: str | None
    cause: str


def check_columns(staged: Staged, rejects: Rejects) -> None:
    """Reject the rows that fail, and make the view `good` of the rest, with times and counts as numbers."""
    duck = staged.duck
    parsed, checks = _parsers_and_checks(staged)
    additions = "".join(f", {sql} AS parsed_{name}" for name, sql in parsed.items())
    duck.execute(f"CREATE VIEW parsed AS SELECT *{additions} FROM raw")
    cases = " ".join(f"WHEN {check.fails} THEN {number}" for number, check in enumerate(checks))
    failed = f"CASE WHEN flaw IS NOT NULL THEN -1 {cases} END"
    # Counting parses a cell once, whereas filtering parses it again for every check.
    [(bad_rows,)] = duck.execute(f"SELECT count({failed}) FROM parsed").fetchall()
    if bad_rows:
        _reject(staged, rejects, failed, checks)

    kept = [f'parsed_{name} AS "{name}"' if name in parsed else f'"{name}"' for name in staged.columns]
    given = "given" if staged.file.format == "jsonl" else "NULL AS given"
    sound = "row NOT IN (SELECT row FROM bad)" if bad_rows else "true"
    duck.execute(f"CREATE VIEW good AS SELECT row, {given}, {', '.join(kept)} FROM parsed WHERE {sound}")


def _reject(staged: Staged, rejects: Rejects, failed: str, checks: list[_Check]) -> None:
    """Make the table `bad`, and report its rows. `failed` is the SQL for the first check that a row fails."""
    quoted = ", ".join(f'"{name}"' for name in staged.columns)
    staged.duck.execute(f"""
        CREATE TABLE bad AS
        FROM (SELECT row, flaw, {failed} AS failed, {quoted} FROM parsed)
        WHERE failed IS NOT NULL;
        FROM bad ORDER BY row
    """)
    while part := staged.duck.fetchmany(1000):
        for row, flaw, check, *cells in part:
            column, cause = (None, flaw) if flaw else checks[check][1:]
            rejects.add(staged.file, row, column, cause, dict(zip(staged.columns, cells, strict=True)))


def _parsers_and_checks(staged: Staged) -> tuple[dict[str, str], list[_Check]]:
    """Return the SQL for the value of each column that is not plain text, and the checks in their order."""
    form, parsed, checks = staged.file.form, {}, []
    for name in staged.columns:
        cell = f'"{name}"'
        if name in form.required and name != "tags":
            checks.append(_Check(_is_empty(cell), name, "is required"))
        if name in ID_COLUMNS:
            parsed[name], longest = f"nullif({cell}, '')", limits.ID_CHARACTERS
            checks.append(_Check(f"length({cell}) > {longest}", name, f"has over {longest} characters"))
            checks.append(_Check(f"contains({cell}, chr(0))", name, "holds a NUL character"))
        elif name in TIME_COLUMNS:
            times = read_times(staged, name)
            parsed[name] = times.seconds
            checks += _time_checks(name, times, of_events=form.name not in FIELDS)
        elif name == "kind":
            parsed[name] = f"list_position({list(form.kinds)}, lower(trim(kind))) - 1"
            checks.append(_Check("parsed_kind IS NULL", name, f"must be one of {', '.join(form.kinds)}"))
        elif name == "count":
            # 1.200 may be a thousand and two hundred, and 1.000 a thousand.
            number = f"TRY_CAST(coalesce({cell}, '1') AS DOUBLE)"
            grouped = rf"regexp_matches({cell}, '\.\d{{3}}$')"
            parsed[name] = f"CASE WHEN NOT coalesce({grouped}, false) THEN {number} END"
            whole = f"parsed_count % 1 = 0 AND parsed_count BETWEEN 1 AND {limits.COUNT}"
            checks.append(_Check(f"({whole}) IS NOT TRUE", name, _NOT_A_COUNT))
    if form.name in ("activity", "undone"):
        targets = ", ".join([*(f"parsed_{name}" for name in ("post", "blog") if name in parsed), "NULL"])
        checks.append(_Check(f"coalesce({targets}) IS NULL", None, "needs a post or a blog"))
    return parsed, checks


def _time_checks(name: str, times: TimeColumn, *, of_events: bool) -> Iterator[_Check]:
    cell, seconds = f'"{name}"', f"parsed_{name}"
    # In this order, only a time that was not understood is looked at again.
    unread = f"CASE WHEN {seconds} IS NULL THEN NOT ({_is_empty(cell)}) END"
    yield _Check(f"CASE WHEN {unread} THEN {times.ambiguous} END", name, _AMBIGUOUS)
    outside = f"NOT ({seconds} >= {values.EARLIEST} AND {seconds} < {values.LATEST})"
    yield _Check(f"{unread} OR {outside}", name, values.NOT_A_TIME)
    if of_events:
        yield _Check(f"{seconds} > {values.latest_event_time()}", name, values.IN_THE_FUTURE)


def _is_empty(cell: str) -> str:
    return f"nullif(CAST({cell} AS VARCHAR), '') IS NULL"
