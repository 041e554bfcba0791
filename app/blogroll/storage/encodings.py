"""A cache, in the home, of what pretrained networks made of texts and pictures. Safe to delete."""

import json
import sqlite3
from collections.abc import Collection, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np

from blogroll.arrays import Floats
from blogroll.errors import UnavailableError

_SETUP = """
PRAGMA journal_mode = WAL;
PRAGMA secure_delete = ON;
CREATE TABLE IF NOT EXISTS encodings (key TEXT PRIMARY KEY, row BLOB NOT NULL);
"""
_LISTED = "(SELECT value FROM json_each(?))"


class EncodingCache:
    """Rows by a digest of the network's name and its input. Any number of processes may share it."""

    def __init__(self, file: Path) -> None:
        self._file = file

    def get(self, keys: Collection[str]) -> dict[str, Floats]:
        if not keys or not self._file.exists():
            return {}
        with self._connect() as connection:
            rows = connection.execute(
                f"SELECT * FROM encodings WHERE key IN {_LISTED}", [json.dumps(list(keys))]
            )
            return {key: np.frombuffer(row, "<f4") for key, row in rows}

    def stored_keys(self) -> set[str]:
        if not self._file.exists():
            return set()
        with self._connect() as connection:
            return {key for (key,) in connection.execute("SELECT key FROM encodings")}

    def put(self, rows: Mapping[str, Floats]) -> None:
        if not self._file.exists():
            self._file.parent.mkdir(parents=True, exist_ok=True)
            self._file.touch(mode=0o600)
        with self._connect() as connection:
            values = [(key, row.astype("<f4").tobytes()) for key, row in rows.items()]
            connection.executemany("REPLACE INTO encodings VALUES (?, ?)", values)

    def remove(self, keys: Collection[str]) -> None:
        if keys:
            with self._connect() as connection:
                connection.execute(f"DELETE FROM encodings WHERE key IN {_LISTED}", [json.dumps(list(keys))])

    @contextmanager
    def _connect(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self._file, timeout=10)) as connection, connection:
                connection.executescript(_SETUP)
                yield connection
        except sqlite3.Error as error:
            raise UnavailableError(
                f"The cache {self._file} failed: {error}. It is safe to delete."
            ) from error
