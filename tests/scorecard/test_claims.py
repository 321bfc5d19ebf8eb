import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from noisebounds.experiments.profiles import SWEEPS
from noisebounds.experiments.stored import stored_table
from noisebounds.scorecard.claims import CLAIMS, PANELS, UNSTATED, scorecard


def runs(depths, widths):
    grid = pd.MultiIndex.from_product([depths, widths, range(3)], names=["depth", "width", "seed"])
    return grid.to_frame(index=False).assign(status="reached", train_error=0.0)


def as_the_paper_says():
    """Invented tables that obey every claim."""
    depth = runs(range(3, 11), [40])
    slow, fast = 1.57 ** depth["depth"], 2.15 ** depth["depth"]
    depth = depth.assign(
        **dict.fromkeys(["layer", "output", "jac_row", "jac_spec", "jac_row_f3"], slow),
        **dict.fromkeys(["nk", "nk_f3"], 1e6 * slow),
        **dict.fromkeys(["nk_trimmed", "nk_median", "nk_f3_trimmed", "nk_f3_median"], slow),
        **dict.fromkeys(["neyshabur", "bartlett"], fast),
        spectral_product=40 * fast,
        preact=1e8,
        preact_trimmed=1e4,
        preact_median=1e2,
    )
    width = runs([8], [40, 160, 640])
    root = np.sqrt(width["width"])
    width = width.assign(
        **dict.fromkeys(["layer", "spectral_product"], root**-0.4),
        **dict.fromkeys(["output", "preact_median"], 1 / root),
        jac_row_f3=3.0,
        preact_trimmed=root,
        preact=width["width"].map({40: 1e7, 160: 1e9, 640: 1e6}),
    )
    layers = runs([11], [1280]).merge(pd.DataFrame({"layer": range(11)}), how="cross")
    return {
        "depth": depth,
        "wide": depth,
        "deep": runs([28], [40]).assign(nk=1.0, neyshabur=2.0, bartlett=3.0),
        "propagation": layers.assign(jacobian_row=1.0, activation_max=50.0),
        "width8": width,
        "width14": width,
    }


def row(table, words, sweep="depth"):
    card = scorecard({sweep: table})
    (found,) = card[card["claim"].str.contains(words, regex=False)].to_dict("records")
    return found


def test_tables_that_obey_the_paper_reproduce_every_claim():
    card = scorecard(as_the_paper_says())
    assert list(card["verdict"]) == ["reproduced"] * len(CLAIMS)
    assert set(card["figure"]) == {"1", "2a", "2b", "3", "4", "5", "6"}


@pytest.mark.slow
@pytest.mark.parametrize("claim", CLAIMS, ids=range(len(CLAIMS)))
def test_every_claim_can_fail(claim):
    table = as_the_paper_says()[claim.sweep]
    size = table["depth"] / table["depth"].min() * table["width"] / table["width"].min()
    fixed = ["depth", "width", "seed", "status", "train_error"]
    fixed += ["layer"] * (claim.sweep == "propagation")
    measured = list(table.columns.drop(fixed))
    verdicts = {
        claim.score(table.assign(**dict.fromkeys(columns, wrong)))["verdict"]
        for columns in [measured, *([column] for column in measured)]
        for wrong in (1e9 * size**9, 1e-9 / size**9, 1.0)
    }
    assert "not reproduced" in verdicts


def test_only_the_given_sweeps_are_scored_and_a_wrong_name_is_refused():
    deep = as_the_paper_says()["deep"]
    assert set(scorecard({"deep": deep})["figure"]) == {"2b"}
    assert list(scorecard({})) == list(scorecard({"deep": deep}))
    with pytest.raises(ValueError, match="lacks a column that Figure 2b needs"):
        scorecard({"deep": deep.drop(columns="bartlett")})
    with pytest.raises(ValueError, match="did you mean deep"):
        scorecard({"deeep": deep})


def test_a_single_depth_gives_no_rate_and_a_single_seed_no_spread():
    table = as_the_paper_says()["depth"]
    assert row(table.query("depth == 4"), "product term grows")["verdict"] == "not tested"
    assert row(table.query("depth == 4"), "At larger depths")["verdict"] == ("not tested")
    assert row(table.query("seed == 1"), "product term grows")["ours"] == "2.15 (one seed)"


@pytest.mark.parametrize("fault", [{"status": "diverged"}, {"train_error": 0.06}])
def test_a_network_that_did_not_fit_decides_no_verdict(fault):
    table = as_the_paper_says()["depth"]
    unfit = table.assign(**fault, spectral_product=1.0, output=1e9, preact=1.0)
    assert scorecard({"depth": pd.concat([table, unfit])}).equals(scorecard({"depth": table}))
    assert set(scorecard({"depth": unfit})["verdict"]) == {"not tested"}


def test_a_slope_in_the_width_compares_only_networks_that_were_trained_alike():
    table = as_the_paper_says()["width8"]
    table.loc[table["width"] == 640, ["status", "output"]] = "capped", 1e3
    assert row(table, "output", "width8")["verdict"] == "reproduced"
    assert row(table.assign(status="capped"), "output", "width8")["verdict"] == "not reproduced"


def test_every_seeds_slope_goes_through_the_widths_that_only_one_has():
    table = as_the_paper_says()["width8"].query("seed == 0 or width < 640").copy()
    table.loc[table["width"] == 640, "output"] /= 16
    found = row(table, "output", "width8")
    assert [found["least"], found["greatest"]] == pytest.approx([-1.5, -1.5])


@pytest.mark.parametrize(
    ("column", "words", "rate", "miss"),
    [
        ("output", r"output}}$ grows", 1.2, "lower, in NK's favour"),
        ("output", r"output}}$ grows", 2.0, "higher, against NK"),
        ("spectral_product", "product term grows", 1.2, "lower, against NK"),
        ("spectral_product", "product term grows", 2.15, ""),
    ],
)
def test_a_miss_says_on_which_side_it_falls(column, words, rate, miss):
    table = as_the_paper_says()["depth"]
    assert row(table.assign(**{column: rate ** table["depth"]}), words)["miss"] == miss


def test_an_infinite_term_counts_in_an_inequality_and_gives_no_rate():
    table = as_the_paper_says()["depth"].assign(preact=np.inf, nk=np.inf)
    assert row(table, "bottleneck")["verdict"] == "reproduced"
    assert row(table, "NK's curve grows")["verdict"] == "not tested"


def test_the_stored_tables_test_their_claims():
    card = scorecard({name: stored_table(name) for name in SWEEPS})
    assert len(card) == len(CLAIMS)
    assert "not tested" not in set(card["verdict"])
    # The scorecard's page opens with these two findings.
    central = card[card["claim"].str.contains("bottleneck|faster than NK's 5% curve")]
    assert list(central["verdict"]) == ["reproduced"] * 2
    assert set(card["kind"]) == {kind for kinds in PANELS.values() for kind in kinds}


def test_the_unstated_choices_quote_the_profiles():
    chosen = " ".join(choice for _, choice in UNSTATED)
    assert f"Stop after {SWEEPS['depth'].paper['epochs']:,} epochs" in chosen


def test_the_scorecard_needs_no_torch():
    code = "import sys, noisebounds.scorecard.claims; sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("name", ["propagation", "wide", "width8", "width14"])
def test_paper_scale_reaches_the_papers_width(name):
    assert stored_table(name)["width"].max() == 1280
