"""A site's present lists, read from a file so that they can be scored like any method."""

import csv
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

import numpy as np
from pydantic import BaseModel, ValidationError
from sqlalchemy import Connection, Table, select

from blogroll.arrays import NO_KEY, Keys
from blogroll.errors import InvalidError
from blogroll.storage import schema
from blogroll.storage.database import Database
from blogroll.storage.statements import among
from blogroll.storage.values import Id

Lists = dict[int, Keys]  # by user, best first; NO_KEY holds the place of a blog that is not in the database

CAUTION = (
    "Your lists are scored fairly only if they were made before the hidden follows, since later ones leave"
    " out what a user already follows. Give the day on which they were made as --since."
)


class _Suggestion(BaseModel):
    id: Id


class _Line(BaseModel):
    user: Id
    blogs: list[Id | _Suggestion]


def read_lists(path: Path, database: Database) -> Lists:
    """Read a CSV of `user` and `blog`, best first, or JSON Lines as `blogroll recommend` writes them."""
    named: dict[str, dict[str, None]] = defaultdict(dict)
    with path.open(encoding="utf-8-sig", newline="") as file:
        try:
            for user, blog in (_rows if path.suffix.lower() == ".csv" else _lines)(file):
                named[user][blog] = None
        except (ValueError, csv.Error) as error:
            raise InvalidError(f"{path}: {error}") from None
    with database.read() as connection:
        users = _keys(connection, schema.users, set(named))
        blogs = _keys(connection, schema.blogs, {blog for user in users for blog in named[user]})
    if not blogs:
        raise InvalidError(f"{path} pairs no user with a blog that is in the database.")
    return {
        key: np.array([blogs.get(blog, NO_KEY) for blog in named[id]], np.int32) for id, key in users.items()
    }


def _rows(file: TextIO) -> Iterator[tuple[str, str]]:
    rows = csv.DictReader(file)
    for row in rows:
        if not (row.get("user") and row.get("blog")):
            raise ValueError(f"line {rows.line_num} has no `user` or no `blog`")
        yield row["user"], row["blog"]


def _lines(file: TextIO) -> Iterator[tuple[str, str]]:
    for number, text in enumerate(file, 1):
        if not text.strip():
            continue
        try:
            line = _Line.model_validate_json(text)
        except ValidationError:
            raise ValueError(f'line {number} is not of the form {{"user": id, "blogs": [id, ...]}}') from None
        for blog in line.blogs:
            yield line.user, blog if isinstance(blog, str) else blog.id


def _keys(connection: Connection, table: Table, ids: set[str]) -> dict[str, int]:
    rows = connection.execute(select(table.c.id, table.c.key).where(among(table.c.id, ids)))
    return {row.id: row.key for row in rows}
