"""A model's certificate is the exact limit on the errors that it makes when its owner runs it."""

import copy
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch
from torch import nn
from torch.utils import data

import noisebounds as nb
from noisebounds.theory.binomial import clopper_pearson

pytestmark = pytest.mark.slow  # the frameworks take seconds to import

RNG = np.random.default_rng(0)
CODES = RNG.choice([3, 17, 40, 41], 1200)
FRAME = pd.DataFrame(
    {"kind": pd.Categorical(CODES), "the size": RNG.normal(size=1200), "age": RNG.normal(size=1200)}
)
Y = ((CODES % 2) + FRAME["the size"] + RNG.normal(size=1200) / 2 > 0.7).to_numpy().astype(int)
X = np.c_[CODES % 2, FRAME[["the size", "age"]]].astype(np.float32)
OLD, NEW = slice(600), slice(600, None)


def assert_exact(model, x_test, predicted, y=Y[NEW], **options):
    found = nb.certify_holdout(model, x_test=x_test, y_test=y, **options)
    errors = int((np.asarray(predicted) != np.asarray(y)).sum())
    assert 0 < errors < len(y) and found.bound == clopper_pearson(errors, len(y))


def test_lightgbm():
    lightgbm = pytest.importorskip("lightgbm")
    model = lightgbm.LGBMClassifier(n_estimators=20, verbose=-1, n_jobs=1).fit(FRAME[OLD], Y[OLD])
    for frame in FRAME[NEW], FRAME[NEW][["kind", "age", "the size"]]:
        assert_exact(model, frame, model.predict(frame), model_saw=FRAME[OLD])
        assert_exact(model.booster_, frame, model.booster_.predict(frame) > 0.5)


def test_xgboost():
    xgboost = pytest.importorskip("xgboost")
    model = xgboost.XGBClassifier(n_estimators=20, enable_categorical=True, n_jobs=1).fit(
        FRAME[OLD], Y[OLD]
    )
    for each in model, model.get_booster():
        assert_exact(each, FRAME[NEW], model.predict(FRAME[NEW]))
    assert_exact(model, FRAME[NEW], model.predict_proba(FRAME[NEW])[:, 1] > 0.8, threshold=0.8)


def test_polars():
    polars = pytest.importorskip("polars")
    frame = polars.DataFrame({"odd": X[:, 0], "size": X[:, 1]})

    def rule(rows):
        return rows.select(polars.col("odd") + polars.col("size") > 0.7).to_series()

    assert_exact(rule, frame[NEW], rule(frame[NEW]), polars.Series(Y[NEW]), model_saw=frame[OLD])
    assert nb.certify_holdout(rule, x_test=frame, y_test=Y, noise=1.0).empirical > 0.25
    texts = polars.Series([f"row {n} is {'odd' if c % 2 else 'even'}" for n, c in enumerate(CODES)])
    assert_exact(lambda rows: rows.str.ends_with("odd"), texts[NEW], CODES[NEW] % 2)


def test_skorch_and_a_function_that_iterates_a_loader():
    skorch = pytest.importorskip("skorch")
    torch.manual_seed(0)
    net = skorch.NeuralNetClassifier(
        nn.Sequential(nn.Linear(3, 2), nn.Softmax(1)), max_epochs=2, verbose=0
    ).fit(X[OLD], Y[OLD])
    state = torch.get_rng_state()
    found = nb.certify_holdout(net, x_test=X[NEW], y_test=Y[NEW])
    assert torch.equal(state, torch.get_rng_state())
    assert found.details["errors"] == (net.predict(X[NEW]) != Y[NEW]).sum()
    assert_exact(
        lambda x: torch.cat([b[:, :2] for b in data.DataLoader(x, 7)]), X[NEW], X[NEW, :2].argmax(1)
    )


@pytest.fixture(scope="module")
def bert():
    transformers = pytest.importorskip("transformers")
    torch.manual_seed(0)
    sizes = {
        "hidden_size": 16,
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
        "intermediate_size": 16,
    }
    config = transformers.BertConfig(vocab_size=900, initializer_range=1.0, **sizes)
    mask = torch.arange(12) < torch.randint(6, 13, (600, 1))
    tokens = {"input_ids": torch.randint(1, 900, (600, 12)) * mask, "attention_mask": mask.long()}
    model = transformers.BertForSequenceClassification(config).eval()
    return model, transformers.BatchEncoding(tokens), model(**tokens).logits.argmax(1)


