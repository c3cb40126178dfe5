"""The explanations of tracks: plain diffusion, with one more effect for as long as one is worth its penalty."""

import dataclasses
import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from fraccore.data import Monitor, Progress, silent
from fraccore.data.findings import Misfit
from fraccore.inference.comparison import PENALTY, TIE
from fraccore.tracks.checks import dispersions, misfit_of
from fraccore.tracks.fitting import Evaluation, maximise, point_of
from fraccore.tracks.motion import (
    CONFINED,
    DIRECTED,
    FREE,
    STUCK,
    UNKNOWN_SHARE,
    WALLED,
    AbstractMotion,
    Coordinates,
    Motion,
)
from fraccore.tracks.pieces import Pieces

Proposal = tuple[Motion, Coordinates]

# Persistence changes Brownian steps, to first order, just as noise does. So its fit cannot start from none.
FIRST_PERSISTENCE = {"persistence": 0.2, "kept_noise": UNKNOWN_SHARE[0]}
_MOST_POPULATIONS = 4  # More would only trace a continuous spread, which the intervals allow for anyway.
_DISTINCT = 2.0  # Two populations whose MSDs are within this factor are one, whose particles differ somewhat.
_LAGS = np.array([1.0, 16.0])  # at which populations are compared: one frame, and a typical track
_FIRST = {"alpha": 1.0, "msd_1": math.log(0.8), "noise_1": 0.1, "exposure": UNKNOWN_SHARE[0]}


@dataclass(frozen=True, eq=False)
class Fit:
    """A fitted model, without the arrays that are as large as the data."""

    motion: AbstractMotion
    at: Coordinates
    cost: float
    converged: bool
    misfit: Misfit | None  # None if the model is impossible

    @property
    def penalty(self) -> float:
        return PENALTY * self.motion.unknowns

    @property
    def score(self) -> float:
        return self.cost + self.penalty

    def on(self, pieces: Pieces) -> Evaluation:
        return Evaluation.of(pieces, self.motion, point_of(self.motion, self.at))


def fit_motion(pieces: Pieces, motion: AbstractMotion, start: Coordinates, to_beat: float = math.inf) -> Fit:
    """It is given up early if its score cannot come within a tie of `to_beat`."""
    local, converged = maximise(pieces, motion, start, to_beat + TIE - PENALTY * motion.unknowns)
    evaluation = local.point
    misfit = misfit_of(evaluation) if evaluation.populations else None
    return Fit(motion, evaluation.at, evaluation.cost, converged, misfit)


def fit_plain(pieces: Pieces, motion: Motion) -> Fit:
    """One free population. The steps have about unit variance, which gives the start."""
    return fit_motion(pieces, motion, _FIRST)


