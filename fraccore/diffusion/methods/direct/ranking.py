"""Fitted alternatives, set against each other by the engine's information criterion."""

import dataclasses
import functools
import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from fraccore.diffusion.anomaly import Explanation, earned, judge_order
from fraccore.diffusion.experiments.imaging import LAYOUT
from fraccore.diffusion.methods.direct.edges import open_walls
from fraccore.diffusion.methods.direct.point import Point
from fraccore.diffusion.methods.direct.problem import FieldFit
from fraccore.diffusion.methods.direct.residuals import excess_variance, misfit
from fraccore.diffusion.methods.direct.terms import FRACTIONAL, TERMS, Terms
from fraccore.diffusion.question import REACTIONS
from fraccore.inference.comparison import PENALTY, TIE, criterion_differences, penalty
from fraccore.inference.verdict import NEGLIGIBLE

_DETERMINED = 0.1  # of its prior variance: a coefficient of D(c) with less left counts as a parameter


@dataclass(frozen=True, eq=False)
class Alternative:
    terms: Terms
    fit: FieldFit

    @property
    def point(self) -> Point:
        return self.fit.point

    @property
    def effects(self) -> tuple[str, ...]:
        """The terms as they are reported. Binding includes the fraction that is bound, and a note gives the start."""
        implied = {FRACTIONAL, "start", "immobile" if "binding" in self.terms else ""}
        names = [name for name in TERMS if name in self.terms - implied]
        return tuple("delay" if name == "lag" and self.fit.hypothesis["lag"] < 0 else name for name in names)

    @functools.cached_property
    def penalty(self) -> float:
        """For each parameter, each open wall, the choice of a frame or of the start, and a fixed pattern."""
        fit = self.fit
        is_shape = fit.among("shape")
        variances = np.diag(np.linalg.inv(fit.quadratic.precision)) / fit.hypothesis.prior_sd[fit.free] ** 2
        count = np.sum(~is_shape | (variances < _DETERMINED)) + len(open_walls(fit)) + ("start" in self.terms)
        located = sum(penalty(len(fit.record.t)) - PENALTY for name in self.terms if TERMS[name].is_located)
        background = pattern_penalty(fit.curvature.background_freedom) if "background" in self.terms else 0.0
        return float(PENALTY * count + located + background)

    @functools.cached_property
    def variance(self) -> float:
        """What a needless parameter gains in chi-squared on average."""
        return excess_variance(self.fit)

    @functools.cached_property
    def leaves_pattern(self) -> bool:
        return self.point.pattern > NEGLIGIBLE * self.point.change or not misfit(self.fit).explained

    @property
    def is_patched(self) -> bool:
        """Whether it leaves a pattern, or has a term that might be standing in for another."""
        return self.leaves_pattern or bool(self.terms - {*REACTIONS, "fading", "offset"})

    def cost(self, weights: np.ndarray) -> float:
        """Chi-squared under these weights at the minimum, with the noise that the nuisance has absorbed put back."""
        fit = self.fit
        own = fit.point.cost - fit.quadratic.gain(fit.quadratic.step()) + fit.curvature.freedom
        if weights is fit.problem.weights:
            return own
        return own + np.sum((weights * (fit.point.frames - fit.record.filled)) ** 2) - np.sum(fit.point.residual**2)

    def penalised_cost(self, weights: np.ndarray) -> float:
        return self.cost(weights) + self.penalty


def explain(alternatives: Sequence[Alternative], weights: np.ndarray) -> tuple[Explanation, ...]:
    """In the same order. All are judged by the same weights, and by the excess variance of the closest fit."""
    costs = np.array([each.cost(weights) for each in alternatives])
    closest = alternatives[int(np.argmin(costs))]
    variance = closest.variance * np.sum(weights**2) / np.sum(closest.fit.problem.weights**2)
    scores = criterion_differences(list(costs), [each.penalty for each in alternatives], max(variance, 1))
    scored = [
        Explanation(FRACTIONAL in each.terms, each.effects, float(each.fit.hypothesis["alpha"]), float(score))
        for each, score in zip(alternatives, scores, strict=True)
    ]
    # What a closer fit gains with terms that it has not earned is noise, and so does not count as unexplained.
    winner = alternatives[scored.index(earned(scored)[0])]
    excess = np.maximum(costs - winner.cost(weights), 0) / np.sum(weights**2)
    unexplained = np.sqrt(winner.point.pattern**2 + excess) / math.hypot(winner.point.change, winner.point.pattern)
    return tuple(dataclasses.replace(each, left=float(left)) for each, left in zip(scored, unexplained, strict=True))


def choose(alternatives: Sequence[Alternative], explanations: Sequence[Explanation]) -> tuple[int, int | None]:
    """The index of the alternative to report, and of any that ties with it.

    A richer material must beat the simpler one with an artefact. If it only ties, the simpler one is reported.
    """
    best = judge_order(explanations)[1]
    own = explanations.index(best)
    for rival in earned(explanations):
        other = explanations.index(rival)
        if rival.fractional == best.fractional and abs(rival.score - best.score) < TIE:
            if _stands_in(alternatives[other].terms, alternatives[own].terms):
                return other, own
            if _stands_in(alternatives[own].terms, alternatives[other].terms):
                return own, other
    return own, None


def _stands_in(simple: Terms, rich: Terms) -> bool:
    """Whether the first has a simpler material than the second, and makes up for it with an artefact."""
    gained = [TERMS[name].is_artefact for name in simple - rich]
    return bool(gained) and all(gained) and not all(TERMS[name].is_artefact for name in rich - simple)


def term_penalty(names: Collection[str], fit: FieldFit) -> float:
    """What these terms add to the penalty, where `fit` has their parameters free."""
    total = 0.0
    for name in names:
        term = TERMS[name]
        total += PENALTY * np.sum(LAYOUT.mask(*term.parameters)[fit.free])
        total += penalty(len(fit.record.t)) - PENALTY if term.is_located else 0.0
    return float(total)


def pattern_penalty(freedom: float) -> float:
    """A pattern has many unknowns. It must gain three standard deviations more than they would from noise."""
    return PENALTY + 3 * math.sqrt(2 * freedom)
