"""The types of the arrays that kernels take. Each also names its numba type, in C order."""

from typing import Annotated

import numpy as np
from numba import float64, int64, uint32

Vector = Annotated[np.ndarray, float64[::1]]
Matrix = Annotated[np.ndarray, float64[:, ::1]]
Matrices = Annotated[np.ndarray, float64[:, :, ::1]]
Indices = Annotated[np.ndarray, int64[::1]]
IndexTable = Annotated[np.ndarray, int64[:, ::1]]
RegisterNumbers = Annotated[np.ndarray, uint32[::1]]
Instructions = Annotated[np.ndarray, uint32[:, ::1]]
