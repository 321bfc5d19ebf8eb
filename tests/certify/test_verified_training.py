import math

import numpy as np
import pytest
import torch
from torch import nn

import noisebounds as nb
from noisebounds.data import load
from noisebounds.networks.extraction import as_relu_network
from noisebounds.posteriors.edges import Edges
from noisebounds.posteriors.priors import NOISY_EDGES, candidate_families
from noisebounds.verified.prior import ContrastLayers, centre_cost


def halves(m, seed=0):
    x = np.random.default_rng(seed).normal(size=(m, 3))
    return x, (x[:, 0] > 0).astype(int)


def error(model, x, y):
    with torch.no_grad():
        logits = model(torch.tensor(x, dtype=model[1].weight.dtype))
    return np.mean(logits.argmax(1).numpy() != y)


def test_the_centre_does_not_depend_on_the_values_the_labels_or_the_seed():
    (x, y), (other, labels) = halves(100), halves(300, seed=1)
    _, first = nb.train_verified(x, y, steps=4)
    _, second = nb.train_verified(1000 * other + 5, 1 - labels, steps=8, seed=3, noise=0.5)
    torch.testing.assert_close(first.state_dict(), second.state_dict(), rtol=0, atol=0)


def test_the_network_is_a_plain_mlp_of_the_widths_asked_for_and_the_seed_decides_it():
    x, y = halves(100)
    state = torch.get_rng_state()
    with torch.inference_mode():
        model, _ = nb.train_verified(x, y, widths=(5, 3), steps=4, classes=range(4))
    assert {type(layer) for layer in model} == {nn.Flatten, nn.Linear, nn.ReLU}
    assert as_relu_network(model, x).widths == (3, 5, 3, 4)
    again, _ = nb.train_verified(x, y, widths=(5, 3), steps=4, classes=range(4))
    torch.testing.assert_close(model.state_dict(), again.state_dict(), rtol=0, atol=0)
    assert torch.equal(state, torch.get_rng_state())


@pytest.mark.slow
@pytest.mark.parametrize("scale", [1e-30, 1.0, 255.0, 1e30])
def test_inputs_of_any_scale_are_certified_as_given(scale):
    (x, y), (fresh, labels) = halves(3000), halves(3000, seed=1)
    model, init = nb.train_verified(scale * x, y, widths=(), steps=100)
    certificate = nb.certify_verified(model, scale * x, y, init=init, effort=1e-3)
    assert error(model, scale * fresh, labels) < certificate.bound < 0.25


@pytest.mark.slow
def test_the_hidden_layers_learn_what_no_linear_classifier_can():
    x = np.random.default_rng(0).normal(size=(40_000, 2))
    y = (x[:, 0] * x[:, 1] > 0).astype(int)
    model, init = nb.train_verified(x[:20_000], y[:20_000], steps=600)
    certificate = nb.certify_verified(model, x[:20_000], y[:20_000], init=init, effort=1e-2)
    assert error(model, x[20_000:], y[20_000:]) < certificate.bound < 0.45


@pytest.mark.slow
@pytest.mark.parametrize("noise", [0.0, 0.25])
def test_digits_get_a_bound_that_is_not_vacuous_and_pay_for_the_edge_layers(noise):
    split = load().split(3000)
    model, init = nb.train_verified(split.x, split.y, noise=noise, steps=150)
    certificate = nb.certify_verified(model, split.x, split.y, init=init, noise=noise, effort=0.01)
    noisy = split.x_test + np.random.default_rng(0).normal(scale=noise, size=split.x_test.shape)
    assert error(model, noisy, split.y_test) < certificate.bound < 1
    details = dict(certificate.details)
    assert details["weight noise"][:4] == (0, 0, 0, 0)
    (family,) = candidate_families(split.x, "edges", noise)
    assert details["list cost"] > dict(family.costs)["family and settings"] + math.log(90 * 64**2)


@pytest.mark.slow
@pytest.mark.parametrize("settings", [Edges(), NOISY_EDGES])
def test_the_fixed_matrices_are_the_fixed_layers_and_are_recognised(settings):
    layers = ContrastLayers(settings, (8, 9))
    rows = values = torch.rand(5, 72, generator=torch.Generator().manual_seed(0)).double()
    matrices = layers.matrices()
    for matrix in matrices:
        values = (values @ matrix.T).relu()
    torch.testing.assert_close(values, layers(rows))
    assert centre_cost([72, *map(len, matrices), 10]) > centre_cost([72, 10]) + 25


def test_the_weights_of_the_numbers_of_classes_sum_to_at_most_one():
    assert 0.99 < 64 * sum(math.exp(-centre_cost([5, k])) for k in range(2, 1000)) <= 1


@pytest.mark.parametrize(
    ("settings", "refusal", "message"),
    [
        ({"widths": 10}, TypeError, "widths must list"),
        ({"widths": (10, 0)}, ValueError, "each of widths"),
        ({"widths": (129,)}, ValueError, "beyond the limit of 128"),
        ({"steps": 0}, ValueError, "steps must be"),
        ({"noise": math.nan}, ValueError, "noise must be"),
        ({"classes": ["a", "b"]}, ValueError, "labels do not fit"),
    ],
)
def test_bad_settings_are_refused_by_name(settings, refusal, message):
    with pytest.raises(refusal, match=message):
        nb.train_verified(*halves(50), **settings)


def test_inputs_that_are_all_zero_train_and_get_no_useful_bound():
    x, y = np.zeros((200, 2)), np.arange(200) % 2
    model, init = nb.train_verified(x, y, steps=20)
    assert nb.certify_verified(model, x, y, init=init, repeats="chance", effort=1e-3).bound > 0.5
