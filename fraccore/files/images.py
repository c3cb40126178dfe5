"""TIFF stacks to arrays with coordinates."""

import io
import math
from typing import Any

import numpy as np

from fraccore.data import FraccoreError
from fraccore.files.arrays import Array
from fraccore.files.limits import MAX_VALUES, require_at_most

FRAMES, PIXELS = "frames", "pixels"
"""The units of axes that a stack does not calibrate."""

_MOST_CHANNELS = 4


def tiff_arrays(content: bytes) -> list[Array]:
    """One array for each channel, and the coordinates. A single image is a bare matrix, such as a kymograph."""
    import tifffile

    with tifffile.TiffFile(io.BytesIO(content)) as file:
        stack, axes = _stack(file, content)
        steps = _calibration(file)
    if axes == "CYX" and len(stack) > _MOST_CHANNELS:  # Frames saved with no word about them get called channels.
        axes = "TYX"
    channel = next((axis for axis in "CS" if axis in axes), "")
    channels = np.moveaxis(stack, axes.index(channel), 0) if channel else stack[None]
    outer = [axis for axis in axes if axis != channel][:-2]
    if len(outer) > 2 or {"C", "S"} & set(outer):
        raise FraccoreError(f"The stack has the axes {axes}: save one channel over time, with at most three in space.")
    # A plain stack calls its frames slices, so the outer axis is time unless another one says that it is.
    dimensions = (*(("z", "t") if outer[1:] == ["T"] else ("t", "z"))[: len(outer)], "y", "x") if outer else ()
    if len(channels) > 1 and (channels == channels[0]).all():
        channels = channels[:1]  # grey, saved as colour
    names = [f"channel {number + 1}" for number in range(len(channels))] if len(channels) > 1 else ["intensity"]
    coordinates = [
        Array(name, steps[name][0] * np.arange(size), steps[name][1])
        for name, size in zip(dimensions or ("", "x"), channels.shape[1:], strict=True)
        if name and (dimensions or steps[name][1] != PIXELS)
    ]
    return [*(Array(name, values, "", dimensions) for name, values in zip(names, channels, strict=True)), *coordinates]


def _stack(file: Any, content: bytes) -> tuple[np.ndarray, str]:
    import tifffile

    first = file.series[0]
    # Frames that were appended one by one each make a series of their own.
    series = [part for part in file.series if part.shape == first.shape] if first.axes in ("YX", "YXS") else [first]
    shape, axes = ((len(series), *first.shape), f"T{first.axes}") if len(series) > 1 else (first.shape, first.axes)
    require_at_most(math.prod(shape), MAX_VALUES, "pixels")
    if (file.imagej_metadata or {}).get("images", 1) > math.prod(shape) // first.keyframe.size:
        raise FraccoreError("The stack has fewer images than its header says, so it is cut short: save it again.")
    if first.keyframe.compression in tifffile.TIFF.DECOMPRESSORS:
        return np.reshape([part.asarray() for part in series] if len(series) > 1 else first.asarray(), shape), axes
    from PIL import Image, ImageSequence  # Pillow has the codecs, such as LZW, that tifffile leaves to a plug-in.

    frames = ImageSequence.Iterator(Image.open(io.BytesIO(content)))
    count = math.prod(shape) // first.keyframe.size
    return np.reshape([np.asarray(frames[index]) for index in range(count)], shape), axes


def _calibration(file: Any) -> dict[str, tuple[float, str]]:
    """The step and the unit of each axis, from what ImageJ records."""
    steps = {"t": (1.0, FRAMES)} | dict.fromkeys("xyz", (1.0, PIXELS))
    recorded = file.imagej_metadata or {}
    if interval := recorded.get("finterval"):
        steps["t"] = float(interval), str(recorded.get("tunit", "s"))
    if (unit := str(recorded.get("unit", "pixel"))) not in ("pixel", PIXELS):
        unit = "µm" if unit in ("micron", "microns", "um", r"\u00B5m") else unit
        across, down = file.pages.first.resolution
        steps |= {"x": (1 / across, unit), "y": (1 / down, unit), "z": (float(recorded.get("spacing", 1)), unit)}
    return steps
