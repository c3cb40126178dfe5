"""What a fit leaves over, split into noise and misfit."""

import dataclasses
import math

import numpy as np

from fraccore.data.findings import Misfit
from fraccore.diffusion.methods.direct.point import LARGE_MISFIT
from fraccore.diffusion.methods.direct.problem import FieldFit
from fraccore.diffusion.verdict import MisfitPlace
from fraccore.inference.field_noise import Noise, describe_noise
from fraccore.inference.verdict import measure_misfit


def misfit(fit: FieldFit) -> Misfit:
    """The residuals against the field's change, and against the noise that was measured without a model.

    That is known only roughly where noise is correlated, and so it is a cap on the noise that the residuals show.
    """
    record, usual, share = fit.record, fit.record.roughness, unfitted_share(fit)
    total = math.sqrt(np.nanmean((record.values - fit.point.frames) ** 2 * record.counts) / share)
    signal, count = math.hypot(fit.point.change, smooth := fit.point.pattern), np.count_nonzero(record.counts) * share
    noise = min(math.sqrt(max(total**2 - smooth**2, 0)), 2 * usual.level)
    return measure_misfit(total, noise, count / usual.inflation, signal, smooth, LARGE_MISFIT)


def misfit_place(fit: FieldFit) -> MisfitPlace:
    """Where the residuals persist from one frame to the next, as noise does not."""
    from scipy import ndimage

    record, scales = fit.record, fit.record.scales
    residuals = np.nan_to_num((record.values - fit.point.frames) * np.sqrt(record.counts))
    products = residuals[1:] * residuals[:-1]
    totals = np.cumsum(np.r_[0, np.maximum(products.reshape(len(products), -1).sum(1), 0)])
    lasts = np.searchsorted(totals, totals + totals[-1] / 2)
    first = int(np.argmin(np.where(lasts < len(totals), lasts - np.arange(len(totals)), len(totals))))
    last = int(lasts[first])
    if last - first > len(products) / 3:
        period = "throughout"
    else:
        period = ("start", "middle", "end")[min(3 * (first + last) // (2 * len(products)), 2)]

    by_place = ndimage.uniform_filter(products.sum(0), 3) * record.counts.any(0)
    peak = np.unravel_index(np.argmax(by_place), by_place.shape)
    inside = np.ones(by_place.shape) if record.inside is None else record.inside
    interior = ndimage.binary_erosion(inside, iterations=max(min(inside.shape) // 10, 1))
    times = scales.start + scales.duration * record.t
    position = tuple(float(scales.length * x[index]) for x, index in zip(record.space, peak, strict=True))
    return MisfitPlace((float(times[first]), float(times[last])), period, position, not interior[peak])


def frame_noise(fit: FieldFit) -> Noise:
    """The noise of a typical value, from the residuals' change between frames, which a slow misfit hardly enters."""
    record, frames = fit.record, fit.point.frames
    residuals = (record.values - frames) * np.sqrt(record.counts)
    changes = np.diff(residuals, axis=0) / math.sqrt(2)
    if np.isfinite(changes).sum() > 0.1 * np.isfinite(residuals).sum():
        residuals, frames = changes, (frames[1:] + frames[:-1]) / 2
    noise, usual = _before_fitting(describe_noise(residuals, frames, in_time=False), fit), record.roughness
    if noise.level**2 < 2 * usual.level**2:
        return noise
    # Most of it is misfit after all. To weigh by where that lies would excuse the model wherever it fails.
    return dataclasses.replace(noise, growth=usual.growth, darkest=usual.darkest)


def residual_noise(fit: FieldFit, explained: np.ndarray | float = 0.0) -> Noise:
    """The weighted residuals seen as noise. A misfit counts as correlation, and so widens the intervals."""
    residual = np.where(fit.problem.weights > 0, fit.point.residual + explained, np.nan)
    return _before_fitting(describe_noise(residual, fit.point.frames), fit)


def excess_variance(fit: FieldFit, explained: np.ndarray | float = 0.0) -> float:
    """The factor by which chi-squared overstates the evidence, because the residuals are not all noise."""
    noise = residual_noise(fit, explained)
    return max(noise.level**2 * noise.inflation, 1.0)


def unfitted_share(fit: FieldFit) -> float:
    """The share of the noise's variance that is left in the residuals."""
    return max(1 - (fit.curvature.freedom + len(fit.free)) / np.count_nonzero(fit.problem.weights), 0.05)


def _before_fitting(noise: Noise, fit: FieldFit) -> Noise:
    return dataclasses.replace(noise, level=noise.level / math.sqrt(unfitted_share(fit)))
