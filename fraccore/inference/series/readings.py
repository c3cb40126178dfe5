"""A series as it is fitted: which readings count, and how noisy each is."""

import dataclasses
import functools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy import ndimage

from fraccore.data.findings import Finding, NoiseFloor, SetAside
from fraccore.inference.noise import Each, fit_floor_ratio, floor_ratio_with_misfit, stabilised
from fraccore.inference.series.findings import Spoilt
from fraccore.inference.series.outliers import gross_outliers, outlying
from fraccore.inference.stacks import gathered
from fraccore.inference.verdict import NEGLIGIBLE, TOLERABLE

Channels = Float[np.ndarray, "*stack channels rows"]

MOST_REVISIONS = 3  # The weights are within a factor after the first, and the wild readings found by the second.
_EVEN = 1e3  # times the largest reading: a knee that leaves the noise even
_REWEIGH = 0.2  # an RMS change in the log of the weights. A smaller one costs under 8 % of the precision.
# A misfit is about constant across a sixteenth of a record. Summed over more rows than this, it would push the knee
# so far into the noise that the logarithm is biased.
_STRETCH = 16
_OF_THE_SPREAD = 0.1  # the misfit that is tolerable in a curve that is nearly flat


@dataclass(frozen=True, eq=False)
class Readings:
    """Values `y` along a rising or falling `x`, with noise of the variance `floor`² + (`share` × signal)².

    They are weighed as if it were `floor_ratio`² + signal², which allows for the model's own error too.
    """

    x: Float[np.ndarray, "*stack rows"]
    y: Channels
    suspects: Bool[np.ndarray, "*stack channels rows"]  # the readings that are doubtful whatever the model
    kept: Bool[np.ndarray, "*stack rows"]
    usual: Any  # the knee, until the data show another
    floor_ratio: Any
    floor: float = 0.0
    share: float = 0.0
    sizes: Channels | None = None  # of the noise, up to a factor, once a fit has shown them
    parts: Int[np.ndarray, " rows"] | None = None  # rising numbers of curves that share the noise, each with its own x
    replicates: Int[np.ndarray, " rows"] | None = None  # the specimen that each reading is of
    by_spread: bool = False  # whether a misfit is a share of the spread even if the readings are relative
    # For each reason, the rows that show the apparatus. They are never taken back.
    spoilt: Mapping[str, Bool[np.ndarray, " rows"]] = dataclasses.field(default_factory=dict)
    shared_error: Channels | None = None  # one deviation of an error that the readings share, such as a correction's
    weights: Float[np.ndarray, " rows"] | None = None  # one over each stated deviation, which replace the noise's law

    @classmethod
    def screened(
        cls,
        x: np.ndarray,
        y: np.ndarray,
        relative: bool = False,
        parts: np.ndarray | None = None,
        replicates: np.ndarray | None = None,
    ) -> Self:
        """Before any fit. `relative` readings are positive and span decades, so their noise starts as a share."""
        return cls.all_screened(x[None], np.atleast_2d(y)[None], relative, parts, replicates)[0]

    @classmethod
    def all_screened(
        cls, x: np.ndarray, y: Channels, relative: bool, parts: Any = None, replicates: Any = None
    ) -> list[Self]:
        """As `screened`, for each series of a stack."""
        suspects = np.concatenate([*map(gross_outliers, np.split(y, cuts_of(parts), -1))], -1)
        usual = _EVEN * np.abs(y).max((1, 2), where=~suspects, initial=0) * (not relative)
        floor_ratio, kept = usual.copy(), np.asarray(~suspects.any(1))
        # These are the lower half of a noise floor, or they are wild. A fit will tell.
        negative = (y <= 0) & kept[:, None] & relative
        for number in np.flatnonzero(negative.mean((1, 2)) > 0.1):
            floor_ratio[number] = np.median(-y[number][negative[number]]) / TOLERABLE
        kept &= ~negative.any(1) | (floor_ratio > 0)[:, None]
        members = zip(x, y, suspects | negative, kept, usual.tolist(), floor_ratio.tolist(), strict=True)
        return [cls(*member, parts=parts, replicates=replicates) for member in members]  # type: ignore[misc]

    @classmethod
    def stacked(cls, members: Sequence[Self]) -> Self:
        """Series that keep as many readings, as one with a leading axis."""
        return dataclasses.replace(members[0], **gathered(members, "x", "y", "kept", "usual", "floor_ratio"))

    @property
    def whole(self) -> bool:
        """Whether every reading is kept."""
        return np.count_nonzero(self.kept) == self.kept.size

    @functools.cached_property
    def values(self) -> Channels:
        """The readings that are kept."""
        return among(self.y, self.kept)

    @functools.cached_property
    def even(self) -> Channels:
        """The same, on the scale on which their noise is even."""
        return stabilised(self.values, np.expand_dims(self.floor_ratio, (-2, -1)))

    def weighted(self, values: np.ndarray) -> np.ndarray:
        """`values` has an entry for each reading that is kept."""
        return values if self.weights is None else values * self.weights[self.kept]

    @functools.cached_property
    def signal(self) -> Any:
        """What a misfit is a share of: the readings themselves if they are relative, and else their spread."""
        squares = self.values**2
        level = np.sqrt(np.mean(squares / (squares + np.expand_dims(self.floor_ratio, (-2, -1)) ** 2), (-2, -1)))
        return np.where(np.logical_or(self.usual, self.by_spread), self._spread, level)[()]

    @property
    def tolerable(self) -> Any:
        return np.minimum(TOLERABLE, _OF_THE_SPREAD * self._spread / self.signal)

    @functools.cached_property
    def _spread(self) -> Any:
        return self.even.std((-2, -1))

    @property
    def spoilt_rows(self) -> Bool[np.ndarray, " rows"]:
        return functools.reduce(np.logical_or, self.spoilt.values(), np.zeros(len(self.x), bool))

    @property
    def outliers(self) -> Bool[np.ndarray, " rows"]:
        return ~(self.kept | self.spoilt_rows)

    def without(self, rows: Bool[np.ndarray, " rows"], reason: str) -> Self:
        """With those rows left out as spoilt."""
        spoilt = {**self.spoilt, reason: self.spoilt.get(reason, False) | rows}
        return dataclasses.replace(self, kept=self.kept & ~rows, spoilt=spoilt)

    def notes(self, places: np.ndarray, axis_unit: str, unit: str, gain: float = 1.0) -> list[Finding]:
        """`places` are those of the rows on the user's axis."""
        found: list[Finding] = [
            Spoilt(float(places[rows].min()), float(places[rows].max()), axis_unit, reason)
            for reason, rows in self.spoilt.items()
        ]
        if not self.whole and self.outliers.any():
            found.append(SetAside(tuple(places[self.outliers].tolist()), axis_unit))
        if self.share and self.floor_ratio != self.usual:
            found.append(NoiseFloor(gain * self.floor, unit, self.share))
        return found

    def revised(self, fitted: Channels, jacobian: Float[np.ndarray, "channels rows parameters"]) -> "Readings":
        """As a fit shows them; or these same readings, if that would not move the fit."""
        if self.weights is None:
            return all_revised([self], fitted[None], jacobian[None])[0]
        errors, least = self.weights * (self.y - fitted), NEGLIGIBLE * np.sqrt(np.mean(fitted**2))
        suspects = self.suspects | self.spoilt_rows
        aside = outlying(errors[None], (self.weights[:, None] * jacobian)[None], suspects[None], np.array([least]))[0]
        kept = ~(aside.any(0) | self.spoilt_rows)
        return self if (kept == self.kept).all() else dataclasses.replace(self, kept=kept)


