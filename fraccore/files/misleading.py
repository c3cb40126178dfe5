"""Rows that show the instrument and not the material. Every function takes rows with the axis rising."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool, Float

Series = Float[np.ndarray, " rows"]
Mask = Bool[np.ndarray, " rows"]

REASONS = {
    "ramp": "it lies on the loading ramp",
    "ringing": "the instrument is still ringing from the start",
    "recovery": "the load has been taken off",
    "inertia": "the instrument's inertia dominates",
}
"""Why rows are left out, by the names that put them back."""

_SETTLED, _HELD, _NOISIEST = 0.01, 0.03, 0.05  # as fractions of the held level
_EARLY = 0.1  # of the record: where a start-up can have effects
_SWING, _FADING_SWING = 0.1, 0.03  # in log: the least that shows ringing, and where it has died away
_RAW_PHASE = 175  # degrees: beyond it, nearly all of the torque goes to accelerate the tool


def noise_of(values: Series) -> float:
    """The standard deviation of white noise on a smooth series, from the median of its second differences."""
    return float(np.median(np.abs(np.diff(values, 2))) / (0.6745 * np.sqrt(6))) if len(values) > 2 else 0.0


@dataclass(frozen=True)
class Hold:
    """A stress or strain that is brought to a level and kept there."""

    level: Series  # what to divide the response by
    spread: float  # of the held values, relative to the level
    origin: float  # when an ideal step would have been made
    ramp: float  # the share of the record that it took to get there; 0 if too few rows show it
    unsettled: Mask
    at_rest: Mask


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
        level=np.where(held & (spread > 2 * noise), drive, level),  # Follow a drift, but not noise.
        spread=spread,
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


def start_up(t: Series, response: Series, rising: bool) -> Mask:
    """The early rows in which a step's response changes sign or swings the wrong way, as no material's does."""
    early, end = t < _EARLY * t[-1], -np.inf
    crossings = t[early & (response <= 0)]
    if len(crossings) > 1 and (response[~early] > 0).mean() > 0.95:
        end = crossings[-1]
    times, logs = t[response > 0], np.log(response[response > 0]) * (1 if rising else -1)
    starts, stops = np.flatnonzero(np.diff(np.r_[0, np.diff(logs) < 0, 0])).reshape(-1, 2).T
    swings = logs[starts] - logs[stops]
    # Noise also goes the wrong way, but neither far nor for long.
    real = (times[stops] < _EARLY * t[-1]) & (swings > 8 * noise_of(logs)) & ((stops - starts >= 3) | (starts == 0))
    if (real & (swings > _SWING)).any():
        last = np.flatnonzero(real & (swings > _FADING_SWING))[-1]
        end = max(end, times[stops[last] - 1])
    return t <= end


def recovery(t: Series, compliance: Series) -> Mask:
    """The rows after a creep curve has peaked for good."""
    peak = int(compliance.argmax())
    fall = compliance[peak] - np.median(compliance[-3:])
    clear = fall > max(_SWING * compliance[peak], 10 * noise_of(compliance[peak:]))
    return (t > t[peak]) & (clear and t[peak] >= _EARLY * t[-1] and len(t) - peak > 5)


def inertia(omega: Series, size: Series, raw_phase: Series | None) -> Mask:
    """Rows with a raw phase near 180°, and the last ones if |G*| there rises faster than a dashpot's."""
    if raw_phase is not None:
        return np.abs(raw_phase) > _RAW_PHASE
    excess = np.log(size / omega)
    start = np.flatnonzero(np.diff(excess) <= 0).max(initial=-1) + 1
    clear = start >= len(omega) / 2 and excess[-1] - excess[start] > max(_SWING, 8 * noise_of(excess))
    return (omega > omega[start]) & clear
