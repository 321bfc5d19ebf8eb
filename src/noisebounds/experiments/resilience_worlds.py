"""Problems with a known risk on which Theorem R is below 1."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from scipy.special import ndtr

from noisebounds.certify.resilience import certify_resilience
from noisebounds.experiments.coverage import SpikeDistribution
from noisebounds.networks.relu import ReluNetwork


def mirror_network(w: np.ndarray, gain: float = 1.0) -> ReluNetwork:
    """The classifier sign(w·x) as a ReLU network, with logits gain·(φ(−w·x), φ(w·x))."""
    first = torch.from_numpy(np.stack([-w, w]).astype(np.float64))
    return ReluNetwork((first, gain * torch.eye(2).to(first)))


@dataclass(frozen=True)
class Arcs:
    """Inputs y·(cos θ, sin θ) on the unit circle, for a fair label y = ±1 and θ ~ N(0, spread²)."""

    spread: float

    def sample(self, m: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """m independent inputs and their labels."""
        y, angles = rng.choice([-1, 1], size=m), rng.normal(scale=self.spread, size=m)
        return y[:, None] * np.column_stack([np.cos(angles), np.sin(angles)]), y

    def risk(self, w: np.ndarray) -> float:
        """The exact risk of sign(w·x): θ falls in the half turn opposite w, on any winding."""
        windings = math.ceil(2 * self.spread) + 1  # further out lies no mass that a float holds
        opposite = math.atan2(w[1], w[0]) + math.pi * (1 + 2 * np.arange(-windings, windings))
        start, end = ((opposite + turn) / self.spread for turn in (-math.pi / 2, math.pi / 2))
        return float((ndtr(end) - ndtr(start)).sum())


def mean_direction(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The unit vector from the mean of class −1 towards that of class +1."""
    total = y @ x
    return total / np.linalg.norm(total)


def arcs_certificates(
    spread: float, sizes: list[int], trims: list[float], *, delta: float, seed: int
) -> pd.DataFrame:
    """Theorem R for the mean-direction learner on ``Arcs``, with the prior centred on 0."""
    world, rng, rows = Arcs(spread), np.random.default_rng(seed), []
    origin = mirror_network(np.zeros(2), gain=0.0)
    for m in sizes:
        x, y = world.sample(m, rng)
        w = mean_direction(x, y)
        for trim in trims:
            # We drew these rows independently, so no search for copies is needed.
            found = certify_resilience(
                mirror_network(w), x, y, init=origin, trim=trim, delta=delta, repeats="chance"
            )
            rows.append(
                {
                    "m": m,
                    "trim": trim,
                    "risk": world.risk(w),
                    "empirical": found.empirical,
                    "complexity": found.complexity,
                    "bound": found.bound,
                }
            )
    return pd.DataFrame(rows)


def memoriser_slacks(
    rng: np.random.Generator, *, cells: int = 300, m: int = 450, delta: float = 0.05
) -> dict[str, float]:
    """One trial of a learner that memorises coin tosses: each limit minus the true risk.

    It gives each of ``cells`` inputs its majority label, and centres the prior on the result, one
    of 2^cells networks. That is sound if it pays for them all. The control does not pay. Both must
    give their word for the centre, since the library would refuse it.
    """
    world = SpikeDistribution(cells + 1, signal=0.0)
    x, y = world.sample(m, rng)
    w = np.where(y @ x >= 0, 1.0, -1.0)
    w[0] = 0.0  # this coordinate of the inputs is always 0
    model, init = mirror_network(w, gain=1.0), mirror_network(w, gain=0.999)
    methods = {"Theorem R": 2**cells, "control: the prior's choice unpaid": 1}
    return {
        method: certify_resilience(
            model,
            x,
            y,
            init=init,
            init_saw="nothing",
            repeats="chance",
            delta=delta,
            candidates=count,
        ).bound
        - world.linear_risk(w)
        for method, count in methods.items()
    }
