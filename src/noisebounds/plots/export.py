"""Save a figure for use outside the book."""

import textwrap
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.text import Text

DPI = 160
_USUAL_FONT = 10.0  # points, for an axis' numbers


def export(
    figure: Figure, stem: Path, words: str, width: float | None = None, font: float | None = None
) -> None:
    """Write a PNG and a PDF. They travel without their caption, so ``words`` say what made them.

    ``width`` is in inches, and ``font`` in points; all other text keeps its proportion to that.
    """
    if width:
        figure.set_size_inches(width, figure.get_figheight() * width / figure.get_figwidth())
    if font:
        for text in figure.findobj(Text):
            text.set_fontsize(float(text.get_fontsize()) * font / _USUAL_FONT)
    # The stamp gets a strip of its own, so that the files have exactly the figure's width.
    lines = textwrap.wrap(words, round(19 * figure.get_figwidth()))
    strip, height = 0.05 + 0.1 * len(lines), figure.get_figheight()
    figure.text(
        0.5, 1 + strip / height, "\n".join(lines), ha="center", va="top", size=6, parse_math=False
    )
    frame = figure.bbox_inches.from_bounds(0, 0, figure.get_figwidth(), height + strip + 0.03)
    figure.savefig(f"{stem}.png", dpi=DPI, bbox_inches=frame, metadata={"Description": words})
    figure.savefig(
        f"{stem}.pdf", bbox_inches=frame, metadata={"CreationDate": None, "Subject": words}
    )
