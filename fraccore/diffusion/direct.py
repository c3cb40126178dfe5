"""The direct method: from the weak form, through the forward solver, to a verdict."""

import numpy as np

from fraccore.data import Field, Monitor, Progress
from fraccore.diffusion import search, uncertainty, wording
from fraccore.diffusion.descent import Fit, Problem, descend
from fraccore.diffusion.model import ALPHA, PARAMETERS
from fraccore.diffusion.nuisance import typical_diffusivity
from fraccore.diffusion.omissions import Examination, examine
from fraccore.diffusion.question import Question
from fraccore.diffusion.record import Record, prepare
from fraccore.diffusion.residuals import systematic_misfit
from fraccore.diffusion.result import DiffusionResult, Solution
from fraccore.diffusion.rivals import Explanation, compare
from fraccore.diffusion.verdict import NoiseSummary, Verdict, honest_alpha, judge_transport

_ROUGH_STEPS = 6  # enough to judge the noise and the edges by
_MUCH_DETAIL = 0.02
_MUCH_BETTER = 100.0  # a gain in chi-squared which shows that the noise was measured on the wrong model
_MOST_OF = 0.7
_STOPPED = 1e-3  # D, in units of the view and the record's duration
_LOUDER = 4.0  # a ratio of variances
_VISIBLE = 0.02  # of the field's spread


class _Reporter:
    """Tells the monitor of each stage, and repeats that between sweeps so that it can cancel."""

    def __init__(self, monitor: Monitor, field: Field) -> None:
        self._monitor, self._units = monitor, field.units
        self._latest = Progress(0.0, "Preparing the data")
        self.tick()

    def tick(self) -> None:
        self._monitor(self._latest)

    def stage(self, fraction: float, name: str, record: Record, fit: Fit) -> None:
        x = fit.point.x[:PARAMETERS]
        bare = uncertainty.Posterior(x, np.zeros((PARAMETERS, PARAMETERS)), x[ALPHA])
        curve = uncertainty.diffusivity_curve(bare, record, record.span, self._units)
        loss = np.nanmean((fit.point.frames - record.values) ** 2) / record.spread**2
        self._latest = Progress(fraction, name, {"loss": float(loss), "alpha": float(x[ALPHA])}, {"diffusivity": curve})
        self.tick()


def fit_direct(field: Field, start: float, question: Question, monitor: Monitor) -> DiffusionResult:
    report = _Reporter(monitor, field)
    record = prepare(field, start)
    problem, fit = _first_fit(record, question, report, background=False)
    misfit = systematic_misfit(problem, fit)
    if misfit.matters and typical_diffusivity(problem.model, record, fit.point.x) < _STOPPED:
        # A strong fixed pattern stops all diffusion, and from there no descent finds the pattern.
        other = _first_fit(record, question, report, background=True)
        if _left(problem, fit) - _left(*other) > misfit.rms**2 / 2:
            problem, fit = other
    report.stage(0.3, "Shaping D(c)", record, fit)
    problem, fit = _shape(problem, fit, question)
    free_alpha = "alpha" not in question.held
    if free_alpha and (misfit := systematic_misfit(problem, fit)).matters:
        report.stage(0.4, "Looking for what the model lacks", record, fit)
        seen = examine(problem, fit, free_alpha)
        # No classical rival could mend these, and they would only fit something wrong at length.
        if any(each.name != "reaction" and each.rms > _MOST_OF * misfit.rms for each in seen.omissions):
            return _conclude(field, question, problem, fit, seen, ())
    problem, fit = search.correct_steps(problem, fit)
    explanations: tuple[Explanation, ...] = ()
    if free_alpha:
        report.stage(0.5, "Trying the classical explanations", record, fit)
        plain, (fit, explanations) = fit, compare(problem, fit, question)
        if fit.point.cost < plain.point.cost - _MUCH_BETTER:
            problem, fit = search.reweigh(problem, fit)
        if explanations[0].effects or not explanations[0].fractional:
            problem, fit = search.correct_steps(*_shape(problem, fit, question))
    report.stage(0.85, "Checking the model", record, fit)
    # Even when α = 1 has won, the intervals allow for the orders that the data cannot exclude.
    return _conclude(field, question, problem, fit, examine(problem, fit, free_alpha), explanations)


