"""Markdown that reads the same in JupyterLab, on the site and in the PDF."""

import math
import numbers
import re
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:  # the browser has no pandas
    import pandas as pd

_NUMBERS: Any = (int, float, np.number)
VEGA_LITE = (
    "application/vnd.vegalite.v5+json"  # the type of output that JupyterLab draws as a chart
)


def plain_text(text: object) -> str:
    """Text from outside, such as a file name, written so that Markdown leaves it as it is."""
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", " ".join(str(text).split()))


def sci(value: float, digits: int = 3) -> str:
    r"""A number for prose, with a power of ten where it is very large or very small.

    >>> sci(0.1), sci(12345), sci(2.5e-7)
    ('0.100', '12,345', '$2.50 \\times 10^{-7}$')
    """
    if math.isnan(value):
        return "n/a"
    if math.isinf(value):
        return r"$\infty$" if value > 0 else r"$-\infty$"
    if value == 0 or (isinstance(value, numbers.Integral) and abs(value) < 10**7):
        return f"{int(value):,}".replace("-", "−")
    mantissa, exponent = f"{value:.{digits - 1}e}".split("e")
    if -3 <= int(exponent) < 5:
        return f"{value:,.{max(0, digits - 1 - int(exponent))}f}".replace("-", "−")
    return rf"${mantissa} \times 10^{{{int(exponent)}}}$"


def markdown_table(table: "pd.DataFrame", digits: int = 3) -> str:
    """The table without its index. Text in it is Markdown; numbers go through ``sci``."""

    def cell(value: Any) -> str:
        if isinstance(value, bool | np.bool_):
            return "yes" if value else "no"
        text = sci(value, digits) if isinstance(value, _NUMBERS) else str(value)
        return re.sub(r"(?<!\\)\|", r"\\|", " ".join(text.split()))

    rule = ["--:" if kind.kind in "biuf" else ":--" for kind in table.dtypes]
    body = [map(cell, row) for row in table.itertuples(index=False)]
    return "\n".join(f"| {' | '.join(row)} |" for row in [map(cell, table.columns), rule, *body])
