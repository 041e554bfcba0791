"""Which rows carry a label, such as a tag or a language."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from hashlib import blake2b
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from blogroll.arrays import Keys


def _digest(label: str) -> int:
    return int.from_bytes(blake2b(label.encode(), digest_size=8).digest(), signed=True)


@dataclass(frozen=True)
class Labels:
    """Pairs of a label and a row. Labels are kept as digests, so a worker has no vocabulary to load."""

    digests: NDArray[np.int64]  # ascending
    rows: Keys

    @classmethod
    def of(cls, by_row: Sequence[Sequence[str]], fold: Callable[[str], str] = str) -> "Labels":
        written = list(chain.from_iterable(by_row))
        digest_of = {label: _digest(fold(label)) for label in set(written)}
        digests = np.fromiter(map(digest_of.__getitem__, written), np.int64)
        rows = np.arange(len(by_row), dtype=np.int32).repeat(np.fromiter(map(len, by_row), np.intp))
        order = digests.argsort(kind="stable")
        return cls(digests[order], rows[order])

    def rows_with(self, label: str) -> Keys:
        digest = _digest(label)
        return self.rows[self.digests.searchsorted(digest) : self.digests.searchsorted(digest, "right")]

    def replacing(self, rows: Keys, labels: "Labels") -> "Labels":
        """Return these pairs with those of `rows` taken out, and `labels` put in."""
        kept = ~np.isin(self.rows, rows)
        digests = self.digests[kept]
        places = digests.searchsorted(labels.digests)
        return Labels(
            np.insert(digests, places, labels.digests), np.insert(self.rows[kept], places, labels.rows)
        )
