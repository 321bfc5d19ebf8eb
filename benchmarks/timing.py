"""The one clock of the benchmarks, and the seed of the shapes that they draw."""

import os
import secrets
import time

import torch

# The shapes are new at each run, unless this variable repeats an earlier one.
SEED = int(os.environ.get("BENCHMARK_SEED", secrets.randbelow(10**6)))


def seconds(work, device="cpu", enough=1):
    """The least wall time of up to five calls; they stop after ``enough`` seconds."""
    times = []
    while len(times) < 5 and sum(times) < enough:
        start = time.perf_counter()
        work()
        if device != "cpu":
            torch.cuda.synchronize(device)
        times.append(time.perf_counter() - start)
    return min(times)
