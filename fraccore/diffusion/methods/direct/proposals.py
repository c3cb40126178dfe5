"""Which alternatives near a fitted one are worth fitting.

One linearisation with every possible term freed predicts, to second order, what each would gain. Only the hopeful
alternatives are then fitted.
"""

from collections.abc import Iterator

import numpy as np

from fraccore.diffusion.methods.direct.edges import open_walls
from fraccore.diffusion.methods.direct.omissions import Examination
from fraccore.diffusion.methods.direct.ranking import Alternative, term_penalty
from fraccore.diffusion.methods.direct.refinement import NOTABLE_SHARE
from fraccore.diffusion.methods.direct.terms import (
    EQUATION,
    FRACTIONAL,
    MIMICS,
    TERMS,
    Terms,
    adding,
    dropping,
    is_consistent,
    parameters_of,
)
from fraccore.diffusion.methods.direct.weak_start import weak_misfit
from fraccore.diffusion.question import REACTIONS, Question
from fraccore.inference.comparison import TIE

_CURVED = 0.2  # of a change in chi-squared: what a second-order prediction may be out by, over a long step
_MOST_DOUBT = 5 * TIE  # Over a longer step a stand-in leaves a misfit, and the artefact is found as an addition.
_MUCH = 0.25  # of a pattern's variance
_HOPELESS = 2.0  # times the variance that the weak form leaves with the other kind of reaction


