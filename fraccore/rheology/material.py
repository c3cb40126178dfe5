"""A fitted network with its uncertainty, from which any response follows with a band."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

from fraccore.data import Curve
from fraccore.rheology.convolution import Convolution
from fraccore.rheology.model import Model, Point
from fraccore.rheology.response import Response, evaluate

_WIDEST = 20.0  # e-folds


@dataclass(frozen=True, eq=False)
class Material:
    """A band is the linearised one, widened to hold the curves at the far ends of the profile intervals."""

    model: Model
    point: Point
    spread: Float[np.ndarray, "parameters parameters"]  # the covariance, scaled to give 95 % half-widths
    extremes: tuple[Point, ...]
    unit: str  # of a modulus; empty if the file had none

    def curve(self, kind: Response, x: Float[np.ndarray, " n"]) -> Curve:
        """A modulus or a compliance at rising times or angular frequencies."""
        sweep = kind in (Response.STORAGE_MODULUS, Response.LOSS_MODULUS)
        rows = np.full(len(x), kind), -np.log(x) if sweep else np.log(x)
        value, slopes = evaluate(self.model, self.point, *rows)
        factor = np.exp(np.minimum(self._half_width(slopes / value[:, None]), _WIDEST))
        edges = [value / factor, value * factor, *(evaluate(self.model, point, *rows)[0] for point in self.extremes)]
        unit = f"1/{self.unit}" if self.unit and kind == Response.CREEP_COMPLIANCE else self.unit
        return Curve(x, value, np.min(edges, 0), np.max(edges, 0), "rad/s" if sweep else "s", unit)

    def response(self, convolution: Convolution, t: np.ndarray, loading: np.ndarray, unit: str) -> Curve:
        """The stress under a strain history, or the strain under a stress history."""
        design, rows = (
            convolution.design(loading),
            (np.full(len(convolution.log_time), convolution.kind), convolution.log_time),
        )
        value, slopes = (design @ (convolution.coordinates @ part) for part in evaluate(self.model, self.point, *rows))
        half_width = self._half_width(slopes)
        others = [design @ (convolution.coordinates @ evaluate(self.model, point, *rows)[0]) for point in self.extremes]
        edges = [value - half_width, value + half_width, *others]
        return Curve(t, value, np.min(edges, 0), np.max(edges, 0), "s", unit)

    def spectrum(self, times: Float[np.ndarray, " n"]) -> Curve:
        """H(τ), such that G(t) = G(∞) + ∫ H(τ) exp(-t / τ) d ln τ. It is the jump in M across the negative axis."""

        def density(point: Point) -> np.ndarray:
            modulus = self.model.at(point).modulus(-1 / times + 0j)
            return np.where(modulus.imag > 1e-9 * np.abs(modulus), modulus.imag / np.pi, 0.0)

        value, nudges = density(self.point), 1e-6 * np.diag(self.model.free)
        slopes = np.column_stack([(density(self.point - nudge) - value) / 1e-6 for nudge in nudges])
        factor = np.exp(np.minimum(self._half_width(slopes / np.where(value, value, 1)[:, None]), _WIDEST))
        edges = [value / factor, value * factor, *map(density, self.extremes)]
        return Curve(times, value, np.min(edges, 0), np.max(edges, 0), "s", self.unit)

    def _half_width(self, slopes: Float[np.ndarray, "n parameters"]) -> Float[np.ndarray, " n"]:
        return np.sqrt(np.maximum((slopes @ self.spread * slopes).sum(1), 0))
