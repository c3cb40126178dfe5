"""Whether a field wraps around in space."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np

from fraccore.data import Field

_BLOCKS = 8  # Frames are averaged into this many, so that noise hides less.


def looks_periodic(data: Field | Mapping[str, Any]) -> bool:
    """Whether, along every axis, the field is as smooth across its two edges as it is elsewhere."""
    field = without_repeated_edge(Field.of(data))
    return all(_seamless(_profiles(field, axis), stride) for axis in range(len(field.space)) for stride in (1, 4))


def without_repeated_edge(field: Field) -> Field:
    """A ring is often saved with its first point again at the end, which would lengthen it by a step."""
    for axis in range(len(field.space)):
        profiles = _profiles(field, axis)
        if len(profiles) < 8:
            continue
        seam, *steps = (np.mean((profiles[a] - profiles[b]) ** 2) for a, b in ((0, -1), (0, 1), (-1, -2)))
        # The two ends are also alike if the field merely has a smooth extreme between them.
        if seam < min(steps) / 4 and _roughness(profiles[:-1], 1)[:4].sum() < _roughness(profiles, 1)[:4].sum():
            field = dataclasses.replace(
                field,
                space=tuple(x[:-1] if index == axis else x for index, x in enumerate(field.space)),
                values=np.delete(field.values, -1, axis + 1),
                source=None if field.source is None else np.delete(field.source, -1, axis + 1),
                notes=(*field.notes, f"The last point in {'xyz'[axis]} repeats the first, and was left out."),
            )
    return field


def _profiles(field: Field, axis: int) -> np.ndarray:
    """Points along `axis`, by everything else. Missing values count as 0 only if a whole block lacks them."""
    blocks = np.array_split(field.values, min(_BLOCKS, len(field.t)))
    means = np.stack([np.nansum(block, 0) / np.maximum(np.isfinite(block).sum(0), 1) for block in blocks])
    return np.moveaxis(means, axis + 1, 0).reshape(len(field.space[axis]), -1)


def _seamless(profiles: np.ndarray, stride: int) -> bool:
    if len(profiles) < 12 * stride:
        return stride > 1
    roughness = _roughness(profiles, stride)
    return bool(roughness[: 5 * stride - 1].max() <= 4 * np.quantile(roughness[5 * stride - 1 :], 0.9) + 1e-30)


def _roughness(profiles: np.ndarray, stride: int) -> np.ndarray:
    """The mean squares of fourth differences around the ring. The first ones span its seam."""
    ring = np.sum([np.roll(profiles, shift, 0) for shift in range(stride)], 0)
    for _ in range(4):
        ring = np.roll(ring, stride, 0) - ring
    return (ring**2).mean(1)