class Neighbourhood:
    """The alternatives that differ from `base` by a term or two."""

    def __init__(self, base: Alternative, question: Question) -> None:
        self.base = base
        self.question = question
        self.given = question.given_terms
        self.possible = [name for name in TERMS if name not in base.terms and self._may_gain(name)]
        # Those whose parameters the linearisation should free.
        self.testable = frozenset(name for name in self.possible if TERMS[name].is_testable and not TERMS[name].probe)

    def _may_gain(self, name: str) -> bool:
        term, own = TERMS[name], self.base.terms
        if term.is_artefact and self.question.is_stated:
            return False
        # Only another equation may displace a term that excludes it.
        terms = adding(own, name, self.given) if name in EQUATION else own | {name}
        return is_consistent(terms) and term.is_possible(self.question, self.base.fit)

    def ordinary(self) -> Terms:
        """With α = 1, and in its place all that most often passes for a fractional order."""
        terms = self.base.terms - {FRACTIONAL, "start"}  # Without a memory, the start does not matter.
        for name in TERMS:
            is_mimic = (
                name in MIMICS and "background" not in terms and TERMS[name].is_possible(self.question, self.base.fit)
            )
            if is_mimic and is_consistent(terms | {name}):
                terms |= {name}
        return terms

    def hopeful(self, seen: Examination) -> Iterator[Terms]:
        """The most promising first."""
        gains = self._additions(seen) | self._omitted(seen)
        for name in sorted(gains, key=gains.__getitem__, reverse=True):
            yield adding(self.base.terms, name, self.given)
        if FRACTIONAL in self.base.terms:
            yield self.ordinary()
        yield from self._exchanges(seen)
        yield from self._untestable()

    def catching_up(self, seen: Examination, gap: float) -> Iterator[Terms]:
        """With each term that promises to close half of a `gap` in chi-squared."""
        for name, gain in self._additions(seen).items():
            if gain > gap / 2:
                yield adding(self.base.terms, name, self.given)

    def _gain(self, seen: Examination, terms: Terms) -> float:
        """The fall in chi-squared from the base to the alternative with these terms."""
        wide, own = seen.fit, self.base.terms
        free = np.isin(wide.free, self.base.fit.free)
        added, dropped = wide.among(*parameters_of(terms - own)), wide.among(*parameters_of(own - terms))
        return wide.gain_with(free | added, dropped) - wide.gain_with(free, np.zeros_like(free))

    def _additions(self, seen: Examination) -> dict[str, float]:
        """The terms that promise to pay their penalty, with what each gains."""
        base, gains = self.base, {}
        cost, systematic = base.point.cost, base.point.pattern_cost
        for name in (name for name in self.possible if name in self.testable):
            gain, needed = self._gain(seen, base.terms | {name}), term_penalty([name], seen.fit)
            if name == FRACTIONAL:
                needed -= TIE  # It need only tie to leave the order undecided.
            # A misfit passes for noise and blunts the test, so a term that would remove much of it is tried anyway.
            is_large = gain > NOTABLE_SHARE * cost or (systematic and gain > max(needed, _MUCH * systematic))
            if gain > needed * base.variance or is_large:
                gains[name] = gain
        return gains

    def _omitted(self, seen: Examination) -> dict[str, float]:
        """The same for the terms that have a score test of their own."""
        names = [name for name in self.possible if TERMS[name].probe in seen.wanted and name not in REACTIONS]
        if "reaction" in seen.wanted:
            names += self._reactions()
        return {name: seen.wanted[TERMS[name].probe] for name in names}

    def _exchanges(self, seen: Examination) -> Iterator[Terms]:
        """A simpler material with one artefact more, wherever that might come within a tie."""
        own, variance = self.base.terms, self.base.variance
        artefacts = [name for name in self.possible if name in self.testable and TERMS[name].is_artefact]
        for name, term in TERMS.items():
            if name not in own - self.given or term.is_artefact or not term.is_testable:
                continue
            simpler = self.ordinary() & (own | self.testable) if name == FRACTIONAL else dropping(own, name)
            doubt = min(-_CURVED * self._gain(seen, simpler) / variance, _MOST_DOUBT)
            allowed = variance * (TIE + term_penalty(own - simpler, seen.fit) + doubt)
            for artefact in artefacts:
                loss = variance * term_penalty([artefact], seen.fit) - self._gain(seen, simpler | {artefact})
                if artefact not in simpler and loss < allowed and is_consistent(simpler | {artefact}):
                    yield simpler | {artefact}
        if "linear" in own - self.given and TERMS["fading"].is_possible(self.question, self.base.fit):
            yield (own - {"linear"}) | {"fading", "offset"}

    def _untestable(self) -> Iterator[Terms]:
        """No score test sees these, so they are fitted whenever the base has something that they could explain."""
        base, own = self.base, self.base.terms
        is_held_back = base.leaves_pattern or bool(own & {FRACTIONAL, "immobile"})
        if "start" in self.possible and is_held_back:
            yield adding(own, "start", self.given) | {FRACTIONAL}
        for name, is_suspect in {"layers": is_held_back, "background": base.is_patched}.items():
            if is_suspect and name in self.possible:
                terms = adding(own, name, self.given)
                if base.leaves_pattern:
                    yield terms
                yield terms - {FRACTIONAL, "start"}
        # Inflow with a vast D, under a pattern that stays, mimics growth so well that no score test sees a lack.
        if own & {*REACTIONS} or (base.is_patched and open_walls(base.fit)):
            yield from (adding(own, name, self.given) for name in self._reactions())
        if "background" in own:
            yield own - {"background"}

    def _reactions(self) -> list[str]:
        """Growth if the mean rises, or else decay; and then the other kind, unless the weak form rules it out."""
        fit, kept = self.base.fit, self.base.terms & EQUATION - {*REACTIONS}
        is_rising = np.mean(fit.record.filled[-1] - fit.record.filled[0]) > 0
        likely, other = ("logistic", "linear") if is_rising else ("linear", "logistic")
        names = [likely] if likely in self.possible else []
        if other in self.possible:
            left = [weak_misfit(fit.record, fit.problem.imaging, kept | {name}) ** 2 for name in (likely, other)]
            if left[1] <= _HOPELESS * left[0]:
                names.append(other)
        return names


def needed_terms(alternative: Alternative, given: Terms) -> Terms:
    """By backward elimination on the fit's quadratic: the weakest term goes while it gains less than its penalty."""
    fit, terms = alternative.fit, alternative.terms

    def score(kept: Terms) -> float:
        gone = alternative.terms - kept
        gain = fit.gain_with(np.ones(len(fit.free), bool), fit.among(*parameters_of(gone)))
        return -gain / alternative.variance - term_penalty(gone, fit)

    while True:
        names = [name for name, term in TERMS.items() if name in terms - given - {FRACTIONAL} and term.is_testable]
        best = min([terms, *(dropping(terms, name) for name in names)], key=score)
        if best == terms:
            return terms
        terms = best
