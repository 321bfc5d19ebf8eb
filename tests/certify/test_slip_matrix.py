"""Every kind of slip against every certificate.

A cell is true, or refused with a message that names the cause, or has a reason why the slip cannot
arise. A new certificate needs a line in ``CERTIFICATES``, and then meets every slip.
"""

import copy
import re
from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.ensemble import RandomForestClassifier
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

import noisebounds as nb
from noisebounds.cli import main
from noisebounds.networks.relu import sequential
from noisebounds.theory.binomial import clopper_pearson
from noisebounds.theory.evidence import term_bound


def world(m, seed=0, columns=8):
    """The second column exceeds the first exactly where the label is 1."""
    rng = np.random.default_rng(seed)
    y = rng.integers(2, size=m)
    return rng.uniform(-0.2, 0.2, (m, columns)) + np.eye(columns)[y], y


def network(x, gain=1.0):
    return sequential([gain * torch.eye(2, width(x)), torch.eye(2)])


def width(x):
    return (x.dataset[0][0] if isinstance(x, DataLoader) else np.asarray(x)[0]).shape[0]


def posterior(x, y, saw=None, model=None, **options):
    kept = {name: options[name] for name in ("groups", "repeats") if name in options}
    saw = "nothing" if saw is None else saw
    return nb.train_posterior(x, y, model=model or network(x), model_saw=saw, steps=2, **kept)


def holdout(x, y, saw=None, model=None, **options):
    return nb.certify_holdout(model or network(x), x_test=x, y_test=y, model_saw=saw, **options)


def gibbs(x, y, saw=None, model=None, trained=None, **options):
    trained = trained or posterior(x, y, saw, model, **options)
    return nb.certify_gibbs(trained, x, y, passes=1, **options)


def sample(x, y, saw=None, model=None, trained=None, **options):
    return nb.certify_sample(trained or posterior(x, y, saw, model, **options), x, y, **options)[1]


def disagreement(x, y, saw=None, model=None, trained=None, **options):
    fresh = world(50, 9, width(x))[0]
    if width(x) == 9:  # the last column numbers the rows
        fresh[:, -1] = np.arange(50) * len(x) // 50
    if "groups" in options:
        options.setdefault("unlabelled_groups", range(50))
    trained = trained or posterior(x, y, saw, model, **options)
    return nb.certify_disagreement(model or network(x), trained, x, y, fresh, passes=1, **options)


def with_init(certify, **fixed):
    def call(x, y, saw=None, model=None, trained=None, **options):
        centre = {"init": network(x, 0.99), "init_saw": "nothing" if saw is None else saw}
        return certify(model or network(x), x, y, **fixed | centre | options)

    return call


def vote(x, y, **options):
    rows = torch.cat([batch for (batch,) in x]) if isinstance(x, DataLoader) else x
    return nb.certify_vote(RandomForestClassifier(4, random_state=0).fit(rows, y), x, y, **options)


def loss(x, y, **options):
    rows = np.asarray(x)
    wrong = (rows[:, 1] > rows[:, 0]) != y
    losses = np.where(wrong, 1.0, np.abs(rows[:, 2:8] @ np.sqrt(np.arange(2, 8))) / 100)
    return nb.certify_loss(pd.Series(losses, getattr(x, "index", None)), **options)


def predictions(certify, **others):
    def call(x, y, **options):
        predicted = pd.Series(np.asarray(x)[:, :2].argmax(axis=1), getattr(x, "index", None))
        return certify(pd.Series(y, predicted.index), predicted, **others, **options)

    return call


