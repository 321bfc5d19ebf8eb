import math
from itertools import pairwise

import numpy as np
import pytest
import torch
from torch import nn

import noisebounds as nb
from noisebounds.networks.relu import ReluNetwork, sequential
from noisebounds.norms import eigenvalues, jacobians
from noisebounds.norms import measure as measure_module
from noisebounds.norms.extremes import Extremes
from noisebounds.norms.measure import measure_from


def random_case(widths, m=60, seed=0):
    rng = np.random.default_rng(seed)
    weights = [torch.tensor(rng.normal(size=(b, a)) / a**0.5) for a, b in pairwise(widths)]
    return weights, rng.normal(size=(m, widths[0]))


def brute_force(weights, x):
    values, masks = torch.tensor(x), []
    for weight in weights[:-1]:
        values = (values @ weight.T).relu()
        masks.append(values > 0)
    rows, spectra = {}, {}
    for k in range(1, len(weights)):
        jacobians = torch.eye(len(weights[k - 1]), dtype=torch.float64)
        for d in range(k + 1, len(weights) + 1):
            jacobians = (weights[d - 1] * masks[d - 2][:, None]) @ jacobians
            size = float(jacobians.abs().max()) or 1.0
            rows[d, k] = size * float((jacobians / size).norm(dim=2).max())
            spectra[d, k] = size * float(torch.linalg.matrix_norm(jacobians / size, 2).max())
    return rows, spectra


def assert_exact(weights, x, tolerance=1e-9, **options):
    norms = nb.measure(ReluNetwork(tuple(weights)), x, **options)
    rows, spectra = brute_force(weights, x)
    assert norms.jacobian_row == pytest.approx(rows, rel=tolerance, abs=0)
    assert norms.jacobian_spectral == pytest.approx(spectra, rel=tolerance, abs=0)


@pytest.fixture(params=["one batch", "many batches and stages"])
def batching(request, monkeypatch):
    if request.param != "one batch":
        monkeypatch.setattr(measure_module, "_BATCH_VALUES", {"cpu": 4000, "cuda": 4000})
        monkeypatch.setattr(measure_module, "_LONGEST_STAGE", 25)


def test_agrees_with_autograd_on_a_model_with_biases():
    weights, x = random_case([5, 7, 4, 6, 3], m=12)
    biases = [weight[:, 0].flip(0) for weight in weights]
    norms = nb.measure(sequential(weights, biases), x)

    def upwards(values, k, d):
        for layer in range(k, d):
            values = weights[layer] @ (values.relu() if layer else values) + biases[layer]
        return values

    g = {d: torch.stack([upwards(row, 0, d) for row in torch.tensor(x)]) for d in (1, 2, 3)}
    for (d, k), spectral in norms.jacobian_spectral.items():
        jacobian = torch.autograd.functional.jacobian
        exact = torch.stack([jacobian(lambda v, k=k, d=d: upwards(v, k, d), row) for row in g[k]])
        assert spectral == pytest.approx(float(torch.linalg.matrix_norm(exact, 2).max()), rel=1e-9)
        assert norms.jacobian_row[d, k] == pytest.approx(float(exact.norm(dim=2).max()), rel=1e-9)
    assert len(norms.jacobian_spectral) == 6
    assert norms.activation[0] == pytest.approx(np.linalg.norm(x, axis=1).max())
    for d, values in g.items():
        ranked = values.abs().sort().values.numpy()
        assert norms.activation_per_input[d] == pytest.approx(values.relu().norm(dim=1).numpy())
        assert norms.preactivation[d] == pytest.approx(ranked.min())
        assert norms.median_preactivation_per_input[d] == pytest.approx(
            ranked[:, len(ranked.T) // 2]
        )
    for d, weight in enumerate(weights, 1):
        assert norms.weight_spectral[d] == pytest.approx(np.linalg.norm(weight, 2))
        assert norms.weight_frobenius[d] == pytest.approx(np.linalg.norm(weight))
        assert norms.weight_row[d] == pytest.approx(np.linalg.norm(weight, axis=1).max())


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(8))
def test_random_shapes(seed, device, batching):
    rng = np.random.default_rng(seed)
    widths = rng.integers(1, 30, size=rng.integers(3, 9)).tolist()
    assert_exact(*random_case(widths, m=90, seed=seed), device=device)


