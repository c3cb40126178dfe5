"""The response to a sampled loading, as a linear map of a material's mean response at a few times.

The loading is linear between samples, which may be uneven, or jumps between them.
The material's kernel is interpolated by a sum of
exponentials, and each of those is a recursive filter, so time and memory are linear in the number of samples.
"""

import functools
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from fraccore._runtime import on_device
from fraccore.inference.padding import pad
from fraccore.rheology.models.response import ROWS, Response

Sudden = Sequence[tuple[int, float]]
"""The samples whose loading was reached in a jump, each with how long before it the jump was made."""

_RATES = 56
BLOCK = 1024
HELD = 200_000  # samples, whose design takes 70 MB
_FINEST = 1e-7  # of the record's length: samples closer than this are one jump
_SMALLEST_DIRECTION = 1e-11


@dataclass(frozen=True, eq=False)
class Convolution:
    """response = `design(loading)` · `coordinates` · (the responses `kind` at `log_time`)."""

    kind: Response
    log_time: Float[np.ndarray, " rows"]
    coordinates: Float[np.ndarray, "directions rows"]
    _steps: Float[np.ndarray, " samples"]
    _ramps: Float[np.ndarray, " samples"]  # how much of each step the loading spends on its way
    _waits: Float[np.ndarray, " samples"]  # and how much at its new value
    _rates: Float[np.ndarray, " rates"]
    _filters: Float[np.ndarray, "rates+2 directions"]

    @classmethod
    def over(
        cls, t: Float[np.ndarray, " samples"], imposed: str, rise: float, delay: float = 0.0, sudden: Sudden = ()
    ) -> Self:
        """The loading rises from zero to its first value over `rise`, and then waits `delay` for the first sample."""
        steps = np.r_[rise + delay, np.diff(t)]
        ramps, waits = np.r_[rise, steps[1:]], np.r_[delay, np.zeros(len(t) - 1)]
        for sample, age in sudden:
            ramps[sample], waits[sample] = 0.0, age
        longest, spans = steps.sum(), np.r_[steps, waits]
        shortest = max(spans[spans > 0].min(), _FINEST * longest)
        times, rates = np.geomspace(shortest / 2, longest, ROWS), np.geomspace(0.02 / longest, 30 / shortest, _RATES)
        ages = np.outer(times, rates)
        means = np.column_stack([-np.expm1(-ages) / ages, np.ones(ROWS), times / longest / 2])
        # A mean modulus falls no faster than 1 / t, and a mean compliance rises no faster than t.
        balance = (times / longest) ** (0.5 if imposed == "strain" else -0.5)
        sizes = np.linalg.norm(balance[:, None] * means, axis=0)
        left, singular, right = np.linalg.svd(balance[:, None] * means / sizes, full_matrices=False)
        keep = singular > _SMALLEST_DIRECTION * singular[0]
        filters = right[keep].T / singular[keep] / sizes[:, None]
        filters[-1] /= longest
        kind = Response.MEAN_MODULUS if imposed == "strain" else Response.MEAN_COMPLIANCE
        return cls(kind, np.log(times), left[:, keep].T * balance, steps, ramps, waits, rates, filters)

    def design(self, loading: Float[np.ndarray, " samples"]) -> Float[np.ndarray, "samples directions"]:
        return np.concatenate([*self.blocks(loading, np.eye(len(self.coordinates)))])

    def blocks(
        self, loading: Float[np.ndarray, " samples"], kernels: Float[np.ndarray, "directions *kernels"]
    ) -> Iterator[Float[np.ndarray, "_ *kernels"]]:
        """`design(loading)` · `kernels`, for `BLOCK` samples at a time."""
        jumps, filters = np.diff(loading, prepend=0.0), self._filters @ kernels
        area = np.cumsum(self._steps * (loading - jumps) + jumps * (self._ramps / 2 + self._waits))
        # Each block is asked for before the last is used, so that the filter runs beside the work on its results.
        for (own, states), _ in itertools.pairwise(itertools.chain(self._filtered(jumps), [None])):  # type: ignore[misc]
            ends = np.column_stack([loading[own], area[own]])
            yield np.asarray(states)[: len(ends)] @ filters[:-2] + ends @ filters[-2:]

    def _filtered(self, jumps: Float[np.ndarray, " samples"]) -> Iterator[tuple[slice, Array]]:
        state = np.zeros(_RATES)
        for own in (slice(first, first + BLOCK) for first in range(0, len(jumps), BLOCK)):
            rows = np.column_stack([part[own] for part in (self._steps, self._ramps, self._waits, jumps)])
            # A second program is worth compiling only for a long record.
            waits = len(jumps) <= HELD or bool((rows[:, 0] != rows[:, 1]).any())
            with on_device("cpu"):  # The filter goes sample by sample, which a GPU cannot share out.
                state, states = _filter(state, self._rates, pad(rows, BLOCK, 0), waits)
            yield own, states


