"""The physics-informed networks and their loss, in scaled units and single precision."""

import math
from collections.abc import Callable

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from fraccore.calculus.memory import caputo_matrix
from fraccore.diffusion import laws
from fraccore.fitting.training import SwishNetwork

BATCH = 16  # whole time series in each step
_FIRST_ALPHA = 0.7
_STEP_ORDER = 0.4


class Series(eqx.Module):
    """Time series at points in space. Time runs from 0 to 1, and c is in units of its standard deviation."""

    t: Float[np.ndarray, " times"]  # where the equation is enforced
    clock: Float[np.ndarray, " times"]  # those times as the network's input
    enforced: Float[np.ndarray, " times"]  # 0 for the first time and for padding
    points: Float[np.ndarray, "points dimensions"]  # centred, in a box of side 1
    values: Float[np.ndarray, "points times"]  # NaN where nothing was measured
    source: Float[np.ndarray, "points times"] | None
    count: Float[np.ndarray, ""]  # of the points that are not padding
    mean: Float[np.ndarray, ""]
    start: Float[np.ndarray, " 4"]  # α, D, rate and level before training
    free: Float[np.ndarray, " 5"]  # 1 for each of those, and for D's shape, unless it is held
    clocks: Float[np.ndarray, " 3"]  # as in model.py
    fast: Float[np.ndarray, ""]  # 1 for the fast recipe, 0 for the published one
    reaction: str = eqx.field(static=True)


class Networks(eqx.Module):
    field: SwishNetwork  # (t, x) to c
    shape: SwishNetwork  # c to log D
    offsets: Float[Array, " 4"]  # of α's logit, log D, the rate and the level from their starts

    def __init__(self, dimensions: int, key: PRNGKeyArray) -> None:
        first, second = jax.random.split(key)
        self.field = SwishNetwork(1 + dimensions, width=16, depth=4, key=first)
        self.shape = SwishNetwork(1, width=4, depth=2, key=second)
        self.offsets = jnp.zeros(4, jnp.float32)

    def parameters(self, series: Series) -> tuple[Array, Array, Array, Array]:
        """α, the scale of D, the rate and the level."""
        alpha, scale, rate, level = series.start
        offsets = self.offsets * series.free[:4]
        alpha = jnp.where(
            series.free[0], jax.nn.sigmoid(math.log(_FIRST_ALPHA / (1 - _FIRST_ALPHA)) + offsets[0]), alpha
        )
        units = jnp.exp(alpha * series.clocks)
        return (
            alpha,
            units[0] * scale * jnp.exp(offsets[1]),
            units[1] * (rate + offsets[2]),
            level * jnp.exp(offsets[3]),
        )

    def diffusivity(self, series: Series, c: Float[Array, " n"]) -> Float[Array, " n"]:
        shape = self.shape((c - series.mean)[None])
        return self.parameters(series)[1] * jnp.exp(series.free[4] * shape)

    def concentration(self, series: Series, clock: Array, points: Float[Array, "dimensions n"]) -> Float[Array, " n"]:
        return series.mean + self.field(jnp.vstack([clock, 4 * points]))


def loss(networks: Networks, series: Series, key: PRNGKeyArray) -> Array:
    """The data loss plus the consistency loss, which compares c with what one L1 step makes of its past.

    The terms in space are taken at the end of the step, where the L1 formula holds.
    """
    chosen = (jax.random.uniform(key, (BATCH,)) * series.count).astype(int)
    clock, points = jnp.tile(series.clock, BATCH), jnp.repeat(series.points[chosen], len(series.t), 0).T
    c, slopes, bends = _derivatives(lambda x: networks.concentration(series, clock, x), points)
    d, d_c = jax.jvp(lambda c: networks.diffusivity(series, c), (c,), (jnp.ones_like(c),))
    alpha, _, rate, level = networks.parameters(series)
    right = d * sum(bends) + d_c * sum(slope**2 for slope in slopes)
    if reaction := laws.reaction(series.reaction, rate, level):
        right += reaction(c)
    c, right = c.reshape(BATCH, -1), right.reshape(BATCH, -1)
    if series.source is not None:
        right += jnp.exp(alpha * series.clocks[2]) * series.source[chosen]
    memory = caputo_matrix(series.t, alpha).astype(c.dtype)
    inconsistency = (jnp.matmul(c, memory.T, precision="highest") - right) * _step_sizes(series, alpha)
    seen = jnp.isfinite(series.values[chosen])
    misfit = jnp.where(seen, c - jnp.nan_to_num(series.values[chosen]), 0)
    consistency = jnp.sum(series.enforced * inconsistency**2) / (BATCH * series.enforced.sum())
    return jnp.sum(misfit**2) / jnp.maximum(seen.sum(), 1) + consistency


def _step_sizes(series: Series, alpha: Array) -> Float[Array, " times"]:
    """Γ(2 - α) Δt^α, which turns the equation's residual into a change of c.

    It shrinks as α grows, which pulls α towards 1 early in training. The fast recipe therefore keeps α out of it.
    """
    order = jnp.where(series.fast, _STEP_ORDER, alpha)
    return jax.scipy.special.gamma(2 - order) * jnp.diff(series.t, prepend=-1) ** order


def _derivatives(
    function: Callable[[Array], Array], points: Float[Array, "dimensions n"]
) -> tuple[Array, list[Array], list[Array]]:
    """The values, and the first and second derivatives along each axis."""
    slopes, bends = [], []
    for axis in range(len(points)):
        along = jnp.zeros_like(points).at[axis].set(1)
        (values, slope), (_, bend) = jax.jvp(
            lambda x, along=along: jax.jvp(function, (x,), (along,)), (points,), (along,)
        )
        slopes.append(slope)
        bends.append(bend)
    return values, slopes, bends