def all_revised(members: Sequence[Readings], fitted: Channels, jacobian: np.ndarray) -> list[Readings]:
    """As `Readings.revised`, for each of some series with as many rows."""
    y, suspects, old, usual, floor_ratio = gathered(members, "y", "suspects", "kept", "usual", "floor_ratio").values()
    kept, waiting = old.copy(), np.ones(len(members), bool)
    floor, share = np.zeros((2, len(members)))
    spoilt = np.zeros_like(old)
    for number, member in enumerate(members):
        if member.spoilt:
            spoilt[number] = member.spoilt_rows
    suspects = suspects | spoilt[:, None]
    for _ in range(2):  # The noise tells what is wild, and is measured without that.
        was, counts = kept.copy(), kept.sum(1)
        for count in np.unique(counts[waiting]):
            some = waiting & (counts == count)
            errors, signal = y[some] - fitted[some], fitted[some]
            floor[some], share[some], floor_ratio[some] = _noise(
                among(errors, kept[some]), among(signal, kept[some]), floor_ratio[some], usual[some]
            )
            sizes = _sizes(signal, floor_ratio[some])
            least = NEGLIGIBLE * np.sqrt(np.mean((signal / sizes) ** 2, (1, 2)))
            aside = outlying(
                np.clip(errors / sizes, -1e50, 1e50), jacobian[some] / sizes[..., None], suspects[some], least
            )
            kept[some] = ~(aside | ((y[some] <= 0) & (floor_ratio[some] == 0)[:, None, None])).any(1) & ~spoilt[some]
        waiting = (was != kept).any(1)
    sizes, then = _sizes(fitted, floor_ratio), gathered(members, "floor_ratio", "floor")
    stale = (then["floor_ratio"] != usual) & (np.abs(floor - then["floor"]) > 2 * _REWEIGH * floor)
    reweighed = floor_ratio != then["floor_ratio"]
    if (moved := np.flatnonzero(reweighed)).size:
        before = _sizes(fitted[moved], then["floor_ratio"][moved])
        of_kept = jacobian[moved] * old[moved, None, :, None]
        reweighed[moved] = _change_of_weights(before, sizes[moved], of_kept) >= _REWEIGH
    found = list(members)
    for n in np.flatnonzero((kept != old).any(1) | stale | reweighed):
        noise: dict[str, Any] = {
            "floor_ratio": float(floor_ratio[n]),
            "floor": float(floor[n]),
            "share": float(share[n]),
        }
        found[n] = dataclasses.replace(found[n], kept=kept[n], sizes=sizes[n], **noise)
    return found


