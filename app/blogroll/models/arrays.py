"""Names for the array types of the models, which import nothing from the other layers."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Keys = NDArray[np.int32]
Offsets = NDArray[np.int64]
Mask = NDArray[np.bool_]
