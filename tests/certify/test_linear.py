import json
import math
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch
from scipy import optimize, sparse, special
from sklearn.linear_model import LogisticRegression, RidgeClassifier, SGDClassifier
from sklearn.svm import LinearSVC

import noisebounds as nb
from noisebounds.data import load
from noisebounds.experiments.coverage import SpikeDistribution, coverage_summary, simulate_slacks
from noisebounds.experiments.linear import binary_task, fit_linear
from noisebounds.theory import linear
from noisebounds.theory.linear import THRESHOLDS, smoothed_risk

W = np.array([2.0, -1.0, 0.5, 0.25])


@pytest.fixture
def blobs():
    rng = np.random.default_rng(0)
    y = rng.choice([-1, 1], 600)
    return np.round(8 * (y[:, None] * W + rng.normal(size=(600, 4)))) / 8, y


def by_the_book(w, b, x, y, radius, noise, cost, s):
    """Theorem T, with the inputs padded to unit norm in so many words."""
    inside = np.linalg.norm(x, axis=1) <= radius
    full_w, reach = w, radius
    if b:
        x, full_w = np.c_[x, np.full(len(x), radius)], np.append(w, b / radius)
        reach = math.sqrt(2) * radius
    x = x[inside] / reach
    x = np.c_[x, np.sqrt(1 - (x**2).sum(axis=1))]
    margins = y[inside] * (x @ np.append(full_w, 0)) / np.linalg.norm(full_w)
    sigma = noise * np.linalg.norm(w) / np.linalg.norm(full_w) / reach
    m, n = len(y), x.shape[1]
    assert s >= sigma * (1 - 1e-12)
    q = (special.ndtr(-margins / s).sum() + (~inside).sum()) / m
    budget = (n / 2 * math.log1p(1 / (n * s * s)) + cost + math.log(2 * math.sqrt(m) / 0.05)) / m
    risk = optimize.brentq(
        lambda p: special.rel_entr([q, 1 - q], [p, 1 - p]).sum() - budget, q, 1 - 1e-15, xtol=1e-15
    )
    return 2 * s / (s + sigma) * risk


@pytest.mark.parametrize("noise", [0, 0.1, 1.5])
@pytest.mark.parametrize("radius", [None, 4.5, 20])
@pytest.mark.parametrize("b", [0, 0.4, -3])
def test_it_is_theorem_t_on_the_padded_inputs(blobs, b, radius, noise):
    certificate = nb.certify_linear(
        W, *blobs, intercept=b, radius=radius, noise=noise, repeats="chance"
    )
    details = dict(certificate.details)
    ball, s, j = details["radius"], details["smoothing"], round(4 * math.log2(details["radius"]))
    assert ball == pytest.approx((radius or 2 ** (j / 4)) * (1 + 1e-6), rel=1e-12)
    cost = 0 if radius else math.log(1.5 * (abs(j) + 1) * (abs(j) + 2))
    expected = by_the_book(W, b, *blobs, ball, noise, cost, s)
    assert expected <= certificate.bound <= expected + 1e-9
    for other in details["scaled noise"] + np.geomspace(1e-4, 0.5, 12):
        assert certificate.bound <= by_the_book(W, b, *blobs, ball, noise, cost, other) * 1.0001


def test_digits_0_against_1_are_certified_below_a_tenth():
    digits = load("embedded")
    for seed in range(3):
        task = binary_task(digits.split(seed=seed), [0], [1])
        w = fit_linear(task.x, task.y, scale=0.05)
        certificate = nb.certify_linear(w, task.x.astype(np.float32), task.y, noise=0.1)
        assert smoothed_risk(task.y_test * (task.x_test @ w), 0.1) < certificate.bound < 0.10


def slacks_on(world, m, noise, trials, *, intercept=0.0, **options):
    def trial(rng):
        x, y = world.sample(m, rng)
        w = y @ x / m
        bound = nb.certify_linear(
            w, x, y, intercept=intercept, noise=noise, repeats="chance", **options
        ).bound
        return {"T": bound - world.linear_risk(w, intercept=intercept, noise=noise)}

    return coverage_summary(simulate_slacks(trial, trials), 0.05).loc["T"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("world", "m", "noise", "options"),
    [
        (SpikeDistribution(3, 0.8, 0.05), 2000, 0.3, {"radius": 1}),
        (SpikeDistribution(50, 0.5, 0.02), 500, 0.0, {"thresholds": THRESHOLDS}),
        (SpikeDistribution(20, 0.6, 0.1), 1000, 0.2, {"intercept": 0.1}),
        (SpikeDistribution(1001, 0.0), 100, 0.05, {}),
    ],
)
def test_coverage(world, m, noise, options):
    outcome = slacks_on(world, m, noise, 100, **options)
    assert outcome["covers"]
    assert outcome["least slack"] < 0.5  # it was not vacuous throughout


