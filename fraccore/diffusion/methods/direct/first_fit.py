"""From a record to the first fit of an equation: a guess, the noise, and whether the edges leak."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from fraccore.diffusion.experiments.imaging import Imaging
from fraccore.diffusion.experiments.interface import guess_layers
from fraccore.diffusion.experiments.record import FieldRecord
from fraccore.diffusion.methods.direct import edges, growth, refinement
from fraccore.diffusion.methods.direct.hypothesis import VAGUE, FieldHypothesis
from fraccore.diffusion.methods.direct.nuisance import steady_prior
from fraccore.diffusion.methods.direct.problem import FieldFit, FieldProblem
from fraccore.diffusion.methods.direct.residuals import frame_noise
from fraccore.diffusion.methods.direct.weak_start import weak_start
from fraccore.diffusion.physics.grid import padded
from fraccore.diffusion.physics.laws import DEGREE
from fraccore.diffusion.question import REACTIONS, Question
from fraccore.inference.comparison import TIE
from fraccore.inference.field_noise import Noise
from fraccore.inference.noise import noise_level
from fraccore.inference.verdict import NEGLIGIBLE

_FIRST_DEGREE = 3  # enough for a D that rises, falls or peaks
_ROUGH_STEPS = 6  # enough to judge the noise and the edges by
_LOUDER = 4.0  # a ratio of variances, beyond the error of any estimate of the noise
_VISIBLE = 0.02  # of the field's standard deviation; the rough steps alone leave less


def first_fit(record: FieldRecord, question: Question, extras: frozenset[str], tick: Callable[[], None]) -> FieldFit:
    """`extras` are any of linear, logistic, drift, anisotropy, layers, background and start.

    Edges are tried closed first, which is faster and, if true, more precise.
    """
    known, possible = question.open_walls(len(record.space))
    usual_steps = refinement.STEPS[len(record.space)][0]
    for steps in (usual_steps, 2 * usual_steps):
        imaging = imaging_of(record, question, extras, steps)
        problem = FieldProblem(record, imaging, refinement.weigh(record, record.filled), tick)
        guess = _guess(problem, question, extras)
        if steps == usual_steps and growth.outruns_steps(problem, guess):
            continue
        guess = _stable_start(problem, guess) if extras - {"background", "start"} else guess
        fit = problem.fit(edges.opening(problem, guess, known), steps=_ROUGH_STEPS)
        # A front that crosses cells in each step makes an error so large that taking it off later would not converge.
        if fit.point.is_gross or np.std(refinement.defect_of(fit)) < NEGLIGIBLE * fit.point.change:
            break
    closed = refinement.reweigh(fit, _ROUGH_STEPS)
    # A gross misfit, as of uptake from a bath, passes for noise and so hides the evidence of a leak.
    loud = _power(closed.record.noise) > max(_LOUDER * _power(record.noise), (_VISIBLE * record.deviation) ** 2)
    # The test for a leak knows only plain diffusion. Strong growth would amplify a true one until it is loud.
    may_leak = possible != known
    leaks = may_leak and not growth.is_strong(problem, closed.hypothesis) and edges.leak(closed)
    if leaks or (may_leak and loud):
        opened = refinement.reweigh(problem.fit(edges.opening(problem, guess, possible), steps=2 * _ROUGH_STEPS))
        if leaks or _LOUDER * _power(opened.record.noise) < _power(closed.record.noise):
            return edges.close_idle(opened, known)
    fit = closed if closed.converged else closed.again()
    # If the rough steps ended far from the minimum, what they left over was taken for noise.
    return refinement.reweigh(fit) if loud and _LOUDER * _power(frame_noise(fit)) < _power(fit.record.noise) else fit


def imaging_of(record: FieldRecord, question: Question, extras: frozenset[str], steps: int) -> Imaging:
    clocks = math.log(record.scales.duration) * np.array(["D" in question.held, "rate" in question.held, True])
    terms = extras | ({"reaction"} if extras & {*REACTIONS} else set())
    return Imaging.of(record, steps, terms, clocks)


def _power(noise: Noise) -> float:
    return noise.level**2 * noise.inflation


def with_background(problem: FieldProblem, hypothesis: FieldHypothesis) -> FieldHypothesis:
    prior_sd = steady_prior(problem.imaging.grid, problem.record, problem.weights)
    prior_sd.flat[0] = 0  # A uniform background only shifts the axis of D(c).
    return hypothesis.within(background=np.maximum(prior_sd, hypothesis.prior_sd_of("background")))


def with_layers(record: FieldRecord, hypothesis: FieldHypothesis) -> FieldHypothesis:
    """With a constant D on each side."""
    layers = guess_layers(record.space[0], record.filled - record.scales.zero)
    guess = hypothesis.holding(shape=0).at(interface=layers.interface, partition=math.log(layers.partition))
    return guess.freeing("interface", "contrast", "partition").within(width=3)


def with_drift(record: FieldRecord, hypothesis: FieldHypothesis) -> FieldHypothesis:
    return hypothesis.within(velocity=VAGUE * (np.arange(3) < len(record.space)))


def with_anisotropy(record: FieldRecord, hypothesis: FieldHypothesis) -> FieldHypothesis:
    is_volume = len(record.space) == 3
    return hypothesis.within(
        stretch=VAGUE * np.array([1, is_volume]), shear=VAGUE * np.array([1, is_volume, is_volume])
    )


def _guess(problem: FieldProblem, question: Question, extras: frozenset[str]) -> FieldHypothesis:
    record = problem.record
    guess, frames = FieldHypothesis.plain(problem.imaging).freeing("alpha", "scale"), record.filled
    if not question.constant:
        guess = guess.within(shape=refinement.SHAPE_PRIOR_SD * (np.arange(DEGREE) < _FIRST_DEGREE))
    if question.recovery:
        guess = _with_lamp(problem, guess)
    if extras & {"background", "layers"}:  # What is left at the end is taken as a pattern that never moves.
        frames = frames - (late := frames[2 * len(frames) // 3 :].mean(0)) + late.mean()
    guess = guess.at(**weak_start(record, problem.imaging, frames, extras, question.held.get("alpha")))
    if "background" in extras:
        guess = with_background(problem, guess)
        guess = guess.at(background=_shrunk(problem, late, guess.prior_sd_of("background")))
    if "layers" in extras:
        guess = with_layers(record, guess)
    if "drift" in extras:
        guess = with_drift(record, guess)
    if "anisotropy" in extras:
        guess = with_anisotropy(record, guess)
    if not extras & {*REACTIONS} and "fading" not in question.held and dims(record):
        guess = guess.freeing("fading", "offset_rate")
    if "logistic" in extras:
        guess = guess.freeing("growth", "crowding")
    if "linear" in extras and {"rate", "capacity"} & set(question.held):
        level = np.clip(guess["supply"] / (guess["decay"] or 1), -3, 3)
        guess = guess.freeing("decay", "level").at(supply=0, level=level)
    elif "linear" in extras:
        guess = guess.freeing("decay", "supply")
    guess = guess.holding(**_held(question, record))
    guess = guess.within(first=refinement.first_prior(problem, guess))
    first = record.filled[0] - problem.imaging.to_cells(guess["background"])
    return guess.at(first=_shrunk(problem, first, guess.prior_sd_of("first"))).bounded()


def _stable_start(problem: FieldProblem, guess: FieldHypothesis) -> FieldHypothesis:
    """Where the equation is wrong, the weak form's rates may run away."""
    calm = {name: 1e-3 * guess[name] for name in ("supply", "decay", "growth", "velocity") if guess.frees(name)}
    return min(
        growth.fit_early_frames(problem, guess), guess.at(**calm).bounded(), key=lambda each: problem.at(each).cost
    )


