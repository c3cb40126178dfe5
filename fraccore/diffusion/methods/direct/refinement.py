"""Ways to improve a fit. Each takes the best so far, frees or reweighs something, and descends again."""

import dataclasses
import math

import numpy as np

from fraccore.diffusion.experiments.exposure import Exposure
from fraccore.diffusion.experiments.record import FieldRecord
from fraccore.diffusion.methods.direct.growth import is_strong, unstable_readings
from fraccore.diffusion.methods.direct.hypothesis import FieldHypothesis
from fraccore.diffusion.methods.direct.nuisance import smooth_prior, steady_prior, typical_diffusivity
from fraccore.diffusion.methods.direct.problem import MOST_STEPS, FieldFit, FieldProblem
from fraccore.diffusion.methods.direct.residuals import frame_noise
from fraccore.diffusion.physics.laws import DEGREE
from fraccore.inference.descent import SETTLED

STEPS = {1: (64, 512), 2: (32, 256), 3: (32, 128)}  # of the coarse and the fine mesh, by dimension
SHAPE_PRIOR_SD = 0.8 / np.arange(1, DEGREE + 1)  # as for a D with a step in it, the roughest that is expected
_MUCH_BETTER = 100.0  # a gain in chi-squared which shows that the noise was measured on the wrong model
NOTABLE_SHARE = 0.1  # of chi-squared: with few readings, a gain that shows the same
_FAINTEST = 5e-5  # of the field's standard deviation: about the solver's error


def weigh(record: FieldRecord, signal: np.ndarray, misfit: float = 0.0) -> np.ndarray:
    """Weights under which a change in chi-squared means what it would with white noise.

    However clean the data, a pattern much fainter than the solver's error or the model's misfit proves nothing.
    """
    faintest = max(_FAINTEST * record.deviation, misfit / 30)
    variance = record.noise.inflation * record.noise.deviation(signal) ** 2 + faintest**2 * record.counts.sum()
    return np.sqrt(record.counts / variance)


def is_much_better(cost: float, other: float) -> bool:
    return other - cost > min(_MUCH_BETTER, NOTABLE_SHARE * other)


def reweigh(fit: FieldFit, steps: int = MOST_STEPS) -> FieldFit:
    """Fit again, with the weights and the prior that suit what `fit` leaves over."""
    record, defect = dataclasses.replace(fit.record, noise=frame_noise(fit)), defect_of(fit)
    systematic = fit.point.pattern
    misfit = max(systematic, np.std(defect))
    weights = weigh(record, fit.point.frames, misfit)
    # Under strong growth the defect is only roughly known, and counts as a pattern.
    lasting = misfit if is_strong(fit.problem, fit.hypothesis) else systematic
    # The intervals widen with a pattern's own chi-squared, shared among some twenty smooth shapes. So may the steps.
    settled = SETTLED * (1 + lasting**2 * np.sum(weights**2) / 20)
    problem = dataclasses.replace(fit.problem, record=record, weights=weights, defect=defect, settled=settled)
    return problem.fit(with_enough_detail(problem, fit.hypothesis), fit, steps=steps)


def with_weights_of(problem: FieldProblem, other: FieldProblem) -> FieldProblem:
    """The problem with the noise that was measured in another, so that the costs of the two can be compared."""
    record = dataclasses.replace(problem.record, noise=other.record.noise)
    return dataclasses.replace(problem, record=record, weights=other.weights, settled=other.settled)


def with_enough_detail(problem: FieldProblem, hypothesis: FieldHypothesis) -> FieldHypothesis:
    """For new weights. A misfit counts as noise, but must not cost the first frame the detail that it plainly has."""
    return hypothesis.within(first=np.maximum(hypothesis.prior_sd_of("first"), first_prior(problem, hypothesis)))


def first_prior(problem: FieldProblem, hypothesis: FieldHypothesis) -> np.ndarray:
    record, grid, frame = problem.record, problem.imaging.grid, problem.record.filled[0]
    deviation = math.sqrt((1 + record.grain) * record.noise.inflation * np.mean(record.noise.deviation(frame) ** 2))
    # A first frame that comes late has already lost some of its detail.
    blur = typical_diffusivity(problem.imaging, record, hypothesis) * grid.rates() * record.t[0] ** hypothesis["alpha"]
    prior_sd = np.maximum(smooth_prior(grid, frame, max(deviation, 1e-4)), steady_prior(grid, record, problem.weights))
    if (hidden := (record.counts[0] == 0) & record.counts.any(0)).any():
        from scipy import ndimage

        # A hole that later frames see into, as a saturated peak is, may hide twice all that was seen.
        depth = np.maximum(ndimage.distance_transform_edt(hidden) - 1, 0)
        peak = 2 * ndimage.gaussian_filter(depth / max(depth.max(), 2), 1.5)
        prior_sd = np.maximum(prior_sd, smooth_prior(grid, peak, max(deviation, 0.01)))
    return prior_sd * (1 + np.minimum(3 * blur, 30))


