"""NK's quantitative claims, and the scorecard that holds a sweep's table against them.

Each claim's measure and rule were fixed after a few one-seed pilot runs, and before the sweeps'
tables were read.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np
import pandas as pd

from noisebounds.experiments.outcomes import fitted
from noisebounds.experiments.profiles import SWEEPS
from noisebounds.experiments.rules import (
    NOT_TESTED,
    REPRODUCED,
    Mostly,
    Near,
    growth_rate,
    magnitude,
    width_exponent,
)
from noisebounds.experiments.trends import growth_rates, width_exponents
from noisebounds.parameters import require_known
from noisebounds.scorecard.series import SERIES, trained_alike
from noisebounds.scorecard.unstated import UNSTATED

__all__ = [
    "AGAINST",
    "CLAIMS",
    "IN_FAVOUR",
    "UNSTATED",
    "Claim",
    "findings",
    "scorecard",
    "statements",
]

Measure = Callable[[pd.DataFrame], pd.Series]
IN_FAVOUR, AGAINST = "in NK's favour", "against NK"
BASELINES = ["neyshabur", "bartlett"]
SMALL_TERMS = ["layer", "output", "jac_row", "jac_spec"]
NAMES = {
    "layer": r"$B_{\text{layer}}$",
    "output": r"$B_{\text{output}}$",
    "jac_row": r"$B_{\text{row}}$",
    "jac_spec": r"$B_{\text{spec}}$",
    "jac_row_f3": r"F.3's $B_{\text{row}}$",
    "preact": r"$B_{\text{preact}}$",
    "preact_trimmed": r"5% $B_{\text{preact}}$",
    "preact_median": r"median $B_{\text{preact}}$",
    "spectral_product": "the product term",
    "nk": "NK's curve",
    "nk_trimmed": "NK's 5% curve",
    "nk_median": "NK's median curve",
    "nk_f3": "F.3's curve",
    "nk_f3_trimmed": "F.3's 5% curve",
    "nk_f3_median": "F.3's median curve",
    "neyshabur": "Neyshabur et al.'s curve",
    "bartlett": "Bartlett et al.'s curve",
}


@dataclass(frozen=True)
class Claim:
    """One claim: what the paper says, how we measure it, and the rule that compares the two.

    ``measure`` takes the rows of the runs that fit their sample, and returns one or more values
    for each seed, indexed by seed. NaN marks a value that those rows cannot give. ``favours`` is
    the side on which a miss helps NK's argument, if either does. That argument rests on the
    ``main`` claims.
    """

    figure: str
    sweep: str
    claim: str
    paper: str
    measure: Measure
    rule: Near | Mostly
    favours: Literal["higher", "lower", None] = "higher"
    main: bool = False

    def score(self, table: pd.DataFrame) -> dict[str, str]:
        """This claim's row of the scorecard."""
        runs = table[fitted(table)].set_index("seed", drop=False).rename_axis(None)
        values = pd.Series(dtype=float) if runs.empty else self.measure(runs).astype(float)
        known = values.dropna()
        ours = [self.rule.summary(known) if len(known) else "these runs give no value"]
        if 0 < len(known) < len(values):
            ours.append(f"{len(values) - len(known)} undefined")
        verdict = self.rule.verdict(known) if len(known) else NOT_TESTED
        return {
            "figure": self.figure,
            "claim": self.claim[0].upper() + self.claim[1:],
            "paper": self.paper,
            "ours": "; ".join(ours),
            "rule": self.rule.words,
            "verdict": verdict,
            "miss": "" if verdict in (REPRODUCED, NOT_TESTED) else self._miss(known),
        }

    def _miss(self, values: pd.Series) -> str:
        side = "higher" if self.rule.runs_high(values) else "lower"
        if self.favours is None:
            return side
        return f"{side}, {IN_FAVOUR if side == self.favours else AGAINST}"


