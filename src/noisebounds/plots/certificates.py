"""Certificates as bars, beside the errors that were measured."""

import pandas as pd
from matplotlib.figure import Figure

from noisebounds.plots.keys import explain
from noisebounds.plots.style import BLACK, GREY, SKY, legend_below, new_figure
from noisebounds.records.certificate import round_up

CERTIFICATE_COLUMNS = {
    "certificate": "the kind of certificate",
    "predictor": "what is certified",
    "noise": "the deviation of the input noise",
    "bound": "the certified limit on the risk",
    "holdout": "the hold-out bound of the same predictor",
    "measured": "its error on the held-out examples",
    "empirical": "the loss on the sample that the theorem starts from",
    "complexity": "the nats charged",
    "sample_size": "the number of examples that count",
    "held_out_size": "the number of held-out examples",
    "delta": "the chance that the certificate is false",
    "prior": "the posterior's prior",
    "width": "its number of hidden units",
}


def certificate_bars(table: pd.DataFrame) -> Figure:
    """Columns ``bound`` and ``measured``, one row for each value of column ``certificate``."""
    figure, axes = new_figure(height=1.3 + 0.42 * len(table))
    colours = [SKY if bound < 1 else GREY for bound in table["bound"]]
    bars = axes.barh(table["certificate"], table["bound"], height=0.6, color=colours)
    labels = [round_up(bound, 3) if bound < 1 else "vacuous" for bound in table["bound"]]
    axes.bar_label(bars, labels, padding=7)
    axes.plot(
        table["measured"], table["certificate"], "D", color=BLACK, label="measured held-out error"
    )
    axes.invert_yaxis()
    axes.grid(axis="y", visible=False)
    axes.set(xlim=(0, 1.35), xticks=[0, 0.5, 1], xlabel="certified upper limit on the risk")
    legend_below(figure)
    explain(figure, CERTIFICATE_COLUMNS)
    return figure
