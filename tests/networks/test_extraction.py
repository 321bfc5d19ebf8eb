import copy
import random
import subprocess
import sys
import warnings

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn import functional as F
from torch.nn.utils import parametrizations, prune

from noisebounds.networks.extraction import as_relu_network, initial_network

X = np.random.default_rng(0).normal(size=(40, 6))


@pytest.fixture(autouse=True)
def seeded():
    with torch.random.fork_rng():
        torch.manual_seed(0)
        yield


class Net(nn.Module):
    """Some layers, and a forward pass given as a function of the module and its input."""

    def __init__(self, function):
        super().__init__()
        self.a, self.b, self.c = nn.Linear(6, 5), nn.Linear(5, 5), nn.Linear(5, 3)
        self.one = nn.Linear(5, 1)
        self.register_buffer("centre", torch.randn(6))
        self.function = function

    def hidden(self, x):
        return self.a(x).relu()

    def forward(self, x):
        return self.function(self, x)


class Doubled(nn.Linear):
    def forward(self, x):
        return 2 * super().forward(x)


class Merging(nn.Linear):
    """Adds an update to its weight when put in eval mode, as low-rank adapters do."""

    def train(self, mode=True):
        if mode != self.training:
            self.weight.data += -1 if mode else 1
        return super().train(mode)


def mlp(*middle, bias=True):
    return nn.Sequential(nn.Linear(6, 5, bias), *middle, nn.ReLU(), nn.Linear(5, 3, bias))


def changed(model, change):
    with warnings.catch_warnings(action="ignore"):  # some of these tools are deprecated
        change(model[0])
    return model


def with_statistics(layer):
    for tensor in (layer.running_mean, layer.running_var, layer.weight, layer.bias):
        nn.init.uniform_(tensor, 0.5, 2)
    return layer


def scripted():
    with warnings.catch_warnings(action="ignore"):
        return torch.jit.script(mlp(nn.Dropout()))


def overwritten_view(net, x):
    h = net.a(x)
    h[:, :2].relu_()
    return net.c(h)


def swallowed(net, x):
    try:
        return net.c(net.a(x).tanh())
    except Exception:
        return net.c(net.hidden(x))


def data_set(net, x):
    h = net.a(x)
    h.data = h.data.relu()
    return net.c(h)


def counting(net, x):
    net.centre += 1
    return net.c(net.hidden(x - net.centre))


MODELS = {
    "plain": mlp,
    "no biases": lambda: mlp(bias=False),
    "one layer": lambda: nn.Linear(6, 2),
    "dropout in training mode": lambda: mlp(nn.Dropout(), nn.Identity()),
    "in-place ReLU, twice": lambda: mlp(nn.ReLU(inplace=True)),
    "consecutive linear maps": lambda: mlp(nn.Linear(5, 9, bias=False), nn.Linear(9, 5)),
    "batch norm": lambda: mlp(with_statistics(nn.BatchNorm1d(5))),
    "subclass": lambda: mlp(Doubled(5, 5)),
    "merges in eval": lambda: mlp(Merging(5, 5)),
    "last ReLU": lambda: mlp().append(nn.ReLU()),
    "first ReLU": lambda: mlp().insert(0, nn.ReLU()),
    "pruned": lambda: changed(mlp(), lambda a: prune.l1_unstructured(a, "weight", 0.5)),
    "weight norm": lambda: changed(mlp(), parametrizations.weight_norm),
    "old weight norm": lambda: changed(mlp(), nn.utils.weight_norm),
    "spectral norm": lambda: changed(mlp(), parametrizations.spectral_norm),
    "hook": lambda: changed(mlp(), lambda a: a.register_forward_hook(lambda m, i, o: 1 - 3 * o)),
    "pre-hook": lambda: changed(mlp(), lambda a: a.register_forward_pre_hook(lambda m, i: -i[0])),
    "scripted": scripted,
}
FORWARDS = {
    "functional": lambda n, x: n.c(F.relu(n.a(x.view(x.size(0), -1)), inplace=True)),
    "reshapes": lambda n, x: n.c(n.hidden(x.reshape(-1, 2, 3).flatten(1)[:, None])).squeeze(1),
    "permuted": lambda n, x: n.c(n.hidden(x.view(-1, 2, 3).transpose(1, 2).reshape(len(x), 6))),
    "indexed": lambda n, x: n.c(n.hidden((2 * x + 1)[:, [0, 0, 5, 4, 3, 1]] * n.centre)),
    "twice": lambda n, x: n.c(n.b(n.b(n.hidden(x)).relu_()).clamp(min=0)),
    "out of order": lambda n, x: n.c(n.b(n.a(x)).relu()),
    "standardised": lambda n, x: n.c(n.hidden((x.to(n.centre.dtype) - n.centre) / 0.3)) / 2,
    "in-place input": lambda n, x: n.c(n.hidden(x.div_(255).sub_(n.centre, alpha=2))),
    "by hand": lambda n, x: torch.max(h := x @ n.a.weight.T, torch.zeros_like(h)) @ n.c.weight.T,
    "columns": lambda n, x: n.c((n.a.weight @ x.T).T.relu()),
    "einsum": lambda n, x: n.c(torch.einsum("bi,oi->bo", x, n.a.weight).relu()),
    "addmm": lambda n, x: torch.addmm(n.c.bias, n.hidden(x), n.c.weight.T, beta=2, alpha=3),
    "dropout off": lambda n, x: n.c(F.dropout(n.hidden(x), training=n.training)),
    "one logit": lambda n, x: n.one(n.hidden(x)).squeeze(),
    "vector": lambda n, x: n.hidden(x) @ n.b.bias,
    "one column": lambda n, x: n.c(n.hidden(x))[:, 1],
}
MODELS |= {name: lambda f=f: Net(f) for name, f in FORWARDS.items()}


