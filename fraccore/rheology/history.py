"""Stress-strain histories, with noise on both channels."""

import dataclasses
import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from jaxtyping import Bool, Float

from fraccore.data import FraccoreError, Measurement
from fraccore.fitting.least_squares import triangle
from fraccore.rheology.convolution import Convolution
from fraccore.rheology.loading import CHANNELS, Loading, noise_level
from fraccore.rheology.model import Model, Point
from fraccore.rheology.reduction import Reduction

_SMALLEST_DIRECTION = 1e-9
_PROBE_SAMPLES = 16_000
_TOLERABLE = 0.05  # of the response's standard deviation
_AT_REST = 0.02  # of the loading's range


@dataclass(frozen=True, eq=False, kw_only=True)
class ReducedHistory(Reduction):
    """The residuals of the response, projected on the few directions in which any material could move them."""

    loading: Loading
    used: Bool[np.ndarray, " samples"]
    design: Float[np.ndarray, "count directions+1"]  # The last column is constant, for a preload.
    coordinates: Float[np.ndarray, "directions rows"]
    to_basis: Float[np.ndarray, "directions+1 equations"]  # design · to_basis is orthonormal.
    scale: float
    preloaded: bool = False

    @property
    def count(self) -> int:
        return len(self.design)

    @property
    def tolerable(self) -> float:
        return _TOLERABLE

    @property
    def extra_parameters(self) -> int:
        return int(self.preloaded)

    def relative(self, misfit: float) -> float:
        response = self.loading.response[self.used]
        rest = 0.0 if self.loading.initial == "step" or not self.used[0] else response[0]
        return misfit * self.scale / math.sqrt(np.mean((response - rest) ** 2))

    def with_preload(self) -> Self:
        """The same problem with an unknown constant in the response, which is projected out."""
        constant = self.to_basis.T @ self.design.sum(0) / math.sqrt(self.count)
        outside = np.eye(len(constant)) - np.outer(constant, constant)
        return dataclasses.replace(self, mixing=outside @ self.mixing, target=outside @ self.target, preloaded=True)

    def preload(self, responses: np.ndarray) -> float:
        return -float(self._differences(responses).mean()) if self.preloaded else 0.0

    def contradicted(self, responses: np.ndarray) -> bool:
        """Whether the first sample, taken at rest, shows that the preload only soaks up a misfit."""
        loading, first = self.loading, self._differences(responses)[0]
        at_rest = abs(loading.values[self.used][0]) < _AT_REST * np.ptp(loading.values)
        noise = noise_level(loading.t, loading.response)
        return at_rest and abs(first + self.preload(responses)) > max(abs(first), 5 * noise)

    def residuals(self, responses: np.ndarray) -> np.ndarray:
        return (self._differences(responses) + self.preload(responses)) / self.scale

    def lift(self, vectors: np.ndarray) -> np.ndarray:
        return self.design @ (self.to_basis @ vectors)

    def fitted(self, model: Model, point: Point) -> np.ndarray:
        loading, fitted = self.loading, self.measurement.y[self.measurement.used]
        response = loading.response[self.used] + self.scale * self.residuals(self.linearise(model, point)[0])
        fitted[:, 1 - CHANNELS.index(loading.imposed)] = loading.as_measured(response)
        return fitted

    def shared_error(self, responses: np.ndarray) -> np.ndarray:
        """A baseline taken from the first sample carries that sample's noise into every other, as a false step."""
        if self.loading.initial not in ("offset", "length"):
            return super().shared_error(responses)
        ages = self.loading.t[self.used] - self.loading.t[0]
        return self.loading.noise * np.interp(ages, np.exp(self.log_time), responses) / self.scale

    def _differences(self, responses: np.ndarray) -> np.ndarray:
        return self.design[:, :-1] @ (self.coordinates @ responses) - self.loading.response[self.used]


def reduce_history(measurement: Measurement, loading: Loading) -> ReducedHistory:
    instant = np.zeros(len(loading.rows), bool)
    instant[loading.rows] = ~loading.resolved
    measurement = dataclasses.replace(measurement, left_out={**measurement.left_out, "it lies on the step": instant})
    convolution, used = loading.convolution(), measurement.used[loading.rows]
    response = loading.response[used]
    scale, level = float(response.std()), float(np.sqrt(np.mean(loading.values**2)))
    if not scale:
        raise FraccoreError("The response does not vary, so no model can be fitted: check which columns are used.")
    design = np.column_stack([convolution.design(loading.values)[used], np.full(len(response), level)])
    _, singular, right = np.linalg.svd(triangle(design), full_matrices=False)
    keep = singular > _SMALLEST_DIRECTION * singular[0]
    to_basis, from_design = right[keep].T / singular[keep], (singular[keep, None] * right[keep])[:, :-1]
    target = to_basis.T @ (response @ design)
    unexplained = np.sum((design @ (to_basis @ target) - response) ** 2)
    signal = _signal_shares(_noise_probe(convolution, used) @ to_basis[:-1] * loading.noise, target, unexplained)
    log_level = math.log(scale / level) * (1 if loading.imposed == "strain" else -1)
    return ReducedHistory(
        measurement=measurement,
        kind=np.full(len(convolution.log_time), convolution.kind),
        log_time=convolution.log_time,
        mixing=signal @ from_design @ convolution.coordinates / scale,
        target=target / scale,
        log_level=np.full(len(convolution.log_time), log_level),
        covered=(float(np.quantile(np.diff(np.unique(loading.t)), 0.1)), math.exp(convolution.log_time[-1])),
        loading=loading,
        used=used,
        design=design,
        coordinates=convolution.coordinates,
        to_basis=to_basis,
        scale=scale,
    )


def _noise_probe(convolution: Convolution, used: np.ndarray) -> np.ndarray:
    """R such that RᵀR is the expected Gram matrix of the design of unit white noise."""
    rng, repeats = np.random.default_rng(0), min(math.ceil(_PROBE_SAMPLES / len(used)), 16)
    probes = [triangle(convolution.design(rng.choice([-1.0, 1.0], len(used)))[used]) for _ in range(repeats)]
    return np.concatenate(probes) / math.sqrt(repeats)


def _signal_shares(noise: np.ndarray, target: np.ndarray, unexplained: float) -> np.ndarray:
    """The part of each orthonormal direction that is loading, not the loading's noise.

    The specimen did not feel the noise, so plain least squares would make it too soft at short times.
    Keeping only this part makes the normal equations true on average.
    """
    _, sizes, turn = np.linalg.svd(noise, full_matrices=False)
    shares = np.minimum(sizes**2, 1)
    # Noise would show in the residuals. If it does not, the roughness is the loading itself.
    if shares @ (turn @ target) ** 2 > 2 * unexplained:
        return np.eye(len(target))
    return np.eye(len(target)) - turn.T @ (shares[:, None] * turn)
