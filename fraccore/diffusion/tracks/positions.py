"""The fit of tracks: trapping if the steps age as it would make them, and otherwise Gaussian motion."""

import dataclasses
import math
from collections.abc import Mapping, Sequence

import numpy as np

from fraccore.data import Curve, Estimate, EstimateFlag, FraccoreError, Progress, portion
from fraccore.data.errors import require_choice
from fraccore.data.findings import Finding, LowSignalToNoise
from fraccore.data.tracks import MsdTable, Tracks
from fraccore.diffusion.anomaly import Explanation, earned
from fraccore.diffusion.settings import DiffusionSettings
from fraccore.diffusion.tracks.each import each_track
from fraccore.diffusion.tracks.parameters import apparent_diffusivity, motion_parameters, msd_curve
from fraccore.diffusion.tracks.result import TracksResult
from fraccore.diffusion.tracks.trapping import Trapping, find_trapping
from fraccore.diffusion.tracks.verdict import judge_motion, reported_order
from fraccore.experiments.tracks import ParticleTracks
from fraccore.inference.comparison import TIE, criterion_differences
from fraccore.tracks import findings
from fraccore.tracks.ageing import FEWEST_TRACKS, Ageing, find_ageing, is_intermittent
from fraccore.tracks.checks import uncertainty_of
from fraccore.tracks.drift import WANDERING
from fraccore.tracks.estimates import Estimator, compound
from fraccore.tracks.motion import ORDERS, Motion
from fraccore.tracks.observed import Observed
from fraccore.tracks.pieces import Pieces
from fraccore.tracks.preparation import Prepared, exposure_share
from fraccore.tracks.search import Fit, MotionSearch, fit_motion, fit_plain, shows_motion
from fraccore.tracks.table import TableFit

OPTIONS = frozenset({"experiment", "exposure", "fix", "window", "start"})
"""The settings that a fit of tracks heeds."""

_FEWEST_POINTS = 5  # in the mean track. Noise, D and α need three lags, and a few pairs at each.
_SLOWING = 0.9  # an order of ageing at which the mean squared step falls by a fifth in each decade of time


def fit_tracks(data: Tracks, settings: DiffusionSettings) -> TracksResult:
    require_heeded(settings, OPTIONS, "particle tracks")
    low, high = settings.window or (None, None)
    starts = [time for time in (low, settings.start) if time is not None]
    prepared = Prepared.of(data, (max(starts, default=None), high))
    pieces = Pieces.of(prepared.steps)
    plain = plain_motion(settings.fix or {}, prepared.length, data.interval)
    plain = dataclasses.replace(plain, wandering=prepared.drift.kind == WANDERING)
    notes = [*prepared.notes]
    if (exposure := exposure_share(settings.exposure, data)) is None:
        notes.append(findings.UnknownExposure())
    else:
        plain = dataclasses.replace(plain, held={**plain.held, "exposure": exposure})
    if (points := len(data.track) / data.count) < _FEWEST_POINTS:
        notes.insert(0, findings.ShortTracks(points))

    settings.monitor(Progress(0.05, "Looking for ageing"))
    ageing = find_ageing(prepared.uncut, None if settings.start is None else settings.start / data.interval)
    if ageing and not settings.fix and (trapping := find_trapping(data, prepared, ageing)):
        return _trapped(data, prepared, plain, ageing, trapping, notes)
    fits = MotionSearch(pieces, plain, portion(settings.monitor, 0.1, 0.8)).run()
    settings.monitor(Progress(0.8, "Fitting each track"))
    return _qualified(_gaussian(data, prepared, pieces, fits, notes), prepared, ageing, data.interval)


def require_heeded(settings: DiffusionSettings, heeded: frozenset[str], what: str) -> None:
    if settings.experiment and not ParticleTracks.is_chosen(settings.experiment):
        raise FraccoreError(f"These data are {what}: choose that experiment, or leave it out.")
    if idle := sorted(settings.given().keys() - heeded):
        raise FraccoreError(f"The {idle[0]} setting has no meaning for {what}: leave it out.")


