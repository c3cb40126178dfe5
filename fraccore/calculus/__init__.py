"""Fractional calculus. Every function is differentiable in its orders, and works under `jit` and `vmap`."""

from fraccore.calculus.exponentials import exponential_sum
from fraccore.calculus.laplace import invert_laplace, talbot_contour
from fraccore.calculus.memory import caputo_derivative, caputo_matrix, fractional_integral, integration_matrix
from fraccore.calculus.mittag_leffler import mittag_leffler
from fraccore.calculus.space import fourier_symbol, space_derivative
from fraccore.calculus.special import reciprocal_gamma

__all__ = [
    "caputo_derivative",
    "caputo_matrix",
    "exponential_sum",
    "fourier_symbol",
    "fractional_integral",
    "integration_matrix",
    "invert_laplace",
    "mittag_leffler",
    "reciprocal_gamma",
    "space_derivative",
    "talbot_contour",
]
