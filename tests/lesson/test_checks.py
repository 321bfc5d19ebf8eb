import re

import pytest

from noisebounds.lesson import check_answer, confirm


@pytest.mark.parametrize(
    "answer", [lambda x: x + 1e-3, lambda x: None, lambda x: [x, x], str.upper]
)
def test_a_wrong_answer_gets_one_sentence_and_the_hint(answer):
    mark = check_answer(answer, lambda x: x, [(2,)], hint="Look again.")
    assert not mark
    if "stopped with" in mark.message:  # the hint is about another mistake
        assert re.search(r"stopped with `TypeError.*`(, in line \d+)?\.$", mark.message)
    else:
        advice = "Is a `return` missing?" if "`None`" in mark.message else "Look again."
        assert mark.message.endswith(f"should give `2`. {advice}")


def test_a_sentence_that_the_run_contradicts_stops_the_chapter():
    with pytest.raises(AssertionError, match="the bound holds"):
        confirm(False, "the bound holds")
