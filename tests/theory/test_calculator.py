"""The browser's hold-out limit, against SciPy's and against a sum in 40 digits."""

import mpmath
import pytest

from noisebounds.theory.binomial import clopper_pearson
from noisebounds.theory.calculator import MOST_HELD_OUT, holdout_limit

SIZES = (1, 8, 1000, 54_321, MOST_HELD_OUT)
COUNTS = sorted({(k, n) for n in SIZES for k in (0, 1, n // 30, n // 2, n - 1) if k < n})


def tail(errors, n, p):
    """From the last term down, until the terms no longer matter."""
    p = mpmath.mpf(p)
    total = term = mpmath.binomial(n, errors) * p**errors * (1 - p) ** (n - errors)
    while errors and term > total * 1e-30:
        term *= errors * (1 - p) / ((n - errors + 1) * p)
        total, errors = total + term, errors - 1
    return total


@pytest.mark.slow
@pytest.mark.parametrize("delta", [0.9, 0.05, 1e-17])
@pytest.mark.parametrize(("errors", "n"), COUNTS)
def test_the_limit_is_just_above_the_exact_one(errors, n, delta):
    limit = holdout_limit(errors, n, delta=delta)
    assert limit == pytest.approx(clopper_pearson(errors, n, delta=delta), rel=2e-5)
    with mpmath.workdps(40):
        assert limit == 1 or tail(errors, n, limit) <= delta * (1 - 0.9e-6)


def test_nothing_is_claimed_if_every_example_is_an_error():
    assert holdout_limit(1, 1) == holdout_limit(500, 500, delta=0.999) == 1
