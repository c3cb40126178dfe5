import numpy as np
import pytest
from scipy import fft, signal, stats

from fraccore.fitting.intervals import cosine_transform, scatter, student_factor


@pytest.mark.parametrize("freedom", [1, 2, 3, 5, 20, 1000])
def test_student_factor(freedom):
    assert student_factor(freedom) == pytest.approx(stats.t.ppf(0.975, freedom), rel=0.001)


def test_cosine_transform():
    series = np.random.default_rng(0).standard_normal((37, 2))
    np.testing.assert_allclose(cosine_transform(series), fft.dct(series, axis=0, norm="ortho"), atol=1e-12)


@pytest.mark.parametrize("correlation", [0, 0.9])
def test_the_variance_is_that_which_moves_a_mean(correlation):
    draws = signal.lfilter([1], [1, -correlation], np.random.default_rng(0).standard_normal((40, 2000)))
    found = [scatter(draw - draw.mean(), np.full((2000, 1), 2000**-0.5)).variance for draw in draws]
    assert np.mean(found) == pytest.approx(1 / (1 - correlation) ** 2, rel=0.25)
