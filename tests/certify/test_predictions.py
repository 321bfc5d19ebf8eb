import numpy as np
import pandas as pd
import pytest
import torch
from scipy.stats import beta, binom
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

import noisebounds as nb
from noisebounds.experiments.coverage import within_chance
from noisebounds.theory.binomial import clopper_pearson

RNG = np.random.default_rng(0)
Y = (RNG.random(1000) < 0.2).astype(int)
P = np.where(RNG.random(1000) < 0.1, 1 - Y, Y)
(TN, FP), (FN, TP) = metrics.confusion_matrix(Y, P)
COUNTS = {
    "error": (FP + FN, 1000),
    "accuracy": (FP + FN, 1000),
    "recall": (FN, TP + FN),
    "specificity": (FP, TN + FP),
    "precision": (FP, TP + FP),
}
SCORES = {
    "accuracy": metrics.accuracy_score,
    "recall": metrics.recall_score,
    "specificity": lambda y, p: metrics.recall_score(y, p, pos_label=0),
    "precision": metrics.precision_score,
    "f1": metrics.f1_score,
    "balanced_accuracy": metrics.balanced_accuracy_score,
}


def exact(errors, n, delta=0.05):
    return beta.isf(delta, errors + 1, n - errors)


@pytest.mark.parametrize("metric", COUNTS)
def test_each_rate_has_its_exact_limit_and_its_own_sample_size(metric):
    found = nb.certify_predictions(Y, P, metric=metric)
    assert found.bound == pytest.approx(exact(*COUNTS[metric]))
    assert found.sample_size == COUNTS[metric][1]


def test_f1_and_balanced_accuracy_follow_from_exact_limits():
    jaccard = 1 - exact(FP + FN, TP + FP + FN)
    assert nb.certify_predictions(Y, P, metric="f1").at_least == pytest.approx(
        2 * jaccard / (1 + jaccard)
    )
    each = [exact(*COUNTS[name], delta=0.025) for name in ("recall", "specificity")]
    assert nb.certify_predictions(Y, P, metric="balanced_accuracy").bound == pytest.approx(
        np.mean(each)
    )


@pytest.mark.parametrize("metric", SCORES)
def test_the_measured_value_is_scikit_learns_and_the_printed_one_is_rounded_down(metric):
    found = nb.certify_predictions(Y, P, metric=metric)
    assert 1 - found.empirical == pytest.approx(SCORES[metric](Y, P))
    printed = repr(found).partition(" at least ")
    assert metric[:6].lower() in printed[0].lower()
    assert 0 <= found.at_least - float(printed[2][:6]) < 1e-4


def test_top_k_counts_a_tie_at_the_edge_as_a_miss():
    scores, y = RNG.normal(size=(500, 6)), RNG.integers(6, size=500)
    found = nb.certify_predictions(y, scores, metric="top_k_accuracy", k=3)
    assert 1 - found.empirical == pytest.approx(metrics.top_k_accuracy_score(y, scores, k=3))
    assert nb.certify_predictions(y, 0 * scores, metric="top_k_accuracy", k=3).vacuous
    for model in torch.nn.Identity(), lambda rows: rows:
        assert (
            nb.certify_holdout(model, x_test=scores, y_test=y, metric="top_k_accuracy", k=3).bound
            == found.bound
        )


@pytest.mark.parametrize("metric", SCORES)
def test_other_codes_and_containers_give_the_same_bound(metric):
    expected, names = nb.certify_predictions(Y, P, metric=metric).bound, np.array(["well", "ill"])
    for y, p, pos in [
        (names[Y].tolist(), pd.Series(names[P], dtype="category"), "ill"),
        (2 * Y - 1, 2.0 * P - 1, None),
        (Y > 0, torch.tensor(P), None),
        (np.eye(2)[Y], np.eye(2)[P] + 0.5, None),
        (Y.astype(str), P.astype(float).astype(str), "1"),
    ]:
        assert nb.certify_predictions(y, p, metric=metric, pos_label=pos).bound == pytest.approx(
            expected
        )


