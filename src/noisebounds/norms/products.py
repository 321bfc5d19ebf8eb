"""Matrix products, by the quickest kernel for their device.

On the CPU that is NumPy's. It halves the work of JJᵀ, and torch's MKL leaves half of the vector
width of a recent AMD processor unused.
"""

import numpy as np
import torch
from torch import Tensor


def product(left: Tensor, right: Tensor) -> Tensor:
    """``left @ right`` for a batch on the left, and one matrix or a batch on the right."""
    if not _numpy_can(left, right):
        return left @ right
    rows = left.flatten(0, -2) if right.ndim == 2 else left
    with np.errstate(all="ignore"):
        whole = torch.from_numpy(rows.numpy() @ right.numpy())
    return whole.view(*left.shape[:-1], right.shape[-1])


def gram(matrices: Tensor) -> Tensor:
    """JJᵀ or JᵀJ, whichever is smaller; its largest eigenvalue is ‖J‖₂²."""
    rows = matrices if matrices.shape[1] <= matrices.shape[2] else matrices.mT
    return product(rows, rows.mT)


def column_squares(matrices: Tensor) -> Tensor:
    """The squared length of each column of each matrix."""
    if not matrices.is_cpu:
        return matrices.square().sum(dim=1)
    return torch.from_numpy(np.einsum("bij,bij->bj", matrices.numpy(), matrices.numpy()))


def row_lengths(matrices: Tensor) -> Tensor:
    """The length of each row of each matrix."""
    if not _numpy_can(matrices):
        return torch.linalg.vector_norm(matrices, dim=2)
    return column_squares(matrices.mT).sqrt_()


def _numpy_can(*tensors: Tensor) -> bool:
    return all(tensor.is_cpu and not tensor.requires_grad for tensor in tensors)