@pytest.mark.slow
def test_wide_layers(device):
    assert_exact(*random_case([20, 300, 280, 310, 10], m=14), device=device)


@pytest.mark.slow
@pytest.mark.parametrize("scale", [1e-30, 1e-4, 1e4, 1e30])
def test_tiny_and_huge_weights(scale, device):
    weights, x = random_case([6, *[12] * 7, 3])
    assert_exact([scale * weight for weight in weights], x, device=device)
    plain, scaled = (nb.measure(sequential([s * w for w in weights]), x) for s in (1, scale))
    assert scaled.activation[7] == pytest.approx(scale**7 * plain.activation[7], rel=1e-9, abs=0)


def dead_layer(weights, x):
    weights[2] = -weights[2].abs()


def zero_layer(weights, x):
    weights[2] = 0 * weights[2]


def repeated_inputs(weights, x):
    x[:] = x[np.arange(len(x)) % 3]


def orthogonal_layers(weights, x):
    weights[1:-1] = [torch.linalg.qr(weight).Q for weight in weights[1:-1]]


def near_ties(weights, x):
    weights[1] = torch.diag(1 + 1e-8 * torch.arange(16.0).double() ** 2)


def dead_unit_with_huge_weights(weights, x):
    weights[1][0] = 0
    weights[2][:, 0] = 1e30


def units_of_many_scales(weights, x):
    scales = torch.logspace(-12, 12, 16, dtype=torch.float64)
    weights[1], weights[2] = scales[:, None] * weights[1], weights[2] / scales


def cancelling_weights(weights, x):
    weights[1][8:] = weights[1][:8]
    weights[2] += 1e7 * torch.cat([weights[3][:, :8], -weights[3][:, :8]], dim=1)


@pytest.mark.slow
@pytest.mark.parametrize(
    "spoil",
    [
        dead_layer,
        zero_layer,
        repeated_inputs,
        orthogonal_layers,
        near_ties,
        dead_unit_with_huge_weights,
        units_of_many_scales,
        cancelling_weights,
    ],
)
def test_awkward_networks(spoil, device, batching):
    weights, x = random_case([6, 16, 16, 16, 16, 3], m=120)
    spoil(weights, x)
    assert_exact(weights, x, 1e-7 if spoil is cancelling_weights else 1e-9, device=device)


@pytest.mark.slow
def test_a_very_deep_network_does_not_underflow():
    assert_exact(*random_case([4, *[10] * 70, 2], m=6, seed=3))


def test_the_callers_precision_settings_change_nothing_and_are_kept(device):
    weights, x = random_case([10, 64, 64, 64, 5], m=200)
    model = sequential([weight.float() for weight in weights]).to(device)
    expected = nb.measure(model, x)
    torch.set_float32_matmul_precision("medium")
    try:
        with torch.autocast(device, torch.bfloat16):
            norms = nb.measure(model, x)
        assert torch.get_float32_matmul_precision() == "medium"
    finally:
        torch.set_float32_matmul_precision("highest")
    assert norms.jacobian_spectral == expected.jacobian_spectral
    assert norms.preactivation == expected.preactivation


def test_a_preactivation_that_float32_rounds_to_zero_is_kept():
    model = sequential([torch.tensor([[1.0, 2.0**-30, -1.0]]), torch.ones(2, 1)])
    assert nb.measure(model, np.ones((1, 3), np.float32)).preactivation[1] == 2.0**-30


def test_without_spectral_norms_no_eigenvalue_of_a_jacobian_is_sought(monkeypatch):
    weights, x = random_case([6, 16, 16, 16, 3])
    monkeypatch.delattr("noisebounds.norms.jacobians.Jacobians.grams")
    norms = nb.measure(sequential(weights), x, spectral=False)
    assert norms.jacobian_spectral == {}
    assert norms.jacobian_row == pytest.approx(brute_force(weights, x)[0])


