"""What the formulas take and return: checked float64 arrays, and a float for a single value."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from noisebounds import checks

_SUM_TOLERANCE = 1e-6  # admits weights that were normalised in float32


def within(name: str, values: ArrayLike, top: float) -> np.ndarray:
    """The values, which must lie in [0, top]."""
    array = checks.as_array(name, values).astype(np.float64)
    outside = ~((array >= 0) & (array <= top))
    if outside.any():
        raise ValueError(f"{name} must lie in [0, {top:g}]; got {array[outside][0]}")
    return array


def distribution(name: str, values: ArrayLike) -> np.ndarray:
    """The values, which must be probabilities that sum to 1 along the last axis."""
    weights = within(name, values, math.inf)
    if weights.ndim == 0:
        raise ValueError(f"{name} must be a list of probabilities; got the number {weights}")
    totals = weights.sum(axis=-1, keepdims=True)
    wrong = np.abs(totals - 1) > _SUM_TOLERANCE
    if wrong.any():
        raise ValueError(f"{name} must sum to 1 along its last axis; got {totals[wrong][0]}")
    return weights / totals


def unwrap(values: np.ndarray) -> Any:
    return float(values) if np.ndim(values) == 0 else values
