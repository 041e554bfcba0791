"""What the model knows of each blog by itself, whether it was trained on or arrived later."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace

import numpy as np
from numba import njit
from numpy.typing import NDArray

from blogroll.arrays import Floats, Keys
from blogroll.models.arrays import Rows
from blogroll.models.walk_kernels import ROW_LIMIT, take, take_dense
from blogroll.models.walks import Sparse

POSTINGS = 1_000  # rows a term; a walk would hardly ever read further


@dataclass(frozen=True, slots=True)
class BlogTable:
    """One row a blog."""

    keys: Keys
    V: Floats  # MC factors; without followers, the mapped ones
    mapped: Floats  # the factors that its features predict
    YH: Floats  # IMC factors
    embedding: Floats  # of unit length or zero
    terms: Sparse
    proxies: Sparse  # without followers: the followed blogs whose terms add up to its own
    appeal: Floats  # the log of the followers that its features predict
    fingerprint: NDArray[np.uint64]  # of its words; zero if it has few

    def __len__(self) -> int:
        return len(self.keys)

    def vectors(self) -> Floats:
        """Return [v, Hᵀy], whose inner product with a user's [u, Wᵀx] is the BIMC score."""
        return np.hstack([self.V, self.YH])

    def take(self, rows: Keys) -> "BlogTable":
        keys = self.keys.take(rows)  # first, since it checks the rows
        dense, sparse = (
            (self.V, self.mapped, self.YH, self.embedding),
            (self.terms.arrays, self.proxies.arrays),
        )
        V, mapped, YH, embedding, terms, proxies = _take(dense, sparse, rows)
        return BlogTable(
            keys,
            V,
            mapped,
            YH,
            embedding,
            Sparse(terms[0], terms[1], terms[2], self.terms.columns),
            Sparse(proxies[0], proxies[1], proxies[2], self.proxies.columns),
            self.appeal.take(rows),
            self.fingerprint.take(rows),
        )

    @staticmethod
    def stack(tables: Sequence["BlogTable"]) -> "BlogTable":
        return BlogTable(
            *(
                Sparse.stack(parts) if isinstance(parts[0], Sparse) else np.concatenate(parts)  # type: ignore[arg-type]
                for parts in zip(*(table._columns() for table in tables), strict=True)
            )
        )

    def _columns(self) -> list[Sparse | NDArray[np.generic]]:
        return [getattr(self, name) for name in _COLUMNS]


_COLUMNS = tuple(field.name for field in fields(BlogTable))


@njit(cache=True, nogil=True)
def _take(
    dense: tuple[Floats, Floats, Floats, Floats], sparse: tuple[Rows, Rows], rows: Keys
) -> tuple[Floats, Floats, Floats, Floats, Rows, Rows]:
    return (
        take_dense(dense[0], rows),
        take_dense(dense[1], rows),
        take_dense(dense[2], rows),
        take_dense(dense[3], rows),
        take(sparse[0], rows, ROW_LIMIT),
        take(sparse[1], rows, ROW_LIMIT),
    )


@dataclass(frozen=True)
class Shelf:
    """A table in order of key, that can be searched by term."""

    table: BlogTable
    postings: Sparse  # terms × keys, heaviest first

    @classmethod
    def of(cls, table: BlogTable) -> "Shelf":
        table = table.take(np.argsort(table.keys).astype(np.int32))
        by_row = table.terms.transposed(POSTINGS)
        return cls(
            table, replace(by_row, indices=table.keys[by_row.indices], columns=table.keys.item(-1) + 1)
        )


class Shelves:
    """The trained shelf, then later arrivals on ever smaller ones. A blog's newest row hides the others."""

    def __init__(self, trained: Shelf) -> None:
        self.trained = trained
        self.later: list[Shelf] = []
        self.size = len(trained.table)  # one more than the highest key

    def add(self, table: BlogTable) -> None:
        # Merging shelves of like size keeps them few, and copies each row only a logarithmic number of times.
        while self.later and len(self.later[-1].table) <= 4 * len(table):
            older = self.later.pop().table
            current = np.flatnonzero(~np.isin(older.keys, table.keys)).astype(np.int32)
            table = BlogTable.stack([older.take(current), table])
        self.later.append(Shelf.of(table))
        self.size = max(self.size, self.later[-1].postings.columns)

    def gather(self, keys: Keys) -> BlogTable:
        """Return the rows of the known blogs among `keys`, in any order."""
        parts = [table.take(rows) for table, rows in self._locate(keys)]
        return parts[0] if len(parts) == 1 else BlogTable.stack(parts)

    def factors(self, keys: Keys) -> Floats:
        """Return the V of `gather`, at a fraction of its cost."""
        return np.concatenate([table.V.take(rows, axis=0) for table, rows in self._locate(keys)])

    def _locate(self, keys: Keys) -> Iterator[tuple[BlogTable, Keys]]:
        for shelf in reversed(self.later):
            rows = shelf.table.keys.searchsorted(keys).astype(np.int32)
            found = shelf.table.keys.take(rows, mode="clip") == keys
            if found.any():
                yield shelf.table, rows[found]
                keys = keys[~found]
        yield self.trained.table, keys[keys < len(self.trained.table)]
