import jax
import mpmath
import numpy as np
import pytest
from scipy.special import erfcx

from fraccore import mittag_leffler


def reference(x, a, b):
    """The defining series with enough digits to survive its cancellation, or the expansion for large x."""
    x, a, b = map(mpmath.mpf, (x, a, b))
    radius = x ** (1 / a)
    with mpmath.workdps(50 + (int(radius / 2) if radius < 60 else 0)):
        total = mpmath.mpf(0)
        if radius < 60:
            for k in range(100_000):
                term = (-x) ** k * mpmath.rgamma(a * k + b)
                total += term
                if a * k > radius + 2 and abs(term) < 1e-32:
                    return total
        total = -sum((-x) ** -k * mpmath.rgamma(b - a * k) for k in range(1, min(int(50 / a), 600)))
        if a > 1:
            pole = x ** (1 / a) * mpmath.expjpi(1 / a)
            total += 2 / a * (pole ** (1 - b) * mpmath.exp(pole)).real
        return total


def assert_accurate(x, a, b):
    expected = np.array([float(reference(*point)) for point in zip(x, a, b, strict=True)])
    np.testing.assert_allclose(mittag_leffler(-x, a, b), expected, rtol=1e-10, atol=1e-12)


def test_matches_mpmath_across_the_domain():
    rng = np.random.default_rng(0)
    assert_accurate(10 ** rng.uniform(-4, 6, 400), rng.uniform(0.05, 2, 400), rng.uniform(0.01, 3, 400))


def test_matches_mpmath_at_the_edges_of_the_domain():
    axes = [0, 1e-9, 0.5, 1.3, 7, 30, 1e3, 1e7], [0.02, 0.5, 1 - 1e-9, 1, 1 + 1e-9, 1.01, 1.99, 2], [1e-3, 1, 2, 3]
    assert_accurate(*(axis.ravel() for axis in np.meshgrid(*axes)))


def test_stays_accurate_where_the_poles_cross_the_contour():
    rng = np.random.default_rng(1)
    a = rng.uniform(1, 2, 400)
    assert_accurate(rng.uniform(5, 20, 400) ** a, a, rng.uniform(0.01, 3, 400))


@pytest.mark.parametrize(
    ("a", "b", "closed_form"),
    [
        (1, 1, lambda x: np.exp(-x)),
        (0.5, 1, erfcx),
        (2, 1, lambda x: np.cos(x**0.5)),
        (1, 2, lambda x: -np.expm1(-x) / x),
    ],
)
def test_closed_forms(a, b, closed_form):
    x = np.geomspace(1e-6, 1e6, 5000)
    np.testing.assert_allclose(mittag_leffler(-x, a, b), closed_form(x), rtol=1e-10, atol=1e-12)


def test_gradients_match_mpmath_under_jit_and_vmap():
    points = np.array([(x, a, b) for x in (0, 0.3, 4, 25) for a, b in ((0.8, 1), (1, 1), (1.4, 0.5), (2, 3))])
    gradient = jax.jit(jax.vmap(jax.grad(lambda p: mittag_leffler(-p[0], p[1], p[2]))))(points)
    with mpmath.workdps(50):
        step = mpmath.mpf("1e-14")
        expected = [
            [float((reference(*(p + step * unit)) - reference(*p)) / step) for unit in np.eye(3)] for p in points
        ]
    np.testing.assert_allclose(gradient, expected, rtol=1e-8, atol=1e-10)


def test_is_nan_outside_its_domain_and_zero_at_infinity():
    z, a = np.array([1, -1, -1, np.nan, -np.inf]), np.array([0.5, 0, 2.5, 0.5, 0.5])
    np.testing.assert_allclose(mittag_leffler(z, a), [np.nan] * 4 + [0], atol=1e-12)
