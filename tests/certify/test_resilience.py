import copy
import json
import math
from functools import partial

import numpy as np
import pandas as pd
import pytest
import torch
from torch import nn
from torch.nn.utils import prune

import noisebounds as nb
from noisebounds.experiments.coverage import SpikeDistribution, coverage_summary, simulate_slacks
from noisebounds.experiments.resilience_worlds import (
    Arcs,
    mean_direction,
    memoriser_slacks,
    mirror_network,
)
from noisebounds.networks.relu import ReluNetwork, sequential

MIRROR = torch.tensor([[1.0, -1.0], [-1.0, 1.0]])

# These worlds have few different inputs, and their centres were written down beforehand.
certify = partial(nb.certify_resilience, repeats="chance", init_saw="nothing")


class Tabular(nn.Module):
    """Biases, unequal widths, dropout, one sigmoid output and a forward of its own."""

    def __init__(self):
        super().__init__()
        self.first, self.second, self.last = nn.Linear(2, 3), nn.Linear(3, 2), nn.Linear(2, 1)
        self.drop = nn.Dropout(0.5)
        values = (
            [[2, -2], [-2, 2], [1, 1]], [0.25, 0.25, 0.5],
            [[1, -1, 0], [-1, 1, 0]], [0.25, -0.25],
            [[-1, 1]], [0.125],
        )  # fmt: skip
        for parameter, value in zip(self.parameters(), values, strict=True):
            parameter.data = torch.tensor(value, dtype=torch.float32)

    def forward(self, x):
        hidden = self.second(self.drop(self.first(x.flatten(1)).relu())).relu()
        return self.last(hidden).sigmoid()


def fine_tuned(init):
    model = copy.deepcopy(init)
    with torch.no_grad():
        for parameter in model.parameters():
            parameter += 2.0**-8
    return model


@pytest.fixture
def problem():
    init, y = Tabular(), np.arange(2000) % 2
    return fine_tuned(init), np.eye(2)[y], y, init


def test_reference_network_through_the_public_function():
    y, zeros = np.arange(100_000) % 2, [torch.zeros(2, 2)] * 2
    model = sequential([MIRROR, torch.eye(2)])
    found = certify(model, np.eye(2)[y], y, init=sequential(zeros), margin=1)
    assert found.bound == pytest.approx(0.6364720904, abs=1e-9)
    assert found.complexity == pytest.approx(3 * 2**15 + 13.8968619474)
    assert (found.sample_size, found.empirical, found.vacuous) == (100_000, 0, False)
    assert json.loads(json.dumps(found.to_dict()))["details"]["limited by"] == "B_output"


@pytest.mark.parametrize("spectral", [True, False])
def test_a_real_model_is_certified_as_its_hand_folded_network(problem, spectral):
    model, x, y, init = problem

    def by_hand(module):
        first, second, last = (
            torch.column_stack([layer.weight, layer.bias]).detach().double()
            for layer in (module.first, module.second, module.last)
        )
        carried = [torch.cat([w, torch.eye(w.shape[1])[-1:]]) for w in (first, second)]
        return ReluNetwork((*carried, torch.cat([-last, last]) / 2))

    found = certify(model, x, y, init=init, spectral=spectral)
    padded = np.column_stack([x, np.ones(len(x))])
    assert found == certify(by_hand(model), padded, y, init=by_hand(init), spectral=spectral)
    assert found.bound < 0.5
    assert ("without spectral" in found.theorem) != spectral


def test_every_form_of_the_input_gives_one_certificate(problem):
    model, x, y, init = problem
    clean = certify(model, x, y, init=init)
    frozen = np.asfortranarray(x)
    frozen.flags.writeable = False
    forms = [
        (model, x, y, init.state_dict()),
        (model, torch.tensor(x, dtype=torch.bfloat16, requires_grad=True), torch.tensor(y), init),
        (model, pd.DataFrame(x.astype(bool)), pd.Series(y == 1), init),
        (model, frozen[::-1], (2.0 * y - 1)[::-1, None], init),
        (copy.deepcopy(model).half(), x.astype(np.uint8)[:, None], y.tolist(), init.state_dict()),
    ]
    for module, inputs, labels, start in forms:
        assert certify(module, inputs, labels, init=start) == clean
    with torch.inference_mode(), torch.autocast("cpu"):
        assert certify(model, x, y, init=init.state_dict()) == clean


def test_the_model_the_data_and_the_random_state_are_left_alone(problem):
    model, x, y, init = problem
    before = copy.deepcopy((model.state_dict(), init.state_dict(), x, torch.get_rng_state()))
    certify(model, x, y, init=init.state_dict())
    after = model.state_dict(), init.state_dict(), x, torch.get_rng_state()
    torch.testing.assert_close(after, before, rtol=0, atol=0)
    assert model.training


def test_a_pruned_layer_is_certified_as_it_computes(problem):
    model, x, y, init = problem
    plain, mask = copy.deepcopy(model), torch.tensor([[1, 1, 0], [1, 1, 0]])
    prune.custom_from_mask(model.second, "weight", mask)
    plain.second.weight.data *= mask
    pruned, expected = (certify(each, x, y, init=init) for each in (model, plain))
    assert pruned == expected


def test_candidates_cost_their_logarithm_once(problem):
    model, x, y, init = problem
    one, many = (certify(model, x, y, init=init, candidates=k) for k in (1, 1000))
    assert many.complexity - one.complexity == pytest.approx(math.log(1000))
    assert many.bound > one.bound


