import itertools
import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import ensemble as ensembles
from sklearn.base import clone
from sklearn.ensemble import BaggingClassifier, ExtraTreesClassifier, RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import noisebounds as nb
from noisebounds.experiments.coverage import within_chance
from noisebounds.theory.evidence import term_bound
from noisebounds.theory.votes import pair_losses, tandem_bound

X = np.random.default_rng(0).normal(size=(600, 4))
Y = np.digitize(X[:, 0] + 0.2 * X[:, 1], [-0.8, 0.3])


def forest(**settings):
    return RandomForestClassifier(**{"n_estimators": 4, "random_state": 0} | settings)


def bagging(estimator=None, **settings):
    return BaggingClassifier(estimator, **{"n_estimators": 4, "random_state": 0} | settings)


def by_hand(model, x, y):
    """The tandem loss and the least overlap, from a loop over the pairs."""
    features = getattr(model, "estimators_features_", [slice(None)] * model.n_estimators)
    losses = []
    for voter, own in zip(model.estimators_, features, strict=True):
        if hasattr(voter, "predict_proba"):
            wrong = voter.classes_ != y[:, None]
            losses.append((voter.predict_proba(x[:, own]) * wrong).sum(axis=1))
        else:
            losses.append(voter.predict(x[:, own]) != y)
    means, sizes, bags = [], [], model.estimators_samples_
    for i, j in itertools.product(range(len(bags)), repeat=2):
        rows = sorted(set(range(len(y))) - set(bags[i]) - set(bags[j]))
        means.append(np.mean(losses[i][rows] * losses[j][rows]))
        sizes.append(len(rows))
    return np.mean(means), min(sizes)


def tandem(certificate):
    """The tandem bound's term, whether or not the first-order bound beat it."""
    (term,) = certificate.terms
    return replace(term if term.scale == 4 else term.rival, rival=None)


COVERED = {
    "forest": forest(),
    "no seed": forest(random_state=None),
    "shallow": forest(max_depth=2, oob_score=False),
    "small bags": forest(max_samples=0.3),
    "pruned": forest(ccp_alpha=0.01),
    "balanced in each bag": forest(class_weight="balanced_subsample", max_depth=3),
    "extra trees": ExtraTreesClassifier(4, bootstrap=True, random_state=0),
    "bagging": bagging(random_state=None),
    "some features": bagging(max_features=3, bootstrap_features=True),
    "pasting": bagging(bootstrap=False, max_samples=0.5),
    "fixed class weights": bagging(DecisionTreeClassifier(class_weight={0: 2, 1: 1, 2: 1})),
    "neighbours": bagging(KNeighborsClassifier()),
    "bags that miss a class": bagging(KNeighborsClassifier(1), max_samples=2),
    "logistic": bagging(LogisticRegression()),
    "hard votes": bagging(RidgeClassifier(), max_features=3),
    "scaler inside": bagging(make_pipeline(StandardScaler(), SVC())),
}


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("case", COVERED)
def test_certificate_matches_a_loop_and_other_rows_are_refused(case):
    model = clone(COVERED[case]).fit(X, Y)
    certificate, (loss, n) = nb.certify_vote(model, X, Y), by_hand(model, X, Y)
    assert tandem(certificate).evidence.loss == pytest.approx(loss)
    assert term_bound(tandem(certificate))[0] == pytest.approx(4 * nb.pac_bayes_bound(loss, 0, n))
    assert certificate.bound <= term_bound(tandem(certificate))[0]
    equal = nb.WeightedVote(model, np.full(4, 0.25))
    assert equal.predict_proba(X) == pytest.approx(model.predict_proba(X))
    with pytest.raises(ValueError, match="same order"):
        nb.certify_vote(model, X[::-1], Y[::-1])


def one_label_changed(model):
    changed, row = Y.copy(), model.estimators_samples_[-1][0]
    changed[row] = (changed[row] + 1) % 3
    return X, changed


