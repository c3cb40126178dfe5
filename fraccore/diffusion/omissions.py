"""Score tests for terms that the equation leaves out: anisotropy, drift and reactions."""

import dataclasses
import itertools
import math
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

from fraccore.diffusion.descent import Fit, Problem
from fraccore.diffusion.model import ALPHA, LOG_SCALE, PROBES, differentiate, padded
from fraccore.diffusion.residuals import CLEAR, LARGE_MISFIT, change, excess_variance
from fraccore.diffusion.search import VAGUE, widen

_LARGE_SHIFTS = {ALPHA: 0.04, LOG_SCALE: 0.15}


@dataclass(frozen=True)
class Omission:
    """A term that the data clearly ask for."""

    name: str  # anisotropy, drift or reaction
    rms: float  # of the pattern that it would explain, in scaled units
    matters: bool  # because that pattern is large, or because α or D would move


@dataclass(frozen=True, eq=False)
class Examination:
    fit: Fit  # with the omitted terms free, at zero
    columns: Float[np.ndarray, "free values"]  # its Jacobian, with the nuisance following
    omissions: tuple[Omission, ...]  # the largest first


def examine(problem: Problem, fit: Fit, free_alpha: bool) -> Examination:
    terms = _terms(problem, fit)
    grid = problem.model.grid
    fields = np.array([grid.to_modes(padded(term, grid.shape)) for _, term in terms])
    problem = dataclasses.replace(problem, model=dataclasses.replace(problem.model, probes=fields))
    places, names = PROBES[: len(terms)], np.array([name for name, _ in terms])
    wide = widen(problem, fit, np.append(places, np.full(int(free_alpha), ALPHA)), VAGUE, tolerance=0.03)
    columns = differentiate(problem.model, wide.point.x, problem.weights, wide.directions())[0]
    tests = [_test(problem, wide, columns, str(name), places[names == name]) for name in np.unique(names)]
    return Examination(wide, columns, tuple(sorted(filter(None, tests), key=lambda omission: -omission.rms)))


def _terms(problem: Problem, fit: Fit) -> list[tuple[str, np.ndarray]]:
    """Each candidate term of the equation at each step of the fitted solution, with the name of its kind."""
    space, c = problem.record.space, problem.cells(fit.point.states[1:])
    slopes = [np.gradient(c, x, axis=axis) for axis, x in enumerate(space, 1)]
    pairs = list(itertools.combinations_with_replacement(range(len(space)), 2))[1:]  # D itself stands for c_xx.
    return [
        *(("anisotropy", np.gradient(slopes[i], space[j], axis=j + 1)) for i, j in pairs),
        *(("drift", slope) for slope in slopes),
        *(("reaction", (c - np.mean(problem.record.span)) ** power) for power in range(3)),
    ]


def _test(problem: Problem, wide: Fit, columns: np.ndarray, name: str, places: np.ndarray) -> Omission | None:
    without, step = _newton(wide, PROBES), _newton(wide, np.setdiff1d(PROBES, places))
    gain, needed = wide.gain(step) - wide.gain(without), CLEAR**2 + len(places)
    explained = ((step - without) @ columns).reshape(problem.weights.shape)
    if gain < needed or gain < needed * excess_variance(problem, wide, explained):
        return None
    rms = math.sqrt(np.sum(explained**2) / np.sum(problem.weights**2))
    shifts = dict(zip(wide.free, abs(step - without), strict=True))
    moves = any(shifts.get(index, 0) > large for index, large in _LARGE_SHIFTS.items())
    return Omission(name, rms, bool(moves or rms > LARGE_MISFIT * change(problem, wide)))


def _newton(wide: Fit, held: np.ndarray) -> np.ndarray:
    kept, step = ~np.isin(wide.free, held), np.zeros(len(wide.free))
    step[kept] = -np.linalg.solve(wide.precision[kept][:, kept], wide.slope[kept])
    return step
