import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from noisebounds.experiments.coverage import SpikeDistribution
from noisebounds.inputs.reading import read_inputs, read_sample
from noisebounds.inputs.repeats import apart_from


def read(x, **options):
    return read_sample(x, None, names=("x", None), **options)


def one_hot(rng, m, levels):
    return np.hstack([np.eye(k)[rng.integers(k, size=m)] for k in levels])


DISCRETE = {
    "bits": lambda rng, m: rng.integers(2, size=(m, 8)),
    "a constant": lambda rng, m: np.ones((m, 3)),
    "ages": lambda rng, m: rng.integers(18, 90, size=(m, 1)),
    "rounded": lambda rng, m: rng.normal(size=(m, 2)).round(1),
    "scaled levels": lambda rng, m: rng.integers(5, size=(m, 3)) * [0.37, 1.91, 113.3] + 0.1,
    "one-hot": lambda rng, m: one_hot(rng, m, [3, 3, 2, 2, 3, 4]),
    "a survey": lambda rng, m: (
        (rng.normal(size=(m, 1)) + rng.normal(size=(m, 4))).round().clip(-2, 2)
    ),
    "spikes": lambda rng, m: SpikeDistribution(300, 0.5).sample(m, rng)[0],
    "sparse": lambda rng, m: sparse.csr_array(one_hot(rng, m, [20, 5])),
    "text": lambda rng, m: pd.DataFrame(rng.choice(list("abcd"), size=(m, 3))),
}
FINE = {
    "one column": lambda rng, m: rng.normal(size=(m, 1)),
    "columns": lambda rng, m: rng.normal(size=(m, 50)),
    "prices": lambda rng, m: rng.integers(10**7, size=(m, 1)),
    "many bits": lambda rng, m: rng.integers(2, size=(m, 30)),
    "pixels": lambda rng, m: rng.integers(256, size=(m, 8, 8), dtype=np.uint8),
    "mixed": lambda rng, m: np.c_[rng.integers(2, size=(m, 3)), rng.normal(size=m)],
    "timestamps": lambda rng, m: 1.7e9 + rng.normal(size=(m, 2)),
    "mostly zero": lambda rng, m: one_hot(rng, m, [100, 100]) * rng.random((m, 200)),
    "sparse": lambda rng, m: sparse.csr_array(one_hot(rng, m, [50] * 6)),
    "documents": lambda rng, m: np.array([f"note {n}" for n in rng.integers(10**9, size=m)]),
}


CONTINUOUS = {
    "a line": lambda rng, m: rng.normal(size=(m, 1)),
    "a square": lambda rng, m: rng.random((m, 2)),
    "a plane": lambda rng, m: rng.normal(size=(m, 2)),
    "a thousand": lambda rng, m: rng.normal(size=(m, 1000)),
    "a plane in many": lambda rng, m: (
        rng.normal(size=(m, 2)) @ np.sin(np.arange(600)).reshape(2, -1)
    ),
    "a circle": lambda rng, m: np.sin(rng.normal(size=(m, 1)) + np.array([0, np.pi / 2])),
    "heavy tails": lambda rng, m: rng.standard_cauchy((m, 20)),
    "unlike units": lambda rng, m: rng.normal(size=(m, 4)) * [1e4, 1, 1e-3, 10],
    "clusters": lambda rng, m: rng.normal(size=(m, 50)) + 20 * np.eye(50)[rng.integers(5, size=m)],
    "with one-hot codes": lambda rng, m: np.c_[one_hot(rng, m, [30, 20]), rng.normal(size=(m, 3))],
    "with prices and flags": lambda rng, m: np.c_[
        rng.integers(10**7, size=m), rng.integers(2, size=(m, 4))
    ],
    "with categories": lambda rng, m: np.c_[rng.integers(2, size=(m, 8)), rng.normal(size=(m, 2))],
}


def size(sample):
    return sample.readings[-1].size


