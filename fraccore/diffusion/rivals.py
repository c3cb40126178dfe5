"""Ordinary diffusion can pass for anomalous. Fit the classical explanations too, and see which wins."""

import math
from dataclasses import dataclass

import numpy as np

from fraccore.diffusion.descent import Fit, Problem, descend
from fraccore.diffusion.model import ALPHA, FADING, FLOOR, IMMOBILE
from fraccore.diffusion.question import Question
from fraccore.diffusion.residuals import excess_variance, systematic_misfit
from fraccore.diffusion.search import VAGUE, background_prior

PRICE = 9.0  # of a parameter, in chi-squared: it must be three standard errors from its classical value
_NEAR = 30.0
_EFFECTS = {IMMOBILE: "immobile", FADING: "fading", FLOOR: "offset"}


@dataclass(frozen=True)
class Explanation:
    """A model that was tried. `handicap` is by how much its chi-squared, with its price, exceeds the winner's."""

    fractional: bool
    effects: tuple[str, ...]  # of immobile, fading, offset and background
    alpha: float
    handicap: float


@dataclass(frozen=True, eq=False)
class _Entry:
    fit: Fit
    cost: float  # chi-squared at the minimum, with the noise that the nuisance has absorbed put back
    price: float

    @property
    def score(self) -> float:
        return self.cost + self.price


def compare(problem: Problem, plain: Fit, question: Question) -> tuple[Fit, tuple[Explanation, ...]]:
    """The winning fit and all the explanations, best first. `plain` has a free α, and at most a background."""
    # At α = 1 fading is a linear reaction, so the two cannot be fitted together.
    fading = [FADING] if "fading" not in question.held and question.reaction == "none" else []
    effects = fading + [IMMOBILE] * ("immobile" not in question.held)
    entries = [_enter(problem, plain)]

    def leader() -> _Entry:
        return min(entries, key=lambda entry: entry.score)

    def contend(start: Fit, fractional: bool, freed: list[int], background: bool = False) -> Fit:
        x, spread = start.point.x.copy(), plain.point.spread.copy()
        x[list(_EFFECTS)] = plain.point.x[list(_EFFECTS)]
        x[freed] = start.point.x[freed]
        x[ALPHA], spread[ALPHA], spread[freed] = x[ALPHA] if fractional else 1, VAGUE * fractional, VAGUE
        if background:
            problem.model.split(spread).background[...] = prior = background_prior(problem)
            # An immobile fraction is one such background, and so a near start.
            _, first, pattern, _ = problem.model.split(x)
            stuck = (start.point.x[IMMOBILE] - x[IMMOBILE]) * np.where(abs(first) < 3 * prior, first, 0)
            first -= stuck
            pattern += stuck
        # A fractional model must earn an extra effect; a classical one need only come near.
        needed = leader().fit.point.cost + (-PRICE if fractional else _NEAR)
        entries.append(_enter(problem, fit := _simplest(problem, x, spread, start, needed)))
        return fit

    classical = contend(plain, False, effects)
    contend(leader().fit, True, effects)
    fixed = contend(classical, False, fading, background=True)
    if leader().fit is fixed or systematic_misfit(problem, leader().fit).share > 0.02:
        contend(fixed if leader().fit is fixed else plain, True, fading, background=True)
    excess = excess_variance(problem, min(entries, key=lambda entry: entry.cost).fit)
    ranked = sorted(entries, key=lambda entry: entry.cost / excess + entry.price)
    explanations: dict[tuple, Explanation] = {}
    for entry in ranked:
        key = (ALPHA in entry.fit.free, _effects(problem, entry.fit))
        handicap = (entry.cost - ranked[0].cost) / excess + entry.price - ranked[0].price
        explanations.setdefault(key, Explanation(*key, float(entry.fit.point.x[ALPHA]), float(handicap)))
    winner = ranked[0].fit
    if winner is not plain:  # It may have been given up early, while a misfit hid how close it was.
        winner = descend(problem, winner.point.x, winner.point.spread, winner)
    return winner, tuple(explanations.values())


def _enter(problem: Problem, fit: Fit) -> _Entry:
    curvature = problem.curvature(fit.point.x, fit.point.spread)
    # A background has many unknowns. It must gain three standard deviations of what they would gain from noise.
    pattern = 3 * math.sqrt(2 * curvature.background_freedom)
    price = PRICE * (len(_effects(problem, fit)) + (ALPHA in fit.free)) + pattern
    return _Entry(fit, fit.point.cost - fit.gain(fit.step()) + curvature.freedom, price)


def _simplest(problem: Problem, x: np.ndarray, spread: np.ndarray, near: Fit, needed: float) -> Fit:
    """The fit under a hypothesis, less the effects that do not earn their price."""
    fit = descend(problem, x, spread, near, needed)
    if _worth(fit).get(FADING, 0) > PRICE:
        spread = spread.copy()
        spread[FLOOR] = VAGUE * max(map(abs, problem.record.span))
        fit = descend(problem, fit.point.x, spread, fit, needed)
    while fit.point.cost < needed and (worth := _worth(fit)) and min(worth.values()) < PRICE:
        weakest = min(worth, key=worth.__getitem__)
        dropped = [weakest, FLOOR] if weakest == FADING else [weakest]
        x, spread = fit.point.x.copy(), fit.point.spread.copy()
        x[dropped] = spread[dropped] = 0
        fit = descend(problem, x, spread, fit)
    return fit


def _worth(fit: Fit) -> dict[int, float]:
    """By how much chi-squared would rise without each free effect."""
    variances = np.diag(np.linalg.inv(fit.precision))
    return {
        int(i): fit.point.x[i] ** 2 / variance for i, variance in zip(fit.free, variances, strict=True) if i in _EFFECTS
    }


def _effects(problem: Problem, fit: Fit) -> tuple[str, ...]:
    background = ("background",) if problem.model.split(fit.point.spread).background.any() else ()
    return (*(_EFFECTS[index] for index in fit.free if index in _EFFECTS), *background)
