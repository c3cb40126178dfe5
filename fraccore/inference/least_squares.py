"""Levenberg-Marquardt within a box, for many starts and many problems at once."""

import functools
import math
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Float, Int, PyTree

from fraccore._runtime import current_device, on_all_cores
from fraccore.data import Monitor, Progress, silent

Linearise = Callable[[Array, Any], tuple[Float[Array, " rows"], Float[Array, "rows parameters"]]]
"""(parameters, problem) -> (residuals, Jacobian). It must be hashable, as a module's function is."""

_LONGEST_STEP = 3.0
_FEW = 4  # calls of one lane, which are not worth starting threads for
_CALLS = 8  # among which costly starts are shared, so that a slow start leaves no core idle for long
_ABREAST = 6  # steps, after which most lanes would stand idle beside the slowest
_STALLED = 1e10  # No step so heavily damped can gain more than rounding.
_COMPILER_OPTIONS = {
    "xla_disable_hlo_passes": "dot-library-rewriter",  # Handing over products this small costs more than they do.
    "xla_cpu_prefer_vector_width": 512,  # bits, where the processor has them
}


class Solution(NamedTuple):
    parameters: Float[np.ndarray, "starts parameters"]
    cost: Float[np.ndarray, " starts"]  # the sum of squares; infinite where it could not be evaluated
    converged: Bool[np.ndarray, " starts"]  # false where the steps ran out


class _State(NamedTuple):
    parameters: Any
    cost: Any
    damping: Any
    steps_left: Any
    converged: Any


def least_squares(
    linearise: Linearise,
    starts: Float[np.ndarray, "starts parameters"],
    problems: PyTree[np.ndarray],
    *,
    owners: Int[np.ndarray, " starts"] | None = None,
    lower: ArrayLike = -np.inf,
    upper: ArrayLike = np.inf,
    metric: ArrayLike | None = None,
    tolerance: float = 1e-9,
    steps: int = 200,
    chunk: int = 200,
    width: int = 16,
    lanes: int = 1,
    costly: bool = False,
    monitor: Monitor = silent,
) -> Solution:
    """Minimise a sum of squares from each start. Equal bounds hold a parameter.

    The arrays of `problems` are stacks, and start i belongs to problem `owners[i]` (the first by default).
    A step d has the squared length d · `metric` · d, in which 1 should be a large change; the default suits
    parameters of order one. A search ends when the next step promises less than `tolerance` of the cost.
    One compiled call takes up to `chunk` steps for `width` times `lanes` starts. A CPU takes `lanes` of them side by
    side, which suits a cheap model, and a GPU all of them. If each start is `costly`, taking milliseconds, a CPU
    shares even a few of them among its cores.
    """
    count, size = starts.shape
    lower, upper = (np.broadcast_to(np.asarray(end, float), starts.shape) for end in (lower, upper))
    metric = np.broadcast_to(np.eye(size) if metric is None else np.asarray(metric), (count, size, size))
    owners = np.zeros(count, int) if owners is None else owners
    state = _State(np.clip(starts, lower, upper), *(np.full(count, first) for first in (np.inf, 1e-3, steps, False)))
    on_a_cpu = current_device().platform == "cpu"
    if not on_a_cpu:
        width = lanes = max(width * lanes, min(1 << (count - 1).bit_length(), 4096))
    elif lanes > 1:
        width, chunk = width * lanes, _ABREAST
    # A call that is only partly filled keeps its shape, and so needs no other compilation.
    per_call = min(width, math.ceil(count / _CALLS)) if costly and on_a_cpu else width

    def advance(busy: np.ndarray) -> None:
        slots = np.resize(busy, width)
        current = _State(*(values[slots] for values in state))
        current.steps_left[len(busy) :] = 0
        problem = jax.tree.map(lambda values: values[owners[slots]], problems)
        batch = current, problem, lower[slots], upper[slots], metric[slots]
        for whole, part in zip(state, _advance_all(linearise, lanes, batch, chunk, tolerance), strict=True):
            whole[busy] = np.asarray(part)[: len(busy)]

    while (waiting := np.flatnonzero(state.steps_left)).size:
        batches = np.split(waiting, range(per_call, len(waiting), per_call))
        for _ in (on_all_cores if lanes * len(batches) > _FEW else map)(advance, batches):
            monitor(Progress(1 - state.steps_left.mean() / steps, "Fitting"))
    return Solution(state.parameters, state.cost, state.converged)


def triangle(blocks: Iterable[Float[np.ndarray, "_ columns"]]) -> Float[np.ndarray, "_ columns"]:
    """R of a QR factorisation of a tall matrix that comes in blocks of rows, which stay in the processor's cache."""
    from scipy.linalg import lapack

    root: Any = None
    for block in blocks:
        rows = block if root is None else np.vstack([root, block])
        root = np.triu(lapack.dgeqrt(min(16, *rows.shape), rows)[0][: rows.shape[1]])  # twice as fast as NumPy's QR
    return root