@pytest.mark.slow
@pytest.mark.parametrize("m", [100, 600, 3000])
@pytest.mark.parametrize("kind", CONTINUOUS)
def test_honest_continuous_data_lose_next_to_nothing(kind, m):
    for seed in range(3 if m < 1000 else 1):
        x, seen = np.split(CONTINUOUS[kind](np.random.default_rng(seed), 2 * m), 2)
        assert size(apart_from(read(x), read_inputs(seen))) >= 0.98 * m


@pytest.mark.parametrize("m", [30, 400, 3000])
@pytest.mark.parametrize("kind", DISCRETE)
def test_discrete_data_are_never_refused_and_count_on_the_callers_word(kind, m):
    rng = np.random.default_rng(0)
    x, seen = DISCRETE[kind](rng, m), read_inputs(DISCRETE[kind](rng, m))
    assert size(apart_from(read(x), seen)) <= size(apart_from(read(x, repeats="chance"), seen)) == m


@pytest.mark.parametrize(("distinct", "m"), [(40, 4000), (500, 500), (2000, 300)])
@pytest.mark.parametrize("kind", FINE)
def test_resampled_rows_count_once(kind, distinct, m):
    rng = np.random.default_rng(0)
    x, picks = FINE[kind](rng, distinct), rng.integers(distinct, size=m)
    assert size(read(x)) == distinct
    for options in {}, {"repeats": "copies"}, {"groups": picks}, {"groups": range(m)}:
        assert size(read(x[picks], **options)) == len(set(picks))


@pytest.mark.parametrize("kind", FINE)
def test_duplicated_then_split_leaves_only_the_unseen_rows(kind):
    rng = np.random.default_rng(0)
    picks = rng.permutation(np.repeat(np.arange(1000), 2))
    x, test, train = FINE[kind](rng, 1000), np.unique(picks[:400]), picks[400:]
    kept = apart_from(read(x[test], repeats="copies"), read_inputs(x[train]))
    assert size(kept) == len(set(test) - set(train))


def test_a_few_repeats_cost_only_themselves():
    x, seen = np.random.default_rng(0).normal(size=(2, 500, 4))
    x[:3], x[3:5] = x[-3:], seen[:2]
    sample = apart_from(read(x), read_inputs(seen, "seen"))
    assert [reading.size for reading in sample.readings] == [500, 495, 495]
    assert sample.findings == {"repeated rows": 3, "overlap with seen": 2}


@pytest.mark.parametrize("columns", [4, 30, 1000])
@pytest.mark.parametrize("copies", [2, 5, 20])
def test_jittered_copies_count_no_more_than_their_sources(columns, copies):
    rng = np.random.default_rng(0)
    x = np.repeat(rng.normal(size=(150, columns)), copies, axis=0)
    assert size(read(rng.permutation(x + 0.01 * rng.normal(size=x.shape)))) <= 150


@pytest.mark.parametrize(
    "change",
    [
        lambda x: 255 * x,
        lambda x: x / 255,
        lambda x: x * [1, 100],
        lambda x: x[:, ::-1],
        lambda x: x + 5,
    ],
)
def test_other_units_are_refused_with_both_ranges(change):
    x, seen = np.random.default_rng(0).random((2, 200, 2)) * [1, 30]
    with pytest.raises(ValueError, match=r"scales: feature \d runs from .* to .* in x, and from"):
        apart_from(read(change(x)), read_inputs(seen))


@pytest.mark.slow
@pytest.mark.parametrize("sizes", [(8, 8), (8, 2000), (300, 20)])
def test_heavy_tails_are_not_other_units(sizes):
    rng = np.random.default_rng(0)
    for _ in range(50):
        x, seen = (rng.standard_cauchy((m, 100)) ** 3 * (rng.random((m, 100)) < 0.3) for m in sizes)
        assert size(apart_from(read(x), read_inputs(seen))) > 0