CERTIFICATES = {
    "predictions": predictions(nb.certify_predictions),
    "comparison": predictions(nb.certify_comparison, y_baseline=[1] * 400),
    "holdout": holdout,
    "loss": loss,
    "gibbs": gibbs,
    "sample": sample,
    "disagreement": disagreement,
    "linear": lambda x, y, **o: nb.certify_linear([-1, 1] + [0] * (width(x) - 2), x, y, **o),
    "spectral": lambda x, y, model=None, **o: nb.certify_spectral(model or network(x), x, y, **o),
    "resilience": with_init(nb.certify_resilience),
    "verified": with_init(nb.certify_verified, effort=1e-4),
    "vote": vote,
}
POSTERIORS, BY_WEIGHTS = "gibbs sample disagreement", "linear spectral resilience verified vote"
HELD_OUT = "holdout predictions comparison loss"
LABELS_ONLY = {"it is given no inputs, and says so among its assumptions": "predictions comparison"}
NO_INPUTS = LABELS_ONLY | {"it is given losses, and no inputs": "loss"}
NOTHING_SEEN = NO_INPUTS | {
    "its prior is fixed, and its model may have seen any rows": "linear spectral vote"
}
NO_INIT = NOTHING_SEEN | {"it takes no init": f"holdout {POSTERIORS}"}
SLIPS = {}


def slip(cannot_arise=None):
    def register(check):
        reasons = (cannot_arise or {}).items()
        SLIPS[check.__name__] = check, {n: why for why, names in reasons for n in names.split()}

    return register


@contextmanager
def or_refused(cause):
    try:
        yield
    except ValueError as refusal:
        assert re.search(cause, str(refusal))


def counts_at_most(examples, certify, x, y, **options):
    """No true certificate is below the exact limit for this many examples without an error."""
    found = certify(x, y, **options)
    assert found.sample_size <= examples and found.bound >= clopper_pearson(0, examples)
    recomputed = sum(term_bound(term)[0] for term in found.terms)
    assert found.bound == pytest.approx(min(1, recomputed))
    claimed = certify(x, y, **options, repeats="chance")
    assert claimed.sample_size == len(y) and 'repeats="chance"' in repr(found)
    assert found.bound_if_chance == pytest.approx(claimed.bound) and claimed.bound <= found.bound


X, Y = world(400)
FIVE_TIMES = np.random.default_rng(1).permutation(np.repeat(np.arange(100), 5))


@slip(LABELS_ONLY)
def resampled_rows(certify):
    counts_at_most(100, certify, X[FIVE_TIMES], Y[FIVE_TIMES])


@slip(LABELS_ONLY)
def copied_discrete_rows(certify):
    counts_at_most(100, certify, (10 * X[FIVE_TIMES]).round() / 10, Y[FIVE_TIMES])


@slip(NO_INPUTS)
def jittered_copies(certify):
    jitter = np.random.default_rng(2).normal(scale=0.002, size=(500, 8))
    counts_at_most(100, certify, X[FIVE_TIMES] + jitter, Y[FIVE_TIMES])


@slip(NO_INPUTS)
def very_many_jittered_copies(certify):
    rows = np.arange(1200) % 20
    jitter = np.random.default_rng(2).normal(scale=0.001, size=(1200, 8))
    counts_at_most(20, certify, X[rows] + jitter, Y[rows])


@slip(LABELS_ONLY)
def copies_with_row_numbers(certify):
    counts_at_most(100, certify, np.c_[X[FIVE_TIMES], np.arange(500)], Y[FIVE_TIMES])


@slip(LABELS_ONLY)
def copies_beside_a_hard_row_that_repeats_by_chance(certify):
    """Three rows in ten are one input, with coin labels. Dropping repeats would hide its errors."""
    x, y = X.copy(), Y.copy()
    x[:120], y[:120] = X[0], np.arange(120) % 2
    for said in None, "copies":
        found = certify(np.tile(x, (2, 1)), np.tile(y, 2), repeats=said)
        assert found.sample_size <= 400 and found.bound > 0.15


@slip(LABELS_ONLY)
def easy_rows_oversampled(certify):
    rows, y = np.r_[np.arange(400), np.tile(np.arange(300, 400), 30)], Y.copy()
    y[:120] = 1 - y[:120]
    assert certify(X[rows], y[rows]).bound > 0.3


@slip()
def the_best_of_many_candidates(certify):
    one, many = (certify(X, Y, candidates=count) for count in (1, 1000))
    assert all(term.evidence.candidates == 1000 for term in many.terms)
    assert many.complexity > one.complexity and (many.bound > one.bound or one.vacuous)


