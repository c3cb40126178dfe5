"""Does the model describe the data? And if not, what has it left out?"""

import dataclasses
import itertools
import math
from dataclasses import dataclass

import numpy as np

from fraccore.diffusion.descent import Fit, Problem
from fraccore.diffusion.model import ALPHA, LOG_SCALE, PROBES, padded
from fraccore.diffusion.search import VAGUE, unfitted_share, widen
from fraccore.fitting.noise import Noise, describe_noise

_CLEAR = 4.5  # standard errors
_LARGE_MISFIT = 0.1  # of the RMS change of the field
_LARGE_SHIFTS = {ALPHA: 0.04, LOG_SCALE: 0.15}


@dataclass(frozen=True)
class Misfit:
    """The part of the residuals that persists from frame to frame."""

    share: float  # its RMS over that of the field's change
    significant: bool

    @property
    def matters(self) -> bool:
        return self.significant and self.share > _LARGE_MISFIT


@dataclass(frozen=True)
class Omission:
    """A term that the equation lacks and the data clearly ask for."""

    name: str  # anisotropy, drift or reaction
    gain: float  # in chi-squared
    matters: bool


def systematic_misfit(problem: Problem, fit: Fit) -> Misfit:
    """Noise drops out of the product of two frames' residuals, and a misfit stays."""
    record = problem.record
    residuals, lag = record.values - fit.point.frames, max(len(record.t) // 12, 1)
    products = residuals[lag:] * residuals[:-lag]
    products = products[np.isfinite(products)]
    if not products.size:
        return Misfit(0.0, False)
    overlap = math.prod(2 * np.sum(lags**2) - 1 for lags in record.noise.correlations)
    error = math.sqrt(np.mean(products**2) * overlap / products.size)
    power = max(float(products.mean()), 0)
    change = math.sqrt(_change(problem, fit) ** 2 + power + 1e-30)
    return Misfit(math.sqrt(power) / change, power > _CLEAR * error)


def residual_noise(problem: Problem, fit: Fit, residual: np.ndarray | None = None) -> Noise:
    """The weighted residuals seen as noise. A misfit counts as correlation, and so widens the intervals."""
    residual = fit.point.residual if residual is None else residual
    noise = describe_noise(np.where(problem.weights > 0, residual, np.nan), fit.point.frames)
    return dataclasses.replace(noise, level=noise.level / math.sqrt(unfitted_share(problem, fit)))


def excess_variance(problem: Problem, fit: Fit, residual: np.ndarray | None = None) -> float:
    """The factor by which chi-squared overstates the evidence, because the residuals are not all noise."""
    noise = residual_noise(problem, fit, residual)
    return max(noise.level**2 * noise.inflation, 1.0)


def probe(problem: Problem, fit: Fit, free_alpha: bool) -> tuple[Problem, Fit, dict[str, np.ndarray]]:
    """The fit widened by terms that the equation leaves out, and the places of each kind among the parameters."""
    model, space = problem.model, problem.record.space
    c = model.grid.to_cells(fit.point.states[1:])[(..., *(slice(len(x)) for x in space))]
    slopes = [np.gradient(c, x, axis=axis) for axis, x in enumerate(space, 1)]
    pairs = list(itertools.combinations_with_replacement(range(len(space)), 2))[1:]  # D itself is the first
    middle = c - np.mean(problem.record.span)
    terms = {
        "anisotropy": [np.gradient(slopes[i], space[j], axis=j + 1) for i, j in pairs],
        "drift": slopes,
        "reaction": [np.ones_like(c), middle, middle**2],
    }
    fields = np.array([model.grid.to_modes(padded(term, model.grid.shape)) for kind in terms.values() for term in kind])
    problem = dataclasses.replace(problem, model=dataclasses.replace(model, probes=fields))
    ends = np.cumsum([len(kind) for kind in terms.values()])
    places = {name: PROBES[end - len(terms[name]) : end] for name, end in zip(terms, ends, strict=True) if terms[name]}
    freed = np.append(PROBES[: len(fields)], np.full(int(free_alpha), ALPHA))
    return problem, widen(problem, fit, freed, VAGUE, tolerance=0.03), places


def omissions(problem: Problem, wide: Fit, places: dict[str, np.ndarray], columns: np.ndarray) -> list[Omission]:
    """A score test for each kind of term, the clearest first. `columns` is the Jacobian of `wide`."""

    def newton(indices: np.ndarray) -> np.ndarray:
        kept, step = ~np.isin(wide.free, np.setdiff1d(PROBES, indices)), np.zeros(len(wide.free))
        step[kept] = -np.linalg.solve(wide.precision[kept][:, kept], wide.slope[kept])
        return step

    without, found = newton(PROBES[:0]), []
    for name, indices in places.items():
        step = newton(indices)
        gain = wide.gain(step) - wide.gain(without)
        if gain < _CLEAR**2 + len(indices):
            continue
        explained = ((step - without) @ columns).reshape(problem.weights.shape)
        gain /= excess_variance(problem, wide, wide.point.residual + explained)
        size = math.sqrt(np.sum(explained**2) / np.sum(problem.weights**2))
        shifts = dict(zip(wide.free, abs(step - without), strict=True))
        moves = any(shifts.get(index, 0) > large for index, large in _LARGE_SHIFTS.items())
        if gain > _CLEAR**2 + len(indices):
            found.append(Omission(name, gain, bool(moves or size > _LARGE_MISFIT * _change(problem, wide))))
    return sorted(found, key=lambda omission: -omission.gain)


def _change(problem: Problem, fit: Fit) -> float:
    """The RMS departure of the fitted frames from their mean over time."""
    frames = fit.point.frames
    return math.sqrt(np.average((frames - frames.mean(0)) ** 2, weights=problem.weights > 0))
