import math

import numpy as np
import pytest
import torch
from scipy.stats import kstest, norm
from torch import nn

import noisebounds as nb
from noisebounds.experiments.coverage import within_chance
from noisebounds.posteriors import HeadPosterior
from noisebounds.theory.binomial import clopper_pearson


def embeddings(m=600, width=64, seed=0):
    """Rows of length 1, with a large common part and a falling spectrum."""
    rng = np.random.default_rng(seed)
    y, spread = rng.integers(2, size=m), np.arange(1, width + 1) ** -0.5
    x = rng.normal(size=(m, width)) * spread + 0.3 + np.outer(2 * y - 1, spread**2)
    return (x / np.linalg.norm(x, axis=1, keepdims=True)).astype(np.float32), y


def trained(x, y, head=None, **options):
    torch.manual_seed(0)
    head = head or nn.Linear(x.shape[1], 2)
    return nb.train_posterior(x, y, model=head, model_saw="nothing", **options)


@pytest.mark.slow
def test_the_scale_of_the_inputs_costs_only_its_place_on_the_grid():
    x, y = embeddings()
    found = [nb.certify_gibbs(trained(s * x, y), s * x, y) for s in (1, 20, 1e-3, 1e4)]
    assert np.ptp([each.empirical for each in found]) < 0.01
    assert np.ptp([each.bound for each in found]) < 0.025
    assert found[0].bound <= nb.certify_gibbs(nb.train_posterior(x, y), x, y).bound
    assert "note" not in found[0].details


@pytest.mark.parametrize(
    "head", [nn.Linear(300, 2), nn.Linear(300, 1), nn.Linear(300, 2, bias=False)]
)
def test_the_prior_is_one_isotropic_gaussian_whatever_the_basis(head, tmp_path):
    x, y = embeddings(width=300)
    posterior = trained(x, y, head, steps=60)
    assert type(posterior) is HeadPosterior and posterior.basis.shape[1] < 301
    generator = torch.Generator().manual_seed(0)
    latent = torch.randn(200, len(posterior.weights.mean), generator=generator, dtype=torch.float64)
    weights = (
        torch.stack([posterior.parameters_at(each) for each in latent])[:, :300] * posterior.scale
    )
    assert kstest(weights.flatten(), "norm").pvalue > 1e-3
    assert kstest(weights @ torch.tensor(x[0]).double(), "norm").pvalue > 1e-3
    index = round(4 * math.log2(posterior.scale))
    assert posterior.prior_cost == pytest.approx(
        math.log(4 * 1.5 * (abs(index) + 1) * (abs(index) + 2))
    )
    posterior.save(tmp_path / "head")
    loaded = nb.Posterior.load(tmp_path / "head", model=head)
    assert nb.certify_sample(loaded, x, y)[1] == nb.certify_sample(posterior, x, y)[1]


@pytest.mark.slow
def test_a_head_is_covered_where_it_overfits_and_not_without_its_kl():
    false = np.zeros(2, int)
    for seed in range(12):
        rng = np.random.default_rng(seed)
        y = rng.integers(2, size=150)
        x = rng.normal(size=(150, 100)) + 0.25 * (2 * y[:, None] - 1)
        network, found = nb.certify_sample(trained(x, y, steps=100), x, y, seed=seed)
        w, b = (each.detach().diff(dim=0)[0].numpy() for each in network.parameters())
        risk = norm.sf((0.25 * w.sum() + np.array([b, -b])) / np.linalg.norm(w)).mean()
        false += found.bound < risk, found.empirical < risk
    assert [within_chance(count, 12, 0.05) for count in false] == [True, False]


def test_a_posterior_that_has_learnt_nothing_says_so():
    x, y = embeddings()
    coins = np.random.default_rng(1).permutation(y)
    posterior = trained(x, coins, steps=20)
    for found in (
        nb.certify_gibbs(posterior, x, coins, passes=2),
        nb.certify_sample(posterior, x, coins)[1],
    ):
        assert "the posterior has learnt nothing" in repr(found)


@pytest.mark.slow
def test_a_prior_that_training_leaves_alone_gets_the_hold_out_bound():
    rng, model, false = np.random.default_rng(2), nn.Linear(2, 2, bias=False), np.zeros(2, int)
    model.weight.data = torch.tensor([[-1.0, 0.0], [1.0, 0.0]])

    def world():
        y = rng.integers(2, size=600)
        return rng.normal(size=(600, 2)) + np.outer(2 * y - 1, [1.5, 0]), y

    posterior = nb.train_posterior(*world(), model=model, model_saw=world()[0], steps=5)
    assert posterior.is_its_prior
    for seed in range(60):
        x, y = world()
        found = nb.certify_sample(posterior, x, y, delta=0.2, seed=seed)[1]
        assert found.bound == pytest.approx(
            clopper_pearson(round(600 * found.empirical), 600, delta=0.1)
        )
        false += found.bound < norm.sf(1.5), found.empirical < norm.sf(1.5)
    assert [within_chance(count, 60, 0.1) for count in false] == [True, False]
    assert found.bound <= 1.03 * nb.certify_holdout(model, x_test=x, y_test=y, delta=0.1).bound
    gibbs, asked = (nb.certify_gibbs(posterior, x, y, bound=name) for name in (None, "maurer"))
    assert found.bound < gibbs.bound < asked.bound
