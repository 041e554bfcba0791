"""Names for the array types that pass between layers."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Keys = NDArray[np.int32]
Mask = NDArray[np.bool_]
Times = NDArray[np.float64]  # Unix seconds; NaN where unknown

NO_KEY = -1
_NO_KEYS = np.empty(0, np.int32)


def no_keys() -> Keys:
    return _NO_KEYS


def union(*parts: Keys) -> Keys:
    """Return the keys sorted and distinct, several times faster than `np.unique` does."""
    keys = np.concatenate(parts)
    keys.sort()
    first = np.empty(len(keys), bool)
    first[:1] = True
    np.not_equal(keys[1:], keys[:-1], out=first[1:])
    return keys[first]


def descending(values: NDArray[np.floating | np.signedinteger]) -> Keys:
    """Return the positions of the values, largest first and equal ones in their order."""
    return (-values).argsort(kind="stable").astype(np.int32)
