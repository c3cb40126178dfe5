import jax
import mpmath
import numpy as np
import pytest
from scipy.special import gamma

from fraccore.calculus import (
    caputo_derivative,
    caputo_matrix,
    exponential_sum,
    fractional_integral,
    integration_matrix,
    invert_laplace,
    reciprocal_gamma,
)


def of_power(t, power, order):
    return gamma(power + 1) / gamma(power + 1 - order) * t ** (power - order)


@pytest.mark.parametrize(("order", "expected"), [(0.3, 1.7), (0.7, 1.3), (1, 1), (1.4, 1.6), (1.8, 1.2), (2, 1)])
def test_caputo_order_of_convergence(order, expected, grid, convergence_order):
    def error(size):
        t = grid(size)
        return np.abs(caputo_derivative(2 + t**4, t, order) - of_power(t, 4, order)).max()

    assert convergence_order(error) == pytest.approx(expected, abs=0.15)


@pytest.mark.parametrize("order", [0.6, 1, 1.7])
def test_integral_is_second_order(order, grid, convergence_order):
    def error(size):
        t = grid(size)
        return np.abs(
            fractional_integral(2 + t**3, t, order) - 2 * of_power(t, 0, -order) - of_power(t, 3, -order)
        ).max()

    assert convergence_order(error) == pytest.approx(2, abs=0.1)


def test_whole_orders(grid):
    t = grid(64)
    f = np.cos(3 * t)
    np.testing.assert_allclose(caputo_derivative(f, t, 0.0), f - f[0], atol=1e-13)
    np.testing.assert_allclose(caputo_derivative(f, t, 1.0)[1:], np.diff(f) / np.diff(t), atol=1e-12)
    np.testing.assert_allclose(fractional_integral(f, t, 0.0), f, atol=1e-13)
    assert np.isnan(caputo_derivative(f, t, 2.5)).all()


def test_matrices_and_columns_agree(grid):
    t = 5 + grid(20)
    f = np.random.default_rng(0).standard_normal((21, 3))
    np.testing.assert_allclose(caputo_matrix(t, 0.4) @ f, caputo_derivative(f, t, 0.4), atol=1e-11)
    np.testing.assert_allclose(integration_matrix(t, 1.3) @ f, fractional_integral(f, t, 1.3), atol=1e-11)


def test_a_step_may_stand_for_the_times_and_a_million_points_fit_in_memory():
    t = np.linspace(0, 1, 1_000_001)
    assert caputo_derivative(t**2, 1e-6, 0.5)[-1] == pytest.approx(of_power(1, 2, 0.5), rel=1e-8)


def test_gradient_in_the_order_under_vmap(grid):
    t, orders = grid(256), np.array([0.2, 0.6, 1.3])
    gradient = jax.vmap(jax.grad(lambda order: caputo_derivative(t**3, t, order)[-1]))(orders)
    expected = [float(mpmath.diff(lambda a: 6 / mpmath.gamma(4 - a), order)) for order in orders]
    np.testing.assert_allclose(gradient, expected, rtol=5e-3)


def test_laplace_inversion_and_its_gradient():
    t = np.geomspace(1e-4, 1e4, 30)
    np.testing.assert_allclose(invert_laplace(lambda s: 1 / (s + 1), t), np.exp(-t), atol=1e-12)
    np.testing.assert_allclose(invert_laplace(lambda s: s**-1.7, t), t**0.7 / gamma(1.7), rtol=1e-11)
    slope = jax.grad(lambda a: invert_laplace(lambda s: s**-a, 2.0))(0.6)
    assert slope == pytest.approx(float(mpmath.diff(lambda a: 2 ** (a - 1) / mpmath.gamma(a), 0.6)), rel=1e-10)


@pytest.mark.parametrize("order", [0.05, 0.5, 0.95, 1.0])
def test_exponential_sum(order):
    rates, weights = exponential_sum(order, 1e-4, 10.0)
    t = np.geomspace(1e-4, 10, 200)
    np.testing.assert_allclose(np.exp(-np.outer(t, rates)) @ weights, t ** (order - 1) / gamma(order), rtol=1e-5)


@pytest.mark.parametrize("x", [-2.0, -0.5, 0.0, 3.2])
def test_reciprocal_gamma_has_a_gradient_at_its_zeros(x):
    value, slope = jax.value_and_grad(reciprocal_gamma)(x)
    np.testing.assert_allclose(
        [value, slope], [float(mpmath.rgamma(x)), float(mpmath.diff(mpmath.rgamma, x))], atol=1e-12
    )
