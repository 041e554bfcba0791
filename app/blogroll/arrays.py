"""Names for the array types that pass between layers."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Keys = NDArray[np.int32]
Mask = NDArray[np.bool_]
Times = NDArray[np.float64]  # Unix seconds; NaN where unknown

NO_KEY = -1


def no_keys() -> Keys:
    return np.empty(0, np.int32)
