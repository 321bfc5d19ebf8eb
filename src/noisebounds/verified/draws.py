"""Theorem V's Monte Carlo draws: how many a network gets, for the search and for the count."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import torch
from tqdm import tqdm

from noisebounds.inputs.sample import Sample
from noisebounds.networks.randomness import stream
from noisebounds.norms.verifier import Entrance
from noisebounds.posteriors.sampling import monte_carlo, random_examples, rows_for
from noisebounds.records.evidence import Losses
from noisebounds.theory.verified import ListEntry
from noisebounds.verified.cloud import Cloud
from noisebounds.verified.search import choose_entry

# In the units of ``Cloud.work``: up to about 20 s of one core for the search and the count.
_SEARCH_WORK, _COUNT_WORK = 8e10, 2e11
_TRIALS, _PILOT = (8, 40), (16, 8192)  # the fewest and the most
_PILOT_WORTH_HAVING = 128
_FEWEST_DRAWS, _MOST_PASSES = 64, 100
_PASSES_TIMES_NATS = 4e4  # then the draws' margin of error is a hundredth of the sample's


@dataclass(frozen=True, eq=False)
class Draws:
    """One network on one sample."""

    cloud: Cloud
    sample: Sample
    labels: np.ndarray
    noise: float
    effort: float
    seed: int

    def number(self, entry: ListEntry) -> int:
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
        examples, places = random_examples(self.sample, size, generator), np.arange(size)
        if self._same_rows:  # the fixed layers need to see each example only once
            examples, places = np.unique(examples, return_inverse=True)
        entrances = (entrance for _, entrance in self._entrances(examples, generator))
        pilot = Entrance.joined(entrances)[torch.from_numpy(places)]
        with tqdm(
            total=trials, desc="Choosing the noise", delay=5, leave=False, disable=None
        ) as bar:

            def loss_of(entry: ListEntry) -> float:
                bar.update()
                # The same stream for every entry, so that luck does not decide between them.
                layers = self.cloud.noisy_layers(entry)
                return int(self.cloud.losses(layers, pilot, self._stream("search")).sum()) / size

            return choose_entry(
                self.cloud, pilot, loss_of=loss_of, bound_of=bound_of, trials=trials
            )

    def losses(self, entry: ListEntry) -> Losses:
        """On a stream that the search never saw."""
        draws, m, generator = self.number(entry), self.sample.examples, self._stream("count")
        examples = np.arange(m) if draws >= m else random_examples(self.sample, draws, generator)
        layers, passes = self.cloud.noisy_layers(entry), draws // len(examples)
        rounds, reuses = (1, passes) if self._same_rows else (passes, 1)
        outcomes = (
            (rows, self.cloud.losses(layers, entrance, generator))
            for _ in range(rounds)
            for rows, entrance in self._entrances(examples, generator)
            for _ in range(reuses)
        )
        return monte_carlo(self.sample, outcomes, picked=draws)

    @property
    def _same_rows(self) -> bool:
        """Whether every pass sees the same inputs, so that the fixed layers need run only once."""
        return not self.noise and self.sample.groups is None

    def _stream(self, purpose: str) -> torch.Generator:
        """Substreams count on from a seed, so the purposes' seeds are kept far apart."""
        generator = stream(self.seed, "Theorem V's count", self.cloud.network.device)
        offset = 2**30 * ("count", "pilot", "search").index(purpose)
        return generator.manual_seed(generator.initial_seed() + offset)

    def _entrances(
        self, examples: np.ndarray, generator: torch.Generator
    ) -> Iterator[tuple[np.ndarray, Entrance]]:
        rows = rows_for(self.sample, examples, generator)
        return self.cloud.entrances(
            self.sample.x, self.labels, rows, noise=self.noise, generator=generator
        )
