"""The direct method, for one specimen or thousands: search, rank, find the intervals, report."""

import dataclasses
import itertools
import math
from collections.abc import Sequence

import numpy as np

from fraccore.data import FraccoreError, Monitor, Progress, portion
from fraccore.rheology.material import Material
from fraccore.rheology.ranking import Rival, common_winner, rivals, scored
from fraccore.rheology.report import modulus_unit, summarise
from fraccore.rheology.result import RheologyResult
from fraccore.rheology.search import Task, search
from fraccore.rheology.simplify import parked, simpler_model
from fraccore.rheology.uncertainty import Appraisal, End, appraise, profile

_NONLINEAR = 0.15  # An end that lies this much beyond the linearised one takes part in the bands.


def fit_direct(specimens: Sequence[Sequence[Task]], seed: int, monitor: Monitor) -> list[RheologyResult]:
    """Each specimen comes as its candidate tasks. All specimens get the one model that serves them best."""
    optima = iter(search([task for tasks in specimens for task in tasks], seed, portion(monitor, 0, 0.6)))
    scores = [scored(list(itertools.islice(optima, len(tasks)))) for tasks in specimens]
    winner = common_winner(scores)
    if not all(math.isfinite(own[winner][1].cost) for own in scores):
        raise FraccoreError("The model overflows on these data: check the units, and any values that are held.")
    appraisals = []
    for number, own in enumerate(scores):
        monitor(Progress(0.6 + 0.1 * number / len(scores), "Examining the residuals"))
        appraisals.append(parked(appraise(own[winner][1])))
    results: list[RheologyResult] = []
    for own, appraisal, ends in zip(scores, appraisals, profile(appraisals, portion(monitor, 0.7, 0.9)), strict=True):
        monitor(Progress(0.9 + 0.1 * len(results) / len(scores), "Drawing the curves"))
        results.append(_result(appraisal, ends, rivals(own) if len(own) > 1 else ()))
    return results


def _result(appraisal: Appraisal, ends: Sequence[End], ranking: tuple[Rival, ...]) -> RheologyResult:
    task, point, _ = appraisal.optimum
    linear = np.sqrt(np.diag(appraisal.spread))
    extremes = [end.point for end in ends if end.distance > (1 + _NONLINEAR) * linear[end.index] or end.distance > 1]
    material = Material(task.model, point, appraisal.spread, tuple(extremes), modulus_unit(task.tests[0]))
    reach = {(end.index, end.sign): math.inf if end.unbounded else end.distance for end in ends}
    # When even the best model misfits, a cruder one is no help.
    simpler, reason = simpler_model(appraisal, ends) if appraisal.adequate or not ranking else ("", "")
    result = summarise(appraisal, "direct", material, reach, [reason] * bool(reason))
    return dataclasses.replace(result, simpler=simpler, ranking=ranking)
