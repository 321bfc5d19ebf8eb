import copy
import json
import math
from itertools import pairwise

import mpmath
import numpy as np
import pandas as pd
import pytest
import torch
from torch import nn

import noisebounds as nb
from noisebounds.certify import verified
from noisebounds.experiments.coverage import coverage_summary, simulate_slacks, within_chance
from noisebounds.networks.relu import ReluNetwork, sequential
from noisebounds.theory.gaussian import gaussian_tail
from noisebounds.theory.verified import BETAS
from noisebounds.verified import cloud as clouds
from noisebounds.verified.cloud import Cloud

MIRROR = torch.tensor([[1.0, 0.0], [-1.0, 0.0]])


def blobs(m, gap=2.0, seed=0):
    """The sign of the first coordinate errs with probability Φ̄(gap)."""
    rng = np.random.default_rng(seed)
    y = rng.integers(2, size=m)
    return rng.normal(size=(m, 2)) + np.outer(gap * (1 - 2 * y), [1, 0]), y


def mirror(scale=1.0):
    return sequential([scale * MIRROR.double(), torch.eye(2).double()])


def certify(model, x, y, **settings):
    return nb.certify_verified(model, x, y, **{"effort": 1e-3} | settings)


def numbers(certificate, name):
    return certificate.details[name]


def precise_inverse(q, budget):
    def excess(p):
        return q * mpmath.log(q / p) + (1 - q) * mpmath.log((1 - q) / (1 - p)) - budget

    return mpmath.findroot(excess, (q + 1e-12, 1 - 1e-12), solver="anderson", maxsteps=500)


def test_the_bound_is_the_theorem_applied_to_what_the_certificate_reports():
    (x, y), candidates = blobs(5000), 3
    certificate = certify(mirror(), x, y, delta=0.01, candidates=candidates)
    details = dict(certificate.details)
    indices = [round(4 * math.log2(sigma)) for sigma in numbers(certificate, "weight noise")]
    kl = sum(2 / (2 * 2 ** (index / 2)) for index in indices)  # each matrix has ‖W‖² = 2
    cost = sum(math.log(1.5 * (abs(j) + 1) * (abs(j) + 2)) for j in indices)
    cost += math.log(2**4 * len(BETAS) * 2 * 64 * candidates)
    nats = math.log(candidates / 0.001) / details["Monte Carlo draws"]
    limit = precise_inverse(certificate.empirical, nats)
    gibbs = precise_inverse(limit, (kl + cost + math.log(2 * 5000**0.5 / 0.009)) / 5000)
    assert certificate.complexity == pytest.approx(kl + cost)
    assert certificate.bound == pytest.approx(float(gibbs) / (1 - details["beta"]), rel=1e-8)
    assert gaussian_tail(2.0) < certificate.bound < 0.4
    json.dumps(certificate.to_dict(), allow_nan=False)


def test_a_pre_activation_of_zero_stops_theorem_r_and_not_theorem_v():
    x, y = blobs(20_000, gap=3.0)
    model = sequential([torch.cat([MIRROR, torch.zeros(1, 2)]), torch.eye(2, 3)])
    init = sequential([torch.zeros(3, 2), torch.zeros(2, 3)])
    assert nb.certify_resilience(model, x, y, init=init).vacuous
    assert certify(model, x, y, init=init).bound < 0.15


def test_no_init_is_a_centre_of_zero_and_the_seed_decides_the_draws():
    x, y = blobs(1000)
    zero = sequential([torch.zeros(2, 2).double()] * 2)
    assert certify(mirror(), x, y) == certify(mirror(), x, y, init=zero.state_dict())
    assert certify(mirror(), x, y).empirical != certify(mirror(), x, y, seed=1).empirical


def test_a_layer_at_its_centre_is_fixed_and_the_least_move_makes_it_random():
    x, y = blobs(2000)
    init = mirror(0.0)
    assert numbers(certify(mirror(), x, y, init=init), "weight noise")[1] == 0
    init[3].weight.data[0, 1] = 1e-200
    assert numbers(certify(mirror(), x, y, init=init), "weight noise")[1] > 0


