import copy
import weakref
from collections import OrderedDict
from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

import noisebounds as nb
from noisebounds.norms import any_module


@pytest.fixture(autouse=True)
def seeded():
    with torch.random.fork_rng():
        torch.manual_seed(0)
        yield


class Apply(nn.Module):
    """``function(x, *parts)`` as a module."""

    def __init__(self, function, *parts):
        super().__init__()
        self.function, self.parts = function, nn.ModuleList(parts)

    def forward(self, x):
        return self.function(x, *self.parts)


def skip(*layers):
    return Apply(lambda x, branch: x + branch(x), nn.Sequential(*layers))


def names(model):
    return [name for name, _ in model.named_children()]


def mlp():
    return nn.Sequential(nn.Linear(4, 9), nn.Tanh(), nn.Linear(9, 3))


def dense(model, x):
    """The table of a ``Sequential``, from whole Jacobians in float64, one input at a time."""
    model = copy.deepcopy(model).double().eval()
    x, rows = x.double() if x.is_floating_point() else x, {}
    for k, d in combinations(range(len(model)), 2):
        between = model[k + 1 : d + 1]
        norms = []
        for row in x.split(1):
            start = model[: k + 1](row.clone())
            jacobian = torch.autograd.functional.jacobian(lambda h, f=between: f(h.clone()), start)
            norms.append(np.linalg.norm(jacobian.reshape(-1, start.numel()), 2))
        rows[k, d] = [max(norms), np.median(norms)]
    return [
        [*row, np.prod([rows[e, e + 1][0] for e in range(k, d)])] for (k, d), row in rows.items()
    ]


def assert_agrees(found, expected):
    np.testing.assert_allclose(found[["largest", "median", "product"]], expected, rtol=1e-3)


def batch_norm(channels):
    layer = nn.BatchNorm2d(channels)
    layer.running_var.uniform_(0.3, 3), layer.running_mean.normal_()
    return layer


def convolutional(width):
    conv = partial(nn.Conv2d, width, width, 3, padding=1)
    return nn.Sequential(
        nn.Conv2d(1, width, 3, padding=1),
        nn.Sequential(nn.ReLU(inplace=True), conv(), batch_norm(width), nn.MaxPool2d(2)),
        skip(conv(), nn.GroupNorm(1, width), nn.SiLU(), nn.Dropout(), conv(groups=width)),
        nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(width, 3)),
    ), torch.randn(5, 1, 6, 6)


def attention(width):
    layer = partial(nn.TransformerEncoderLayer, 2 * width, 2, 8, batch_first=True)
    model = nn.Sequential(nn.Embedding(20, 2 * width), layer(), layer(norm_first=True))
    return model, torch.randint(20, (4, 3))


def sequence_first(width):
    model = nn.Sequential(
        Apply(lambda x: x.transpose(0, 1)),
        nn.TransformerEncoderLayer(2 * width, 2, 8),
        Apply(lambda x: x.transpose(0, 1).flatten(0, 1)),
    )
    return model, torch.randn(4, 3, 2 * width)


def recurrent(width):
    cells = [cell(width, width, batch_first=True) for cell in (nn.LSTM, nn.GRU)]
    layers = [Apply(lambda x, cell: cell(x)[0], cell) for cell in cells]
    return nn.Sequential(nn.Identity(), *layers), torch.randn(4, 3, width)


def without_a_second_derivative(width):
    model = nn.Sequential(nn.Linear(3, width), nn.Hardsigmoid(), nn.Linear(width, 4))
    return model, 5 * torch.randn(4, 3)


@pytest.mark.slow
@pytest.mark.parametrize("width", [2, 5])
@pytest.mark.parametrize(
    "make", [convolutional, attention, sequence_first, recurrent, without_a_second_derivative]
)
def test_every_column_agrees_with_dense_autograd(make, width):
    model, x = make(width)
    found = nb.jacobian_norms(model, x, layers=names(model), batch_size=3)
    assert list(found) == ["source", "target", "largest", "median", "product"]
    assert list(zip(found.source, found.target, strict=True)) == [*combinations(names(model), 2)]
    assert_agrees(found, dense(model, x))


