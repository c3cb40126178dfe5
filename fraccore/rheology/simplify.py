"""Elements that the data have no use for, and the model without them."""

import math
from collections.abc import Sequence

import numpy as np

from fraccore.rheology.catalogue import name_of
from fraccore.rheology.model import Model
from fraccore.rheology.network import Springpot
from fraccore.rheology.search import Optimum, Task, search
from fraccore.rheology.uncertainty import Appraisal, End, appraise

_FAINT = 1e-3  # of the residuals: the influence at which an element that has dropped out is parked


def parked(appraisal: Appraisal) -> Appraisal:
    """Bring an element that has run off towards 0 or infinity back to where it just begins to matter."""
    task, point, cost = appraisal.optimum
    faint = _FAINT * min(appraisal.misfits)
    for element in np.flatnonzero((appraisal.influence > 0) & (appraisal.influence < faint / 10)):
        move = task.model.chart[:, 2 * element] * math.log(faint / appraisal.influence[element])
        trials = [np.clip(point + sign * move, task.model.lower, task.model.upper) for sign in (-1, 1)]
        for found in (appraise(Optimum(task, trial, task.cost(trial))) for trial in trials):
            harmless = found.optimum.cost < cost + 0.02 * appraisal.variance
            if harmless and found.influence[element] > appraisal.influence[element]:
                appraisal, point = found, found.optimum.point
    return appraisal


def simpler_model(appraisal: Appraisal, ends: Sequence[End]) -> tuple[str, str]:
    """A model that fits as well with fewer parameters, and a sentence that says so; or two empty strings."""
    task, point, cost = appraisal.optimum
    model, elements = task.model, task.model.network.elements()
    if len(elements) > 1 and any(end.unbounded for end in ends):
        suspects = np.argsort(appraisal.influence)
        without = [_replaced(model, suspect, None) for suspect in suspects]
        optima = search([Task(Model.of(name), task.tests) for name in without])
        # A gross misfit gives so much slack that an element which plainly matters could go.
        squares = sum(test.count for test in task.tests) * np.mean(np.square(appraisal.misfits))
        slack = min(appraisal.slack.max(), math.inf if appraisal.adequate else 0.05 * squares)
        for suspect, name, optimum in zip(suspects, without, optima, strict=True):
            if optimum.cost <= cost + slack:
                return name, (
                    f"Element {suspect + 1} (a {elements[suspect].kind}) drops out: the data are fitted as well "
                    f"without it, so its value is only a limit. The simpler model is {name}."
                )
    for index in np.flatnonzero(model.free).tolist():
        if index % 2 and point[index] in (0, 1) and elements[index // 2].order is None:
            classical = Springpot(elements[index // 2].coefficient, float(point[index]))
            name = _replaced(model, index // 2, classical)
            return name, (
                f"{model.names[index]} is at its bound of {point[index]:g}, so that element is a plain "
                f"{classical.kind}. The simpler model is {name}."
            )
    return "", ""


def _replaced(model: Model, number: int, element: Springpot | None) -> str:
    elements = (element if index == number else old for index, old in enumerate(model.network.elements()))
    return name_of(model.network.rebuilt(elements) or model.network)
