"""Catoni's PAC-Bayes bound, which has no ln(2√m) but needs a temperature fixed in advance."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from noisebounds import checks
from noisebounds.theory.arrays import unwrap, within
from noisebounds.theory.kl import SAFE_SIDE


def catoni_bound(
    risk: ArrayLike,
    kl: ArrayLike,
    m: int,
    *,
    inverse_temperature: ArrayLike,
    delta: float = 0.05,
) -> Any:
    """(1 − exp(−λ·risk − (KL + ln(1/δ))/m))/(1 − exp(−λ)), rounded up, and at most 1.

    It bounds the Gibbs risk of every posterior with probability 1 − δ, for a loss in [0, 1] and m
    i.i.d. examples. ``risk`` is the Gibbs risk on those examples. The prior and λ, the
    ``inverse_temperature`` for one example, must be fixed before they are seen: to take the best
    of N values of λ, pass δ/N. Numbers give a float; arrays broadcast and give an array.

    Raises:
        ValueError: If a risk is outside [0, 1], a KL is negative, λ is not a finite number above
            0, or any of them is NaN.

    >>> round(catoni_bound(0.02, 100.0, 10_000, inverse_temperature=1.0), 4)
    0.0472
    """
    m, delta = checks.whole("m", m), checks.probability("delta", delta)
    strength = checks.as_array("inverse_temperature", inverse_temperature).astype(np.float64)
    for value in strength.flat:
        checks.positive("inverse_temperature", value)
    budget = (within("kl", kl, math.inf) - math.log(delta)) / m
    with np.errstate(over="ignore"):  # a tiny λ gives infinity, which the cap turns into 1
        limit = np.expm1(-strength * within("risk", risk, 1) - budget) / np.expm1(-strength)
        return unwrap(np.minimum(limit * SAFE_SIDE, 1))