@pytest.mark.parametrize("model", [forest(), forest(max_depth=1), bagging(max_samples=300)])
@pytest.mark.parametrize(
    "slip",
    [
        one_label_changed,
        lambda model: (X, model.predict(X[::-1])),
        lambda model: (X[:-50], Y[:-50]),
        lambda model: (np.vstack([X, X[:50] + 1]), np.append(Y, Y[:50])),
        lambda model: (np.roll(X, 1, axis=0), np.roll(Y, 1)),
        lambda model: (X * 2, Y),
        lambda model: (X[:, ::-1], Y),
    ],
)
def test_rows_that_it_was_not_fitted_on_are_refused(model, slip):
    model = clone(model).fit(X, Y)
    with pytest.raises(ValueError, match="rows and labels that the ensemble was fitted on"):
        nb.certify_vote(model, *slip(model))


@pytest.mark.parametrize("model", [forest(random_state=None), bagging(random_state=None)])
def test_even_slight_row_weights_are_refused(model):
    model = clone(model).fit(X, Y, sample_weight=1 + 0.01 * Y)
    with pytest.raises(ValueError, match="sample_weight"):
        nb.certify_vote(model, X, Y)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (forest(bootstrap=False), "no out-of-bag examples"),
        (ExtraTreesClassifier(3), "no out-of-bag examples"),
        (bagging(bootstrap=False), "no out-of-bag examples"),
        (forest(class_weight="balanced"), "class_weight"),
        (forest(class_weight={0: 5, 1: 1, 2: 1}), "class_weight"),
        (bagging(SVC(gamma="scale")), "rows of weight 0"),
        (bagging(DecisionTreeClassifier(class_weight="balanced", max_depth=1)), "rows of weight 0"),
        (bagging(FrozenEstimator(DecisionTreeClassifier().fit(X, Y))), "FrozenEstimator"),
        (
            bagging(make_pipeline(FrozenEstimator(StandardScaler().fit(X)), SVC())),
            "FrozenEstimator",
        ),
    ],
)
def test_fits_that_leave_no_fair_examples_are_refused(model, message):
    with pytest.raises(ValueError, match=message):
        nb.certify_vote(model.fit(X, Y), X, Y)


class OwnForest(RandomForestClassifier):
    pass


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (ensembles.AdaBoostClassifier(), "boosting"),
        (ensembles.HistGradientBoostingClassifier(), "boosting"),
        (ensembles.RandomForestRegressor(), "certify_loss"),
        (ensembles.VotingClassifier([]), "every row"),
        (make_pipeline(StandardScaler(), forest()), "earlier steps"),
        (GridSearchCV(forest(), {}), "candidates="),
        (OwnForest(), "OwnForest cannot"),
    ],
)
def test_other_models_are_refused_by_name(model, message):
    with pytest.raises(TypeError, match=message):
        nb.certify_vote(model, X, Y)


def test_unfitted_pruned_and_many_output_ensembles_are_refused():
    pruned = forest().fit(X, Y)
    del pruned.estimators_[0]
    cases = {
        "not fitted": forest(),
        "changed after its fit": pruned,
        "2 outputs": forest().fit(X, np.column_stack([Y, Y])),
    }
    for message, model in cases.items():
        with pytest.raises(ValueError, match=message):
            nb.certify_vote(model, X, Y)


def test_an_ensemble_that_votes_by_another_rule_is_refused():
    model = forest(max_depth=2).fit(X, Y)
    model.predict_proba = lambda rows: np.eye(3)[model.estimators_[0].predict(rows).astype(int)]
    with pytest.raises(ValueError, match="does not average"):
        nb.certify_vote(model, X, Y)


