"""Redraw the primer's pictures, and write their tables: ``python book/draw_primer.py``.

They are PNG, because TeX cannot typeset SVG. Their white ground suits the dark theme too.
"""

from itertools import pairwise, product
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from noisebounds.data import load
from noisebounds.plots.style import BLACK, BLUE, GREEN, GREY, SKY, VERMILION, use_style


def canvas(height, rows=1, columns=1, **options):
    """A figure narrow enough for its text to be read on a phone."""
    figure = Figure(figsize=(4.4, height), layout="constrained")
    return figure, figure.subplots(rows, columns, **options)


def plane(height):
    figure, axes = canvas(height)
    axes.set_aspect("equal")
    axes.set_axis_off()
    return figure, axes


def arrow(axes, start, end, colour=BLACK, style="-|>"):
    line = {"arrowstyle": style, "color": colour, "lw": 1.8, "shrinkA": 0, "shrinkB": 0}
    axes.annotate("", end, start, arrowprops=line)


def digits():
    data = load("embedded")
    firsts = {label: data.x[data.y == label][0].ravel() for label in range(10)}
    figure, grid = canvas(2.3, 2, 5)
    for label, axes in enumerate(grid.flat):
        axes.imshow(firsts[label].reshape(28, 28), cmap="gray_r")
        axes.set(xticks=[], yticks=[], title=f"$y = {label}$")
    return figure, pd.DataFrame(firsts).rename_axis("pixel, row by row").add_prefix(
        "digit "
    ).reset_index()


def scores():
    values = [0.4, -0.8, 1.3, 4.0, -1.1, 1.7, -0.5, 0.2, 2.5, 0.7]
    figure, axes = canvas(2.7)
    colours = [{3: BLUE, 8: VERMILION}.get(label, "#bbbbbb") for label in range(10)]
    axes.bar(range(10), values, color=colours)
    axes.hlines([values[3], values[8]], [3, 4], [5, 8], colors=BLACK, linestyles=":")
    arrow(axes, (4.5, values[8]), (4.5, values[3]), style="<|-|>")
    axes.text(4.8, 3.1, "margin")
    axes.text(3, 4.2, "true class", color=BLUE, ha="center")
    axes.text(8.2, 2.7, "best other", color=VERMILION, ha="center")
    axes.set(xticks=range(10), xlabel="class", ylabel="score", ylim=(-1.4, 4.9))
    axes.grid(False)
    return figure, pd.DataFrame({"class": range(10), "score": values})


def margins():
    figure, axes = plane(2.9)
    plus = [(1.9, 1.0), (1.2, 0.3), (2.2, -0.2), (1.5, -1.0), (0.3, -0.6), (-0.9, -1.1)]
    minus = [(-1.3, 0.9), (-2.1, 0.4), (-1.0, 0.0), (-1.9, -0.5), (-0.35, 0.5)]
    points = [(*point, 1) for point in plus] + [(*point, -1) for point in minus]
    axes.axvspan(-0.6, 0.6, color="#eeeeee")
    axes.axvline(0, color=BLACK)
    axes.scatter(*zip(*plus, strict=True), marker="P", s=80, color=BLUE)
    axes.scatter(*zip(*minus, strict=True), marker="o", s=60, color=VERMILION)
    arrow(axes, (0, 1), (1.78, 1), BLUE, "<|-|>")
    arrow(axes, (0, -1.45), (0.6, -1.45), style="<|-|>")
    arrow(axes, (0, -0.1), (1, -0.1))
    axes.text(0.7, 1.12, "margin $a$", color=BLUE)
    axes.text(0.7, -1.5, r"$\gamma$")
    axes.text(1.05, -0.18, "$w$")
    axes.text(-1.1, -1.17, "an error", color=BLUE, ha="right")
    axes.text(-2.4, 1.5, "predict $-1$", color=VERMILION)
    axes.text(2.4, 1.5, "predict $+1$", color=BLUE, ha="right")
    axes.set(xlim=(-2.5, 2.5), ylim=(-1.7, 1.8))
    return figure, pd.DataFrame(points, columns=["along w", "across w", "label"])


