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


def write_record(record: Mapping[str, Any], path: Path) -> None:
    """Write the record's table as it was recorded, with the columns that say what made it."""
    _table(record, str).to_csv(path, index=False, lineterminator="\n")


def _table(record: Mapping[str, Any], dtype: Any) -> pd.DataFrame:
    if not record["csv"].strip():
        return pd.DataFrame([record.get("settings", {})])
    missing = {"keep_default_na": False, "na_values": [""], "skip_blank_lines": False}
    text = io.StringIO(record["csv"])
    table = pd.read_csv(text, dtype=dtype, **missing)
    settings = record.get("settings", {})
    if "made_by" not in table:
        return table.assign(**settings)
    # A row that says what made it came from elsewhere, and owes nothing to the run's parameters.
    of_the_run = table["made_by"].isna()
    if not of_the_run.any():
        return table
    added = pd.DataFrame(settings, index=table.index, dtype=object).where(of_the_run)
    added["made_by"] = added["made_by"].where(of_the_run, table.pop("made_by"))
    return table.join(added.infer_objects() if dtype is not str else added)


def read_tables(notebook: str | Path) -> dict[str, pd.DataFrame]:
    """Every table in an executed chapter, whichever program ran it.

    A figure's table goes by the figure's name. Those in the prose are ``table_1``, ``table_2`` and
    so on. Each has the column ``made_by``, and a column such as ``run_seed`` for each of the
    chapter's parameters, so the tables of several runs can be joined with ``pandas.concat``. A row
    of a stored table owes nothing to the run, and has no values in those columns.

    Raises:
        ValueError: If the file is not a notebook, or has not been run.
    """
    import nbformat

    outputs = [out for cell in nbformat.read(notebook, 4).cells for out in cell.get("outputs", [])]
    if not outputs:
        raise ValueError(f"{notebook} has no outputs; give the notebook that papermill wrote")
    digests = {"code_key": str, "key": str}
    return {name: _table(record, digests) for name, record in records_in(outputs).items()}


def records_in(outputs: list[Any]) -> dict[str, Any]:
    """The records in the outputs of a notebook's cells, by name."""
    records = [out.metadata[RESULT] for out in outputs if RESULT in out.get("metadata", {})]
    figures = {record["name"]: record for record in records if "name" in record}
    of_the_run = [r["settings"] for r in figures.values() if "run_seed" in r["settings"]] or [{}]
    settings = of_the_run[0] | {"made_by": "This chapter's run."}
    in_prose = {
        f"table_{number}": record | {"settings": settings}
        for number, record in enumerate((r for r in records if "name" not in r), 1)
    }
    return figures | in_prose