def test_a_bias_that_moved_is_paid_for():
    x, y = blobs(2000)
    model = sequential([MIRROR], [torch.tensor([-3.0, 3.0])])
    certificate = certify(model, x + np.array([3, 0]), y)
    (sigma,), (of_bias,) = (numbers(certificate, f"{kind} noise") for kind in ("weight", "bias"))
    expected = 2 / (2 * sigma**2) + 18 / (2 * of_bias**2)
    assert dict(certificate.details)["KL"] == pytest.approx(expected, rel=0.02)
    assert certificate.bound < 0.5


def test_one_logit_is_two_rows():
    x, y = blobs(2000)
    one, two = sequential([torch.tensor([[-2.0, 0.0]])]), sequential([MIRROR])
    assert certify(one, x, 2 * y - 1) == certify(two, x, y)


@pytest.mark.slow
@pytest.mark.parametrize("scale", [2.0**-100, 2.0**100])
def test_the_scale_of_the_weights_or_inputs_costs_only_its_place_on_the_grid(scale):
    x, y = blobs(5000)
    plain = certify(mirror(), x, y).bound
    assert certify(mirror(), scale * x, y).bound == pytest.approx(plain, abs=0.01)
    assert certify(mirror(scale), x, y).bound == pytest.approx(plain, abs=0.03)


@pytest.mark.parametrize("scale", [0.0, 1e-300, 1e-170, 1e170, 1e300])
def test_extreme_weights_never_give_a_false_bound(scale):
    x, y = blobs(500, gap=0.0)
    assert certify(mirror(scale), x, y).bound >= 0.5


@pytest.mark.parametrize("noise", [1.0, 3.0])
def test_the_noisy_risk_is_covered(noise):
    x, y = blobs(10_000, gap=3.0)
    certificate = certify(sequential([MIRROR]), x, y, noise=noise)
    risk = gaussian_tail(3 / math.hypot(1, noise))
    assert certificate.noise == noise
    assert risk < certificate.bound < 2 * risk + 0.06


def test_groups_count_once_and_weigh_alike():
    x, y = blobs(1000, gap=50.0)
    copies = np.where(np.arange(1000) < 100, 30, 1)
    y[:100] = 1 - y[:100]  # a tenth of the groups are wrong, and three quarters of the rows
    rows = np.random.default_rng(0).permutation(np.repeat(np.arange(1000), copies))
    certificate = certify(sequential([MIRROR]), x[rows], y[rows], groups=rows)
    assert certificate.sample_size == 1000
    assert certificate.empirical == pytest.approx(0.1, abs=0.03)


