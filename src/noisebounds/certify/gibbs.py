"""Theorem G, first part: the risk of the Gibbs classifier."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import torch

from noisebounds import checks
from noisebounds.certify.posterior_evidence import PosteriorCase, read_case
from noisebounds.inputs.sample import Repeats
from noisebounds.networks.devices import as_device
from noisebounds.networks.randomness import stream
from noisebounds.posteriors import Posterior
from noisebounds.records.certificate import Certificate
from noisebounds.records.evidence import Evidence
from noisebounds.theory.evidence import SHARE_FOR_DRAWS, best_bound, complexity

MOST_PASSES = 10**6


def certify_gibbs(
    posterior: Posterior,
    x: Any,
    y: Any = None,
    *,
    noise: float = 0.0,
    groups: Any = None,
    repeats: Repeats = None,
    delta: float = 0.05,
    candidates: int = 1,
    bound: str | Iterable[str] | None = None,
    seed: int = 0,
    passes: int | None = None,
    device: str | torch.device = "cpu",
) -> Certificate:
    """Certify the network that draws fresh weights from the posterior for each prediction.

    With q̂ its error rate over T passes through the m examples, Theorem G gives

        q̄ = kl⁻¹(q̂, ln(1/δ₂)/(Tm)),    G = kl⁻¹(q̄, (KL + cost + ln(2√m/δ₁))/m),

    where cost pays for the choice of prior, δ₁ = 0.9δ/candidates and δ₂ = 0.1δ/candidates.

    For a posterior over a module, the Tm predictions are made in small batches, each of random
    examples under one draw of the weights. A batch counts as one draw, and q̄ is the
    ``betting_limit`` of the batches' error rates.

    Args:
        posterior: From ``train_posterior``.
        x: The inputs that the posterior was trained on, without those that a prior was learnt on.
        y: Their labels.
        noise: The standard deviation of Gaussian noise on each input value, fixed beforehand.
        groups: The source of each row, where rows from one source are not independent.
        repeats: What repeated rows are, "chance" or "copies", where that is not evident.
        delta: The probability that the certificate is false.
        candidates: How many certificates the caller chooses among: posteriors, noise levels or
            seeds. The list must not depend on their results.
        bound: "maurer", "catoni" or both, which then share δ. By default Maurer's for the library's
            own network, and both for a module.
        seed: Seeds the draws, on a stream apart from training's.
        passes: The number T. Any gives a true bound; the default makes the draws cost little.
        device: Where to compute.

    Raises:
        ValueError: If the labels or shapes do not fit the posterior, a value is not finite, there
            are too few points, or x overlaps the sample that the prior was learnt on.

    >>> import numpy as np
    >>> import noisebounds as nb
    >>> x = np.random.default_rng(0).normal(size=(1000, 3))
    >>> posterior = nb.train_posterior(x, x[:, 0] > 0, steps=100)
    >>> nb.certify_gibbs(posterior, x, x[:, 0] > 0).bound < 0.2
    True
    """
    noise, delta = checks.non_negative("noise", noise), checks.probability("delta", delta)
    generator = stream(checks.whole("seed", seed, at_least=0), "Gibbs", as_device(device))
    case = read_case(
        posterior, x, y, groups=groups, repeats=repeats, candidates=candidates, bound=bound
    )
    for_draws = SHARE_FOR_DRAWS * delta
    gibbs = gibbs_bound(
        case,
        noise=noise,
        passes=passes,
        for_sample=delta - for_draws,
        for_draws=for_draws,
        generator=generator,
    )
    return Certificate(
        bound=gibbs.bound,
        delta=delta,
        sample_size=gibbs.evidence.sample_size,
        theorem="Theorem G (the Gibbs bound)",
        predictor=f"the stochastic {posterior.network}, with fresh weights from the posterior "
        "for each input",
        risk=case.sample.risk(noise),
        noise=noise,
        empirical=gibbs.evidence.loss,
        complexity=complexity(gibbs.evidence),
        assumptions=(
            *case.assumptions,
            "the posterior and the noise level were chosen without the Monte Carlo draws",
        ),
        delta_spent=(("the sample", delta - for_draws), ("the Monte Carlo draws", for_draws)),
        details=(("KL", posterior.kl), *case.details, *gibbs.details),
    )


@dataclass(frozen=True)
class GibbsBound:
    """G of Theorem G, its evidence, and the rows that describe the draws in a certificate."""

    bound: float
    evidence: Evidence
    details: tuple[tuple[str, float | str], ...]


def gibbs_bound(
    case: PosteriorCase,
    *,
    noise: float,
    passes: int | None,
    for_sample: float,
    for_draws: float,
    generator: torch.Generator,
) -> GibbsBound:
    """G, at these two shares of δ. Each is divided among the candidates."""
    posterior = case.posterior
    if passes is None:
        passes = posterior.default_passes(len(case.labels), noise)
    passes = checks.whole("passes", passes, at_most=MOST_PASSES)
    losses = posterior.errors(
        case.sample, case.labels, noise=noise, passes=passes, generator=generator
    )
    evidence = case.evidence(losses.mean, posterior.kl, losses.draws, losses.each)
    bound, name = best_bound(evidence, case.bounds, for_sample, for_draws)
    if_exact, _ = best_bound(replace(evidence, draws=None, losses=None), case.bounds, for_sample)
    return GibbsBound(
        bound,
        evidence,
        (
            *case.chosen(name),
            ("Monte Carlo passes", passes),
            ("Monte Carlo draws", losses.draws),
            ("added by the draws", bound - if_exact),
        ),
    )
