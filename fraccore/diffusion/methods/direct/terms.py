"""What an explanation of a field may have besides ordinary diffusion: properties of the material, and artefacts.

An alternative is a set of these terms. Each declares when it is possible and how it is begun, and the search treats
them all alike.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass

import numpy as np

from fraccore.diffusion.methods.direct import steps
from fraccore.diffusion.methods.direct.edges import open_walls
from fraccore.diffusion.methods.direct.first_fit import dims, with_anisotropy, with_background, with_drift, with_layers
from fraccore.diffusion.methods.direct.hypothesis import FieldHypothesis
from fraccore.diffusion.methods.direct.problem import FieldFit
from fraccore.diffusion.question import REACTIONS, Question

FRACTIONAL = "fractional"
Terms = frozenset[str]

_FEWEST_FOR_STEP = 8  # frames: a step needs a few on each side to stand out of a smooth course


@dataclass(frozen=True)
class Term:
    parameters: tuple[str, ...]  # those that it frees. With the first at its neutral value, it does nothing.
    is_possible: Callable[[Question, FieldFit], bool]
    is_artefact: bool = False
    needs: Collection[str] = ()  # the terms that it refines
    excludes: Collection[str] = ()  # those that it is never fitted with
    replaces: Collection[str] = ()  # and those that may have stood in for it, and must earn their place again
    begin: Callable[[FieldFit, FieldHypothesis], FieldHypothesis] | None = None  # if freeing them is not enough
    probe: str = ""  # the score test that stands for it, if the solver has it only when it is needed
    is_testable: bool = True  # by a score test, since the fit is nearly linear in its parameters
    is_located: bool = False  # at the best of all frames, each of which had its chance to fit the noise


def _may_react(question: Question, fit: FieldFit) -> bool:
    return question.reaction == "auto" and not question.recovery


def _is_slab(question: Question, fit: FieldFit) -> bool:
    return question.geometry == "slab"


def _may_drift(question: Question, fit: FieldFit) -> bool:
    """Nothing flows through an outline."""
    return _is_slab(question, fit) and fit.record.inside is None


def _may_fade(question: Question, fit: FieldFit) -> bool:
    """In a closed box, fading must show in the mean."""
    is_hidden = bool(open_walls(fit)) or question.geometry != "slab"
    return "fading" not in question.held and (is_hidden or dims(fit.record))


def _has_free_clock(question: Question, fit: FieldFit) -> bool:
    """A source keeps the stated time, and one interval between frames cannot be told from a change in D."""
    return fit.record.source is None and len(fit.record.t) > 3


def _may_step(question: Question, fit: FieldFit) -> bool:
    return len(fit.record.t) >= _FEWEST_FOR_STEP


def _with_background(fit: FieldFit, hypothesis: FieldHypothesis) -> FieldHypothesis:
    """An immobile fraction is one fixed pattern, and so a near start."""
    guess = with_background(fit.problem, hypothesis)
    first = guess["first"]
    is_allowed = abs(first) < 3 * guess.prior_sd_of("background")
    stuck = guess["immobile"] * guess.frees("immobile") * np.where(is_allowed, first, 0)
    return guess.at(first=first - stuck, background=guess["background"] + stuck)


_BOUND = ("immobile", "binding")
_FADING = ("fading", "offset")

TERMS = {
    FRACTIONAL: Term(("alpha",), lambda question, fit: "alpha" not in question.held),
    "linear": Term(
        ("decay", "supply"),
        _may_react,
        excludes=("logistic", *_FADING),  # At α = 1 that is the same model.
        replaces=("drift", "anisotropy", "layers"),
        probe="reaction",
    ),
    "logistic": Term(
        ("growth", "crowding"),
        _may_react,
        excludes=("linear", *_FADING, *_BOUND),  # Cells are not bound.
        replaces=("drift", "anisotropy", "layers"),
        probe="reaction",
    ),
    "drift": Term(
        ("velocity",), _may_drift, begin=lambda fit, hypothesis: with_drift(fit.record, hypothesis), probe="drift"
    ),
    "anisotropy": Term(
        ("stretch", "shear"),
        _is_slab,
        begin=lambda fit, hypothesis: with_anisotropy(fit.record, hypothesis),
        probe="anisotropy",
    ),
    "layers": Term(
        ("contrast", "partition", "interface", "width"),
        lambda question, fit: question.may_be_layered(fit.record),
        replaces=(*REACTIONS, "drift", *_BOUND),
        begin=lambda fit, hypothesis: with_layers(fit.record, hypothesis),
        is_testable=False,
    ),
    "immobile": Term(("immobile",), lambda question, fit: "immobile" not in question.held),
    "binding": Term(("release",), lambda question, fit: True, needs=("immobile",)),
    "fading": Term(("fading",), _may_fade, is_artefact=True),
    "offset": Term(("offset_rate",), _may_fade, is_artefact=True, needs=("fading",)),
    "background": Term(
        (),
        lambda question, fit: not fit.record.grain,  # Dividing by an unbleached image has removed it.
        is_artefact=True,
        replaces=(*_BOUND, "layers"),
        begin=_with_background,
        is_testable=False,
    ),
    "lag": Term(
        ("lag",),
        lambda question, fit: _has_free_clock(question, fit) and not fit.record.frame_times[0],
        is_artefact=True,
    ),
    "pause": Term(
        ("pause",),
        lambda question, fit: _has_free_clock(question, fit) and _may_step(question, fit),
        is_artefact=True,
        begin=lambda fit, hypothesis: hypothesis.at(pause_at=steps.pause_time(fit)).freeing("pause"),
        is_located=True,
    ),
    "gain": Term(
        ("gain",),
        _may_step,
        is_artefact=True,
        begin=lambda fit, hypothesis: hypothesis.at(gain_at=steps.gain_time(fit)).freeing("gain"),
        is_located=True,
    ),
    "start": Term(
        (),
        lambda question, fit: question.earlier_start is not None and "alpha" not in question.held,
        is_artefact=True,
        excludes=("lag",),
        replaces=_BOUND,
        is_testable=False,
    ),
}
EQUATION = frozenset({*REACTIONS, "drift", "anisotropy", "layers", "start"})  # These change the solver itself.
MIMICS = frozenset({*_BOUND, "fading"})  # what most often passes for a fractional order


def adding(terms: Terms, name: str, given: Terms = frozenset()) -> Terms:
    """With one term more, and without those that give way to it, unless the user has `given` them."""
    term = TERMS[name]
    clashing = {other for other in terms if name in TERMS[other].excludes}
    return (terms - {*term.excludes, *term.replaces, *clashing}) | {name} | given


def dropping(terms: Terms, name: str) -> Terms:
    """Without one term, and any that refine it."""
    return frozenset(other for other in terms if other != name and name not in TERMS[other].needs)


def is_consistent(terms: Terms) -> bool:
    return all(terms >= {*TERMS[name].needs} and terms.isdisjoint(TERMS[name].excludes) for name in terms)


def parameters_of(terms: Collection[str]) -> list[str]:
    return [parameter for name in terms for parameter in TERMS[name].parameters]


def changed(fit: FieldFit, old: Terms, new: Terms) -> FieldHypothesis:
    """The hypothesis of a fit that has the `old` terms, as a start for one with the `new` ones."""
    hypothesis = fit.hypothesis
    for name, term in TERMS.items():
        if name in new - old:
            hypothesis = term.begin(fit, hypothesis) if term.begin else hypothesis.freeing(*term.parameters)
    if "background" in old - new:
        hypothesis = hypothesis.at(first=hypothesis["first"] + hypothesis["background"]).holding(background=0)
    return hypothesis.without(*parameters_of(old - new)).bounded()
