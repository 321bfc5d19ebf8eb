import numpy as np
import pytest
from scipy import stats

from noisebounds.experiments.tails import SIMULATED, spectral_norms, tail_table, tails_hold


@pytest.mark.slow
@pytest.mark.parametrize("shape", [(1, 1), (1, 5), (2, 2), (9, 3), (6, 6)])
def test_the_short_cut_has_the_law_of_dense_matrices(shape):
    rng = np.random.default_rng(0)
    dense = np.linalg.norm(rng.normal(size=(4000, *shape)), 2, axis=(1, 2))
    assert stats.ks_2samp(spectral_norms(*shape, 4000, rng), dense).pvalue > 1e-4


def test_the_exact_tail_holds_and_half_of_it_does_not():
    draws, t = np.random.default_rng(0).normal(size=10_000), np.linspace(0, 4, 20)
    assert tails_hold(draws, t, stats.norm.sf(t))
    assert not tails_hold(draws, t, stats.norm.sf(t), stats.norm.sf(t) / 2)


def test_the_simulated_curve_stops_where_the_draws_do():
    table = tail_table(np.array([1.0, 2, 3, 4]), np.array([0, 2, 4]), {"bound": np.ones(3)})
    curves = table.groupby("curve")["chance"].agg(list)
    assert curves.to_dict() == {SIMULATED: [1, 0.5], "bound": [1, 1, 1]}
