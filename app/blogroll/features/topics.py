"""Topics: clusters of words and tags that are used alike, and how much of a text falls in each."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from blogroll.arrays import Floats, Keys
from blogroll.features.projection import unit_rows
from blogroll.models.walks import Sparse


@dataclass(frozen=True)
class Topics:
    count: int
    of_column: Keys  # each term's topic; `count` for a term that has none

    def histograms(self, terms: Sparse, rows: Sequence[int]) -> Floats:
        """Return the weight of each topic in consecutive rows of TF-IDF, scaled to unit length."""
        starts = terms.indptr[rows[0] : rows[-1] + 2]
        span, width = slice(starts[0], starts[-1]), self.count + 1
        cells = np.arange(0, len(rows) * width, width).repeat(starts[1:] - starts[:-1])
        cells += self.of_column[terms.indices[span]]
        sums = np.bincount(cells, terms.data[span], len(rows) * width).reshape(-1, width)
        # Sums of nothing are integers, and a kernel is compiled anew for each type and layout.
        return unit_rows(np.ascontiguousarray(sums[:, :-1], np.float64))
