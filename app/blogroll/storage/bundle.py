"""A tree of frozen dataclasses as a folder of plain files, and back, without pickle.

Files are named after their place in the tree, such as `blogs.U.npy`, and `model.json` holds the rest.
It names no class: which one to build comes from the annotations of the root that the caller asks for.
"""

import json
import math
import re
from dataclasses import fields, is_dataclass
from pathlib import Path
from types import UnionType
from typing import Any, TypeVar, Union, get_args, get_origin, get_type_hints

import faiss
import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from blogroll.errors import BlogrollError

Root = TypeVar("Root")

TREE = "model.json"
_INLINE_LENGTH = 200
_MAPPED_BYTES = 65_536
_CSR_PARTS = ("data", "indices", "indptr")


def save(root: object, folder: Path) -> None:
    """Write into an empty folder.

    Numbers must be finite, except in arrays of float64, which hold times that may be unknown.
    """
    tree = _Writer(folder).write(root, "")
    (folder / TREE).write_text(json.dumps(tree, indent=1))


def load(kind: type[Root], folder: Path) -> Root:
    """Large arrays and indexes are memory-mapped, so that processes share one copy."""
    return _read(json.loads((folder / TREE).read_bytes()), kind, folder)


class _Writer:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._taken = {TREE}
        self._arrays: dict[int, str] = {}

    def write(self, value: Any, place: str) -> Any:
        """Return the value's node in the tree, having written whatever is too large for it."""

        def child(part: object, name: object) -> Any:
            return self.write(part, f"{place}.{name}" if place else str(name))

        match value:
            case np.generic():
                return self.write(value.item(), place)
            case float() if not math.isfinite(value):
                raise _not_finite(place)
            case str() if len(value) > _INLINE_LENGTH:
                return {"text": self._file(place, "txt", value.encode())}
            case None | int() | float() | str():
                return value
            case bytes():
                return {"bytes": self._file(place, "bin", value)}
            case np.ndarray():
                return {"array": self._array(value, place)}
            case csr_array():
                parts = [child(getattr(value, name), name) for name in _CSR_PARTS]
                return {"csr": parts, "shape": [int(size) for size in value.shape]}
            case faiss.Index():
                return {"faiss": self._file(place, "faiss", faiss.serialize_index(value).data)}
            case list() if len(value) > _INLINE_LENGTH and all(type(item) in (str, int) for item in value):
                return {"json": self._file(place, "json", json.dumps(value).encode())}
            case list():
                return [child(item, number) for number, item in enumerate(value)]
            case tuple():
                return {"tuple": self.write(list(value), place)}
            case dict() if len(value) > _INLINE_LENGTH:
                return {"keys": child(list(value), "keys"), "values": child(list(value.values()), "values")}
            case dict():
                return {
                    "keys": child(list(value), "keys"),
                    "values": [child(value[key], key) for key in value],
                }
            case _:
                return {
                    "fields": {
                        field.name: child(getattr(value, field.name), field.name)
                        for field in fields(value)
                        if field.init
                    }
                }

    def _array(self, array: NDArray[Any], place: str) -> str:
        if array.dtype in (np.float16, np.float32) and not np.isfinite(array).all():
            raise _not_finite(place)
        if id(array) not in self._arrays:
            self._arrays[id(array)] = self._name(place, "npy")
            np.save(self._folder / self._arrays[id(array)], array, allow_pickle=False)
        return self._arrays[id(array)]

    def _file(self, place: str, suffix: str, data: bytes | memoryview) -> str:
        name = self._name(place, suffix)
        (self._folder / name).write_bytes(data)
        return name

    def _name(self, place: str, suffix: str) -> str:
        """Return a name that is new even where the file system ignores case."""
        stem = re.sub(r"[^\w.]", "_", place, flags=re.ASCII)[:120]
        while f"{stem}.{suffix}".lower() in self._taken:
            stem += "_"
        self._taken.add(f"{stem}.{suffix}".lower())
        return f"{stem}.{suffix}"


def _not_finite(place: str) -> BlogrollError:
    return BlogrollError(f"Training gave numbers that are not finite, in {place}. Nothing was published.")


def _load_array(file: Path) -> NDArray[Any]:
    if file.stat().st_size <= _MAPPED_BYTES:
        return np.load(file, allow_pickle=False)
    # Copy-on-write keeps arrays writable in numba's eyes, so training's compiled kernels are reused.
    array = np.asarray(np.load(file, mmap_mode="c", allow_pickle=False))
    # Reading a byte here and there maps the pages now. The first requests would else wait for each of them.
    array.ravel("K").view(np.uint8)[::_MAPPED_BYTES].max()
    return array


def _read(node: Any, hint: Any, folder: Path) -> Any:
    def file(name: str) -> Path:
        return folder / Path(name).name

    if get_origin(hint) in (Union, UnionType):
        hint = next(option for option in get_args(hint) if option is not type(None))
    inner = get_args(hint) or (None,)
    match node:
        case {"text": name}:
            return file(name).read_bytes().decode()
        case {"bytes": name}:
            return file(name).read_bytes()
        case {"json": name}:
            return json.loads(file(name).read_bytes())
        case {"array": name}:
            return _load_array(file(name))
        case {"csr": parts, "shape": shape}:
            return csr_array(tuple(_read(part, None, folder) for part in parts), shape=tuple(shape))
        case {"faiss": name}:
            return faiss.read_index(str(file(name)), faiss.IO_FLAG_MMAP_IFC)
        case {"tuple": items}:
            return tuple(_read(items, hint, folder))
        case list():
            hints = inner if len(inner) == len(node) and inner[-1] is not ... else inner[:1] * len(node)
            return [_read(item, item_hint, folder) for item, item_hint in zip(node, hints, strict=True)]
        case {"keys": keys, "values": values}:
            items = _read(values, list[inner[-1]], folder)  # type: ignore[valid-type]
            return dict(zip(_read(keys, None, folder), items, strict=True))
        case {"fields": values} if isinstance(hint, type) and is_dataclass(hint):
            hints_by_name = get_type_hints(hint)
            return hint(**{name: _read(value, hints_by_name[name], folder) for name, value in values.items()})
        case dict():
            raise ValueError(f"no {hint} can be made of {sorted(node)}")
        case _:
            return node