def test_warm_start_is_covered_only_where_the_bags_are_known():
    def grown(model, first):
        model.set_params(warm_start=True, n_estimators=2).fit(X[first], Y[first])
        return model.set_params(n_estimators=4).fit(X, Y)

    whole = nb.certify_vote(forest().fit(X, Y), X, Y)
    assert nb.certify_vote(grown(forest(), slice(None)), X, Y).bound == whole.bound
    with pytest.raises(ValueError, match="warm_start"):
        nb.certify_vote(grown(forest(), slice(300)), X, Y)
    with pytest.raises(ValueError, match="warm_start"):
        nb.certify_vote(grown(bagging(), slice(None)), X, Y)


def test_too_few_out_of_bag_examples_give_1():
    assert nb.certify_vote(bagging(bootstrap=False, max_samples=0.99).fit(X, Y), X, Y).vacuous


def test_a_row_that_has_a_copy_counts_once_and_as_an_error():
    x, y = np.vstack([X, X[:10]]), np.append(Y, Y[:10])
    model = forest(n_estimators=1, max_samples=30).fit(x, y)
    unseen = np.setdiff1d(np.arange(600), model.estimators_samples_[0])
    wary, told = (nb.certify_vote(model, x, y, repeats=said) for said in (None, "chance"))
    lost = np.maximum(1 - model.predict_proba(X)[np.arange(600), Y], np.arange(600) < 10)
    assert wary.details["fewest out of bag for a pair"] == len(unseen)
    assert tandem(wary).evidence.loss == pytest.approx(np.mean(lost[unseen] ** 2))
    assert wary.empirical > told.empirical


