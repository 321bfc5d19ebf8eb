"""What the image prior computes, and certificates against the noise level."""

import pandas as pd
from matplotlib.figure import Figure

from noisebounds.plots.certificates import CERTIFICATE_COLUMNS
from noisebounds.plots.curves import Curves
from noisebounds.plots.keys import explain
from noisebounds.plots.style import legend_below, narrow_figure

_ARROWS = "→↘↓↙←↖↑↗"  # towards the brighter side; an image's rows run downwards
_LINES = {"bound": "certificate", "holdout": "hold-out bound", "measured": "measured error"}


def edge_maps(table: pd.DataFrame) -> Figure:
    """Columns ``row``, ``column`` and ``value`` for each ``panel``: an image, then 8 maps."""
    figure, grid = narrow_figure(6, 2, height=1.95)
    image_axes = figure.add_subplot(grid[0, 0].get_gridspec()[:, :2])
    for axes in grid[:, :2].flat:
        axes.remove()
    panels = [rows for _, rows in table.groupby("panel", sort=False)]
    top = max(rows["value"].max() for rows in panels[1:])
    places = [image_axes, *grid[:, 2:].flat]
    for axes, rows, title in zip(places, panels, ["input", *_ARROWS], strict=True):
        picture = rows.pivot(index="row", columns="column", values="value")
        axes.imshow(picture, cmap="gray", vmin=0, vmax=None if axes is image_axes else top)
        axes.set_title(title, fontsize=12)
        axes.set_axis_off()
    explain(
        figure,
        {
            "panel": "the input, or a direction's map",
            "row": "a pixel's row",
            "column": "its column",
            "value": "its brightness",
        },
    )
    return figure


def certificates_against_noise(table: pd.DataFrame) -> Figure:
    """Columns ``bound``, ``holdout`` and ``measured`` against ``noise``, for each ``predictor``.

    A predictor whose certificates are all vacuous gets no panel, unless that is true of them all.
    """
    useful = table.groupby("predictor", sort=False).filter(lambda rows: rows["bound"].min() < 1)
    shown = useful if len(useful) else table
    panels = list(shown.groupby("predictor", sort=False))
    rows = -(-len(panels) // 2)
    figure, grid = narrow_figure(
        2, rows, height=1 + 2.1 * rows, sharex=True, sharey=True, squeeze=False
    )
    curves = Curves(
        x="noise", y="risk", hue="line", xlabel="input noise σ", ylabel="risk", markers=True
    )
    for axes, (name, panel) in zip(grid.flat, panels, strict=False):
        lines = panel.rename(columns=_LINES).melt("noise", list(_LINES.values()), "line", "risk")
        curves.draw(axes, lines)
        axes.set_title(str(name).replace(", ", ",\n"), size=10)
    for axes in grid.flat[len(panels) :]:
        axes.remove()
    grid[0, 0].set_ylim(0, 1.05 * shown[list(_LINES)].max(axis=None))
    explain(figure, CERTIFICATE_COLUMNS)
    legend_below(figure)
    return figure