@slip()
def what_no_check_can_see(certify):
    text = " ".join(certify(X, Y).assumptions)
    assert all(each in text for each in ("SMOTE", "choice of features", "target encoding"))


def leak(change):
    def check(certify):
        (fresh, labels), saw = world(200, 3), X
        x, y = np.r_[change(X[200:][::-1]), fresh], np.r_[Y[200:][::-1], labels]
        if change is numbered:
            x, saw = np.c_[x, np.arange(400)], np.c_[X, np.arange(400)]
        with or_refused("overlaps"):
            assert certify(x, y, saw=saw).sample_size <= 200
        other = np.c_[world(400, 7)[0], saw[:, 8:]]
        assert certify(x, y, saw=other).sample_size == 400

    return check


def numbered(x):
    return x


LEAKS = {
    "as_they_are": np.copy,
    "with_row_numbers": numbered,
    "rounded": lambda x: x.round(2),
    "rescaled": lambda x: 1.01 * x,
    "jittered": lambda x: x + np.random.default_rng(4).normal(scale=0.01, size=x.shape),
}
for how, change in LEAKS.items():
    check = leak(change)
    check.__name__ = f"seen_rows_{how}"
    slip(NOTHING_SEEN)(check)


@slip({"its sample is not one that the library trained on": f"{HELD_OUT} linear vote"})
def groups_forgotten_after_training(certify):
    groups = np.arange(400) // 10
    if certify in (gibbs, sample, disagreement):
        options = {"trained": posterior(X, Y, groups=groups)}
    else:
        model, init = nb.train_verified(X, Y, groups=groups, steps=2)
        options = {"model": model} | ({} if certify is CERTIFICATES["spectral"] else {"init": init})
    for forgotten in {}, {"groups": range(400)}:
        with pytest.raises(ValueError, match="400 rows are 40 groups"):
            certify(X, Y, **options, **forgotten)
    assert certify(X, Y, **options, groups=groups).sample_size == 40