def test_groups_are_refused_unless_each_is_one_row():
    model = forest().fit(X, Y)
    alone = nb.certify_vote(model, X, Y, groups=np.arange(600))
    assert alone.bound == nb.certify_vote(model, X, Y).bound
    with pytest.raises(ValueError, match="Hold out whole groups"):
        nb.certify_vote(model, X, Y, groups=np.arange(600) // 2)


@pytest.mark.parametrize("make", [forest, bagging])
def test_frames_names_and_sparse_rows_give_the_same_certificate(make):
    expected = nb.certify_vote(make().fit(X, Y), X, Y).bound
    frame, names = pd.DataFrame(X, columns=list("abcd")), pd.Series(np.array(list("pqr"))[Y])
    model = make().fit(frame, names)
    assert nb.certify_vote(model, frame[list("dcba")], names).bound == expected
    vote = nb.WeightedVote(model, [0.25] * 4)
    assert (vote.predict(frame[list("dcba")]) == model.predict(frame)).all()
    matrix = sparse.csr_matrix(X)
    assert nb.certify_vote(make().fit(matrix, Y), matrix, Y).bound == pytest.approx(expected, 0.2)


@pytest.mark.parametrize("kind", [RandomForestClassifier, ExtraTreesClassifier])
def test_a_tree_ignores_rows_of_weight_zero_even_with_missing_values(kind):
    """The count of the leaves rests on this."""
    x = np.where(np.random.default_rng(1).random(X.shape) < 0.002, np.nan, X)
    model = kind(8, bootstrap=True, random_state=0).fit(x, Y)
    assert tandem(nb.certify_vote(model, x, Y)).evidence.loss == pytest.approx(
        by_hand(model, x, Y)[0]
    )
    for tree, bag in zip(model.estimators_, model.estimators_samples_, strict=True):
        rows, counts = np.unique(bag, return_counts=True)
        alone = clone(tree).fit(x[rows], Y[rows], sample_weight=counts)
        assert np.array_equal(alone.predict_proba(x), tree.predict_proba(x))


@pytest.mark.parametrize("make", [forest, bagging])
def test_the_ensemble_is_left_as_it_was(make):
    model = make(n_estimators=20, oob_score=True).fit(X, Y + 5)
    before = pickle.dumps(model)
    nb.certify_vote(model, X, Y + 5)
    assert pickle.dumps(model) == before


def test_candidates_share_delta():
    model = forest().fit(X, Y)
    several = nb.certify_vote(model, X, Y, candidates=10)
    assert several.bound == pytest.approx(nb.certify_vote(model, X, Y, delta=0.005).bound)
    assert several.bound > nb.certify_vote(model, X, Y).bound


def test_optimised_weights_lower_the_bound_and_are_paid_for():
    model = bagging(n_estimators=10, max_features=2, max_samples=0.3).fit(X, Y)
    vote = nb.optimise_vote(model, X, Y)
    certificate = nb.certify_vote(vote, X, Y)
    assert certificate.bound < nb.certify_vote(model, X, Y).bound
    assert tandem(certificate).evidence.kl == pytest.approx(
        2 * vote.weights @ np.log(10 * vote.weights)
    )
    fresh = np.random.default_rng(1).normal(size=X.shape)
    labels = np.digitize(fresh[:, 0] + 0.2 * fresh[:, 1], [-0.8, 0.3])
    error = np.mean(vote.predict(fresh) != labels)
    assert error < np.mean(model.predict(fresh) != labels)
    assert error <= nb.certify_holdout(vote, x_test=fresh, y_test=labels).bound < certificate.bound
    with pytest.raises(ValueError, match="weights must be 10 numbers"):
        nb.WeightedVote(model, [0.5, 0.5])


@pytest.mark.slow
def test_coverage_and_the_failure_of_counting_rows_in_the_bag():
    rng, flip, trials = np.random.default_rng(0), 0.08, 30
    grid = np.linspace(0, 1, 100_001)[:, None]
    false = np.zeros(2, dtype=int)
    for trial in range(trials):
        x = rng.random((5000, 1))
        y = (x[:, 0] > 0.5) ^ (rng.random(5000) < flip)
        model = forest(n_estimators=21, random_state=trial).fit(x, y)
        risk = flip + (1 - 2 * flip) * np.mean(model.predict(grid) != (grid[:, 0] > 0.5))
        certificate = nb.certify_vote(model, x, y)
        assert not certificate.vacuous
        losses = np.array([tree.predict(x) != y for tree in model.estimators_])
        broken = tandem_bound(pair_losses(losses, np.ones(losses.shape)))
        false += np.array([certificate.bound, broken]) < risk
    assert within_chance(false[0], trials, 0.05)
    assert not within_chance(false[1], trials, 0.05)


@pytest.mark.slow
def test_torch_is_not_imported():
    program = "import sys, noisebounds as nb; nb.certify_vote; print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "False"


@pytest.mark.slow
def test_the_first_order_bound_wins_where_voters_err_together_and_is_covered():
    """A flipped label fools every stump at once. The control is the training error."""
    rng, false = np.random.default_rng(0), np.zeros(2, int)
    for _ in range(30):
        x = rng.uniform(-1, 1, (1500, 1))
        y = (x[:, 0] > 0) ^ (rng.random(1500) < 0.05)
        model = bagging(DecisionTreeClassifier(max_depth=1)).fit(x, y)
        found = nb.certify_vote(model, x, y)
        grid = np.linspace(-1, 1, 2001)[:, None]
        risk = 0.05 + 0.9 * np.mean(model.predict(grid) != (grid[:, 0] > 0))
        unseen = np.array([~np.isin(np.arange(1500), bag) for bag in model.estimators_samples_])
        lost = np.array(
            [1 - each.predict_proba(x)[np.arange(1500), y * 1] for each in model.estimators_]
        )
        gibbs = np.mean((lost * unseen).sum(1) / unseen.sum(1))
        expected = 2 * nb.pac_bayes_bound(gibbs, 0, unseen.sum(1).min(), delta=0.05 * 0.24 / 0.76)
        assert "first-order" in found.theorem and found.bound == pytest.approx(expected)
        false += found.bound < risk, np.mean(model.predict(x) != y) < risk
    assert [within_chance(count, 30, 0.05) for count in false] == [True, False]
