import numpy as np
import pytest

from blogroll.models.products import NARROW, row_products
from tests.models.dense import normal


@pytest.mark.parametrize("rows", [0, 1, 2, 7])
@pytest.mark.parametrize("few", [0, 1, NARROW, NARROW + 1])
@pytest.mark.parametrize("width", [0, 1, 19])
def test_row_products_are_those_of_numpy_padded_with_zeros(rows, few, width):
    X, Y = normal(0, rows, width), normal(1, few, width)
    expected = np.pad(X @ Y.T, ((0, 0), (0, -few % NARROW)))
    np.testing.assert_allclose(row_products(X, Y), expected, atol=1e-5, strict=True)
