"""The front page's example: a line in the plane, shaken more and more."""

import numpy as np
import pandas as pd

from noisebounds.theory.gaussian import gaussian_tail
from noisebounds.theory.kl import pac_bayes_bound

EXAMPLES, DELTA = 200, 0.05
NOISES = (0.05, 0.07, 0.1, 0.14, 0.2, 0.28, 0.4, 0.55, 0.75, 1.0, 1.5, 2.0)


def two_classes(rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Two round clusters on either side of the origin, and their labels ±1."""
    y = rng.choice([-1, 1], size=EXAMPLES)
    return y[:, None] * [1.0, 0.4] + 0.55 * rng.normal(size=(EXAMPLES, 2)), y


def shaken_line(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, pd.DataFrame]:
    """A unit vector w fitted to the examples, and what becomes of it at each noise σ.

    The cloud N(w, σ²I) classifies as N(w/σ, I) does. So one prior, N(0, I), serves every σ at a KL
    of 1/(2σ²), and all the bounds hold together.
    """
    w = y @ x / np.linalg.norm(y @ x)
    cosines, noise = y * (x @ w) / np.linalg.norm(x, axis=1), np.array(NOISES)
    errors, kl = gaussian_tail(cosines / noise[:, None]).mean(axis=1), 1 / (2 * noise**2)
    bound = pac_bayes_bound(errors, kl, len(y), delta=DELTA)
    return w, pd.DataFrame({"noise": noise, "training_error": errors, "kl": kl, "bound": bound})
