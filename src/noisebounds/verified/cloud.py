"""Run Theorem V's verifier over a sample, within a budget of memory."""

import math
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise

import numpy as np
import torch
from scipy.linalg import norm
from torch import Tensor

from noisebounds.blocks import row_blocks
from noisebounds.networks.devices import full_precision
from noisebounds.networks.randomness import jitter, substreams
from noisebounds.networks.relu import ReluNetwork
from noisebounds.norms.measure import memory_budget
from noisebounds.norms.threads import side_by_side
from noisebounds.norms.verifier import Entrance, NoisyLayer, verified_losses
from noisebounds.theory.verified import ListEntry, radii

_BATCH_BYTES = {"cpu": 2**28, "cuda": 2**32}  # on the CPU, a larger batch falls out of the cache
_VALUES_PER_BLOCK = 2**20
_SPARSE_BELOW = 0.02
_WORTH_SHARING = 2e8  # in the units of ``Cloud.work``


class Cloud:
    """A network W and the prior's centre Z, ready for draws of the weights round W.

    A layer that equals Z's is fixed, and the others are random. The fixed layers at the front are
    simply run, and the verifier starts at the layer ``first``, which counts from 0.

    Raises:
        ValueError: If the work on a single draw does not fit in ``memory``.
    """

    def __init__(
        self, network: ReluNetwork, centre: ReluNetwork | None, *, memory: int | None = None
    ) -> None:
        self.network = _with_biases_and_two_logits(network)
        self.layers = _layers(self.network)
        origins: Sequence[tuple[Tensor | float, Tensor | float]] = [(0.0, 0.0)] * len(self.layers)
        if centre is not None:
            origins = _layers(_with_biases_and_two_logits(centre))
        self.distances = [
            (_length(weight - weight_0), _length(bias - bias_0))
            for (weight, bias), (weight_0, bias_0) in zip(self.layers, origins, strict=True)
        ]
        self.random = [any(pair) for pair in self.distances]
        self.random[-1] |= not any(self.random)
        self.first = self.random.index(True)
        self._front = [(_packed(weight), bias) for weight, bias in self.layers[: self.first]]
        self._widths = self.network.widths[self.first + 1 :]
        self._batch, self._threads = self._sizes(memory_budget(network.device, memory))

    @property
    def work(self) -> int:
        """The arithmetic of one draw, roughly, in units of a tenth of a nanosecond on one core."""
        layers = zip(pairwise(self._widths), accumulate(self._widths), strict=False)
        carried = sum(inputs * outputs * (columns + 100) for (inputs, outputs), columns in layers)
        return carried + 500 * sum(self._widths)

    @property
    def front_work(self) -> int:
        """The same for bringing one noisy input to the verifier."""
        weights = [weight for weight, _ in self._front if not weight.is_sparse]
        weights.append(self.layers[self.first][0])
        return sum(weight.numel() for weight in weights) + 100 * self.network.widths[0]

    def noisy_layers(self, entry: ListEntry) -> list[NoisyLayer]:
        """The layers from ``first`` on, with this entry's noise and injections."""
        random = [deviation > 0 for deviation in entry.deviations]
        sizes = radii(self.network.widths[1:], random, entry.beta)
        rows = zip(self.layers, entry.deviations, entry.constants, sizes, strict=True)
        return [
            NoisyLayer(weight=weight, bias=bias, deviation=sigma, constant=kappa, reach=sigma * r)
            for (weight, bias), sigma, kappa, r in rows
        ][self.first :]

    def entrances(
        self,
        x: np.ndarray,
        labels: np.ndarray,
        rows: np.ndarray,
        *,
        noise: float,
        generator: torch.Generator,
    ) -> Iterator[tuple[np.ndarray, Entrance]]:
        """These rows of the sample, a block at a time, each with fresh input noise."""
        weight, bias = self.layers[self.first]
        for part in row_blocks(len(rows), max(self.network.widths), values=_VALUES_PER_BLOCK):
            chosen = rows[part]
            (block,) = self.network.blocks(x[chosen], _VALUES_PER_BLOCK)
            if noise:
                block = jitter(block, noise, generator)
            for fixed, shift in self._front:
                values = (fixed @ block.T).T + shift
                block = values.relu().where(values.isfinite(), torch.nan)
            truth = torch.from_numpy(labels[chosen]).to(block.device)
            yield chosen, Entrance.of(NoisyLayer(weight=weight, bias=bias), block, truth)

    def losses(
        self, layers: list[NoisyLayer], entrance: Entrance, generator: torch.Generator
    ) -> Tensor:
        """ℓ̄ for each of these examples, with a fresh draw of the weights for each."""
        count = math.ceil(len(entrance) / self._batch)
        if count % 2 and count < len(entrance) and len(entrance) * self.work > _WORTH_SHARING:
            count += 1  # so that no core waits for the last batch
        ends = [len(entrance) * i // count for i in range(count + 1)]
        # A stream for each batch, so that no result depends on the number of threads.
        jobs = zip(pairwise(ends), substreams(generator, count), strict=True)
        # The threads share torch's switches, so none of them may be the one to restore those.
        with full_precision(), side_by_side(min(self._threads, count)) as threads:
            parts = threads.map(
                lambda job: verified_losses(layers, entrance[slice(*job[0])], job[1]), jobs
            )
            return torch.cat(list(parts))

    def _sizes(self, memory: int) -> tuple[int, int]:
        """The draws in a batch, and the threads."""
        # At worst two columns for each hidden unit, in a few copies; a drawn matrix; all noise.
        widest = max(self._widths)
        matrices = [a * b for a, b in pairwise(self._widths)] or [0]
        each = 40 * (widest * (sum(self._widths[:-1]) + 8) + max(matrices)) + 8 * sum(matrices)
        fixed = 24 * sum(weight.numel() for weight, _ in self.layers) + 64 * _VALUES_PER_BLOCK
        if fixed + each > memory:
            raise ValueError(
                f"a network of widths {self.network.widths} needs {(fixed + each) / 1e9:.2g} GB "
                f"for a single draw, and the budget is {memory / 1e9:.2g} GB; raise it with memory="
            )
        kind, room = self.network.device.type, (memory - fixed) // each
        batch = max(1, min(room, _BATCH_BYTES[kind] // each))
        return batch, min(torch.get_num_threads(), room // batch) if kind == "cpu" else 1


def _with_biases_and_two_logits(network: ReluNetwork) -> ReluNetwork:
    """One logit s becomes the two random rows (−s/2, s/2), whose difference has the usual √2."""
    weights = list(network.weights)
    biases = list(network.biases or (weight.new_zeros(len(weight)) for weight in weights))
    if len(weights[-1]) == 1:
        weights[-1], biases[-1] = (torch.cat([-row, row]) / 2 for row in (weights[-1], biases[-1]))
    return ReluNetwork(tuple(weights), tuple(biases))


def _layers(network: ReluNetwork) -> list[tuple[Tensor, Tensor]]:
    return list(zip(network.weights, network.biases or (), strict=True))


def _length(values: Tensor) -> float:
    """The Euclidean norm. Nothing is squared, as tiny weights would underflow to 0."""
    return float(norm(values.flatten().cpu().numpy(), check_finite=False))


def _packed(weight: Tensor) -> Tensor:
    sparse = weight.numel() > 2**16 and weight.count_nonzero() < _SPARSE_BELOW * weight.numel()
    return weight.to_sparse() if sparse else weight