@pytest.mark.parametrize("seed", range(4))
def test_an_mlp_agrees_with_measure(seed):
    widths = np.random.default_rng(seed).integers(3, 60, size=5).tolist()
    layers = [m for k in range(4) for m in (nn.Linear(*widths[k : k + 2]), nn.ReLU(inplace=True))]
    model, x = nn.Sequential(*layers[:-1]), torch.randn(40, widths[0])
    exact = nb.measure(model, x).jacobian_spectral
    found = nb.jacobian_norms(model, x, ["0", "2", "4", "6"])
    expected = [exact[d, k] for k, d in combinations(range(1, 5), 2)]
    np.testing.assert_allclose(found["largest"], expected, rtol=1e-3)


def test_a_circular_convolution_has_the_norm_of_its_fourier_transform():
    """At 16,384 values a side, the dense Jacobian would take a gigabyte."""
    conv = nn.Conv2d(4, 4, 3, padding=1, padding_mode="circular")
    symbols = np.fft.fft2(conv.weight.detach().numpy(), (64, 64)).transpose(2, 3, 0, 1)
    model = nn.Sequential(nn.Identity(), conv)
    found = nb.jacobian_norms(model, torch.randn(1, 4, 64, 64), ["0", "1"])
    assert found["largest"][0] == pytest.approx(np.linalg.norm(symbols, 2, (2, 3)).max(), rel=1e-3)


def test_a_skip_that_bypasses_a_named_layer_can_exceed_the_product():
    model = nn.Sequential(nn.Identity(), skip(nn.Identity(), Apply(lambda x: x / 4)))
    found = nb.jacobian_norms(model, torch.randn(3, 2), ["0", "1.parts.0.0", "1"])
    assert_agrees(found, [[1, 1, 1], [1.25, 1.25, 0.25], [0.25, 0.25, 0.25]])


def test_a_layer_that_is_off_has_norm_zero():
    model = nn.Sequential(nn.Identity(), nn.ReLU())
    assert_agrees(
        nb.jacobian_norms(model, [[-1.0, -2], [-3, -1], [1, -1]], ["0", "1"]), [[1, 0, 1]]
    )


def test_a_saturated_softmax_is_measured_although_rounding_spoils_its_tiny_jacobians():
    model = nn.Sequential(nn.Identity(), nn.Softmax(1))
    x = torch.linspace(0, 40, 21)[:, None] * torch.tensor([1, 0.1, 0])
    found = nb.jacobian_norms(model, x, ["0", "1"], batch_size=1)
    np.testing.assert_allclose(found[["largest", "median", "product"]], dense(model, x), 1e-3, 1e-6)


def test_pairs_keeps_those_rows_and_the_single_steps():
    model, x = convolutional(2)
    found = nb.jacobian_norms(model, x, names(model), pairs=[("0", "3")])
    assert list(found.source + found.target) == ["01", "03", "12", "23"]
    assert_agrees(found, np.array(dense(model, x))[[0, 2, 3, 5]])


@pytest.mark.parametrize(
    "form",
    [
        lambda x: x.double().numpy(),
        lambda x: x.tolist(),
        lambda x: x.reshape(-1, 2, 2),
        lambda x: x.clone().requires_grad_(),
        lambda x: pd.DataFrame(x.numpy()),
        lambda x: DataLoader(TensorDataset(x, torch.zeros(len(x))), 4, shuffle=True),
        lambda x: {"input": x.double().numpy()},
    ],
)
def test_inputs_may_come_in_any_usual_form(form):
    model, x = mlp(), torch.randn(7, 4)
    assert_agrees(nb.jacobian_norms(model, form(x), names(model)), dense(model, x))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float64])
