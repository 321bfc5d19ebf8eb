"""A diagram of an argument that goes link by link, such as a chain of conditions."""

import pandas as pd
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from noisebounds.plots.keys import explain
from noisebounds.plots.panels import stacked_panels
from noisebounds.plots.style import BLACK, BLUE, VERMILION

_BOX, _ARROW = 0.56, 0.6  # heights in inches, each with room for two lines of text


def chain_diagram(links: pd.DataFrame) -> Figure:
    """A box for each row, from top to bottom, with arrows between. The last box is the goal.

    The column ``box`` is the text in a box, and ``arrow`` the text beside the arrow that leads
    into it; the first row has no arrow. An optional column ``note`` goes to the right of the box.
    Each text may have two lines, of about 45 characters; with notes, a box has room for 28 and a
    note for 20. Mathematics goes between dollar signs.

    Raises:
        ValueError: If there are no rows, or ``box`` or ``arrow`` is missing.

    >>> links = pd.DataFrame({"box": ["short input", "wide margin"], "arrow": ["", "so"]})
    >>> figure = chain_diagram(links)
    """
    if links.empty or not {"box", "arrow"} <= set(links):
        raise ValueError("a chain needs at least one row, and the columns 'box' and 'arrow'")
    height = len(links) * (_BOX + _ARROW) - _ARROW
    figure, (axes,) = stacked_panels(height=height + 0.2)
    axes.set(xlim=(-0.01, 1.01), ylim=(height + 0.05, -0.05))
    axes.set_axis_off()
    width = 0.58 if "note" in links else 1.0
    for place, link in enumerate(links.fillna("").to_dict("records")):
        top = place * (_BOX + _ARROW)
        colour = VERMILION if place == len(links) - 1 else BLUE
        fill = to_rgba(colour, 0.12)
        axes.add_patch(Rectangle((0, top), width, _BOX, facecolor=fill, edgecolor=colour))
        axes.text(width / 2, top + _BOX / 2, link["box"], ha="center", va="center", size=11)
        if link.get("note"):
            axes.text(width + 0.03, top + _BOX / 2, link["note"], va="center", size=11)
        if place:
            style = {"arrowstyle": "-|>", "color": BLACK, "linewidth": 1.5}
            axes.annotate("", (0.08, top), (0.08, top - _ARROW), arrowprops=style)
            axes.text(0.12, top - _ARROW / 2, link["arrow"], va="center", size=10.5)
    explain(
        figure,
        {
            "box": "the text in a box",
            "arrow": "the text on the arrow into it",
            "note": "the text beside it",
        },
    )
    return figure
