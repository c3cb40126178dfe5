"""Inverse Laplace transforms on a fixed contour."""

from collections.abc import Callable

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Complex, Float


def talbot_contour(
    nodes: int = 14, offset: float = 0.5
) -> tuple[Complex[np.ndarray, " nodes"], Complex[np.ndarray, " nodes"]]:
    """Points z and weights w such that f(t) = Im Σ w F(z / t) / t, for the transform F of a real f.

    The contour is the cotangent one of Trefethen, Weideman and Schmelzer, whose error falls by a factor
    of 15 a node. Only its upper half is needed. The first node lies `offset` spacings off the real axis.
    """
    level, slope, pitch, height = -0.6122, 0.5017, 0.6407, 0.2645
    angle = np.pi * (np.arange(nodes) + offset) / nodes + 1e-30  # The formulas are 0 / 0 on the axis itself.
    turn = pitch * angle
    z = 2 * nodes * (level + slope * angle / np.tan(turn) + 1j * height * angle)
    tangent = slope * (np.sin(2 * turn) / 2 - turn) / np.sin(turn) ** 2 + 1j * height
    shares = np.minimum(np.arange(nodes) + offset + 0.5, 1)  # A node on the axis belongs to both halves.
    return z, 2 * shares * np.exp(z) * tangent


def invert_laplace(
    transform: Callable[[Complex[Array, "*times nodes"]], Complex[Array, "*times nodes"]],
    t: Float[ArrayLike, "*times"],
    nodes: int = 14,
) -> Float[Array, "*times"]:
    """The real function whose Laplace transform is `transform`, at times t > 0.

    The singularities of `transform` must lie on the negative real axis, as those of any springpot network
    do. The error is about 1e-13 of the function's size at earlier times, so it hides an exponential tail.
    """
    z, weights = talbot_contour(nodes)
    t = jnp.asarray(t, float)
    along = (1,) * t.ndim + (nodes,)
    return (weights.reshape(along) * transform(z.reshape(along) / (t[..., None] + 0j))).imag.sum(-1) / t
