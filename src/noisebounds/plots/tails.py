"""Tail bounds over simulated tails."""

import pandas as pd
from matplotlib.figure import Figure

from noisebounds.plots.curves import Curves
from noisebounds.plots.keys import explain
from noisebounds.plots.style import legend_below, new_figure


def tail_figure(table: pd.DataFrame) -> Figure:
    """Column ``chance`` against ``t`` for each ``curve``, and one row for each ``panel``."""
    curves = Curves(
        x="t",
        y="chance",
        hue="curve",
        xlabel="threshold t",
        ylabel="chance of exceeding t",
        logy=True,
        ylim=(2e-5, 2),
    )
    table = table.reset_index(drop=True)
    panels = list(table.groupby("panel", sort=False)) if "panel" in table else [("", table)]
    figure, grid = new_figure(rows=len(panels), height=1 + 2.5 * len(panels), squeeze=False)
    explain(figure, {"panel": "the panel's title"})
    for axes, (title, rows) in zip(grid[:, 0], panels, strict=True):
        curves.draw(axes, rows, list(table["curve"].unique()))
        axes.set_title(str(title))
    legend_below(figure, columns=2)
    return figure
