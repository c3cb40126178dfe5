import numpy as np
import pytest

from fraccore.inference.noise import fit_floor_ratio


def test_a_stack_too_large_for_the_cache_gives_each_series_its_own_floor():
    rng = np.random.default_rng(0)
    signal = np.tile(np.geomspace(1e-3, 1e3, 300), (40, 1))
    floor_ratios = np.resize([0.1, 10.0, 1.0], 40)
    samples = 0.02 * np.hypot(signal, floor_ratios[:, None]) * rng.standard_normal(signal.shape)
    found, shares = fit_floor_ratio(samples, signal, np.zeros(40))
    assert np.abs(np.log(found / floor_ratios)).max() < np.log(2)
    assert shares == pytest.approx(0.02, rel=0.5)
