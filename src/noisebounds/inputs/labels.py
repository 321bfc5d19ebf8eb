"""The one reading of labels: which code each example has, and which output stands for it."""

import re
from collections.abc import Iterable, Mapping, Set
from typing import Any

import numpy as np
import pandas as pd

from noisebounds import checks
from noisebounds.inputs.rows import listed

Classes = tuple[int, ...] | tuple[str, ...]
LABEL_NAMES = ("label", "labels", "target", "class", "y")
FOR_REGRESSION = "For regression, pass held-out losses to certify_loss"
_ALWAYS_CLASSES, _FEWEST_TO_A_CLASS = 20, 4
_NO_LABEL = {
    "",
    "?",
    "na",
    "n/a",
    "nan",
    "<na>",
    "null",
    "unlabeled",
    "unlabelled",
    "-99",
    "-100",
    "-999",
}
_WHOLE_NUMBER = re.compile(r"\s*([+-]?\d{1,18})(\.0*)?\s*")


def as_codes(y: Any, count: int, name: str = "y") -> np.ndarray:
    """One whole number or string for each input, from such codes, booleans or one-hot rows."""
    codes = checks.as_array(name, y) if hasattr(y, "detach") else np.asarray(y)
    if codes.ndim == 2 and codes.shape[1] > 1 and _is_one_hot(codes):
        codes = codes.argmax(axis=1)
    if codes.shape not in ((count,), (count, 1)):
        raise ValueError(
            f"{name} must be {count} labels, one per input, or one-hot rows; "
            f"its shape is {codes.shape}"
        )
    codes = codes.ravel()
    # NumPy would turn a NaN in a list of strings into the text "nan".
    missing = pd.isna(np.array(y, dtype=object).ravel() if codes.dtype.kind == "U" else codes)
    if missing.any():
        raise ValueError(f"{name} has no label in row {missing.argmax()}")
    if codes.dtype.kind in "SUT" or pd.api.types.infer_dtype(codes) == "string":
        return np.array(codes.tolist(), dtype=str)
    codes = checks.as_array(name, codes)
    if codes.dtype.kind == "f":
        whole = (codes == codes.round()) & (np.abs(codes.astype(np.float64)) < 2**63)
        if not whole.all():
            raise ValueError(
                f"{name} must name classes, but it has the value {codes[~whole][0]}. "
                f"{FOR_REGRESSION}"
            )
    return codes.astype(np.int64)