def plain_motion(fix: Mapping[str, float], length: float, interval: float) -> Motion:
    """One free population, with any of α, D and the noise held."""
    held = {}
    for name, value in fix.items():
        require_choice("parameter to hold", name, ("alpha", "D", "noise"))
        if name == "alpha" and ORDERS[0] <= value <= ORDERS[1]:
            held["alpha"] = value
        elif name == "D" and value > 0:
            held["msd_1"] = math.log(2 * value / length**2)
        elif name == "noise" and value >= 0:
            held["noise_1"] = (value / length) ** 2
        else:
            allowed = f"from {ORDERS[0]} to {ORDERS[1]}" if name == "alpha" else "that is positive"
            raise FraccoreError(f"{name} cannot be held at {value:g}: give a value {allowed}.")
    fractional = held.get("alpha", 1) != 1
    return Motion(held=held, fractional=fractional, frame_time=interval if "D" in fix else 1.0)


def explained(fits: Sequence[Fit | TableFit], scores: np.ndarray) -> dict[Explanation, int]:
    """Each fit as an explanation, with its place among the fits. The best comes first."""
    found: dict[Explanation, int] = {}
    for index in np.argsort(scores, kind="stable").tolist():
        motion, at, misfit = fits[index].motion, fits[index].at, fits[index].misfit
        assert isinstance(motion, Motion) and misfit
        explanation = Explanation(
            motion.fractional, motion.effects, motion.order(at), float(scores[index]), misfit.systematic
        )
        if not any((each.fractional, each.effects) == (motion.fractional, motion.effects) for each in found):
            found[explanation] = index
    return found


def _gaussian(
    data: Tracks, prepared: Prepared, pieces: Pieces, fits: Sequence[Fit], notes: Sequence[Finding]
) -> TracksResult:
    estimators: dict[Fit, Estimator] = {}

    def estimator(fit: Fit) -> Estimator:
        if fit not in estimators:
            uncertainty = uncertainty_of(fit.on(pieces))
            estimators[fit] = Estimator(fit.motion, fit.at, uncertainty, prepared.length, data.interval, data.units)
        return estimators[fit]

    def ranked(variance: float) -> dict[Explanation, int]:
        return explained(
            fits, criterion_differences([fit.cost for fit in fits], [fit.penalty for fit in fits], variance)
        )

    if not fits:
        raise FraccoreError("No motion is possible with the values that are held: check them, and their units.")
    if "alpha" in fits[0].motion.held:
        explanations = ranked(1.0)
        transport, reported = "held", next(iter(explanations))
        orders = {"alpha": Estimate.held(reported.alpha)}
    else:
        closest = next(fit for fit in fits if "alpha" in fit.motion.parameters)
        explanations = ranked(estimator(closest).uncertainty.usual_inflation)
        fractional = next(each for each in earned([*explanations]) if each.fractional)
        free = estimator(fits[explanations[fractional]]).own("alpha")
        transport, reported = judge_motion([*explanations], free)
        orders = {"alpha": reported_order(transport, reported, free), "alpha_free": free.flagged(EstimateFlag.DERIVED)}

    fit = fits[explanations[reported]]
    if not fit.converged:  # It was given up as a rival, before the differences between tracks were allowed for.
        fit = fit_motion(pieces, fit.motion, fit.at)
    own, evaluation = estimator(fit), fit.on(pieces)
    observed = Observed.of(data, prepared.steps, prepared.length, prepared.drift, evaluation)
    each = each_track(prepared.steps, evaluation, prepared.length, data.interval)
    summaries = {"D_apparent": apparent_diffusivity(own), **each.spreads}
    parameters = motion_parameters(own)
    # A well and walls fit much alike, but give different values of D. So its interval holds those of any such tie.
    for rival, index in explanations.items():
        alike = rival.fractional == reported.fractional and fits[index].motion.populations == fit.motion.populations
        if alike and rival is not reported and (behind := max(rival.score - reported.score, 0)) < TIE:
            other = motion_parameters(estimator(fits[index]))["D"]
            parameters["D"] = _holding(parameters["D"], other, math.sqrt(1 - behind / TIE))
    if is_faint := not shows_motion(pieces, fits[0]):
        notes = [*notes, LowSignalToNoise()]
    assert fit.misfit
    return TracksResult(
        method="direct",
        parameters={"alpha": orders["alpha"]} | parameters | orders | summaries,
        adequate=fit.misfit.explained and not is_faint,
        converged=fit.converged,
        misfit=fit.misfit,
        curves={"msd": msd_curve(own, observed.msd.x[-1]), "measured_msd": measured_msd(observed, data)},
        notes=(*notes, findings.CountsParticles()) if own.uncertainty.by_particle else tuple(notes),
        data=data,
        transport=transport,
        mechanism="correlated" if transport in ("anomalous", "superdiffusive") else None,
        reported=reported,
        explanations=tuple(explanations),
        observed=observed,
        individuals=each.individuals,
        differ=each.differ,
    )