def test_weights_may_have_any_precision(dtype):
    model, x = mlp().to(dtype), torch.randn(7, 4)
    assert_agrees(nb.jacobian_norms(model, x, names(model)), dense(model, x))
    assert model[0].weight.dtype == dtype


@pytest.mark.parametrize(
    "mode", [torch.no_grad, torch.inference_mode, partial(torch.autocast, "cpu")]
)
def test_the_callers_mode_makes_no_difference(mode):
    model, x = mlp(), torch.randn(7, 4)
    with mode():
        found = nb.jacobian_norms(model, x, names(model))
    assert_agrees(found, dense(model, x))


@pytest.mark.slow
def test_a_hugging_face_encoder_takes_token_ids_with_their_mask():
    transformers = pytest.importorskip("transformers")
    sizes = {"hidden_size": 8, "num_attention_heads": 2, "intermediate_size": 8}
    config = transformers.BertConfig(
        vocab_size=9, num_hidden_layers=2, initializer_range=0.5, **sizes
    )
    model, ids = transformers.BertModel(config).eval(), torch.randint(9, (3, 4))
    mask = torch.tensor([[1, 1, 1, 1], [1, 1, 0, 0], [1, 1, 1, 0]])
    x = transformers.BatchEncoding({"input_ids": ids, "attention_mask": mask})
    found = nb.jacobian_norms(model, x, ["embeddings", "encoder"])

    def encode(states, row):
        with model.embeddings.register_forward_hook(lambda *_: states):
            return model(ids[[row]], attention_mask=mask[[row]]).last_hidden_state

    jacobians = [
        torch.autograd.functional.jacobian(partial(encode, row=row), model.embeddings(ids[[row]]))
        for row in range(3)
    ]
    norms = [np.linalg.norm(jacobian.reshape(32, 32), 2) for jacobian in jacobians]
    assert_agrees(found, [[max(norms), np.median(norms), max(norms)]])


def test_the_model_the_inputs_and_torchs_settings_are_left_as_they_were():
    model, x = convolutional(2)
    model.insert(0, nn.ReLU(inplace=True))
    before, inputs, random = copy.deepcopy(model.state_dict()), x.clone(), torch.get_rng_state()
    first, second = (nb.jacobian_norms(model, x, ["1", "4"]) for _ in range(2))
    assert first.equals(second) and torch.equal(x, inputs)
    assert all(torch.equal(value, before[name]) for name, value in model.state_dict().items())
    assert all(module.training and not module._forward_hooks for module in model.modules())
    assert all(weight.requires_grad and weight.grad is None for weight in model.parameters())
    assert torch.equal(torch.get_rng_state(), random)
    assert torch.backends.mha.get_fastpath_enabled() and torch.backends.cuda.flash_sdp_enabled()


def test_only_one_batch_is_held_at_a_time():
    alive, held = weakref.WeakSet(), []

    class Saved:
        def __init__(self, tensor):
            self.tensor = tensor.detach()
            alive.add(self)
            held.append(sum(saved.tensor.numel() for saved in alive))

    def peak(count):
        held.clear()
        with torch.autograd.graph.saved_tensors_hooks(Saved, lambda saved: saved.tensor):
            nb.jacobian_norms(mlp(), torch.randn(count, 4), ["0", "2"], batch_size=20)
        return max(held)

    assert peak(10) < peak(20) == peak(100)


def test_progress_reaches_its_total(monkeypatch, capsys):
    bar = any_module.tqdm
    at_once = {"delay": 0, "mininterval": 0, "miniters": 1}
    monkeypatch.setattr(any_module, "tqdm", lambda **options: bar(**options | at_once))
    nb.jacobian_norms(mlp(), torch.randn(4, 4), ["0", "1", "2"], batch_size=2)
    shown = capsys.readouterr().err
    assert "Jacobians  50%" in shown and "Jacobians 100%" in shown


