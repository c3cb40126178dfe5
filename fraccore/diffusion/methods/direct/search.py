"""The course of a direct fit: one comparison of alternatives, which grows around its leader until none is left to try.

The alternatives are sets of `terms`, `proposals` says which are worth fitting, and `ranking` scores them.
"""

import dataclasses
import functools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from fraccore.data import Monitor, Progress
from fraccore.data.progress import with_provisional
from fraccore.diffusion.anomaly import Explanation, earned
from fraccore.diffusion.experiments.record import FieldRecord
from fraccore.diffusion.methods.direct import edges, refinement
from fraccore.diffusion.methods.direct.estimates import FieldEstimates
from fraccore.diffusion.methods.direct.first_fit import first_fit, imaging_of
from fraccore.diffusion.methods.direct.omissions import Examination, examine
from fraccore.diffusion.methods.direct.problem import FieldFit
from fraccore.diffusion.methods.direct.proposals import Neighbourhood, needed_terms
from fraccore.diffusion.methods.direct.ranking import Alternative, choose, explain, pattern_penalty
from fraccore.diffusion.methods.direct.terms import (
    EQUATION,
    FRACTIONAL,
    MIMICS,
    TERMS,
    Terms,
    changed,
)
from fraccore.diffusion.question import REACTIONS, Question
from fraccore.diffusion.verdict import NEARLY_ORDINARY
from fraccore.diffusion.wording import title
from fraccore.inference.comparison import PENALTY, TIE

_NEAR = 2 * PENALTY + TIE  # A rival that trails by more cannot tie, even if it has two parameters fewer.


@dataclass(frozen=True, eq=False)
class Outcome:
    first: FieldFit  # before any term was added
    reported: Alternative
    explanations: tuple[Explanation, ...]  # best first
    own: Explanation  # that of the reported alternative
    tied: Explanation | None  # a rival as good, in which an artefact and a property of the material change places
    seen: Examination


class Search:
    """Tells the monitor of each stage, and repeats that between sweeps of the solver so that it can cancel."""

    def __init__(self, question: Question, monitor: Monitor, units: dict[str, str]) -> None:
        self.question = question
        self.monitor = self.current_monitor = monitor
        self.units = units
        self.latest = Progress(0.0, "Preparing the data")

    def tick(self) -> None:
        self.current_monitor(self.latest)

    def lead_with(self, leader: Alternative) -> None:
        """From now on the monitor is told of this explanation, if it is adequate."""
        self.current_monitor = self.monitor
        if not leader.leaves_pattern:
            known, alpha = FieldEstimates.exact(leader.fit, self.units), float(leader.fit.hypothesis["alpha"])
            diffusivity = f"{known.diffusivity((0, 1)).value.mean():.2g} {known.names['D']}".strip()
            model = title(Explanation(alpha < NEARLY_ORDINARY, leader.effects, alpha, 0))
            self.current_monitor = with_provisional(
                self.monitor, f"α = {alpha:.2f} and D = {diffusivity}, from {model}"
            )

    def stage(self, name: str, fit: FieldFit) -> None:
        """How many stages there will be is not known, so each takes a share of what is left."""
        loss = np.nanmean((fit.point.frames - fit.record.values) ** 2) / fit.record.deviation**2
        values = {"loss": float(loss), "alpha": float(fit.hypothesis["alpha"])}
        curve = FieldEstimates.exact(fit, self.units).diffusivity((0, 1))
        self.latest = Progress(0.25 + 0.75 * self.latest.fraction, name, values, {"diffusivity": curve})
        self.tick()

    def run(self, record_from: Callable[[float], FieldRecord], start: float) -> Outcome:
        """`record_from` gives the record whose memory starts at a given time."""
        return _Comparison(self, functools.cache(record_from), start).run()


