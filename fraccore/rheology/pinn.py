"""The physics-informed network for σ + η D^ν σ = κ D^ν ε.

Two networks learn the stress and the strain from the data, and a consistency loss ties them by the equation.
The "published" recipe is the paper's. The "improved" one keeps its networks and losses, and changes three things:
- The first layer starts with its kinks spread over the record, so that short events can be learned.
- The residual is divided by the operator 1 + η D^ν, which makes it an error in the stress. Undivided, it
  magnifies the networks' small wiggles, and shrinking η and κ is the cheapest way to lower it.
- The specimen is at rest before the record, so a first step is seen by the derivative.
"""

import dataclasses
import math
from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from fraccore.calculus import caputo_derivative, fourier_symbol
from fraccore.data import FraccoreError, Monitor, Progress
from fraccore.fitting.padding import pad
from fraccore.fitting.training import SwishNetwork, named_weights, train
from fraccore.rheology.history import ReducedHistory
from fraccore.rheology.material import Material
from fraccore.rheology.report import modulus_unit, summarise
from fraccore.rheology.result import RheologyResult
from fraccore.rheology.search import Optimum, Task
from fraccore.rheology.uncertainty import appraise

RECIPES = {"improved": (12_000, (1e-2, 1e-5)), "published": (100_000, (2.5e-3, 2.5e-6))}
"""The number of steps, and the first and last learning rates."""

_POINTS = 1024  # of the even grid on which the equation is imposed
_SHARPNESS = 12.0  # of the first layer's kinks, on a record that runs from -1 to 1


class MaxwellPinn(eqx.Module):
    """Time is in units of the record, and each channel in units of its standard deviation."""

    stress: SwishNetwork
    strain: SwishNetwork
    point: Float[Array, " 3"]  # log κ, ν, log η


class _Data(NamedTuple):
    t: Float[np.ndarray, " points"]
    values: Float[np.ndarray, "2 points"]
    weights: Float[np.ndarray, " points"]
    box: Float[np.ndarray, "2 3"]
    log_units: Float[np.ndarray, " 2"]  # of the modulus and of time
    improved: bool


def fit_pinn(task: Task, recipe: str, steps: int | None, seed: int, monitor: Monitor) -> RheologyResult:
    (test,) = task.tests
    assert isinstance(test, ReducedHistory)
    data, keys = _scaled(task, test, recipe == "improved"), jax.random.split(jax.random.key(seed), 3)
    knots = np.quantile(data.t[data.weights > 0], np.linspace(0, 1, 20)) if data.improved else None
    pinn = MaxwellPinn(_network(keys[0], knots), _network(keys[1], knots), jnp.array([0.0, 0.5, 0.0]))

    def describe(pinn: MaxwellPinn) -> Progress:
        log_kappa, nu, log_eta = np.asarray(_in_si(pinn.point, data)).tolist()
        return Progress(0, "Training", {"kappa": math.exp(log_kappa), "eta": math.exp(log_eta), "nu": nu})

    usual, rates = RECIPES[recipe]
    pinn, trace = train(
        _loss, pinn, data, steps=steps or usual, rates=rates, key=keys[2], describe=describe, monitor=monitor
    )
    point = np.r_[_in_si(pinn.point, data), 0.0]
    if not np.isfinite(point).all():
        raise FraccoreError("The training diverged: try another seed, or the direct method.")
    appraisal = appraise(Optimum(task, point, task.cost(point)))
    # Training stops short of the least-squares optimum, and that distance is an error too.
    spread = appraisal.spread + np.outer(appraisal.descent, appraisal.descent)
    widths = np.sqrt(np.diag(appraisal.spread)) + np.abs(appraisal.descent)
    reach = {(index, sign): width if width < 5 else math.inf for index, width in enumerate(widths) for sign in (-1, 1)}
    result = summarise(appraisal, "pinn", Material(task.model, point, spread, (), modulus_unit(test)), reach)
    return dataclasses.replace(result, trace=trace, weights=named_weights(pinn))


def _scaled(task: Task, test: ReducedHistory, improved: bool) -> _Data:
    """The data, averaged over runs of samples if there are more than the grid has points."""
    loading, used = test.loading, test.used
    response = loading.response - (loading.response[used][0] if loading.initial in ("offset", "length") else 0)
    channels = np.stack([response, loading.values] if loading.imposed == "strain" else [loading.values, response])[
        :, used
    ]
    scales = np.where(np.ptp(channels, axis=1) > 0, channels.std(1), np.abs(channels).max(1))
    began = loading.t[0] - loading.delay
    duration = loading.t[used][-1] - began
    columns = np.column_stack([(loading.t[used] - began) / duration, channels.T / scales])
    runs = np.array_split(columns, min(len(columns), _POINTS))
    means, weights = (
        pad(np.array([run.mean(0) for run in runs]), _POINTS),
        np.array([len(run) / len(columns) for run in runs]),
    )
    box, log_units = np.stack([task.model.lower[:3], task.model.upper[:3]]), np.log([scales[0] / scales[1], duration])
    return _Data(means[:, 0], means[:, 1:].T, pad(weights, _POINTS, 0), box, log_units, improved)


def _network(key: PRNGKeyArray, knots: np.ndarray | None) -> SwishNetwork:
    network = SwishNetwork(1, 20, 2, key)
    if knots is None:
        return network
    slopes = _SHARPNESS * np.resize([1, -1], (20, 1))
    start = slopes, -slopes * (2 * knots[:, None] - 1), network.weights[1] / 4
    return eqx.tree_at(lambda n: (n.weights[0], n.biases[0], n.weights[1]), network, tuple(map(jnp.float32, start)))


def _units(order: Array, data: _Data) -> Array:
    modulus, time = data.log_units
    return jnp.stack([modulus + order * time, 0.0, order * time])


@eqx.filter_jit
def _in_si(point: Array, data: _Data) -> Array:
    """log κ, ν and log η in the user's units, where any bounds apply."""
    order = jnp.clip(point[1], data.box[0, 1], data.box[1, 1])
    return jnp.clip(point + _units(order, data), *data.box)


def _loss(pinn: MaxwellPinn, data: _Data, key: PRNGKeyArray) -> Array:
    grid, point = np.linspace(0, 1, _POINTS), _in_si(pinn.point, data)
    log_kappa, order, log_eta = point - _units(point[1], data)
    stress, strain = (network(jnp.float32(2 * grid[None] - 1)) for network in (pinn.stress, pinn.strain))
    cell, within = jnp.divmod(data.t * (_POINTS - 1) * (1 - 1e-12), 1)
    both, cell = jnp.stack([stress, strain]), cell.astype(int)
    misfit = ((both[:, cell] * (1 - within) + both[:, cell + 1] * within - data.values) ** 2 @ data.weights).sum()

    memory = jnp.exp(log_kappa) * strain - jnp.exp(log_eta) * stress
    residual = caputo_derivative(jnp.append(0.0 if data.improved else memory[0], memory), grid[1], order)[1:] - stress
    if data.improved:
        frequency = 2 * np.pi * np.fft.rfftfreq(2 * _POINTS, grid[1])
        operator = 1 + jnp.exp(log_eta) * fourier_symbol(frequency, order, "left")
        residual = jnp.fft.irfft(jnp.fft.rfft(residual, 2 * _POINTS) / operator)[:_POINTS]
    # A parameter that is clipped has no gradient, so draw it back to its bound.
    return misfit + jnp.mean(residual**2) + jnp.sum((pinn.point - jnp.stack([log_kappa, order, log_eta])) ** 2)