def test_a_tokenisers_output(bert):
    model, tokens, predicted = bert
    lists = {name: part.tolist() for name, part in tokens.items()}
    for x in tokens, dict(tokens), lists:
        assert_exact(model, x, predicted)
    assert_exact(lambda batch: model(**batch), tokens, predicted)
    wider = {name: nn.functional.pad(part, (0, 5)) for name, part in tokens.items()}
    with pytest.raises(ValueError, match="overlaps"):
        nb.certify_holdout(model, x_test=tokens, y_test=Y[NEW], model_saw=wider)
    with pytest.raises(ValueError, match="only certify_holdout"):
        nb.train_posterior(tokens, Y[NEW], model=model, model_saw="nothing")


def test_a_hugging_face_data_set(bert):
    datasets, (model, tokens, predicted) = pytest.importorskip("datasets"), bert
    texts = [f"review {n} {'good' if c % 2 else 'bad'}" for n, c in enumerate(CODES[NEW])]
    table = datasets.Dataset.from_dict({**tokens, "text": texts, "label": Y[NEW]})
    assert_exact(model, table, predicted, table["label"])
    assert_exact(lambda rows: [int("good" in t) for t in rows], table["text"], CODES[NEW] % 2)
    assert_exact(lambda rows: [int("good" in t) for t in rows["text"]], table, CODES[NEW] % 2)
    loader = data.DataLoader(table.remove_columns("text").with_format("torch"), 100, shuffle=True)
    bounds = {nb.certify_holdout(model, x_test=x).bound for x in (table, loader)}
    assert bounds == {clopper_pearson(int((predicted.numpy() != Y[NEW]).sum()), 600)}


class Layers(nn.Module):
    def __init__(self, run, *layers):
        super().__init__()
        self.run, self.layers = run, nn.ModuleList(layers)

    def forward(self, x):
        return self.run(x, *self.layers)


@pytest.mark.parametrize("form", [np.asarray, torch.tensor, lambda t: t.astype(np.float32)])
def test_token_numbers_reach_a_bfloat16_module_whole(form):
    torch.manual_seed(0)
    model = Layers(lambda x, table: table(x.long()).sum(1), nn.Embedding(5000, 2)).bfloat16()
    tokens = np.random.default_rng(1).integers(5000, size=(600, 3))
    assert_exact(
        model,
        form(tokens),
        model(torch.tensor(tokens)).float().argmax(1),
        model(torch.tensor(tokens)).float().argmax(1) ^ (torch.arange(600) < 9),
    )


def under_autocast(x, layer):
    with torch.autocast("cpu"):
        return layer(x)


def with_flags(x, layer):
    with torch.backends.cudnn.flags(enabled=False):
        return layer(x)


def compiled():
    model = nn.Sequential(nn.BatchNorm1d(3), nn.Linear(3, 2))
    model.forward = torch.compile(model.forward, backend="eager")
    return model


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize(
    "make",
    [
        compiled,
        lambda: Layers(under_autocast, nn.Linear(3, 2)),
        lambda: Layers(with_flags, nn.Linear(3, 2)),
        lambda: torch.jit.script(nn.Linear(3, 2)),
        lambda: Layers(
            lambda x, table, f: table(x[:, 0].long()) + f(x),
            nn.Embedding(2, 2, sparse=True),
            nn.Linear(3, 2),
        ),
    ],
)
def test_a_posterior_learns_over_modules_of_every_make(make):
    torch.manual_seed(0)
    model, y = make(), X[:, 2] > 0
    before = copy.deepcopy(model.state_dict())
    posterior = nb.train_posterior(X, y, model=model, model_saw="nothing", steps=300)
    assert nb.certify_sample(posterior, X, y)[1].empirical < 0.2
    assert all(torch.equal(before[name], now) for name, now in model.state_dict().items())


def test_a_forward_that_calls_the_original_is_refused():
    model = nn.Linear(3, 2)
    inner = model.forward
    model.forward = lambda x: inner(x)
    with pytest.raises(ValueError, match="calls the original"):
        nb.certify_holdout(model, x_test=X, y_test=Y)


class Opened(data.Dataset):
    rows = None

    def __len__(self):
        return 600

    def __getitem__(self, index):
        return self.rows[index], Y[NEW][index]


def open_rows(_):
    data.get_worker_info().dataset.rows = X[NEW, :2]


@pytest.mark.skipif(sys.platform != "linux", reason="workers are forked")
def test_a_loader_keeps_its_workers():
    loader = data.DataLoader(
        Opened(), 50, num_workers=1, worker_init_fn=open_rows, multiprocessing_context="fork"
    )
    found = nb.certify_holdout(nn.Identity(), x_test=loader)
    assert found.details["errors"] == (X[NEW, :2].argmax(1) != Y[NEW]).sum()


