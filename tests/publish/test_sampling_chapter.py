"""Chapter 25 keeps its experiments in its cells. These test them against independent references."""

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.special import expit
from scipy.stats import binom, norm

from noisebounds.publish.cells import read_notebook, tags
from noisebounds.publish.sources import find_book
from noisebounds.theory.kl import pac_bayes_bound

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def cells():
    """The names that the chapter defines, after a run without its figures."""
    names = {}
    for cell in read_notebook(find_book() / "notebooks" / "25_sampling.ipynb").cells:
        if cell.cell_type == "code" and "figure" not in tags(cell):
            exec(cell.source, names)
    return names


def test_every_control_fails(cells):
    allowed = binom.isf(1e-6, cells["trials"], cells["delta"])
    assert min(cells["chain_false"], cells["slip_false"], cells["unpaid_false"]) > allowed
    assert cells["drifted"].pvalue < 1e-6
    assert cells["third_least"] < 0.5
    assert (cells["conditional"]["gap"] > cells["conditional"]["control"]).any()
    assert cells["leak"] > 1.9 * cells["strength"]


def test_the_grid_gives_the_partition_function_of_the_energy(cells):
    def weight(w):
        height, _ = cells["energy"](np.array([w]), cells["samples"][0])
        return np.exp(-height[0] - cells["log_z"][0]) / np.sqrt(2 * np.pi)

    assert quad(weight, -5, 5, points=[-1, 1])[0] == pytest.approx(1, rel=1e-5)


def test_the_slope_is_the_energys_derivative(cells):
    w, counts = np.linspace(-2, 2, 9), cells["samples"][0]
    above, below = (cells["energy"](w + shift, counts)[0] for shift in (1e-6, -1e-6))
    assert cells["energy"](w, counts)[1] == pytest.approx((above - below) / 2e-6, abs=1e-5)


def test_the_running_totals_match_a_replay_of_the_path(cells):
    signed, rate, noise = np.random.default_rng(0).normal(size=(1, 7, 3)), 0.3, 0.2
    before, expected = np.zeros(3), np.zeros(3)
    run = cells["train"](signed, range(1, 9), batch=2, rate=rate, noise=noise)
    for step, ((after,), totals) in enumerate(run):
        batch = signed[0, 2 * (step % 3) :][:2]
        pushes = np.array([rate * expit(-z @ before) * z / 2 for z in batch])
        push = pushes.sum(axis=0)
        log_ratio = norm.logpdf(after, before + push, noise) - norm.logpdf(after, before, noise)
        expected += log_ratio.sum(), push @ push / 2 / noise**2, np.sum(pushes**2) / 2 / noise**2
        assert np.concatenate(list(totals.values())) == pytest.approx(expected)
        before = after


def test_the_price_turns_training_runs_into_the_priors_walks(cells):
    """The certificate's proof rests on this change of measure, which needs the stated noise."""
    signed = np.broadcast_to([[1.0], [2.0]], (100_000, 2, 1))
    ((w, totals),) = cells["train"](signed, [4], batch=1, rate=0.3, noise=0.5)
    weighted = np.exp(-totals["price"]) * w.T ** [[0], [1], [2]]
    errors = weighted.std(axis=1) / np.sqrt(len(w))
    assert np.all(np.abs(weighted.mean(axis=1) - [1, 0, 4 * 0.5**2]) < 5 * errors)
    assert w.mean() > 0.5  # without the weights, the runs are far from the prior's


def test_a_runs_certificate_pays_for_every_step_on_the_list(cells):
    expected = pac_bayes_bound(0.1, 3.0, 500, delta=cells["delta"] / 7)
    assert cells["certify_path"](0.1, 3.0, 500, range(7)) == pytest.approx(expected)
    assert cells["certify_path"](0.1, -100.0, 500, range(7)) == pytest.approx(0.1)


def test_the_private_priors_budget_is_maurers_at_the_proofs_smaller_delta(cells):
    smaller = cells["delta"] ** 2 * np.exp(-500 * 0.1**2 / 2)
    expected = pac_bayes_bound(0.1, 3.0, 500, delta=smaller)
    assert cells["certify_private"](0.1, 3.0, 500, 0.1) == pytest.approx(expected)
