"""What a user must be told about an equation before trusting it."""

from fraccore.data import Field
from fraccore.discovery.checking import Simulation
from fraccore.discovery.equation import Equation
from fraccore.discovery.periodicity import looks_periodic
from fraccore.discovery.polish import Fit
from fraccore.discovery.pool import Pool
from fraccore.discovery.terms import FRACTIONAL

_MATTERS = 0.05  # a systematic misfit, as a share of the field's spread


def doubts(pool: Pool, fit: Fit, simulation: Simulation | None) -> list[str]:
    """Why the equation is not adequate, if it is not."""
    criterion = pool.criterion
    unexplained = fit.misfit / (criterion.explicable * min(criterion.variance, 1.5))
    if simulation is None:
        if unexplained < 1.5:
            return []
        return ["The field changes, but no equation in the library describes how: a term or a source may be missing."]
    if simulation.blows_up_at is not None:
        return ["The equation has no solution over the whole record, so do not use it to predict."]
    if unexplained > 1 and simulation.stray(criterion.variance) > max(_MATTERS, simulation.noise / 2):
        return [
            f"The equation leaves a systematic misfit of {100 * simulation.stray():.0f} % of the field's spread, so "
            "its intervals are too narrow: a term, a source or an earlier start may be missing."
        ]
    return []


def advice(
    field: Field, periodic: bool, equation: Equation, simulation: Simulation | None, doubtful: bool
) -> list[str]:
    sentences = []
    if periodic and doubtful and not looks_periodic(field):
        sentences.append("The field jumps or bends where its edges meet: it may not be periodic.")
    nonlocal_terms = any(factor.operator in FRACTIONAL for term in equation.terms for factor in term)
    if not periodic and (nonlocal_terms or doubtful) and looks_periodic(field):
        sentences.append("The field looks periodic. If it is, say so: that changes its fractional derivatives.")
    if simulation and not doubtful and simulation.stray() > max(3 * _MATTERS, simulation.noise):
        sentences.append(
            "The equation holds throughout the record, yet its solution strays from the data: it amplifies the "
            "noise in its start, as chaotic and unstable equations do."
        )
    return sentences
