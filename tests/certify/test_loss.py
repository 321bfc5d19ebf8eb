import json
import math

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.special import rel_entr

import noisebounds as nb
from noisebounds.experiments.coverage import within_chance

LOSSES = np.random.default_rng(0).beta(1, 4, size=300)


def test_hoeffdings_bound_spends_exactly_its_budget():
    losses = LOSSES > 0.6
    p, q = nb.certify_loss(losses, delta=0.01, candidates=7).bound, losses.mean()
    assert rel_entr(q, p) + rel_entr(1 - q, 1 - p) == pytest.approx(math.log(700 / 0.8) / 300)


@pytest.mark.parametrize("seed", range(3))
def test_a_small_variance_pays_and_the_order_plays_no_part(seed):
    losses = np.random.default_rng(seed).beta(10, 30, 1000)
    found = nb.certify_loss(losses)
    assert found.bound - losses.mean() < 0.009 and "betting" in found.theorem
    assert nb.certify_loss(np.sort(losses)).bound == found.bound
    assert sum(share for _, share in found.delta_spent) == pytest.approx(0.05)


@pytest.mark.parametrize("errors", [0, 1, 30, 500])
def test_a_0_1_loss_pays_little_for_that(errors):
    q, bound = errors / 1000, nb.certify_loss(np.arange(1000) < errors).bound
    assert bound - q <= 1.08 * (nb.kl_inverse(q, math.log(20) / 1000) - q)


@pytest.mark.slow
@pytest.mark.parametrize("grouped", [False, True])
def test_betting_covers_a_rare_large_loss_and_a_normal_interval_does_not(grouped):
    rng, false, rows = np.random.default_rng(1), np.zeros(2, int), np.arange(600) // (1 + grouped)
    for _ in range(150):
        losses = np.where(rng.random(600) < 0.002, 1, rng.uniform(0.2, 0.201, 600))[rows]
        found = nb.certify_loss(losses, groups=rows if grouped else None, delta=0.1)
        normal = losses.mean() + 1.28 * losses.std() / math.sqrt(600)
        false += np.array([found.bound, normal]) < 0.002 + 0.998 * 0.2005
        assert "betting" in found.theorem
    assert [within_chance(count, 150, 0.1) for count in false] == [True, False]


@pytest.mark.parametrize("form", [np.asarray, list, pd.Series, pd.DataFrame, torch.tensor])
def test_other_limits_only_change_the_units(form):
    certificate = nb.certify_loss(form(1e30 * LOSSES - 5e29), limits=(-5e29, 5e29))
    assert certificate.bound == pytest.approx(1e30 * nb.certify_loss(LOSSES).bound - 5e29)
    assert not certificate.vacuous and "risk at most -2" in repr(certificate)
    assert json.loads(json.dumps(certificate.to_dict()))["limits"] == [-5e29, 5e29]


def test_losses_at_the_cap_are_vacuous_in_any_float_type():
    certificate = nb.certify_loss(np.minimum(np.ones(50, np.float32), 0.1), limits=(0, 0.1))
    assert certificate.vacuous and certificate.bound == 0.1


@pytest.mark.slow
def test_it_covers_a_rare_large_loss_and_limits_read_off_the_sample_do_not():
    rng, false = np.random.default_rng(0), np.zeros(2, int)
    for _ in range(200):
        losses = np.where(rng.random(50) < 0.02, 100, rng.random(50))
        for place, top in enumerate([100, np.ceil(losses.max())]):
            false[place] += nb.certify_loss(losses, limits=(0, top)).bound < 2 + 0.98 / 2
    assert [within_chance(count, 200, 0.05) for count in false] == [True, False]


def test_resampled_losses_count_once_and_coarse_ones_pass():
    picks = np.r_[np.arange(40), np.random.default_rng(0).integers(40, size=3000)]
    once = nb.certify_loss(LOSSES[:40]).bound
    assert once - 1e-12 <= nb.certify_loss(LOSSES[picks]).bound < once + 0.02
    assert nb.certify_loss(LOSSES[picks], groups=picks).bound == pytest.approx(once)
    for coarse in LOSSES > 0.2, np.ceil(7 * LOSSES) / 7, np.clip(4 * LOSSES - 0.5, 0, 1):
        assert nb.certify_loss(coarse).sample_size == 300


@pytest.mark.parametrize(
    ("losses", "limits", "message"),
    [
        (LOSSES + 0.5, (0, 1), "outside the limits 0 to 1"),
        ([0.5] * 9 + [math.nan], (0, 1), "loss 9 is nan"),
        (LOSSES, (0, math.inf), "two finite numbers"),
        (LOSSES, (LOSSES.min(), LOSSES.max()), "read off"),
        (np.tile(LOSSES, 2), (0, LOSSES.max()), "read off"),
        (LOSSES, (1, 0), "the lesser first"),
        (LOSSES.reshape(100, 3), (0, 1), "one number for each example"),
        (LOSSES[:5], (0, 1), "too few"),
    ],
)
def test_bad_input_is_refused(losses, limits, message):
    with pytest.raises(ValueError, match=message):
        nb.certify_loss(losses, limits=limits)
