"""Every public function on CUDA and on MPS. Each device is simulated where the machine lacks it."""

import inspect
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

import noisebounds as nb
from noisebounds.networks.classifier import Classifier
from noisebounds.networks.devices import as_device
from noisebounds.networks.randomness import stream
from noisebounds.networks.relu import initial_weights, sequential

RNG = np.random.default_rng(0)
Y = RNG.integers(2, size=400)
X, FRESH = (RNG.normal(size=(2, 400, 4)) + (2.0 * Y - 1)[:, None]).astype(np.float32)
IMAGES = RNG.normal(size=(400, 8, 8)) + 3 * Y[:, None, None] * (np.arange(8) > 3)
VOTES = torch.tensor([[-1.0] * 4, [1.0] * 4])


def mlp():
    return sequential(
        [VOTES, 2 * torch.eye(2) - 0.5, 3 * torch.eye(2) - 1], [torch.full((2,), 0.1)] * 3
    )


def start():
    return sequential(initial_weights([4, 2, 2, 2], seed=0), [torch.zeros(2)] * 3)


def tensors(device):
    return torch.tensor(X, device=device), torch.tensor(Y, device=device)


def numbers(certificate):
    return [certificate.bound, certificate.empirical]


# Each takes a module, inputs and labels that all lie on one device.
OF_A_MODULE = {
    "measure": lambda model, x, y: nb.measure(model, x).jacobian_spectral,
    "jacobian_norms": lambda model, x, y: nb.jacobian_norms(
        model, x[:8], ["1", "3", "5"]
    ).largest.tolist(),
    "certify_holdout": lambda model, x, y: numbers(
        nb.certify_holdout(model, x_test=x, y_test=y, noise=0.5, groups=torch.arange(400).to(y))
    ),
    "certify_linear": lambda model, x, y: numbers(nb.certify_linear(model[1].weight[1], x, y)),
    "certify_spectral": lambda model, x, y: nb.certify_spectral(model, x, y).complexity,
    "certify_resilience": lambda model, x, y: (
        nb.certify_resilience(
            model, x, y, init=start().to(x.device), init_saw="nothing", margin=1.0
        ).complexity
    ),
    "certify_predictions": lambda model, x, y: numbers(
        nb.certify_predictions(y, model(x).argmax(1))
    ),
    "certify_comparison": lambda model, x, y: (
        nb.certify_comparison(y, model(x).argmax(1), 0 * y).bound
    ),
    "certify_loss": lambda model, x, y: numbers(
        nb.certify_loss(model(x).softmax(1).gather(1, y[:, None])[:, 0], limits=(0, 1))
    ),
}


def test_no_public_function_with_a_model_or_a_device_is_left_out():
    source = Path(__file__).read_text(encoding="utf-8")
    functions = (getattr(nb, name) for name in nb.__all__)
    for function in filter(inspect.isfunction, functions):
        if {"model", "device"} & set(inspect.signature(function).parameters):
            assert f"nb.{function.__name__}(" in source


@pytest.mark.parametrize("name", OF_A_MODULE)
def test_a_module_and_data_on_a_gpu_give_the_cpus_numbers(name, gpu):
    run, model = OF_A_MODULE[name], mlp().to(gpu)
    assert run(model, *tensors(gpu)) == pytest.approx(run(mlp(), *tensors("cpu")), rel=1e-4)
    assert all(parameter.device.type == gpu for parameter in model.parameters())


def test_the_model_and_the_data_may_lie_apart(gpu):
    expected = nb.certify_holdout(mlp(), x_test=X, y_test=Y).bound
    x, y = tensors(gpu)
    loader = DataLoader(TensorDataset(x[:40], y[:40]), batch_size=16)
    assert nb.certify_holdout(mlp(), x_test=x, y_test=y).bound == expected
    assert nb.certify_holdout(mlp().to(gpu), x_test=X.astype(float), y_test=Y).bound == expected
    assert nb.certify_holdout(mlp().to(gpu).forward, x_test=x, y_test=y).bound == expected
    assert nb.certify_holdout(mlp().to(gpu), x_test=loader).bound == (
        nb.certify_holdout(mlp(), x_test=X[:40], y_test=Y[:40]).bound
    )


def test_a_single_output_is_read_on_a_gpu(gpu):
    model = nn.Sequential(sequential([VOTES[1:]]), nn.Sigmoid()).to(gpu)
    logits = Classifier(model, X).logits(X, noise=0.1, generator=stream(0, "test", gpu))
    assert logits.dtype == torch.float64 and np.mean(logits.cpu().argmax(1).numpy() == Y) > 0.9


