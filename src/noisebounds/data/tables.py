"""Read a data set, or labels and predictions, from a table with a header."""

import csv
import gzip
import io
import re
import warnings
import zlib
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
import pandas as pd

from noisebounds.inputs.labels import LABEL_NAMES, as_numbers
from noisebounds.inputs.rows import listed

LARGEST_TABLE = 2**32  # bytes
SUFFIXES = {".csv", ".tsv", ".tab", ".txt", ".xlsx", ".parquet"}
_SEPARATORS = "\t;,|"
_FIRST_LINES = 200
_PREDICTION_NAMES = ("prediction", "predictions", "predicted", "pred", "y_pred")
_NUMBER = re.compile(r"[-+.,\d]+")
_ROW_NUMBERS = re.compile(r"id|index|idx|row|level_0|unnamed: \d+(\.\d+)?")


def read_table(
    path: Path, label: str | None, ignore: Sequence[str] = ()
) -> tuple[list[Any], list[str]]:
    """The columns of numbers and the label column; and the names of those that number the rows."""
    table, (labels,), commas = _read(
        path, {"adding ::label=COLUMN to the path": [label] if label else LABEL_NAMES}
    )
    _require_one_spelling(labels, path)
    _require_no_stray_text(labels, path)
    numbers = pd.to_numeric(labels.str.replace(",", ".") if commas else labels, errors="coerce")
    if numbers.notna().all() and (numbers % 1).any():
        labels = numbers  # quantities, which the front door refuses as such
    names = {name.strip().casefold(): name for name in table}
    if unknown := [name for name in ignore if name.strip().casefold() not in names]:
        raise ValueError(f"{path} has no column {listed(unknown)} to ignore")
    table = table.drop(columns=[names[name.strip().casefold()] for name in ignore])
    table = table.drop(
        columns=[n for n in table.filter(regex=r"^Unnamed: \d+$") if table[n].isna().all()]
    )
    numbering = [name for name in table if name == "Unnamed: 0" or _numbers_rows(table[name])]
    return [_features(table.drop(columns=numbering), path, commas), labels], numbering


def read_predictions(
    path: Path, label: str | None, prediction: str | None, groups: str | None
) -> dict[str, Any]:
    """The arguments of ``certify_predictions``. Other columns are left alone."""
    wanted = {
        "--label COLUMN": [label] if label else (*LABEL_NAMES, "y_true"),
        "--prediction COLUMN": [prediction] if prediction else _PREDICTION_NAMES,
    } | ({"--groups COLUMN": [groups]} if groups else {})
    _, columns, _ = _read(path, wanted)
    _require_one_spelling(pd.concat(columns[:2]), path)
    _require_no_stray_text(columns[0], path)
    (rows, labels), (answers, predicted) = map(pd.factorize, columns[:2])  # spellings are few
    if pd.to_numeric(pd.Series(predicted).str.replace(",", "."), errors="coerce").mod(1).any():
        raise ValueError(f"the predictions in {path} are scores; write the predicted labels")
    columns[0], spelt = as_numbers(labels.to_numpy(str))[rows], predicted.to_numpy(str)
    if columns[0].dtype.kind == "i":  # a comparison, such as p > 0.5, is saved as True and False
        digits = {"true": "1", "false": "0"}
        spelt = as_numbers(np.array([digits.get(each.lower(), each) for each in spelt], str))
    columns[1] = spelt[answers]
    return dict(zip(("y_true", "y_pred", "groups"), columns, strict=False))


def _read(path: Path, wanted: Mapping[str, Sequence[str]]) -> tuple[pd.DataFrame, list[Any], bool]:
    """The table by line; the wanted columns apart, as text; and whether commas are decimal.

    Each of ``wanted`` is the way to name a column, and its usual names. Lines above the header are
    passed over.
    """
    if (size := path.stat().st_size) > LARGEST_TABLE:
        raise ValueError(
            f"{path} has {size:,} bytes, beyond the limit of {LARGEST_TABLE:,} for a table"
        )
    try:
        with _opened(path) as stream, warnings.catch_warnings():
            warnings.simplefilter("error", pd.errors.ParserWarning)
            lines = list(islice(stream, _FIRST_LINES))
            found = [_find_header(lines, names, how, path) for how, names in wanted.items()]
            (above, separator, _), names = max(found), [name for *_, name in found]
            if len(set(names)) < len(names) or len({each[:2] for each in found}) > 1:
                raise ValueError(
                    f"{listed(names)} must be different columns of one header in {path}"
                )
            commas = separator == ";" and any(
                re.search(r"\d,\d", line) for line in lines[above + 1 :]
            )
            stream.seek(0)
            list(islice(iter(stream.readline, ""), above))
            table = pd.read_csv(
                stream,
                sep=separator,
                decimal="," if commas else ".",
                index_col=False,
                skip_blank_lines=False,  # so that a row's index gives its line
                skipinitialspace=True,
                dtype=dict.fromkeys(names, str),
                keep_default_na=False,  # "None" and "NA" may be classes
                na_values=[""],
                low_memory=False,
            )
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8 text; save it as CSV UTF-8") from None
    except pd.errors.ParserWarning:
        raise ValueError(
            f"the rows of {path} have more cells than the header, line {above + 1}"
        ) from None
    except (
        pd.errors.ParserError,
        csv.Error,
        BadZipFile,
        gzip.BadGzipFile,
        EOFError,
        zlib.error,
    ) as error:
        raise ValueError(f"{path} is not a regular table: {str(error).strip()}") from None
    except ImportError as error:
        raise ValueError(f"{path} needs one more package, or save it as CSV. {error}") from None
    table = table.set_axis(pd.RangeIndex(above + 2, above + 2 + len(table))).dropna(how="all")
    table = table[(table[names] != names).any(axis=1) | (len(names) == 1)]  # files joined whole
    # A categorical column normalises each spelling once.
    columns = [table.pop(n).str.strip().astype("category").str.normalize("NFC") for n in names]
    for name, cells in zip(names, columns, strict=True):
        if cells.isna().any():
            raise ValueError(f"line {cells.isna().idxmax()} of {path} has no {name.strip()}")
    return table, columns, commas


