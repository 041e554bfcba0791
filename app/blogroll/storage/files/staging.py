"""A file of any format as the DuckDB relation `raw`: its known columns, `row` and `flaw`.

Cells are text or null, except that Parquet keeps its lists, and gives times as Unix seconds. `flaw` says why
a row could not be taken apart. In JSON Lines, `given` lists the keys that a row has.
"""

import gzip
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice

import duckdb
import numpy as np
from duckdb import DuckDBPyConnection

from blogroll.errors import InvalidError
from blogroll.storage.fields import FIELDS
from blogroll.storage.files import delimited
from blogroll.storage.files.delimited import column_name
from blogroll.storage.files.tables import ID_COLUMNS, LIST_COLUMNS, TIME_COLUMNS, Progress, TableFile
from blogroll.storage.files.workbench import literal, make_room, path_literal, workbench

_ROWS_AT_ONCE = 20_000
_RECORDS_AT_ONCE = 500
_CHARACTERS_AT_ONCE = 2**23


@dataclass(frozen=True)
class Staged:
    file: TableFile
    duck: DuckDBPyConnection
    columns: list[str]
    unknown_columns: list[str]


@contextmanager
def stage(file: TableFile, progress: Progress) -> Iterator[Staged]:
    """Faults of the file as a whole, which may show only as it is read, leave as one clear error."""
    load = {"parquet": _stage_parquet, "jsonl": _stage_json}.get(file.format, _stage_delimited)
    try:
        with workbench() as duck:
            headings = load(duck, file, progress)
            names = set(map(column_name, headings))
            unknown = [each for each in headings if column_name(each) not in ("", *file.form.columns)]
            yield Staged(file, duck, [name for name in file.form.columns if name in names], unknown)
    except UnicodeDecodeError:
        raise InvalidError(f"{file.path.name} is not UTF-8 text. Save it as UTF-8.") from None
    except (
        duckdb.InvalidInputException,
        duckdb.IOException,
        gzip.BadGzipFile,
        zlib.error,
        EOFError,
    ) as error:
        raise InvalidError(f"{file.path.name} cannot be read: {str(error).splitlines()[0]}") from None


def _positions(file: TableFile, headings: Sequence[str]) -> dict[str, int]:
    """Return where each known column stands among the headings."""
    names = [column_name(heading) for heading in headings]
    for name in file.form.columns:
        if names.count(name) > 1:
            raise InvalidError(f"{file.path.name} has the column `{name}` twice.")
        if name in file.form.required and name not in names:
            found = ", ".join(headings)[:200]
            raise InvalidError(f"{file.path.name} lacks the column `{name}`. Its header has: {found}")
    return {name: names.index(name) for name in file.form.columns if name in names}


def _stage_parquet(duck: DuckDBPyConnection, file: TableFile, progress: Progress) -> list[str]:
    source = f"read_parquet({path_literal(file.path)}, hive_partitioning = false)"
    groups = f"""SELECT sum(total_uncompressed_size) / max(row_group_num_rows) AS size
        FROM parquet_metadata({path_literal(file.path)}) WHERE row_group_num_rows > 0 GROUP BY row_group_id"""
    make_room(duck, duck.execute(f"SELECT coalesce(max(size), 0) FROM ({groups})").fetchall()[0][0])
    described = duck.execute(f"DESCRIBE FROM {source}").fetchall()
    headings = [heading for heading, *_ in described]
    cells, flaws = [], []
    for name, position in _positions(file, headings).items():
        cell, type = '"{}"'.format(headings[position].replace('"', '""')), described[position][1]
        if type in ("DOUBLE", "FLOAT"):
            cell = f"nullif({cell}, 'NaN')"
        if name in ID_COLUMNS and type in ("DOUBLE", "FLOAT"):
            # As pandas writes whole numbers with gaps. Past the mantissa, neighbours have already merged.
            inexact = f"{cell} % 1 <> 0 OR abs({cell}) >= {2**53 if type == 'DOUBLE' else 2**24}"
            flaws.append(f"WHEN {inexact} THEN 'column {name} holds a floating-point number, which is no id'")
            cell = f"TRY_CAST({cell} AS BIGINT)"
        if name in TIME_COLUMNS and type.startswith(("TIMESTAMP", "DATE")):
            cell = f"epoch({cell})"
        elif type == "BLOB":
            cell = f"coalesce(try(decode({cell})), hex({cell}))"
        elif type.endswith("]") and name in LIST_COLUMNS:
            pass
        elif type.endswith(("]", ")")) and not type.startswith("DECIMAL"):
            raise InvalidError(f"{file.path.name}: column `{name}` cannot have the type {type}.")
        elif name not in TIME_COLUMNS or type not in ("DOUBLE", "BIGINT"):
            cell = f"CAST({cell} AS VARCHAR)"
        cells.append(f'{cell} AS "{name}"')
    flaw = f"CASE {' '.join(flaws)} END" if flaws else "NULL::VARCHAR"
    cells += ["file_row_number + 1 AS row", f"{flaw} AS flaw"]
    duck.execute(f"CREATE VIEW raw AS SELECT {', '.join(cells)} FROM {source}")
    return headings


