"""The rows of every table but the three of records, as arrays: each distinct id is handled only once."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, TypeAdapter, ValidationError

from blogroll.errors import InvalidError
from blogroll.storage.banned_tags import tag_key
from blogroll.storage.experiments import TALLIES
from blogroll.storage.fields import Entity
from blogroll.storage.files.cells import parse_tokens
from blogroll.storage.files.checking import Rejects
from blogroll.storage.files.staging import Staged
from blogroll.storage.files.tables import REFERENCES, TIME_COLUMNS
from blogroll.storage.ids import IdColumn
from blogroll.storage.values import Tokens

_TOKENS = TypeAdapter(Tokens)
_CELL_READERS: dict[str, Callable[[Any], Any]] = {
    "tags": lambda cell: _TOKENS.validate_python(parse_tokens(cell)),
    "tag": lambda cell: tag_key(cell, "tag"),
    "share": TypeAdapter(Annotated[float, Field(gt=0, lt=1)]).validate_python,
    "tallies": lambda cell: cell and TALLIES.dump_json(TALLIES.validate_json(cell)).decode(),
    "blogs_need_records": TypeAdapter(bool).validate_python,
}


@dataclass(frozen=True)
class ColumnRows:
    """`kind` is a position among the table's kinds. An unknown time is NaN, and missing text is empty."""

    rows: int
    ids: dict[Entity, IdColumn]
    values: dict[str, NDArray[Any]]


def read_columns(staged: Staged, rejects: Rejects) -> ColumnRows:
    duck = staged.duck
    by_cell = [name for name in staged.columns if name in _CELL_READERS]
    selected, joins, distinct = ["row"] if by_cell else [], [], {}
    for name in staged.columns:
        cell = f'good."{name}"'
        if name in REFERENCES:
            ids = f"SELECT DISTINCT {cell} AS id FROM good WHERE {cell} IS NOT NULL ORDER BY 1"
            duck.execute(f"CREATE TABLE {name}_ids AS {ids}")
            distinct[name] = duck.execute(f"FROM {name}_ids").fetchnumpy()["id"].tolist()
            joins.append(f"LEFT JOIN {name}_ids ON {cell} = {name}_ids.id")
            cell = f"coalesce({name}_ids.rowid, -1)::INTEGER"
        elif name in TIME_COLUMNS:
            cell = f"coalesce({cell}, 'NaN')::DOUBLE"
        elif name in ("kind", "count"):
            cell = f"{cell}::INTEGER"
        elif name == "tags":
            is_text = duck.sql("SELECT tags FROM good").types[0] == "VARCHAR"
            cell = f"coalesce({cell if is_text else f'to_json({cell})::VARCHAR'}, '')"
        else:
            cell = f"coalesce({cell}, '')"
        selected.append(f'{cell} AS "{name}"')
    order = "ORDER BY row" if by_cell else ""
    fetched = duck.execute(f"SELECT {', '.join(selected)} FROM good {' '.join(joins)} {order}").fetchnumpy()
    columns: dict[str, NDArray[Any]] = {name: np.asarray(column) for name, column in fetched.items()}
    for name in by_cell:
        sound = _read_cells(staged, name, columns, distinct, rejects)
        columns = {name: column[sound] for name, column in columns.items()}
    columns.pop("row", None)
    rows = len(next(iter(columns.values())))
    ids_by_entity = {REFERENCES[name]: IdColumn(ids, columns.pop(name)) for name, ids in distinct.items()}
    return ColumnRows(rows, ids_by_entity, columns)


def _read_cells(
    staged: Staged, name: str, columns: dict[str, NDArray[Any]], ids: dict[str, list[str]], rejects: Rejects
) -> NDArray[np.bool_]:
    """Replace a column's cells by their values, and return which rows were sound."""
    column, sound = columns[name], np.ones(len(columns[name]), bool)
    for at, cell in enumerate(column):
        try:
            column[at] = _CELL_READERS[name](cell)
        except (InvalidError, ValueError) as error:
            cause = error.errors()[0]["msg"] if isinstance(error, ValidationError) else str(error)
            cells = {each: ids[each][columns[each][at]] for each in ids} | {name: cell}
            rejects.add(staged.file, int(columns["row"][at]), name, cause, cells)
            sound[at] = False
    return sound
