"""Topics: clusters of words and tags that are used alike, and how much of a text falls in each."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from blogroll.arrays import Floats, Keys
from blogroll.features.projection import unit_rows


@dataclass(frozen=True)
class Topics:
    count: int
    of_column: Keys  # each term's topic; `count` for a term that has none

    def histograms(self, terms: csr_array, chunk: slice) -> Floats:
        """Return the weight of each topic in these rows of TF-IDF, scaled to unit length."""
        starts = terms.indptr[chunk.start : chunk.stop + 1]
        span, rows, width = slice(starts[0], starts[-1]), len(starts) - 1, self.count + 1
        cells = np.arange(0, rows * width, width).repeat(starts[1:] - starts[:-1])
        cells += self.of_column[terms.indices[span]]
        return unit_rows(np.bincount(cells, terms.data[span], rows * width).reshape(rows, width)[:, :-1])
