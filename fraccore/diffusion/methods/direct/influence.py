"""Whether a conclusion rests on one frame. This is the defence against artefacts for which there is no term."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from jaxtyping import Bool, Float
from scipy import special

from fraccore.diffusion.experiments.imaging import LAYOUT, PARAMETERS
from fraccore.diffusion.methods.direct.omissions import Examination
from fraccore.diffusion.methods.direct.point import CLEAR
from fraccore.diffusion.methods.direct.problem import FEWEST_FRAMES, FieldFit
from fraccore.inference.comparison import penalty
from fraccore.inference.verdict import TOLERABLE

_FEWEST_TO_SET_ASIDE = 8  # frames, so that the rest still outvote an odd one
_MOST_SPOILT = 0.2  # of the frames. More are a part of the process that the model lacks.
_MOST_LEFT = 0.25  # of the misfit's variance, once the odd frames are left out
_REFIT_STEPS = 4  # enough from so near a start
_JUDGED = ("alpha", "scale", "immobile", "decay", "growth", "velocity", "contrast")


@dataclass(frozen=True, eq=False)
class FrameInfluence:
    """How the parameters move as each frame in turn is left out."""

    shifts: Float[np.ndarray, "frames parameters"]
    is_significant: Bool[np.ndarray, "frames parameters"]  # beyond what the frame's own noise would do

    @classmethod
    def of(cls, seen: Examination, covariance: Float[np.ndarray, "parameters parameters"]) -> Self:
        """By one Gauss-Newton step: without the rows J_i, the precision P becomes P_i = P - J_iᵀ J_i, and the
        parameters move by P_i⁻¹ J_iᵀ r_i. Noise alone gives that step the covariance P_i⁻¹ - P⁻¹ (Hausman 1978).

        The nuisance follows as it did. That would not do for the first frame, which gets a linearisation of its own.
        """
        fit, count = seen.fit, len(seen.fit.record.t)
        shifts, is_significant = np.zeros((count, PARAMETERS)), np.zeros((count, PARAMETERS), bool)
        if count < FEWEST_FRAMES:
            return cls(shifts, is_significant)
        free = seen.own & (fit.among("alpha") | (fit.quadratic.to_bounds != 0).all(0))
        places = fit.free[free]
        precision = fit.quadratic.precision[np.ix_(free, free)]
        step = fit.step_with(~free)
        rows = seen.columns[free].reshape(len(places), count, -1).swapaxes(0, 1)
        residuals = fit.point.residual.reshape(count, -1) + step[free] @ rows
        without = np.linalg.pinv(precision - rows @ rows.mT, hermitian=True)
        shifts[:, places] = (without @ (rows @ residuals[..., None]))[..., 0]

        problem = fit.problem.without_frames(np.arange(count) == 0)
        hypothesis = fit.hypothesis.freeing_only(places)
        rest = problem.linearise(problem.at(hypothesis), fit, problem.curvature(hypothesis), 0.1)
        without[0] = np.linalg.pinv(rest.quadratic.precision, hermitian=True)
        shifts[0, places] = rest.step_with(np.zeros(len(places), bool)) - step[free]

        variances = np.diag(np.linalg.inv(precision))
        # The intervals say by how much the true variances exceed those that the weights assume.
        inflation = np.diag(covariance)[places] / (1.96**2 * variances)
        expected = inflation * np.maximum(np.diagonal(without, 0, 1, 2) - variances, 0)
        is_significant[:, places] = shifts[:, places] ** 2 > penalty(count) * expected
        alpha = fit.hypothesis.places["alpha"]
        unbounded = fit.hypothesis["alpha"] + step[fit.among("alpha")].sum()
        shifts[:, alpha] = np.minimum(unbounded + shifts[:, alpha], 1) - min(unbounded, 1)
        return cls(shifts, is_significant)

    def decisive_frame(self, covariance: Float[np.ndarray, "parameters parameters"]) -> int | None:
        """The frame without which a parameter would lie farthest outside its interval, if there is one."""
        half_widths = np.sqrt(np.diag(covariance))
        is_judged = self.is_significant & LAYOUT.mask(*_JUDGED)
        distances = np.divide(abs(self.shifts), half_widths, out=np.zeros(self.shifts.shape), where=is_judged).max(1)
        return int(np.argmax(distances)) if distances.max() > 1 else None

    def jackknife(self) -> Float[np.ndarray, "parameters parameters"]:
        """The jackknife's covariance, (n - 1) / n Σ d_i d_iᵀ, scaled so that it gives 95 % half-widths."""
        count = len(self.shifts)
        return 1.96**2 * (count - 1) / count * self.shifts.T @ self.shifts


def spoilt_frames(fit: FieldFit, best: FieldFit) -> Bool[np.ndarray, " frames"]:
    """The few frames, if any, that `fit` misses by much, and without which it misses hardly anything.

    It must then describe the others as well as the `best` explanation does, so that no real physics is trimmed away.
    """
    count = len(fit.record.t)
    none = np.zeros(count, bool)
    excess, is_odd = _excess(fit)
    if count < _FEWEST_TO_SET_ASIDE or not is_odd.any():
        return none
    # The first state follows a spoilt first frame, and so spreads its misfit over the next ones.
    blocks = [np.arange(count) == 0] if is_odd[:2].any() else []
    blocks.append(is_odd & (excess > _MOST_LEFT * excess.max()))
    for block in (block for block in blocks if block.sum() <= _MOST_SPOILT * count):
        rest = fit.problem.without_frames(block).fit(fit.hypothesis, fit, steps=_REFIT_STEPS)
        left, is_still_odd = _excess(rest)
        if not is_still_odd.any() and left.sum() < _MOST_LEFT * excess.sum() and _is_as_close(rest, best, ~block):
            return block
    return none


def _is_as_close(fit: FieldFit, other: FieldFit, frames: Bool[np.ndarray, " frames"]) -> bool:
    """Whether its chi-squared over these frames exceeds the other's by under three times its scatter, √(2 / n)."""
    weights = other.problem.weights[frames]
    own, rival = (np.sum((weights * (each.point.frames - each.record.filled)[frames]) ** 2) for each in (fit, other))
    return bool(own < rival * (1 + 3 * np.sqrt(2 / np.count_nonzero(weights))))


def _excess(fit: FieldFit) -> tuple[Float[np.ndarray, " frames"], Bool[np.ndarray, " frames"]]:
    """By how much each frame's chi-squared exceeds the median frame's, and whether that is clear and large."""
    weights = fit.problem.weights.reshape(len(fit.record.t), -1)
    counts = np.count_nonzero(weights, 1)
    squares = np.sum(fit.point.residual.reshape(weights.shape) ** 2, 1)
    usual = counts * np.median(squares[counts > 0] / counts[counts > 0])
    overlap = np.prod([2 * np.sum(lags**2) - 1 for lags in fit.record.noise.correlations])
    excess = np.maximum(squares - usual, 0)
    freedom = np.maximum(counts / overlap, 1)
    is_clear = squares > usual * special.chdtri(freedom, special.ndtr(-CLEAR)) / freedom
    return excess * is_clear, is_clear & (excess > (TOLERABLE * fit.point.change) ** 2 * np.sum(weights**2, 1))
