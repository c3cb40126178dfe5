"""Score tests for terms that the equation leaves out: anisotropy, drift and reactions."""

import dataclasses
import itertools
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float

from fraccore.diffusion.experiments.imaging import PARAMETERS, PLAIN
from fraccore.diffusion.methods.direct.hypothesis import VAGUE, FieldHypothesis
from fraccore.diffusion.methods.direct.point import CLEAR, LARGE_MISFIT
from fraccore.diffusion.methods.direct.problem import FieldFit
from fraccore.diffusion.methods.direct.residuals import excess_variance
from fraccore.diffusion.physics.grid import padded
from fraccore.diffusion.verdict import Omission
from fraccore.inference.comparison import PENALTY, TIE
from fraccore.inference.verdict import TOLERABLE

# Shifts in α and in log D: those that a reader would notice, and those that would mislead one.
_NOTICED, _MISLEADING = {"alpha": 0.005, "scale": 0.015}, {"alpha": 0.04, "scale": 0.15}


@dataclass(frozen=True, eq=False)
class Examination:
    fit: FieldFit  # with the omitted terms free, at zero
    own: Bool[np.ndarray, " free"]  # the parameters that were fitted, and α unless the user holds it
    columns: Float[np.ndarray, "free values"]  # its Jacobian, with the nuisance following
    omissions: tuple[Omission, ...]  # the largest first
    # The terms that would move the answer, or might explain the data with α = 1, with the chi-squared that each gains.
    wanted: dict[str, float]
    bias: Float[np.ndarray, " free"]  # by how much the omissions that are too faint to reject the fit would move it


class _ScoreTest(NamedTuple):
    omission: Omission | None  # if the data clearly ask for the term
    gain: float  # in chi-squared, if it is worth fitting; else 0
    bias: Float[np.ndarray, " free"]


def examine(fit: FieldFit, hypothesis: FieldHypothesis) -> Examination:
    """The fit, linearised with the probes free, and with any further parameters that `hypothesis` frees."""
    kinds, terms = zip(*_terms(fit), strict=True)
    imaging = fit.problem.imaging
    probes = tuple(imaging.grid.to_modes(padded(term, imaging.grid.shape)).astype(np.float32) for term in terms)
    imaging = dataclasses.replace(imaging, probes=probes)
    solved = {"drift": hypothesis.frees("velocity"), "anisotropy": hypothesis.frees("stretch")}
    tested = np.array([not solved.get(kind) for kind in kinds])
    hypothesis = hypothesis.within(probes=padded(VAGUE * tested, PLAIN.probes.shape))
    wide = fit.widened(hypothesis, 0.03, imaging=imaging)
    directions = np.hstack([np.eye(PARAMETERS)[wide.free], wide.following[wide.free]])
    columns = wide.point.exposure.columns(fit.problem.weights, directions)
    labels = np.zeros(len(wide.free), object)
    labels[wide.among("probes")] = np.array(kinds)[tested]
    own = np.isin(wide.free, fit.free) | wide.among("alpha")
    tests = {kind: _test(wide, columns, own, kind, labels == kind) for kind in dict.fromkeys(labels[labels != 0])}
    omissions = sorted((test.omission for test in tests.values() if test.omission), key=lambda each: -each.rms)
    wanted = {kind: test.gain for kind, test in tests.items() if test.gain}
    return Examination(wide, own, columns, tuple(omissions), wanted, np.sum([test.bias for test in tests.values()], 0))


def _terms(fit: FieldFit) -> list[tuple[str, np.ndarray]]:
    """Each candidate term of the equation at each step of the fitted solution, with the name of its kind."""
    space, c = fit.record.space, fit.point.exposure.states[1:]
    gradient = [np.gradient(c, x, axis=axis) for axis, x in enumerate(space, 1)]
    pairs = list(itertools.combinations_with_replacement(range(len(space)), 2))[1:]  # D itself stands for c_xx.
    powers = 2 if fit.record.grain else 3  # Bleached molecules behave as the others do, so a recovery is linear.
    return [
        *(("anisotropy", np.gradient(gradient[i], space[j], axis=j + 1)) for i, j in pairs),
        *(("drift", slope) for slope in gradient if fit.record.inside is None),
        *(("reaction", (c - 0.5) ** power) for power in range(powers)),
    ]


def _test(wide: FieldFit, columns: np.ndarray, fitted: np.ndarray, kind: str, own: np.ndarray) -> _ScoreTest:
    """Rao's score test of the probes that are the term's `own`, with the `fitted` parameters free to follow."""
    weights, gain = wide.problem.weights, wide.quadratic.gain
    held = ~fitted | (wide.quadratic.to_bounds == 0).any(0)
    held &= ~wide.among("alpha")
    without, step = wide.step_with(held), wide.step_with(held & ~own)
    rival = _may_replace_order(wide, held, own)
    explained, needed = ((step - without) @ columns).reshape(weights.shape), CLEAR**2 + own.sum()
    gained = gain(step) - gain(without)
    rms = math.sqrt(np.sum(explained**2) / np.sum(weights**2))
    if gained < needed or gained < needed * excess_variance(wide, explained):
        # A gross misfit blunts the test, and a term's first order may explain only a part of it.
        is_hopeful = rival or (wide.point.is_gross and rms > wide.point.pattern / 4)
        return _ScoreTest(None, gained * bool(is_hopeful), np.zeros(len(own)))

    def moves(shift: np.ndarray, limits: dict[str, float], share: float) -> bool:
        shifts = (abs(shift)[wide.among(name)].sum() > limit for name, limit in limits.items())
        return bool(any(shifts) or rms > share * wide.point.change)

    # Only the values that are reported can mislead, and at α = 1 those are the ordinary fit's.
    is_ordinary = wide.hypothesis["alpha"] == 1
    held = held | wide.among("alpha") & is_ordinary
    shift = wide.step_with(held & ~own) - wide.step_with(held)
    misleads = moves(shift, _MISLEADING, LARGE_MISFIT)
    # No claim of an order is at stake in an ordinary fit, so there a faint term need only widen the intervals.
    is_tolerated = bool(misleads and is_ordinary and rms < TOLERABLE * wide.point.change)
    is_wanted = bool(rival or moves(step - without, _NOTICED, LARGE_MISFIT / 2))
    return _ScoreTest(Omission(kind, rms, misleads and not is_tolerated), gained * is_wanted, shift * is_tolerated)


def _may_replace_order(wide: FieldFit, held: np.ndarray, own: np.ndarray) -> bool:
    """Whether α = 1 with the term's `own` probes might come within a tie of the fitted order.

    That is of no interest if the order gains so little that α = 1 wins outright without them.
    """
    is_order, gain = wide.among("alpha"), wide.quadratic.gain
    fitted, to_one = gain(wide.step_with(held)), is_order * (1 - wide.hypothesis["alpha"])
    alone, with_term = (fitted - gain(wide.step_with(pinned | is_order, to_one)) for pinned in (held, held & ~own))
    return bool(to_one.any() and alone > PENALTY - TIE and with_term < PENALTY + TIE)
