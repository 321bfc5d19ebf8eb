"""``nb.measure`` against the faster of two plain float32 programs, on shapes drawn at random."""

import sys
from operator import itemgetter

import numpy as np
import pandas as pd
import torch
from timing import SEED, seconds

import noisebounds as nb
from noisebounds.data import load
from noisebounds.networks.relu import initial_weights, sequential

CASES = 16


def by_svd(jacobians):
    return torch.linalg.matrix_norm(jacobians, ord=2).max()


def by_gram(jacobians):
    wide = jacobians if jacobians.shape[1] <= jacobians.shape[2] else jacobians.mT
    try:
        return torch.linalg.eigvalsh(wide @ wide.mT)[:, -1].max().sqrt()
    except torch.linalg.LinAlgError:  # in float32 it fails on some trained networks
        return by_svd(jacobians)


@torch.no_grad()
def plain(weights, x, spectral_norm):
    """The batched recurrence J^{d/k} = W_d M_{d-1} J^{d-1/k}, and the same extremes."""
    found = []
    for block in x.split(max(1, 2 ** (28 if x.is_cuda else 20) // max(map(len, weights)) ** 2)):
        masks = []
        for weight in weights[:-1]:
            preactivations = block @ weight.T
            found += [block.norm(dim=1).max(), preactivations.abs().min()]
            masks.append(preactivations > 0)
            block = preactivations.relu()
        for k in range(1, len(weights)):
            jacobians = weights[k] * masks[k - 1][:, None]
            for d in range(k + 1, len(weights) + 1):
                found += [jacobians.norm(dim=2).max(), spectral_norm(jacobians)]
                if d < len(weights):
                    jacobians = torch.bmm(weights[d] * masks[d - 1][:, None], jacobians)
    return found


def compare(case, model, x, device, budget):
    """The plain program runs on as many of the points as take about ``budget`` seconds."""
    weights = [weight.detach() for weight in model.parameters()]
    on_device = torch.tensor(x, device=device).flatten(1)

    def baseline(count, spectral_norm):
        return seconds(lambda: plain(weights, on_device[:count], spectral_norm), device, 0.2)

    few = min(len(x), max(2, 2**17 // max(map(len, weights)) ** 2))
    each, spectral_norm = min(
        ((baseline(few, norm) / few, norm) for norm in (by_svd, by_gram)), key=itemgetter(0)
    )
    theirs = min(len(x), max(few, int(budget / each)))
    scaled = baseline(theirs, spectral_norm) * len(x) / theirs
    measured = seconds(lambda: nb.measure(model, x), device)
    print(f"{case}: {scaled:.3g} s, {scaled / measured:.1f} times", file=sys.stderr)
    return {
        "case": case,
        "baseline_seconds": scaled,
        "our_seconds": measured,
        "note": f"baseline timed on {theirs:,} points" if theirs < len(x) else "both ran whole",
    }


def random_shape(rng, most_work):
    """Hidden widths within a factor 2 of a size from 40 to 900, and from 500 to 4,096 points."""
    while True:
        size = np.exp(rng.uniform(np.log(40), np.log(900)))
        hidden = (size * 2 ** rng.uniform(-1, 1, size=rng.integers(2, 14))).astype(int)
        points = int(rng.integers(500, 4097))
        if points * len(hidden) * np.sum(hidden**3.0) < most_work:
            return hidden.tolist(), points


def network(hidden, split, seed, epochs, device):
    """NK's initialisation, and then so many epochs of Adam, which trains at any depth."""
    model = sequential(initial_weights([784, *hidden, 10], seed=seed)).to(device)
    optimiser = torch.optim.Adam(model.parameters(), 1e-3)
    x, y = torch.tensor(split.x, device=device), torch.tensor(split.y, device=device)
    for rows in torch.arange(len(y)).repeat(epochs).split(64) if epochs else ():
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(model(x[rows]), y[rows]).backward()
        optimiser.step()
    return model


def run(device, quick):
    rng, rows = np.random.default_rng(SEED), []
    for case in range(CASES // 2 if quick else CASES):
        hidden, points = random_shape(rng, 2e11 if quick else 4e12 if device == "cpu" else 4e14)
        split, trained = load().split(points), case % 2
        model = network(hidden, split, SEED, 3 * trained, device)
        words = f"{'trained' if trained else 'fresh'}; {points:,} points"
        case = f"widths {', '.join(map(str, hidden))}; {words}"
        rows.append(compare(case, model, split.x, device, 0.5 if quick else 2))
    table = pd.DataFrame(rows).sort_values("baseline_seconds")
    return table.assign(note=table["note"] + f"; seed {SEED}")
