"""Elements that the data have no use for, and the model without them."""

import dataclasses
import math
from collections.abc import Sequence

import numpy as np

from fraccore.inference.comparison import PENALTY
from fraccore.inference.series.diagnostics import Diagnostics, diagnose
from fraccore.inference.series.problem import refit, search
from fraccore.inference.series.profile import Intervals
from fraccore.inference.series.ranking import evidence_variance
from fraccore.inference.stacks import by_stacks
from fraccore.rheology.findings import AtBound, DropsOut
from fraccore.rheology.methods.task import Task
from fraccore.rheology.models.catalogue import name_of
from fraccore.rheology.models.model import Model
from fraccore.rheology.models.network import Network, Springpot

_FAINT = 1e-3  # of the residuals: the influence at which an element that has dropped out is parked


def parked(fits: Sequence[Diagnostics[Task]]) -> list[Diagnostics[Task]]:
    """Bring an element that has run off towards 0 or infinity back to where it just begins to matter."""
    return list(map(_parked, fits, by_stacks(_influences, (fit.optimum.problem.form for fit in fits), fits)))


def _parked(diagnostics: Diagnostics[Task], influences: Sequence[float]) -> Diagnostics[Task]:
    task, cost = diagnostics.optimum.problem, diagnostics.optimum.cost
    faint = _FAINT * min([one.total for one in diagnostics.misfits])
    for element, influence in enumerate(influences):
        if not 0 < influence < faint / 10:
            continue
        move = np.append(task.model.reparametrisation[:, 2 * element], 0 * task.centre) * math.log(faint / influence)
        trials = [np.clip(diagnostics.optimum.point + sign * move, task.lower, task.upper) for sign in (-1, 1)]
        for trial in refit(task, trials, steps=1):
            if trial.cost < cost + 0.02 * diagnostics.variance:
                found = diagnose(dataclasses.replace(trial, converged=diagnostics.converged))
                after, before = _influences([found, diagnostics])
                diagnostics = found if after[element] > before[element] else diagnostics
    return diagnostics


def simpler_model(diagnostics: Diagnostics[Task], intervals: Intervals) -> DropsOut | AtBound | None:
    """A model that fits as well with fewer parameters."""
    task, point = diagnostics.optimum.problem, diagnostics.optimum.point
    model = task.model
    if len(model.kinds) > 1 and math.inf in intervals.half_widths.ravel().tolist():
        suspects, pairs = (
            np.argsort(_influences([diagnostics])[0])[:4].tolist(),
            model.reparametrisation @ task.split(point)[1],
        )
        rivals = []
        for suspect in suspects:
            smaller = Model.of(str(_replaced(model, suspect, None)))
            rivals.append(Task(smaller, task.tests, task.measure, [np.delete(pairs, [2 * suspect, 2 * suspect + 1])]))
        for suspect, optimum in zip(suspects, search(rivals), strict=True):
            if optimum.cost <= diagnostics.optimum.cost + PENALTY / 2 * evidence_variance(diagnostics):
                return DropsOut(suspect + 1, model.kinds[suspect], name_of(optimum.problem.model.network))
    for number, order in enumerate(point[1 : len(model.lower) : 2].tolist()):
        index = 2 * number + 1
        if order in (0, 1) and model.free[index] and (element := model.network.elements()[number]).order is None:
            classical = Springpot(element.coefficient, order)
            return AtBound(model.names[index], classical.kind, name_of(_replaced(model, number, classical)))
    return None


def _influences(fits: Sequence[Diagnostics[Task]]) -> list[list[float]]:
    """For each of some fits of one form, the RMS effect of an e-fold in each element's coefficient."""
    task = fits[0].optimum.problem
    moves = task.model.reparametrisation[:, ::2]
    curvatures = np.array([fit.curvature for fit in fits])[:, : len(moves), : len(moves)]
    squares = np.einsum("ie,fij,je->fe", moves, curvatures, moves)
    return np.sqrt(np.maximum(squares, 0) / sum(task.counts)).tolist()


def _replaced(model: Model, number: int, element: Springpot | None) -> Network:
    elements = (element if index == number else old for index, old in enumerate(model.network.elements()))
    return model.network.rebuilt(elements) or model.network
