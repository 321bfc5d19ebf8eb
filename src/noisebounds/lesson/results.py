"""The tables that a notebook carries beside its figures and prose, for scripts and the site."""

import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

RESULT = "noisebounds"  # where in an output's metadata its record is


def table_record(table: pd.DataFrame, **about: Any) -> dict[str, Any]:
    """The table as text that a notebook can store, with what else is known of it."""
    return {"csv": table.to_csv(index=False, lineterminator="\n"), **about}


def recorded_table(record: Mapping[str, Any]) -> pd.DataFrame:
    """The record's table, with a column for each of the settings that made it."""
    text = io.StringIO(record["csv"])
    table = pd.read_csv(text, float_precision="round_trip", dtype={"code_key": str, "key": str})
    return table.assign(**record.get("settings", {}))


def read_tables(notebook: str | Path) -> dict[str, pd.DataFrame]:
    """Every table in an executed chapter, whichever program ran it.

    A figure's table goes by the figure's name. Those in the prose are ``table_1``, ``table_2`` and
    so on. Each has the column ``made_by``, and a column such as ``run_seed`` for each of the
    chapter's parameters, so the tables of several runs can be joined with ``pandas.concat``. A
    stored table owes nothing to the run, and has no such columns.

    Raises:
        ValueError: If the file is not a notebook, or has not been run.
    """
    import nbformat

    outputs = [out for cell in nbformat.read(notebook, 4).cells for out in cell.get("outputs", [])]
    if not outputs:
        raise ValueError(f"{notebook} has no outputs; give the notebook that papermill wrote")
    return tables_in(outputs)


def tables_in(outputs: list[Any]) -> dict[str, pd.DataFrame]:
    """``read_tables``, on the outputs of a notebook's cells."""
    records = [out.metadata[RESULT] for out in outputs if RESULT in out.get("metadata", {})]
    figures = {record["name"]: record for record in records if "name" in record}
    of_the_run = [r["settings"] for r in figures.values() if "run_seed" in r["settings"]] or [{}]
    settings = of_the_run[0] | {"made_by": "The chapter's run, or a stored table that it quotes."}
    in_prose = {
        f"table_{number}": record | {"settings": settings}
        for number, record in enumerate((r for r in records if "name" not in r), 1)
    }
    return {name: recorded_table(record) for name, record in (figures | in_prose).items()}