def outputs(model, x=X):
    with torch.no_grad():
        return model.double().eval()(torch.tensor(x)).reshape(len(x), -1)


@pytest.mark.parametrize("name", MODELS)
def test_the_network_computes_what_the_model_does(name):
    model = MODELS[name]()
    state = {key: value.clone() for key, value in model.state_dict().items()}
    network = as_relu_network(model, X)
    assert all(module.training for module in model.modules())
    torch.testing.assert_close(dict(model.state_dict()), state, rtol=0, atol=0)
    # Computed weights are rounded to the model's float32 before they are read.
    torch.testing.assert_close(network.logits(X), outputs(model), rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize(
    ("name", "widths", "biased"),
    [
        ("no biases", (6, 5, 3), False),
        ("in-place ReLU, twice", (6, 5, 3), True),
        ("consecutive linear maps", (6, 5, 3), True),
        ("twice", (6, 5, 5, 5, 3), True),
        ("one logit", (6, 5, 1), True),
    ],
)
def test_layers_are_counted_by_their_relus(name, widths, biased):
    network = as_relu_network(MODELS[name](), X)
    assert (network.widths, network.biases is not None) == (widths, biased)


@pytest.mark.parametrize(
    ("classes", "squash"), [(3, nn.Softmax(1)), (3, nn.LogSoftmax(-1)), (1, nn.Sigmoid())]
)
def test_a_final_squashing_is_left_out(classes, squash):
    model = nn.Sequential(nn.Linear(6, 5), nn.ReLU(), nn.Linear(5, classes), squash)
    torch.testing.assert_close(as_relu_network(model, X).logits(X), outputs(model[:-1]))


@pytest.mark.parametrize(
    ("layer", "named"),
    [
        (nn.GELU(), r"layer '1' \(GELU\), the operation gelu"),
        (nn.LayerNorm(5), r"LayerNorm.*layer_norm"),
        (nn.LeakyReLU(), "leaky_relu"),
        (nn.ReLU6(), "ReLU6"),
        (nn.Sigmoid(), "follows a sigmoid"),
        (nn.BatchNorm1d(5, track_running_stats=False), "statistics of the batch"),
        (nn.Sequential(nn.Unflatten(1, (1, 5)), nn.Conv1d(1, 1, 1), nn.Flatten()), "'1.1' .Conv1d"),
    ],
)
def test_other_layers_are_refused_by_name(layer, named):
    with pytest.raises(ValueError, match=f"{named}.*certify_holdout and certify_disagreement"):
        as_relu_network(mlp(layer), X)


@pytest.mark.parametrize(
    ("forward", "named"),
    [
        (lambda n, x: n.c((h := n.hidden(x)) + n.b(h)), "add joins two branches"),
        (lambda n, x: n.c(n.hidden(x)) * (1 if x[0, 0] else -1), "branch|is_nonzero"),
        (lambda n, x: n.c(n.hidden(x)) * (1 if x.numpy().max() < 9 else -1), "outside torch"),
        (lambda n, x: n.c(n.hidden(x)) * (1 if x.tolist()[0][0] < 9 else -1), "outside torch"),
        (lambda n, x: n.c(n.hidden(x)) * (1 if len(x) < 32 else -1), "size of the batch"),
        (lambda n, x: n.c(n.hidden(x - x.mean(0))), "mean"),
        (lambda n, x: n.c(n.hidden(x.T.reshape(-1, 6))), "one example to a row"),
        (lambda n, x: n.c(n.hidden(x * torch.arange(len(x))[:, None])), "differently"),
        (lambda n, x: n.c(n.hidden(x.long().float())), "converts to torch.int64"),
        (lambda n, x: n.c(n.a(x).clamp(0, 6)), "clamp"),
        (lambda n, x: n.c(n.a(x).clamp(min=0.1)), "clamp"),
        (lambda n, x: n.c(n.centre[:5] / n.a(x)), "div"),
        (lambda n, x: n.c(n.hidden(x)).softmax(0), "not taken over the classes"),
        (lambda n, x: -n.c(n.hidden(x)).softmax(1), "follows a softmax"),
        (lambda n, x: n.c(n.hidden(x)).softmax(1)[:, 1], "one entry of a softmax"),
        (lambda n, x: n.c(n.hidden(x)).sigmoid(), "several sigmoids"),
        (lambda n, x: {n.c(n.hidden(x))}, "a set, is not one tensor"),
        (lambda n, x: n.c.bias.expand(len(x), 3), "does not depend on x"),
        (overwritten_view, "overwritten"),
        (swallowed, "tanh"),
        (data_set, "outside torch"),
        (counting, "from call to call"),
    ],
)
def test_other_computations_are_refused(forward, named):
    with pytest.raises(ValueError, match=f"({named}).*certify_holdout"):
        as_relu_network(Net(forward), X)


@pytest.mark.parametrize(
    "forward",
    [
        lambda n, x: n.c(F.dropout(n.hidden(x))),
        lambda n, x: n.c(F.linear(x, F.dropout(n.a.weight)).relu()),
        lambda n, x: n.c(n.hidden(x)) * (1 if np.random.rand() < 2 else -1),
        lambda n, x: n.c(n.hidden(x)) * (1 if random.random() < 2 else -1),
    ],
)
def test_a_random_model_is_refused_and_its_draws_are_undone(forward):
    def states():
        _, words, position, *_ = np.random.get_state()
        return torch.get_rng_state().tolist(), words.tolist(), position, random.getstate()

    model = Net(forward)
    before = states()
    with pytest.raises(ValueError, match=r"random numbers.*F\.dropout"):
        as_relu_network(model, X)
    assert states() == before


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float64])
def test_any_float_type_is_read_exactly_into_a_copy(dtype):
    model = mlp().to(dtype)
    network = as_relu_network(model, X)
    assert torch.equal(network.weights[0], model[0].weight.double())
    network.weights[0].zero_()
    assert model[0].weight.any()


