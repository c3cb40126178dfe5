"""A quantity measured over time and space."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from jaxtyping import Float

from fraccore.data.arrays import frozen_numbers, settle
from fraccore.data.errors import FraccoreError

AXES = ("x", "y", "z")


@dataclass(frozen=True, eq=False)
class Field:
    """Values on a grid, time first, in the file's own units. NaN marks a missing value.

    Axes may be uneven and given in any order; they are stored rising.
    `units` maps "t", "x", "y", "z" and "value" to text, where known.
    """

    t: Float[np.ndarray, " times"]
    space: tuple[Float[np.ndarray, " _"], ...]
    values: Float[np.ndarray, "times *space"]
    source: Float[np.ndarray, "times *space"] | None = None
    units: Mapping[str, str] = dataclasses.field(default_factory=dict)
    name: str = ""
    notes: tuple[str, ...] = ()  # what the reader assumed; results repeat them as warnings

    def __post_init__(self) -> None:
        if not 1 <= len(self.space) <= len(AXES):
            raise FraccoreError("A field needs one, two or three space coordinates: give x, and y and z if any.")
        axes = [_axis(values, name) for name, values in zip(("t", *AXES), (self.t, *self.space), strict=False)]
        values = _values(self.values, axes, "field")
        _require_variation(values)
        source = None if self.source is None else _values(self.source, axes, "source")
        t, *space = (frozen_numbers(np.sort(axis), "coordinates") for axis in axes)
        settle(self, t=t, space=tuple(space), values=values, source=source)

    @classmethod
    def of(cls, data: "Field | Scattered | Mapping[str, Any]") -> Self:
        """`data` itself, or the field in a mapping or xarray dataset of t, x (y, z), c or u, and perhaps source."""
        if isinstance(data, cls):
            return data
        if isinstance(data, Scattered):
            raise FraccoreError(
                "The points do not lie on a grid: interpolate them onto one, or fit diffusion with the pinn method."
            )
        names = [name for name in ("c", "u") if isinstance(data, Mapping) and name in data]
        if len(names) != 1 or not isinstance(data, Mapping) or "t" not in data or "x" not in data:
            raise FraccoreError("Pass what read_field returns, or a mapping of the arrays t, x and either c or u.")
        axes = [axis for axis in ("t", *AXES) if axis in data]
        values, source = (_in_order(data.get(name), axes) for name in (names[0], "source"))
        return cls(data["t"], tuple(data[axis] for axis in axes[1:]), values, source)

    def within(self, low: float | None, high: float | None) -> Self:
        """The frames from time `low` to `high`; None leaves an end open."""
        keep = _frames_within(self.t, low, high)
        source = None if self.source is None else self.source[keep]
        return dataclasses.replace(self, t=self.t[keep], values=self.values[keep], source=source)


@dataclass(frozen=True, eq=False)
class Scattered:
    """Time series at points that form no grid. Otherwise like a `Field`."""

    t: Float[np.ndarray, " times"]
    points: Float[np.ndarray, "points dimensions"]
    values: Float[np.ndarray, "times points"]
    units: Mapping[str, str] = dataclasses.field(default_factory=dict)
    name: str = ""
    notes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        t, points = _axis(self.t, "t"), frozen_numbers(self.points, "points")
        if points.ndim != 2 or not 1 <= points.shape[1] <= len(AXES) or np.isnan(points).any():
            raise FraccoreError("The points must be a table of one to three coordinates each, with none missing.")
        values = _values(self.values, [t, np.arange(len(points))], "field")
        _require_variation(values)
        settle(self, t=frozen_numbers(np.sort(t), "times"), points=points, values=values)

    def within(self, low: float | None, high: float | None) -> Self:
        keep = _frames_within(self.t, low, high)
        return dataclasses.replace(self, t=self.t[keep], values=self.values[keep])


def _in_order(values: Any, axes: list[str]) -> Any:
    """An array that names its dimensions, as xarray's do, may have them in any order."""
    return values.transpose(*axes) if set(getattr(values, "dims", ())) == set(axes) else values


def _axis(values: Any, name: str) -> np.ndarray:
    axis = np.atleast_1d(frozen_numbers(values, f"{name} coordinates").squeeze())
    if axis.ndim != 1 or not axis.size or np.isnan(axis).any():
        raise FraccoreError(f"The {name} coordinates must be one list of numbers with none missing.")
    if len(np.unique(axis)) < len(axis):
        raise FraccoreError(f"The {name} coordinates repeat: give each once, or save them with more digits.")
    return axis


def _values(values: Any, axes: list[np.ndarray], what: str) -> np.ndarray:
    array, shape = frozen_numbers(values, what), tuple(map(len, axes))
    if array.shape != shape:
        raise FraccoreError(
            f"The {what} has shape {array.shape} but its coordinates have lengths {shape}: put time first."
        )
    for dimension, axis in enumerate(axes):
        if (np.diff(axis) < 0).any():
            array = array.take(np.argsort(axis), dimension)
    array.flags.writeable = False
    return array


def _require_variation(values: np.ndarray) -> None:
    if np.isnan(values).all():
        raise FraccoreError("Every value of the field is missing: check that the right column or array is used.")
    if np.nanmin(values) == np.nanmax(values):
        raise FraccoreError("The field is constant, so it holds no dynamics: check the column or array used.")


def _frames_within(t: np.ndarray, low: float | None, high: float | None) -> np.ndarray:
    keep = (t >= (-np.inf if low is None else low)) & (t <= (np.inf if high is None else high))
    if not keep.any():
        raise FraccoreError(f"No frame lies in the window: the times run from {t[0]:g} to {t[-1]:g}, so widen it.")
    return keep
