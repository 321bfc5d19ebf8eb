"""Certify a ReLU network by its verified resilience to weight noise: Theorem V."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import nn
from tqdm import tqdm

from noisebounds import checks
from noisebounds.certify.shared_layers import vouched_for
from noisebounds.certify.verified_draws import Cloud
from noisebounds.certify.verified_search import choose_entry
from noisebounds.inputs.labels import model_classes, output_indices
from noisebounds.inputs.reading import model_columns, read_sample
from noisebounds.inputs.sample import Repeats, Sample
from noisebounds.networks.devices import as_device, full_precision
from noisebounds.networks.extraction import as_relu_network, initial_network
from noisebounds.networks.randomness import stream
from noisebounds.networks.relu import ReluNetwork
from noisebounds.norms.verifier import Entrance
from noisebounds.posteriors.verified_prior import centre_cost, designed_layers
from noisebounds.records.certificate import Certificate
from noisebounds.records.evidence import Evidence
from noisebounds.theory.evidence import SHARE_FOR_DRAWS, complexity
from noisebounds.theory.verified import ListEntry, examples_needed, verified_bound

# In the units of ``Cloud.work``: about 8 s of one core for the search, and 20 s for the count.
_SEARCH_WORK, _COUNT_WORK = 8e10, 2e11
_TRIALS, _PILOT = (8, 40), (16, 8192)  # the fewest and the most
_PILOT_WORTH_HAVING = 128
_FEWEST_DRAWS, _MOST_PASSES = 64, 100
_PASSES_TIMES_NATS = 4e4  # then the draws' margin of error is a hundredth of the sample's


def certify_verified(
    model: nn.Module | ReluNetwork,
    x: Any,
    y: Any = None,
    *,
    init: nn.Module | ReluNetwork | Mapping[str, Any] | None = None,
    frozen: bool = False,
    noise: float = 0.0,
    classes: Iterable[Any] | None = None,
    groups: Any = None,
    repeats: Repeats = None,
    delta: float = 0.05,
    candidates: int = 1,
    seed: int = 0,
    effort: float = 1.0,
    device: str | torch.device | None = None,
    memory: int | None = None,
) -> Certificate:
    """Bound the error of a trained ReLU MLP by Theorem V, from its training set alone.

    Each draw takes an example and noisy weights, and a verifier checks that no small injection at
    the layers can spoil the prediction. With q̂ the share of n draws that fail,

        q̄ = kl⁻¹(q̂, ln(1/δ₂)/n),    error ≤ kl⁻¹(q̄, (KL + C + ln(2√m/δ₁))/m) / (1 − β),

    where δ₁ = 0.9δ/candidates and δ₂ = 0.1δ/candidates. Each layer's deviation and β are chosen
    from a list, at the cost C, on draws apart from those that are counted.

    Expect 1 for a network from plain SGD; ``complexity`` then says by how far, at the deviations
    that would need the fewest examples to certify ½. ``train_verified`` makes networks that pass.

    Args:
        model: A ReLU MLP of any widths, with or without biases or hidden layers.
        x: The training inputs, one per row.
        y: Their labels, unless x is a loader that brings them.
        init: The prior's centre Z, as a module or a state dict: a deep copy of the model made
            before it saw the sample, or the one from ``train_verified``. By default it is 0. A
            layer that equals its centre gets no noise and adds nothing to the KL.
        frozen: Your word that the layers which ``init`` shares with the model were never fitted to
            this sample. Without it they are refused, unless ``train_verified`` made them.
        noise: The standard deviation of Gaussian noise on each input value, fixed beforehand.
        classes: The label of each of the model's outputs, unless the labels number them.
        groups: The source of each row, where rows from one source are not independent.
        repeats: What repeated rows are, "chance" or "copies", where that is not evident.
        delta: The probability that the certificate is false.
        candidates: How many certificates the caller chooses among: models, centres, noise levels,
            seeds or efforts. The list must not depend on their results.
        seed: Seeds the draws, on streams apart from training's.
        effort: Scales the arithmetic spent, at most about half a minute of one core by default.
            Any value gives a true bound. A wide network gets fewer draws for it, and pays for that
            in q̄; but about 200 draws are made however long they take.
        device: Where to compute; by default where the model is.
        memory: Bytes of working memory: by default 2 GB on the CPU and a quarter of a GPU's.

    Raises:
        ValueError: If the model is not a ReLU MLP; ``init`` does not fit it, is the trained model
            or shares its memory or a layer; a value is not finite; shapes or labels do not fit;
            there are under 8 points; a setting is out of range; or a draw exceeds ``memory``.

    >>> import numpy as np
    >>> import torch
    >>> import noisebounds as nb
    >>> from noisebounds.networks.relu import sequential
    >>> model = sequential([torch.tensor([[1.0, -1.0], [-1.0, 1.0]]), torch.eye(2)])
    >>> y = np.arange(10_000) % 2
    >>> nb.certify_verified(model, np.eye(2)[y], y, effort=0.01).bound < 0.1
    True
    """
    noise, delta = checks.non_negative("noise", noise), checks.probability("delta", delta)
    candidates, effort = checks.whole("candidates", candidates), checks.positive("effort", effort)
    seed = checks.whole("seed", seed, at_least=0)
    sample = read_sample(x, y, groups=groups, repeats=repeats, columns=model_columns(model))
    network = as_relu_network(model, sample.x)
    labels = output_indices(sample.codes, model_classes(model, classes), max(2, network.widths[-1]))
    target = as_device(device or network.device)
    centre = None if init is None else initial_network(model, init, sample.x).to(target)
    of_shared_layers: tuple[str, ...] = ()
    if centre is not None:
        known = designed_layers(centre, sample.x.shape[1:])
        of_shared_layers = vouched_for(network, centre, frozen, known=known)
    for_draws = SHARE_FOR_DRAWS * delta

    with torch.inference_mode(False), torch.no_grad(), full_precision():
        cloud = Cloud(network.to(target), centre, memory=memory)
        case = _Case(cloud, sample, labels, noise, candidates, effort, seed)

        def bound_of(entry: ListEntry, loss: float) -> float:
            evidence = case.evidence(entry, loss)
            return verified_bound(evidence, entry.beta, delta - for_draws, for_draws)

        entry = case.search(bound_of)
        evidence = case.evidence(entry, case.mean_loss(entry))

    needed = examples_needed(evidence.loss, complexity(evidence), beta=entry.beta)
    return Certificate(
        bound=bound_of(entry, evidence.loss),
        delta=delta,
        sample_size=sample.size,
        theorem="Theorem V, the verified resilience bound",
        predictor="the ReLU network as given, in eval mode and in exact arithmetic",
        risk=sample.risk(noise),
        noise=noise,
        empirical=evidence.loss,
        complexity=complexity(evidence),
        assumptions=(
            *sample.assumptions,
            "the architecture, its classes, the noise level and any init were chosen without the "
            "sample, or count as candidates; what train_verified chooses is paid for",
            *of_shared_layers,
            "the network was chosen without the Monte Carlo draws",
        ),
        delta_spent=(("the sample", delta - for_draws), ("the Monte Carlo draws", for_draws)),
        details=(
            ("beta", entry.beta),
            ("weight noise", ", ".join(f"{sigma:.3g}" for sigma in entry.deviations)),
            ("bias noise", ", ".join(f"{sigma:.3g}" for sigma in entry.bias_deviations)),
            ("KL", evidence.kl),
            ("list cost", evidence.cost),
            ("Monte Carlo draws", case.draws(entry)),
            ("examples needed for 1/2", needed if needed < math.inf else "no number"),
            ("candidates", candidates),
            *sample.details,
        ),
    )


@dataclass(frozen=True, eq=False)
class _Case:
    """One network on one sample: how many draws it gets, and their losses."""

    cloud: Cloud
    sample: Sample
    labels: np.ndarray
    noise: float
    candidates: int
    effort: float
    seed: int

    def evidence(self, entry: ListEntry, loss: float) -> Evidence:
        return Evidence(
            loss=loss,
            examples=self.sample.examples,
            kl=entry.divergence(self.cloud.distances),
            cost=entry.cost + centre_cost(self.cloud.network.widths),
            draws=self.draws(entry),
            set_aside=self.sample.examples - self.sample.size,
            candidates=self.candidates,
        )

    def draws(self, entry: ListEntry) -> int:
        """n: whole passes through the examples, or fewer draws than one pass."""
        m, budget = self.sample.examples, self.effort * _COUNT_WORK
        if m * self.cloud.work > budget:
            return min(m, max(_FEWEST_DRAWS, int(budget // self.cloud.work)))
        each = self.cloud.work + (0 if self._same_rows else self.cloud.front_work)
        useful = _PASSES_TIMES_NATS / (entry.divergence(self.cloud.distances) + entry.cost)
        return m * max(1, min(math.ceil(useful), _MOST_PASSES, int(budget // (m * each))))

    def search(self, bound_of: Callable[[ListEntry, float], float]) -> ListEntry:
        affordable = self.effort * _SEARCH_WORK / self.cloud.work
        trials = int(np.clip(affordable / _PILOT_WORTH_HAVING, *_TRIALS))
        size = int(np.clip(min(affordable / trials, 8 * self.sample.examples), *_PILOT))
        generator = self._stream("pilot")
        examples = self._some_examples(size, generator)
        if self._same_rows:  # the fixed layers need to see each example only once
            distinct, places = np.unique(examples, return_inverse=True)
            pilot = Entrance.joined(self._entrances(distinct, generator))[torch.from_numpy(places)]
        else:
            pilot = Entrance.joined(self._entrances(examples, generator))
        with _progress("Choosing the noise", trials * size) as bar:

            def loss_of(entry: ListEntry) -> float:
                # The same stream for every entry, so that luck does not decide between them.
                layers = self.cloud.noisy_layers(entry)
                return self.cloud.count(layers, pilot, self._stream("search"), bar.update) / size

            return choose_entry(
                self.cloud, pilot, loss_of=loss_of, bound_of=bound_of, trials=trials
            )

    def mean_loss(self, entry: ListEntry) -> float:
        """q̂, on a stream that the search never saw."""
        draws, m, generator = self.draws(entry), self.sample.examples, self._stream("count")
        layers, total = self.cloud.noisy_layers(entry), 0
        examples = np.arange(m) if draws >= m else self._some_examples(draws, generator)
        passes = draws // len(examples)
        readings, repeats = (1, passes) if self._same_rows else (passes, 1)
        with _progress("Verifying", draws) as bar:
            for _ in range(readings):
                for entrance in self._entrances(examples, generator):
                    for _ in range(repeats):
                        total += self.cloud.count(layers, entrance, generator, bar.update)
        return total / draws

    @property
    def _same_rows(self) -> bool:
        """Whether every pass sees the same inputs, so that the fixed layers need run only once."""
        return not self.noise and self.sample.groups is None

    def _stream(self, purpose: str) -> torch.Generator:
        return stream(self.seed, f"Theorem V's {purpose}", self.cloud.network.device)

    def _some_examples(self, count: int, generator: torch.Generator) -> np.ndarray:
        return _numpy_stream(generator).integers(self.sample.examples, size=count)

    def _entrances(self, examples: np.ndarray, generator: torch.Generator) -> Iterator[Entrance]:
        """A group is stood for by one of its rows, drawn afresh."""
        rows = examples
        if (groups := self.sample.groups) is not None:
            sizes = np.bincount(groups)
            places = _numpy_stream(generator).integers(sizes[examples])
            rows = np.argsort(groups, kind="stable")[(sizes.cumsum() - sizes)[examples] + places]
        return self.cloud.entrances(
            self.sample.x, self.labels, rows, noise=self.noise, generator=generator
        )


def _numpy_stream(generator: torch.Generator) -> np.random.Generator:
    """NumPy's whole numbers are exactly uniform, and torch's are not."""
    words = torch.randint(2**31, (4,), generator=generator, device=generator.device)
    return np.random.default_rng(words.tolist())


def _progress(title: str, draws: int) -> tqdm:
    return tqdm(total=draws, desc=title, unit=" draws", delay=5, leave=False, disable=None)