@pytest.mark.parametrize(
    "take",
    [
        lambda model: model,
        lambda model: model.state_dict(),
        copy.copy,
        copy.deepcopy,
        lambda model: copy.deepcopy(model.state_dict()),
        lambda model: copy.deepcopy(model).double(),
        lambda model: copy.deepcopy(model).bfloat16(),
        lambda model: Tabular().state_dict() | {"first.weight": model.first.weight.detach()},
    ],
)
def test_an_init_that_saw_the_training_is_refused(problem, take):
    model, x, y, _ = problem
    with pytest.raises(ValueError, match=r"init .* trained model.*deepcopy"):
        certify(model, x, y, init=take(model))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"init": {"first.weight": torch.zeros(3, 2)}}, "init cannot be used"),
        ({"init": sequential([MIRROR, MIRROR])}, "init has widths"),
        ({"model": nn.Linear(2, 2)}, "hidden layer.*certify_linear"),
        ({"model": nn.Sequential(nn.Linear(2, 2), nn.GELU())}, "GELU.*certify_holdout"),
        ({"model": sequential([MIRROR * math.nan, MIRROR])}, "finite"),
        ({"y": np.arange(2000)}, "labels do not fit"),
        ({"y": np.zeros(5)}, "2000 labels"),
        ({"x": np.ones((2000, 3))}, "shape"),
        ({"x": np.full((2000, 2), np.inf)}, "x must be finite"),
        ({"x": np.full((2000, 2), 1e200)}, "norms must be at most"),
        ({"x": np.eye(2)}, "too few points"),
        ({"margin": -1.0}, "margin must be"),
        ({"trim": 5}, "trim must be"),
        ({"delta": 0}, "delta must be"),
        ({"candidates": 0.5}, "candidates must be"),
    ],
)
def test_bad_input_is_named(problem, change, message):
    arguments = dict(zip(("model", "x", "y", "init"), problem, strict=True))
    with pytest.raises(ValueError, match=message):
        certify(**arguments | change)


@pytest.mark.parametrize(
    "weights",
    [[MIRROR, torch.ones(2, 2)], [0 * MIRROR, MIRROR], [MIRROR, 0 * MIRROR], [MIRROR, -MIRROR]],
    ids=["equal logits", "zero first layer", "zero last layer", "always wrong"],
)
def test_a_network_that_is_never_right_gets_one(problem, weights):
    _, x, y, _ = problem
    init = sequential(weights)
    init[1].weight.data += 1e-3
    found = certify(sequential(weights), x, y, init=init)
    assert (found.bound, found.empirical) == (1, 1)


@pytest.mark.parametrize("scale", [1e-170, 1e-305, 1e100])
def test_scaling_a_memoriser_does_not_fool_the_bound(scale):
    x, y = SpikeDistribution(200, signal=0.0).sample(200, np.random.default_rng(0))
    model = mirror_network(scale * np.where(y @ x >= 0, 1.0, -1.0))
    found = certify(model, x, y, init=mirror_network(np.full(200, scale)))
    assert found.vacuous
    assert found.complexity > 1e5


@pytest.mark.slow
def test_coverage_where_the_prior_is_chosen_from_the_sample_and_paid_for():
    slacks = simulate_slacks(memoriser_slacks, 40)
    assert list(coverage_summary(slacks, 0.05)["covers"]) == [True, False]
    assert slacks["slack"].max() < 0.4  # the risk is 0.5, so every bound is below 1


@pytest.mark.slow
@pytest.mark.parametrize("spectral", [True, False])
def test_coverage_of_the_trimmed_bound_on_a_deep_network(spectral):
    world = Arcs(spread=1.1)

    def deep(w):
        return ReluNetwork((mirror_network(w).weights[0], MIRROR.double(), torch.eye(2).double()))

    def trial(rng):
        x, y = world.sample(3000, rng)
        w = np.array([1.0, 0.0]) + 0.1 * (mean_direction(x, y) - [1, 0])
        options = {"init": deep(np.array([1.0, 0.0])), "trim": 0.2, "spectral": spectral}
        found = certify(deep(w), x, y, **options)
        assert found.bound < 0.6
        good = y * (x @ w) > 0.3
        control = certify(deep(w), x[good], y[good], **options | {"trim": 0})
        limits = {"Theorem R": found.bound, "bad points deleted, not counted": control.bound}
        return {method: limit - world.risk(w) for method, limit in limits.items()}

    assert list(coverage_summary(simulate_slacks(trial, 20), 0.05)["covers"]) == [True, False]


def test_coverage_fails_without_the_kl_term():
    world = SpikeDistribution(300, signal=0.0)

    def trial(rng):
        x, y = world.sample(450, rng)
        w = np.where(y @ x >= 0, 1.0, -1.0)
        found = certify(mirror_network(w), x, y, init=mirror_network(0 * w))
        eta, cost = 450**-0.5, dict(found.details)["grid cost"]
        gibbs = nb.pac_bayes_bound(found.empirical + eta * (1 - found.empirical), cost, 450)
        return {"Theorem R": found.bound - 0.5, "KL dropped": gibbs / (1 - eta) - 0.5}

    assert list(coverage_summary(simulate_slacks(trial, 20), 0.05)["covers"]) == [True, False]


@pytest.mark.usefixtures("cuda")
def test_cuda_agrees_with_the_cpu(problem):
    model, x, y, init = problem
    expected = certify(model, x, y, init=init)
    x, y = torch.tensor(x).cuda(), torch.tensor(y).cuda()
    found = certify(model.cuda(), x, y, init=init.state_dict())
    assert found.bound == pytest.approx(expected.bound)