def test_an_interrupted_search_resumes(monkeypatch):
    monkeypatch.setattr(measure_module, "_BATCH_VALUES", {"cpu": 2560})
    monkeypatch.setattr(measure_module, "_LONGEST_STAGE", 20)
    weights, x = random_case([6, 16, 16, 16, 3])
    network, extremes, searched = ReluNetwork(tuple(weights)), Extremes(), []

    def stop_after_one_stage():
        if extremes.done:
            raise TimeoutError

    with pytest.raises(TimeoutError):
        measure_from(extremes, network, x, spectral=True, before_stage=stop_after_one_stage)
    norms = measure_from(extremes, network, x, spectral=True, on_progress=searched.append)
    assert sum(searched) == pytest.approx(40)
    assert norms.jacobian_spectral == pytest.approx(brute_force(weights, x)[1])


@pytest.mark.parametrize(
    ("x", "options", "message"),
    [
        (np.full((3, 6), math.nan), {}, "row 0"),
        (np.ones((0, 6)), {}, "too few"),
        (np.ones((3, 5)), {}, "5"),
        (np.ones((3, 6)), {"memory": 1000}, "memory="),
        (np.ones((3, 6)), {"device": "cuda:99"}, "not available"),
        (np.full((3, 6), 1e308), {}, "overflow"),
    ],
)
def test_bad_input_is_refused(x, options, message):
    model = sequential([torch.ones(16, 6).double(), torch.ones(3, 16).double()])
    with pytest.raises(ValueError, match=message):
        nb.measure(model, x, **options)


def test_a_linear_model_has_no_jacobians():
    norms = nb.measure(nn.Sequential(nn.Linear(3, 2, bias=False)), np.eye(3))
    assert (norms.activation, norms.jacobian_row) == ({0: 1.0}, {})


@pytest.mark.slow
@pytest.mark.parametrize("rank", [2, 12])
@pytest.mark.parametrize("cancelling", [False, True])
def test_a_wide_layer_before_a_narrow_one(rank, cancelling, device, batching, monkeypatch):
    weights, x = random_case([9, 150, 12, 90, 14, 40, 3])
    weights[1] = weights[1][:, :rank] @ weights[1][:rank]
    if cancelling:  # twin units, whose large contributions nearly cancel
        weights[1][6:] = weights[1][:6]
        weights[2][:, 6:] = 1e-5 * weights[2][:, 6:] - weights[2][:, :6]
    shortened, compressed = [], jacobians._compressed

    def watched(tall):
        shortened.append((square := compressed(tall)).shape[1] < tall.shape[1])
        return square

    monkeypatch.setattr(jacobians, "_compressed", watched)
    assert_exact(weights, x, device=device)
    assert any(shortened)


@pytest.mark.slow
@pytest.mark.parametrize("threads", [1, 3, 8])
def test_any_number_of_threads_is_exact_and_repeats(threads, batching):
    weights, x = random_case([6, 30, 50, 20, 30, 3], m=101)
    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        assert_exact(weights, x)
        assert_exact(weights, x[:2])
        first, second = (nb.measure(ReluNetwork(tuple(weights)), x) for _ in range(2))
        assert first.jacobian_spectral == second.jacobian_spectral
        assert torch.get_num_threads() == threads
    finally:
        torch.set_num_threads(before)


@pytest.mark.parametrize("kernel", ["NumPy's", "changed", "gone"])
def test_cholesky_clears_exactly_the_matrices_below_the_level(kernel, monkeypatch):
    if kernel != "NumPy's":
        never_fails = lambda matrices: (matrices, torch.zeros(len(matrices), dtype=bool))  # noqa: E731
        monkeypatch.setattr(eigenvalues, "_by_numpy", never_fails if kernel == "changed" else None)
    roots = torch.randn(200, 70, 90, generator=torch.Generator().manual_seed(0))
    grams = roots @ roots.mT
    largest = torch.linalg.eigvalsh(grams.double())[:, -1]
    level = float(largest.sort().values[99:101].mean())
    eigenvalues._numpy_factorises.cache_clear()
    try:
        assert eigenvalues._numpy_factorises() == (kernel == "NumPy's")
        assert torch.equal(eigenvalues.exceeding(grams, level), (largest > level).nonzero()[:, 0])
    finally:
        eigenvalues._numpy_factorises.cache_clear()
