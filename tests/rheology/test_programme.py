import numpy as np
import pytest

from fraccore.rheology.experiments.programme import broken_line, corners_of, felt

T = np.linspace(0, 10, 1000)
SHAPES = {
    "steps": 1.0 * (T > 3) - 0.5 * (T > 6),
    "short ramps": np.interp(T, [0, 3, 3.03, 6, 6.05, 10], [0, 0, 1, 1, 0.3, 0.3]),
    "triangles": abs(T % 2 - 1),
    "saw": T % 2,
    "sine": np.sin(T),
}


@pytest.mark.parametrize("noise", [0.1, 0.01])
@pytest.mark.parametrize("shape", SHAPES)
def test_the_programme_is_nearer_to_the_truth_than_the_readings(shape, noise):
    values = SHAPES[shape] + noise * np.random.default_rng(0).standard_normal(len(T))
    errors = (broken_line(T, values, corners_of(T, values, noise, SHAPES[shape])) - SHAPES[shape]) / noise
    assert errors.std() < 0.6 and np.abs(errors).max() < 6


@pytest.mark.parametrize("seed", range(4))
def test_a_long_record_gets_no_more_corners_than_its_programme_needs(seed):
    t = np.linspace(0, 20, 100_001)
    knots = [0, 1, 5, 6, 10, 10.5, 14, 17, 20]
    programme = np.interp(t, knots, [0, 0.05, 0.05, 0, 0, 0.03, 0.03, -0.02, -0.02])
    noise = 2.4e-4
    values = programme + noise * np.random.default_rng(seed).standard_normal(len(t))
    assert len(corners_of(t, values, noise, programme)) < 10 * len(knots)


def test_roughness_that_the_response_follows_is_no_noise():
    rough, other = np.random.default_rng(0).standard_normal((2, len(T)))
    assert felt(rough, 3 * rough + other) and felt(rough, np.cumsum(rough))
    assert not felt(rough, other) and not felt(rough, -rough)
