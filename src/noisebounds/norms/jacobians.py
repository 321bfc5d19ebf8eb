"""The Jacobians J^{d/k} of a ReLU network, with each input's inactive units left out.

J^{d/k} = W_d M_{d-1} J^{d-1/k}, where the mask M zeroes the inactive units, about half of them.
The Jacobians are held transposed, with one row for each active unit of layer k.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import torch
from torch import Tensor

from noisebounds.norms.eigenvalues import cholesky, pick
from noisebounds.norms.products import column_squares, gram, product

_SAFE_SIZES = (2.0**-8, 2.0**8)  # the fourth powers of these are far inside float32's range
# Leaving out inactive units takes a small product for each input, in place of one large product.
# That runs at this share of the speed, and gathering a value costs this many multiplications.
_BATCHED_SPEED, _GATHERING = 0.9, 60
_WORTH_COMPRESSING = 1.6  # rows for each column


@dataclass(frozen=True)
class Jacobians:
    """J^{d/k} at a batch of inputs, in units of ``scale``."""

    d: int
    scale: float
    transposed: Tensor
    largest_row: Tensor
    frobenius: Tensor
    largest_frobenius: float
    compressed: bool  # whether this step began by compressing, which adds to its rounding
    submatrix_of: tuple[Tensor, Tensor] | None  # WᵀW and each input's units, if d = k + 1

    def grams(self, inputs: Tensor) -> Tensor:
        """Matrices whose largest eigenvalues are the squared spectral norms at these inputs."""
        if self.submatrix_of is None:
            return gram(pick(self.transposed, inputs))
        whole, units = self.submatrix_of[0], pick(self.submatrix_of[1], inputs)
        return _take_columns(_take_rows(whole, units), units)


class Layers:
    """W_2..W_D in one precision; with ``grams``, also each W_dᵀW_d."""

    def __init__(self, weights: Mapping[int, Tensor], dtype: torch.dtype, *, grams: bool) -> None:
        # The added zero row pads inputs that have fewer active units than others.
        self._columns = {
            d: torch.nn.functional.pad(weight.T.to(dtype), (0, 0, 0, 1)).contiguous()
            for d, weight in weights.items()
        }
        self._grams = {
            d: product(columns, columns.T)
            for d, columns in self._columns.items()
            if grams and len(columns) <= 2 * columns.shape[1]
        }

    def walk(
        self, k: int, last: int, active: Mapping[int, Tensor], inputs: Tensor
    ) -> Iterator[Jacobians]:
        """J^{k+1/k}, …, J^{last/k} at these rows of ``active``, each layer's mask."""
        units = _padded_positions(active[k].index_select(0, inputs))
        transposed, scale, compressed = _take_rows(self._columns[k + 1], units), 1.0, False
        for d in range(k + 1, last + 1):
            squares = column_squares(transposed)
            largest_row, frobenius = squares.amax(dim=1).sqrt_(), squares.sum(dim=1).sqrt_()
            size = float(frobenius.max())
            if size and not _SAFE_SIZES[0] < size < _SAFE_SIZES[1]:
                for values in (transposed, largest_row, frobenius):
                    values /= size
                scale, size = scale * size, 1.0
            adjacent = d == k + 1 and d in self._grams and scale == 1
            submatrix_of = (self._grams[d], units) if adjacent else None
            yield Jacobians(
                d, scale, transposed, largest_row, frobenius, size, compressed, submatrix_of
            )
            if d < last:
                may_compress = transposed.dtype == torch.float32 and d + 1 < last
                on = active[d].index_select(0, inputs)
                transposed, compressed = self._step(d + 1, transposed, on, may_compress)

    def _step(
        self, d: int, below: Tensor, active: Tensor, may_compress: bool
    ) -> tuple[Tensor, bool]:
        """The next Jacobians, and whether they stand on compressed ones."""
        columns, rows = self._columns[d], below.shape[1]
        most, (width, outputs) = int(active.sum(dim=1).max()), columns[:-1].shape
        worth_it = may_compress and rows > _WORTH_COMPRESSING * most
        if not worth_it and most * (outputs + _GATHERING) >= _BATCHED_SPEED * width * outputs:
            return product(below.mul_(active[:, None].to(below.dtype)), columns[:-1]), False
        units = _padded_positions(active)
        # Any unit will do as padding on the left: it meets the zero row.
        left = _take_columns(below, units.clamp(max=active.shape[1] - 1))
        shorter = _compressed(left) if worth_it else left
        return product(shorter, _take_rows(columns, units)), shorter is not left


def _compressed(tall: Tensor) -> Tensor:
    """Square matrices R with RᵀR = AᵀA, which all later norms depend on; or else A itself.

    Where a wide layer feeds a narrow one, this makes every later step as cheap as a narrow one.
    """
    squares = gram(tall.double())
    diagonal = squares.diagonal(dim1=1, dim2=2)
    # AᵀA may be singular. The root of this ridge is float32's own rounding error in A.
    diagonal += 2.0**-48 * diagonal.sum(dim=1, keepdim=True) + 1e-300
    factor, failed = cholesky(squares)
    return tall if failed.any() else factor.mT.to(tall.dtype)


def _padded_positions(active: Tensor) -> Tensor:
    """Each row's True positions, padded to a common length with the position after the last."""
    count, width = active.shape
    rank = active.cumsum(dim=1)
    length = max(1, int(rank[:, -1].max()))
    positions = torch.full((count, length + 1), width, device=active.device)
    every = torch.arange(width, device=active.device).expand(count, -1)
    return positions.scatter_(1, rank.mul_(active), every)[:, 1:].contiguous()


def _take_rows(matrix: Tensor, positions: Tensor) -> Tensor:
    return matrix.index_select(0, positions.flatten()).unflatten(0, positions.shape)


def _take_columns(matrices: Tensor, positions: Tensor) -> Tensor:
    return matrices.gather(2, positions[:, None].expand(-1, matrices.shape[1], -1))
