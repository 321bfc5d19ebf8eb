"""The book's general PAC-Bayes bounds side by side, for one piece of evidence."""

from noisebounds import checks
from noisebounds.records.evidence import Evidence
from noisebounds.theory import relaxations
from noisebounds.theory.evidence import (
    BOUNDS,
    SHARE_FOR_DRAWS,
    best_bound,
    catoni_bound,
    complexity,
    empirical_limit,
    maurer_bound,
)
from noisebounds.theory.kl import maurer_budget, pinsker_inverse, relaxed_inverse


def every_bound(evidence: Evidence, delta: float = 0.05) -> dict[str, float]:
    """Each bound's limit on the Gibbs risk, at most 1. Each holds by itself with probability 1 − δ.

    Only the first pays for being chosen after the others were seen. If the loss came from random
    draws, a tenth of δ goes to them.

    >>> limits = every_bound(Evidence(loss=0.02, examples=10_000, kl=100.0))
    >>> round(limits["Maurer"], 4), round(limits["NK eq 4"], 4)
    (0.0479, 0.3118)
    """
    m = checks.whole("m", evidence.sample_size, at_least=checks.SMALLEST_SAMPLE)
    checks.non_negative("KL", evidence.kl)
    for_draws = SHARE_FOR_DRAWS * checks.probability("delta", delta) if evidence.draws else None
    delta -= for_draws or 0
    risk, nats = empirical_limit(evidence, for_draws), complexity(evidence)
    budget = maurer_budget(nats, m, delta=delta)
    limits = {
        "The better of Maurer and Catoni": best_bound(evidence, BOUNDS, delta, for_draws)[0],
        "Maurer": maurer_bound(evidence, delta, for_draws),
        "Catoni": catoni_bound(evidence, delta, for_draws),
        "Refined Pinsker": relaxed_inverse(risk, budget),
        "McAllester": pinsker_inverse(risk, budget),
        "CKL Theorem 1.1": relaxations.ckl_theorem_1_1(risk, nats, m, delta=delta),
        "CKL eq 2": relaxations.ckl_eq_2(risk, nats, m, delta=delta),
        "NK eq 4": relaxations.nk_eq_4(risk, nats, m, delta=delta),
        "CKL Lemma 1.2": relaxations.ckl_lemma_1_2(risk, nats, m, delta=delta),
    }
    return {name: min(1.0, float(limit)) for name, limit in limits.items()}