def test_an_iteration_that_has_not_converged_is_named():
    model = nn.Sequential(nn.Identity(), nn.Linear(300, 300), nn.Linear(300, 1))
    with pytest.warns(RuntimeWarning, match=r"4 norms have not converged .* rows \('0', '1'\) and"):
        nb.jacobian_norms(model, torch.randn(4, 300), names(model), max_iterations=8)


class Doubled(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        return 2 * x

    @staticmethod
    def backward(ctx, gradient):
        return 2 * gradient.detach()


def between(middle):
    return nn.Sequential(OrderedDict(stem=nn.Linear(4, 4), body=middle, head=nn.Linear(4, 2)))


@pytest.mark.parametrize(
    ("middle", "layers", "message"),
    [
        (nn.Tanh(), ["stem", "haed"], "no layer 'haed'; its names include 'head'"),
        (nn.Tanh(), ["head", "stem"], r"out of order; the model runs them as \['stem', 'head'\]"),
        (nn.Tanh(), "stem", "two or more"),
        (nn.Tanh(), ["stem", "head", "stem"], "each once"),
        (Apply(lambda x, f: f(f(x)), nn.Tanh()), ["stem", "body.parts.0"], "runs 2 times"),
        (Apply(lambda x, f: x, nn.Tanh()), ["stem", "body.parts.0"], "does not run"),
        (
            Apply(lambda x, f, g: f(x) + g(x), nn.Identity(), nn.Tanh()),
            ["body.parts.0", "body.parts.1"],
            "parallel branches",
        ),
        (Apply(torch.Tensor.detach), None, "detaches"),
        (nn.BatchNorm1d(4, track_running_stats=False), None, "mixes its batch: at layer 'head'"),
        (nn.Softmax(dim=0), ["body", "head"], "mixes its batch: at layer 'body'"),
        (nn.GRU(4, 4).requires_grad_(False), ["stem", "body"], "does not run on x"),
        (Apply(lambda x, f: f(x)[0], nn.GRU(4, 4)), None, "mixes its batch"),
        (Apply(lambda x: x - x.mean(0).detach()), None, "mixes its batch"),
        (Apply(lambda x: x + 1e-6 * x.sum(0)), None, "mixes its batch"),
        (Apply(lambda x: x.mean(0)), None, "no batch axis"),
        (Apply(nn.functional.dropout), None, "draws random numbers"),
        (Apply(lambda x: x / 0), None, "output of layer 'head' has a NaN"),
        (Apply(lambda x: (0 * x).sqrt()), None, "Jacobian .* has a NaN"),
        (Apply(lambda x, f: x * f(x), Apply(lambda x: x > 0)), ["stem", "body.parts.0"], "no tens"),
        (Apply(lambda x: x + Doubled.apply(x)), None, "neither a second backward pass nor forward"),
    ],
)
def test_a_model_that_cannot_be_measured_is_refused_with_the_cause(middle, layers, message):
    with pytest.raises(ValueError, match=message):
        nb.jacobian_norms(between(middle), torch.randn(6, 4), layers or ["stem", "head"])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"x": np.full((3, 4), np.nan)}, "row 0 has a NaN"),
        ({"x": np.ones((3, 5))}, "does not run on x"),
        ({"x": {"a": np.ones((3, 4)), "b": np.ones((2, 4))}}, "same number of rows"),
        ({"pairs": [("2", "0")]}, "two of the layers, in order"),
        ({"batch_size": 0}, "batch_size must be"),
        ({"tolerance": 0}, "tolerance must be"),
        ({"model": np.tanh}, "must be a torch.nn.Module"),
        ({"layers": None}, "must be names"),
        ({"layers": [0, 2]}, "must be names"),
    ],
)
def test_a_bad_argument_is_named(change, message):
    with pytest.raises((ValueError, TypeError), match=message):
        nb.jacobian_norms(**{"model": mlp(), "x": np.ones((3, 4)), "layers": ["0", "2"]} | change)
