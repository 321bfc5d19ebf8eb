"""Seeded streams of random numbers, and Gaussian noise from them. No global generator is used."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from noisebounds.blocks import input_blocks
from noisebounds.networks.devices import as_float64


def stream(seed: int, purpose: str, device: torch.device | str = "cpu") -> torch.Generator:
    """A generator that is independent of those with the same seed and another purpose."""
    state = np.random.SeedSequence([seed, int.from_bytes(purpose.encode())]).generate_state(1)
    return torch.Generator(device).manual_seed(int(state[0]))


def substreams(generator: torch.Generator, count: int) -> list[torch.Generator]:
    """Independent generators, after which this one moves on to a stream of its own.

    Their seeds are counted and not drawn, since drawn seeds of 32 bits would soon repeat.
    """
    first = generator.initial_seed() + 1
    generator.manual_seed(first + count)
    return [torch.Generator(generator.device).manual_seed(first + i) for i in range(count)]


def jitter(centre: Tensor, spread: Tensor | float, generator: torch.Generator) -> Tensor:
    """centre + spread·ε, with independent standard normal ε."""
    noise = torch.randn(
        centre.shape, generator=generator, dtype=torch.float32, device=generator.device
    )
    return noise.to(centre.device).to(centre.dtype).mul_(spread).add_(centre)


def noisy_blocks(
    x: np.ndarray, *, noise: float = 0.0, generator: torch.Generator | None = None
) -> Iterator[tuple[slice, Tensor]]:
    """The inputs in order, as float64 blocks, with a fresh N(0, noise²) draw on every value.

    Each comes with its place in x, and lies on the generator's ``float64_device``.
    """
    if noise and generator is None:
        raise ValueError("noise needs a generator; the global one is never used")
    for rows in input_blocks(len(x), x[0].size):
        block = as_float64(x[rows], generator.device if generator else "cpu")
        yield rows, jitter(block, noise, generator) if noise and generator else block
