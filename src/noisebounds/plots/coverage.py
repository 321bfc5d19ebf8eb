"""The outcome of a coverage simulation."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from noisebounds.plots.keys import explain
from noisebounds.plots.style import BLACK, PALETTE, legend_below, new_figure

_HATCHES = ("", "///", "...", "xxx")


def slack_histogram(table: pd.DataFrame) -> Figure:
    """Column ``slack``, a limit minus the true risk, for each value of column ``method``."""
    figure, axes = new_figure(height=3.4)
    edges = np.histogram_bin_edges(np.append(table["slack"], 0), bins=70).tolist()
    for index, (method, rows) in enumerate(table.groupby("method", sort=False)):
        axes.hist(
            rows["slack"],
            edges,
            histtype="stepfilled",
            color=PALETTE[index],
            hatch=_HATCHES[index % len(_HATCHES)],
            alpha=0.75,
            label=method,
        )
    axes.axvline(0, color=BLACK, linewidth=1.2)
    axes.set(xlabel="limit minus true risk (below 0: the limit is false)", ylabel="samples")
    legend_below(figure, columns=2)
    explain(
        figure,
        {
            "method": "the bound, or its control",
            "slack": "its limit minus the true risk, on one sample",
        },
    )
    return figure
