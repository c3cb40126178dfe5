"""What a fit leaves over, split into noise and misfit."""

import dataclasses
import math
from dataclasses import dataclass

import numpy as np

from fraccore.diffusion.descent import Fit, Problem
from fraccore.fitting.noise import Noise, describe_noise

CLEAR = 4.5  # standard errors
LARGE_MISFIT = 0.1  # of the RMS change of the field


@dataclass(frozen=True)
class Misfit:
    """The part of the residuals that persists from frame to frame. It is zero unless it stands out of the noise."""

    rms: float  # in scaled units
    share: float  # of the RMS change of the field

    @property
    def matters(self) -> bool:
        return self.share > LARGE_MISFIT


def systematic_misfit(problem: Problem, fit: Fit) -> Misfit:
    """Noise drops out of the product of two frames' residuals, and a misfit stays."""
    record = problem.record
    residuals, lag = record.values - fit.point.frames, max(len(record.t) // 12, 1)
    products = residuals[lag:] * residuals[:-lag]
    products = products[np.isfinite(products)]
    overlap = math.prod(2 * np.sum(lags**2) - 1 for lags in record.noise.correlations)
    if products.sum() <= CLEAR * math.sqrt(np.sum(products**2) * overlap):
        return Misfit(0.0, 0.0)
    rms = math.sqrt(products.mean())
    return Misfit(rms, rms / math.hypot(change(problem, fit), rms))


def change(problem: Problem, fit: Fit) -> float:
    """The RMS departure of the fitted frames from their mean over time."""
    frames = fit.point.frames
    return math.sqrt(np.average((frames - frames.mean(0)) ** 2, weights=problem.weights > 0))


def frame_noise(problem: Problem, fit: Fit) -> Noise:
    """The noise of a typical value, from the residuals' change between frames, which a slow misfit hardly enters."""
    record, frames = problem.record, fit.point.frames
    residuals = (record.values - frames) * np.sqrt(record.counts)
    changes = np.diff(residuals, axis=0) / math.sqrt(2)
    if np.isfinite(changes).sum() > 0.1 * np.isfinite(residuals).sum():
        residuals, frames = changes, (frames[1:] + frames[:-1]) / 2
    return _before_fitting(describe_noise(residuals, frames, in_time=False), problem, fit)


def residual_noise(problem: Problem, fit: Fit, explained: np.ndarray | float = 0.0) -> Noise:
    """The weighted residuals seen as noise. A misfit counts as correlation, and so widens the intervals."""
    residual = np.where(problem.weights > 0, fit.point.residual + explained, np.nan)
    return _before_fitting(describe_noise(residual, fit.point.frames), problem, fit)


def excess_variance(problem: Problem, fit: Fit, explained: np.ndarray | float = 0.0) -> float:
    """The factor by which chi-squared overstates the evidence, because the residuals are not all noise."""
    noise = residual_noise(problem, fit, explained)
    return max(noise.level**2 * noise.inflation, 1.0)


def unfitted_share(problem: Problem, fit: Fit) -> float:
    """The share of the noise's variance that is left in the residuals."""
    return max(1 - (fit.freedom + len(fit.free)) / np.count_nonzero(problem.weights), 0.05)


def _before_fitting(noise: Noise, problem: Problem, fit: Fit) -> Noise:
    return dataclasses.replace(noise, level=noise.level / math.sqrt(unfitted_share(problem, fit)))
