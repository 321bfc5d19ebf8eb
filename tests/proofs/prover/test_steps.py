import math
from fractions import Fraction

import pytest
import sympy

from noisebounds.proofs import Cited, Derivation, Step

# Each true step, and the same step with one small change to its claim or to its assumptions.
CORRUPTIONS = [
    (("t**(1-c) <= t**(1-c**2)", "0 < c < 1, t > 1"), ("t**(1-c) <= t**(1-c**2)", "0<c<1, t>0")),
    (("(a + b)**2 == a**2 + 2*a*b + b**2", ""), ("(a + b)**2 == a**2 + a*b + b**2", "")),
    (("exp(x) >= 1 + x", ""), ("exp(x) > 1 + x", "")),
    (("tail(z) <= exp(-z**2/2)/2", "z >= 0"), ("tail(z) <= exp(-z**2/2)/2.001", "z >= 0")),
    (("tail(a) >= tail(b)", "a <= b"), ("tail(a) >= tail(b)", "a >= b")),
    (("ln(1 + z) >= 0.8*z", "0 <= z <= 1/2"), ("ln(1 + z) >= 0.82*z", "0 <= z <= 1/2")),
    (("sqrt(x**2) == abs(x)", ""), ("sqrt(x**2) == x", "")),
    (("x**2 < x", "0 < x < 1"), ("x**2 < x", "0 < x <= 1")),
    (("x**2 > 0", "x > 0"), ("x**2 > 0", "x >= 0")),
    (("(x - 1234.5)**2 >= 0", ""), ("(x - 1234.5)**2 >= 1e-9", "")),
    (("max(a, b) >= (a + b)/2", ""), ("min(a, b) >= (a + b)/2", "")),
    (("a <= a + 1 <= a + 2", ""), ("a <= a + 3 <= a + 2", "")),
    (("y > 0", "y == x**2 + 1"), ("y > 0", "y == x**2 - 1")),
    (("diff(x*ln(x), x) == ln(x) + 1", "x > 0"), ("diff(x*ln(x), x) == ln(x)", "x > 0")),
    (("(1 + 1/d)**d <= e", "d >= 1"), ("(1 + 1/d)**d <= 2.718", "d >= 1")),
    (("0.1 + 0.2 == 0.3", ""), ("0.1 + 0.2 == 0.3 + 1e-60", "")),
]


@pytest.mark.slow
@pytest.mark.parametrize(("true", "corrupted"), CORRUPTIONS)
def test_a_corrupted_step_is_caught(true, corrupted):
    Step(*true).expect("proved")
    assert not Step(*corrupted).expect("refuted").proved


@pytest.mark.parametrize(
    ("claim", "given"),
    [
        ("t**(1 - c**2) <= t**(1 - c)", "0 < c < 1, t > 1"),
        ("a*b <= 100", "a + b <= 21, a > 0, b > 0"),
        ("x + y < 1", "x**2 + y**2 < 1, x != 0"),
        ("2**m >= m**2", "m >= 1, m <= 5"),
    ],
)
def test_python_agrees_that_a_witness_meets_the_assumptions_and_breaks_the_claim(claim, given):
    witness = {name: Fraction(value) for name, value in Step(claim, given).witness.items()}
    assert all(eval(given, {}, witness))
    assert not eval(claim, {}, witness)


@pytest.mark.parametrize(
    ("claim", "given"),
    [
        ("x/x == 1", ""),
        ("(7*x - 3)/(7*x - 3) == 1", "0 < x < 1"),
        ("sqrt(x)**2 == x", ""),
        ("exp(ln(x)) == x", "x >= 0"),
        ("0*sqrt(-1 - x**2) == 0", ""),
        ("1/x**2 > 0", "-1 < x < 1"),
        ("diff(abs(x), x) <= 1", ""),
        ("1/0 == 1/0", ""),
    ],
)
def test_a_claim_that_is_undefined_somewhere_is_refuted(claim, given):
    assert "not defined" in Step(claim, given).expect("refuted").finding.reason


@pytest.mark.parametrize(
    ("claim", "given"),
    [
        ("1/(x**2 - 2)**2 > 0", "x > 0"),  # the pole is at no rational point
        ("(x**2 - 2)**2 > 0", "x > 0"),
        ("(x - pi)**2 >= 1e-40", "x > 0"),
        ("(exp(x) - 7)**2 >= 1e-40", "x > 0"),
        ("1/(1 - x) >= 1", "x >= 0"),  # it rises on both sides of its pole
        ("x**y == x**y", ""),
        ("x >= 0", "x**(1/3) <= 1"),  # -8 has a real cube root
        ("exp(-x) > 0 + 10**(-900)*exp(-x/2)", "x > 0"),
    ],
)
def test_a_false_claim_is_not_proved_even_if_its_witness_is_hard_to_find(claim, given):
    assert not Step(claim, given).proved