@dataclass(frozen=True, eq=False)
class Design:
    """A convolution's design at the `used` samples, each row times its gain.

    That of a long record is not kept, and each product with it runs the filter again.
    """

    convolution: Convolution
    loading: Float[np.ndarray, " samples"]
    used: Bool[np.ndarray, " samples"]
    gains: Float[np.ndarray, " used"] | None = None

    def __matmul__(self, kernels: Float[np.ndarray, "directions *kernels"]) -> Float[np.ndarray, "used *kernels"]:
        if len(self.loading) <= HELD:
            return self._matrix @ kernels
        product = np.empty((np.count_nonzero(self.used), *kernels.shape[1:]))
        for rows, block in self._products(kernels):
            product[rows] = block
        return product

    def blocks(self) -> Iterator[tuple[slice, Float[np.ndarray, "_ directions"]]]:
        """Its rows, a few at a time, with their places among those that are used."""
        if len(self.loading) > HELD:
            return self._products(np.eye(len(self.convolution.coordinates)))
        spans = (slice(first, first + BLOCK) for first in range(0, len(self._matrix), BLOCK))
        return ((rows, self._matrix[rows]) for rows in spans)

    @functools.cached_property
    def first_row(self) -> Float[np.ndarray, " directions"]:
        return next(self.blocks())[1][0]

    @functools.cached_property
    def _matrix(self) -> Float[np.ndarray, "used directions"]:
        return np.concatenate([block for _, block in self._products(np.eye(len(self.convolution.coordinates)))])

    def _products(self, kernels: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
        rows = slice(0, 0)
        for first, block in zip(itertools.count(0, BLOCK), self.convolution.blocks(self.loading, kernels)):
            if len(block := block[self.used[first : first + BLOCK]]):
                rows = slice(rows.stop, rows.stop + len(block))
                yield rows, block if self.gains is None else (self.gains[rows] * block.T).T


@functools.partial(jax.jit, static_argnums=3)
def _filter(
    state: Float[Array, " rates"], rates: Float[Array, " rates"], rows: Float[Array, "samples 4"], waits: bool
) -> tuple[Float[Array, " rates"], Float[Array, "samples rates"]]:
    """The stress in a Maxwell element of unit modulus for each rate, as its strain ramps and then perhaps waits."""

    def step(state: Array, row: Array) -> tuple[Array, Array]:
        (span, ramp, wait), jump = row[:3, None] * rates, row[3]
        gain = _mean_decay(ramp) * jnp.exp(-wait) if waits else _mean_decay(span)
        state = jnp.exp(-span) * state + jump * gain
        return state, state

    return jax.lax.scan(step, state, rows)


def _mean_decay(x: Array) -> Array:
    """(1 - exp(-x)) / x, to 1e-14. `expm1` would take as long as all the rest."""
    series = 1 - x / 2 * (1 - x / 3 * (1 - x / 4 * (1 - x / 5 * (1 - x / 6))))
    return jnp.where(x < 0.01, series, (1 - jnp.exp(-x)) / x)
