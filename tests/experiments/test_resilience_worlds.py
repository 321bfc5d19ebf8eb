import numpy as np
import pytest

from noisebounds.experiments.resilience_worlds import Arcs, arcs_certificates, mirror_network


@pytest.mark.parametrize("spread", [0.5, 1.2, 6.0])
@pytest.mark.parametrize("w", [(1.0, 0.0), (0.3, -2.0), (-1.0, 0.1), (-1.0, -0.1)])
def test_the_exact_risk_is_the_mirror_networks_error_rate(spread, w):
    world, w = Arcs(spread), np.array(w)
    x, y = world.sample(100_000, np.random.default_rng(0))
    error = np.mean(mirror_network(w).logits(x).argmax(1).numpy() != (y > 0))
    assert error == pytest.approx(world.risk(w), abs=5 * np.sqrt(error * (1 - error) / len(y)))


@pytest.mark.slow
def test_from_a_prior_at_zero_only_the_trimmed_bound_is_below_one():
    whole, trimmed = arcs_certificates(0.5, [300_000], [0.0, 0.05], delta=0.05, seed=0).itertuples()
    assert trimmed.risk < trimmed.bound < 0.9
    assert whole.bound == 1