def _holding(own: Estimate, other: Estimate, share: float) -> Estimate:
    """The interval widened to hold a rival's, of which its score leaves it only this share."""
    low, high = (other.value * (end / other.value) ** share for end in (other.low, other.high))
    return dataclasses.replace(own, low=min(own.low, low), high=max(own.high, high))


def _qualified(result: TracksResult, prepared: Prepared, ageing: Ageing | None, interval: float) -> TracksResult:
    """A Gaussian fit cannot see trapping. So it rules that out only if the steps were seen not to age."""
    if not result.adequate and result.transport != "held":
        result = dataclasses.replace(result, transport="undecided", mechanism=None)
    notes = [*result.notes]
    slows = bool(ageing and ageing.fresh.parameters[0] < _SLOWING and ageing.fresh.score + TIE < ageing.steady.score)
    if ageing and slows:
        notes.append(findings.SlowsDown(float(ageing.fresh.parameters[0]) - 1))
        statistic = ageing.statistic(ageing.fresh).scaled(interval, prepared.length**2)
        result = dataclasses.replace(result, ageing=statistic)
    if stalls := is_intermittent(prepared.steps):
        notes.append(findings.Intermittent())
    result = dataclasses.replace(result, notes=tuple(notes))
    if not (slows or (stalls and np.count_nonzero(prepared.steps.by_track()) < FEWEST_TRACKS)):
        return result
    result = dataclasses.replace(result, mechanism=None)
    if result.transport == "held" or (result.transport != "classical" and not stalls):
        return result
    # Trapping may be at work, with the order that the ageing shows or, if it cannot show, with any.
    alpha = result.parameters["alpha"]
    low = ORDERS[0]
    if ageing:
        point, covariance = ageing.estimates(ageing.fresh)
        low = max(float(point[0] - np.sqrt(covariance[0, 0])), low)
    alpha = Estimate(alpha.value, min(alpha.low, low), max(alpha.high, 1.0))
    return dataclasses.replace(result, transport="undecided", parameters={**result.parameters, "alpha": alpha})


def _trapped(
    data: Tracks, prepared: Prepared, plain: Motion, ageing: Ageing, trapping: Trapping, notes: Sequence[Finding]
) -> TracksResult:
    """The walk's long steps are no wrong links, so none is cut. Its time averages are those of Brownian motion."""
    pieces = Pieces.of(prepared.uncut)
    evaluation = fit_plain(pieces, plain).on(pieces)
    observed = Observed.of(data, prepared.uncut, prepared.length, prepared.drift, evaluation)
    each = each_track(prepared.uncut, evaluation, prepared.length, data.interval)
    free = trapping.parameters["alpha"].flagged(EstimateFlag.DERIVED)
    idle = findings.WrongLinks, findings.DoubtfulGaps, findings.UnknownExposure
    return TracksResult(
        method="direct",
        parameters=trapping.parameters | {"alpha_free": free} | each.spreads,
        adequate=trapping.trend.misfit.explained,
        converged=True,
        misfit=trapping.trend.misfit,
        curves={"msd": trapping.msd, "measured_msd": measured_msd(observed, data)},
        notes=(*(note for note in notes if not isinstance(note, idle)), findings.AgeCounted(ageing.origin)),
        data=data,
        transport="anomalous",
        mechanism="trapping",
        reported=trapping.reported,
        explanations=trapping.explanations,
        observed=observed,
        ageing=ageing.statistic(trapping.trend).scaled(data.interval, prepared.length**2),
        individuals=each.individuals,
        differ=each.differ,
    )


def measured_msd(observed: Observed, data: Tracks | MsdTable) -> Curve:
    msd = observed.msd
    return Curve(msd.x, msd.value, msd.low, msd.high, data.units.get("t", ""), compound("{x}²", data.units))
