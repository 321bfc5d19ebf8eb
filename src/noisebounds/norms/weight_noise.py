"""A draw of the noise on a network's weights for each input, of which only a part is ever made."""

from collections.abc import Hashable, Iterable
from functools import partial

import torch
from torch import Tensor


class WeightNoise:
    """Standard normal matrices, one under each name for each input. A row is drawn when needed.

    Which rows are needed must depend only on rows that were drawn before.
    """

    def __init__(self, generator: torch.Generator | None) -> None:
        self._generator = generator
        self._drawn: dict[Hashable, tuple[Tensor, Tensor]] = {}

    def rows(self, name: Hashable, units: Tensor, shape: Iterable[int]) -> Tensor:
        """For each input, these different rows of its matrix, which has this shape."""
        height, width = shape
        randn = partial(
            torch.randn, generator=self._generator, dtype=torch.float32, device=units.device
        )
        if name not in self._drawn:
            self._drawn[name] = units, randn(*units.shape, width)
            return self._drawn[name][1]
        inputs = torch.arange(len(units), device=units.device)[:, None]
        whole = randn(len(units), height, width)
        whole[inputs, self._drawn[name][0]] = self._drawn[name][1]
        self._drawn[name] = torch.arange(height, device=units.device).expand(len(units), -1), whole
        return whole[inputs, units]

    def at(self, inputs: Tensor) -> "WeightNoise":
        """The same draws, for only some of the inputs."""
        same = WeightNoise(self._generator)
        same._drawn = {name: (u[inputs], rows[inputs]) for name, (u, rows) in self._drawn.items()}
        return same
