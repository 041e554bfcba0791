"""Lists and flags as files spell them."""

import csv
import json
import re
from typing import Any

_ARRAY_ITEM = re.compile(r'\s*"((?:[^"\\]|\\.)*)"\s*|([^,]+)', re.DOTALL)


def parse_list(cell: Any) -> list[Any]:
    """Read a JSON array, a Postgres array or comma-separated items. Nulls among them stay."""
    if not isinstance(cell, str):
        return [] if cell is None else list(cell)
    cell = cell.strip()
    if cell.startswith("[") and cell.endswith("]"):
        try:
            return json.loads(cell, parse_float=str)
        except (ValueError, RecursionError):
            raise ValueError("looks like a JSON array but is not one; items need double quotes") from None
    if cell.startswith("{") and cell.endswith("}"):
        if re.match(r'\{\s*"[^"]*"\s*:', cell):
            raise ValueError("must be a list, not an object")
        return [_array_item(*match.groups()) for match in _ARRAY_ITEM.finditer(cell[1:-1])]
    items = next(csv.reader([" ".join(cell.splitlines())], skipinitialspace=True), [])
    return [item.strip() for item in items]


def parse_tokens(cell: Any) -> list[Any]:
    return [item for item in parse_list(cell) if item is not None]


def _array_item(quoted: str | None, bare: str) -> str | None:
    if quoted is not None:
        return re.sub(r"\\(.)", r"\1", quoted, flags=re.DOTALL)
    return None if bare.strip() == "NULL" else bare.strip()


def parse_flag(cell: str) -> str | None:
    """Leave the many words for true and false to pydantic, which knows all but a data frame's 1.0 and 0.0."""
    return cell.strip().removesuffix(".0") or None