def correct_steps(fit: FieldFit) -> FieldFit:
    defect, problem = defect_of(fit), fit.problem
    return (
        fit
        if np.sum((problem.weights * (defect - problem.defect)) ** 2) < problem.settled
        else fit.again(defect=defect)
    )


def defect_of(fit: FieldFit) -> np.ndarray:
    """The error of the solver's few steps against many, to be taken off every later prediction.

    It hardly changes near the fit, so this gives the fine solver's answer at the coarse one's cost.
    That does not hold where the solution is unstable, and there the first state takes up the error.
    """
    fine = fit.problem.imaging.remeshed(fit.record, STEPS[len(fit.record.space)][1])
    defect = np.nan_to_num(Exposure.of(fine, fit.hypothesis.x).frames - fit.point.exposure.frames)
    return np.where(unstable_readings(fit), 0, defect)


def shape_diffusivity(fit: FieldFit) -> FieldFit:
    """Give a D(c) that is free the flexibility that the data support.

    Each degree of polynomial is weighed by its evidence, and beforehand by half the one below. A term's new prior
    shrinks it by the chance that it is needless, so a doubtful one is neither kept nor cut, and its doubt stays.
    """
    for _ in range(4 * fit.hypothesis.frees("shape")):
        wide = fit.widened(fit.hypothesis.within(shape=SHAPE_PRIOR_SD))
        prior_sds = _shape_prior_sds(wide)
        narrow = fit.hypothesis.within(shape=prior_sds).at(shape=fit.hypothesis["shape"] * (prior_sds > 0))
        # The wider quadratic predicts the next point under the narrower prior.
        point = dataclasses.replace(
            wide.point, hypothesis=narrow.within(shape=np.maximum(prior_sds, 1e-6)).at(shape=fit.hypothesis["shape"])
        )
        leap = wide.moved(dataclasses.replace(wide, point=point).quadratic.step())
        leap = leap.within(shape=prior_sds).at(shape=leap["shape"] * (prior_sds > 0))
        before, fit = fit, wide.again(min(leap, narrow, key=lambda each: fit.problem.at(each).cost))
        if fit.point.cost < before.point.cost - _MUCH_BETTER:
            fit = reweigh(fit)
        elif abs(fit.hypothesis["shape"] - before.hypothesis["shape"]).max() < 0.15:  # The quadratic could be trusted.
            break
    return fit


def _shape_prior_sds(wide: FieldFit) -> np.ndarray:
    """The new priors of the shape's coefficients; 0 for the needless ones."""
    x, degrees = wide.hypothesis.x[wide.free], np.cumsum(wide.among("shape")) * wide.among("shape")
    bounded = (wide.quadratic.to_bounds == 0).any(0)
    evidence, variances = np.zeros((2, DEGREE + 1))
    for degree in range(DEGREE + 1):
        kept = (degrees <= degree) & ~bounded
        covariance = np.linalg.inv(wide.quadratic.precision[kept][:, kept])
        occam = np.linalg.slogdet(covariance)[1] / 2 - np.log(SHAPE_PRIOR_SD[:degree]).sum()
        evidence[degree] = wide.quadratic.gain(wide.step_with(~kept, -x * ~bounded)) / 2 + occam - math.log(2) * degree
        variances[degree] = np.diag(covariance)[np.argmax(degrees[kept])]  # of the highest term
    shares = np.exp(evidence - evidence.max())
    chances = (np.cumsum(shares[::-1])[::-1] / shares.sum())[1:]
    chances[0] = max(chances[0], 0.2)  # so that the band always shows that a slope is possible
    prior_sds = np.sqrt(variances[1:] * chances / np.maximum(1 - chances, 1e-9))
    return np.minimum(prior_sds, SHAPE_PRIOR_SD) * (chances > 0.05)