@pytest.mark.parametrize("given", ["x > 2, x < 1", "x**2 < 0", "0 < x < 1, whole(x)", "x < x"])
def test_contradictory_assumptions_prove_and_refute_nothing(given):
    for claim in ("x == x", "x == x + 1"):
        assert "contradict" in Step(claim, given).expect("undecided").finding.reason


def test_a_true_claim_without_a_proof_is_not_counted_as_proved():
    step = Step("m*(m - 1) >= 0", "whole(m)").expect("checked numerically only")
    assert not step.proved
    with pytest.raises(AssertionError, match="expected the verdict 'proved'"):
        step.expect("proved")


def test_an_endless_computation_ends_undecided_and_the_next_step_is_checked():
    assert not Step("9**9**9**9 > x", seconds=0.3).expect("undecided").proved
    Step("x**2 >= 0").expect("proved")


def test_abbreviations_are_expanded_in_claims_and_assumptions():
    where = {"t": "m*gamma**2", "s": "1/t"}
    step = Step("s < 1 < m", "0 < gamma <= 1, t > 1", where=where)
    where["s"] = "t"
    assert step.expect("proved").sides(m=8, gamma=0.5) == (0.5, 1, 8)


def test_the_functions_have_their_usual_values():
    step = Step("tail(z) + density(z) <= psi(z, b) + kl(0, b)")
    left = math.erfc(2**0.5) / 2 + math.exp(-2) / math.sqrt(2 * math.pi)
    assert step.sides(z=2, b=0.25) == pytest.approx((left, 3.5 - math.log(0.75)))


def test_mathematical_spellings_are_read():
    Step("γ^2 ≤ λ", "0 ≤ γ ≤ 1 and lambda = gamma").expect("proved")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"claim": "2x > 0"}, r"2\*x"),
        ({"claim": "x + 1"}, "not a comparison"),
        ({"claim": "sin(x) <= 1"}, "unknown function sin"),
        ({"claim": "x.real > 0"}, "not arithmetic"),
        ({"claim": "x > 0 # > 1"}, "#"),
        ({"claim": "x < oo"}, "not a real number"),
        ({"claim": "1.00000000000000000001 == 1"}, "too many digits"),
        ({"claim": "e > 2", "given": "e > 0"}, "constants"),
        ({"claim": "x > 2", "given": "0 < e < x"}, "0 < e has no variable"),
        ({"claim": "x > 0", "given": "x > 1 or x > 2"}, "not a comparison"),
        ({"claim": "a > 0", "where": {"a": "a + 1"}}, "before defining"),
        ({"claim": "diff(x, t) > 0", "where": {"t": "2*x"}}, "needs a variable"),
        ({"claim": sympy.Symbol("x") > 0}, "as text"),
        ({"claim": "x > 0", "seconds": 0}, "seconds"),
    ],
)
def test_a_step_that_cannot_be_read_is_refused(arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        Step(**arguments)


def test_a_derivation_stops_at_an_unexpected_verdict():
    derivation = Derivation(Step("x <= x"), Step("x < x"), Cited("Jensen", "...", source="a book"))
    assert derivation.expect("proved", "refuted", "cited") is derivation
    with pytest.raises(AssertionError, match="x < x is refuted"):
        derivation.expect("proved")
    with pytest.raises(ValueError, match="1 verdict or 3"):
        derivation.expect("proved", "refuted")
    with pytest.raises(ValueError, match="unknown verdict"):
        derivation.expect("true")
    with pytest.raises(TypeError, match="neither true nor false"):
        bool(derivation[1])


def test_the_page_shows_name_claim_assumptions_and_verdict():
    step = Step("t < 1", "m > 0", where={"t": "m/2", "unused": "m"}, name="a *b*")
    assert step._repr_markdown_() == (
        "> **a \\*b\\***\n>\n> $$ t < 1 $$\n>\n> Given $m > 0$; here $t = \\frac{m}{2}$.\n>\n"
        "> **Refuted** at $m = 2$: the left side is $1$ and the right side is $1$."
    )


@pytest.mark.parametrize(
    ("claim", "given"),
    [
        ("diff(y, x) == 0", "y == x**2"),
        ("diff(y, x) == 0", "y > x"),
        ("diff(x*y, x) == y", "y == z + 1, z == x**2"),
        ("diff(x*y, x) == y", "y <= x**2, y >= x**2"),
        ("y < 0", "y == x**2, diff(x + y, x) == 1"),
    ],
)
def test_a_derivative_never_holds_a_function_still(claim, given):
    with pytest.raises(ValueError, match="would hold y still"):
        Step(claim, given=given)


def test_a_function_is_defined_with_where():
    assert Step("diff(y, x) == 0", where={"y": "x**2"}).verdict == "refuted"
    assert Step("diff(x*y, x) == y", given="0 <= x <= y").proved
