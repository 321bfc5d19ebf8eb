"""The largest row and spectral norms of every Jacobian, over many inputs.

Only the largest norms matter, so the search has two passes. The first runs in float32 and sets
aside every input that falls short of the best so far by more than rounding could explain. The
second recomputes the few that remain in float64, and only its values are reported.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

import torch
from torch import Tensor

from noisebounds.norms.eigenvalues import exceeding, largest_norm, pick
from noisebounds.norms.jacobians import Jacobians, Layers
from noisebounds.norms.threads import Threads

Pair = tuple[int, int]
_ROUNDING = 2.0**-23  # twice float32's unit roundoff
_TIE = 1e-12  # norms this close, relatively, are equal as far as float64 can tell


@dataclass
class Extremes:
    """The largest norms at the first ``done`` inputs, from which a search can go on."""

    done: int = 0
    row: dict[Pair, float] = field(default_factory=dict)
    spectral: dict[Pair, float] = field(default_factory=dict)


@dataclass
class _Candidates:
    """The inputs that may hold one largest norm, as far as float32 can tell.

    No input below ``floor`` can hold it, and none of those seen exceeds ``ceiling``.
    """

    floor: float
    ceiling: float = 0.0
    entries: list[tuple[float, Tensor]] = field(default_factory=list)

    def add(self, inputs: Tensor, best: float, slack: float) -> None:
        self.floor, self.ceiling = max(self.floor, best - slack), max(self.ceiling, best + slack)
        if inputs.numel():
            self.entries.append((best + slack, inputs))

    def merge(self, other: "_Candidates") -> None:
        self.floor, self.ceiling = max(self.floor, other.floor), max(self.ceiling, other.ceiling)
        self.entries += other.entries

    def remaining(self) -> set[int]:
        entries, self.entries = self.entries, []
        return {i for ceiling, inputs in entries if ceiling >= self.floor for i in inputs.tolist()}


_ByPair = dict[Pair, _Candidates]


class Search:
    """Raises ``extremes`` to cover more inputs. ``weights[d]`` is W_d, for d = 2..D.

    ``batches[k]`` is how many inputs' Jacobians from layer k one thread takes at a time.
    """

    def __init__(
        self,
        weights: Mapping[int, Tensor],
        extremes: Extremes,
        *,
        spectral: bool,
        batches: Mapping[int, int],
        threads: Threads,
    ) -> None:
        self.extremes, self.spectral, self.batches = extremes, spectral, batches
        self.depth, self.threads = len(weights) + 1, threads
        self.rough = Layers(weights, torch.float32, grams=spectral)
        self.exact = Layers(weights, torch.float64, grams=False)
        self.weight_sizes = {d: float(weight.norm()) for d, weight in weights.items()}
        self.longest_sum = max(max(weight.shape) for weight in weights.values())
        for pair in ((d, k) for d in weights for k in range(1, d)):
            extremes.row.setdefault(pair, 0.0)
            if spectral:
                extremes.spectral.setdefault(pair, 0.0)

    def cover(
        self, active: Mapping[int, Tensor], on_progress: Callable[[float], object] | None
    ) -> None:
        """Take in the inputs with these active units, reporting the work in inputs' worth."""
        self.active, self.on_progress, count = active, on_progress, self.threads.count
        self.rows = {pair: _Candidates(best) for pair, best in self.extremes.row.items()}
        self.spectra = {pair: _Candidates(best) for pair, best in self.extremes.spectral.items()}
        for k in range(self.depth - 1, 0, -1):  # so that J^{d/e} is known for every e above k
            # Inputs with as many active units need no padding; those with most tend to be largest.
            order = active[k].sum(dim=1).argsort(descending=True, stable=True)
            rounds = math.ceil(len(order) / (count * self.batches[k]))
            batches = order.tensor_split(min(count * rounds, len(order)))
            shares = [batches[start::count] for start in range(count)]
            # Each share keeps its own candidates, so that no result depends on which is quicker.
            for found in list(self.threads.map(partial(self._screen_share, k), shares)):
                for known, new in zip((self.rows, self.spectra), found, strict=True):
                    for pair, candidates in new.items():
                        known[pair].merge(candidates)
        list(self.threads.map(self._confirm, range(1, self.depth)))

    def _screen_share(self, k: int, batches: Sequence[Tensor]) -> list[_ByPair]:
        found = [
            {pair: _Candidates(known[pair].floor) for pair in known if pair[1] == k}
            for known in (self.rows, self.spectra)
        ]
        for inputs in batches:
            if self.threads.abandoned.is_set():
                break
            self._screen(k, inputs, *found)
            if self.on_progress:
                self.on_progress(len(inputs) * (self.depth - k) / len(self.rows))
        return found

    def _screen(self, k: int, inputs: Tensor, rows: _ByPair, spectra: _ByPair) -> None:
        injected, size = {}, 1.0
        kinds = [(self.rows, rows, _by_row), (self.spectra, spectra, _by_spectrum)]
        for jacobians in self.rough.walk(k, self.depth, self.active, inputs):
            d, scale = jacobians.d, jacobians.scale
            # The product that makes J^{e/k} errs by about u‖W_e‖_F ‖J^{e-1/k}‖_F, and J^{d/e}
            # carries that error to layer d. Where weights cancel, this slack grows until the pass
            # sets nothing aside.
            roundings = 3 if jacobians.compressed else 1
            injected[d] = roundings * _ROUNDING * self.weight_sizes[d] * size
            size = scale * jacobians.largest_frobenius + injected[d]
            own = injected[d] + _ROUNDING * self.longest_sum * size
            for above, candidates, nearly_largest in kinds:
                if candidates:
                    slack = own + sum(above[d, e].ceiling * injected[e] for e in range(k + 1, d))
                    close, best = nearly_largest(
                        jacobians, candidates[d, k].floor / scale, slack / scale
                    )
                    candidates[d, k].add(inputs[close], scale * best, 1.5 * slack)

    def _confirm(self, k: int) -> None:
        layers = range(k + 1, self.depth + 1)
        wanted = {d: self.spectra[d, k].remaining() if self.spectral else set() for d in layers}
        deepest = {i: d for d in layers for i in self.rows[d, k].remaining() | wanted[d]}
        order = sorted(deepest, key=lambda i: (-deepest[i], i))
        device, step = self.active[k].device, max(1, self.batches[k] // 2)  # twice the bytes each
        for chosen in (order[start : start + step] for start in range(0, len(order), step)):
            if self.threads.abandoned.is_set():
                return
            inputs = torch.tensor(chosen, device=device)
            for jacobians in self.exact.walk(k, deepest[chosen[0]], self.active, inputs):
                pair, scale = (jacobians.d, k), jacobians.scale
                best = scale * float(jacobians.largest_row.max())
                self.extremes.row[pair] = max(self.extremes.row[pair], best)
                if places := [place for place, i in enumerate(chosen) if i in wanted[jacobians.d]]:
                    grams = jacobians.grams(torch.tensor(places, device=device))
                    known = self.extremes.spectral[pair] / scale
                    best = largest_norm(grams, known, _TIE * jacobians.largest_frobenius)
                    if best > known:
                        self.extremes.spectral[pair] = scale * best


def _by_row(jacobians: Jacobians, floor: float, slack: float) -> tuple[Tensor, float]:
    """The inputs whose row norm could be the largest, and the largest among them."""
    best = float(jacobians.largest_row.max())
    return (jacobians.largest_row >= max(floor, best - slack) - slack).nonzero()[:, 0], best


def _by_spectrum(jacobians: Jacobians, floor: float, slack: float) -> tuple[Tensor, float]:
    """The inputs whose spectral norm could be the largest, and that norm within slack/2."""
    level = floor - slack if floor > 2 * slack else 0
    inputs = (jacobians.frobenius >= level).nonzero()[:, 0]
    if not inputs.numel() or jacobians.largest_frobenius <= slack:
        return inputs, jacobians.largest_frobenius
    grams = jacobians.grams(inputs)
    if not level:  # with nothing to compare with yet, solve for the likeliest one
        likeliest = torch.linalg.matrix_norm(grams).argmax()
        floor = largest_norm(grams[likeliest, None], 0, 0) - slack
        level = floor - slack if floor > 2 * slack else 0
    kept = exceeding(grams, level**2) if level else torch.arange(len(inputs), device=inputs.device)
    inputs, grams, known = inputs[kept], pick(grams, kept), floor + slack
    found = largest_norm(grams, known, slack / 2)
    if found > max(known, 4 * slack) and inputs.numel() > 1:
        inputs = inputs[exceeding(grams, (found - 3 * slack) ** 2)]
    return inputs, found