def _stage_json(duck: DuckDBPyConnection, file: TableFile, progress: Progress) -> list[str]:
    duck.execute("CREATE TABLE lines (row BIGINT, line VARCHAR)")
    done, row_bytes = 0, 0.0
    with delimited.open_text(file) as text:
        while lines := text.readlines(_CHARACTERS_AT_ONCE):
            make_room(duck, row_bytes := max(row_bytes, sum(map(len, lines)) / len(lines)))
            duck.register("part", {"row": done + 1 + np.arange(len(lines)), "line": np.array(lines, object)})
            duck.execute(r"""
                INSERT INTO lines SELECT row, CASE WHEN try(json_type(line)) = 'OBJECT' THEN line END
                FROM part WHERE regexp_matches(line, '\S')
            """)
            done += len(lines)
            progress(f"Reading {file.path.name}", done, None)
    keys = duck.execute("SELECT DISTINCT unnest(json_keys(line)) FROM lines ORDER BY 1").fetchall()
    headings = [key for (key,) in keys] or list(file.form.required)
    positions = _positions(file, headings)
    pointers = {name: literal(f"/{headings[position]}") for name, position in positions.items()}
    paths = ", ".join(pointers.values())
    cells = ", ".join(f'cells[{number}] AS "{name}"' for number, name in enumerate(positions, 1))
    # Only what starts like an array or an object needs a second look.
    nested = " ".join(
        f"""WHEN CASE WHEN "{name}"[1] IN ('[', '{{') THEN json_type(line, {pointer}) <> 'VARCHAR' END
        THEN 'column {name} must hold one value'"""
        for name, pointer in pointers.items()
        if name not in LIST_COLUMNS
    )
    duck.execute(f"""
        CREATE TABLE raw AS
        SELECT row, {cells}, {"json_keys(line)" if file.form.name in FIELDS else "NULL"} AS given,
            CASE WHEN line IS NULL THEN 'not a JSON object on one line' {nested} END AS flaw
        FROM (SELECT *, json_extract_string(line, [{paths}]) AS cells FROM lines);
        DROP TABLE lines
    """)
    return headings


def _stage_delimited(duck: DuckDBPyConnection, file: TableFile, progress: Progress) -> list[str]:
    layout = delimited.find_layout(file)
    positions, width = _positions(file, layout.header), len(layout.header)
    named_width = max((at for at, heading in enumerate(layout.header, 1) if heading.strip()), default=0)
    names = ", ".join(f'"{name}" VARCHAR' for name in positions)
    duck.execute(f"CREATE TABLE raw (row BIGINT, flaw VARCHAR, {names})")
    cells = ", ".join(f"""nullif(nullif(trim("{name}"), ''), '{delimited.NULL}')""" for name in positions)
    quoted = ", ".join(f'"{name}"' for name in positions)
    flaw = f"CASE WHEN width <> {width} THEN 'has ' || width || ' cells, but the header has {width}' END"
    rows, first = delimited.read_rows(file, layout), layout.lines_above + 2
    may_be_long, row_bytes = file.form.name in FIELDS, 0.0
    # As tuples of text, rows drop out of the garbage collector's rounds.
    while part := list(map(tuple, islice(rows, _RECORDS_AT_ONCE if may_be_long else _ROWS_AT_ONCE))):
        if may_be_long:
            make_room(duck, row_bytes := max(row_bytes, sum(map(len, chain(*part))) / len(part)))
        widths = np.fromiter(map(len, part), int)
        for at in np.flatnonzero(widths != width).tolist():
            # Empty rows are harmless, and so are separators to spare at the end of a row or of the header.
            if not "".join(part[at][width:] if widths[at] >= named_width else part[at]).strip():
                widths[at] = width
            part[at] = (part[at] + ("",) * width)[:width]
        grid = np.fromiter(chain(*part), object).reshape(len(part), width)
        columns = {name: grid[:, position].copy() for name, position in positions.items()}
        duck.register("part", columns | {"row": first + np.arange(len(part)), "width": widths})
        duck.execute(f"""
            INSERT INTO raw FROM (SELECT row, {flaw}, {cells} FROM part) AS cleaned(row, flaw, {quoted})
            WHERE coalesce(flaw, {quoted}) IS NOT NULL
        """)
        first += len(part)
        progress(f"Reading {file.path.name}", first, None)
    return layout.header