@slip()
def groups_in_another_order(certify):
    frame = pd.DataFrame({"patient": np.arange(400) // 10})
    for groups in frame, frame["patient"]:
        with pytest.raises(ValueError, match="another order"):
            certify(pd.DataFrame(X).sample(frac=1, random_state=0), Y, groups=groups)


@slip({"it has no unlabelled inputs": f"{HELD_OUT} gibbs sample {BY_WEIGHTS}"})
def one_group_in_both_samples(certify):
    with pytest.raises(ValueError, match="both have '39'"):
        certify(X, Y, groups=np.arange(400) // 10, unlabelled_groups=39.0 + np.arange(50))


@slip(NO_INPUTS)
def a_loader_with_a_sampler(certify):
    rows, order = TensorDataset(torch.tensor(X)), np.random.default_rng(5).permutation(400).tolist()
    found = certify(DataLoader(rows, 64, sampler=order), Y[order])
    assert found.bound == pytest.approx(certify(X[order], Y[order]).bound)
    with pytest.raises(ValueError, match="random order"):
        certify(DataLoader(rows, 64, shuffle=True), Y)


@slip({"it is given no labels": "loss"})
def labels_withheld(certify):
    some = np.arange(400) % 10 == 0
    trained = {"trained": posterior(X, 2 * Y - 1)} if certify in (gibbs, sample) else {}
    for y in np.full(400, -1), np.where(some, -100, Y), np.where(some, "?", Y.astype(str)):
        with pytest.raises(
            ValueError, match=r"rows \(0, .*unlabelled|two or more different labels"
        ):
            certify(X, y, **trained)


class Probability(nn.Module):
    def __init__(self):
        super().__init__()
        self.scores = network(X)

    def forward(self, x):
        return self.scores(x).softmax(dim=1)[:, 1]


@slip({"it takes no module": "predictions comparison loss linear vote"})
def a_probability_as_the_one_output(certify):
    """Read as a logit it always predicts 1, which is right on 95% of these labels."""
    y = np.arange(400) >= 20
    with or_refused("not a ReLU MLP"):
        found = certify(X, y, model=Probability())
        assert found.bound > np.mean(y != Y) - 0.1 and "above 0.5" in found.predictor


@slip(NO_INIT)
def an_init_that_was_trained_on_the_sample(certify):
    x, y = world(3000)
    with pytest.raises(ValueError, match=r"init is right on 100%.*init_saw"):
        certify(x + 0.5, y, init=network(x, 0.999), init_saw=None)


@slip(NO_INIT)
def a_trained_body_under_a_new_head(certify):
    (x, y), init = world(3000), network(X, 0.9999)
    init[3].weight.data += 1e-4 * torch.ones(2, 2) - 2 * torch.eye(2)
    with or_refused("nearly the model's own weights in layer 1"):
        assert certify(x + 0.5, y, init=init, init_saw=None).vacuous


@slip(
    {"it is given one column": "loss"}
    | {"its rows and labels are one table": f"holdout {POSTERIORS} {BY_WEIGHTS}"}
)
def predictions_in_another_order(certify):
    y = pd.Series(Y)
    arguments = (y, y[::-1]) if certify is CERTIFICATES["predictions"] else (y, y, y[::-1])
    with pytest.raises(ValueError, match="another order"):
        (nb.certify_predictions if len(arguments) == 2 else nb.certify_comparison)(*arguments)


@slip(NO_INIT)
def an_init_that_shares_a_trained_layer(certify):
    model = sequential([torch.eye(2, 8) + 0.01, torch.eye(2)])
    init = copy.deepcopy(model)
    init[3].weight.data.zero_()
    with pytest.raises(ValueError, match=r"own weights in layer 1.*frozen=True"):
        certify(X, Y, model=model, init=init, init_saw=None)
    vouched = certify(X, Y, model=model, init=init, init_saw=None, frozen=True)
    assert "layer 1 were never" in repr(vouched)


@slip({"it draws no weights round a caller's module": f"{HELD_OUT} {BY_WEIGHTS}"})
def a_prior_that_was_an_earlier_draw(certify):
    first = posterior(X, Y)
    drawn, _ = nb.certify_sample(first, X, Y)
    second, seeds = posterior(*world(400, 6), saw=X, model=drawn), []

    class Watched(type(second)):
        def stream(self, seed, purpose, device):
            own, earlier = (p.stream(seed, purpose, device) for p in (super(), first))
            seeds.append((own.initial_seed(), earlier.initial_seed()))
            return own

    certify(*world(400, 6), trained=Watched(**vars(second)))
    assert seeds and all(own != earlier for own, earlier in seeds)


@slip({"its loss is 0 or 1": f"holdout predictions comparison {POSTERIORS} {BY_WEIGHTS}"})
def limits_read_off_the_sample(certify):
    largest = np.abs(X[:, 2:] @ np.sqrt(np.arange(2, 8))).max() / 100
    with pytest.raises(ValueError, match="read off"):
        certify(X, Y, limits=(0, largest))


def test_no_certificate_is_missing():
    assert {name for name in dir(nb) if "certify_" in name} == {
        f"certify_{n}" for n in CERTIFICATES
    }
    assert all(set(reasons) <= set(CERTIFICATES) for _, reasons in SLIPS.values())


@pytest.mark.parametrize(
    ("name", "certificate"),
    [
        pytest.param(name, c, marks=[pytest.mark.slow] * (c in ("disagreement", "verified")))
        for name, (_, reasons) in SLIPS.items()
        for c in CERTIFICATES
        if c not in reasons
    ],
)
def test_cell(name, certificate):
    SLIPS[name][0](CERTIFICATES[certificate])


@pytest.mark.parametrize("certificate", CERTIFICATES)
def test_every_certificate_saves_loads_and_verifies(certificate, tmp_path):
    found = CERTIFICATES[certificate](X, Y)
    found.save(tmp_path / "c.json")
    loaded = nb.Certificate.load(tmp_path / "c.json")
    assert loaded == found and loaded.source == found.source and repr(loaded) == repr(found)
    assert ("model" in loaded.source) != (certificate in ("predictions", "comparison", "loss"))
    assert main(["verify", str(tmp_path / "c.json")]) == 0
