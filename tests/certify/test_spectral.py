import copy
import json
import math

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.stats import norm
from torch import nn

import noisebounds as nb
from noisebounds.experiments.coverage import coverage_summary, simulate_slacks
from noisebounds.networks.relu import initial_weights, sequential
from noisebounds.records.spectrum import Spectrum
from noisebounds.theory.spectral import margin_drift, spectral_bound

pytestmark = pytest.mark.filterwarnings("error")

# The logits are |x_1| and |x_2|, and the points lie near the four ends of the axes.
WEIGHTS = [
    torch.tensor([[1.0, 0], [-1, 0], [0, 1], [0, -1]], dtype=torch.float64),
    torch.tensor([[1.0, 1, 0, 0], [0, 0, 1, 1]], dtype=torch.float64),
]
BIASES = [torch.tensor(b, dtype=torch.float64) for b in ([0.02, -0.01, 0, 0.03], [0.01, -0.02])]
M = 50_000
_rng = np.random.default_rng(0)
_ends = _rng.integers(4, size=M)
_angles = _ends * np.pi / 2 + _rng.uniform(-0.05, 0.05, M)
X, Y = np.column_stack([np.cos(_angles), np.sin(_angles)]), _ends % 2


def certify(weights=WEIGHTS, x=X, y=Y, **settings):
    return nb.certify_spectral(sequential(weights), x, y, **{"repeats": "chance"} | settings)


def detail(certificate, name):
    return dict(certificate.details)[name]


def test_the_certificate_is_theorem_n_at_the_point_that_it_reports():
    certificate = certify(x=3 * X, noise=0.1, radius=3, delta=0.01)
    radius, tau = detail(certificate, "radius"), detail(certificate, "weight noise")
    margin = detail(certificate, "scaled margin") * radius
    drift = margin_drift(tau, (2, 4, 2), radius=radius)
    gaps = 3 * (abs(X[:, 0]) - abs(X[:, 1])) * (1 - 2 * Y)
    expected = spectral_bound(
        np.mean(gaps <= 2 * margin),
        Spectrum(widths=(2, 4, 2), stable_ranks=(2, 2)),
        M,
        tau=tau,
        threshold=margin - drift,
        weight=math.exp(-detail(certificate, "grid cost")),
        radius=radius,
        noise=0.1,
        delta=0.01,
    )
    assert certificate.bound == pytest.approx(expected, rel=1e-8)
    assert certify(x=3 * X, radius=3, delta=0.01).bound < certificate.bound < 0.5
    assert (certificate.sample_size, certificate.noise, certificate.delta) == (M, 0.1, 0.01)


@pytest.mark.parametrize("scales", [(1e-300, 1e-300), (1e300, 1e300), (1e200, 1e-200)])
def test_the_scale_of_the_layers_changes_nothing(scales):
    scaled = certify([s * w for s, w in zip(scales, WEIGHTS, strict=True)], noise=0.02)
    plain = certify(noise=0.02)
    assert (scaled.bound, scaled.complexity) == pytest.approx((plain.bound, plain.complexity))
    json.dumps(scaled.to_dict(), allow_nan=False)


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_the_units_of_the_inputs_change_nothing(unit):
    scaled = certify(x=unit * X, radius=unit, noise=0.02 * unit)
    assert scaled.bound == pytest.approx(certify(radius=1, noise=0.02).bound)


@pytest.mark.parametrize("noise", [0, 0.02, 5])
def test_candidates_cost_their_logarithm_once(noise):
    one, many = certify(noise=noise), certify(noise=noise, candidates=1000)
    assert many.complexity - one.complexity == pytest.approx(math.log(1000))
    assert many.bound > one.bound or one.vacuous


def test_a_radius_from_the_sample_is_paid_for_and_float32_unit_rows_lie_inside():
    declared, paid = certify(x=X.astype(np.float32), radius=1), certify(x=X.astype(np.float32))
    assert paid.complexity - declared.complexity == pytest.approx(math.log(3))
    assert detail(declared, "points outside the radius") == 0


@pytest.mark.parametrize("radius", [1, None])
def test_inputs_outside_the_radius_count_as_errors(radius):
    x = X.copy()
    x[:250] *= 1e6
    certificate = certify(x=x, radius=radius)
    assert detail(certificate, "points outside the radius") == 250
    assert 250 / M <= certificate.empirical < certificate.bound < 0.5


def test_a_model_with_biases_is_certified_as_its_folded_form():
    first = torch.cat([torch.column_stack([WEIGHTS[0], BIASES[0]]), torch.tensor([[0, 0, 1.0]])])
    folded = certify(
        [first, torch.column_stack([WEIGHTS[1], BIASES[1]])],
        x=np.column_stack([X, np.ones(M)]),
        radius=math.hypot(1 + 1e-6, 1) / (1 + 1e-6),
        noise=0.01,
        repeats="chance",
    )
    biased = nb.certify_spectral(sequential(WEIGHTS, BIASES), X, Y, radius=1, noise=0.01)
    assert biased.bound == pytest.approx(folded.bound)
    assert not biased.vacuous


