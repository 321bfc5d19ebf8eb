from itertools import combinations

import numpy as np
import pytest
import torch

from noisebounds.inputs import overlap
from noisebounds.inputs.fingerprints import fingerprints
from noisebounds.inputs.reading import read_examples, read_inputs
from noisebounds.inputs.repeats import apart_from

RNG = np.random.default_rng(0)
SEEN, OTHER = RNG.normal(size=(1000, 6)), RNG.normal(size=(400, 6))
SHUFFLE = RNG.permutation(1000)


def check(x, seen=SEEN):
    apart_from(read_examples(x, None, names=("new", None)), read_inputs(seen, "old"))


@pytest.mark.parametrize(
    "copy",
    [
        SEEN,
        SEEN[SHUFFLE],
        SEEN[SHUFFLE[:8]],
        np.concatenate([OTHER, SEEN[SHUFFLE[:20]]]),
        np.concatenate([OTHER, SEEN, OTHER + 1]),
        SEEN[RNG.integers(1000, size=300)],
        np.asfortranarray(SEEN[::-3]).reshape(-1, 2, 3),
        SEEN[SHUFFLE].astype(np.float32),
        SEEN[SHUFFLE].astype(np.float16),
        torch.tensor(SEEN[SHUFFLE]).bfloat16(),
    ],
)
def test_copies_are_refused(copy):
    with pytest.raises(ValueError, match=r"new overlaps old: .* rows are copies"):
        check(copy)


def test_a_tiny_sample_is_not_its_own_test_set():
    with pytest.raises(ValueError, match="8 of its 8 rows"):
        check(SEEN[:8][::-1], SEEN[:8])


@pytest.mark.parametrize(
    ("bits", "rows"), [(1, slice(None)), (2, slice(700, 800)), (4, SHUFFLE), (10, SHUFFLE[:200])]
)
def test_copies_of_discrete_data_are_refused(bits, rows):
    seen = np.random.default_rng(bits).random((1000, bits)) < 0.5
    with pytest.raises(ValueError, match="overlaps"):
        check(seen[rows].astype(np.float32), seen)


@pytest.mark.slow
@pytest.mark.parametrize("sizes", [(20, 20), (30, 2000), (500, 500), (2000, 300)])
@pytest.mark.parametrize("values", [1, 2, 30, 1000, 100_000])
def test_chance_duplicates_pass(sizes, values):
    rng = np.random.default_rng(values)
    for power in [1, 4] * 10:  # even and skewed frequencies
        x, seen = (np.floor(values * rng.random((size, 1)) ** power) for size in sizes)
        check(x, seen)


@pytest.mark.parametrize("scale", [1e-40, 1e-6, 1e6, 1e300])
def test_values_beyond_a_precision_pass_when_fresh(scale):
    check(scale * OTHER, scale * SEEN)


@pytest.mark.parametrize("size", [3, 7])
@pytest.mark.parametrize("groups", [[2] * 7, [1, 1, 2, 2, 3, 5], [1] * 8 + [2] * 3])
def test_the_chances_are_at_least_those_found_by_dealing_every_way(groups, size):
    rows = np.repeat(np.arange(len(groups)), groups)
    deals = np.array(
        [np.bincount(hand, minlength=len(groups)) for hand in combinations(rows, size)]
    )
    rests = np.array(groups) - deals
    in_both, subset = np.count_nonzero(deals * rests, axis=1), (deals <= rests).all(axis=1)
    for index in np.unique(in_both, return_index=True)[1]:
        exact = np.mean(in_both >= in_both[index])
        assert np.exp(overlap._log_chance_of_sharing(deals[index], rests[index])) >= exact
    assert np.exp(overlap._log_chance_of_subset(deals[0], rests[0])) >= subset.mean()


def test_rows_of_another_size_are_refused():
    with pytest.raises(ValueError, match=r"\(400, 5\).*\(1000, 6\)"):
        check(OTHER[:, :5])


def test_fingerprints_tell_apart_rows_that_differ_only_in_signs():
    signs = 1.0 - 2 * (np.arange(2**16)[:, None] >> np.arange(16) & 1)
    assert [len(np.unique(column)) for column in fingerprints(signs).T] == [2**16] * 5
    assert np.array_equal(fingerprints(0 * signs), fingerprints(np.zeros_like(signs)))


def test_fingerprints_round_as_torch_does():
    x = (RNG.normal(size=(500, 7)) * 10 ** RNG.uniform(-10, 10, (500, 7))).astype(np.float32)
    x[:100] = (x[:100].view(np.uint32) & 0xFFFF0000 | 0x8000).view(np.float32)  # ties
    for kind, dtype in enumerate([torch.float32, torch.float16, torch.bfloat16]):
        rounded = torch.tensor(x).to(dtype).float().numpy()
        assert np.array_equal(fingerprints(x)[:, kind], fingerprints(rounded)[:, kind])
