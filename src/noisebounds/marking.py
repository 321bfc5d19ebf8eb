"""Tell a student whether the answer to a code exercise is right."""

import copy
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from traceback import extract_tb
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Mark:
    """True if the answer is right; it shows as a sentence."""

    right: bool
    message: str

    def __bool__(self) -> bool:
        return self.right

    def _repr_markdown_(self) -> str:
        return self.message


def check_answer(
    answer: Callable[..., Any],
    reference: Callable[..., Any] | Sequence[Any],
    cases: Iterable[tuple[Any, ...]],
    *,
    tolerance: float = 1e-6,
    hint: str = "",
) -> Mark:
    """Compare ``answer(*case)`` with the reference on each case, to a relative tolerance.

    The reference is a function, or the list of its values. The result is a sentence, whatever the
    answer does, so that a student's copy runs to its end. A wrong value also gets the ``hint``.

    >>> check_answer(abs, [1, 2], [(-1,), (2,)]).message
    '**Correct** on all 2 test cases.'
    """
    cases = list(cases)
    values = [reference(*case) for case in cases] if callable(reference) else reference
    for case, value in zip(cases, values, strict=True):
        call = f"{answer.__name__}({', '.join(map(_brief, case))})"
        try:
            returned = answer(*copy.deepcopy(case))
        except NotImplementedError:
            return Mark(False, f"**Not attempted yet.** Fill in `{answer.__name__}` and run again.")
        except Exception as error:
            reason = _code(f"{type(error).__name__}: {error}")
            outcome = f"stopped with {reason}{_line_in(answer, error)}."
        else:
            if _matches(returned, value, tolerance):
                continue
            advice = "Is a `return` missing?" if returned is None else hint
            gave, wanted = _code(_brief(returned)), _code(_brief(value))
            outcome = f"gave {gave}, and should give {wanted}. {advice}"
        return Mark(False, f"**Not right yet.** {_code(call)} {outcome}".strip())
    return Mark(True, f"**Correct** on all {len(cases)} test cases.")


def _line_in(answer: Callable[..., Any], error: Exception) -> str:
    own = getattr(getattr(answer, "__code__", None), "co_filename", None)
    frames = [frame for frame in extract_tb(error.__traceback__) if frame.filename == own]
    return f", in line {frames[-1].lineno}" if frames else ""


def _matches(returned: Any, value: Any, tolerance: float) -> bool:
    expected = np.asarray(value, dtype=float)
    try:
        given = np.asarray(returned, dtype=float)
    except (TypeError, ValueError):
        return False
    return given.shape == expected.shape and np.allclose(given, expected, tolerance, 1e-300)


def _brief(value: Any) -> str:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_brief, value[:4]))}{', …' * (len(value) > 4)}]"
    return f"{value:.7g}" if isinstance(value, float) else repr(value)[:80]


def _code(text: str) -> str:
    return "`" + " ".join(text.replace("`", "'").split()) + "`"
