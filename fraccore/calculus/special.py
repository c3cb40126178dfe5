"""Elementary functions whose gradients stay finite where the obvious formulas give NaN."""

import jax.numpy as jnp
from jax.scipy.special import gammaln
from jaxtyping import Array, ArrayLike


def reciprocal_gamma(x: ArrayLike) -> Array:
    """1 / Γ(x) for any real x, smooth through its zeros at 0, -1, -2, ..."""
    x = jnp.asarray(x, float)
    reflect = x < 0.5
    log_gamma = gammaln(jnp.where(reflect, 1 - x, x))
    return jnp.where(reflect, jnp.sin(jnp.pi * x) / jnp.pi, 1) * jnp.exp(jnp.where(reflect, log_gamma, -log_gamma))


def positive_power(x: ArrayLike, power: ArrayLike) -> Array:
    """x ** power where x > 0, and 0 elsewhere."""
    positive = jnp.asarray(x) > 0
    return jnp.where(positive, jnp.exp(power * jnp.log(jnp.where(positive, x, 1.0))), 0.0)
