"""Which rows carry a label, such as a tag or a language."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from hashlib import blake2b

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
    def of(cls, pairs: Iterable[tuple[str, int]]) -> "Labels":
        digest = cache(_digest)
        table = np.fromiter(
            ((digest(label), row) for label, row in pairs if label), [("digest", np.int64), ("row", np.int32)]
        )
        order = table["digest"].argsort(kind="stable")
        return cls(table["digest"][order], table["row"][order])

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