def test_copies_among_long_rows_are_still_found():
    x, y = np.random.default_rng(2).normal(size=(100, 3, 40, 40)), np.arange(100) % 2
    model = Layers(lambda x: x[:, :2, 0, 0])
    twice = data.TensorDataset(*(torch.tensor(np.r_[each, each]) for each in (x, y)))
    assert nb.certify_holdout(model, x_test=twice).sample_size == 100
    assert nb.certify_holdout(
        model, x_test=x + 0.03 * np.sin(1e3 * x), y_test=y, model_saw=twice
    ).vacuous


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory in Linux's units")
def test_a_loader_of_large_images_is_streamed():
    program = """
import resource, torch, noisebounds as nb
base = torch.randn(3, 224, 224)
class Images(torch.utils.data.Dataset):
    def __len__(self): return 4000
    def __getitem__(self, i): return base.roll(i), i % 3
model = torch.nn.Sequential(torch.nn.AdaptiveAvgPool2d(1), torch.nn.Flatten())
before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
assert nb.certify_holdout(model, x_test=Images()).sample_size == 4000
print((resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1e6)
"""
    assert float(subprocess.check_output([sys.executable, "-c", program])) < 0.6  # all: 2.4 GB


@pytest.mark.parametrize(
    "column", [2020 + X[:200, 1], 1e-25 * np.abs(X[:200, 1]), 1e-40 * X[:200, 1]]
)
def test_a_drawn_network_takes_the_float32_rows_that_it_was_trained_on(column):
    x = np.c_[X[:200], column]
    posterior = nb.train_posterior(x, Y[:200], prior="standardised", steps=20, units_per_class=1)
    network, certificate = nb.certify_sample(posterior, x, Y[:200])
    assert (network(torch.tensor(x)).argmax(1).numpy() != Y[:200]).mean() <= certificate.empirical


def test_a_large_frozen_base_is_not_copied_into_the_file(tmp_path):
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(3, 1100), nn.Linear(1100, 1100), nn.Linear(1100, 2))
    model[:2].requires_grad_(False)
    posterior = nb.train_posterior(X[:100], Y[:100], model=model, model_saw="nothing", steps=2)
    posterior.save(tmp_path / "adapter")
    assert (tmp_path / "adapter").stat().st_size < 2e5
    loaded = nb.Posterior.load(tmp_path / "adapter", model=model)
    assert (
        nb.certify_sample(loaded, X[:100], Y[:100])[1]
        == nb.certify_sample(posterior, X[:100], Y[:100])[1]
    )
    model[1].weight.data[0, 0] += 1e-3
    with pytest.raises(ValueError, match=r"frozen weights.*'1.weight'"):
        nb.Posterior.load(tmp_path / "adapter", model=model)


class PassesOn(nn.Module):
    def __init__(self, inner):
        super().__init__()
        self.inner = inner

    def forward(self, input_ids, **others):
        return self.inner(input_ids, **others)


@pytest.mark.parametrize(
    "wrap", [PassesOn, nn.DataParallel, lambda model: torch.compile(model, backend="eager")]
)
def test_a_wrapper_is_given_all_the_parts(bert, wrap):
    model, tokens, predicted = bert
    assert (model(tokens["input_ids"]).logits.argmax(1) != predicted).any()
    assert_exact(wrap(model), {**tokens, "text": [f"row {n}" for n in range(600)]}, predicted)


def test_a_booster_for_regression_needs_a_threshold():
    lightgbm = pytest.importorskip("lightgbm")
    booster = lightgbm.train({"verbose": -1, "num_threads": 1}, lightgbm.Dataset(X[OLD], Y[OLD]))
    with pytest.raises(ValueError, match="objective is 'regression'"):
        nb.certify_holdout(booster, x_test=X[NEW], y_test=Y[NEW])
    assert_exact(booster, X[NEW], booster.predict(X[NEW]) > 0.5, threshold=0.5)


def test_a_threshold_is_not_put_on_a_score_that_may_be_the_wrong_one():
    logits = nn.Linear(3, 2)
    with pytest.raises(ValueError, match="not probabilities"):
        nb.certify_holdout(logits, x_test=X, y_test=Y, threshold=0.5)
    model, names = nn.Sequential(logits, nn.Softmax(1)), np.array(["fraud", "legit"])
    options = {"x_test": X, "y_test": names[Y], "classes": names, "metric": "recall"}
    with pytest.raises(ValueError, match="second class, 'legit'"):
        nb.certify_holdout(model, pos_label="fraud", threshold=0.6, **options)
    missed = (model(torch.from_numpy(X))[:, 1] <= 0.6).numpy()[Y == 1].sum()
    found = nb.certify_holdout(model, pos_label="legit", threshold=0.6, **options)
    assert found.details["errors"] == missed
