"""A first guess from the weak form, which needs no boundary conditions and differentiates no data."""

import functools

import jax
import numpy as np
from jaxtyping import Array, Float

from fraccore.calculus.memory import integration_matrix
from fraccore.diffusion.model import Model, padded
from fraccore.diffusion.record import Record, interpolation

_ORDERS = np.linspace(0.2, 1, 9)
_TESTS = 24


def weak_start(record: Record, model: Model, alpha: float | None) -> tuple[float, float, np.ndarray]:
    """α, a constant D, and the reaction's coefficients of 1, c and c².

    For test functions ψ that vanish at the edges, <ψ, c> = const + I^α [D <∇²ψ, c> + <ψ, f(c)>]. That is linear
    in D and in f's coefficients, so only α is searched. The ψ are the windowed modes that change most.
    """
    grid, seen = model.grid, record.counts.reshape(len(record.t), -1).any(1)
    c, t = padded(record.filled[seen], grid.shape), record.t[seen]
    bells = [np.sin(np.pi * (np.arange(len(x)) + 0.5) / len(x)) ** (4 * (len(x) > 6)) for x in record.space]
    window = padded(functools.reduce(np.multiply.outer, bells), grid.shape)
    powers = {"none": [], "linear": [0, 1], "logistic": [1, 2]}[model.reaction]
    fields = [c, -grid.to_cells(grid.rates * grid.to_modes(c)), *(c**power for power in powers)]
    moments = np.array([grid.to_modes(window * field).reshape(len(t), -1) for field in fields])
    change = moments[0].var(0) / (1 + grid.rates.ravel() / 100)  # Noise in ∇²c grows with the wavenumber.
    chosen = np.argsort(-change)[:_TESTS]
    moments = moments[:, :, chosen[change[chosen] >= 0.02 * change.max()]]

    def solve(order: float) -> tuple[float, float, np.ndarray]:
        integral = model.sampling[: len(record.t)][seen] @ np.asarray(_integration(model.mesh.times, order))
        terms = np.concatenate([moments[:1], integral @ interpolation(model.mesh.times**order, t**order) @ moments[1:]])
        target, *columns = (terms - terms.mean(1, keepdims=True)).reshape(len(terms), -1)
        coefficients = np.linalg.lstsq(np.transpose(columns), target)[0]
        return float(np.linalg.norm(coefficients @ columns - target)), order, coefficients

    _, order, (diffusivity, *rest) = min(map(solve, _ORDERS if alpha is None else [alpha]), key=lambda row: row[0])
    reaction = np.zeros(3)
    reaction[powers] = rest
    # Data that the equation cannot describe may ask for no diffusion, or less than none.
    return float(order), float(diffusivity) if diffusivity > 0 else 1e-3, reaction


@jax.jit
def _integration(t: Array, order: Array) -> Float[Array, "times times"]:
    return integration_matrix(t, order)
