"""The tandem bound: certify a bagged ensemble from its out-of-bag examples alone."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from noisebounds import checks
from noisebounds.inputs.bags import out_of_bag
from noisebounds.inputs.fingerprints import row_identities
from noisebounds.inputs.independence import UnexplainedRepeatsError
from noisebounds.inputs.reading import model_columns, read_inputs, read_sample
from noisebounds.inputs.sample import Repeats, Sample
from noisebounds.inputs.voters import as_matrix, mean_probabilities, read_voters
from noisebounds.records.certificate import Certificate
from noisebounds.records.pairs import PairLosses
from noisebounds.theory.arrays import distribution
from noisebounds.theory.votes import pair_losses, tandem_bound, tandem_terms, tandem_weights

_COPIES = (
    "A row is not out of bag if a copy of it is in the bag, so drop the copies and fit again. If "
    'independent draws really do repeat, pass repeats="chance"'
)


@dataclass(frozen=True, eq=False)
class WeightedVote:
    """A classifier that averages the probabilities of an ensemble's voters with these weights.

    ``optimise_vote`` makes one. The weights may be chosen in any way; a certificate pays for them.

    Raises:
        ValueError: If the weights are not one for each voter, none negative, with a sum of 1.
    """

    ensemble: Any
    weights: np.ndarray

    def __post_init__(self) -> None:
        voters, weights = len(read_voters(self.ensemble)), distribution("weights", self.weights)
        if weights.shape != (voters,):
            raise ValueError(f"weights must be {voters} numbers; their shape is {weights.shape}")
        object.__setattr__(self, "weights", weights)

    @property
    def classes_(self) -> np.ndarray:
        """The label of each column of ``predict_proba``."""
        return self.ensemble.classes_

    def predict_proba(self, x: Any) -> np.ndarray:
        """Each class's share of the vote, for each row of x."""
        inputs = read_inputs(x).aligned(model_columns(self.ensemble), "the model")
        matrix = as_matrix(self.ensemble, inputs)
        return mean_probabilities(read_voters(self.ensemble), self.weights, matrix)

    def predict(self, x: Any) -> np.ndarray:
        """The class with the largest share, for each row of x."""
        return self.classes_[self.predict_proba(x).argmax(axis=1)]


def certify_vote(
    ensemble: Any,
    x: Any,
    y: Any,
    *,
    groups: Any = None,
    repeats: Repeats = None,
    delta: float = 0.05,
    candidates: int = 1,
) -> Certificate:
    """Certify a fitted forest or bagging classifier, with no held-out data, by the tandem bound.

    A voter's loss is the probability that it gives to wrong classes. With t the mean product of two
    voters' losses on the rows that neither saw, and n the fewest such rows of any pair,

        risk ≤ 4·kl⁻¹(t, (2·KL + ln(2√n·candidates/δ))/n),

    where KL is that of the voters' weights from equal ones. It covers ``ensemble.predict``, for any
    number of classes. Trees are checked against x and y by the counts in their leaves. Other voters
    are checked by fitting them again, which takes as long as the fit did.

    Args:
        ensemble: A ``RandomForestClassifier``, ``ExtraTreesClassifier`` or ``BaggingClassifier``
            whose bags leave rows out, or a ``WeightedVote`` of one.
        x: The rows that it was fitted on, in the same order.
        y: Their labels.
        groups: The source of each row. Bags take no notice of sources, so it is refused if any
            has several rows.
        repeats: "chance", if rows repeat because independent draws do and that is not evident.
        delta: The probability that the certificate is false.
        candidates: How many ensembles are tried on these rows: every setting, seed and number of
            voters counts. Different weights for one ensemble do not.

    Raises:
        TypeError: For any other model, such as boosting, a pipeline or a regressor.
        ValueError: If x and y are not its rows, rows are copies, too few are out of bag, the fit
            used ``sample_weight`` or a ``class_weight`` other than "balanced_subsample", or a voter
            depends on rows outside its bag.

    >>> import numpy as np
    >>> import noisebounds as nb
    >>> from sklearn.ensemble import RandomForestClassifier
    >>> x = np.random.default_rng(0).normal(size=(5000, 2))
    >>> y = x[:, 0] > x[:, 1]
    >>> forest = RandomForestClassifier(20, random_state=0).fit(x, y)
    >>> nb.certify_vote(forest, x, y).bound < 0.12
    True
    """
    delta, candidates = checks.probability("delta", delta), checks.whole("candidates", candidates)
    weights = None
    if type(ensemble) is WeightedVote:
        ensemble, weights = ensemble.ensemble, ensemble.weights
    sample, pairs = _measure(ensemble, x, y, groups, repeats)
    loss, price = tandem_terms(pairs, weights)
    voters = f"the {len(pairs.tandem):,} voters of this {type(ensemble).__name__}"
    return Certificate(
        bound=tandem_bound(pairs, weights, delta=delta / candidates),
        delta=delta,
        sample_size=sample.size,
        theorem="the tandem bound, on out-of-bag examples",
        predictor=f"the {'equal' if weights is None else 'weighted'} vote of {voters}",
        risk=sample.risk(),
        noise=0.0,
        empirical=loss,
        complexity=price + math.log(candidates),
        assumptions=(
            *sample.assumptions,
            "the ensemble's settings, seed and number of voters were chosen without these examples"
            + (f", as one of {candidates:,} candidates" if candidates > 1 else ""),
        ),
        delta_spent=(("the sample and the bags", delta),),
        details=(
            ("fewest out of bag for a pair", pairs.overlap),
            ("candidates", candidates),
            *sample.details,
        ),
    )