@pytest.mark.parametrize("metric", SCORES)
def test_the_hold_out_bound_is_this_on_the_models_predictions(metric):
    x = np.random.default_rng(1).normal(size=(1000, 3)) + 2 * Y[:, None]
    model = LogisticRegression().fit(x[:200], Y[:200])
    found = nb.certify_holdout(model, x_test=x[200:], y_test=Y[200:], metric=metric)
    assert (
        found.terms == nb.certify_predictions(Y[200:], model.predict(x[200:]), metric=metric).terms
    )


def test_what_was_never_observed_is_certified_at_nothing():
    assert nb.certify_predictions(Y, 0 * P, metric="precision").vacuous
    absent = nb.certify_predictions(Y, Y, metric="balanced_accuracy", classes=[0, 1, 2])
    assert absent.bound > 1 / 3
    assert nb.certify_predictions(
        [1] * 3 + [0] * 7, [1] * 3 + [0] * 7, metric="recall"
    ).bound == clopper_pearson(0, 3)


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ((Y, P[1:]), {}, "1000 labels"),
        ((Y, P + 0.25), {}, "threshold"),
        ((Y, np.array(["no", "yes"])[P]), {}, "predicts 'no', 'yes', but the labels are"),
        ((Y + 1, P), {}, "predicts 0"),
        ((Y, [None, *P[1:]]), {}, "y_pred"),
        ((Y, P), {"metric": "auc"}, "metric must be one of"),
        ((Y + 2, P + 2), {"metric": "recall"}, "pos_label must be one of 2, 3"),
        ((np.arange(9) % 3,) * 2, {"metric": "recall"}, "pos_label"),
        ((Y, P), {"metric": "top_k_accuracy", "k": 1}, "scores"),
        ((Y, P), {"metric": "f1", "groups": np.arange(1000) // 2}, "precision and recall"),
        ((Y[:3], P[:3]), {}, "8 or more"),
    ],
)
def test_bad_input_is_named(arguments, options, message):
    with pytest.raises(ValueError, match=message):
        nb.certify_predictions(*arguments, **options)


@pytest.mark.slow
@pytest.mark.parametrize("metric", SCORES)
def test_coverage_and_a_control_that_counts_every_row(metric):
    """One row in ten is positive. The model finds 70% of those, and 5% of the others."""
    rng, false = np.random.default_rng(2), np.zeros(2, int)
    weights = np.array([0.855, 0.045, 0.03, 0.07])
    cells = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
    everyone = cells.repeat((1000 * weights).round().astype(int), axis=0)
    risk = 1 - SCORES[metric](*everyone.T)
    for _ in range(300):
        found = nb.certify_predictions(
            *cells[rng.choice(4, 300, p=weights)].T, metric=metric, delta=0.1
        )
        control = nb.kl_inverse(found.empirical, np.log(10) / 30_000)
        false += found.bound < risk, control < risk
    assert [within_chance(count, 300, 0.1) for count in false] == [True, False]


@pytest.mark.slow
def test_many_balanced_classes_are_pooled_and_still_covered():
    rng, false, y = (
        np.random.default_rng(3),
        np.zeros(2, int),
        np.r_[np.arange(600) % 20, [0] * 3000],
    )
    rates = np.linspace(0, 0.4, 20)
    for _ in range(200):
        p = np.where(rng.random(len(y)) < rates[y], (y + 1) % 20, y)
        found = nb.certify_predictions(y, p, metric="balanced_accuracy")
        false += found.bound < 0.2, nb.kl_inverse(found.empirical, np.log(20) / len(y) / 4) < 0.2
        assert found.bound < found.empirical + 0.05
    assert [within_chance(count, 200, 0.05) for count in false] == [True, False]