@functools.partial(jax.jit, static_argnums=(0, 1), compiler_options=_COMPILER_OPTIONS)
def _advance_all(linearise: Linearise, lanes: int, batch: tuple, chunk: Array, tolerance: Array) -> _State:
    def advance(one: tuple) -> _State:
        return _advance(linearise, chunk, tolerance, *one)

    return jax.lax.map(advance, batch, batch_size=lanes if lanes > 1 else None)


def _advance(
    linearise: Linearise,
    chunk: Array,
    tolerance: Array,
    state: _State,
    problem: Any,
    lower: Array,
    upper: Array,
    metric: Array,
) -> _State:
    """Each pass evaluates one trial and proposes the next, so that the model is traced only once."""

    def step(carry: tuple) -> tuple:
        taken, state, trial, gradient, curvature = carry
        cost, trial_gradient, trial_curvature = _normal_equations(*linearise(trial, problem))
        opening = taken == 0
        better = ((cost < state.cost) | opening) & jnp.isfinite(cost + trial_curvature.sum())
        quality = (state.cost - cost) / jnp.maximum(_promise(trial - state.parameters, gradient, curvature), 1e-300)
        factor = jnp.where(better, jnp.where(quality > 0.6, 0.1, jnp.where(quality < 0.2, 2.0, 1.0)), 8.0)
        damping = jnp.where(opening, state.damping, jnp.maximum(state.damping * factor, 1e-14))
        parameters, cost, gradient, curvature = jax.tree.map(
            lambda new, old: jnp.where(better, new, old),
            (trial, cost, trial_gradient, trial_curvature),
            (state.parameters, state.cost, gradient, curvature),
        )
        trial = _propose(parameters, damping, gradient, curvature, lower, upper, metric)
        promised = _promise(trial - parameters, gradient, curvature)
        settled = (jnp.abs(promised) <= tolerance * cost) | (damping > _STALLED)
        failed = opening & ~better
        # Opening again, after a chunk, is no step.
        steps_left = jnp.where(settled | failed, 0, state.steps_left - (~opening | jnp.isinf(state.cost)))
        return taken + 1, _State(parameters, cost, damping, steps_left, settled & ~failed), trial, gradient, curvature

    def unfinished(carry: tuple) -> Array:
        return (carry[0] <= chunk) & (carry[1].steps_left > 0)

    opening = 0, state, state.parameters, jnp.zeros_like(lower), jnp.zeros_like(metric)
    return jax.lax.while_loop(unfinished, step, opening)[1]


def _normal_equations(residuals: Array, jacobian: Array) -> tuple[Array, Array, Array]:
    """rᵀr, Jᵀr and JᵀJ. XLA vectorises this one sum, which it does not do for products of small matrices."""
    columns = jnp.vstack([residuals, jacobian.T])
    products = (columns[:, None] * columns).sum(-1)
    return products[0, 0], products[0, 1:], products[1:, 1:]


def _promise(move: Array, gradient: Array, curvature: Array) -> Array:
    return -(2 * gradient + curvature @ move) @ move


def _propose(
    point: Array, damping: Array, gradient: Array, curvature: Array, lower: Array, upper: Array, metric: Array
) -> Array:
    """A damped Gauss-Newton step in the parameters that are not pressing against a bound."""
    free = ~(((point <= lower) & (gradient >= 0)) | ((point >= upper) & (gradient <= 0)))
    # A held parameter with a steep slope must not set the damping, or it would bring the others to a halt.
    scale = (free * jnp.diag(curvature)).sum() / ((free * jnp.diag(metric)).sum() + 1e-300) + 1e-300
    system = jnp.where(free[:, None] & free[None, :], curvature / scale + damping * metric, jnp.eye(len(free)))
    # If rounding leaves the system indefinite, the step is NaN, which fails and so raises the damping.
    move = -_solve_positive_definite(system, jnp.where(free, gradient / scale, 0.0))
    shrink = jnp.minimum(1, _LONGEST_STEP / jnp.sqrt(move @ metric @ move + 1e-300))
    return jnp.clip(point + shrink * move, lower, upper)


def _solve_positive_definite(system: Float[Array, "size size"], right: Float[Array, " size"]) -> Array:
    """Gauss-Jordan elimination, which runs on all lanes at once where LAPACK would be called for each."""

    def eliminate(index: Array, table: Array) -> Array:
        pivot = table[index, index]
        row = table[index] / jnp.where(pivot > 0, pivot, jnp.nan)
        is_pivot_row = jnp.arange(len(right))[:, None] == index
        return jnp.where(is_pivot_row, row, table - table[:, index, None] * row)

    return jax.lax.fori_loop(0, len(right), eliminate, jnp.column_stack([system, right]))[:, -1]