def network():
    figure, (axes, bend) = canvas(4.4, 2, height_ratios=[2.3, 1])
    layers = [[(d, h - (size - 1) / 2) for h in range(size)] for d, size in enumerate([3, 4, 4, 2])]
    for d, (before, after) in enumerate(pairwise(layers), start=1):
        for start, end in product(before, after):
            axes.plot(*zip(start, end, strict=True), color="#bbbbbb", lw=0.8, zorder=1)
        axes.text(d - 0.5, 1.75, f"$W_{d}$", ha="center")
    names = ["input\n$f^0 = x$", "hidden\n$g^1, f^1$", "hidden\n$g^2, f^2$", "scores\n$g^3$"]
    for d, (units, name) in enumerate(zip(layers, names, strict=True)):
        fill = [GREY, SKY, SKY, GREEN][d]
        colours = ["white" if unit in [(1, 0.5), (2, -0.5), (2, 1.5)] else fill for unit in units]
        axes.scatter(*zip(*units, strict=True), s=280, color=colours, edgecolors=BLACK, zorder=2)
        axes.text(d, -2.05, name, ha="center", va="top")
    axes.set(xlim=(-0.3, 3.3), ylim=(-3.2, 2.2))
    axes.set_axis_off()
    bend.plot([-2, 0, 2], [0, 0, 2], color=BLUE, lw=2.5)
    bend.text(-1.4, 0.3, "inactive")
    bend.text(0.4, 1.3, "active")
    bend.set(xticks=[-2, 0, 2], xlabel="pre-activation $g$", ylabel="ReLU $f$")
    return figure, pd.DataFrame({"layer": range(4), "units": map(len, layers)})


def norms():
    figure, axes = plane(2.2)
    turn = np.linspace(0, 2 * np.pi, 200)
    circle = np.array([np.cos(turn), np.sin(turn)])
    image = np.diag([2, 0.8]) @ circle
    axes.plot(*circle, color=GREY)
    axes.plot(4.6 + image[0], image[1], color=BLUE)
    arrow(axes, (0, 0), (1, 0))
    arrow(axes, (1.35, 0), (2.3, 0), GREY)
    arrow(axes, (4.6, 0), (6.6, 0), VERMILION)
    axes.text(0.4, 0.15, "1")
    axes.text(1.8, 0.2, "$W$", ha="center")
    axes.text(5.3, 0.17, r"$\Vert W \Vert_2$", color=VERMILION, ha="center")
    axes.text(0, -1.25, "vectors $x$\nof length 1", ha="center", va="top")
    axes.text(4.6, -1.25, "their images $Wx$", ha="center", va="top")
    axes.set(xlim=(-1.2, 6.8), ylim=(-2.1, 1.2))
    return figure, pd.DataFrame(
        {"x1": circle[0], "x2": circle[1], "Wx1": image[0], "Wx2": image[1]}
    )


def descent():
    """SGD on least squares with two weights, in batches of two examples."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(200, 2)) * [1, 1.8]
    y = rng.normal(size=200)
    path = [np.array([-3.0, 1.3])]
    for batch in rng.integers(200, size=(50, 2)):
        path.append(path[-1] - 0.08 * (x[batch] @ path[-1] - y[batch]) @ x[batch] / 2)
    first, second = np.meshgrid(np.linspace(-3.5, 1.8, 80), np.linspace(-1.4, 1.8, 80))
    loss = ((np.stack([first, second], axis=-1) @ x.T - y) ** 2).mean(axis=-1)
    figure, axes = canvas(2.9)
    axes.contour(first, second, np.sqrt(loss - loss.min()), 9, colors="#bbbbbb", linewidths=1)
    axes.plot(*np.transpose(path), ".-", color=BLUE, lw=1.2)
    axes.scatter(*path[0], color=BLACK, zorder=3)
    axes.scatter(*np.linalg.lstsq(x, y)[0], marker="*", s=180, color=VERMILION, zorder=3)
    axes.text(-2.85, 1.35, "start")
    axes.text(0.25, 0.3, "least loss", color=VERMILION)
    axes.set(xticks=[], yticks=[], xlabel="one weight", ylabel="another weight")
    return figure, pd.DataFrame(path, columns=["one weight", "another weight"]).assign(
        step=range(51)
    )


if __name__ == "__main__":
    use_style()
    for draw in digits, scores, margins, network, norms, descent:
        target = Path(__file__).with_name("_static") / f"primer_{draw.__name__}.png"
        figure, table = draw()
        figure.savefig(target, dpi=200, facecolor="white", metadata={"Software": None})
        table = table.assign(made_by="draw_primer.py")
        table.to_csv(target.with_suffix(".csv"), index=False, float_format="%.4g")