def _first_fit(record: Record, question: Question, report: _Reporter, background: bool) -> tuple[Problem, Fit]:
    """Settle the noise and the edges. These are tried closed first, which is faster and, if true, more precise."""
    problem, guess, spread = search.begin(record, question, report.tick, background)

    def opened(problem: Problem, spread: np.ndarray) -> tuple[Problem, Fit]:
        return search.reweigh(problem, descend(problem, guess, search.with_open_edges(problem, guess, spread), None))

    if question.edges == "open":
        return opened(problem, spread)
    fit = descend(problem, guess, spread, None, steps=_ROUGH_STEPS)
    report.stage(0.15, "Measuring the noise and testing the edges", record, fit)
    closed, fit = search.reweigh(problem, fit, _ROUGH_STEPS)
    if question.edges == "auto":
        # A gross misfit, as of uptake from a bath, passes for noise and so hides the evidence of a leak.
        if _noise_power(closed) > max(_LOUDER * _noise_power(problem), (_VISIBLE * record.spread) ** 2):
            leaky = opened(problem, spread)
            if _LOUDER * _noise_power(leaky[0]) < _noise_power(closed):
                return leaky
        if search.edges_leak(closed, fit):
            return opened(closed, fit.point.spread)
    return closed, descend(closed, fit.point.x, fit.point.spread, fit)


def _left(problem: Problem, fit: Fit) -> float:
    """The mean square of the residuals."""
    return float(np.nanmean((fit.point.frames - problem.record.values) ** 2))


def _noise_power(problem: Problem) -> float:
    return problem.record.noise.level**2 * problem.record.noise.inflation


def _shape(problem: Problem, fit: Fit, question: Question) -> tuple[Problem, Fit]:
    if question.constant:
        return problem, fit
    better = search.adapt_diffusivity(problem, fit)
    if better.point.cost < fit.point.cost - _MUCH_BETTER:
        problem, better = search.reweigh(problem, better)
        better = search.adapt_diffusivity(problem, better)
    return problem, better


def _conclude(
    field: Field,
    question: Question,
    problem: Problem,
    fit: Fit,
    seen: Examination,
    explanations: tuple[Explanation, ...],
) -> DiffusionResult:
    record, point = problem.record, fit.point
    known = uncertainty.posterior(problem, seen.fit, seen.columns)
    omissions, misfit = seen.omissions, systematic_misfit(problem, fit)
    solution, covered = _solution(problem, fit), _covered(problem, fit)
    parameters = uncertainty.estimates(known, record, covered, question, field.units)
    neighbours = max((lags[1] for lags in record.noise.correlations if len(lags) > 1), default=0.0)
    verdict = Verdict(
        judge_transport(known, parameters["alpha"], explanations, omissions, misfit),
        "constant" if question.constant else "varies" if uncertainty.varies(known) else "flat",
        "open" if problem.model.split(point.spread).fluxes.any() else "closed",
        explanations,
        omissions,
        misfit,
        NoiseSummary(record.noise.level / record.spread, float(neighbours), record.noise.grows),
    )
    parameters["alpha"] = honest_alpha(parameters["alpha"], verdict.transport, verdict.adequate, explanations)
    return DiffusionResult(
        method="direct",
        parameters=parameters,
        adequate=verdict.adequate,
        curves={"diffusivity": uncertainty.diffusivity_curve(known, record, covered, field.units)},
        warnings=_warnings(verdict, record),
        data=field,
        reaction=question.reaction,
        verdict=verdict,
        solution=solution,
    )


def _covered(problem: Problem, fit: Fit) -> tuple[float, float]:
    """The concentrations that the mobile material takes where and when it was measured."""
    record = problem.record
    c = problem.cells(np.tensordot(problem.model.sampling[: len(record.t)], fit.point.states, 1))[record.counts > 0]
    low, high = np.clip([c.min(), c.max()], *record.span)
    return (float(low), float(high)) if high - low > 1e-6 else record.span


def _solution(problem: Problem, fit: Fit) -> Solution:
    record, scales = problem.record, problem.record.scales
    return Solution(
        scales.start + scales.duration * record.t,
        tuple(scales.length * x for x in record.space),
        scales.amount * record.values,
        scales.amount * fit.point.frames,
        scales.start + scales.duration * problem.model.mesh.times,
        scales.amount * problem.cells(fit.point.states),
        scales.amount * problem.cells(problem.model.split(fit.point.x).background),
        None if record.source is None else scales.amount * record.source,
    )


def _warnings(verdict: Verdict, record: Record) -> tuple[str, ...]:
    found = [
        f"The data show traces of {wording.OMISSIONS[each.name]}, too faint to change α or D much."
        for each in verdict.omissions[:1]
        if verdict.adequate
    ]
    if verdict.noise.neighbours > 0.2:
        found.append(
            f"The noise of neighbours is correlated ({verdict.noise.neighbours:.2f}); the intervals allow for it."
        )
    if record.detail_lost > _MUCH_DETAIL:
        found.append(
            f"Pooling the pixels to {' × '.join(str(len(x)) for x in record.space)} cells hid {record.detail_lost:.0%} "
            "of the field's variance: crop to the region of interest to keep that detail."
        )
    return tuple(found)
