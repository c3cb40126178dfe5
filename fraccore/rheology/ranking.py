"""Choosing the simplest model that the data support."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fraccore.rheology.catalogue import COMMON
from fraccore.rheology.history import ReducedHistory
from fraccore.rheology.search import Optimum
from fraccore.rheology.uncertainty import appraise

_STRICTNESS = 3.0  # added to BIC's charge for a parameter, since a dozen richer rivals each get a chance to overfit
_FEWEST_INDEPENDENT = 50
_UNCOMMON = 2.0  # In a near tie, the model that most readers know is the more useful.


@dataclass(frozen=True)
class Rival:
    """A model's place in the ranking. `score` is its information criterion above the winner's; under 4 is a tie."""

    model: str
    parameters: int
    misfit: float
    score: float


def scored(optima: Sequence[Optimum]) -> dict[str, tuple[float, Optimum]]:
    """Each model's best reading of one specimen, with its criterion.

    The cost is measured in the variance of the closest fit, which allows for correlated residuals.
    """
    optima = [optimum for optimum in optima if not _contradicted(optimum)] or optima
    if len(optima) == 1:
        return {optima[0].task.model.name: (0.0, optima[0])}
    closest = appraise(min(optima, key=lambda optimum: optimum.cost))
    independent = sum(noise.freedom for noise in closest.scatters) + closest.optimum.task.unknowns
    charge, variance = math.log(independent) + _STRICTNESS, closest.variance
    if not closest.adequate:  # A gross misfit would pass for noise, and make the crudest model look as good as any.
        count = sum(test.count for test in closest.optimum.task.tests)
        variance = min(variance, count * float(np.mean(np.square(closest.misfits))) / _FEWEST_INDEPENDENT)
    best: dict[str, tuple[float, Optimum]] = {}
    for optimum in optima:
        name = optimum.task.model.name
        score = optimum.cost / variance + charge * optimum.task.unknowns + _UNCOMMON * (name not in COMMON)
        if name not in best or score < best[name][0]:
            best[name] = score, optimum
    return best


def common_winner(specimens: Sequence[dict[str, tuple[float, Optimum]]]) -> str:
    """The model that serves all the specimens best. Of equals, the first in the catalogue."""
    shared = [name for name in specimens[0] if all(name in scores for scores in specimens)]
    return min(shared, key=lambda name: round(sum(scores[name][0] for scores in specimens), 3))


def rivals(scores: dict[str, tuple[float, Optimum]]) -> tuple[Rival, ...]:
    least = min(score for score, _ in scores.values())
    table = [
        Rival(name, optimum.task.unknowns, _misfit(optimum), round(float(score - least), 3))
        for name, (score, optimum) in scores.items()
        if math.isfinite(score)
    ]
    return tuple(sorted(table, key=lambda rival: rival.score))


def _contradicted(optimum: Optimum) -> bool:
    histories = [test for test in optimum.task.tests if isinstance(test, ReducedHistory) and test.preloaded]
    return any(test.contradicted(test.linearise(optimum.task.model, optimum.point)[0]) for test in histories)


def _misfit(optimum: Optimum) -> float:
    model, tests = optimum.task.model, optimum.task.tests
    squares = [
        test.relative(1) ** 2 * np.mean(test.residuals(test.linearise(model, optimum.point)[0]) ** 2) for test in tests
    ]
    return math.sqrt(np.mean(squares))
