"""Which equation the networks are held to."""

import dataclasses

from fraccore.data import FraccoreError
from fraccore.diffusion.findings import Adopted
from fraccore.diffusion.medium import SIGNS
from fraccore.diffusion.methods.pinn.trained import TrainedField
from fraccore.diffusion.question import Question
from fraccore.diffusion.result import DiffusionResult


def require_possible(question: Question, dimensions: int) -> None:
    needs = {
        "drift": ("a slab", question.geometry == "slab"),
        "anisotropy": ("a slab with two or three axes", question.geometry == "slab" and dimensions > 1),
        "layers": ("a profile along one axis", dimensions == 1),
    }
    for name in sorted(question.terms):
        if not needs[name][1]:
            raise FraccoreError(f"The term {name} needs {needs[name][0]}: leave it out.")


def equation_of(asked: Question, basis: DiffusionResult, fast: bool, earlier: TrainedField | None) -> Question:
    """With the terms that a direct fit needs, and those that the `earlier` networks have."""
    terms = asked.terms | _found(basis)
    if earlier and "layers" in terms - earlier.setup.medium.keys():
        raise FraccoreError("Those networks have no input for the two layers of these data: train new ones.")
    # A network would spend its freedom on the noise, where the data do not show that D depends on c.
    flat = fast and basis.verdict.dependence == "flat"
    return dataclasses.replace(
        asked,
        reaction=basis.reaction,
        terms=terms.union(earlier.setup.medium if earlier else ()),
        diffusivity="constant" if flat else asked.diffusivity,
    )


def adopted(asked: Question, used: Question, basis: DiffusionResult, walled: bool, started: bool) -> list[Adopted]:
    """The note of what a direct fit decided, if it decided anything."""
    terms = *sorted(_found(basis)), *[used.reaction] * (used.reaction not in ("none", asked.reaction))
    constant, walls = used.constant and not asked.constant, walled and asked.edges == "auto"
    decided = basis.method == "direct" and (terms or constant or walls)
    return [Adopted(terms, started, constant, walls)] if decided else []


def _found(basis: DiffusionResult) -> set[str]:
    return {name for name, sign in SIGNS.items() if sign in basis.parameters}
