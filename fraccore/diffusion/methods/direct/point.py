"""The frames that a hypothesis predicts, and how far they are from the measured ones."""

import functools
import math
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

from fraccore.diffusion.experiments.exposure import Exposure
from fraccore.diffusion.experiments.record import FieldRecord
from fraccore.diffusion.methods.direct.hypothesis import FieldHypothesis
from fraccore.inference.verdict import TOLERABLE

CLEAR = 4.5  # standard errors
LARGE_MISFIT = 2 * TOLERABLE  # of the field's change, which is at most about half of its range
_HOPELESS_MISFIT = 0.5  # likewise: no refinement brings this down to a tolerable one


@dataclass(frozen=True, eq=False)
class Point:
    record: FieldRecord
    weights: Float[np.ndarray, "frames *cells"]  # zero where a value is missing or left out
    hypothesis: FieldHypothesis
    exposure: Exposure
    frames: Float[np.ndarray, "frames *cells"]  # with the defect
    residual: Float[np.ndarray, "frames *cells"]  # weighted
    cost: float  # chi-squared, with the priors

    @functools.cached_property
    def pattern(self) -> float:
        """The RMS of what persists in the residuals from frame to frame, or 0 unless it stands out of the noise.

        Noise drops out of the product of two frames' residuals, and a misfit stays.
        """
        record = self.record
        residuals = np.where(self.weights > 0, (record.values - self.frames) * np.sqrt(record.counts), np.nan)
        lag = max(len(record.t) // 12, 1)
        products = residuals[lag:] * residuals[:-lag]
        products = products[np.isfinite(products)]
        overlap = math.prod(2 * np.sum(lags**2) - 1 for lags in record.noise.correlations)
        is_clear = products.sum() > CLEAR * math.sqrt(np.sum(products**2) * overlap)
        return math.sqrt(products.mean()) if is_clear else 0.0

    @property
    def pattern_cost(self) -> float:
        """The pattern's part of chi-squared."""
        return float(self.pattern**2 * np.sum(self.weights**2))

    @functools.cached_property
    def change(self) -> float:
        """The RMS departure of the frames from their mean over time."""
        return math.sqrt(np.average((self.frames - self.frames.mean(0)) ** 2, weights=self.weights > 0))

    @property
    def is_gross(self) -> bool:
        return self.pattern > LARGE_MISFIT * self.change

    @property
    def is_hopeless(self) -> bool:
        return self.pattern > _HOPELESS_MISFIT * self.change
