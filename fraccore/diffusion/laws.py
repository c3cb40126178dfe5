"""The material's laws: a positive diffusivity of free shape, and the reactions."""

from collections.abc import Callable
from types import ModuleType
from typing import Any

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float
from numpy.polynomial.legendre import legvander

REACTIONS = ("none", "linear", "logistic")
DEGREE = 10
NODES = np.linspace(-0.05, 1.05, 221)  # where D is tabulated, as fractions of the span of the data
_SOFTNESS = 0.03  # D is a polynomial above this fraction of its mean, and the exponential of one below


def shape_basis(fractions: np.ndarray) -> Float[np.ndarray, "fractions degree"]:
    """The Legendre polynomials of degree one and up over the table."""
    return legvander(np.interp(fractions, NODES[[0, -1]], [-1, 1]), DEGREE)[:, 1:]


def positive(xp: ModuleType, value: Any) -> Any:
    """`value` where it is well above zero, and a small positive number elsewhere. `xp` is NumPy or its JAX twin."""
    return _SOFTNESS * xp.logaddexp(value / _SOFTNESS, 0)


def diffusivity(xp: ModuleType, log_scale: Any, shape: Any, fractions: np.ndarray) -> Any:
    """D at the given fractions of the span."""
    return xp.exp(log_scale) * positive(xp, 1 + shape_basis(fractions) @ shape)


def potential(table: Float[Array, " nodes"], span: Float[ArrayLike, " 2"], c: Array) -> Array:
    """∫ D dc, for a D that is linear between the `NODES` of `table` and constant beyond them."""
    low, high = jnp.asarray(span)
    first, spacing = float(NODES[0]), float(NODES[1] - NODES[0])
    position = ((c - low) / (high - low) - first) / spacing
    inside = jnp.clip(position, 0, len(NODES) - 1)
    index = jnp.minimum(inside.astype(jnp.int32), len(NODES) - 2)
    rises, part = jnp.diff(table), inside - index
    pieces = jnp.stack([jnp.cumsum(table[:-1] + rises / 2) - table[:-1] - rises / 2, table[:-1], rises])
    below, value, rise = (row.at[index].get(mode="promise_in_bounds", wrap_negative_indices=False) for row in pieces)
    area = below + part * (value + rise * part / 2) + (position - inside) * (value + rise * part)
    return area * spacing * (high - low)


def reaction(kind: str, rate: ArrayLike, level: ArrayLike, supply: ArrayLike = 0.0) -> Callable[[Array], Array] | None:
    """rate (level - c) + supply if linear, and rate c (1 - level c) if logistic, whose capacity is 1 / level."""
    # Noise can push c below zero, from where the logistic law would run away but for the absolute value.
    return {
        "none": None,
        "linear": lambda c: rate * (level - c) + supply,
        "logistic": lambda c: rate * c * (1 - level * abs(c)),
    }[kind]