def distinct(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The different codes in order, and each row's place among them, without sorting the rows."""
    spellings = np.unique(codes)
    return spellings, np.searchsorted(spellings, codes)


def require_labelled(codes: np.ndarray, name: str, known: Classes, *, declared: bool) -> None:
    """Refuse the usual marks of a missing label, unless the caller ``declared`` them classes."""
    spellings = {code: str(code).strip().lower() for code in pd.unique(codes).tolist()}
    texts, classes = set(spellings.values()), {str(code).strip().lower() for code in known}
    marks = texts & _NO_LABEL
    # −1 is a class beside +1, or among other negative numbers, or if the model has it.
    lone = [text for text in texts if text.startswith("-")] == ["-1"] and texts != {"-1", "1"}
    if texts == {"-1"} or (lone and "-1" not in classes):
        marks.add("-1")
    if marks := marks - (classes if declared else set()):
        found = [code for code, text in spellings.items() if text in marks]
        rows = np.flatnonzero(np.isin(codes, found))
        raise ValueError(
            f"{name} has {listed(found)} in {len(rows):,} rows ({listed(rows.tolist(), 5)}), which "
            "usually marks a row as unlabelled. Label those rows, or leave them out if they were "
            "chosen at random. If it is a class, list all the classes with classes="
        )


def as_numbers(codes: np.ndarray) -> np.ndarray:
    """The codes as whole numbers if each spells one of its own, and otherwise as they are.

    >>> as_numbers(np.array(["10", "2", "10"])), as_numbers(np.array(["1", "01"]))
    (array([10,  2, 10]), array(['1', '01'], dtype='<U2'))
    """
    if codes.dtype.kind != "U":
        return codes
    spellings, places = distinct(codes)
    numbers = [int(match[1]) for match in map(_WHOLE_NUMBER.fullmatch, spellings) if match]
    return np.array(numbers)[places] if len(set(numbers)) == len(spellings) else codes


def present_classes(codes: np.ndarray, name: str = "y") -> Classes:
    """The codes that occur, in order. Text that spells numbers is ordered as those numbers.

    Raises:
        ValueError: If there is one class only, or so many numbers that they look like quantities.
    """
    keys, first = np.unique(as_numbers(codes), return_index=True)
    if len(keys) < 2:
        raise ValueError(f"{name} must hold at least two classes, but has only {keys.tolist()}")
    if keys.dtype.kind == "i" and len(keys) > max(_ALWAYS_CLASSES, len(codes) / _FEWEST_TO_A_CLASS):
        raise ValueError(
            f"{name} has {len(keys):,} different numbers in {len(codes):,} rows, so they look like "
            f"quantities and not like classes. {FOR_REGRESSION}. If they are classes, list them "
            "with classes="
        )
    return tuple(codes[first].tolist())


def find_classes(codes: np.ndarray) -> Classes:
    """The code of each output of a new network, in order.

    Numbers that fill at least half of 0..K−1 get K outputs, so that the index of an output is its
    label even when a rare class is missing from the sample.
    """
    present = present_classes(codes)
    numbers = as_numbers(np.array(present))
    if numbers.dtype.kind != "i" or numbers[0] < 0 or numbers[-1] >= 2 * len(present):
        return present
    spelt, like_the_others = dict(zip(numbers.tolist(), present, strict=True)), type(present[0])
    return tuple(spelt.get(n, like_the_others(n)) for n in range(numbers[-1] + 1))  # type: ignore[return-value]


def declared_classes(classes: Iterable[Any]) -> Classes:
    """A caller's own list of codes, in the order of the outputs."""
    if isinstance(classes, str | Mapping) or not isinstance(classes, Iterable):
        raise TypeError(
            f"classes must list the labels in the order of the outputs, such as range(10) or "
            f"['cat', 'dog']; got {classes!r}"
        )
    given = [code.item() if hasattr(code, "item") else code for code in classes]
    if isinstance(classes, Set):
        given.sort()
    codes = tuple(as_codes(given, len(given), "classes").tolist())
    if len(set(codes)) < max(2, len(codes)):
        raise ValueError(f"classes must be two or more different labels; got {listed(codes)}")
    return codes


def model_classes(model: object, declared: Iterable[Any] | None) -> Classes | None:
    """The label of each output, if the caller or the model's ``classes_`` says so."""
    own = getattr(model, "classes_", None)
    if isinstance(own, list) and np.ndim(own[0]):  # it was fitted on one-hot rows
        own = range(len(own))
    said = [declared_classes(classes) for classes in (declared, own) if classes is not None]
    if len(said) == 2 and places_among(np.array(said[0]), said[1]).tolist() != [
        *range(len(said[1]))
    ]:
        raise ValueError(
            f"classes is {listed(said[0])}, but the model's own classes_ are {listed(said[1])}"
        )
    return said[0] if said else None


def output_indices(
    codes: np.ndarray, classes: Classes | None, outputs: int, name: str = "y"
) -> np.ndarray:
    """The output that stands for each code: by ``classes``, or else by the code's own number.

    With two outputs, −1 and 1 stand for the first and the second.
    """
    if classes is not None and len(classes) != outputs:
        raise ValueError(
            f"the labels do not fit a model with {outputs} classes: "
            f"{len(classes)} are listed ({describe_classes(classes)})"
        )
    numbers = as_numbers(codes)
    by_number = _by_number(numbers, outputs)
    if classes is not None:
        by_class = places_among(codes, classes)
        # Labels that already number the outputs will do, unless the classes say otherwise.
        if by_number is None or not np.array_equal(
            by_class[by_class >= 0], by_number[by_class >= 0]
        ):
            return class_indices(codes, classes, "the model", name)
    if by_number is not None:
        return by_number
    present = codes[np.unique(numbers, return_index=True)[1]].tolist()
    example = listed(present) if len(present) == outputs else "..."
    raise ValueError(
        f"the labels do not fit a model with {outputs} classes: {name} has {listed(present)}, and "
        f"not the numbers 0 to {outputs - 1}. Say which label each output stands for, in order, "
        f"with classes=[{example}]" + f". {FOR_REGRESSION}" * (len(present) > _ALWAYS_CLASSES)
    )


def _by_number(numbers: np.ndarray, outputs: int) -> np.ndarray | None:
    if numbers.dtype.kind != "i":
        return None
    if outputs == 2 and (np.abs(numbers) == 1).all():
        return (numbers > 0).astype(np.int64)
    return numbers if numbers.min() >= 0 and numbers.max() < outputs else None


def places_among(codes: np.ndarray, classes: Classes) -> np.ndarray:
    """The place of each code among the classes, or −1. The text "7" matches the number 7."""
    known, (spellings, which) = np.array(classes), distinct(codes)
    if known.dtype.kind != codes.dtype.kind:
        spellings, known = as_numbers(spellings), as_numbers(known)
    return pd.Index(known).get_indexer(pd.Index(spellings)).astype(np.int64)[which]


def class_indices(codes: np.ndarray, classes: Classes, owner: str, name: str = "y") -> np.ndarray:
    """``places_among``, where a code that is not one of ``owner``'s classes is an error."""
    indices = places_among(codes, classes)
    if (indices < 0).any():
        raise ValueError(
            f"the labels do not fit {owner}: its classes are {describe_classes(classes)}, "
            f"but {name} has {np.unique(codes[indices < 0])[:5].tolist()}"
        )
    return indices


def describe_classes(classes: Classes) -> str:
    """The codes in order, for a message.

    >>> describe_classes((0, 1, 2)), describe_classes(("cat", "dog"))
    ('0 to 2', "'cat', 'dog'")
    """
    return f"0 to {len(classes) - 1}" if classes == tuple(range(len(classes))) else listed(classes)


def _is_one_hot(rows: np.ndarray) -> bool:
    return bool(((rows == 0) | (rows == 1)).all() and (rows.sum(axis=1) == 1).all())
