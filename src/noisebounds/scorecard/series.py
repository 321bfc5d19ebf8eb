"""Which stored runs stand behind each of NK's figures, and which of their networks count."""

import pandas as pd

from noisebounds.experiments.outcomes import fitted

SCORED = "paper scale"
_SHORT, _HALVED = "100 epochs", "half the step size"
# For each sweep with claims, its stored series by title. The first decides the verdicts, because it
# follows NK's recipe to their stopping rule. Series are never pooled: they are trained unequally.
SERIES = {
    "depth": {SCORED: "depth"},
    "deep": {SCORED: "deep"},
    "propagation": {SCORED: "propagation_long", _SHORT: "propagation"},
    "wide": {SCORED: "wide_long", _SHORT: "wide"},
    "width8": {SCORED: "width8_long", _SHORT: "width8"},
    "width14": {SCORED: "width14_long", _HALVED: "width14_halved", _SHORT: "width14"},
}


def trained_alike(runs: pd.DataFrame) -> pd.DataFrame:
    """The runs that a slope may compare: those that met the stopping rule, if any did.

    Otherwise all were stopped at the same cap.
    """
    runs = runs[fitted(runs)]
    reached = runs["status"] == "reached"
    return runs[reached] if reached.any() else runs