class _Comparison:
    """Alternatives are fitted under the weights and the priors of one `reference`, so that their costs compare.

    A fit that is much better than the reference shows that its noise was measured wrongly, and takes its place.
    """

    def __init__(self, search: Search, record_from: Callable[[float], FieldRecord], start: float) -> None:
        self.search = search
        self.question = search.question
        self.record_from = record_from
        self.start = start
        self.guesses: dict[Terms, Alternative] = {}
        self.examination = functools.lru_cache(3)(self._examine)
        self.first = self._guess(self.question.given_terms)
        self.reference = self.first
        self.fitted = {self.first.terms: self.first}
        self.tried = {self.first.terms}
        self.refined: set[Alternative] = set()

    def run(self) -> Outcome:
        while self._advance(self._leader()) or self._advance_runners_up() or self._advance(self._reported()):
            if any(FRACTIONAL not in terms for terms in self.fitted):  # An order must have met an ordinary rival.
                self.search.lead_with(self._reported())
        alternatives, explanations = [*self.fitted.values()], self._explanations()
        own, tied = choose(alternatives, explanations)
        return Outcome(
            first=self.first.fit,
            reported=alternatives[own],
            explanations=tuple(earned(explanations)),
            own=explanations[own],
            tied=None if tied is None else explanations[tied],
            seen=self.examination(alternatives[own]),
        )

    def _explanations(self) -> tuple[Explanation, ...]:
        return explain([*self.fitted.values()], self.reference.fit.problem.weights)

    def _leader(self) -> Alternative:
        explanations = self._explanations()
        return [*self.fitted.values()][explanations.index(earned(explanations)[0])]

    def _reported(self) -> Alternative:
        alternatives = [*self.fitted.values()]
        return alternatives[choose(alternatives, self._explanations())[0]]

    def _advance(self, base: Alternative) -> bool:
        """Does the next thing that there is to do about `base`, and says whether there was one."""
        # To refine a grossly wrong equation would take long and say little, so that is done last.
        if not base.point.is_gross and self._refine(base):
            return True
        proposals = self._proposals(base)
        if FRACTIONAL in self._leader().terms - base.terms:  # The fractional ones are tried around the leader.
            proposals = (terms for terms in proposals if FRACTIONAL not in terms)
        return self._try_next(proposals, base) or self._refine(base)

    def _proposals(self, base: Alternative) -> Iterator[Terms]:
        neighbourhood = Neighbourhood(base, self.question)
        if FRACTIONAL in base.terms and base.fit.hypothesis["alpha"] > NEARLY_ORDINARY and not base.point.is_gross:
            yield neighbourhood.ordinary()  # It will probably lead, and then this fit needs no examination.
        yield from neighbourhood.hopeful(self.examination(base))
        # A first guess may hold a term, such as fading, that the refined fit does not need.
        if not base.point.is_gross:
            yield needed_terms(base, self.question.given_terms)

    def _advance_runners_up(self) -> bool:
        """Another equation may trail only for want of one term, if the leader has had several."""
        leader, weights = self._leader(), self.reference.fit.problem.weights
        if not leader.is_patched:
            return False
        for reaction in {*REACTIONS} - leader.terms:
            if kin := [each for each in self.fitted.values() if reaction in each.terms and not each.point.is_gross]:
                base = min(kin, key=lambda each: each.penalised_cost(weights))
                gap = base.cost(base.fit.problem.weights) - leader.cost(base.fit.problem.weights)
                if self._try_next(
                    Neighbourhood(base, self.question).catching_up(self.examination(base), gap), base, patient=True
                ):
                    return True
        return False

    def _examine(self, base: Alternative) -> Examination:
        self.search.stage("Looking for what the model lacks", base.fit)
        hypothesis = changed(base.fit, base.terms, base.terms | Neighbourhood(base, self.question).testable)
        return examine(base.fit, hypothesis)

    def _refine(self, base: Alternative) -> bool:
        """Gives D(c) its flexibility, takes off the solver's error and closes idle walls, once for each fit."""
        if base in self.refined or base.point.is_hopeless:
            return False
        self.search.stage("Refining the best explanation", base.fit)
        fit = refinement.correct_steps(refinement.shape_diffusivity(base.fit))
        fit = edges.close_idle(fit, self.question.open_walls(len(fit.record.space))[0])
        refined = Alternative(base.terms, fit if fit.converged else fit.again())
        self.refined.add(refined)
        self.fitted[base.terms] = refined
        if base is self.reference or fit.problem.weights is not base.fit.problem.weights:
            self.reference = refined
        return True

    def _try_next(self, proposals: Iterator[Terms], base: Alternative, patient: bool = False) -> bool:
        """Fits the first of them that has not been tried, and says whether there was one."""
        terms = next((terms for terms in proposals if terms not in self.tried), None)
        if terms is None:
            return False
        self.tried.add(terms)
        weights = self.reference.fit.problem.weights
        fits = {parent: self._fit(terms, parent, patient) for parent in self._parents(terms, base)}
        parent, new = min(fits.items(), key=lambda pair: pair[1].penalised_cost(weights))
        if is_reference := self._is_much_better(new):
            new = Alternative(terms, refinement.reweigh(new.fit))
        new = self._pruned(new)
        if parent in self.refined and _is_same(new.fit, parent.fit):
            self.refined.add(new)
        old = self.fitted.get(new.terms)
        if is_reference or old is None or new.penalised_cost(weights) < old.penalised_cost(weights):
            self.fitted[new.terms] = new
        if is_reference:
            self.reference = new
        return True

    def _is_much_better(self, new: Alternative) -> bool:
        weights = self.reference.fit.problem.weights
        return refinement.is_much_better(new.cost(weights), min(each.cost(weights) for each in self.fitted.values()))

    def _parents(self, terms: Terms, base: Alternative) -> list[Alternative]:
        """Open walls can stand in for a term, and a descent does not close them. So a fit with fewer is a start too."""
        parent, weights = self._parent(terms, base), self.reference.fit.problem.weights
        walls = edges.open_walls(parent.fit)
        nested = [each for each in self.fitted.values() if terms & EQUATION <= each.terms <= terms]
        closed = [each for each in nested if edges.open_walls(each.fit) < walls]
        return [parent, *sorted(closed, key=lambda each: each.cost(weights))[:1]]

    def _parent(self, terms: Terms, base: Alternative) -> Alternative:
        """The fit from which to reach these terms: a near one, or else the first fit of their equation."""
        added, equation = terms - base.terms, terms & EQUATION
        # A term that is large, or that the edges may have stood in for, is too far for a descent to find.
        is_far = {
            **dict.fromkeys(REACTIONS, True),
            "drift": base.point.is_gross or bool(edges.open_walls(base.fit)),
            "anisotropy": base.point.is_gross,
            "layers": base.leaves_pattern,
            "background": base.point.is_gross,
            "start": not self.question.recovery,  # A bleach's is within one interval of the first frame.
        }
        if any(is_far.get(name) for name in added) or "layers" in base.terms - terms:
            return self._guess(equation | (added & {"background"}))
        if FRACTIONAL in base.terms - terms:
            weights = self.reference.fit.problem.weights
            kin = [each for each in self.fitted.values() if each.terms & {*EQUATION, FRACTIONAL} == equation]
            kin = [each for each in kin if each.terms <= terms | MIMICS]
            return min(kin, key=lambda each: each.cost(weights), default=base)
        return base

    def _record(self, terms: Terms) -> FieldRecord:
        earlier = self.question.earlier_start
        return self.record_from(earlier if earlier is not None and "start" in terms else self.start)

    def _guess(self, extras: Terms) -> Alternative:
        """The first fit of an equation, from the weak form."""
        if extras not in self.guesses:
            fit = first_fit(self._record(extras), self.question, extras, self.search.tick)
            freed = {
                name for name in (FRACTIONAL, "fading", "offset") if fit.hypothesis.frees(TERMS[name].parameters[0])
            }
            self.guesses[extras] = Alternative(extras | freed, fit)
        return self.guesses[extras]

    def _fit(self, terms: Terms, parent: Alternative, patient: bool) -> Alternative:
        """Under the reference's weights. Unless `patient`, it is given up once it cannot come near the leader."""
        problem, reference = parent.fit.problem, self.reference.fit
        if terms == parent.terms and self._is_much_better(parent):
            return parent  # The reference's weights are about to go, and a fit under them would only lose precision.
        if terms & EQUATION != parent.terms & EQUATION:
            record = self._record(terms)
            problem = dataclasses.replace(
                problem, record=record, imaging=imaging_of(record, self.question, terms, problem.imaging.block)
            )
        problem = refinement.with_weights_of(problem, reference.problem)
        hypothesis = changed(parent.fit, parent.terms, terms).within(first=reference.hypothesis.prior_sd_of("first"))
        if "start" in terms - self.reference.terms:
            hypothesis = refinement.with_enough_detail(problem, hypothesis)
        cost_to_beat = math.inf if patient else self._cost_to_beat(terms, problem.weights)
        if "background" in terms - self._leader().terms:
            cost_to_beat -= pattern_penalty(problem.curvature(hypothesis).background_freedom)
        return Alternative(terms, problem.fit(hypothesis, parent.fit, cost_to_beat))

    def _cost_to_beat(self, terms: Terms, weights: np.ndarray) -> float:
        """A fractional model must earn a further term, whereas an ordinary one need only come near."""
        leader = self._leader()
        cost = leader.cost(weights) - leader.fit.curvature.freedom
        is_richer = FRACTIONAL in leader.terms and terms > leader.terms
        return cost + leader.variance * (-PENALTY if is_richer else _NEAR)

    def _pruned(self, new: Alternative) -> Alternative:
        """Without the terms that do not pay their penalty, if it has any hope."""
        while new.fit.point.cost < (needed := self._cost_to_beat(new.terms, new.fit.problem.weights)):
            terms = needed_terms(new, self.question.given_terms)
            if terms == new.terms:
                break
            self.tried.add(terms)
            new = Alternative(terms, new.fit.problem.fit(changed(new.fit, new.terms, terms), new.fit, needed))
        return new


def _is_same(fit: FieldFit, other: FieldFit) -> bool:
    """Whether the terms in which they differ came to nothing, as an order does that was at its bound of 1."""
    problem = fit.problem
    if problem.weights is not other.problem.weights:
        return False
    return bool(np.sum((problem.weights * (fit.point.frames - other.point.frames)) ** 2) < 1)
