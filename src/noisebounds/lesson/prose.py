"""Sentences and tables whose numbers come from the run."""

import pandas as pd
from IPython.display import Markdown, display

from noisebounds.lesson.results import RESULT, table_record
from noisebounds.markup import markdown_table, sci

__all__ = ["confirm", "say", "sci", "show_table"]


def say(text: str) -> None:
    """Show Markdown as part of the chapter's prose."""
    display(Markdown(text))


def show_table(table: pd.DataFrame, digits: int = 3) -> None:
    """Show a small table, its numbers to this many significant digits."""
    display(Markdown(markdown_table(table, digits)), metadata={RESULT: table_record(table)})


def confirm(holds: object, text: str) -> None:
    """Show a sentence if the run bears it out, and stop the chapter if it does not."""
    if not holds:
        raise AssertionError(f"the run contradicts this sentence: {text}")
    say(f"**Checked.** {text}")