class Random(nn.Linear):
    def forward(self, x):
        return super().forward(nn.functional.dropout(x, 1e-9))


def test_a_model_that_draws_on_the_gpu_is_refused_and_the_generator_restored(gpu):
    model, before = Random(4, 2).to(gpu), getattr(torch, gpu).get_rng_state()
    with pytest.raises(ValueError, match="draws random numbers"):
        nb.certify_holdout(model, x_test=X, y_test=Y)
    assert torch.equal(before, getattr(torch, gpu).get_rng_state())


@pytest.mark.slow
def test_train_verified_and_its_certificate(gpu):
    model, init = nb.train_verified(X, Y, widths=[4], noise=0.1, steps=30, device=gpu)
    assert all(p.is_cpu for p in (*model.parameters(), *init.parameters()))
    assert nb.certify_holdout(model, x_test=X, y_test=Y).empirical < 0.2
    assert nb.certify_verified(model.to(gpu), X, Y, init=init, noise=0.1, effort=1e-4).bound < 1


@pytest.mark.slow
def test_train_verified_on_images(gpu):
    model, _ = nb.train_verified(IMAGES, Y, steps=100, device=gpu)
    assert nb.certify_holdout(model, x_test=IMAGES, y_test=Y).empirical < 0.2


POSTERIORS = {
    "columns": lambda: {"units_per_class": 1, "prior": "standardised"},
    "learnt prior": lambda: {
        "prior": nb.train_posterior(-FRESH, 1 - Y, units_per_class=1, steps=20)
    },
    "module": lambda: {"model": mlp(), "model_saw": "nothing"},
    "head": lambda: {"model": sequential([0 * VOTES + 1]), "model_saw": "nothing"},
}


@pytest.mark.slow
@pytest.mark.parametrize("kind", POSTERIORS)
def test_a_posterior_is_trained_saved_and_certified(kind, gpu, tmp_path):
    options, (x, y) = POSTERIORS[kind](), tensors(gpu)
    model = options["model"].to(gpu) if "model" in options else None
    posterior = nb.train_posterior(x, y, noise=0.1, steps=30, device=gpu, **options)
    assert posterior.kind == kind or model is None
    posterior.save(tmp_path / "file")
    loaded = nb.Posterior.load(tmp_path / "file", model=model)
    assert loaded.kl == posterior.kl and all(p.is_cpu for p in loaded.centre().parameters())

    options = {"noise": 0.1, "device": gpu}
    network, single = nb.certify_sample(loaded, x, y, **options)
    assert all(parameter.device.type == gpu for parameter in network.parameters())
    through = nb.certify_disagreement(network, loaded, x, y, FRESH[:40], passes=1, **options)
    assert single.bound < 0.5 and through.details["Gibbs bound"] < 0.5


def test_a_wide_posterior_finds_its_basis_on_a_gpu(gpu):
    options = {"units_per_class": 1, "prior": "edges", "steps": 20, "device": gpu}
    posterior = nb.train_posterior(IMAGES[:100], Y[:100], **options)
    basis = posterior.basis
    assert len(basis) > basis.shape[1]
    torch.testing.assert_close(basis.T @ basis, torch.eye(basis.shape[1], dtype=torch.float64))


def test_with_mps_the_float64_results_are_the_cpus_to_the_last_bit(mps):
    posterior = nb.train_posterior(X, Y, units_per_class=1, steps=5, device=mps)
    for run in (
        lambda device: nb.measure(mlp(), X, device=device).jacobian_spectral,
        lambda device: nb.certify_verified(mlp(), X, Y, effort=1e-4, device=device),
        lambda device: nb.certify_gibbs(posterior, X, Y, noise=0.1, passes=2, device=device),
    ):
        assert run(mps) == run("cpu")


def test_mps_refuses_a_float64_network_and_is_never_chosen_unasked(mps):
    with pytest.raises(ValueError, match="float64, which mps does not have; use the device cpu"):
        nb.train_posterior(X, Y, model=mlp().double(), model_saw="nothing", device=mps)
    far = X.astype(float) + 1e6
    posterior = nb.train_posterior(far, Y, units_per_class=1, steps=1, device=mps)
    with pytest.raises(ValueError, match="float64, which mps does not have"):
        nb.certify_sample(posterior, far, Y, device=mps)
    assert as_device("auto").type == "cpu"
