"""NK's Figures 1, 2 and 4 to 6, from a sweep's table with the extra column ``poor_fit``."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from noisebounds.plots.curves import Curves
from noisebounds.plots.panels import enclose_in_ticks, stacked_panels
from noisebounds.plots.style import BLACK, GREY, MARKERS, PALETTE

# Each column's label, and the place in the palette that it keeps in every figure.
_STYLES = {
    "layer": (r"$B_\mathrm{layer}$", 0),
    "output": (r"$B_\mathrm{output}$", 1),
    "jac_row": (r"$B_\mathrm{row}$", 2),
    "jac_spec": (r"$B_\mathrm{spec}$", 3),
    "jac_row_f3": (r"F.3's $B_\mathrm{row}$", 5),
    "spectral_product": ("product term", 6),
    "preact": (r"$B_\mathrm{preact}$", 4),
    "preact_trimmed": (r"5% $B_\mathrm{preact}$", 5),
    "preact_median": (r"median $B_\mathrm{preact}$", 7),
    "nk": ("NK", 0),
    "nk_trimmed": ("NK, 5%", 2),
    "nk_median": ("NK, median", 3),
    "nk_f3": ("F.3", 4),
    "nk_f3_trimmed": ("F.3, 5%", 5),
    "nk_f3_median": ("F.3, median", 7),
    "neyshabur": ("Neyshabur et al.", 6),
    "bartlett": ("Bartlett et al.", 1),
}
# The paper's own names, where they differ from ours by more than their type.
_IN_THE_PAPER = {
    "layer": r"$\mathcal B_{\text{layer-}\ell_2}$",
    "jac_row": r"$\mathcal B_{\text{jac-row-}\ell_2}$",
    "jac_spec": r"$\mathcal B_{\text{jac-spec}}$",
    "jac_row_f3": r"the redefined $\mathcal B_{\text{jac-row-}\ell_2}$",
    "spectral_product": "the “equivalent term” from Neyshabur et al. (2018)",
    "nk": "“our bound”",
    "nk_trimmed": "“Ours-5%”",
    "nk_median": "“Ours-Median”",
    "nk_f3": "the looser “our bound”",
    "nk_f3_trimmed": "the looser “Ours-5%”",
    "nk_f3_median": "the looser “Ours-Median”",
}
_XLABELS = {"depth": "depth D", "width": "width H"}
_LEGEND_BELOW: dict[str, Any] = {
    "loc": "upper center",
    "bbox_to_anchor": (0.45, 0),
    "borderaxespad": 3.6,  # clear of the ticks and the label, at any height of panel
    "columnspacing": 1,
}
_BASELINES = ("neyshabur", "bartlett")


def paper_names(*groups: Sequence[str]) -> str:
    """A sentence for a caption, which gives the paper's names for these groups of columns.

    >>> paper_names(["nk_trimmed", "bartlett"], ["nk_median"])
    'In the paper, *NK, 5%* is “Ours-5%”; *NK, median* is “Ours-Median”.'
    """
    renamed = [column for group in groups for column in group if column in _IN_THE_PAPER]
    labels = {column: _STYLES[column][0] for column in renamed}
    pairs = [
        f"{label if '$' in label else f'*{label}*'} is {_IN_THE_PAPER[column]}"
        for column, label in labels.items()
    ]
    return f"In the paper, {'; '.join(pairs)}." if pairs else ""


def sweep_figure(
    table: pd.DataFrame,
    *,
    x: str,
    panels: Mapping[str, Sequence[str]],
    rates: Mapping[str, float] | None = None,
) -> Figure:
    """Each panel's columns against depth or width: the median over seeds, and their range.

    The panels are stacked, and their keys are their titles. ``rates`` lays a straight line of that
    growth for each layer through a column. Runs that diverged or fit poorly are not drawn, but
    counted along the top of the first panel.
    """
    figure, stack = stacked_panels(len(panels), height=4.4 if len(panels) == 1 else 3.6)
    good = table[~table["poor_fit"]]
    for axes, (title, columns) in zip(stack, panels.items(), strict=True):
        for column in columns:
            _draw_column(axes, good, x, column)
            if rates and column in rates:
                _draw_rate(axes, good[_drawable(good[column])], column, rates[column])
        curves = all(column.startswith("nk") or column in _BASELINES for column in columns)
        axes.set(xlabel=_XLABELS[x], ylabel="complexity C" if curves else "value of the term")
        axes.set_xscale("log" if x == "width" else "linear")
        _place_ticks(axes, sorted(table[x].unique()))
        enclose_in_ticks(axes)
        lines_of_counts = _count_troubled_runs(axes, table, x) if axes is stack[0] else 0
        axes.set_title(title, pad=6 + 13 * lines_of_counts)
        if axes.get_legend_handles_labels()[0]:
            axes.legend(**_LEGEND_BELOW, ncols=2, handlelength=2.4, labelspacing=0.2)
    return figure


def runs_figure(table: pd.DataFrame, columns: Sequence[str]) -> Figure:
    """Figure 2b: a dot for each run and column, with a thin line through each run's dots."""
    figure, (axes,) = stacked_panels(height=3.9)
    values = table.loc[~table["poor_fit"], list(columns)].where(_drawable)
    axes.plot(values.to_numpy().T, color=GREY, linewidth=0.6, alpha=0.6)
    for place, column in enumerate(columns):
        style = _STYLES[column][1]
        places = np.full(len(values), place)
        axes.plot(places, values[column], MARKERS[style], color=PALETTE[style], alpha=0.75)
    labels = [_STYLES[column][0].replace(" ", "\n", 1) for column in columns]
    axes.set_xticks(range(len(columns)), labels)
    enclose_in_ticks(axes)
    diverged, poor = (table["status"] == "diverged").sum(), table["poor_fit"].sum()
    axes.set(ylabel="complexity C", xlim=(-0.4, len(columns) - 0.6))
    axes.set_title(f"runs: {len(table)}; diverged: {diverged}; poor fit: {poor}")
    return figure


