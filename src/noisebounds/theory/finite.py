"""Distributions on a finite list of classifiers: KL, the Gibbs posterior, mutual information.

A distribution is an array whose last axis runs over the classifiers. Other axes broadcast.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from noisebounds import checks
from noisebounds.theory.arrays import distribution, unwrap, within


def finite_kl(posterior: ArrayLike, prior: ArrayLike) -> Any:
    """KL(Q‖P) = Σ Q ln(Q/P), in nats. It is infinite if Q has mass where P has none.

    Raises:
        ValueError: If either is not a distribution, or their lengths differ.

    >>> round(finite_kl([1, 0, 0, 0], [0.25] * 4), 4)
    1.3863
    """
    q, p = distribution("posterior", posterior), distribution("prior", prior)
    _require_same_list(posterior=q, prior=p)
    with np.errstate(divide="ignore", invalid="ignore"):
        terms = np.where(q > 0, q * (np.log(q) - np.log(p)), 0)
    return unwrap(np.maximum(terms.sum(axis=-1), 0))


def gibbs_posterior(
    prior: ArrayLike, risks: ArrayLike, m: int, inverse_temperature: float
) -> np.ndarray:
    """Q ∝ P·exp(−λ·m·risk), which minimises λ·m·(its empirical risk) + KL(Q‖P).

    ``risks`` are the classifiers' empirical risks on m examples, and λ is the
    ``inverse_temperature`` for one example.

    Raises:
        ValueError: If the prior is not a distribution, a risk is outside [0, 1], their lengths
            differ, or λ is negative or not finite.

    >>> gibbs_posterior([0.5, 0.5], [0.1, 0.2], 10, 1.0).round(4)
    array([0.7311, 0.2689])
    """
    weights, _ = _scaled_weights(prior, risks, m, inverse_temperature)
    return weights / weights.sum(axis=-1, keepdims=True)


def log_partition(prior: ArrayLike, risks: ArrayLike, m: int, inverse_temperature: float) -> Any:
    """ln Z = ln Σ P·exp(−λ·m·risk), the logarithm of the Gibbs posterior's normaliser.

    It takes and refuses what ``gibbs_posterior`` does, and stays finite where Z underflows.

    >>> round(log_partition([0.5, 0.5], [0.1, 0.2], 100_000, 1.0), 4)
    -10000.6931
    """
    weights, log_scale = _scaled_weights(prior, risks, m, inverse_temperature)
    return unwrap(log_scale + np.log(weights.sum(axis=-1)))


def mutual_information(posteriors: ArrayLike, chances: ArrayLike | None = None) -> float:
    """I(h; S) = Σ chance(S)·KL(Q_S‖mean Q), in nats, from a row Q_S for each possible sample.

    The rows are equally likely unless ``chances`` is given. If they are only some of the possible
    samples, drawn at random, the result is too low on average.

    Raises:
        ValueError: If a row or ``chances`` is not a distribution, or there is not one chance for
            each row.

    >>> round(mutual_information([[1, 0], [0, 1]]), 4)
    0.6931
    """
    rows = distribution("posteriors", posteriors)
    if rows.ndim != 2 or not len(rows):
        raise ValueError(f"posteriors must have a row for each sample; its shape is {rows.shape}")
    equal = np.full(len(rows), 1 / len(rows))
    weights = equal if chances is None else distribution("chances", chances)
    if weights.shape != (len(rows),):
        raise ValueError(f"chances must be {len(rows)} numbers; its shape is {weights.shape}")
    # As a difference of entropies, it stays finite where a mean of tiny weights underflows.
    return max(float(_entropy(weights @ rows) - weights @ _entropy(rows)), 0.0)


def _entropy(weights: np.ndarray) -> np.ndarray:
    return -(weights * np.log(np.where(weights > 0, weights, 1))).sum(axis=-1)


def _scaled_weights(
    prior: ArrayLike, risks: ArrayLike, m: int, inverse_temperature: float
) -> tuple[np.ndarray, np.ndarray]:
    """P·exp(−λ·m·risk) divided by its largest entry, and the logarithm of that entry."""
    p, empirical = distribution("prior", prior), within("risks", risks, 1)
    _require_same_list(prior=p, risks=empirical)
    strength = checks.non_negative("inverse_temperature", inverse_temperature)
    strength *= checks.whole("m", m)
    if math.isinf(strength):
        raise ValueError(f"inverse_temperature times m overflows; got {inverse_temperature} × {m}")
    with np.errstate(divide="ignore"):
        logs = np.log(p) - strength * empirical
    largest = logs.max(axis=-1)
    return np.exp(logs - largest[..., None]), largest


def _require_same_list(**arrays: np.ndarray) -> None:
    if len({array.shape[-1:] for array in arrays.values()}) > 1:
        shapes = " and ".join(str(array.shape) for array in arrays.values())
        raise ValueError(
            f"{' and '.join(arrays)} must have one entry for each classifier; "
            f"their shapes are {shapes}"
        )
