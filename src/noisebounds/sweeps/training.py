"""Train bias-free ReLU networks side by side, each to its own stopping rule, resumably."""

import math
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import groupby
from typing import Literal

import numpy as np
import torch
from torch import Tensor
from torch.optim.adam import adam

from noisebounds.networks.devices import full_precision, one_thread, without_subnormals
from noisebounds.networks.relu import margins
from noisebounds.sweeps.stack import Loss, Pass, layers_of, stack_layers

NARROW = 160  # up to this width a network is bound by overhead, and beyond it by arithmetic
Sample = tuple[Tensor, Tensor]  # inputs, and the indices of their classes
Status = Literal["training", "reached", "capped", "diverged"]


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """Minimise cross-entropy until ``share`` of the points exceed ``margin``, or for ``epochs``.

    The defaults are those of NK's paper, and where it is silent, of their code for their next one.
    Every epoch visits the points in the sample's own order, unless ``shuffle_seed`` draws others.
    """

    epochs: int
    loss: Loss = "sigmoid"
    initialisation: Literal["xavier", "normal"] = "xavier"
    optimiser: Literal["sgd", "adam"] = "sgd"
    rate: float = 0.1
    weight_decay: float = 0.0
    batch: int = 64
    margin: float = 10.0
    share: float = 0.99
    shuffle_seed: int | None = None


@dataclass
class Trainee:
    """A network and all that is needed to go on training it. Its tensors are on the CPU.

    ``diverged`` means that its logits became infinite, NaN or zero at every input.
    """

    weights: list[Tensor]
    moments: list[list[Tensor]] = field(default_factory=list)  # Adam's two
    epoch: int = 0
    status: Status = "training"


def epoch_order(m: int, recipe: Recipe, epoch: int) -> Tensor:
    """The order in which this epoch visits the training points."""
    if recipe.shuffle_seed is None:
        return torch.arange(m)
    return torch.from_numpy(np.random.default_rng([recipe.shuffle_seed, epoch]).permutation(m))


def train(
    trainees: Sequence[Trainee],
    samples: Sequence[Sample],
    recipe: Recipe,
    *,
    seconds: float = math.inf,
) -> None:
    """Advance networks of one width, in place, until all stop or the time is up.

    Each has its own entry of ``samples``, all of one size and on the device to compute on.
    Networks whose entries are the same object share their first layers' products.
    """
    deadline = time.monotonic() + seconds
    pairs = list(zip(trainees, samples, strict=True))
    # Narrow networks gain little from threads, and without them any grouping gives the same bits.
    threads = one_thread() if len(trainees[0].weights[0]) <= NARROW else nullcontext()
    with torch.no_grad(), full_precision(), without_subnormals(), threads:
        while epochs := sorted({t.epoch for t in trainees if t.status == "training"}):
            # Those furthest behind run until they catch up with the next.
            epoch, *later = epochs
            behind = [(t, own) for t, own in pairs if (t.status, t.epoch) == ("training", epoch)]
            _Group(behind, recipe).run(min([*later, recipe.epochs]), deadline)
            if time.monotonic() >= deadline:
                return


