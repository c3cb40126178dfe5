"""A test of any length, reduced to a small least-squares problem in a network's responses."""

import abc
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, Int

from fraccore.data import Measurement
from fraccore.rheology.model import Model, Point
from fraccore.rheology.response import Response, evaluate


@dataclass(frozen=True, eq=False, kw_only=True)
class Reduction(abc.ABC):
    """The sum of squares is |mixing · f - target|² + a constant, f being the responses `kind` at `log_time`.

    For a curve, f holds the logarithms of the responses. Residuals are relative, so no unit matters.
    """

    measurement: Measurement
    kind: Int[np.ndarray, " rows"]
    log_time: Float[np.ndarray, " rows"]
    mixing: Float[np.ndarray, "equations rows"]
    target: Float[np.ndarray, " equations"]
    log_level: Float[np.ndarray, " rows"]  # the rough size of the modulus at each time, to start a search from
    covered: tuple[float, float]  # the times, in s, about which the test has something to say

    @property
    def logarithmic(self) -> np.ndarray:
        return self.kind < Response.MEAN_MODULUS

    @property
    def extra_parameters(self) -> int:
        """How many numbers besides the network's are fitted."""
        return 0

    @property
    @abc.abstractmethod
    def count(self) -> int:
        """How many values are fitted."""

    @property
    @abc.abstractmethod
    def tolerable(self) -> float:
        """The largest systematic residual that does not matter."""

    @abc.abstractmethod
    def residuals(self, responses: Float[np.ndarray, " rows"]) -> Float[np.ndarray, " count"]:
        """Model minus data, at each value of the test."""

    @abc.abstractmethod
    def lift(self, vectors: Float[np.ndarray, "equations columns"]) -> Float[np.ndarray, "count columns"]:
        """From the reduced equations to the test's values, keeping lengths and angles."""

    @abc.abstractmethod
    def fitted(self, model: Model, point: Point) -> Float[np.ndarray, "used channels"]:
        """The model's counterpart of the measurement's used rows."""

    def relative(self, misfit: float) -> float:
        """The RMS residual as a share of what was measured."""
        return misfit

    def shared_error(self, responses: Float[np.ndarray, " rows"]) -> Float[np.ndarray, " count"]:
        """The effect on the residuals of one standard deviation of an error that all of them share."""
        return np.zeros(self.count)

    def linearise(self, model: Model, point: Point) -> tuple[np.ndarray, Float[np.ndarray, "equations parameters"]]:
        """f, and the Jacobian of the reduced residuals."""
        values, slopes = evaluate(model, point, self.kind, self.log_time)
        scale = np.where(self.logarithmic, values, 1.0)
        return np.where(self.logarithmic, np.log(scale), values), self.mixing @ (slopes / scale[:, None])
