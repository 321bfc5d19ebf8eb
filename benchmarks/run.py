"""Run every benchmark, and write this machine's table for the book's performance page."""

import argparse
from importlib import import_module
from pathlib import Path

import pandas as pd
import torch

from noisebounds.networks.devices import as_device
from noisebounds.sweeps.machine import machine

BENCHMARKS = {
    "jacobians": "Jacobian norms",
    "any_module": "Jacobian norms of any module",
    "scaling": "Ten times the points",
    "tenfold": "Ten times the rows",
    "training": "Training",
    "monte_carlo": "The Monte Carlo step",
    "holdout": "The hold-out bound with its checks, against predicting alone",
    "votes": "Certifying a forest, against fitting it",
    "verifier": "The verifier of Theorem V, for 4,096 draws",
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"some of {', '.join(BENCHMARKS)}")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--quick", action="store_true", help="small cases only; writes nothing")
    options = parser.parse_args()
    if unknown := set(options.names) - set(BENCHMARKS):
        parser.error(f"unknown benchmarks {sorted(unknown)}; there are {', '.join(BENCHMARKS)}")
    device = as_device(options.device)
    path = Path(__file__).parents[1] / "book" / "benchmarks" / f"{device.type}.csv"
    about = machine(str(device)) | {"threads": torch.get_num_threads()}

    tables = dict(list(pd.read_csv(path).groupby("benchmark"))) if path.exists() else {}
    for name in options.names or BENCHMARKS:
        table = import_module(name).run(str(device), options.quick)
        ratios = table.assign(ratio=table.baseline_seconds / table.our_seconds)
        print(BENCHMARKS[name], ratios.to_string(index=False, float_format="%.3g"), sep="\n")
        tables[BENCHMARKS[name]] = table.assign(benchmark=BENCHMARKS[name], **about)
        if not options.quick:
            path.parent.mkdir(exist_ok=True)
            ordered = [tables[title] for title in BENCHMARKS.values() if title in tables]
            pd.concat(ordered).to_csv(path, index=False, float_format="%.4g")


if __name__ == "__main__":
    main()
