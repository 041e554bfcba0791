import numpy as np
from scipy.sparse import csr_array

from blogroll.features.projection import unit_rows
from blogroll.features.topics import Topics
from blogroll.models.walks import Sparse


def test_histograms_of_any_rows_come_from_one_compiled_kernel():
    topics = Topics(2, np.int32([0, 1, 1, 2]))
    terms = Sparse.of(csr_array(np.float32([[3, 1, 3, 9], [0, 0, 0, 0]])))
    np.testing.assert_allclose(topics.histograms(terms, [0]), [[0.6, 0.8]])
    compiled = unit_rows.signatures
    np.testing.assert_allclose(topics.histograms(terms, [0, 1]), [[0.6, 0.8], [0, 0]])
    assert not topics.histograms(terms, [1]).any()
    assert unit_rows.signatures == compiled