class MotionSearch:
    """Forward selection, first with α = 1 and then with α free.

    Whatever effects one of the two chooses, the other is also fitted with. So α never gains by an effect that its
    rival was not offered.
    """

    def __init__(self, pieces: Pieces, plain: Motion, monitor: Monitor = silent) -> None:
        self.pieces = pieces
        self.plain = plain
        self.monitor = monitor
        self.may_persist = steps_persist(pieces)
        self.fits: dict[tuple[tuple[str, ...], bool, bool], Fit] = {}

    def run(self) -> list[Fit]:
        """All the fits, best first. If α is held, they all have that α."""
        if "alpha" in self.plain.held:
            self._grown(self._kept(fit_plain(self.pieces, self.plain)))
        else:
            ordinary = self._grown(self._kept(fit_plain(self.pieces, self.plain)))
            twins = [self._twin(fit) for fit in ordinary]
            # A mixture is needed whatever α is, so the search for it is not repeated.
            fractional = self._grown(min(twins, key=lambda fit: fit.score), split=False)
            for fit in fractional[1:]:
                self._twin(fit)
        return sorted((fit for fit in self.fits.values() if fit.misfit), key=lambda fit: fit.score)

    def _grown(self, fit: Fit, split: bool = True) -> list[Fit]:
        """The fits along the way from this one to the best."""
        path = [fit]
        while fit.misfit:
            parent = best = path[-1]
            proposals = itertools.chain(
                self._more_populations(parent) if split else (), _other_effects(parent, self.may_persist)
            )
            if len(_mobile(parent)) > 1 and path[-2:][0].motion.populations == parent.motion.populations:
                # The last effect may explain what the populations were needed for.
                proposals = itertools.chain(proposals, [_without_rarest(parent)])
            for motion, start in proposals:
                self.monitor(Progress(1 - 0.95 ** len(self.fits), "Trying the explanations"))
                tried = fit_motion(self.pieces, motion, start, best.score)
                if motion.populations <= parent.motion.populations or are_distinct(tried):
                    best = min(best, self._kept(tried), key=lambda fit: fit.score)
            if best is parent:
                break
            path.append(best)
        return path

    def _twin(self, fit: Fit) -> Fit:
        """The same effects, with α free if it was 1, and the other way round."""
        assert isinstance(fit.motion, Motion)
        motion = dataclasses.replace(fit.motion, fractional=not fit.motion.fractional)
        return self._kept(fit_motion(self.pieces, motion, {**fit.at, "alpha": 1.0}))

    def _kept(self, fit: Fit) -> Fit:
        """The better of this fit and any earlier one of the same model."""
        assert isinstance(fit.motion, Motion)
        key = tuple(sorted(fit.motion.kinds)), fit.motion.persistent, fit.motion.fractional
        if key not in self.fits or fit.cost < self.fits[key].cost:
            self.fits[key] = fit
        return self.fits[key]

    def _more_populations(self, fit: Fit) -> Iterator[Proposal]:
        """Ways to split the population whose tracks differ most."""
        motion = fit.motion
        assert isinstance(motion, Motion)
        if "msd_1" in motion.held or motion.populations == min(_MOST_POPULATIONS, np.count_nonzero(self.pieces.counts)):
            return
        evaluation = fit.on(self.pieces)
        found = dispersions(evaluation)
        index = max((k for k, kind in enumerate(motion.kinds) if kind != STUCK), key=lambda k: max(found[k]))
        if not found[index].found:
            return
        if STUCK not in motion.kinds:
            yield with_stuck(evaluation, index)
        slow, fast = _sizes(evaluation, index)
        yield _split(evaluation, index, FREE, (fast, slow))
        if found[index].shape > 1 and motion.kinds[index] == FREE:
            for kind, name, first in ((CONFINED, "confinement", 0.2), (DIRECTED, "speed", 0.1)):
                richer, start = _split(evaluation, index, kind, (1.0, 1.0))
                yield richer, {**start, f"{name}_{richer.populations}": first}


def shows_motion(pieces: Pieces, best: Fit) -> bool:
    """Whether the `best` explanation beats noise alone, which makes up half of each step's unit variance."""
    still = Motion(kinds=(STUCK,), held=best.motion.held)
    return best.score < fit_motion(pieces, still, {**_FIRST, "noise_1": 0.5}, best.score).score


def steps_persist(pieces: Pieces) -> bool:
    """Whether steps one or two frames apart are clearly alike, as a camera that keeps its last frame makes them.

    Without that sign such a camera is not offered, since it could be traded against any confinement or any low α.
    """
    single = [batch.single_steps() for batch in pieces.batches]
    for lag in (1, 2):
        products = np.concatenate([(steps[..., lag:] * steps[..., :-lag]).ravel() for steps in single])
        if products.sum() > 2 * math.sqrt(products @ products):
            return True
    return False


def with_stuck(evaluation: Evaluation, index: int = 0) -> Proposal:
    """The model with a population that does not move, taken from the slower tracks of population `index`."""
    slow, fast = _sizes(evaluation, index)
    motion, start = _split(evaluation, index, STUCK, (fast, slow))
    variance = evaluation.motion.recorded_msd(evaluation.at, 1)[index, 1]
    return motion, {**start, f"noise_{motion.populations}": slow * variance / 2, "drift_left": 0.01}


