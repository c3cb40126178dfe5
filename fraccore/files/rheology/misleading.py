"""Rows that show the instrument and not the material. Every function takes rows with the axis rising."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool, Float

from fraccore.files.tables.blocks import FEWEST_ROWS
from fraccore.inference.noise import noise_level

Series = Float[np.ndarray, " rows"]
Mask = Bool[np.ndarray, " rows"]

REASONS = {
    "ramp": "the load is still being applied",
    "ringing": "the instrument is still ringing from the start",
    "recovery": "the load has been taken off",
    "inertia": "the instrument's inertia dominates",
}
"""Why rows are left out, by the names that put them back."""

_SETTLED, _HELD, _NOISIEST = 0.01, 0.03, 0.05  # as fractions of the held level
_CLEAR = 0.1  # of a curve: the least departure that is put down to the instrument
_GLANCE = 4000  # rows, which give a share to 0.01
_RAW_PHASE = 175  # degrees: beyond it, nearly all of the torque goes to accelerate the tool


def in_order(x: Series, usable: Mask) -> np.ndarray:
    """The usable rows, by rising x."""
    rows = np.flatnonzero(usable & np.isfinite(x))
    return rows[np.argsort(x[rows], kind="stable")]


def without_spikes(values: Series) -> Series:
    """The median of each reading and its two neighbours."""
    return np.median(np.lib.stride_tricks.sliding_window_view(np.pad(values, 1, "edge"), 3), 1)


def noise_of(values: Series) -> float:
    """The noise from row to row, however the rows are spaced."""
    return noise_level(np.arange(len(values), dtype=float), values)


@dataclass(frozen=True)
class Hold:
    """A stress or strain that is brought to a level and kept there."""

    level: Series  # what to divide the response by
    spread: float  # of the held values, relative to the level
    error: float  # the relative standard error of the level
    origin: float  # when an ideal step would have been made
    ramp: float  # the share of the record that it took to get there; 0 if too few rows show it
    unsettled: Mask
    at_rest: Mask


def may_be_held(t: Series, drive: Series) -> bool:
    """False if a glance at a long record, in any order, shows that most of its later half is far from any one level."""
    t, drive = (one[:: max(len(t) // _GLANCE, 1)] for one in (t, drive))
    rows = in_order(t, np.isfinite(drive))
    late = drive[rows[len(rows) // 2 :]]
    return len(rows) < _GLANCE // 2 or np.mean(np.abs(late / np.median(late) - 1) <= 5 * _NOISIEST) > 0.4


def find_hold(t: Series, drive: Series) -> Hold | None:
    level = np.median(drive[len(drive) // 2 :])
    if not level:
        return None
    share = drive / level
    noise, gap = noise_of(share[len(share) // 2 :]), np.abs(share - 1)
    held = gap <= max(_HELD, 5 * noise)
    first = int(held.argmax())
    if noise > _NOISIEST or held[first:].mean() < 0.95 or len(t) - first < 3:
        return None
    origin, duration = _ramp(t[: first + 1], share[: first + 1])
    on_the_way = (np.abs(share[:first]) > 0.1).sum()
    closing_in = (gap > max(_SETTLED, 3 * noise)) & (t - origin <= 2 * (t[first] - origin))
    # Two ramp times on, a ramp and a step at its middle differ by under 1 % for orders up to 0.6.
    unsettled = ~held | closing_in | (t - origin < 2 * duration * (share[0] < 0.5))
    spread = float(share[held].std())
    return Hold(
        level=np.where(
            held & (spread > 2 * noise), drive, drive[held].mean() if noise else level
        ),  # Follow a drift, but not noise.
        spread=spread,
        error=0.0 if spread > 2 * noise else spread / np.sqrt(held.sum()),
        origin=origin,
        ramp=duration / (t[-1] - origin) if on_the_way >= 3 else 0.0,
        unsettled=unsettled,
        at_rest=(t < origin - duration / 2) & (np.abs(share) < max(_SETTLED, 3 * noise)),
    )


def _ramp(t: Series, share: Series) -> tuple[float, float]:
    """The middle and the duration of a ramp, from the rows up to its end."""
    if share[0] >= 0.5:  # The record begins too late to show it.
        return 0.0, t[-1] - t[0]
    if abs(share[-2]) < 0.1:  # It falls between two rows.
        return (t[-2], t[-1] - t[-2]) if t[-2] * t[-1] > 0 else (0.0, 0.0)
    middle = t[-1] - np.trapezoid(share, t)
    return middle, 2 * (t[-1] - middle)


def released(drive: Series) -> Mask:
    """The rows after a stress or strain that was applied has gone back to zero."""
    share = np.abs(drive) / (np.percentile(np.abs(drive), 98) or np.inf)
    gone = np.maximum.accumulate(share > 0.5) & (share < 0.5)
    return np.maximum.accumulate(gone) & bool(gone.any() and np.median(share[gone]) < 3 * _NOISIEST)


def unloaded(t: Series, compliance: Series) -> list[tuple[float, float]]:
    """The spans of time in which the load of a creep curve is off: one to its end, or one in each of its cycles."""
    if len(t) < 10:
        return []
    smooth, moves = without_spikes(compliance), np.diff(compliance)
    peaks = _peaks(smooth, max(10 * noise_of(compliance), _HELD * np.ptp(smooth) / 10))
    ends = [*peaks[1:], len(moves)]
    # A recovery is fastest at its start. Ringing, and a drift, turn gently.
    falls = [peak - 1 + int(moves[peak - 1 : end].argmin()) for peak, end in zip(peaks, ends, strict=False)]
    if len(peaks) < 2 or any(
        fall > peak + 1 or end - fall < 2 * FEWEST_ROWS for peak, fall, end in zip(peaks, falls, ends, strict=True)
    ):
        return [] if (end := _unloading(t, compliance)) is None else [(end, np.inf)]
    rises = [t[fall + moves[fall:end].argmax()] for fall, end in zip(falls, peaks[1:], strict=False)]
    return list(zip(t[falls].tolist(), [*rises, np.inf], strict=True))


def _peaks(values: Series, prominence: float) -> list[int]:
    if (np.maximum.accumulate(values) - values).max() < prominence:
        return []  # Plain creep never falls, and is spared a slow import.
    from scipy.signal import find_peaks

    return find_peaks(values, prominence=prominence)[0].tolist()


def _unloading(t: Series, compliance: Series) -> float | None:
    """When a creep curve peaks and falls for good, as it does only once the load is off. Ringing rises again."""
    smooth = without_spikes(compliance)
    peak = len(t) - 1 - int(smooth[::-1].argmax())
    after, noise = smooth[peak:], noise_of(compliance[max(peak - 10, 0) :])
    fall, rebound = after[0] - np.median(after[-3:]), (after - np.minimum.accumulate(after)).max()
    if (
        min(peak, len(after)) < 5
        or fall <= max(_HELD * abs(after[0]), 10 * noise)
        or rebound > max(fall / 10, 8 * noise)
    ):
        return None
    # Noise may put the peak a few rows early, but recovery is never faster than at its start.
    first, fallen = peak - 1, peak + int((after < after[0] - 5 * noise).argmax())
    drops = -np.diff(compliance[first : fallen + 1])
    sudden = drops.max() > 5 * noise
    return float(t[first + int(drops.argmax() if sudden else compliance[first : peak + 2].argmax())])


def inertia(omega: Series, size: Series, raw_phase: Series | None) -> Mask:
    """Rows with a raw phase near 180°, and the last ones if |G*| there rises faster than a dashpot's."""
    if raw_phase is not None:
        return np.abs(raw_phase) > _RAW_PHASE
    excess = np.log(size / omega)
    start = np.flatnonzero(np.diff(excess) <= 0).max(initial=-1) + 1
    clear = start >= len(omega) / 2 and excess[-1] - excess[start] > max(_CLEAR, 8 * noise_of(excess))
    return (omega > omega[start]) & clear