def _change_of_weights(before: Channels, sizes: Channels, jacobian: np.ndarray) -> Each:
    """The standard deviation of the change in the log of the weights, with each reading counted by its leverage.

    On an even clock, the few readings of the first decade fix a parameter, and a plain mean would not see them.
    """
    weighted = (jacobian / sizes[..., None]).reshape(len(sizes), -1, jacobian.shape[-1])
    leverages = (np.linalg.qr(np.nan_to_num(weighted))[0] ** 2).sum(-1) + 1e-300
    changes = np.log(sizes / before).reshape(leverages.shape)
    changes -= np.average(changes, 1, leverages, keepdims=True)
    return np.sqrt(np.average(changes**2, 1, leverages))


def among(values: Channels, kept: Bool[np.ndarray, "*stack rows"]) -> Channels:
    """Only the rows that are kept, of which each series has as many."""
    if kept.all():
        return values
    return values[np.broadcast_to(kept[..., None, :], values.shape)].reshape(*values.shape[:-1], -1)


def _sizes(signal: Channels, floor_ratio: Each) -> Channels:
    return np.sqrt(signal**2 + floor_ratio[:, None, None] ** 2 + 1e-300)


def _noise(errors: Channels, signal: Channels, floor_ratio: Each, usual: Each) -> tuple[Each, Each, Each]:
    """The floor and the share, and the knee by which to weigh."""

    def joined(*parts: Channels) -> Iterator[np.ndarray]:
        return (part.reshape(len(errors), -1) for part in parts)

    sizes = _sizes(signal, floor_ratio)
    samples, middles = joined(_changes(errors / sizes) * sizes[..., 1:-1], signal[..., 1:-1])
    white, share = fit_floor_ratio(samples, middles, usual)
    slow, rows = _slow_part(errors / sizes)
    slow, signal = joined(slow * sizes, signal)
    return white * share, share, floor_ratio_with_misfit(slow, signal, white, share, usual, rows)


def cuts_of(parts: np.ndarray | None) -> list[int]:
    """The rows at which a new part begins."""
    return [] if parts is None else (np.flatnonzero(np.diff(parts)) + 1).tolist()


def _changes(residuals: Channels) -> Channels:
    """Samples of the noise, which a smooth misfit hardly enters."""
    return np.diff(residuals, 2) / math.sqrt(6)


def _slow_part(residuals: Channels) -> tuple[Channels, int]:
    """Running sums over so many rows, in which white noise keeps its size while a misfit adds up."""
    rows = min(max(residuals.shape[-1] // _STRETCH, 1), _STRETCH)
    return ndimage.uniform_filter1d(residuals, rows, mode="constant") * math.sqrt(rows), rows
