"""What happens at each edge of the view: it is closed, held at one value, or crossed by an unknown flux."""

import math
from collections.abc import Collection

import numpy as np

from fraccore.diffusion.experiments.imaging import PARAMETERS
from fraccore.diffusion.methods.direct.hypothesis import FieldHypothesis
from fraccore.diffusion.methods.direct.nuisance import typical_diffusivity
from fraccore.diffusion.methods.direct.problem import FieldFit, FieldProblem
from fraccore.diffusion.physics.grid import sides, wall_values
from fraccore.inference.comparison import TIE

_STEADY = 0.25  # of the change a tenth of the way in


def opening(problem: FieldProblem, hypothesis: FieldHypothesis, walls: Collection[str]) -> FieldHypothesis:
    """The hypothesis that allows any flux that diffusion could carry through these walls, and none through others."""
    size = hypothesis.prior_sd_of("fluxes").max()
    size = size or math.sqrt(max(typical_diffusivity(problem.imaging, problem.record, hypothesis), 1e-3))
    names = sides(len(problem.record.space))
    chosen = np.repeat([name in walls for name in names], len(hypothesis["fluxes"]) // len(names))[:, None]
    return hypothesis.within(fluxes=size * chosen).at(fluxes=hypothesis["fluxes"] * chosen)


def open_walls(fit: FieldFit) -> set[str]:
    names = sides(len(fit.record.space))
    return {
        name
        for name, part in zip(names, np.split(fit.hypothesis.prior_sd_of("fluxes"), len(names)), strict=True)
        if part.any()
    }


def leak(fit: FieldFit) -> bool:
    """Whether the residuals call for a closed wall to be opened."""
    return bool(_crossed(fit) - open_walls(fit))


def close_idle(fit: FieldFit, kept: Collection[str]) -> FieldFit:
    """The fit with each wall closed that clearly shows no flux, unless it is to be `kept` open."""
    if fit.point.is_gross:
        return fit
    walls = open_walls(fit)
    needed = walls & {*kept, *(_crossed(fit) if walls - {*kept} else ())}
    return fit if needed == walls else fit.again(opening(fit.problem, fit.hypothesis, needed))


def kinds(fit: FieldFit) -> dict[str, str]:
    """An open wall is held if, once the first moments are over, its value changes far less than one a little way in."""
    record, found = fit.record, {}
    c = fit.point.exposure.mobile[len(record.t) // 3 :]
    for name, (axis, end) in sides(len(record.space)).items():
        depth = max(c.shape[axis + 1] // 10, 1)
        within = c.take(-1 - depth if end else depth, axis + 1)
        steady = wall_values(c, axis, end).var(0).mean() < _STEADY**2 * within.var(0).mean()
        found[name] = "closed" if name not in open_walls(fit) else "held" if steady else "unknown"
    return found


def _crossed(fit: FieldFit) -> set[str]:
    """The walls for whose flux the odds are beyond a tie, if all the others are open.

    Weak fluxes count too: the prior is also tried at a tenth and a hundredth of its width.
    """
    names = sides(len(fit.record.space))
    wide = opening(fit.problem, fit.hypothesis, names)
    covariance, places = fit.problem.curvature(wide).edges, wide.places["fluxes"].ravel()
    fluxes = wide.x[places] / wide.prior_sd[places]
    gradient = fit.gradient[places - PARAMETERS] * wide.prior_sd[places] * (fit.hypothesis.prior_sd[places] == 0)
    best, shares, found = fluxes - covariance @ gradient, np.array([[1], [1e-2], [1e-4]]), set()
    for name, own in zip(names, np.split(np.arange(len(places)), len(names)), strict=True):
        variances, vectors = np.linalg.eigh(covariance[np.ix_(own, own)])
        gains = 1 + shares * np.maximum(1 / np.maximum(variances, 1e-15) - 1, 0)
        if (
            np.sum(shares * (best[own] @ vectors / np.maximum(variances, 1e-15)) ** 2 / gains - np.log(gains), 1).max()
            > TIE
        ):
            found.add(name)
    return found
