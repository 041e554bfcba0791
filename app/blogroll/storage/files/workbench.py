"""The DuckDB in which files are taken apart and put together."""

import glob
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
from duckdb import DuckDBPyConnection

_MEMORY_BYTES = 800_000_000
# DuckDB works on 2,048 rows at a time, whatever their size, and holds several copies of them.
_ROWS_IN_FLIGHT = 2048 * 8


@contextmanager
def workbench() -> Iterator[DuckDBPyConnection]:
    """Yield a DuckDB that spills to disk rather than grow, and never downloads an extension."""
    with (
        TemporaryDirectory(prefix="blogroll-") as spill,
        duckdb.connect(
            config={
                "autoinstall_known_extensions": False,
                "autoload_known_extensions": False,
                "memory_limit": f"{_MEMORY_BYTES} bytes",
                "threads": 2,  # each needs memory of its own
                "temp_directory": spill,
            }
        ) as duck,
    ):
        duck.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
        yield duck


def make_room(duck: DuckDBPyConnection, row_bytes: float) -> None:
    """Allow for rows of this size, since those being worked on cannot spill."""
    duck.execute(f"SET memory_limit = '{_MEMORY_BYTES + round(_ROWS_IN_FLIGHT * row_bytes)} bytes'")


def literal(text: str | Path) -> str:
    return "'" + str(text).replace("'", "''") + "'"


def path_literal(path: Path) -> str:
    """DuckDB takes the name of a file to read for a pattern."""
    return literal(glob.escape(str(path.absolute())))
