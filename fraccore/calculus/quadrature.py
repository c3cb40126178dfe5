"""Time stepping for D_t^α u = sums of products of u and its space derivatives, by convolution quadrature on BDF2.

The scheme is of second order, t^α start included, and stable for stiff diffusion at every α up to 2. The equations
are arrays, so one compiled program serves all that have the same padded sizes. It keeps every step and has no
gradient, so diffusion's fits use `stepping`, which ends at α = 1.
"""

import functools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Complex, Float, Int

from fraccore.calculus.grids import along_axes

States = Float[Any, "variants fields points"]

_BLOCK = 50  # steps in one call
_KEPT = 3  # earlier states, from which a parabola guesses the next
_TOLERANCE = 1e-7  # of Newton's method, relative to each field's range
_ITERATIONS = 16
_SLOW = 4  # iterations, from which the Jacobian is renewed at each
_KRYLOV = 20  # iterations for one linear solve, which Newton's method needs only to three digits


class Operators(NamedTuple):
    """Derivatives on a padded grid: first those that are a matrix along each axis, then those that scale waves."""

    matrices: tuple[Float[Any, "derivatives _n _n"], ...]
    waves: tuple[Float[Any, "_waves _n"], ...]
    symbols: Float[Any, "spectral *waves"]
    fields: Int[Any, " derivatives+spectral"]  # on which each acts
    levels: Float[Any, " derivatives+spectral"]  # from which each measures its field
    fourier: tuple[Complex[Any, "_n _n"], ...]  # unitary, of the grid as a ring

    def values(self, u: States, levels: Any = 0.0) -> Float[Array, "variants factors points"]:
        """The fields, and then their derivatives."""
        shape, count = [each.shape[1] for each in self.matrices], len(self.matrices[0])
        each = (u[:, self.fields] - jnp.reshape(levels, (-1, 1))).reshape(len(u), -1, *shape)
        parts = [u, jax.vmap(along_axes, (0, 1), 1)(self.matrices, each[:, :count])]
        if len(self.symbols):
            spectra = self.symbols * along_axes(self.waves, each[:, count:])
            parts.append(along_axes([waves.T for waves in self.waves], spectra))
        return jnp.concatenate([part.reshape(len(u), -1, u.shape[2]) for part in parts], 1)


