"""Each certificate for held-out data, and its command, at a random size and at ten times that."""

import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from timing import SEED, seconds

import noisebounds as nb


def command(*words):
    program = [sys.executable, "-m", "noisebounds", *map(str, words)]
    return partial(subprocess.run, program, check=True, capture_output=True)


def jobs(rows, rng, folder):
    y = rng.integers(10, size=rows)
    ours, theirs = (np.where(rng.random(rows) < share, y, 0) for share in (0.9, 0.8))
    names, groups = np.array([f"class {c}" for c in range(10)]), rng.integers(rows // 5, size=rows)
    losses, record = rng.beta(1, 9, rows), folder / f"{rows}.json"
    table = pd.DataFrame({"label": names[y], "prediction": names[ours]})
    table.to_csv(folder / "table.csv", index=False)
    table.to_parquet(folder / "table.parquet")
    table[: rows // 10].to_excel(folder / "table.xlsx", index=False)
    predictions = partial(nb.certify_predictions, table["label"], table["prediction"])
    predictions().save(record)
    return {
        "`certify_predictions`": predictions,
        "The same, for F1": partial(predictions, metric="f1", pos_label=names[1]),
        "The same, for balanced accuracy, in groups": partial(
            predictions, metric="balanced_accuracy", groups=groups
        ),
        "`certify_comparison`": partial(nb.certify_comparison, y, ours, theirs),
        "The same, in groups": partial(nb.certify_comparison, y, ours, theirs, groups=groups),
        "`certify_loss`": partial(nb.certify_loss, losses),
        "`labels_needed`, for about that many": partial(
            nb.labels_needed, 0.1, 0.1 + (0.55 / rows) ** 0.5
        ),
        "`noisebounds certify`, on CSV": command("certify", folder / "table.csv"),
        "The same, on Parquet": command("certify", folder / "table.parquet"),
        "The same, on a tenth as many rows of Excel": command("certify", folder / "table.xlsx"),
        "`noisebounds verify`": command("verify", record),
    }


def run(device, quick):
    rng = np.random.default_rng(SEED)
    rows = int(rng.integers(50_000, 150_000)) // (50 if quick else 1)
    with TemporaryDirectory() as folder:
        few, many = (
            {case: seconds(work) for case, work in jobs(size, rng, Path(folder)).items()}
            for size in (rows, 10 * rows)
        )
    table = pd.DataFrame({"baseline_seconds": 10 * pd.Series(few), "our_seconds": many})
    note = f"the baseline is 10 times our own time at {rows:,} rows; seed {SEED}"
    return table.rename_axis("case").reset_index().assign(note=note)
