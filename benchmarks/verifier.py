"""Theorem V's verifier against the same recurrence on whole, batched matrices."""

from functools import partial

import numpy as np
import pandas as pd
import torch
from timing import SEED, seconds

from noisebounds.data import load
from noisebounds.networks.extraction import as_relu_network
from noisebounds.sweeps.checkpoints import Blueprint, trained_network
from noisebounds.sweeps.training import Recipe
from noisebounds.theory.verified import ListEntry
from noisebounds.verified.cloud import Cloud

POINTS = 4096


def plain_batch(layers, x, labels):
    """A fresh float64 draw of every later matrix for each input, with no unit left out."""
    first, rows = layers[0], torch.arange(len(x), device=x.device)
    length = x.norm(dim=1, keepdim=True)
    centre = x @ first.weight.T
    centre = centre + first.deviation * length * torch.randn_like(centre)
    balls, cubes = [torch.diag_embed((first.reach * length).expand_as(centre))], []
    for layer in [*layers[1:], None]:
        width = sum(a.norm(dim=2) for a in balls) + sum(b.abs().sum(2) for b in cubes)
        lower, upper = centre - width, centre + width
        if layer is None:
            break
        slope = upper.relu() / (upper.relu() + (-lower).relu())
        gap, length = slope * (-lower).relu() / 2, upper.relu().norm(dim=1, keepdim=True)
        drawn = layer.weight + layer.deviation * x.new_empty(len(x), *layer.weight.shape).normal_()
        if layer is layers[-1]:
            drawn = drawn[rows, labels][:, None] - drawn
        centre = (drawn @ (slope * centre + gap)[:, :, None])[:, :, 0]
        linear = drawn * slope[:, None]
        balls, cubes = [linear @ a for a in balls], [linear @ b for b in cubes]
        cubes.append(drawn * gap[:, None])
        if layer is not layers[-1]:
            balls.append(torch.diag_embed((layer.reach * length).expand_as(centre)))
    lower[rows, labels] = torch.inf
    return int((lower <= layers[-1].reach * length).any(1).sum())


def plain(layers, x, labels, batch):
    parts = zip(x.split(batch), labels.split(batch), strict=True)
    return sum(plain_batch(layers, *part) for part in parts)


def compare(split, width, depth, device):
    index = -round(20 + 2.2 * np.log2(width) + depth)  # σ's place on the grid: about what is picked
    our_points = min(POINTS, int(2e11 / (width**3 * depth**2)))
    plain_points = max(16, our_points // 4)
    recipe = Recipe(epochs=20, loss="softmax", initialisation="normal", shuffle_seed=0)
    run = trained_network(split, Blueprint(depth=depth, width=width, seed=0, recipe=recipe), device)
    cloud = Cloud(*(as_relu_network(module, split.x) for module in (run.model, run.init)))
    layers = cloud.noisy_layers(ListEntry((index,) * depth, (None,) * depth, 0.1))
    generator, rows = torch.Generator(device).manual_seed(0), np.arange(POINTS) % len(split.y)

    def ours():
        blocks = cloud.entrances(split.x, split.y, rows[:our_points], noise=0, generator=generator)
        return sum(int(cloud.losses(layers, block, generator).sum()) for _, block in blocks)

    x = torch.tensor(split.x[rows[:plain_points]], device=device).flatten(1).double()
    labels = torch.tensor(split.y[rows[:plain_points]], device=device)
    batches = sorted({min(batch, plain_points) for batch in (16, 128, 1024)})
    best = min(seconds(partial(plain, layers, x, labels, batch), device) for batch in batches)
    return {
        "case": f"H = {width}, D = {depth}",
        "baseline_seconds": best * POINTS / plain_points,
        "our_seconds": seconds(ours, device) * POINTS / our_points,
        "note": f"timed on {plain_points:,} and {our_points:,} draws; mean losses "
        f"{plain(layers, x, labels, batches[0]) / plain_points:.2f} and {ours() / our_points:.2f}",
    }


def run(device: str, quick: bool) -> pd.DataFrame:
    split = load().split(1000 if quick else 4000)
    rng = np.random.default_rng(SEED)
    shapes = [(int(20 * 8 ** rng.random()), int(rng.integers(3, 11))) for _ in range(8)]
    table = pd.DataFrame(compare(split, *shape, device) for shape in shapes[: 1 if quick else None])
    return table.assign(note=table["note"] + f"; seed {SEED}")
