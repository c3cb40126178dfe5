"""A curve on its panels' nodes. Every curve is fitted through this, whatever gives its model's values and Jacobian."""

import functools
import math
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

from fraccore.inference.noise import stabilised
from fraccore.inference.series.panels import Panels
from fraccore.inference.series.problem import Residuals
from fraccore.inference.series.readings import Readings, among

AtNodes = Float[np.ndarray, "*stack nodes"]


@dataclass(frozen=True, eq=False)
class ReducedSeries:
    """The sum of squares is |`weights` · g(f) - `target`|² + a constant.

    f holds a model's values at the nodes, one channel after another, and g is the scale on which the noise is even.
    """

    readings: Readings
    panels: Panels

    @functools.cached_property
    def weights(self) -> AtNodes:
        return np.tile(self.panels.weights, self._channels) / self._signal

    @property
    def target(self) -> AtNodes:
        return self.panels.project(self.readings.even, -1).reshape(self.weights.shape) / self._signal

    def residuals(self, values: AtNodes, jacobian: Float[np.ndarray, "*stack nodes coordinates"]) -> Residuals:
        """At every reading that is kept."""
        readings = self.readings
        floor_ratio = np.expand_dims(readings.floor_ratio, -1)
        sizes = np.sqrt(values**2 + floor_ratio**2)
        positive = np.where(floor_ratio > 0, values, sizes)  # A tail may sink below the model's own rounding.
        even = self.weights * stabilised(positive, floor_ratio)
        predicted = self._lifted(even[..., None])[..., 0]
        errors = predicted - readings.weighted(readings.even).reshape(predicted.shape) / self._signal
        gains = self.weights / sizes
        jacobian = self._lifted(gains[..., None] * jacobian)
        signal = self._less_its_mean(even) if readings.by_spread else gains * values
        strength = np.linalg.norm(signal, axis=-1) / math.sqrt(errors.shape[-1])
        replicates = None if readings.replicates is None else readings.replicates[readings.kept]
        gradient = np.vecmat(errors, jacobian)
        shared = None
        if readings.shared_error is not None:
            shared = among(readings.shared_error, readings.kept) / np.hypot(readings.values, floor_ratio)
            shared = readings.weighted(shared).ravel() / self._signal
        return Residuals(errors, jacobian, gradient, readings.tolerable, strength, shared, replicates)

    @property
    def _channels(self) -> int:
        return self.readings.y.shape[-2]

    @property
    def _signal(self) -> Float[np.ndarray, "*stack 1"]:
        return np.expand_dims(self.readings.signal, -1)

    def _less_its_mean(self, weighted: Float[np.ndarray, "*stack nodes"]) -> Float[np.ndarray, "*stack nodes"]:
        mean = np.vecdot(weighted, self.weights) / np.vecdot(self.weights, self.weights)
        return weighted - self.weights * np.expand_dims(mean, -1)

    def _lifted(self, table: Float[np.ndarray, "*stack nodes columns"]) -> Float[np.ndarray, "*stack rows columns"]:
        *stack, _, columns = table.shape
        by_channel = table.reshape(*stack, self._channels, -1, columns)
        return self.panels.lift(by_channel, -2).reshape(*stack, -1, columns)