def test_one_logit_is_certified_as_its_two_halves():
    score = WEIGHTS[1][1:] - WEIGHTS[1][:1]
    one, two = certify([WEIGHTS[0], score]), certify([WEIGHTS[0], torch.cat([-score, score])])
    assert one.bound == pytest.approx(two.bound)
    assert one.bound < 0.2


class WithDropout(nn.Module):
    def __init__(self):
        super().__init__()
        _, self.first, _, self.last = sequential(WEIGHTS).float()
        self.dropout = nn.Dropout(0.9)

    def forward(self, x):
        return self.last(self.dropout(torch.relu(self.first(x.flatten(1))))).log_softmax(dim=1)


def test_a_model_in_training_mode_is_certified_as_deployed_and_left_alone():
    model = WithDropout().train()
    weights, state = copy.deepcopy(model.state_dict()), torch.get_rng_state()
    with torch.autocast("cpu"), torch.inference_mode():
        certificate = nb.certify_spectral(model, torch.tensor(X).view(M, 1, 2), torch.tensor(Y))
    assert certificate.bound == pytest.approx(certify().bound)
    assert all(module.training for module in model.modules())
    assert torch.equal(state, torch.get_rng_state())
    torch.testing.assert_close(model.state_dict(), weights, rtol=0, atol=0)


def test_inputs_and_labels_as_people_have_them():
    frozen = np.broadcast_to(np.asfortranarray(X), X.shape)[::-1]
    for x, y in [(pd.DataFrame(X), pd.Series(Y == 1)), (frozen, 2 * Y[::-1] - 1)]:
        assert certify(x=x, y=y).bound == pytest.approx(certify().bound)


@pytest.mark.parametrize(
    "weights",
    [
        [0 * WEIGHTS[0], WEIGHTS[1]],
        [WEIGHTS[0], torch.ones_like(WEIGHTS[1])],
        [WEIGHTS[0], -WEIGHTS[1]],
    ],
    ids=["a zero layer", "equal logits", "negative margins"],
)
def test_a_useless_network_gets_one(weights):
    certificate = certify(weights, noise=0.1)
    assert (certificate.bound, certificate.empirical) == (1, 1)
    assert detail(certificate, "training error") == 1
    json.dumps(certificate.to_dict(), allow_nan=False)


def test_the_complexity_of_a_vacuous_bound_grows_with_depth_and_stays_finite():
    x, complexities = np.random.default_rng(1).normal(size=(100, 30)), []
    for depth in (2, 6, 20, 400):
        model = sequential(initial_weights([30] * depth + [3], seed=0)).double()
        certificate = nb.certify_spectral(model, x, model(torch.tensor(x)).argmax(1))
        assert certificate.vacuous
        complexities.append(certificate.complexity)
    assert 1e4 < complexities[0] < complexities[1] < complexities[2] < complexities[3] < math.inf


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"noise": -1}, "noise"),
        ({"noise": math.nan}, "noise"),
        ({"delta": 1}, "delta"),
        ({"radius": 0}, "radius"),
        ({"candidates": 0}, "candidates"),
        ({"x": X[:7], "y": Y[:7]}, "too few"),
        ({"x": X + np.inf}, "finite"),
        ({"x": X[:, :1]}, "shape"),
        ({"y": Y + 1}, "labels"),
        ({"y": Y[1:]}, "labels"),
        ({"weights": [WEIGHTS[0], WEIGHTS[1] / 0]}, "NaN|finite"),
    ],
)
def test_bad_input_is_refused_by_name(settings, message):
    with pytest.raises(ValueError, match=message):
        certify(**settings)


@pytest.mark.parametrize("layer", [nn.GELU(), nn.LayerNorm(4)])
def test_another_kind_of_network_is_refused_with_an_alternative(layer):
    model = sequential(WEIGHTS).float()
    model[2] = layer
    with pytest.raises(ValueError, match=f"(?is){type(layer).__name__}.*certify_holdout"):
        nb.certify_spectral(model, X, Y)


def test_it_covers_the_noisy_risk_and_fails_without_its_noise_term():
    noise, flip, m = 0.4, 0.001, 30_000
    risk = flip + (1 - 2 * flip) * norm.sf(1 / noise)

    def trial(rng):
        x = rng.choice([-1.0, 1.0], size=(m, 1))
        y = np.where(rng.random(m) < flip, -x[:, 0], x[:, 0])
        weights = [torch.tensor(y @ x / m).view(1, 1)]
        bound = certify(weights, x, y, noise=noise, repeats="chance").bound
        assert bound < 1
        return {"N": bound - risk, "no η": certify(weights, x, y, repeats="chance").bound - risk}

    summary = coverage_summary(simulate_slacks(trial, 20), 0.05)
    assert summary["covers"].to_dict() == {"N": True, "no η": False}


@pytest.mark.usefixtures("cuda")
def test_cuda_gives_the_same_certificate():
    model = sequential(WEIGHTS, BIASES)
    on_cpu = nb.certify_spectral(model, X, Y, noise=0.01)
    on_gpu = nb.certify_spectral(model.cuda(), torch.tensor(X).cuda(), Y, noise=0.01)
    assert (on_gpu.bound, on_gpu.complexity) == pytest.approx((on_cpu.bound, on_cpu.complexity))
