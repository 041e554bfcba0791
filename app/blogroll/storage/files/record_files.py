"""The rows of `users`, `blogs` and `posts`, put through the same checks as the bodies of requests."""

import pickle
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import chain
from operator import length_hint
from pathlib import Path
from typing import IO, Any

from duckdb import DuckDBPyConnection
from pydantic import ValidationError

from blogroll import limits
from blogroll.errors import BlogrollError, InvalidError
from blogroll.storage.fields import FIELDS, Entity
from blogroll.storage.files.cells import parse_flag, parse_list, parse_tokens
from blogroll.storage.files.checking import Rejects
from blogroll.storage.files.delimited import column_name
from blogroll.storage.files.staging import Staged
from blogroll.storage.files.tables import FLAG_COLUMNS, LIST_COLUMNS, Progress
from blogroll.storage.pictures import check_picture, digest_of

_SIZE_AT_ONCE = 2**20  # in characters and numbers
_PARSERS: dict[str, Callable[[Any], Any]] = {
    **dict.fromkeys(LIST_COLUMNS, parse_tokens),
    **dict.fromkeys(FLAG_COLUMNS, parse_flag),
    "vector": lambda cell: parse_list(cell) or None,
}


@dataclass
class RecordRows:
    """Checked records of distinct ids. They wait in a private temporary file until the database is locked."""

    entity: Entity
    spool: IO[bytes]
    parts: int = 0
    rows: int = 0
    repeated: int = 0
    pictures: dict[str, Path] = field(default_factory=dict)  # by digest

    def __iter__(self) -> Iterator[list[dict[str, Any]]]:
        self.spool.seek(0)
        return (pickle.load(self.spool) for _ in range(self.parts))


def read_records(staged: Staged, result: RecordRows, rejects: Rejects, progress: Progress) -> None:
    """Of rows with the same id, the last is kept."""
    duck, file = staged.duck, staged.file
    [(total,)] = duck.execute("SELECT count(*) FROM good").fetchall()
    repeats = "SELECT unnest(list_sort(list(row))[:-2]) FROM good GROUP BY id HAVING count(*) > 1"
    superseded = {row for (row,) in duck.execute(repeats).fetchall()}
    result.repeated = len(superseded)
    checker = _Checker(result, file.path.parent.resolve())
    duck.execute("FROM good")
    for part in _parts(duck):
        records = []
        for row, given, *values in part:
            if row in superseded:
                continue
            cells = dict(zip(staged.columns, values, strict=True))
            if given is not None:
                cells = {name: cells[name] for name in map(column_name, given) if name in cells}
            try:
                records.append(checker.check(cells))
            except BlogrollError as error:
                rejects.add(file, row, error.field, str(error), cells)
        if records:
            pickle.dump(records, result.spool)
            result.parts += 1
        result.rows += len(records)
        progress(f"Checking {file.path.name}", result.rows, total)


def _parts(duck: DuckDBPyConnection) -> Iterator[list[tuple[Any, ...]]]:
    """Yield the pending result in parts of a bounded size, however long its texts and vectors."""
    part: list[tuple[Any, ...]] = []
    size = 0
    while rows := duck.fetchmany(50):
        part += rows
        size += sum(length_hint(cell, 100) for cell in chain(*rows))
        if size >= _SIZE_AT_ONCE:
            yield part
            part, size = [], 0
    yield part


class _Checker:
    def __init__(self, result: RecordRows, folder: Path) -> None:
        self._model = FIELDS[result.entity]
        self._pictures = result.pictures
        self._folder = folder
        self._digests: dict[str, str] = {}
        self._vector_length = 0

    def check(self, cells: dict[str, Any]) -> dict[str, Any]:
        values = dict(cells)
        for name in cells.keys() & _PARSERS:
            try:
                values[name] = None if cells[name] is None else _PARSERS[name](cells[name])
            except ValueError as error:
                raise InvalidError(str(error), field=name) from None
        try:
            checked = vars(self._model.model_validate(values))
        except ValidationError as error:
            problem = error.errors()[0]
            raise InvalidError(
                problem["msg"].removeprefix("Value error, "), field=str(problem["loc"][0])
            ) from None
        record = {name: checked[name] for name in cells}
        if vector := record.get("vector"):
            self._vector_length = self._vector_length or len(vector)
            if len(vector) != self._vector_length:
                cause = f"has {len(vector)} numbers, but the first vector has {self._vector_length}"
                raise InvalidError(cause, field="vector")
        if images := record.get("images"):
            record["images"] = [self._digest(image) for image in images if image]
        return record

    def _digest(self, name: str) -> str:
        if name not in self._digests:
            path = self._picture_path(name)
            check_picture(data := path.read_bytes())
            self._digests[name] = digest_of(data)
            self._pictures[self._digests[name]] = path
        return self._digests[name]

    def _picture_path(self, name: str) -> Path:
        try:
            path = (self._folder / name.replace("\\", "/")).resolve(strict=True)
        except (OSError, ValueError, RuntimeError):
            raise InvalidError(
                "no such file in the import folder; URLs are never fetched", field="images"
            ) from None
        if not path.is_relative_to(self._folder) or not path.is_file():
            raise InvalidError("must be a file inside the import folder", field="images")
        if path.stat().st_size > limits.BODY_BYTES:
            raise InvalidError(f"a picture may have {limits.BODY_BYTES // 2**20} MB", field="images")
        return path