def test_coverage_fails_when_the_kl_is_dropped(monkeypatch):
    monkeypatch.setattr(linear, "posterior_kl", lambda scale, dimension: 0 * np.asarray(scale))
    assert not slacks_on(SpikeDistribution(1001, 0.0), 100, 0.05, 40)["covers"]


@pytest.mark.parametrize(
    "model",
    [
        LogisticRegression(),
        LinearSVC(fit_intercept=False),
        RidgeClassifier(),
        SGDClassifier(random_state=0),
    ],
)
def test_scikit_learn_models_as_they_come(blobs, model):
    x, y = blobs
    model.fit(x, y > 0)
    given = nb.certify_linear(model.coef_, x, y > 0, intercept=model.intercept_)
    b = float(np.ravel(model.intercept_)[0])
    assert given == nb.certify_linear(model.coef_.ravel().tolist(), x, y, intercept=b)
    assert 1 - model.score(x, y > 0) < given.bound < 0.2
    with pytest.raises(TypeError, match=r"model\.coef_"):
        nb.certify_linear(model, x, y)


def test_named_weights_are_matched_to_the_columns(blobs):
    x, y = blobs
    frame, named = pd.DataFrame(x, columns=list("abcd")), pd.Series(W, index=list("abcd"))
    expected = nb.certify_linear(W, x, y)
    assert nb.certify_linear(named, frame, y) == expected
    assert nb.certify_linear(named[::-1], frame, y).bound == pytest.approx(expected.bound)


def test_a_module_in_place_of_weights_is_told_what_to_pass(blobs):
    with pytest.raises(TypeError, match="intercept=bias"):
        nb.certify_linear(torch.nn.Linear(4, 1), *blobs)


def test_every_form_of_the_same_input_gives_the_same_bound(blobs):
    x, y = blobs
    x[:3] = x[-1] = 0
    frozen = np.asfortranarray(x)
    frozen.flags.writeable = False
    expected = nb.certify_linear(W, x, y, intercept=0.5, noise=0.2).bound
    for case in [
        (W, frozen, y > 0),
        (W[:, None], x.astype(np.float16), (y > 0).astype(np.uint8)),
        (pd.Series(W), pd.DataFrame(x), pd.Series(y).astype("category")),
        (W.reshape(2, 2), x.reshape(-1, 2, 2), y[:, None].astype(float)),
        (W, x.reshape(-1, 1, 2, 2)[::-1], y[::-1]),
        (sparse.csr_matrix(W), sparse.coo_matrix(x), y),
        (W.tolist(), x.tolist(), y.tolist()),
    ]:
        assert nb.certify_linear(*case, intercept=[0.5], noise=0.2).bound == pytest.approx(expected)


def test_tensors_as_they_come(blobs, device):
    torch = pytest.importorskip("torch")
    w, b = (torch.tensor(v, device=device, requires_grad=True) for v in (W[None], [0.5]))
    x, y = (torch.tensor(part, device=device) for part in blobs)
    expected = nb.certify_linear(W, *blobs, intercept=0.5)
    assert nb.certify_linear(w, x.bfloat16(), y, intercept=b) == expected


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("weights", [1e-100, 1e-30, 1, 1e100])
@pytest.mark.parametrize("inputs", [1e-200, 1e-6, 255, 1e200])
def test_units_do_not_matter(blobs, weights, inputs):
    x, y = blobs
    expected = nb.certify_linear(W, x, y, intercept=0.5, radius=6, noise=0.3).bound
    scaled = {"intercept": 0.5 * weights * inputs, "noise": 0.3 * inputs}
    declared = nb.certify_linear(weights * W, inputs * x, y, radius=6 * inputs, **scaled)
    assert declared.bound == pytest.approx(expected, rel=1e-6)
    assert nb.certify_linear(weights * W, inputs * x, y, **scaled).bound < expected + 0.05