def are_distinct(fit: Fit) -> bool:
    """Whether each population moves, and differs clearly from each other one."""
    assert isinstance(fit.motion, Motion)
    mobile = fit.motion.moves
    msd = fit.motion.msd(fit.at, _LAGS)[mobile]
    moving = msd[:, -1] > fit.motion.noises(fit.at)[mobile]
    apart = (
        np.abs(np.log(first / second)).max() > math.log(_DISTINCT) for first, second in itertools.combinations(msd, 2)
    )
    return bool(moving.all() and all(apart))


def _mobile(fit: Fit) -> list[int]:
    assert isinstance(fit.motion, Motion)
    return fit.motion.by_speed(fit.at)


def _sizes(evaluation: Evaluation, index: int) -> tuple[float, float]:
    """The variances of a population's slower and faster tracks, against its own: one standard deviation each way."""
    counts = evaluation.pieces.counts
    weights = evaluation.memberships[index] * counts
    logs = np.log((evaluation.populations[index].squares + 1e-3) / (counts + 1e-3))
    mean = np.average(logs, weights=weights)
    deviation = math.sqrt(np.average((logs - mean) ** 2, weights=weights))
    return math.exp(mean - deviation), math.exp(mean + deviation)


def _split(evaluation: Evaluation, index: int, kind: str, factors: tuple[float, float]) -> Proposal:
    """Half of a population becomes a new one of this kind. The factors scale the variances of the old and the new."""
    motion, at = evaluation.motion, evaluation.at
    assert isinstance(motion, Motion)
    start = dict(at)
    old, new = index + 1, motion.populations + 1
    for number, factor in zip((old, new), factors, strict=True):
        start[f"msd_{number}"] = at[f"msd_{old}"] + math.log(factor)
        start[f"noise_{number}"] = at[f"noise_{old}"] * factor
    shares = np.append(motion.log_shares(at), 0.0)
    shares[[index, -1]] = shares[index] - math.log(2)
    start |= {f"odds_{number}": share - shares[0] for number, share in enumerate(shares.tolist(), 1)}
    return motion.with_kinds(*motion.kinds, kind), start


def _without_rarest(fit: Fit) -> Proposal:
    motion = fit.motion
    assert isinstance(motion, Motion)
    shares = motion.log_shares(fit.at)
    rarest = min(_mobile(fit), key=lambda number: shares[number - 1])
    kept = [number for number in range(1, motion.populations + 1) if number != rarest]
    start = dict(fit.at)
    for new, old in enumerate(kept, 1):
        own = {name.removesuffix(f"_{old}"): value for name, value in fit.at.items() if name.endswith(f"_{old}")}
        own["odds"] = shares[old - 1] - shares[kept[0] - 1]
        start |= {f"{name}_{new}": value for name, value in own.items()}
    return motion.with_kinds(*(motion.kinds[number - 1] for number in kept)), start


def _other_effects(fit: Fit, may_persist: bool) -> Iterator[Proposal]:
    motion = fit.motion
    assert isinstance(motion, Motion)
    if may_persist and not motion.persistent:
        yield dataclasses.replace(motion, persistent=True), {**fit.at, **FIRST_PERSISTENCE}
    for index, own in enumerate(motion.kinds):
        before, after = motion.kinds[:index], motion.kinds[index + 1 :]
        for kind, name in ((CONFINED, f"confinement_{index + 1}"), (DIRECTED, f"speed_{index + 1}")):
            if own == FREE:
                yield motion.with_kinds(*before, kind, *after), {**fit.at, name: 0.0}
            elif own == kind and fit.at[name] < 1e-9:  # A later effect has taken its place.
                yield motion.with_kinds(*before, FREE, *after), fit.at
        if own == CONFINED and WALLED not in motion.kinds:
            yield motion.with_kinds(*before, WALLED, *after), fit.at