def test_every_row_of_a_group_is_drawn():
    x, y = blobs(2000, gap=50.0)
    y[1::2] = 1 - y[1::2]
    y[1000:] = x[1000:, 0] < 0
    certificate = certify(sequential([MIRROR]), x, y, groups=np.arange(2000) // 2)
    assert certificate.empirical == pytest.approx(0.25, abs=0.03)


def test_the_count_has_draws_of_its_own_and_as_many_as_it_reports(monkeypatch):
    calls, real = [], clouds.verified_losses

    def spy(layers, entrance, generator):
        calls.append((generator.initial_seed(), len(entrance)))
        return real(layers, entrance, generator)

    monkeypatch.setattr(clouds, "verified_losses", spy)
    for effort, noise in ((1e-3, 0.0), (1e-3, 0.1), (1e-6, 0.0)):
        calls.clear()
        certificate = certify(mirror(), *blobs(500), effort=effort, noise=noise)
        searched = {seed for seed, _ in calls if abs(seed - calls[0][0]) < 10**4}
        counted = {seed: size for seed, size in calls if seed not in searched}
        assert sum(counted.values()) == dict(certificate.details)["Monte Carlo draws"]


def test_fewer_draws_than_examples_come_from_the_whole_sample_and_are_paid_for():
    x, y = blobs(20_000, gap=50.0)
    y[-4000:] = 1 - y[-4000:]
    few, many = (certify(sequential([MIRROR]), x, y, effort=effort) for effort in (2e-6, 1e-3))
    draws = dict(few.details)["Monte Carlo draws"]
    assert draws < 1000
    assert within_chance(round((1 - few.empirical) * draws), draws, 0.8)
    assert few.bound > many.bound > 0.2


def test_a_vacuous_certificate_still_has_a_useful_loss():
    x, y = blobs(30, gap=5.0)
    generator = torch.Generator().manual_seed(0)
    spare = torch.randn(200, 2, generator=generator)
    model = sequential([torch.cat([MIRROR, spare]), torch.eye(2, 202)])
    certificate = certify(model, x, y)
    assert certificate.vacuous
    assert certificate.empirical < 0.4


def test_a_sparse_fixed_layer_gives_what_a_dense_one_does(monkeypatch):
    x, y = blobs(300)
    front = [torch.cat([MIRROR, torch.zeros(298, 2)]), torch.eye(300)]
    model = sequential([*front, torch.eye(2, 300)])
    init = sequential([*front, torch.zeros(2, 300)])
    sparse = certify(model, x, y, init=init, frozen=True)
    monkeypatch.setattr(clouds, "_SPARSE_BELOW", 0)
    assert certify(model, x, y, init=init, frozen=True) == sparse


@pytest.mark.slow
def test_the_batch_keeps_within_the_memory_that_it_was_given():
    widths, memory = [3, 200, 200, 200, 200, 2], 90 * 10**6
    generator = torch.Generator().manual_seed(0)
    weights = [torch.randn(b, a, generator=generator).double() for a, b in pairwise(widths)]
    network, x = ReluNetwork(tuple(weights)), np.random.default_rng(0).normal(size=(12, 3))
    cloud = Cloud(network, None, memory=memory)
    layers = cloud.noisy_layers(verified.ListEntry((0,) * 5, (None,) * 5, 0.1))  # all may switch
    ((_, entrance),) = cloud.entrances(
        x, np.zeros(12, int), np.arange(12), noise=0, generator=generator
    )
    with torch.profiler.profile(profile_memory=True) as profile:
        cloud.losses(layers, entrance, generator)
    events = sorted(profile.events(), key=lambda event: event.time_range.start)
    peak = np.cumsum([event.self_cpu_memory_usage for event in events]).max()
    assert 10**6 < peak < memory - 64 * 2**20
    with pytest.raises(ValueError, match="raise it with memory="):
        nb.certify_verified(network, x, np.arange(12) % 2, memory=10**6)


def test_the_model_and_the_global_generator_are_left_alone_in_any_mode():
    (x, y), model = blobs(200), nn.Sequential(nn.Linear(2, 3), nn.ReLU(), nn.Linear(3, 2))
    before, state = copy.deepcopy(model.state_dict()), torch.get_rng_state()
    with torch.inference_mode():
        inside = certify(model, x, y)
    assert inside == certify(model, x, y)
    assert torch.equal(state, torch.get_rng_state())
    torch.testing.assert_close(model.state_dict(), before)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"effort": 0}, "effort must be"),
        ({"noise": -1}, "noise must be"),
        ({"delta": 1}, "delta must be"),
        ({"candidates": 0}, "candidates must be"),
        ({"device": "cuda:99"}, "not available"),
        ({"init": mirror()}, "init has the weights of the trained model"),
        ({"classes": ["a", "b", "c"]}, "labels do not fit"),
    ],
)
def test_bad_settings_are_refused_by_name(settings, message):
    with pytest.raises(ValueError, match=message):
        certify(mirror(), *blobs(50), **settings)


def test_other_models_and_inputs_are_refused():
    x, y = blobs(50)
    with pytest.raises(ValueError, match="not a ReLU MLP"):
        certify(nn.Sequential(nn.Linear(2, 2), nn.Tanh(), nn.Linear(2, 2)), x, y)
    with pytest.raises(ValueError, match="takes 3 features"):
        certify(ReluNetwork((torch.ones(2, 3).double(),)), x, y)


