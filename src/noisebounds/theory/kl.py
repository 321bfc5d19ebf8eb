"""The binary kl divergence, its inverse, and Maurer's PAC-Bayes bound."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from noisebounds import checks
from noisebounds.theory.arrays import unwrap, within

SAFE_SIDE = 1 + 1e-12  # thousands of times the rounding error of the root
_TINY = 1e-300


def kl(q: ArrayLike, p: ArrayLike) -> Any:
    """kl(q‖p) = q ln(q/p) + (1−q) ln((1−q)/(1−p)), between coins of bias q and p.

    >>> round(kl(0.1, 0.5), 6)
    0.368064
    """
    return unwrap(_kl(within("q", q, 1), within("p", p, 1)))


def kl_inverse(risk: ArrayLike, budget: ArrayLike) -> Any:
    """The largest p with kl(risk‖p) ≤ budget: never below it, and within 1e-9 of it.

    Numbers give a float; arrays broadcast and give an array.

    Raises:
        ValueError: If a risk is outside [0, 1], a budget is negative, or either is NaN.

    >>> round(kl_inverse(0.1, 0.05), 10)
    0.2200786011
    """
    q, b = within("risk", risk, 1), within("budget", budget, math.inf)
    with np.errstate(all="ignore"):
        # Both are upper limits, the first tight near 0 and the second near 1.
        near_one = q - (1 - q) * np.expm1((q * np.log(np.maximum(q, _TINY)) - b) / (1 - q))
        p = np.fmin(np.fmin(q + np.sqrt(2 * q) * np.sqrt(b) + 2 * b, near_one), 1)
        # kl is convex and increasing in p, so Newton's steps approach the root from above.
        for _ in range(100):
            step = (_kl(q, p) - b) * (p / (p - q)) * (1 - p)
            step = np.where(np.isfinite(step) & (step > 1e-15 * p), step, 0)
            if not step.any():
                break
            p = p - step
    return unwrap(np.where(b == 0, q, np.minimum(p * SAFE_SIDE, 1)))


def maurer_budget(kl: ArrayLike, m: int, *, delta: float = 0.05) -> Any:
    """(KL + ln(2√m/δ))/m, the right side of Maurer's inequality."""
    m, delta = checks.whole("m", m), checks.probability("delta", delta)
    return unwrap((within("kl", kl, math.inf) + math.log(2 * math.sqrt(m)) - math.log(delta)) / m)


def pac_bayes_bound(risk: ArrayLike, kl: ArrayLike, m: int, *, delta: float = 0.05) -> Any:
    """Maurer's bound kl⁻¹(risk, (KL + ln(2√m/δ))/m) on the Gibbs risk of a posterior.

    It holds with probability 1 − δ for a loss in [0, 1], m i.i.d. examples and a prior that was
    fixed before they were seen. ``risk`` is the Gibbs risk on those examples.

    >>> round(pac_bayes_bound(0.02, 100.0, 10_000), 4)
    0.0479
    """
    return kl_inverse(risk, maurer_budget(kl, m, delta=delta))


def relaxed_inverse(risk: ArrayLike, budget: ArrayLike) -> Any:
    """ψ(q, b) = q + √(2qb) + 2b, which is at least kl⁻¹(q, b) and may exceed 1."""
    q, b = within("risk", risk, math.inf), within("budget", budget, math.inf)
    return unwrap(q + np.sqrt(2 * q * b) + 2 * b)


def pinsker_inverse(risk: ArrayLike, budget: ArrayLike) -> Any:
    """q + √(b/2), which is at least kl⁻¹(q, b) by Pinsker's inequality and may exceed 1."""
    q, b = within("risk", risk, 1), within("budget", budget, math.inf)
    return unwrap(q + np.sqrt(b / 2))


def _kl(q: np.ndarray, p: np.ndarray) -> np.ndarray:
    gap = p - q  # written in the gap, the two terms lose no digits when p is close to q
    with np.errstate(all="ignore"):
        heads = np.where(q > _TINY, -q * np.log1p(gap / q), 0)
        tails = np.where(q < 1, -(1 - q) * np.log1p(-gap / (1 - q)), 0)
    return np.maximum(heads + tails, 0)
