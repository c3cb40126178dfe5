"""The physics-informed method. A network gives no intervals and no verdict, so it borrows the direct fit's."""

import dataclasses
import math

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from fraccore.calculus.stepping import Mesh
from fraccore.data import Curve, Estimate, Field, Monitor, Progress, Scattered, portion
from fraccore.diffusion.direct import fit_direct
from fraccore.diffusion.gridding import to_grid
from fraccore.diffusion.networks import Networks, Series, loss
from fraccore.diffusion.question import Question
from fraccore.diffusion.record import Scales, frame_groups
from fraccore.diffusion.result import DiffusionResult
from fraccore.diffusion.uncertainty import unit_names
from fraccore.fitting.padding import bucket, pad
from fraccore.fitting.soap import SOAP
from fraccore.fitting.training import ADAM, named_weights, train

_RECIPES = {  # the steps, the first and last learning rates, and the optimiser
    "fast": (10_000, (1e-2, 2e-5), SOAP),
    "published": (100_000, (2.5e-3, 2.5e-6), ADAM),
}
_FROM_SCRATCH = 1 / 16  # D = 1 in the network's own coordinates, in which the box has side 4
_APART = 0.05  # in α


def fit_pinn(
    data: Field | Scattered,
    start: float,
    question: Question,
    recipe: str,
    steps: int | None,
    seed: int,
    monitor: Monitor,
) -> DiffusionResult:
    share = 0.15 if recipe == "fast" else 0.02
    direct = fit_direct(data if isinstance(data, Field) else to_grid(data), start, question, _unseen(monitor, share))
    series, scales, centre = _series(data, direct, question, recipe == "fast")
    band = direct.diffusivity

    def read(networks: Networks) -> tuple[dict[str, float], Curve]:
        (alpha, _, rate, level), curve = jax.device_get(_read(networks, series, band.x / scales.amount))
        per_time = scales.duration ** -float(alpha)
        curve = curve.astype(float) * scales.length**2 * per_time
        capacity = scales.amount * float(1 / level if question.reaction == "logistic" else level)
        values = {"alpha": float(alpha), "D": float(curve.mean()), "rate": float(rate) * per_time, "capacity": capacity}
        return values, dataclasses.replace(band, value=curve, low=curve, high=curve)

    def describe(networks: Networks) -> Progress:
        values, curve = read(networks)
        return Progress(0, "Training the networks", {"alpha": values["alpha"]}, {"diffusivity": curve})

    first_key, key = jax.random.split(jax.random.key(seed))
    usual_steps, rates, optimiser = _RECIPES[recipe]
    networks, trace = train(
        loss,
        _initial(len(centre), first_key),
        series,
        steps=steps or usual_steps,
        key=key,
        describe=describe,
        monitor=portion(monitor, share, 1),
        rates=rates,
        optimiser=optimiser,
    )
    fitted = _fitted(networks, series, direct, scales, centre)
    return dataclasses.replace(
        _borrow(direct, *read(networks), scales.duration),
        data=data,
        solution=dataclasses.replace(direct.solution, fitted=fitted),
        trace=trace,
        weights=named_weights(networks),
    )


def _unseen(monitor: Monitor, share: float) -> Monitor:
    """A monitor for the direct fit, whose loss and curve must not be mistaken for the network's."""
    return lambda progress: monitor(Progress(share * progress.fraction, "Fitting directly, for the intervals"))


