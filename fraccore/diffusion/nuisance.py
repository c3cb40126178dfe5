"""The unknowns that nobody asked for: the first state, a background and the fluxes through the edges.

There are thousands, so their curvature is never formed. That of the same experiment with a constant
diffusivity, in which the modes do not mix, is close enough to precondition it and to weigh evidence.
"""

import math

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from fraccore.calculus.stepping import march
from fraccore.diffusion import laws
from fraccore.diffusion.model import ALPHA, LOG_SCALE, PARAMETERS, SHAPE, Model, padded
from fraccore.diffusion.record import Record

_TABULATED_RATES = 96


def smooth_prior(model: Model, frame: np.ndarray, deviation: float) -> Float[np.ndarray, "*modes"]:
    """A standard deviation for each mode of a pattern like `frame`, whose pixels have this noise.

    It is generous up to the last band of wavenumbers that stands out of the noise, so that the pattern is not
    shrunk, and falls quickly beyond it, so that little noise is fitted.
    """
    grid, noise = model.grid, deviation / math.sqrt(frame.size)
    real = np.flatnonzero(padded(np.ones(frame.shape), grid.shape))
    order = real[np.argsort(grid.rates.ravel()[real])]
    power = (grid.to_modes(padded(frame, grid.shape)).ravel()[order] / noise) ** 2
    starts = np.unique(np.geomspace(1, len(order) - 1, round(4 * math.log(len(order)))).astype(int))
    counts = np.diff(starts, append=len(order))
    peaks, excess = np.maximum.reduceat(power, starts), np.add.reduceat(power, starts) / counts - 1
    clear = (excess > 4 * np.sqrt(2 / counts) + 10 / counts) | (peaks > 2 * math.log(len(order)) + 10)
    clear[0] = True
    levels = np.maximum.accumulate((np.maximum(peaks, 9) * clear)[::-1])[::-1]
    variance = np.append(100 * power[0] + levels[0], np.repeat(4 * levels, counts))
    last, rates = np.flatnonzero(variance)[-1], grid.rates.ravel()[order]
    variance[last + 1 :] = 25 * (rates[last] / rates[last + 1 :]) ** 4
    spread = np.zeros(grid.shape)
    spread.flat[order] = noise * np.sqrt(variance)
    return spread


def steady_prior(model: Model, record: Record, weights: np.ndarray) -> Float[np.ndarray, "*modes"]:
    """The prior of a pattern like the mean frame, in which lasting detail is clearer than in any single one."""
    mean = np.average(record.filled, 0, record.counts.reshape(len(record.t), -1).sum(1))
    return smooth_prior(model, mean, math.sqrt(np.mean(weights[weights > 0] ** -2.0) / len(weights)))


def typical_diffusivity(model: Model, record: Record, x: np.ndarray) -> float:
    """The geometric mean of D over the data."""
    fractions = np.linspace(0, 1, 16)
    counts = np.histogram(np.clip(record.filled - record.span[0], 0, 1), len(fractions), (0, 1))[0]
    values = laws.diffusivity(np, x[LOG_SCALE] + x[ALPHA] * model.clocks[0], x[SHAPE], fractions)
    return math.exp(np.average(np.log(np.maximum(values, 0.03 * values.mean() + 1e-300)), weights=counts))


class Curvature:
    """JᵀJ + 1 for a constant diffusivity, with each nuisance unknown in units of its prior `spread`."""

    def __init__(self, model: Model, x: np.ndarray, spread: np.ndarray, weights: np.ndarray, typical: float) -> None:
        spreads = model.split(spread)
        rates = np.log1p(typical * model.grid.rates.ravel())
        table = np.linspace(0, rates.max() + 1e-9, _TABULATED_RATES)
        responses = np.asarray(_responses(model, x[:PARAMETERS], np.expm1(table)))[: len(weights)]
        frame_weights = np.sum(weights.reshape(len(weights), -1) ** 2, 1)
        rows = np.rint(rates / table[1]).astype(int)
        grams = np.einsum("f,fra,frb->rab", frame_weights, responses, responses, optimize=True)
        local = np.stack([spreads.first.ravel(), spreads.background.ravel()], 1)
        own = grams[rows, :2, :2] * local[:, :, None] * local[:, None]
        self._inverse = np.linalg.inv(own + np.eye(2))
        first, background = np.einsum("kab,kba->a", self._inverse, own)
        self.freedom, self.background_freedom = first + background, background  # how many the data determine
        self.edges = np.zeros((0, 0))  # JᵀJ of the fluxes, once the modes have followed them
        if spreads.fluxes.any():
            self._shapes = spreads.fluxes.max() * model.edge_shapes.reshape(len(model.edge_shapes), -1)
            self._coupling = grams[rows, :2, 2:] * local[:, :, None]
            remaining = grams[rows, 2:, 2:] - self._coupling.mT @ self._inverse @ self._coupling
            blocks = np.array([(self._shapes * shape) @ remaining.reshape(len(rows), -1) for shape in self._shapes])
            blocks = blocks.reshape(*blocks.shape[:2], *remaining.shape[1:]).swapaxes(1, 2)
            self.edges = blocks.reshape(spreads.fluxes.size, -1)
            self._edge_inverse = np.linalg.inv(self.edges + np.eye(len(self.edges)))
            self.freedom += len(self.edges) - np.trace(self._edge_inverse)

    def solve(self, gradients: Float[np.ndarray, "rows nuisance"]) -> Float[np.ndarray, "rows nuisance"]:
        count, modes = len(gradients), len(self._inverse)
        local = self._inverse @ gradients[:, : 2 * modes].reshape(count, 2, modes).T
        fluxes = np.zeros_like(gradients[:, 2 * modes :])
        if self.edges.size:
            taken = np.tensordot(self._shapes, self._coupling.mT @ local, 1).reshape(-1, count)
            fluxes = (gradients[:, 2 * modes :] - taken.T) @ self._edge_inverse
            fed = np.tensordot(self._shapes.T, fluxes.T.reshape(len(self._shapes), -1, count), 1)
            local = local - self._inverse @ (self._coupling @ fed)
        return np.hstack([local.T.reshape(count, -1), fluxes])

    def flux_evidence(self, gradient: Float[np.ndarray, " fluxes"]) -> float:
        """Twice the log Bayes factor for open edges, from the gradient at a fit with closed ones.

        Weak fluxes count too: the prior is also tried at a tenth and a hundredth of its spread.
        """
        values, vectors = np.linalg.eigh(self.edges)
        shares = np.array([[1], [1e-2], [1e-4]])
        gains = 1 + shares * np.maximum(values, 0)
        return float(np.max(np.sum(shares * (gradient @ vectors) ** 2 / gains - np.log(gains), 1)))


@jax.jit
def _responses(model: Model, parameters: Array, rates: Array) -> Float[Array, "frames rates 2+courses"]:
    """How a mode that decays at each rate shows its first value, a background and each course of flux."""

    def correct(guess: Array, derivative: Array, lead: Array, forced: Array) -> Array:
        return (forced - rates[:, None] * guess - derivative) / (lead + rates[:, None])

    forcing = jnp.pad(model.edge_courses, [(0, 0), (2, 0)])
    start = jnp.zeros((len(rates), forcing.shape[1])).at[:, 0].set(1)
    states = march(correct, start, parameters[ALPHA], model.mesh, forcing)
    return jnp.tensordot(model.view(parameters), states, 1).at[:, :, 1].set(1)