def dims(record: FieldRecord) -> bool:
    """Whether the mean frame falls clearly, as it does when a signal fades. That would pass for a leak at the edges."""
    seen, ages = record.counts.any(0), record.t - record.t.mean()
    error = record.noise.level * math.sqrt(record.noise.inflation / seen.sum()) * np.linalg.norm(ages)
    return bool(record.geometry == "slab" and ages @ record.filled[:, seen].mean(1) < -math.sqrt(TIE) * error)


def _with_lamp(problem: FieldProblem, guess: FieldHypothesis) -> FieldHypothesis:
    """The flat image's own noise is a faint fixed pattern, and the lamp may flicker as much as the mean frame does."""
    record, cells = problem.record, problem.weights.shape[1:]
    means = np.average(record.filled - record.scales.zero, tuple(range(1, len(cells) + 1)), record.counts)
    error = record.noise.level * math.sqrt(record.noise.inflation / math.prod(cells))  # of a mean, and of any mode
    jitter = noise_level(record.t, means) or np.std(means)  # A few frames have no differences of high order.
    return guess.within(
        background=padded(np.full(cells, error * math.sqrt(record.grain)), problem.imaging.grid.shape),
        flicker=2 * jitter / abs(means.mean()) * (jitter > 3 * error),
    )


def _shrunk(problem: FieldProblem, frame: np.ndarray, prior_sd: np.ndarray) -> np.ndarray:
    """The modes of a noisy frame, as far as a prior with this `prior_sd` believes them."""
    grid, trust = problem.imaging.grid, prior_sd**2 * np.sum(problem.weights**2) / len(problem.record.t)
    return grid.to_modes(padded(frame, grid.shape)) * trust / (1 + trust)


def _held(question: Question, record: FieldRecord) -> dict[str, Any]:
    """The coordinates of the held parameters. The experiment applies the powers α of the duration."""
    scales, logistic = record.scales, question.reaction == "logistic"
    conversions: dict[str, tuple[str, Callable[[float], float]]] = {
        "alpha": ("alpha", float),
        "D": ("scale", lambda value: math.log(value / scales.length**2)),
        "rate": ("growth" if logistic else "decay", float),
        "capacity": ("crowding", lambda value: scales.amount / value)
        if logistic
        else ("level", lambda value: value / scales.amount + scales.zero),
        "immobile": ("immobile", float),
        "fading": ("fading", lambda value: value * scales.duration),
    }
    return {conversions[name][0]: conversions[name][1](value) for name, value in question.held.items()}