def _series(
    data: Field | Scattered, direct: DiffusionResult, question: Question, fast: bool
) -> tuple[Series, Scales, np.ndarray]:
    """The training data, their scales, and the centre of their points."""
    solution = direct.solution
    if isinstance(data, Field):
        points = np.stack(np.meshgrid(*solution.space, indexing="ij"), -1).reshape(-1, len(solution.space))
        values = solution.measured.reshape(len(solution.t), -1)
    else:
        groups, points = frame_groups(len(data.t)), data.points[:, np.ptp(data.points, axis=0) > 0]
        counts = groups @ np.isfinite(data.values)
        values = groups @ np.nan_to_num(data.values) / np.where(counts > 0, counts, np.nan)
    seen, centre = np.isfinite(values).any(0), (points.min(0) + points.max(0)) / 2
    scales = Scales(solution.mesh[0], np.ptp(solution.mesh), np.ptp(points, axis=0).max(), float(np.nanstd(values)))
    frames = (solution.t - scales.start) / scales.duration
    t = _collocation(frames, fast)
    enforced = np.arange(-(-len(t) // 4) * 4) < len(t)  # padded to a multiple of four
    t = np.append(t, t[-1] + np.arange(1, len(enforced) - len(t) + 1) / len(t))
    table = np.full((len(points), len(t)), np.nan)
    table[:, np.searchsorted(t, frames)] = values.T / scales.amount
    size, source = bucket(int(seen.sum()), 1024, 4), None
    if solution.source is not None:
        source = np.array([np.interp(t, frames, row) for row in solution.source.reshape(len(frames), -1).T[seen]])
    series = Series(
        t,
        4 * t ** max(direct.parameters["alpha"].value, 0.3) - 2 if fast else 2 * t - 1,  # c is smooth in t^α.
        enforced & (t > 0),
        pad((points[seen] - centre) / scales.length, size),
        pad(table[seen], size),
        None if source is None else pad(source / scales.amount, size),
        pad(np.cumsum(_attention(table[seen]) if fast else np.ones(seen.sum())), size),
        np.nanmean(table),
        *_start(direct, question, scales, fast),
        math.log(scales.duration) * np.array(["D" in question.held, "rate" in question.held, True]),
        fast,
        question.reaction,
    )
    return jax.tree.map(lambda leaf: np.asarray(leaf, np.float32), series), scales, centre


def _attention(table: Float[np.ndarray, "points times"]) -> Float[np.ndarray, " points"]:
    """Half of each batch comes from where the field changes most. Few points reach its highest concentrations."""
    variance = np.nanvar(table, 1)
    activity = np.maximum(variance - np.quantile(variance, 0.3), 0) ** 0.75
    return 1 + activity / (activity.mean() or 1)


def _collocation(frames: np.ndarray, fast: bool) -> np.ndarray:
    """The frames' times and the start. The fast recipe fills long gaps, across which the L1 scheme is poor."""
    times = np.union1d(frames, [0])
    if not fast and len(times) == len(frames):
        return times
    mesh = Mesh(24, times[1]).times
    apart = abs(mesh[:, None] - times).min(1) > 0.4 * np.gradient(mesh)
    return np.union1d(times, mesh[apart & (fast | (mesh < frames[0]))])


def _start(direct: DiffusionResult, question: Question, scales: Scales, fast: bool) -> tuple[np.ndarray, np.ndarray]:
    """The first α, D, rate and level, and which are free. The fast recipe takes their sizes from the direct fit."""
    held, known = question.held, {name: estimate.value for name, estimate in direct.parameters.items()}
    unit, logistic = scales.duration ** known["alpha"], question.reaction == "logistic"
    top = abs(direct.diffusivity.x).max()
    start = {"alpha": 0.0, "D": _FROM_SCRATCH * scales.length**2, "rate": 0.0, "capacity": top}
    if fast:
        start |= {"D": known["D"] * unit, "rate": known.get("rate", 0) * unit, "capacity": known.get("capacity", top)}
    alpha, diffusivity, rate, capacity = (held.get(name, value) for name, value in start.items())
    level = scales.amount / min(capacity, 100 * top) if logistic else capacity / scales.amount
    free = [*(name not in held for name in start), not question.constant]
    return np.array([alpha, diffusivity / scales.length**2, rate, level]), np.array(free)


def _borrow(direct: DiffusionResult, values: dict[str, float], curve: Curve, duration: float) -> DiffusionResult:
    """The networks' answer, with intervals that hold those of the direct fit and their mirror images."""
    own = {name: estimate for name, estimate in direct.parameters.items() if name in values}
    gap = values["alpha"] - own["alpha"].value
    # D and the rate are compared per record duration, since their units contain α.
    convert = dict.fromkeys(["D", "rate"], duration**-gap)
    units = unit_names(direct.data.units, values["alpha"])
    parameters = {
        name: dataclasses.replace(_around(values[name], one, convert.get(name, 1)), unit=units.get(name, one.unit))
        for name, one in own.items()
    }
    alpha = parameters["alpha"]
    parameters["alpha"] = dataclasses.replace(alpha, low=max(alpha.low, 0), high=min(alpha.high, 1))
    band = direct.diffusivity
    ratio = np.maximum(curve.value / (convert["D"] * band.value), convert["D"] * band.value / curve.value)
    low, high = curve.value * band.low / band.value / ratio, curve.value * band.high / band.value * ratio
    warnings = list(direct.warnings)
    if set(direct.parameters) - set(own) or direct.solution.background.any():
        warnings.append("The direct fit needs an effect that the networks cannot represent, so prefer its values.")
    elif abs(gap) > _APART:
        warnings.append(f"The direct fit finds α = {own['alpha'].value:.3f}: prefer it, or train for more steps.")
    return dataclasses.replace(
        direct,
        method="pinn",
        parameters=parameters,
        curves={"diffusivity": dataclasses.replace(curve, low=low, high=high, unit=units["D"])},
        warnings=tuple(warnings),
        direct=direct,
    )


def _around(value: float, direct: Estimate, factor: float) -> Estimate:
    if direct.note == "held":
        return direct
    centre, low, high = (factor * each for each in (direct.value, direct.low, direct.high))
    gap = abs(value - centre)
    low, high = np.nan_to_num([value - gap - (centre - low), value + gap + (high - centre)], nan=np.inf, posinf=np.inf)
    return Estimate(value, float(min(low, value)), float(high), direct.unit)


def _fitted(
    networks: Networks, series: Series, direct: DiffusionResult, scales: Scales, centre: np.ndarray
) -> np.ndarray:
    solution = direct.solution
    points = np.stack(np.meshgrid(*solution.space, indexing="ij")).reshape(len(centre), -1)
    clock = np.interp((solution.t - scales.start) / scales.duration, series.t, series.clock)
    frames = _frames(networks, series, clock, (points - centre[:, None]) / scales.length)
    return scales.amount * np.asarray(frames, float).reshape(solution.fitted.shape)


_initial = eqx.filter_jit(Networks)


@jax.jit
def _read(networks: Networks, series: Series, c: Float[Array, " n"]) -> tuple[tuple, Array]:
    return networks.parameters(series), networks.diffusivity(series, c)


@jax.jit
def _frames(networks: Networks, series: Series, clock: Array, points: Array) -> Float[Array, "frames points"]:
    return jax.lax.map(lambda time: networks.concentration(series, jnp.full(points.shape[1], time), points), clock)