def pocket_world(rng, m=300):
    """A network that is wrong at every input, though almost every network near it is right."""
    model = sequential(
        [torch.ones(1, 1), torch.tensor([[1.0], [-1.0]]), torch.tensor([[1.0, 1.0], [0.0, 0.0]])],
        [torch.zeros(1), torch.tensor([-1.0, 1.0]), torch.tensor([0.0, 1e-5])],
    )
    init = copy.deepcopy(model)
    init[1].weight.data += 0.01
    x = 1 + 1e-6 * rng.uniform(-1, 1, size=(m, 1))
    seed = int(rng.integers(2**31))
    return certify(model, x, np.zeros(m, int), init=init, init_saw="nothing", seed=seed).bound - 1


@pytest.mark.slow
def test_the_bound_covers_a_pocket_and_a_variant_without_injections_does_not(monkeypatch):
    def trial(rng):
        with monkeypatch.context() as patch:
            patch.setattr(clouds, "radii", lambda widths, *_: [0.0] * len(widths))
            broken = pocket_world(rng)
        return {"Theorem V": pocket_world(rng), "no injections": broken}

    assert coverage_summary(simulate_slacks(trial, 12), 0.05)["false"].tolist() == [0, 12]


@pytest.mark.slow
def test_the_bound_covers_a_memoriser_and_a_centre_that_saw_the_sample_does_not():
    def trial(rng, kinds=2000, m=400):
        x, y = np.eye(kinds)[rng.integers(kinds, size=m)], rng.integers(2, size=m)
        votes = torch.tensor(np.eye(2)[y].T @ x)
        model, leaked = (sequential([size * votes, torch.eye(2).double()]) for size in (1, 0.999))
        centres = {"Theorem V": None, "leaked": leaked}
        return {
            name: certify(
                model, x, y, init=init, init_saw="nothing", repeats="chance", effort=2e-4
            ).bound
            - 0.5
            for name, init in centres.items()
        }

    summary = coverage_summary(simulate_slacks(trial, 8), 0.05)
    assert summary["covers"].tolist() == [True, False]


@pytest.mark.slow
@pytest.mark.usefixtures("cuda")
def test_cuda_agrees_with_the_cpu():
    x, y = blobs(5000)
    model, init = nb.train_verified(x, y, steps=200, device="cuda")
    bounds = [certify(model, x, y, init=init, device=name).bound for name in ("cpu", "cuda")]
    assert bounds[1] == pytest.approx(bounds[0], abs=0.03)


def test_a_frame_with_named_classes_needs_no_further_argument():
    x, y = blobs(2000)
    frame, names = pd.DataFrame(x, columns=["a", "b"]), np.array(["up", "down"])[y]
    model, init = nb.train_verified(frame, names, widths=(), steps=60)
    assert model.classes_ == ("down", "up")
    certificate = certify(model, frame[["b", "a"]], names, init=init)
    assert certificate == certify(model, frame, names, init=init)
    assert certificate.bound < 0.25


@pytest.mark.parametrize("saved_as", [torch.float64, torch.float16])
def test_an_init_that_keeps_a_fitted_layer_is_refused(saved_as):
    rng = np.random.default_rng(0)
    x, coin_tosses = rng.normal(size=(100, 200)), rng.integers(2, size=100)
    memorised = np.linalg.lstsq(x, 2.0 * coin_tosses - 1)[0]
    body = torch.tensor(np.array([-memorised, memorised]))
    model = sequential([body, torch.eye(2).double()])
    init = sequential([body.to(saved_as).double().clone(), torch.zeros(2, 2).double()])
    with pytest.raises(ValueError, match=r"own weights in layer 1.*frozen=True"):
        certify(model, x, coin_tosses, init=init)
    vouched = certify(model, x, coin_tosses, init=init, frozen=True)
    assert "the weights of layer 1 were never fitted to the sample" in vouched.assumptions


@pytest.mark.slow
def test_a_fitted_layer_is_refused_even_among_the_edge_layers():
    rng = np.random.default_rng(0)
    x, y = rng.random((50, 8, 8)), np.arange(50) % 2
    model, init = nb.train_verified(x, y, steps=1)
    with torch.no_grad():
        for network in (model, init):
            network[1].weight[0] = torch.tensor(x[0].ravel())
    with pytest.raises(ValueError, match=r"own weights in layer 1\. "):
        certify(model, x, y, init=init)
