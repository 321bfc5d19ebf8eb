"""The parts of the book's pages that come from the sweeps and the stored tables."""

import math
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from noisebounds.experiments.profiles import SWEEPS, sweep_settings
from noisebounds.experiments.stored import stored_table
from noisebounds.markup import markdown_table, plain_text
from noisebounds.records.certificate import round_up

# Each headline's words, its stored table, and the query that finds its row there.
_HEADLINES = (
    (
        "A network that is shaken afresh for each digit, and starts from edge detectors",
        "nonvacuous",
        "predictor == 'stochastic network' and noise == 0",
    ),
    (
        "Another, trained and certified with pixel noise of 0.25",
        "nonvacuous",
        "predictor == 'stochastic network' and noise == 0.25",
    ),
    (
        "Another, with no pixel noise, which first straightens each digit",
        "knowledge",
        "preparation == 'upright and resized' and data == 'full MNIST'",
    ),
    (
        "Another, which knows nothing of images",
        "nonvacuous",
        "predictor == 'stochastic network, flat inputs' and noise == 0",
    ),
    (
        "An ordinary network, by how seldom it differs from the first on unlabelled digits",
        "nonvacuous",
        "predictor == 'SGD network' and noise == 0",
    ),
    (
        "One unshaken layer on fixed edge detectors, by Theorem V",
        "verified_certificates",
        "design == 'edges, no trained hidden layer'",
    ),
    (
        "Another such layer, which errs at most twice as often as its shaken copies",
        "linear_rival",
        "features == 'edges' and cloud == 'shaped'",
    ),
    (
        "A convolutional network that learnt its starting point from half of the training set",
        "learnt_priors",
        "predictor == 'one fixed network' and data == 'full MNIST'",
    ),
)


def headlines() -> Iterator[tuple[str, float, float]]:
    """What each headline certifies, its bound and its test error."""
    for words, name, query in _HEADLINES:
        table = stored_table(name).rename(columns={"test_error": "measured"})
        ((bound, measured),) = table.query(query)[["bound", "measured"]].to_numpy()
        yield words, bound, measured


def certificates_page(_: Path) -> str:
    rows = []
    for words, bound, measured in headlines():
        digits = 1 if bound > 0.01 else 2
        rows.append((words, f"{round_up(100 * bound, digits)}%", f"{measured:.{digits}%}"))
    columns = ["What is certified", "Error at most", "Test error"]
    return markdown_table(pd.DataFrame(rows, columns=columns))


def sweeps_page(_: Path) -> str:
    def size(name: str, profile: str) -> str:
        settings = sweep_settings(name, profile, {})
        depths, widths = (
            ", ".join(map(str, settings.get(f"{key}s") or [settings[key]]))
            for key in ("depth", "width")
        )
        seeds = f"{settings['seeds']} seed{'s' * (settings['seeds'] > 1)}"
        if settings.get("repeated_up_to", math.inf) < max(settings.get("widths", [0])):
            seeds += f" up to H = {settings['repeated_up_to']}, and then one"
        return (
            f"D = {depths}; H = {widths}; {seeds}; m = {settings['m']:,}; up to "
            f"{settings['epochs']:,} epochs at rate {settings['rate']:g}"
        )

    rows = [
        {"Sweep": f"`{name}`", "NK's figure": sweep.figures}
        | {f"`{profile}`": size(name, profile) for profile in ("laptop", "paper")}
        for name, sweep in SWEEPS.items()
    ]
    return markdown_table(pd.DataFrame(rows))


def benchmarks_page(book: Path) -> str:
    """Each file in ``book/benchmarks`` is one run of the benchmarks on one machine."""
    parts = []
    for path in sorted((book / "book" / "benchmarks").glob("*.csv")):
        table = pd.read_csv(path)
        first = table.iloc[0]
        parts += [
            f"## {plain_text(first['hardware'])}",
            plain_text(f"{first['threads']} CPU threads; {first['versions']}."),
        ]
        for benchmark, rows in table.groupby("benchmark", sort=False):
            columns = {
                "Case": rows["case"],
                "Baseline (s)": rows["baseline_seconds"],
                "Ours (s)": rows["our_seconds"],
                "Ratio": rows["baseline_seconds"] / rows["our_seconds"],
                "Note": rows["note"].map(plain_text),
            }
            parts += [f"**{benchmark}**", markdown_table(pd.DataFrame(columns))]
    return "\n\n".join(parts)


def first_build_page(book: Path) -> str:
    """The last run of ``benchmarks/first_build.py``."""
    table = pd.read_csv(book / "book" / "first_build.csv", index_col="part", dtype={"commit": str})
    whole, chapters = table.loc["the whole build"], table.filter(regex=r"^\d", axis=0)
    after_code = chapters["rebuilt"]
    seconds = {
        "An edit to a chapter's prose": table.loc["prose", "rebuilt"],
        "An edit to one chapter's code, for the median chapter": after_code.median(),
        f"The same for the slowest, chapter {int(after_code.idxmax()[:2])}": after_code.max(),
        "Adding `--live`, without its downloads": table.loc["live", "rebuilt"],
    }
    rows = [(edit, f"{s:.0f}", f"{s / whole['now']:.0%}") for edit, s in seconds.items()]
    shown = pd.DataFrame(rows, columns=["A rebuild after", "Seconds", "Share of the first build"])
    return (
        f"On {whole['cores']} idle cores of an {plain_text(whole['hardware'])}, the default build "
        f"takes **{whole['now']:.0f} s** from an empty cache. In the same run, the "
        f"{chapters['before'].count()} chapters of commit {whole['commit']} took "
        f"{whole['before']:.0f} s, so that is {whole['now'] / whole['before']:.0%} of their time."
        f"\n\n{markdown_table(shown)}"
    )
