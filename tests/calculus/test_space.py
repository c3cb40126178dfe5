import jax
import numpy as np
import pytest
from scipy.special import dawsn, gamma, rgamma

from fraccore import space_derivative


def left_of_polynomial(x, order):
    """Of 1 + x + x^5."""
    return sum(gamma(p + 1) * rgamma(p + 1 - order) * x ** (p - order) for p in (0, 1, 5))


@pytest.mark.parametrize("order", [0.5, 1.3, 1.8])
@pytest.mark.parametrize("operator", ["left", "right"])
def test_one_sided_order_of_convergence(operator, order, grid, convergence_order):
    def error(size):
        x = grid(size)
        reach = x if operator == "left" else 1 - x
        inside = (x > 0.2) & (x < 0.8)
        found = space_derivative(1 + reach + reach**5, x, order, operator)
        return np.abs(found[inside] - left_of_polynomial(reach[inside], order)).max()

    assert convergence_order(error) == pytest.approx(4 - order, abs=0.25)


def test_riesz_order_of_convergence(convergence_order):
    def error(size):
        x = np.linspace(0, 1, size + 1)
        one_side = sum(c * gamma(p + 1) / gamma(p - 0.5) * 0.5 ** (p - 1.5) for c, p in ((1, 2), (-2, 3), (1, 4)))
        return abs(space_derivative(x**2 * (1 - x) ** 2, x, 1.5, "riesz")[size // 2] + one_side / np.cos(0.75 * np.pi))

    assert convergence_order(error) == pytest.approx(2.5, abs=0.1)


def test_bounded_riesz_passes_through_order_one():
    x = np.linspace(-8, 8, 257)
    expected = -2 / np.sqrt(np.pi) * (1 - 2 * x * dawsn(x))
    np.testing.assert_allclose(space_derivative(np.exp(-(x**2)), x, 1.0, "riesz")[1:-1], expected[1:-1], atol=1e-4)


def test_only_fractional_orders_are_singular_at_the_edge():
    x = np.linspace(0, 1, 65)
    np.testing.assert_allclose(space_derivative(1 + x + x**3, x, 1.0), 1 + 3 * x**2, atol=1e-10)
    np.testing.assert_allclose(space_derivative(1 + x + x**3, x, 2.0, "riesz"), 6 * x, atol=1e-9)
    assert np.flatnonzero(np.isnan(space_derivative(1 + x, x, 0.5))).tolist() == [0]


@pytest.mark.parametrize(("operator", "sign", "turn"), [("left", 1, 1), ("right", 1, -1), ("riesz", -1, 0)])
def test_periodic_derivatives_are_exact_on_waves(operator, sign, turn):
    x = np.arange(32) * 2 * np.pi / 32
    waves = np.stack([1 + np.sin(3 * x), np.sin(3 * x)])
    expected = sign * 3**1.4 * np.sin(3 * x + turn * 0.7 * np.pi)
    np.testing.assert_allclose(space_derivative(waves, x, 1.4, operator, periodic=True), [expected] * 2, atol=1e-12)


@pytest.mark.parametrize("periodic", [False, True])
def test_gradient_in_the_order_under_vmap(periodic):
    x, orders = np.arange(64) / 64, np.array([0.4, 1.6])

    def middle(order):
        return space_derivative(np.sin(2 * np.pi * x), x, order, "riesz", periodic)[20]

    differences = [(middle(order + 1e-6) - middle(order - 1e-6)) / 2e-6 for order in orders]
    np.testing.assert_allclose(jax.vmap(jax.grad(middle))(orders), differences, rtol=1e-6)
