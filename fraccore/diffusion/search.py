"""The steps of the direct fit: each takes the best fit so far, frees or reweighs something, and descends again."""

import dataclasses
import math
from collections.abc import Callable

import numpy as np

from fraccore.diffusion import laws
from fraccore.diffusion.descent import MOST_STEPS, Fit, Problem, descend, linearise
from fraccore.diffusion.model import (
    ALPHA,
    FADING,
    IMMOBILE,
    LEVEL,
    LOG_SCALE,
    RATE,
    SHAPE,
    SUPPLY,
    Model,
    padded,
    predict,
)
from fraccore.diffusion.nuisance import smooth_prior, steady_prior, typical_diffusivity
from fraccore.diffusion.question import Question
from fraccore.diffusion.record import Record
from fraccore.diffusion.residuals import frame_noise, systematic_misfit
from fraccore.diffusion.weak_start import weak_start

VAGUE = 30.0  # a prior spread, in scaled units, that only keeps an undetermined parameter finite
SHAPE_SPREAD = 0.8 / np.arange(1, laws.DEGREE + 1)
_FIRST_DEGREE = 3
_STEPS = {1: (64, 512), 2: (32, 256), 3: (32, 128)}  # of the coarse and the fine mesh, by dimension
_FAINTEST = 5e-5  # of the field's spread: about the solver's error
_OPEN_EVIDENCE = 6.0


