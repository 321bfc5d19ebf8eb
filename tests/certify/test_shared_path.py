"""What all certificates do alike with rows, labels, columns and groups."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.datasets import load_diabetes
from sklearn.neighbors import KNeighborsClassifier
from torch import nn

import noisebounds as nb
from noisebounds.data import load
from noisebounds.experiments.coverage import within_chance
from noisebounds.networks.relu import sequential

RNG = np.random.default_rng(0)
Y = RNG.integers(2, size=600)
X, FRESH = RNG.normal(size=(2, 600, 2)) / 4 + np.eye(2)[Y]
FAST = {"steps": 40, "units_per_class": 1, "prior": "isotropic"}
MODEL, ZEROS = (sequential([scale * torch.eye(2)] * 2) for scale in (1.0, 0.0))


@cache
def posterior(classes=(0, 1)):
    return nb.train_posterior(X, np.array(classes)[Y], classes=classes, **FAST)


def disagreement(x, y, **options):
    groups = {"unlabelled_groups": range(600)} if "groups" in options else {}
    trained = posterior(options.get("classes", (0, 1)))
    return nb.certify_disagreement(MODEL, trained, x, y, FRESH, passes=2, **options, **groups)


CERTIFICATES = {
    "holdout": lambda x, y, **o: nb.certify_holdout(MODEL, x_test=x, y_test=y, **o),
    "disagreement": disagreement,
    "gibbs": lambda x, y, classes=(0, 1), **o: nb.certify_gibbs(
        posterior(classes), x, y, passes=50, **o
    ),
    "sample": lambda x, y, classes=(0, 1), **o: nb.certify_sample(posterior(classes), x, y, **o)[1],
    "linear": lambda x, y, **o: nb.certify_linear([-1, 1], x, y, **o),
    "spectral": lambda x, y, **o: nb.certify_spectral(MODEL, x, y, **o),
    "resilience": lambda x, y, **o: nb.certify_resilience(MODEL, x, y, init=ZEROS, **o),
}
every_certificate = pytest.mark.parametrize("certify", CERTIFICATES.values(), ids=CERTIFICATES)


@every_certificate
def test_resampled_rows_count_once(certify):
    picks = np.r_[np.arange(40), np.random.default_rng(1).integers(40, size=3960)]
    once, wary = certify(X[:40], Y[:40]), certify(X[picks], Y[picks])
    assert wary.sample_size == 40 and wary.bound == pytest.approx(once.bound, abs=0.05)
    assert certify(X[picks], Y[picks], repeats="copies").bound == wary.bound
    grouped = certify(X[picks], Y[picks], groups=picks)
    assert grouped.sample_size == 40 and "fresh group" in grouped.risk
    assert grouped.bound == pytest.approx(once.bound, abs=0.05)


@every_certificate
def test_a_few_copies_never_lower_a_certificate(certify):
    picks = np.r_[np.arange(600), [5] * 10]
    copied, once = certify(X[picks], Y[picks]), certify(X, Y)
    assert copied.sample_size == 600 and copied.bound >= once.bound - 0.005  # the draws differ


@every_certificate
def test_every_group_weighs_alike(certify):
    """Half of the groups are one row that is wrong; the others are five rows that are right."""
    x, groups = X[:600] / 100 + np.eye(2)[Y], np.r_[np.arange(100), 100 + np.arange(500) // 5]
    certificate = certify(x, np.where(groups < 100, 1 - Y, Y), groups=groups)
    assert certificate.sample_size == 200 and certificate.bound > certificate.empirical > 0.49


@every_certificate
@pytest.mark.parametrize("classes", [("dog", "cat"), (1, 2), ("1", "0")])
def test_other_label_codes_give_the_same_certificate(certify, classes):
    y = pd.Series(np.array(classes)[Y], dtype="category")
    assert certify(X, y, classes=classes).bound == certify(X, Y).bound


@pytest.mark.parametrize("name", ["holdout", "linear", "spectral", "resilience"])
def test_labels_that_the_model_does_not_explain_get_a_message(name):
    with pytest.raises(ValueError, match=r"with classes=\['cat', 'dog'\]"):
        CERTIFICATES[name](X, np.array(["dog", "cat"])[Y])


@pytest.mark.slow
def test_groups_cover_and_rows_counted_as_independent_do_not():
    """A patient's 30 rows are all right or all wrong, and the risk is 0.3."""
    rng, groups, false = np.random.default_rng(0), np.arange(900) // 30, np.zeros(2, int)
    for _ in range(100):
        x, y = rng.uniform([2, 0], [3, 1], (900, 2)), (rng.random(30) < 0.3)[groups]
        for place, given in enumerate([groups, None]):
            false[place] += nb.certify_holdout(MODEL, x_test=x, y_test=y, groups=given).bound < 0.3
    assert [within_chance(count, 100, 0.05) for count in false] == [True, False]


