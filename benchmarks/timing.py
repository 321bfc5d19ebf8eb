"""The one clock of the benchmarks."""

import time

import torch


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