def begin(
    record: Record, question: Question, tick: Callable[[], None], background: bool
) -> tuple[Problem, np.ndarray, np.ndarray]:
    """The problem, a first guess, and the simplest hypothesis: closed edges and a cubic D(c).

    With `background`, the pattern of the late frames is taken at first as one that never moves.
    """
    held, scales = question.held, record.scales
    clocks = math.log(scales.duration) * np.array(["D" in held, "rate" in held, True])
    model = Model.of(record, _STEPS[len(record.space)][0], question.reaction, clocks)
    problem = Problem(record, model, _weights(record, record.filled, 0.0), tick)
    x, spread = np.zeros((2, model.size))
    if background:
        late = record.filled[2 * len(record.t) // 3 :].mean(0)
        model.split(spread).background[...] = background_prior(problem)
        model.split(x).background[...] = _shrunk(problem, late, model.split(spread).background)
        record = dataclasses.replace(record, filled=record.filled - problem.cells(model.split(x).background))
    x[ALPHA], diffusivity, reaction = weak_start(record, model, held.get("alpha"))
    x[LOG_SCALE], spread[[ALPHA, LOG_SCALE]] = math.log(diffusivity), VAGUE
    if not question.constant:
        spread[SHAPE[:_FIRST_DEGREE]] = SHAPE_SPREAD[:_FIRST_DEGREE]
    if question.reaction != "none":
        x[[RATE, LEVEL]], spread[[RATE, LEVEL]] = _reaction_start(question.reaction, reaction, record.span)
    if question.reaction == "linear" and not {"rate", "capacity"} & set(held):
        # The level would have to pass through infinity for the rate to change its sign.
        x[[LEVEL, SUPPLY]], spread[[LEVEL, SUPPLY]] = (0, x[RATE] * x[LEVEL]), (0, spread[LEVEL])
    for index, value in _scaled(question, record).items():
        x[index], spread[index] = value, 0
    model.split(spread).first[...] = _first_prior(problem, x)
    model.split(x).first[...] = _shrunk(problem, _first_frame(record), model.split(spread).first)
    return problem, x, spread


def background_prior(problem: Problem) -> np.ndarray:
    spread = steady_prior(problem.model, problem.record, problem.weights)
    spread.flat[0] = 0  # A uniform background only shifts the axis of D(c).
    return spread


def reweigh(problem: Problem, fit: Fit, steps: int = MOST_STEPS) -> tuple[Problem, Fit]:
    """Fit again, with the weights and the prior that suit what `fit` leaves over."""
    point = fit.point
    problem = dataclasses.replace(problem, record=dataclasses.replace(problem.record, noise=frame_noise(problem, fit)))
    weights = _weights(problem.record, point.frames, systematic_misfit(problem, fit).rms)
    problem, spread = dataclasses.replace(problem, weights=weights), point.spread.copy()
    # A misfit counts as noise, but must not cost the first frame the detail that it plainly has.
    first = problem.model.split(spread).first
    first[...] = np.maximum(first, _first_prior(problem, point.x))
    return problem, descend(problem, point.x, spread, fit, steps=steps)


def with_open_edges(problem: Problem, x: np.ndarray, spread: np.ndarray) -> np.ndarray:
    """The hypothesis with room for any flux that diffusion could carry through the edges."""
    spread = spread.copy()
    problem.model.split(spread).fluxes[...] = math.sqrt(
        max(typical_diffusivity(problem.model, problem.record, x), 1e-3)
    )
    return spread


def edges_leak(problem: Problem, fit: Fit) -> bool:
    """Whether the residuals of a fit with closed edges call for open ones."""
    spread = with_open_edges(problem, fit.point.x, fit.point.spread)
    fluxes = problem.model.split(spread).fluxes.ravel()
    gradient = fit.gradient[-len(fluxes) :] * fluxes
    return problem.curvature(fit.point.x, spread).flux_evidence(gradient) > _OPEN_EVIDENCE


def widen(problem: Problem, fit: Fit, indices: np.ndarray, spreads: np.ndarray | float, tolerance: float = 0.1) -> Fit:
    """The same point with more parameters freed: what would happen, to second order, if they were fitted."""
    spread = fit.point.spread.copy()
    spread[indices] = spreads
    point = problem.at(fit.point.x, spread)
    return linearise(problem, point, fit, problem.curvature(point.x, spread), tolerance)


def adapt_diffusivity(problem: Problem, fit: Fit) -> Fit:
    """Give D(c) the flexibility that the data support.

    Each degree of polynomial is weighed by its evidence. A term's new prior shrinks it by the chance that it is
    needless, so a doubtful term is neither kept whole nor cut, and its doubt stays in the band.
    """
    for _ in range(3):
        wide = widen(problem, fit, SHAPE, SHAPE_SPREAD)
        x, spread = fit.point.x.copy(), fit.point.spread.copy()
        x[SHAPE], spread[SHAPE] = _shape_mixture(wide)
        if np.isfinite(cost := problem.at(leap := _best_given(wide, x, spread), spread).cost):
            x = leap if cost < problem.at(x, spread).cost else x
        before, fit = fit, descend(problem, x, spread, wide)
        if abs(fit.point.x[SHAPE] - before.point.x[SHAPE]).max() < 0.15:  # The quadratic could be trusted.
            break
    return fit


def correct_steps(problem: Problem, fit: Fit) -> tuple[Problem, Fit]:
    """Measure the error of the solver's few steps against many, and take it off every later prediction.

    The error hardly changes near the fit, so this gives the fine solver's answer at the coarse one's cost.
    """
    record, model, point = problem.record, problem.model, fit.point
    fine = Model.of(record, _STEPS[len(record.space)][1], model.reaction, model.clocks)
    fine = dataclasses.replace(fine, probes=fine.probes[:0])
    defect = predict(fine, point.x, point.frames.shape)[0] - (point.frames - problem.defect)
    problem = dataclasses.replace(problem, defect=np.nan_to_num(defect))
    return problem, descend(problem, point.x, point.spread, fit)


def _weights(record: Record, signal: np.ndarray, misfit: float) -> np.ndarray:
    """Weights under which a change in chi-squared means what it would with white noise.

    However clean the data, a pattern much fainter than the solver's error or the model's misfit proves nothing.
    """
    faintest = max(_FAINTEST * record.spread, misfit / 30)
    variance = record.noise.inflation * record.noise.deviation(signal) ** 2 + faintest**2 * record.counts.sum()
    return np.sqrt(record.counts / variance)


def _shrunk(problem: Problem, frame: np.ndarray, spread: np.ndarray) -> np.ndarray:
    """The modes of a noisy frame, as far as a prior with this `spread` believes them."""
    grid, trust = problem.model.grid, spread**2 * np.sum(problem.weights**2) / len(problem.record.t)
    return grid.to_modes(padded(frame, grid.shape)) * trust / (1 + trust)


def _first_frame(record: Record) -> np.ndarray:
    return next(frame for frame, counts in zip(record.filled, record.counts, strict=True) if counts.any())


def _first_prior(problem: Problem, x: np.ndarray) -> np.ndarray:
    record, model = problem.record, problem.model
    frame = _first_frame(record)
    deviation = math.sqrt(record.noise.inflation * np.mean(record.noise.deviation(frame) ** 2))
    # A first frame that comes late has already lost some of its detail.
    blur = typical_diffusivity(model, record, x) * model.grid.rates * record.t[0] ** x[ALPHA]
    spread = np.maximum(smooth_prior(model, frame, max(deviation, 1e-4)), steady_prior(model, record, problem.weights))
    return spread * (1 + np.minimum(3 * blur, 30))


def _reaction_start(kind: str, polynomial: np.ndarray, span: tuple[float, float]) -> tuple[tuple, tuple]:
    """The rate and level of laws.reaction that are nearest to this polynomial in c, and their spreads."""
    top, (constant, linear, square) = max(map(abs, span)), polynomial
    rate = float(np.clip(-linear if kind == "linear" else linear, -10, 10)) or 0.1
    if kind == "linear":
        return (rate, np.clip(constant / rate, -3 * top, 3 * top)), (VAGUE, VAGUE * top)
    return (rate, np.clip(-square / rate, 0.1 / top, 3 / top)), (VAGUE, VAGUE / top)


def _scaled(question: Question, record: Record) -> dict[int, float]:
    """The held parameters by their places among the unknowns. The model applies the powers α of the duration."""
    scales, power = record.scales, -1 if question.reaction == "logistic" else 1
    conversions: dict[str, tuple[int, Callable[[float], float]]] = {
        "alpha": (ALPHA, float),
        "D": (LOG_SCALE, lambda value: math.log(value / scales.length**2)),
        "rate": (RATE, float),
        "capacity": (LEVEL, lambda value: (value / scales.amount) ** power),
        "immobile": (IMMOBILE, float),
        "fading": (FADING, lambda value: value * scales.duration),
    }
    return {conversions[name][0]: conversions[name][1](value) for name, value in question.held.items()}


def _shape_mixture(wide: Fit) -> tuple[np.ndarray, np.ndarray]:
    """The shape coefficients with the needless ones at zero, and their new spreads."""
    x, free = wide.point.x[wide.free], wide.free
    pinned = (free == ALPHA) & (x == 1)
    evidence, variances = np.zeros((2, laws.DEGREE + 1))
    for degree in range(laws.DEGREE + 1):
        dropped = np.isin(free, SHAPE[degree:])
        kept, step = ~dropped & ~pinned, -x * dropped
        covariance = np.linalg.inv(wide.precision[kept][:, kept])
        step[kept] = -covariance @ (wide.slope + wide.precision @ step)[kept]
        occam = np.linalg.slogdet(covariance)[1] / 2 - np.log(SHAPE_SPREAD[:degree]).sum()
        # Beyond a parabola, each further degree is less likely beforehand.
        evidence[degree] = wide.gain(step) / 2 + occam - max(degree - 2, 0)
        variances[degree] = np.diag(covariance)[-1] if degree else 0  # of the highest term
    shares = np.exp(evidence - evidence.max())
    chances = (np.cumsum(shares[::-1])[::-1] / shares.sum())[1:]
    chances[0] = max(chances[0], 0.2)  # so that the band always shows that a slope is possible
    spreads = np.sqrt(variances[1:] * chances / np.maximum(1 - chances, 1e-9))
    needed = chances > 0.05
    return wide.point.x[SHAPE] * needed, np.minimum(spreads, SHAPE_SPREAD) * needed


def _best_given(wide: Fit, x: np.ndarray, spread: np.ndarray) -> np.ndarray:
    """The next point under a narrower hypothesis, as the quadratic of a wider one predicts it."""
    narrow = spread.copy()
    narrow[wide.free] = np.maximum(spread[wide.free], 1e-6)
    step = dataclasses.replace(wide, point=dataclasses.replace(wide.point, spread=narrow)).step()
    return np.where(spread > 0, wide.moved(step), x)