@pytest.mark.parametrize("scale", [1e-30, 1e30])
def test_products_beyond_float32_are_kept(scale):
    model = mlp(nn.Linear(5, 5, bias=False), bias=False)
    for weight in model.parameters():
        weight.data *= scale
    logits = as_relu_network(model, X).logits(X)
    torch.testing.assert_close(logits / scale**3, outputs(model) / scale**3)
    assert logits.any()


@pytest.mark.parametrize("value", [torch.nan, torch.inf])
@pytest.mark.parametrize("kind", ["weight", "bias"])
def test_a_weight_that_is_not_finite_is_refused(kind, value):
    model = mlp()
    getattr(model[2], kind).data.view(-1)[1] = value
    with pytest.raises(ValueError, match=f"layer 2 has a {kind} that is NaN or infinite"):
        as_relu_network(model, X)


@pytest.mark.parametrize("context", [torch.inference_mode, lambda: torch.autocast("cpu")])
@pytest.mark.parametrize("name", ["plain", "weight norm", "pruned", "batch norm"])
def test_the_callers_context_changes_nothing(name, context):
    with context():
        model = MODELS[name]()
        inside = as_relu_network(model, X)
    assert torch.equal(inside.logits(X), as_relu_network(model, X).logits(X))


def test_activations_kept_from_training_are_neither_in_the_way_nor_replaced():
    def keeping(net, x):
        net.kept = [net.hidden(x)]
        return net.c(net.kept[0])

    model = Net(keeping)
    model(torch.ones(2, 6))
    kept = model.kept[0]
    assert as_relu_network(model, X).widths == (6, 5, 3)
    assert model.kept[0] is kept


