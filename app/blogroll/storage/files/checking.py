"""The checks that run on whole columns, and what becomes of rows that fail any check."""

import json
from dataclasses import dataclass
from typing import IO, Any

from blogroll import limits
from blogroll.errors import InvalidError
from blogroll.storage import values
from blogroll.storage.fields import FIELDS
from blogroll.storage.files.staging import Staged
from blogroll.storage.files.tables import ID_COLUMNS, TIME_COLUMNS, TableFile
from blogroll.storage.files.times import read_times

_AMBIGUOUS = "could be read as more than one date; write it as YYYY-MM-DD"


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


def check_columns(staged: Staged, rejects: Rejects) -> None:
    """Reject the rows that fail, and make the view `good` of the rest, with times and counts as numbers."""
    duck, form = staged.duck, staged.file.form
    checks: list[tuple[str, str | None, str]] = []  # a condition, the column at fault, and the cause
    parsed = {}
    for name in staged.columns:
        cell = f'"{name}"'
        if name in form.required and name != "tags":
            checks.append((f"nullif(CAST({cell} AS VARCHAR), '') IS NULL", name, "is required"))
        if name in ID_COLUMNS:
            parsed[name] = f"nullif({cell}, '')"
            checks.append(
                (
                    f"length({cell}) > {limits.ID_CHARACTERS}",
                    name,
                    f"has over {limits.ID_CHARACTERS} characters",
                )
            )
            checks.append((f"contains({cell}, chr(0))", name, "holds a NUL character"))
        elif name in TIME_COLUMNS:
            times = read_times(staged, name)
            parsed[name] = times.seconds
            unread = f"nullif(CAST({cell} AS VARCHAR), '') IS NOT NULL AND parsed_{name} IS NULL"
            checks.append((f"CASE WHEN {unread} THEN {times.ambiguous} END", name, _AMBIGUOUS))
            outside = f"NOT (parsed_{name} >= {values.EARLIEST} AND parsed_{name} < {values.LATEST})"
            checks.append((f"{unread} OR {outside}", name, values.NOT_A_TIME))
            if form.name not in FIELDS:
                checks.append((f"parsed_{name} > {values.latest_event_time()}", name, values.IN_THE_FUTURE))
        elif name == "kind":
            parsed[name] = f"list_position({list(form.kinds)}, lower(trim(kind))) - 1"
            checks.append(("parsed_kind IS NULL", name, f"must be one of {', '.join(form.kinds)}"))
        elif name == "count":
            # 1.200 may be a thousand and two hundred, and 1.000 a thousand.
            number = f"TRY_CAST(coalesce({cell}, '1') AS DOUBLE)"
            grouped = rf"regexp_matches({cell}, '\.\d{{3}}$')"
            parsed[name] = f"CASE WHEN NOT coalesce({grouped}, false) THEN {number} END"
            whole = f"parsed_count % 1 = 0 AND parsed_count BETWEEN 1 AND {limits.COUNT}"
            checks.append((f"({whole}) IS NOT TRUE", name, "must be a whole number from 1, in plain digits"))
    if form.name in ("activity", "undone"):
        targets = [f"parsed_{name}" for name in ("post", "blog") if name in staged.columns]
        checks.append((f"coalesce({', '.join([*targets, 'NULL'])}) IS NULL", None, "needs a post or a blog"))

    additions = "".join(f", {sql} AS parsed_{name}" for name, sql in parsed.items())
    cases = " ".join(f"WHEN {condition} THEN {number}" for number, (condition, _, _) in enumerate(checks))
    duck.execute(f"CREATE VIEW parsed AS SELECT *{additions} FROM raw")
    quoted = ", ".join(f'"{name}"' for name in staged.columns)
    failed = f"CASE WHEN flaw IS NOT NULL THEN -1 {cases} END"
    duck.execute(f"""
        CREATE TABLE bad AS
        FROM (SELECT row, flaw, {failed} AS failed, {quoted} FROM parsed)
        WHERE failed IS NOT NULL
    """)
    duck.execute("FROM bad ORDER BY row")
    while part := duck.fetchmany(1000):
        for row, flaw, check, *cells in part:
            column, cause = (None, flaw) if flaw else checks[check][1:]
            rejects.add(staged.file, row, column, cause, dict(zip(staged.columns, cells, strict=True)))

    kept = [f'parsed_{name} AS "{name}"' if name in parsed else f'"{name}"' for name in staged.columns]
    given = "given" if staged.file.format == "jsonl" else "NULL AS given"
    [(any_bad,)] = duck.execute("SELECT count(*) > 0 FROM bad").fetchall()
    sound = "row NOT IN (SELECT row FROM bad)" if any_bad else "true"
    duck.execute(f"CREATE VIEW good AS SELECT row, {given}, {', '.join(kept)} FROM parsed WHERE {sound}")
