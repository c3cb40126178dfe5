"""The public forward solver, in the caller's own units."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float

from fraccore.calculus.stepping import Mesh
from fraccore.data import FraccoreError
from fraccore.data.errors import require_choice
from fraccore.data.field import AXES
from fraccore.diffusion import laws
from fraccore.diffusion.grid import Axis, Grid
from fraccore.diffusion.solver import Pointwise, evolve
from fraccore.fitting.grids import along_axes

Boundary = str | ArrayLike | Callable[[Array], ArrayLike] | tuple[ArrayLike, ArrayLike]

_MOST_WIDENINGS = 8


def solve_diffusion(
    initial: Float[ArrayLike, "*cells"],
    t: Float[ArrayLike, " times"],
    space: Sequence[Float[ArrayLike, " _"]],
    *,
    alpha: ArrayLike,
    diffusivity: ArrayLike | Pointwise,
    reaction: Pointwise | None = None,
    source: Callable[[Array], ArrayLike] | tuple[ArrayLike, ArrayLike] | None = None,
    boundary: Boundary | Mapping[str, Boundary] = "closed",
    steps: int = 200,
) -> Float[Array, "times *cells"]:
    """Solve D_t^α c = div(D(c) grad c) + reaction(c) + source(t) from c = `initial` at time 0, for 0 < α <= 1.

    t: the times wanted, none negative. They need not be even, and do not set the steps.
    space: the rising coordinates of the cells along one to three axes. Walls lie half a spacing beyond the ends.
    diffusivity: a number, or a JAX function of c.
    source: a function of time, or a pair (times, values) to interpolate.
    boundary: "closed"; a fixed value; a function of time; or measured values as a pair (times, values).
        A mapping gives one for each of the walls "x-", "x+", "y-", ..., and leaves the others closed.
    steps: the error falls as their number squared, and the cost grows about in proportion. Any number is stable.

    It works under jit, vmap and grad in everything but `t`, `space` and `steps`.
    """
    times, axes = np.asarray(t, float), [np.asarray(x, float) for x in space]
    _validate(jnp.shape(initial), times, axes, alpha, steps)
    duration = times.max()
    mesh = Mesh(steps, max(times[times > 0].min() / duration, 1e-9))
    sides = _sides(boundary, len(axes))
    grid = Grid(tuple(Axis.through(x, ((axis, 0) in sides, (axis, 1) in sides)) for axis, x in enumerate(axes)))
    clock, shape = duration * mesh.times[1:], grid.shape
    walls = {
        (axis, end): _over_time(given, clock, shape[:axis] + shape[axis + 1 :]) for (axis, end), given in sides.items()
    }
    conductances = {(axis, end): 2 / np.diff(axes[axis])[-end] for axis, end in sides}
    forcing = None if source is None else _over_time(source, clock, shape)
    law = diffusivity if callable(diffusivity) else jnp.asarray(diffusivity, float)
    scalars = jnp.asarray(alpha, float), jnp.asarray(duration)
    states = _solve(grid, mesh, jnp.asarray(initial, float), *scalars, law, reaction, forcing, walls, conductances)
    return _sample(states, *mesh.stencils(times / duration))


@eqx.filter_jit
def _solve(
    grid: Grid,
    mesh: Mesh,
    initial: Array,
    alpha: Array,
    duration: Array,
    diffusivity: Array | Pointwise,
    reaction: Pointwise | None,
    source: Array | None,
    walls: dict[tuple[int, int], Array],
    conductances: dict[tuple[int, int], float],
) -> Array:
    unit = duration**alpha  # The mesh runs from 0 to 1.
    scaled = reaction and (lambda c: unit * reaction(c))
    known = jnp.concatenate([array.ravel() for array in (initial, *walls.values())])

    def attempt(ends: Array) -> Array:
        """The solution, with D tabulated between two concentrations."""
        low, high = jax.lax.stop_gradient(ends)
        span = jnp.stack([low, jnp.where(high > low, high, low + 1)])
        values = diffusivity(low + (high - low) * laws.NODES.clip(0, 1)) if callable(diffusivity) else diffusivity
        table = unit * jnp.broadcast_to(jnp.where(values > 0, values, 0), laws.NODES.shape)
        potential = functools.partial(laws.potential, table, span)
        forcing = jnp.zeros((len(mesh.times) - 1, *grid.shape)) if source is None else unit * grid.to_modes(source)
        for side, value in walls.items():
            forcing += _inflow(grid, *side, conductances[side] * potential(value))
        damping = table.max() if walls else 0.0  # A wall can bring in a D that no cell has yet.
        return grid.to_cells(evolve(grid, mesh, alpha, potential, scaled, grid.to_modes(initial), forcing, damping))

    ends = jnp.stack([known.min(), known.max()])
    # Only a reaction or a source can take c out of its first range.
    return attempt(_range(attempt, ends) if callable(diffusivity) and (reaction or source is not None) else ends)


def _range(attempt: Callable[[Array], Array], ends: Float[Array, " 2"]) -> Float[Array, " 2"]:
    """Widen `ends` until they hold the solution that they give."""

    def widen(carry: tuple) -> tuple:
        count, _, ends = carry
        states = attempt(ends)
        return count + 1, ends, jnp.stack([jnp.minimum(states.min(), ends[0]), jnp.maximum(states.max(), ends[1])])

    def growing(carry: tuple) -> Array:
        count, before, ends = carry
        return (count == 0) | ((count < _MOST_WIDENINGS) & (jnp.ptp(ends) > 1.002 * jnp.ptp(before)))

    return jax.lax.while_loop(growing, widen, (0, ends, ends))[2]


def _inflow(grid: Grid, axis: int, end: int, flux: Float[Array, "steps *wall"]) -> Float[Array, "steps *modes"]:
    matrices = [each.to_modes for each in grid.axes]
    matrices[axis] = grid.axes[axis].inlets[end][:, None]
    return along_axes(matrices, jnp.expand_dims(flux, axis + 1))


@jax.jit
def _sample(states: Array, nodes: Array, weights: Array) -> Array:
    return jnp.einsum("tn,tn...->t...", weights, states[nodes])


def _sides(boundary: Boundary | Mapping[str, Boundary], dimensions: int) -> dict[tuple[int, int], Boundary]:
    """The walls that are not closed, by axis and end."""
    names = {AXES[axis] + sign: (axis, end) for axis in range(dimensions) for end, sign in enumerate("-+")}
    given = boundary if isinstance(boundary, Mapping) else dict.fromkeys(names, boundary)
    for name, kind in given.items():
        require_choice("wall", name, names)
        if isinstance(kind, str) and kind != "closed":
            raise FraccoreError(
                f"There is no boundary {kind!r}: give 'closed', a value, a function or measured values."
            )
    return {names[name]: kind for name, kind in given.items() if not isinstance(kind, str)}


def _over_time(given: Any, times: np.ndarray, shape: tuple[int, ...]) -> Float[Array, "steps *shape"]:
    """A value, a function of time or a pair (times, values) at each of `times`."""
    if isinstance(given, tuple):
        known, values = (jnp.asarray(array, float) for array in given)
        interpolate = jnp.vectorize(jnp.interp, signature="(),(n),(n)->()")
        return _over_time(lambda time: interpolate(time, known, jnp.moveaxis(values, 0, -1)), times, shape)
    function = given if callable(given) else lambda _: given
    return jax.vmap(lambda time: jnp.broadcast_to(jnp.asarray(function(time), float), shape))(jnp.asarray(times))


def _validate(shape: tuple[int, ...], t: np.ndarray, space: list[np.ndarray], alpha: Any, steps: int) -> None:
    if not 1 <= len(space) <= len(AXES) or any(x.ndim != 1 or len(x) < 2 or not (np.diff(x) > 0).all() for x in space):
        raise FraccoreError("Give space as one to three rising lists of two or more coordinates, such as (x, y).")
    if shape != tuple(map(len, space)):
        raise FraccoreError(
            f"The initial field has shape {shape}, unlike its coordinates: give one value for each cell."
        )
    if t.ndim != 1 or not t.size or not np.isfinite(t).all() or t.min() < 0 or t.max() == 0:
        raise FraccoreError("The times must be a list that counts from the start at 0, with at least one after it.")
    if isinstance(alpha, int | float) and not 0 < alpha <= 1:
        raise FraccoreError(f"The order cannot be {alpha:g}: give one above 0 and at most 1.")
    if steps < 4:
        raise FraccoreError("The solver needs at least four steps: give more.")
