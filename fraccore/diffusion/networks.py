"""The physics-informed networks and their loss, in scaled units and single precision."""

import math
from collections.abc import Callable

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.special import gamma
from jaxtyping import Array, Float, Int, PRNGKeyArray

from fraccore.calculus.memory import caputo_matrix
from fraccore.calculus.special import positive_power
from fraccore.diffusion import laws
from fraccore.fitting.training import SwishNetwork

_BATCH = 16  # whole time series in each step
_FAST_BATCHES = (48, 8)  # for the data, which are noisy and cheap, and for the equation
_FIRST_ALPHA = 0.7
_STEP_ORDER = 0.7


class Series(eqx.Module):
    """Time series at points in space. Time runs from 0 to 1, and c is in units of its standard deviation."""

    t: Float[np.ndarray, " times"]  # where the equation is enforced
    clock: Float[np.ndarray, " times"]  # those times as the network's input
    enforced: Float[np.ndarray, " times"]  # 0 for the first time and for padding
    points: Float[np.ndarray, "points dimensions"]  # centred, in a box of side 1
    values: Float[np.ndarray, "points times"]  # NaN where nothing was measured
    source: Float[np.ndarray, "points times"] | None
    chances: Float[np.ndarray, " points"]  # of being drawn into a batch, accumulated
    mean: Float[np.ndarray, ""]
    start: Float[np.ndarray, " 4"]  # α, D, rate and level before training
    free: Float[np.ndarray, " 5"]  # 1 for each of those, and for D's shape, unless it is held
    clocks: Float[np.ndarray, " 3"]  # as in model.py
    fast: bool = eqx.field(static=True)  # or else the published recipe
    reaction: str = eqx.field(static=True)


class Networks(eqx.Module):
    field: SwishNetwork  # (t, x) to c
    shape: SwishNetwork  # c to D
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
        return self.parameters(series)[1] * jax.nn.softplus(5 + 5 * series.free[4] * shape) / 5

    def concentration(self, series: Series, clock: Array, points: Float[Array, "dimensions n"]) -> Float[Array, " n"]:
        return series.mean + self.field(jnp.vstack([clock, 4 * points]))


def loss(networks: Networks, series: Series, key: PRNGKeyArray) -> Array:
    """The data loss plus the consistency loss, which compares c with what one L1 step makes of its past."""
    for_data, for_equation = (_batch(series, size, key) for size in (_FAST_BATCHES if series.fast else [_BATCH] * 2))
    values = series.values[for_data]
    c, seen = networks.concentration(series, *_inputs(series, for_data)).reshape(values.shape), jnp.isfinite(values)
    misfit = jnp.sum(jnp.where(seen, c - jnp.nan_to_num(values), 0) ** 2) / jnp.maximum(seen.sum(), 1)
    inconsistency = jnp.mean(_inconsistency(networks, series, for_equation) ** 2, 0)
    return misfit + inconsistency @ series.enforced / series.enforced.sum()


def _batch(series: Series, size: int, key: PRNGKeyArray) -> Int[Array, " batch"]:
    """One point from each of `size` equally likely strata."""
    draws = (jnp.arange(size) + jax.random.uniform(key, (size,))) / size
    return jnp.searchsorted(series.chances, draws * series.chances[-1], method="compare_all")


def _inputs(series: Series, chosen: Int[Array, " batch"]) -> tuple[Array, Array]:
    return jnp.tile(series.clock, len(chosen)), jnp.repeat(series.points[chosen], len(series.t), 0).T


def _inconsistency(networks: Networks, series: Series, chosen: Int[Array, " batch"]) -> Float[Array, "batch times"]:
    """The terms in space are taken at the end of each step, where the L1 formula holds."""
    clock, points = _inputs(series, chosen)
    c, slopes, bends = _derivatives(lambda x: networks.concentration(series, clock, x), points)
    d, d_c = jax.jvp(lambda c: networks.diffusivity(series, c), (c,), (jnp.ones_like(c),))
    alpha, _, rate, level = networks.parameters(series)
    right = d * sum(bends) + d_c * sum(slope**2 for slope in slopes)
    if reaction := laws.reaction(series.reaction, rate, level):
        right += reaction(c)
    c, right = c.reshape(len(chosen), -1), right.reshape(len(chosen), -1)
    if series.source is not None:
        right += jnp.exp(alpha * series.clocks[2]) * series.source[chosen]
    memory, steps = caputo_matrix(series.t, alpha), jnp.diff(series.t, prepend=-1)
    if series.fast:
        # The paper's factor shrinks as α grows, which pulls α towards 1 early in training.
        memory, sizes = _exact_at_the_start(memory, series.t, alpha), 2 * steps**_STEP_ORDER
    else:
        sizes = gamma(2 - alpha) * steps**alpha
    return (jnp.matmul(c, memory.T.astype(c.dtype), precision="highest") - right) * sizes


def _exact_at_the_start(memory: Float[Array, "times times"], t: np.ndarray, alpha: Array) -> Array:
    """The L1 scheme, corrected to be exact for t^α. Its error there takes some 3 % off α."""
    start = positive_power(t, alpha)
    shortfall = (gamma(1 + alpha) - memory @ start) / start[1]
    return memory.at[:, 1].add(shortfall).at[:, 0].add(-shortfall)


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
