"""The forward problem: D_t^α c = div(D(c) grad c) + f(c) + source."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float

from fraccore.calculus.stepping import Mesh, march
from fraccore.diffusion.grid import Grid

Pointwise = Callable[[Array], Array]


def evolve(
    grid: Grid,
    mesh: Mesh,
    alpha: ArrayLike,
    potential: Pointwise,
    reaction: Pointwise | None,
    start: Float[Array, "*modes"],
    forcing: Float[Array, "steps *modes"],
    least_damping: ArrayLike = 0.0,
) -> Float[Array, "steps+1 *modes"]:
    """The modes of c at each time of `mesh`. `potential` is Φ = ∫ D dc, so that div(D grad c) is its Laplacian.

    Each step is one Newton correction in which D and -f' are replaced by their largest values. That makes the
    implicit system diagonal, keeps the second order, and is stable for any step.
    """

    def correct(guess: Array, derivative: Array, lead: Array, forced: Array) -> Array:
        c = grid.to_cells(guess)
        rate = forced - grid.rates * grid.to_modes(potential(c))
        damping = grid.rates * jnp.maximum(_slope(potential, c).max(), least_damping)
        if reaction is not None:
            rate += grid.to_modes(reaction(c))
            damping += jnp.maximum(-_slope(reaction, c).min(), 0)
        # The damping moves the solution only within the scheme's own error, so gradients skip it.
        return (rate - derivative) / (lead + jax.lax.stop_gradient(damping))

    return march(correct, start, alpha, mesh, forcing)


def _slope(function: Pointwise, c: Array) -> Array:
    return jax.jvp(function, (c,), (jnp.ones_like(c),))[1]