def test_recall_counts_groups():
    groups = np.arange(1000) // 10
    found = nb.certify_predictions(Y, P, metric="recall", groups=groups)
    by_group = pd.Series(P[Y == 1]).groupby(groups[Y == 1]).mean()
    assert (found.sample_size, 1 - found.empirical) == pytest.approx(
        (len(by_group), by_group.mean())
    )


def test_forty_wins_against_ten():
    y, wrong = np.arange(2000) % 2, np.zeros((2, 2000), bool)
    wrong[0, :10] = wrong[1, 10:50] = wrong[:, 100:400] = True
    found = nb.certify_comparison(y, *(y ^ wrong))
    assert found.bound == pytest.approx(exact(10, 2000, 0.025) - beta.ppf(0.025, 40, 1961))
    assert found.bound < -0.005 and found.empirical == pytest.approx(-0.015)
    assert nb.certify_comparison(y, *(y ^ wrong)[::-1]).bound > 0.015


def test_a_comparison_covers_equal_models_and_the_bare_difference_does_not():
    rng, false, y = np.random.default_rng(4), np.zeros(2, int), np.arange(300) % 2
    for _ in range(300):
        found = nb.certify_comparison(y, *(y ^ (rng.random((2, 300)) < 0.1)), delta=0.2)
        false += found.bound < 0, found.empirical < 0
    assert [within_chance(count, 300, 0.2) for count in false] == [True, False]


@pytest.mark.parametrize(
    ("error", "bound", "power"),
    [(0.02, 0.03, 0.8), (0.1, 0.2, 0.95), (0.0, 0.05, 0.5), (0.4, 0.5, 0.6)],
)
def test_labels_needed_is_the_least_size_with_that_power(error, bound, power):
    sizes = np.arange(8, 2000)
    allowed = binom.ppf(0.05, sizes, bound) - 1
    needed = sizes[(binom.cdf(allowed, sizes, error) >= power).argmax()]
    assert nb.labels_needed(error, bound, power=power) == needed
    rng = np.random.default_rng(5)
    missed = [
        sum(clopper_pearson(k, n) > bound for k in rng.binomial(n, error, 300))
        for n in (needed, needed // 3)
    ]
    assert [within_chance(count, 300, 1 - power) for count in missed] == [True, False]


@pytest.mark.parametrize(
    ("error", "bound", "message"), [(0.1, 0.1, "no sample"), (0.5, 0.50001, "over 100,000,000")]
)
def test_a_hopeless_plan_is_refused(error, bound, message):
    with pytest.raises(ValueError, match=message):
        nb.labels_needed(error, bound)


@pytest.mark.parametrize(
    "certify", [nb.certify_gibbs, lambda *a, **o: nb.certify_sample(*a, **o)[1]]
)
def test_a_posterior_is_certified_on_the_rows_of_a_class(certify):
    rng = np.random.default_rng(6)
    y, fresh = (rng.random((2, 3000)) < 0.1).astype(int)
    x, x_fresh = (rng.normal(size=(3000, 2)) + labels[:, None] for labels in (y, fresh))
    posterior = nb.train_posterior(x, y, steps=100, prior="isotropic", units_per_class=1)
    found = {
        m: certify(posterior, x, y, metric=m)
        for m in ("error", "recall", "specificity", "balanced_accuracy")
    }
    missed = nb.certify_holdout(
        posterior.centre(), x_test=x_fresh, y_test=fresh, metric="recall"
    ).empirical
    assert found["error"].bound < missed < found["recall"].bound
    assert (found["recall"].sample_size, found["specificity"].sample_size) == (
        y.sum(),
        3000 - y.sum(),
    )
    assert found["balanced_accuracy"].bound == pytest.approx(
        (found["recall"].bound + found["specificity"].bound) / 2, abs=0.02
    )
    for metric in "precision", "f1":
        with pytest.raises(ValueError, match="depend on the predictor"):
            certify(posterior, x, y, metric=metric)
