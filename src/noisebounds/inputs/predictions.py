"""Predictions in the terms of a sample's labels: each is the place of a class, or −1 for a tie."""

from typing import Any

import numpy as np

from noisebounds import checks
from noisebounds.inputs.labels import (
    Classes,
    as_codes,
    as_numbers,
    class_indices,
    describe_classes,
    distinct,
    output_indices,
    places_among,
)
from noisebounds.inputs.rows import listed
from noisebounds.inputs.sample import Sample


def as_predictions(sample: Sample, **given: Any) -> tuple[Classes, np.ndarray, list[np.ndarray]]:
    """The classes, each row's place among them, and each of ``given`` as places or as scores."""
    answers = {
        name: _labels_or_scores(each, len(sample.codes), name) for name, each in given.items()
    }
    classes = sample.classes
    for scores in (each for each in answers.values() if each.ndim == 2):
        classes = output_classes(sample.codes, classes, scores.shape[1], "y_true")
    if classes is None:
        classes = with_predicted(sample.codes, np.concatenate([*answers.values()]))
    labels = class_indices(sample.codes, classes, "classes", "y_true")
    return (
        classes,
        labels,
        [a if a.ndim == 2 else predicted_places(a, classes) for a in answers.values()],
    )


def output_classes(codes: np.ndarray, classes: Classes | None, outputs: int, name: str) -> Classes:
    """The label of each output, in the codes of this sample."""
    indices = output_indices(codes, classes, outputs, name)
    if classes is not None and np.array_equal(places_among(codes, classes), indices):
        return classes
    return tuple(range(outputs)) if np.array_equal(as_numbers(codes), indices) else (-1, 1)


def with_predicted(codes: np.ndarray, predicted: np.ndarray) -> Classes:
    """The sample's classes, and then any that are only predicted, which must be rare."""
    classes = tuple(np.unique(codes).tolist())
    strangers = np.unique(predicted[predicted_places(predicted, classes) < 0])
    if strangers.dtype.kind != codes.dtype.kind:
        strangers = strangers.astype(str) if codes.dtype.kind == "U" else strangers[:0]
    return (*classes, *strangers.tolist())


def predicted_places(predicted: np.ndarray, classes: Classes) -> np.ndarray:
    """A prediction that is none of the classes is wrong. Many of them are a slip of coding."""
    spellings, which = distinct(predicted)
    if spellings.dtype.kind == "U":  # one by one, since "1.0" may stand beside "refused"
        numbers = as_numbers(np.array(classes))
        known = tuple(numbers.tolist()) if numbers.dtype.kind == "i" else classes
        places = np.concatenate([places_among(s, known) for s in spellings[:, None]])[which]
    else:
        places = places_among(spellings, classes)[which]
    if (strange := places < 0).mean() > 0.25:
        raise ValueError(
            f"the model predicts {listed(np.unique(predicted[strange]).tolist())}, but the "
            f"labels are {describe_classes(classes)}. Have it return the labels' own codes; "
            "if those are further classes, list them all with classes="
        )
    return places


def top_classes(scores: np.ndarray, k: int) -> np.ndarray:
    """The places of each row's k largest scores, or −1 where one ties with a score outside them.

    For k = 1 there is one number for each row.

    >>> top_classes(np.array([[3.0, 1.0, 2.0], [1.0, 1.0, 0.0]]), 1)
    array([ 0, -1])
    """
    if k == 1:
        best = scores.argmax(axis=1)
        alone = (scores == np.take_along_axis(scores, best[:, None], 1)).sum(axis=1) == 1
        return np.where(alone, best, -1)
    order = np.argpartition(-scores, k, axis=1)[:, : k + 1]
    values = np.take_along_axis(scores, order, axis=1)
    return np.where(values[:, :k] > values[:, k:], order[:, :k], -1)


def _labels_or_scores(given: Any, count: int, name: str) -> np.ndarray:
    array = checks.as_array(name, given) if hasattr(given, "detach") else np.asarray(given)
    if array.ndim == 2 and array.shape[1] > 1:
        scores = checks.as_array(name, array).astype(np.float64)
        if len(scores) != count or np.isnan(scores).any():
            raise ValueError(
                f"{name} must have a row of scores, none NaN, for each of {count} labels"
            )
        return scores
    if array.dtype.kind == "f" and (np.nan_to_num(array, posinf=0, neginf=0) % 1).any():
        raise ValueError(
            f"{name} holds scores or probabilities. Turn them into labels, at a threshold that "
            f"was fixed beforehand, as in {name} > 0.5"
        )
    return as_codes(given, count, name)