class Equations(NamedTuple):
    """One for each field, in several variants. These must be close, since they share one Jacobian."""

    operators: Operators
    factors: Int[Any, "terms degree"]  # places among the operators' values; -1 is the number 1
    owners: Float[Any, "fields terms"]  # 1 where a term is in a field's equation
    coefficients: Float[Any, "variants terms points"]
    free: Bool[Any, "fields points"]  # where u is to be found
    inside: Bool[Any, " points"]  # false in the padding

    def right_side(self, u: States, in_time: Float[Array, "variants terms"]) -> States:
        return self._sums(self.operators.values(u, self.operators.levels), in_time)

    def inverse(self, u: States, in_time: Array, weight: Float[Array, "fields 1"]) -> Callable[[States], States]:
        """That of the Jacobian of weight u - right side(u), in the first variant."""
        values = self.operators.values(u[:1], self.operators.levels)
        first = self._replace(coefficients=self.coefficients[:1])
        slopes = jax.jacfwd(lambda shift: first._sums(values + shift[:, None], in_time[:1])[0])
        partners = slopes(jnp.zeros(values.shape[1])).swapaxes(1, 2)  # what multiplies a change in each factor
        return (self._dense if len(self.operators.matrices) == 1 else self._iterative)(partners, weight)

    def _sums(self, values: Array, in_time: Array) -> States:
        values = jnp.concatenate([values, jnp.ones_like(values[:, :1])], 1)
        terms = self.coefficients + in_time[..., None]
        for places in self.factors.T:
            terms *= values[:, places]
        return (self.owners[..., None] * terms[:, None]).sum(2)

    def _dense(self, partners: Float[Array, "fields factors points"], weight: Array) -> Callable[[States], States]:
        (count, size), free = self.free.shape, self.free.ravel()
        # Fields by points by fields by points. A sum that is written out becomes one pass over the matrix.
        matrix = (jnp.diag(weight[:, 0])[..., None] - partners[:, :count]).swapaxes(1, 2)[..., None]
        matrix *= jnp.eye(size)[:, None]
        for slot, (field, derivative) in enumerate(zip(self.operators.fields, *self.operators.matrices, strict=True)):
            matrix -= partners[:, count + slot, :, None, None] * (field == np.c_[:count]) * derivative[:, None]
        matrix = jnp.where(free[:, None] & free, matrix.reshape(len(free), -1), jnp.eye(len(free)))
        factors, _, order = jax.lax.linalg.lu(matrix.T)  # LAPACK reads the transpose without a copy.
        back = jnp.zeros_like(order).at[order].set(np.arange(len(free), dtype=order.dtype))

        def solved(residuals: States) -> States:
            solve = functools.partial(jax.scipy.linalg.solve_triangular, factors, trans=1)
            shuffled = solve(solve(residuals.reshape(len(residuals), -1).T), lower=True, unit_diagonal=True)
            return shuffled[back].T.reshape(residuals.shape)

        return solved

    def _iterative(self, partners: Float[Array, "fields factors points"], weight: Array) -> Callable[[States], States]:
        """BiCGSTAB, since a plane's matrix is slow and a volume's too large.

        It is preconditioned by each equation's mean coefficients on a ring, which waves diagonalise.
        """
        fourier, count = self.operators.fourier, len(weight)
        shape = count, *map(len, fourier)
        middle = (each[0].astype(bool).sum() // 2 for each in fourier)  # far from the edges of a bounded grid
        pulse = jnp.zeros(shape).at[:, *middle].set(1).reshape(count, -1)
        own = np.c_[:count] == jnp.append(np.arange(count), self.operators.fields)
        kernels = weight * pulse - own * partners.mean(2, where=self.inside) @ self.operators.values(pulse[None])[0]
        impulse, response = along_axes(fourier, jnp.stack([pulse, kernels]).reshape(2, *shape))
        gains = impulse / jnp.where(impulse == 0, 1, response)

        def nearly_solved(residual: Array) -> Array:
            spectrum = gains * along_axes(fourier, residual.reshape(shape))
            return self.free * along_axes([each.conj() for each in fourier], spectrum).real.reshape(count, -1)

        def times(change: Array) -> Array:
            return self.free * (weight * change - (partners * self.operators.values(change[None])).sum(1))

        solve = functools.partial(jax.scipy.sparse.linalg.bicgstab, times, M=nearly_solved, tol=1e-3, maxiter=_KRYLOV)
        return jax.vmap(lambda residual: solve(residual, nearly_solved(residual))[0])


def integrate(
    equations: Equations,
    orders: Float[np.ndarray, " fields"],
    step: float,
    states: Float[np.ndarray, "times variants fields points"],
    rate: States,
    forcing: Float[np.ndarray, "times variants fields points"],
    in_time: Float[np.ndarray, "times variants terms"],
    limit: float,
) -> Iterator[int]:
    """Fill in `states`, which hold the start and all that is prescribed. After each block, yield the steps taken.

    `rate` is du/dt at the start, and `in_time` adds to the coefficients. It ends early if u passes `limit`, or if
    Newton's method finds no next state.
    """
    steps, equations = len(states) - 1, jax.device_put(equations)
    weights = np.array([_bdf2_weights(order, steps + _BLOCK) / step**order for order in orders])
    start = _by_field(np.stack([states[0], step * rate]))
    for taken in range(0, steps, _BLOCK):
        count, numbers = min(_BLOCK, steps - taken), np.arange(1, taken + _BLOCK + 1)
        memory = np.tril(weights[:, numbers[taken:, None] - numbers], taken)  # of each step, in each of the block
        # The derivative is that of u less its start and its initial slope.
        past = memory @ np.vander(numbers, 2, increasing=True) @ start
        past -= memory[..., :taken] @ _by_field(states[1 : taken + 1])
        rows = np.clip(taken + 1 + np.arange(-_KEPT, _BLOCK), 0, steps)
        targets = forcing[rows[_KEPT:]] + np.moveaxis(past.reshape(len(orders), _BLOCK, len(rate), -1), 0, 2)
        targets[0] += (taken == 0) / 2 * forcing[0]  # as for the right side
        within = np.pad(memory[..., taken:], ((0, 0), (0, 0), (_KEPT, 0))).swapaxes(0, 1)
        block = within, states[rows], targets, in_time[rows[_KEPT - 1 :]]
        solved, found = jax.device_get(_advance(equations, *block, taken, count, limit))
        states[taken + 1 : taken + 1 + found] = solved[_KEPT : _KEPT + found]
        yield taken + int(found)
        if found < count:
            break


def _by_field(states: Float[np.ndarray, "times variants fields points"]) -> Float[np.ndarray, "fields times _"]:
    times, variants, fields, points = states.shape
    return np.moveaxis(states, 2, 0).reshape(fields, times, variants * points)


class _Progress(NamedTuple):
    step: Any  # in hand, counted within the block
    iterations: Any  # that it has had
    u: States
    states: Float[Any, "block+3 variants fields points"]


@jax.jit
def _advance(
    equations: Equations,
    weights: Float[Array, "block fields block+3"],
    states: Float[Array, "block+3 variants fields points"],
    targets: Float[Array, "block variants fields points"],
    in_time: Float[Array, "block+1 variants terms"],
    taken: Array,
    count: Array,
    limit: Array,
) -> tuple[Array, Array]:
    """The `states` after up to `count` more steps, and how many of these Newton's method found below `limit`.

    A step solves `weights` · `states` - right side = target. The first three states are the last that were `taken`, and
    the others hold only the values that are prescribed. `in_time` begins at the last step taken.
    """
    free, weight, earlier = (
        equations.free,
        weights[0, :, _KEPT, None],
        weights * np.tri(_BLOCK, _BLOCK + _KEPT, _KEPT - 1)[:, None],
    )
    # Without this half of the first slope, the singular start would cost an order.
    targets = targets.at[0].add((taken == 0) / 2 * equations.right_side(states[_KEPT - 1], in_time[0]))

    def guess(step: Array, states: Array) -> States:
        first, second, last, known = jax.lax.dynamic_slice_in_dim(states, step, _KEPT + 1)
        smooth = taken + step > _KEPT  # The start may be a jump.
        return jnp.where(free, jnp.where(smooth, first + 3 * (last - second), last), known)

    def going(now: _Progress) -> Array:
        return (now.step < count) & (now.iterations < _ITERATIONS) & (jnp.abs(now.u).max() <= limit)

    def with_one_jacobian(start: _Progress) -> _Progress:
        inverse = equations.inverse(start.u, in_time[start.step + 1], weight)

        def trusted(step: Array, iterations: Array) -> Array:
            """Whether the Jacobian serves the next iteration: while a step is quick, and once in any case."""
            return (iterations < _SLOW - 1) | ((step == start.step) & (iterations == start.iterations))

        def take_step(now: _Progress) -> _Progress:
            target = targets[now.step] - jnp.einsum("fs,svfp->vfp", earlier[now.step], now.states)

            def iterate(state: tuple) -> tuple:
                iterations, u, _ = state
                u += (change := inverse(free * (target + equations.right_side(u, in_time[now.step + 1]) - weight * u)))
                high = u.max((0, 2), where=equations.inside, initial=-jnp.inf)
                low = u.min((0, 2), where=equations.inside, initial=jnp.inf)
                allowed = _TOLERANCE * (high - low + 1e-3 * jnp.maximum(high, -low))
                return iterations + 1, u, ((jnp.abs(change).max((0, 2)) <= allowed) & (allowed < jnp.inf)).all()

            iterations, u, found = jax.lax.while_loop(
                lambda state: ~state[2] & trusted(now.step, state[0]), iterate, (now.iterations, now.u, False)
            )
            step, states = now.step + found, now.states.at[now.step + _KEPT].set(u)
            return _Progress(step, iterations * ~found, jnp.where(found, guess(step, states), u), states)

        return jax.lax.while_loop(lambda now: going(now) & trusted(now.step, now.iterations), take_step, start)

    zero = jnp.zeros((), int)
    end = jax.lax.while_loop(going, with_one_jacobian, _Progress(zero, zero, guess(zero, states), states))
    return end.states, end.step


def _bdf2_weights(alpha: float, count: int) -> Float[np.ndarray, " count"]:
    """The power series of (3/2 - 2 z + z^2/2)^alpha = (3/2)^alpha (1 - z)^alpha (1 - z/3)^alpha."""
    binomial = np.cumprod(np.r_[1, 1 - (alpha + 1) / np.arange(1, count)])
    return 1.5**alpha * np.convolve(binomial, binomial * 3.0 ** -np.arange(count))[:count]
