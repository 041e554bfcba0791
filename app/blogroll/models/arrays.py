"""The types that the models and their kernels take. Models import nothing from the other layers."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Keys = NDArray[np.int32]
Offsets = NDArray[np.int64]
Mask = NDArray[np.bool_]

# Plain tuples, which pass in and out of compiled code most cheaply.
Entries = tuple[Keys, Floats]  # of a sparse vector
Rows = tuple[Offsets, Keys, Floats]  # of a CSR matrix


def variable(number: int) -> int:
    """Mark a constant that one kernel gives another, which numba would compile anew for each plain one."""
    return np.int64(number)  # type: ignore[return-value]