def test_images_are_flattened_for_a_model_that_takes_rows():
    model = mlp()
    assert as_relu_network(model, X.reshape(-1, 2, 3)).widths == (6, 5, 3)
    with pytest.raises(ValueError, match=r"x of shape \(40, 4\).*takes 6 features, but is given 4"):
        as_relu_network(model, X[:, :4])


def test_a_layer_shared_between_positions_is_refused():
    model = nn.Sequential(nn.Linear(3, 2), nn.ReLU(), nn.Flatten(), nn.Linear(4, 2))
    with pytest.raises(ValueError, match="one example to a row"):
        as_relu_network(model, X.reshape(-1, 2, 3))


def test_what_is_not_a_model_is_refused():
    with pytest.raises(TypeError, match="Module; got OrderedDict"):
        as_relu_network(mlp().state_dict(), X)
    with pytest.raises(ValueError, match="no weights yet"):
        as_relu_network(nn.LazyLinear(3), X)


@pytest.mark.slow
def test_reading_does_not_load_the_compiler():
    program = (
        "import sys, numpy, torch; from noisebounds.networks.extraction import as_relu_network;"
        "model = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(4, 2), torch.nn.ReLU());"
        "as_relu_network(model, numpy.ones((5, 2, 2)));"
        "sys.exit('torch._dynamo' in sys.modules or 'sympy' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


def train_a_little(model):
    for parameter in model.parameters():
        parameter.data += 0.1 * torch.randn_like(parameter)


@pytest.mark.parametrize("name", ["twice", "pruned", "weight norm", "batch norm", "merges in eval"])
def test_a_state_dict_gives_the_network_before_training(name):
    model = MODELS[name]()
    before, state = as_relu_network(model, X), copy.deepcopy(model.state_dict())
    train_a_little(model)
    after = as_relu_network(model, X)
    torch.testing.assert_close(
        initial_network(model, state, X).logits(X), before.logits(X), rtol=1e-5, atol=1e-5
    )
    assert torch.equal(as_relu_network(model, X).logits(X), after.logits(X))


@pytest.mark.parametrize(
    ("make", "named"),
    [
        (lambda model: model, "shares memory"),
        (lambda model: model.state_dict(), "shares memory"),
        (lambda model: mlp().state_dict() | {"0.weight": model[0].weight}, "shares memory"),
        (copy.deepcopy, "weights of the trained model"),
        (lambda model: copy.deepcopy(model).half().state_dict(), "weights of the trained model"),
        (lambda model: mlp(bias=False), "no biases, but the model has"),
        (lambda model: mlp(bias=False).state_dict(), "not a state dict of this model"),
        (lambda model: mlp(nn.Tanh()), "init cannot be used.*tanh"),
    ],
)
def test_an_init_that_is_not_the_start_of_this_model_is_refused(make, named):
    model = mlp()
    with pytest.raises(ValueError, match=named):
        initial_network(model, make(model), X)


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", [n for n in MODELS if n != "scripted" or torch.cuda.is_available()]
)
def test_a_gpu_reads_the_same_network(name, gpu):
    """TorchScript copies and runs a module where the simulation cannot follow."""
    model = MODELS[name]()
    expected = as_relu_network(model, X).logits(X)
    logits = as_relu_network(model.to(gpu), X).logits(X)
    assert logits.device.type == {"cuda": "cuda", "mps": "cpu"}[gpu]
    torch.testing.assert_close(logits.cpu(), expected, rtol=1e-5, atol=1e-5)