def test_the_standardised_prior_certifies_only_the_rows_that_it_was_trained_on():
    rng, options = np.random.default_rng(0), FAST | {"prior": "standardised", "steps": 5}
    sources = np.r_[np.arange(600), np.flatnonzero(Y)[:150]]
    x, y = (
        X[sources] + 1e-3 * rng.normal(size=(750, 2)) * (np.arange(750) >= 600)[:, None],
        Y[sources],
    )
    augmented = nb.train_posterior(x, y, **options)
    for certify in nb.certify_gibbs, nb.certify_sample:
        for rows, groups in (slice(600), None), (slice(None), sources):
            with pytest.raises(ValueError, match=r"only those very examples.*isotropic"):
                certify(augmented, x[rows], y[rows], groups=groups)
    grouped = nb.train_posterior(x, y, groups=sources, **options)
    assert nb.certify_sample(grouped, x, y, groups=sources)[1].sample_size == 600 - 24


def test_training_images_in_other_units_are_no_test_set():
    digits, model = load().split(500), nn.Sequential(nn.Flatten(), nn.Linear(784, 10))
    as_bytes = (255 * np.r_[digits.x, digits.x_test[:500]]).round().astype(np.uint8)
    with pytest.raises(ValueError, match=r"500 of its 500 rows are copies .* on another scale"):
        nb.certify_holdout(model, x_test=as_bytes[:500], y_test=digits.y, x_train=digits.x)
    with pytest.raises(ValueError, match="0 to 255 in x_test, and from 0 to 1 in x_train"):
        nb.certify_holdout(model, x_test=as_bytes[500:], y_test=digits.y, x_train=digits.x)
    with pytest.raises(ValueError, match="different scales"):
        nb.certify_disagreement(MODEL, posterior(), X, Y, 255 * FRESH)


def test_columns_are_matched_by_name_everywhere():
    x, fresh = (pd.DataFrame(rows, columns=["a", "b"]) for rows in (X, FRESH))
    named, weights = nb.train_posterior(x, Y, **FAST), pd.Series({"a": -1.0, "b": 1.0})
    centre, estimator = named.centre(), KNeighborsClassifier().fit(x, Y)
    calls = [
        lambda rows: nb.certify_holdout(MODEL, x_test=rows, y_test=Y, x_train=x),
        lambda rows: nb.certify_holdout(centre, x_test=rows, y_test=Y),
        lambda rows: nb.certify_holdout(estimator, x_test=rows, y_test=Y, noise=0.1),
        lambda rows: nb.certify_disagreement(MODEL, posterior(), x, Y, rows, passes=1),
        lambda rows: nb.certify_disagreement(estimator, named, X, Y, rows, passes=1),
        lambda rows: nb.certify_gibbs(named, rows, Y, passes=1),
        lambda rows: nb.certify_linear(weights, rows, Y),
        lambda rows: nb.certify_spectral(centre, rows, Y),
        lambda rows: nb.train_posterior(rows, Y, prior=named, steps=5).kl,
    ]
    for call in calls:
        assert call(fresh[["b", "a"]]) == call(fresh)
        with pytest.raises(ValueError, match="lacks 'b' and also has 'c'"):
            call(fresh.rename(columns={"b": "c"}))


def test_numbers_as_text_have_one_reading():
    n = np.arange(600) % 12
    x, fresh = np.random.default_rng(0).normal(size=(2, 600, 12)) / 10 + np.eye(12)[n]
    trained = nb.train_posterior(x, n.astype(str), **FAST | {"steps": 100})
    assert trained.classes == tuple(map(str, range(12)))
    bare = sequential(*zip(*[(f.weight, f.bias) for f in trained.centre()[1::2]], strict=True))
    for model in bare, nn.Identity():
        assert nb.certify_holdout(model, x_test=fresh, y_test=n.astype(str)).empirical < 0.01
        through = nb.certify_disagreement(model, trained, x, n.astype(str), fresh, passes=1)
        assert dict(through.details)["disagreement"] < 0.3


def test_regression_targets_are_sent_to_certify_loss():
    x, y = load_diabetes(return_X_y=True)
    with pytest.raises(ValueError, match=r"214 different numbers in 442 rows.*certify_loss"):
        nb.train_posterior(x, y)
    for targets in y, y / 7:
        with pytest.raises(ValueError, match="certify_loss"):
            nb.certify_holdout(nn.Linear(10, 2), x_test=x, y_test=targets)


@pytest.mark.parametrize("rows", [slice(None), slice(100)])
def test_a_narrow_table_is_recognised_after_a_scaler(rows):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(500, 2))
    scaled, labels = ((x - 0.1) * [1.1, 0.9])[rows], x.argmax(axis=1)[rows]
    with pytest.raises(ValueError, match="copies of rows there, on another scale"):
        nb.certify_holdout(MODEL, x_test=scaled, y_test=labels, x_train=x)


def test_so_is_all_of_it_in_another_order():
    x = np.random.default_rng(0).normal(size=(500, 2))
    scaled = ((x - 0.1) * [1.1, 0.9])[::-1]
    assert nb.certify_holdout(MODEL, x_test=scaled, y_test=x.argmax(1)[::-1], x_train=x).vacuous


def test_fresh_samples_that_are_sorted_alike_are_no_copies():
    rng = np.random.default_rng(0)
    for _ in range(50):
        old, new = (np.column_stack([t, t**2]) for t in np.sort(rng.normal(2, size=(2, 40))))
        assert nb.certify_holdout(MODEL, x_test=new, y_test=np.arange(40) % 2, x_train=old).bound


@every_certificate
def test_too_few_groups_are_refused(certify):
    with pytest.raises(ValueError, match="2 independent groups"):
        certify(X, Y, groups=np.arange(600) % 2)