def scorecard(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """A row of Markdown for each claim whose sweep is among the tables, which go by its name.

    The columns are figure, claim, paper, ours, rule, verdict and the side of any miss. "Ours" is
    the median over seeds, with their range in brackets; a seed with several cases is represented by
    their median. A run that does not fit its sample is left out. An infinite value counts in
    medians and inequalities, but cannot enter a fit.

    Raises:
        ValueError: If a name is not a sweep's.
    """
    for name in tables:
        require_known("sweep", name, list(SWEEPS))
    return pd.DataFrame(
        [
            claim.score(table)
            for claim in CLAIMS
            for name, table in tables.items()
            if name in SERIES[claim.sweep].values()
        ],
        columns=["figure", "claim", "paper", "ours", "rule", "verdict", "miss"],
    )


def statements(card: pd.DataFrame) -> pd.Series:
    """Each row's claim with the paper's number, as one piece of Markdown."""
    return card["claim"] + ". *NK:* " + card["paper"]


def findings(card: pd.DataFrame) -> pd.Series:
    """Each row's verdict, the side of its miss and our number, as one piece of Markdown."""
    miss = card["miss"].where(card["miss"] == "", " (" + card["miss"] + ")")
    return "**" + card["verdict"].str.capitalize() + "**" + miss + ": " + card["ours"]


def _values(*columns: str) -> Measure:
    return lambda runs: pd.concat([runs[column] for column in columns])


def _ratio(above: list[str], below: list[str]) -> Measure:
    """The least of one group of columns over the largest of another, in each run."""
    return lambda runs: (
        runs[above].astype(float).min(axis=1, skipna=False)
        / runs[below].astype(float).max(axis=1, skipna=False)
    )


def _where(query: str, measure: Measure) -> Measure:
    return lambda runs: measure(runs.query(query))


def _favours(column: str) -> Literal["higher", "lower"]:
    """NK argue that their own terms are small, and the older ones large."""
    return "higher" if column in (*BASELINES, "spectral_product") else "lower"


def _main(claim: Claim) -> Claim:
    return replace(claim, main=True)


def _grows(figure: str, column: str, rate: float) -> Claim:
    text = f"{NAMES[column]} grows by this factor with each layer"
    measure = partial(growth_rates, column=column)
    return Claim(figure, "depth", text, f"{rate}", measure, growth_rate(rate), _favours(column))


def _flatter(figure: str, sweep: str, column: str) -> Claim:
    def measure(runs: pd.DataFrame) -> pd.Series:
        runs = trained_alike(runs) if sweep == "wide" else runs
        slower = np.minimum(*(growth_rates(runs, baseline) for baseline in BASELINES))
        return slower / growth_rates(runs, column)

    text = f"both baselines grow faster than {NAMES[column]} (ratio of rates)"
    return Claim(figure, sweep, text, "above 1", measure, Mostly(1))


def _far_below(figure: str, sweep: str, small: str, large: str, factor: int = 100) -> Claim:
    text = f"{NAMES[large]} is this many times {NAMES[small]}"
    measure = _ratio([large], [small])
    return Claim(figure, sweep, text, f"{factor} or more", measure, Mostly(factor))


def _moderate(figure: str, sweep: str, columns: list[str]) -> Claim:
    *first, last = (NAMES[column] for column in columns)
    text = f"{', '.join(first)} and {last} typically lie in this range"
    return Claim(figure, sweep, text, "1 to 100", _values(*columns), Mostly(1, 100), "lower")


def _typical(column: str, power: int) -> Claim:
    text = f"{NAMES[column]} is of this order"
    return Claim(
        "1", "depth", text, f"$10^{power}$", _values(column), magnitude(10**power), "lower"
    )


def _against_width(figure: str, sweep: str) -> list[Claim]:
    def exponent(column: str, paper: str, rule: Near | Mostly) -> Claim:
        text = f"{NAMES[column]} goes as this power of $H$"

        def measure(runs: pd.DataFrame) -> pd.Series:
            return width_exponents(trained_alike(runs), column)

        return Claim(figure, sweep, text, paper, measure, rule, _favours(column))

    def swing(runs: pd.DataFrame) -> pd.Series:
        seeds = trained_alike(runs).groupby("seed")["preact"]
        return (seeds.max() / seeds.min()).where(seeds.count() > 1)

    erratic = f"{NAMES['preact']} varies considerably between widths (largest over smallest)"
    return [
        exponent("jac_row_f3", "0", width_exponent(0)),
        exponent("layer", "−1/2 to 0", Mostly(-0.5, 0)),
        exponent("spectral_product", "−1/2 to 0", Mostly(-0.5, 0)),
        exponent("output", "−1/2", width_exponent(-0.5)),
        exponent("preact_median", "−1/2", width_exponent(-0.5)),
        exponent("preact_trimmed", "1/2", width_exponent(0.5)),
        Claim(figure, sweep, erratic, "10 or more", swing, Mostly(10), None),
    ]


def _below_doubling(runs: pd.DataFrame) -> pd.Series:
    return 2.0 ** (10 - runs["layer"]) / runs["jacobian_row"]


CLAIMS: tuple[Claim, ...] = (
    _main(_moderate("1", "depth", SMALL_TERMS)),
    *(replace(_grows("1", column, 1.57), main=column == "output") for column in SMALL_TERMS),
    _main(_grows("1", "spectral_product", 2.15)),
    Claim(
        "1",
        "depth",
        "the product term gets this large (its largest value over the depths)",
        "$10^3$ to $10^5$",
        lambda runs: runs.groupby("seed")["spectral_product"].max(),
        magnitude(1e3, 1e5),
    ),
    Claim(
        "1",
        "depth",
        f"{NAMES['preact']} is the bottleneck (its ratio to the largest other term)",
        "above 1",
        _ratio(["preact"], SMALL_TERMS),
        Mostly(1),
        favours="lower",
        main=True,
    ),
    _typical("preact_median", 2),
    _typical("preact_trimmed", 4),
    _far_below("1", "depth", "preact_trimmed", "preact"),
    Claim(
        "2a",
        "depth",
        "NK's curve is this many times the larger baseline",
        "100 or more",
        _ratio(["nk"], BASELINES),
        Mostly(100),
        favours="lower",
        main=True,
    ),
    _grows("2a", "nk", 1.57),
    *(_grows("2a", baseline, 2.15) for baseline in BASELINES),
    _main(_flatter("2a", "depth", "nk")),
    *(_flatter("2a", "depth", column) for column in ("nk_trimmed", "nk_median")),
    *(_far_below("2a", "depth", column, "nk") for column in ("nk_trimmed", "nk_median")),
    Claim(
        "2a",
        "depth",
        "at the largest depth, if 8 or more, the smaller baseline is this many times NK's 5% curve",
        "above 1",
        _where("depth >= 8 and depth == depth.max()", _ratio(BASELINES, ["nk_trimmed"])),
        Mostly(1),
    ),
    *(
        Claim(
            "2b",
            "deep",
            f"at $D = 28$, {NAMES[baseline]} is this many times NK's",
            "above 1",
            _where("depth == 28", _ratio([baseline], ["nk"])),
            Mostly(1),
            main=True,
        )
        for baseline in BASELINES
    ),
    Claim(
        "3",
        "propagation",
        "for each $d < 10$, $2^{10-d}$ is this many times the largest row of $J^{10/d}$",
        "above 1",
        _where("depth == 11 and 0 < layer < 10", _below_doubling),
        Mostly(1),
    ),
    Claim(
        "3",
        "propagation",
        "the largest row of $J^{10/1}$ is nowhere near $2^9$ (which is this many times it)",
        "10 or more",
        _where("depth == 11 and layer == 1", _below_doubling),
        Mostly(10),
        main=True,
    ),
    Claim(
        "3",
        "propagation",
        r"$10 \cdot 2^{10}$ is this many times the largest $\lVert f^{10} \rVert$",
        "100 or more",
        _where("depth == 11 and layer == 10", lambda runs: 10 * 2**10 / runs["activation_max"]),
        Mostly(100),
    ),
    _moderate("4", "wide", ["layer", "output", "jac_row_f3"]),
    Claim(
        "4",
        "wide",
        "at $D = 10$ the product term is of this order",
        "$10^5$",
        _where("depth == 10", _values("spectral_product")),
        magnitude(1e5),
    ),
    *(_far_below("4", "wide", c, "preact", 10) for c in ("preact_trimmed", "preact_median")),
    *(_flatter("4", "wide", column) for column in ("nk_f3", "nk_f3_trimmed", "nk_f3_median")),
    *_against_width("5", "width8"),
    *_against_width("6", "width14"),
)