@pytest.mark.filterwarnings("error")
def test_extremes_give_a_true_bound_without_warnings(blobs):
    x, y = blobs
    clean = nb.certify_linear(W, x, y).bound
    for weights in 2.0**-1070, 2.0**1022:
        assert nb.certify_linear(weights * W, x, y).bound == pytest.approx(clean)
    assert nb.certify_linear(W, x, y, noise=1e-320).bound == pytest.approx(clean)
    assert nb.certify_linear(W, x, y, intercept=1e-320).bound < 0.2
    assert 0.5 < nb.certify_linear(W, x * 1e-200, y, noise=1e300).bound < 0.65
    assert nb.certify_linear(W * 1e-300, x, y, intercept=1e300).bound > 0.5
    for w, inputs, options in [
        (0 * W, x, {}),
        (0 * W, x, {"noise": 1.0}),
        (W, 0 * x, {}),
        (-W, x, {}),
        (W, x * 1e300, {"radius": 1e-300}),
    ]:
        assert nb.certify_linear(w, inputs, y, **options).vacuous
    assert nb.certify_linear(0 * W, x, y**2, intercept=1.0, noise=9.0).bound < 0.1


def test_an_outlier_counts_as_one_error_and_does_not_set_the_radius():
    rng = np.random.default_rng(0)
    x, y = SpikeDistribution(300, 0.8).sample(1000, rng)
    w = np.eye(300)[0]
    clean = nb.certify_linear(w, x, y, repeats="chance")
    x[5] *= 1e9
    certificate = nb.certify_linear(w, x, y, repeats="chance")
    assert dict(certificate.details)["points outside the radius"] == 1
    assert certificate.empirical >= 1e-3
    assert clean.bound < certificate.bound < clean.bound + 0.01


def test_candidates_and_thresholds_are_paid_for_once(blobs):
    options = {"radius": 8, "noise": 2.0}  # loud enough that s stays at σ
    one = nb.certify_linear(W, *blobs, **options)
    for more in {"candidates": 5}, {"thresholds": THRESHOLDS}:
        five = nb.certify_linear(W, *blobs, **options, **more)
        assert five.complexity - one.complexity == pytest.approx(math.log(5))
        assert five.bound == pytest.approx(
            nb.certify_linear(W, *blobs, **options, delta=0.01).bound
        )


def test_thresholds_nearly_halve_the_bound_on_a_large_sample():
    x, y = SpikeDistribution(3, 0.9, 0.1).sample(300_000, np.random.default_rng(0))
    plain, plus = (
        nb.certify_linear([1, 0, 0], x, y, thresholds=t, repeats="chance")
        for t in ([0], THRESHOLDS)
    )
    assert 0.1 < plus.bound < 0.11 < 0.2 < plain.bound
    assert "T+" in plus.theorem and "T+" not in plain.theorem
    assert json.loads(json.dumps(plus.to_dict()))["sample_size"] == 300_000


def test_the_callers_arrays_are_left_alone(blobs):
    x, y = blobs
    w, matrix, before = W.copy(), sparse.csr_array(x), (x.copy(), y.copy())
    for inputs in x, matrix:
        nb.certify_linear(w, inputs, y, radius=3, intercept=1)
    for now, then in zip((x, y, matrix.toarray(), w), (*before, before[0], W), strict=True):
        np.testing.assert_array_equal(now, then)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"w": W[:3]}, "one weight per feature"),
        ({"w": W.reshape(2, 2)}, "one weight per feature"),
        ({"w": np.ones((3, 4))}, "two classes"),
        ({"w": [1, 2, np.nan, 4]}, "w must be finite"),
        ({"x": np.full((600, 4), np.inf)}, "x must be finite"),
        ({"x": sparse.eye(600, 4) * np.nan}, "x must be finite"),
        ({"x": np.ones((7, 4)), "y": np.ones(7)}, "too few points"),
        ({"x": sparse.eye(7, 4), "y": np.ones(7)}, "too few points"),
        ({"y": np.ones(599)}, "600 labels"),
        ({"y": np.arange(600) % 2 + 1}, "labels do not fit"),
        ({"y": np.arange(600) % 3 - 1}, "unlabelled"),
        ({"intercept": [1, 2]}, "intercept must be one finite number"),
        ({"intercept": np.nan}, "intercept must be one finite number"),
        ({"noise": -1}, "noise"),
        ({"radius": 0}, "radius"),
        ({"delta": 1}, "delta"),
        ({"candidates": 0}, "candidates"),
        ({"thresholds": []}, "thresholds"),
        ({"thresholds": [0, -1]}, "each threshold"),
    ],
)
def test_bad_input_is_named(blobs, change, message):
    with pytest.raises(ValueError, match=message):
        nb.certify_linear(**{"w": W, "x": blobs[0], "y": blobs[1]} | change)


@pytest.mark.slow
def test_torch_is_not_loaded():
    code = (
        "import sys, noisebounds as nb; nb.certify_linear([1], [[1]] * 8, [1] * 8);"
        "sys.exit('torch' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
