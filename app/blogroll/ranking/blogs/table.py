"""What the model knows of each blog by itself, whether it was trained on or arrived later."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import NDArray

from blogroll.arrays import Floats, Keys
from blogroll.models.walks import Sparse, Votes

POSTINGS = 2_000  # rows a term; a walk would hardly ever read further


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
        return BlogTable(
            *(
                column.take(rows) if isinstance(column, Sparse) else column.take(rows, axis=0)  # type: ignore[arg-type]
                for column in self._columns()
            )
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


@dataclass(frozen=True)
class Shelf:
    """A table in order of key, that can be searched by term."""

    table: BlogTable
    postings: Sparse  # terms × rows, heaviest first

    @classmethod
    def of(cls, table: BlogTable) -> "Shelf":
        table = table.take(np.argsort(table.keys).astype(np.int32))
        return cls(table, table.terms.transposed(POSTINGS))

    def matching(self, terms: Votes, budget: int) -> Votes:
        rows, overlaps = self.postings.spread(terms, budget)
        return Votes(self.table.keys[rows], overlaps)


class Shelves:
    """The trained shelf, then later arrivals on ever smaller ones. A blog's newest row hides the others."""

    def __init__(self, trained: Shelf) -> None:
        self.trained = trained
        self.later: list[Shelf] = []

    def add(self, table: BlogTable) -> None:
        # Merging shelves of like size keeps them few, and copies each row only a logarithmic number of times.
        while self.later and len(self.later[-1].table) <= 4 * len(table):
            older = self.later.pop().table
            current = np.flatnonzero(~np.isin(older.keys, table.keys)).astype(np.int32)
            table = BlogTable.stack([older.take(current), table])
        self.later.append(Shelf.of(table))

    def gather(self, keys: Keys) -> BlogTable:
        """Return the rows of the known blogs among `keys`, in any order."""
        parts = [table.take(rows) for table, rows in self._locate(keys)]
        return parts[0] if len(parts) == 1 else BlogTable.stack(parts)

    def factors(self, keys: Keys) -> Floats:
        """Return the V of `gather`, at a fraction of its cost."""
        return np.concatenate([table.V.take(rows, axis=0) for table, rows in self._locate(keys)])

    def matching(self, terms: Votes, budget: int) -> Iterator[Votes]:
        return (shelf.matching(terms, budget) for shelf in (self.trained, *self.later))

    def _locate(self, keys: Keys) -> Iterator[tuple[BlogTable, Keys]]:
        for shelf in reversed(self.later):
            rows = shelf.table.keys.searchsorted(keys).astype(np.int32)
            found = shelf.table.keys.take(rows, mode="clip") == keys
            if found.any():
                yield shelf.table, rows[found]
                keys = keys[~found]
        yield self.trained.table, keys[keys < len(self.trained.table)]