def _place_ticks(axes: Axes, sizes: list[int]) -> None:
    shown = sizes[:: math.ceil(len(sizes) / 10)]
    axes.set_xticks(shown, map(str, shown))
    axes.xaxis.set_minor_locator(NullLocator())


def _drawable(values: pd.Series) -> pd.Series:
    return (values > 0) & (values < np.inf)


def _draw_column(axes: Axes, table: pd.DataFrame, x: str, column: str) -> None:
    label, place = _STYLES[column]
    rows = table.loc[_drawable(table[column]), [x, column]].assign(curve=label)
    curves = Curves(x=x, y=column, hue="curve", xlabel="", ylabel="", markers=True)
    curves.draw(axes, rows, [""] * place + [label])
    for line in axes.lines:
        line.set_markeredgewidth(0)  # seaborn's white edge would hide the thinner markers


def _draw_rate(axes: Axes, rows: pd.DataFrame, column: str, rate: float) -> None:
    if rows["depth"].nunique() > 1:
        ends = np.array([rows["depth"].min(), rows["depth"].max()])
        line = (rows[column] / rate ** rows["depth"]).median() * rate**ends
        axes.plot(ends, line, color=GREY, linewidth=0.9, zorder=1)
        label, middle = f"$\\propto {rate}^D$", (ends.mean(), math.sqrt(line.prod()))
        axes.annotate(label, middle, (0, 7), "data", "offset points", ha="right", color="#555555")


def _count_troubled_runs(axes: Axes, table: pd.DataFrame, x: str) -> int:
    """Returns the number of lines that the counts take up."""
    kinds = {
        "runs diverged": ("x", table["status"] == "diverged"),
        "runs that fit poorly": ("o", table["poor_fit"]),
    }
    lines, along_top = 0, axes.get_xaxis_transform()
    for label, (marker, troubled) in kinds.items():
        counts = table.loc[troubled, x].value_counts()
        if counts.empty:
            continue
        height = 1.04 + 0.09 * lines
        (marks,) = axes.plot(counts.index, [height] * len(counts), marker, transform=along_top)
        marks.set(label=label, color=BLACK, fillstyle="none", clip_on=False)
        for size, count in counts.items():
            axes.annotate(
                str(count), (size, height), (5, 0), along_top, "offset points", va="center"
            )
        lines += 1
    return lines