class _Group:
    """Networks at the same epoch, stacked until one of them stops."""

    def __init__(self, pairs: list[tuple[Trainee, Sample]], recipe: Recipe) -> None:
        pairs = sorted(pairs, key=lambda pair: -len(pair[0].weights))
        self.trainees, self.recipe = [trainee for trainee, _ in pairs], recipe
        self.epoch, self.y = self.trainees[0].epoch, torch.stack([y for _, (_, y) in pairs])
        inputs = {id(sample): self._live_part(sample[0].flatten(1)) for _, sample in pairs}
        self.live, self.x = zip(*(inputs[id(sample)] for _, sample in pairs), strict=True)
        self.layers = self._stacked([trainee.weights for trainee in self.trainees])
        one_hot = torch.nn.functional.one_hot(self.y, self.layers[-1].shape[1])
        self.one_hot = one_hot.mT.to(self.x[0].dtype).contiguous()
        self.xs, self.passes = self._passes(self.layers, range(len(pairs)))
        self.misses = np.zeros(self.y.shape[1])  # how many networks last fell short at each point
        self.moments: list[list[Tensor]] = []
        if recipe.optimiser == "adam":
            self._prepare_adam()

    def _live_part(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """A feature that is always 0, like a corner pixel, moves its weights only by decay."""
        live = (x.any(dim=0) | bool(self.recipe.weight_decay)).nonzero()[:, 0]
        return live.cpu(), x[:, live]

    def _stacked(self, networks: list[list[Tensor]]) -> list[Tensor]:
        most = max(map(len, self.live))
        trimmed = [
            [torch.nn.functional.pad(first[:, live], (0, most - len(live))), *rest]
            for (first, *rest), live in zip(networks, self.live, strict=True)
        ]
        return [layer.to(self.y.device) for layer in stack_layers(trimmed)]

    def _passes(
        self, layers: list[Tensor], networks: Iterable[int]
    ) -> tuple[list[Tensor], Callable[[int], Pass]]:
        """The inputs of a stack of these networks, and its passes for each size of batch."""
        runs = [list(run) for _, run in groupby((self.x[i] for i in networks), key=id)]
        return [run[0] for run in runs], cache(partial(Pass, layers, list(map(len, runs))))

    def _prepare_adam(self) -> None:
        for trainee in self.trainees:
            if not trainee.moments:
                trainee.moments = [[torch.zeros_like(w) for w in trainee.weights] for _ in range(2)]
        self.moments = [self._stacked([t.moments[i] for t in self.trainees]) for i in range(2)]
        self.gradients = [torch.zeros_like(layer) for layer in self.layers]
        steps = self.epoch * math.ceil(self.y.shape[1] / self.recipe.batch)
        self.steps = [self.y.new_full((), steps, dtype=torch.float32) for _ in self.layers]

    def run(self, last_epoch: int, deadline: float) -> None:
        order = torch.empty_like(self.y[0])
        one_epoch = _replayed(partial(self._one_epoch, order), order.device)
        while True:
            order.copy_(epoch_order(len(order), self.recipe, self.epoch))
            one_epoch()
            self.epoch += 1
            statuses = self._statuses()
            if set(statuses) != {"training"} or self.epoch >= last_epoch:
                break
            if time.monotonic() >= deadline:
                break
        for index, (trainee, status) in enumerate(zip(self.trainees, statuses, strict=True)):
            trainee.epoch, trainee.status, live = self.epoch, status, self.live[index]
            held = zip(
                [trainee.weights, *trainee.moments], [self.layers, *self.moments], strict=True
            )
            for own, stacked in held:
                first, *rest = (layer.to("cpu", copy=True) for layer in layers_of(stacked, index))
                own[:] = [own[0].index_copy(1, live, first[:, : len(live)]), *rest]

    def _one_epoch(self, order: Tensor) -> None:
        batch, rate = self.recipe.batch, self.recipe.rate
        loss, decay = self.recipe.loss, self.recipe.weight_decay
        inputs, targets = self.xs, self.one_hot
        if self.recipe.shuffle_seed is not None:
            inputs, targets = [x.index_select(0, order) for x in inputs], targets[:, :, order]
        batches = zip(targets.split(batch, dim=2), *(x.split(batch) for x in inputs), strict=True)
        for one_hot, *xs in batches:
            backward = self.passes(len(xs[0])).backward
            if self.recipe.optimiser == "sgd":
                backward(xs, one_hot, self.layers, loss=loss, keep=1 - rate * decay, scale=-rate)
                continue
            backward(xs, one_hot, self.gradients, loss=loss, keep=0, scale=1)
            adam(
                self.layers, self.gradients, self.moments[0], self.moments[1], [], self.steps,
                fused=True, amsgrad=False, maximize=False,
                lr=rate, beta1=0.9, beta2=0.999, eps=1e-8, weight_decay=decay,
            )  # fmt: skip

    def _statuses(self) -> list[Status]:
        """Each network's stopping rule, reading only as many points as it takes to decide."""
        count, m = self.y.shape
        allowed = m - math.ceil(self.recipe.share * m)
        short, size = np.zeros(count), np.zeros(count)
        undecided, xs, y, passes = np.arange(count), self.xs, self.y, self.passes
        block = 4096 if y.is_cuda else 256
        hardest_first = np.argsort(-self.misses, kind="stable")
        for places in np.split(hardest_first, range(block, m, block)):
            rows = torch.from_numpy(places).to(y.device)
            logits = passes(len(rows)).forward([x.index_select(0, rows) for x in xs]).mT
            missed = ~(margins(logits, y[:, rows]) > self.recipe.margin).cpu().numpy()
            short[undecided] += missed.sum(axis=1)
            self.misses[places] = missed.sum(axis=0)
            size[undecided] += logits.abs().amax(dim=(1, 2)).cpu().numpy()
            remaining = np.flatnonzero((short <= allowed) | (size == 0))
            if not remaining.size:
                break
            if remaining.size <= len(undecided) // 2:
                undecided, kept = remaining, remaining.tolist()
                fewer = stack_layers([layers_of(self.layers, i) for i in kept])
                (xs, passes), y = self._passes(fewer, kept), self.y[kept]
        unfinished: Status = "capped" if self.epoch >= self.recipe.epochs else "training"
        return [
            "diverged" if not 0 < total < math.inf else "reached" if few else unfinished
            for total, few in zip(size, short <= allowed, strict=True)
        ]


def _replayed(work: Callable[[], None], device: torch.device) -> Callable[[], None]:
    """On CUDA, record the work's kernels at its second call and replay them from then on."""
    if device.type != "cuda":
        return work
    graph, calls = torch.cuda.CUDAGraph(), 0

    def call() -> None:
        nonlocal calls
        calls += 1
        with torch.cuda.device(device):
            if calls == 1:  # allocates the buffers, which recording may not do
                return work()
            if calls == 2:
                with torch.cuda.graph(graph, stream=torch.cuda.Stream()):
                    work()
            graph.replay()

    return call
