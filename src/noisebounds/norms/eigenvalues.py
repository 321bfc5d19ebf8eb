"""The largest eigenvalue in a batch of Gram matrices, found without solving for most of them."""

import math
from functools import cache

import numpy as np
import torch
from torch import Tensor


def exceeding(grams: Tensor, level: float) -> Tensor:
    """The positions of the matrices with an eigenvalue above ``level`` > 0.

    A matrix is cleared only by an inequality, the cheapest first, and never by an estimate.
    """
    # No eigenvalue exceeds the Frobenius norm.
    suspects = (torch.linalg.matrix_norm(grams) > level).nonzero()[:, 0]
    if not suspects.numel():
        return suspects
    # level·I − G has a Cholesky factor exactly when every eigenvalue is below the level.
    room = -pick(grams, suspects)
    room.diagonal(dim1=1, dim2=2).add_(level)
    return suspects[cholesky(room)[1]]


def cholesky(symmetric: Tensor) -> tuple[Tensor, Tensor]:
    """Each matrix's lower Cholesky factor, and whether it has none."""
    if symmetric.is_cpu and _numpy_factorises():
        return _by_numpy(symmetric)
    factors, faults = torch.linalg.cholesky_ex(symmetric.mT)
    return factors, faults != 0


def _by_numpy(symmetric: Tensor) -> tuple[Tensor, Tensor]:
    # Twice as quick as torch's. The public form would raise at the first matrix that fails.
    with np.errstate(all="ignore"):
        factors = np.linalg._umath_linalg.cholesky_lo(symmetric.mT.numpy())  # type: ignore[attr-defined]
        failed = ~(factors[:, -1, -1] > 0)
    return torch.from_numpy(factors), torch.from_numpy(failed)


@cache
def _numpy_factorises() -> bool:
    """NumPy does not promise that function, so it is used only if it gives known answers."""
    known = np.array([[[4, 2], [2, 2]], [[1, 2], [2, 1]], [[-1, 0], [0, 1]]], dtype=np.float32)
    try:
        factors, failed = _by_numpy(torch.from_numpy(known))
    except (AttributeError, TypeError, ValueError):
        return False
    return factors[0].tolist() == [[2, 0], [1, 1]] and failed.tolist() == [False, True, True]


def largest_norm(grams: Tensor, known: float, tolerance: float) -> float:
    """The root of the largest eigenvalue, or ``known`` if that is larger, within ``tolerance``."""
    while len(grams):
        if known > 0:
            grams = pick(grams, exceeding(grams, (known + tolerance) ** 2))
            if not len(grams):
                break
        likeliest = torch.linalg.matrix_norm(grams).argsort(descending=True)
        # In float32 the solver may fail to converge where many eigenvalues are near 0.
        largest = float(torch.linalg.eigvalsh(grams[likeliest[0]].double())[-1])
        known = max(known, math.sqrt(max(0.0, largest)))
        grams = grams[likeliest[1:]]
    return known


def pick(batch: Tensor, positions: Tensor) -> Tensor:
    """``batch[positions]`` for increasing positions, with no copy if they are all of them."""
    return batch if len(positions) == len(batch) else batch.index_select(0, positions)
