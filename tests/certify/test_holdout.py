import json
import math

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.stats import binom, binomtest, norm
from torch import nn

import noisebounds as nb

RNG = np.random.default_rng(0)
Y = RNG.integers(2, size=200)
X = (RNG.normal(size=(200, 2)) + np.eye(2)[Y]).astype(np.float32)


def certify(model=None, **options):
    return nb.certify_holdout(model or nn.Identity(), **{"x_test": X, "y_test": Y} | options)


def test_the_bound_is_the_exact_binomial_limit():
    certificate, errors = certify(delta=0.01), int((X.argmax(1) != Y).sum())
    limit = binomtest(errors, 200, alternative="less").proportion_ci(0.99).high
    assert certificate.bound == pytest.approx(limit, rel=1e-8)
    assert (certificate.empirical, certificate.sample_size) == (errors / 200, 200)
    assert json.loads(json.dumps(certificate.to_dict()))["details"]["errors"] == errors


@pytest.mark.parametrize("batch_size", [1, 3, 10, 11, 100])
def test_every_example_counts_once_whatever_the_batch_size(batch_size):
    x, y = np.tile([1.0, 0.0], (11, 1)), [1] * 10 + [0]
    assert certify(x_test=x, y_test=y, batch_size=batch_size, repeats="chance").empirical == 10 / 11


def test_labels_stay_with_their_inputs_across_blocks():
    y = np.random.default_rng(1).integers(2, size=2**16 + 1)
    assert certify(x_test=np.eye(2)[y], y_test=y).empirical == 0


@pytest.mark.parametrize("outputs", [1, 2])
def test_a_tie_is_an_error(outputs):
    certificate = certify(x_test=np.zeros((200, outputs)))
    assert certificate.empirical == 1 and certificate.vacuous


def test_candidates_are_paid_for_once():
    certificate = certify(candidates=20)
    assert certificate.bound == certify(delta=0.05 / 20).bound
    assert certificate.complexity == math.log(20)


def test_noise_depends_on_the_seed_alone():
    def rate(**options):
        return certify(noise=2.0, **options).empirical

    assert rate() == rate(batch_size=7) == rate(x_test=pd.DataFrame(X.astype(float)), y_test=Y > 0)
    assert len({rate(seed=seed) for seed in range(6)}) > 1


@pytest.mark.slow
def test_coverage_under_noise_and_a_control_that_leaves_the_noise_out():
    """The score is N(±1, 1), so under noise σ its sign errs with chance Φ(−1/√(1 + σ²))."""
    rng, trials, delta, noise = np.random.default_rng(2), 300, 0.2, 1.0
    risk, misses = norm.sf(1 / math.hypot(1, noise)), {noise: 0, 0.0: 0}
    for trial in range(trials):
        y = rng.choice([-1, 1], size=300)
        x = (y + rng.normal(size=300))[:, None]
        for level in misses:
            certificate = certify(x_test=x, y_test=y, noise=level, delta=delta, seed=trial)
            misses[level] += certificate.bound < risk
    allowed = binom.isf(1e-4, trials, delta)
    assert trials * delta / 3 < misses[noise] <= allowed < misses[0.0]


@pytest.mark.slow
def test_coverage_after_a_choice_and_a_control_that_does_not_pay():
    rng, trials, misses = np.random.default_rng(3), 100, {50: 0, 1: 0}
    for _ in range(trials):
        y, guesses = rng.integers(2, size=100), rng.normal(size=(50, 100, 2))
        luckiest = guesses[(guesses.argmax(2) != y).sum(1).argmin()]
        for paid in misses:
            misses[paid] += certify(x_test=luckiest, y_test=y, candidates=paid).bound < 0.5
    assert misses[50] <= binom.isf(1e-4, trials, 0.05) < misses[1]


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"x_train": X[::-1].astype(np.float16)}, "x_test overlaps x_train"),
        ({"y_test": Y + 1}, "labels do not fit"),
        ({"y_test": Y[1:]}, "y_test must be 200 labels"),
        ({"x_test": X[:3], "y_test": Y[:3]}, "too few points"),
        ({"x_test": X * np.inf}, "x_test must be finite"),
        ({"noise": -1}, "noise must be"),
        ({"delta": 1}, "delta must be"),
        ({"candidates": 0}, "candidates must be"),
        ({"batch_size": 0}, "batch_size must be"),
    ],
)
def test_bad_input_is_refused(options, named):
    with pytest.raises(ValueError, match=named):
        certify(**options)


@pytest.mark.usefixtures("cuda")
def test_cuda_gives_the_same_certificate():
    model = nn.BatchNorm1d(2)
    expected = certify(model, noise=0.5)
    assert certify(model.cuda(), x_test=torch.tensor(X).cuda(), noise=0.5) == expected