def _opened(path: Path) -> Any:
    """The table as text. A spreadsheet may have a title too, so it takes the same way."""
    match path.suffix.lower():
        case ".xlsx":
            return io.StringIO(_only_sheet(path).to_csv(header=False, index=False))
        case ".parquet":
            return io.StringIO(pd.read_parquet(path).to_csv(index=False))
        case ".gz":
            return gzip.open(path, "rt", encoding="utf-8-sig")
    return path.open(encoding="utf-8-sig")


def _only_sheet(path: Path) -> pd.DataFrame:
    try:
        sheets = pd.read_excel(
            path, None, header=None, dtype=object, keep_default_na=False, engine="openpyxl"
        )
    except KeyError as error:
        raise ValueError(f"{path} is an archive, but not a workbook: {error}") from None
    if len(filled := [name for name, sheet in sheets.items() if sheet.size]) > 1:
        raise ValueError(f"{path} has the sheets {listed(filled)}; save the one you mean by itself")
    return sheets[filled[0]] if filled else pd.DataFrame()


def _numbers_rows(cells: pd.Series) -> bool:
    """In a file that is sorted by class, such a column would give the labels away."""
    named = _ROW_NUMBERS.fullmatch(str(cells.name).strip().casefold())
    counts = (
        pd.api.types.is_numeric_dtype(cells) and cells.dtype != bool and (np.diff(cells) == 1).all()
    )
    return bool(cells.is_unique and (named or counts))


def _require_one_spelling(labels: pd.Series, path: Path) -> None:
    """Labels such as Elm and elm may be a slip or two classes, so neither is guessed."""
    spellings = labels.drop_duplicates()
    plain = spellings.str.casefold().str.rstrip(".")
    if plain.duplicated().any():
        later = plain.duplicated().argmax()
        raise ValueError(
            f"line {spellings.index[later]} of {path} has the label {spellings.iloc[later]!r}, and "
            f"an earlier one has {spellings[plain == plain.iloc[later]].iloc[0]!r}. Spell each "
            "class in one way, or give different classes plainly different names"
        )


def _require_no_stray_text(labels: pd.Series, path: Path) -> None:
    """A row of units or a spreadsheet's error would become a class of its own."""
    text = labels[~labels.str.fullmatch(_NUMBER.pattern)]
    if len(text) == 1 < len(labels) - 1:
        raise ValueError(
            f"line {text.index[0]} of {path} has the label {text.iloc[0]!r}, and all the others "
            "are numbers. Mend or remove that line"
        )


def _find_header(
    lines: list[str], names: Sequence[str], how: str, path: Path
) -> tuple[int, str, str]:
    """How many lines come before the header, its separator, and its spelling of the name."""
    wanted = [name.strip().casefold() for name in names]
    rows_by = cache(lambda separator: [_cells(line, separator) for line in lines])
    for above, line in enumerate(lines):
        for separator in _SEPARATORS:
            cells = _cells(line, separator)
            found = [cell for cell in cells if cell.strip().casefold() in wanted]
            if found and _is_data(rows_by(separator), above, cells.index(found[0])):
                continue
            if len(found) > 1:
                found = [name for name in found if [name.strip()] == list(names)] or found
            if len(found) > 1:
                raise ValueError(
                    f"{path} has the columns {listed(found)}; say which is meant by {how}"
                )
            if found and sum(map(bool, cells)) > 1:
                return above, separator, found[0]
    first = next((line.strip() for line in lines if line.strip()), "")
    raise ValueError(
        f"{path} needs a header with a column called {' or '.join(wanted)}, but it begins "
        f"{first[:120]!r}. Add a line of names at the top, or name another column by {how}"
    )


def _cells(line: str, separator: str) -> list[str]:
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])


def _is_data(rows: list[list[str]], row: int, column: int) -> bool:
    """Whether a line that holds a usual name is a row of the table, as with Y for yes."""
    own, filled = rows[row], [sum(map(bool, cells)) for cells in rows]
    recurs = sum(cells[column : column + 1] == [own[column]] for cells in rows) > 1
    numeric = any(map(_NUMBER.fullmatch, own))
    return filled[row] in filled[:row] and (recurs or numeric)


def _features(features: pd.DataFrame, path: Path, commas: bool) -> pd.DataFrame:
    for name, cells in features.items():
        if not pd.api.types.is_numeric_dtype(cells):
            text = cells.astype(str).str.strip().str.lower().replace({"true": "1", "false": "0"})
            if commas:  # then a point could only mark thousands, and is not guessed at
                text = text.str.translate(str.maketrans(",.", ".?"))
            features[name] = pd.to_numeric(text, errors="coerce")
        if (faulty := features[name].isna()).any():
            line = faulty.idxmax()
            found = "is empty" if pd.isna(cells[line]) else f"holds {cells[line]!r}"
            raise ValueError(
                f"in line {line} of {path}, the column {name!r} {found}; every column but the "
                f"labels must hold a number in every row. To leave it out, add "
                f"::ignore={name} to the path"
            )
    return features