def optimise_vote(
    ensemble: Any, x: Any, y: Any, *, repeats: Repeats = None, delta: float = 0.05
) -> WeightedVote:
    """The ensemble's voters, with weights that minimise the bound of ``certify_vote``.

    It takes and refuses what ``certify_vote`` does, and leaves the ensemble as it is. Certify the
    result, and predict with it: its certificate does not cover the ensemble's own equal vote.

    >>> import numpy as np
    >>> import noisebounds as nb
    >>> from sklearn.ensemble import BaggingClassifier
    >>> x = np.random.default_rng(0).normal(size=(3000, 4))
    >>> y = x[:, 0] > 0
    >>> bagged = BaggingClassifier(n_estimators=20, max_features=2, random_state=0).fit(x, y)
    >>> vote = nb.optimise_vote(bagged, x, y)
    >>> nb.certify_vote(vote, x, y).bound < nb.certify_vote(bagged, x, y).bound / 2
    True
    """
    delta = checks.probability("delta", delta)
    _, pairs = _measure(ensemble, x, y, None, repeats)
    return WeightedVote(ensemble, tandem_weights(pairs, delta=delta))


def _measure(
    ensemble: Any, x: Any, y: Any, groups: Any, repeats: Repeats
) -> tuple[Sample, PairLosses]:
    read_voters(ensemble)  # another kind of model is refused before its data are
    try:
        sample = read_sample(x, y, groups=groups, repeats=repeats, columns=model_columns(ensemble))
    except UnexplainedRepeatsError as error:
        raise ValueError(f"{error.problem}. {_COPIES}") from None
    if repeats == "copies" and len(sample.inputs) < len(read_inputs(x)):
        raise ValueError(f"x holds copies. {_COPIES}")
    if sample.examples < len(sample.inputs):
        raise ValueError(
            "groups cannot be certified out of bag: bags are drawn row by row, so a voter has seen "
            "other rows of the same group. Hold out whole groups, and use certify_holdout"
        )
    votes = out_of_bag(ensemble, sample)
    return sample, pair_losses(votes.losses, votes.unseen, doubtful=_with_originals(sample))


def _with_originals(sample: Sample) -> np.ndarray:
    """The doubtful rows and those that they repeat, since either may be the one in a bag."""
    if not sample.doubtful.any():
        return sample.doubtful
    identities = row_identities(sample.inputs.values)
    return np.isin(identities, identities[sample.doubtful])
