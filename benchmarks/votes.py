"""``nb.certify_vote`` against the fit of the forest that it certifies, both on one core."""

from functools import partial

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from timing import SEED, seconds

import noisebounds as nb


def weigh_and_certify(forest, x, y):
    return nb.certify_vote(nb.optimise_vote(forest, x, y), x, y)


def run(device, quick):
    rng = np.random.default_rng(SEED)
    sizes = [rng.integers(500, 4097), rng.integers(20_000, 50_000)][: 1 if quick else None]
    return pd.concat(
        compare(*map(int, (rng.integers(20, 150), n, rng.integers(2, 9)))) for n in sizes
    )


def compare(trees, size, classes):
    x, y = make_classification(size, 10, n_informative=6, n_classes=classes, random_state=0)
    forest = RandomForestClassifier(trees, random_state=0)
    fit = seconds(partial(forest.fit, x, y))
    return pd.DataFrame(
        {
            "case": f"{trees} trees on {size:,} rows of {classes} classes, {weights} weights",
            "baseline_seconds": fit,
            "our_seconds": seconds(partial(certify, forest, x, y)),
            "note": f"the baseline is scikit-learn's fit, on the CPU; seed {SEED}",
        }
        for weights, certify in [("equal", nb.certify_vote), ("optimised", weigh_and_certify)]
    )
