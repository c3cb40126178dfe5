"""Checking a field and the settings that describe it, before any work is done."""

import dataclasses
import itertools
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from fraccore.data import Field, FraccoreError
from fraccore.data.settings import Window, require_times
from fraccore.discovery.noise import estimate_noise
from fraccore.discovery.periodicity import without_repeated_edge
from fraccore.discovery.sample import FEWEST_FRAMES

_FEWEST_POINTS = 8
_LONGEST_AXIS = 4096
_MOST_VALUES = 30_000_000
_SPIKE = 5.0  # standard deviations of the noise
_LEAST_KNOWN = 0.2  # of the values, and of the source


def take_in(
    data: Field | Mapping[str, Any], periodic: bool, window: Window | None, start: float | None
) -> tuple[Field, float]:
    """The frames to fit, and when the process began. Frames before the window still count as its history."""
    field = Field.of(data)
    if not isinstance(periodic, bool | np.bool_):
        raise FraccoreError(f"periodic must be True or False, in place of {periodic!r}.")
    require_times(window, start)
    if start is not None and start > field.t[0]:
        raise FraccoreError(f"The start must be a time at or before the first frame, {field.t[0]:g}.")
    began = float(field.t[0] if start is None else start)
    field = _without_empty_frames(field.within(*window) if window else field)
    _require_size(field)
    return _without_spikes(without_repeated_edge(field) if periodic else field), began


def _without_empty_frames(field: Field) -> Field:
    seen = np.isfinite(field.values).reshape(len(field.t), -1).any(1)
    if seen.all():
        return field
    source = None if field.source is None else field.source[seen]
    return dataclasses.replace(field, t=field.t[seen], values=field.values[seen], source=source)


def _without_spikes(field: Field) -> Field:
    """Leave out single values, such as hot pixels, that stand far outside the range of their neighbours."""
    values = field.values
    padded, inside = np.pad(values, 1, constant_values=np.nan), (slice(1, -1),) * values.ndim
    (low, high), count = np.full((2, *values.shape), np.nan), np.zeros(values.shape, np.int8)
    for axis, shift in itertools.product(range(values.ndim), (-1, 1)):
        neighbours = np.roll(padded, shift, axis)[inside]
        low, high, count = np.fmin(low, neighbours), np.fmax(high, neighbours), count + np.isfinite(neighbours)
    beyond = np.maximum(values - high, low - values)
    lone = (count > values.ndim) & (beyond > np.maximum(2 * (high - low), 0.1 * np.nanstd(values)))
    lone[0] = False  # A process may well start from a point.
    if lone.any():
        lone &= beyond > _SPIKE * np.sqrt(estimate_noise(values, [field.t, *field.space], 0).variance)
    if not lone.any():
        return field
    note = f"Spikes far outside their neighbours and the noise were left out: {lone.sum()} of {lone.size} values."
    return dataclasses.replace(field, values=np.where(lone, np.nan, values), notes=(*field.notes, note))


def _require_size(field: Field) -> None:
    frames, *points = shape = field.values.shape
    if len(points) > 2:
        raise FraccoreError("Discovery works in one or two space dimensions: take a slice, or average over z.")
    if frames < FEWEST_FRAMES or min(points) < _FEWEST_POINTS:
        raise FraccoreError(
            f"The field has {frames} frames of {' x '.join(map(str, points))} points, too few to show an equation: "
            f"give at least {FEWEST_FRAMES} frames and {_FEWEST_POINTS} points along each axis."
        )
    if max(shape) > _LONGEST_AXIS or math.prod(shape) > _MOST_VALUES:
        raise FraccoreError(
            f"Discovery takes up to {_LONGEST_AXIS} samples along an axis and {_MOST_VALUES:,} values, but the field "
            f"is {' x '.join(map(str, shape))}: average neighbouring frames or points."
        )
    for name, values in (("field", field.values), ("source", field.source)):
        if values is not None and np.isfinite(values).mean() < _LEAST_KNOWN:
            raise FraccoreError(f"Over {1 - _LEAST_KNOWN:.0%} of the {name} is missing: crop it to the part measured.")
