"""What was done to the specimen in a history: which channel was imposed, and how it began."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool, Float

from fraccore.data import Ambiguous, FraccoreError, Measurement
from fraccore.data.errors import require_choice
from fraccore.rheology.convolution import Convolution

CHANNELS = ("stress", "strain")
INITIAL = ("step", "ramp", "offset", "length")
_FAR = 0.05  # of a channel's range, and beyond its noise: a first value that needs explaining
_COARSE = 100  # samples


@dataclass(frozen=True, eq=False, kw_only=True)
class Loading:
    """A history's imposed channel, measured from rest, and the response to it."""

    imposed: str
    rows: Bool[np.ndarray, " all"]  # the measurement's rows that have a time and a loading
    t: Float[np.ndarray, " samples"]
    values: Float[np.ndarray, " samples"]
    response: Float[np.ndarray, " samples"]
    noise: float  # of the loading
    initial: str
    rise: float
    delay: float
    length: float | None = None  # the unit of strain, where the file held lengths

    @property
    def resolved(self) -> Bool[np.ndarray, " samples"]:
        """At the very instant of a step, a springpot's stress is infinite and no instrument's reading is true."""
        return (self.t > self.t[0]) | (self.rise + self.delay > 0)

    def convolution(self) -> Convolution:
        return Convolution.over(self.t, self.imposed, self.rise, self.delay)

    def as_measured(self, response: np.ndarray) -> np.ndarray:
        """A response, back in the terms of the file."""
        return self.length * (1 + response) if self.length and self.imposed == "stress" else response


def loading_of(measurement: Measurement, imposed: str | None, initial: str | None, start: float | None) -> Loading:
    """Rows left out of the fit still load the specimen, which remembers them."""
    t, channels = measurement.x, dict(zip(CHANNELS, measurement.y.T, strict=True))
    noise = {name: noise_level(t, values) for name, values in channels.items()}
    spread = {name: np.nanstd(values) for name, values in channels.items() if np.isfinite(values).any()}
    if not np.nanmax(t) > np.nanmin(t) or not spread:
        raise FraccoreError("The history has no span of time, or no values: check which columns are used.")
    if len(spread) == 1:
        (imposed,) = spread
    elif imposed is None:
        stress, strain = (_off_programme(t, values) for values in channels.values())
        imposed = "stress" if 2 * stress < strain else "strain"
    require_choice("imposed channel", imposed, CHANNELS)
    rows = ~np.isnan(t + channels[imposed])
    t, channels = t[rows], {name: values[rows] for name, values in channels.items()}
    if start is not None and start > t[0]:
        raise FraccoreError(f"The start, {start:g} s, is after the first sample at {t[0]:g} s: use a window instead.")
    initial = initial or _ask_unless_at_rest(channels, noise, imposed, start)
    require_choice("initial state", initial, INITIAL)

    length = None
    if initial == "length":
        length = float(channels["strain"][np.isfinite(channels["strain"])][0])
        if length <= 0:
            raise FraccoreError(f"The first length is {length:g}, which is not positive: choose offset instead.")
        channels["strain"], noise["strain"] = channels["strain"] / length - 1, noise["strain"] / length
    values, response = channels.pop(imposed), channels.popitem()[1]
    if initial in ("offset", "length"):
        values = values - values[0]
    if not values.any():
        raise FraccoreError(f"The {imposed} never leaves its first value, so nothing loads the specimen: choose step.")
    lead = 0.0 if start is None else t[0] - start
    rise, delay = (0.0, lead) if initial == "step" else (lead or t[t > t[0]][0] - t[0], 0.0)
    return Loading(
        imposed=imposed, rows=rows, t=t, values=values, response=response, noise=noise[imposed],
        initial=initial, rise=rise, delay=delay, length=length,
    )  # fmt: skip


def _off_programme(t: np.ndarray, values: np.ndarray) -> float:
    """How far a channel typically strays from the ramps, holds and sinusoids that an instrument imposes.

    Each of those obeys x[k - 1] + x[k + 1] = a x[k] + b. Noise does not, nor does a material's slow memory.
    """
    known = np.isfinite(t + values)
    t, values = t[known], values[known]
    if len(t) < 10 or not np.ptp(values):
        return 0.0
    coarse = np.interp(np.linspace(t[0], t[-1], min(len(t), _COARSE)), t, values)
    sums, middle = coarse[:-2] + coarse[2:], np.column_stack([coarse[1:-1], np.ones(len(coarse) - 2)])
    errors = sums - 2 * middle[:, 0], sums - middle @ np.linalg.lstsq(middle, sums)[0]
    return float(min(np.quantile(np.abs(error), 0.75) for error in errors) / values.std()) + 1e-9


def _ask_unless_at_rest(
    channels: dict[str, np.ndarray], noise: dict[str, float], imposed: str, start: float | None
) -> str:
    for name in ("strain", imposed):
        known = channels[name][np.isfinite(channels[name])]
        if known.size and abs(first := known[0]) > _FAR * np.ptp(known) + 5 * noise[name]:
            if start is not None:
                return "step"
            raise Ambiguous(
                f"The {name} starts at {first:.4g}, far from zero: say whether that is a sudden step, an offset to "
                "subtract, or the specimen's length, with --initial step, offset or length.",
                "initial",
                ("step", "offset", "length"),
            )
    return "ramp"


def noise_level(t: np.ndarray, values: np.ndarray) -> float:
    """The standard deviation of white noise, from fourth divided differences, leaving out those across a kink."""
    if len(t) < 10:
        return 0.0
    every = max(len(t) // 20_000, 1)
    times, windows = (np.lib.stride_tricks.sliding_window_view(array, 5)[::every] for array in (t, values))
    with np.errstate(all="ignore"):
        gaps = (times[:, :, None] - times[:, None, :]) / np.ptp(times, axis=1)[:, None, None]
        weights = 1 / (gaps + np.eye(5)).prod(2)
        differences = np.abs((weights * (windows - windows[:, :1])).sum(1)) / np.linalg.norm(weights, axis=1)
    differences = differences[np.isfinite(differences)]
    if not differences.size:
        return 0.0
    return float(np.sqrt(np.mean(differences[differences <= 6 * np.median(differences)] ** 2)))
