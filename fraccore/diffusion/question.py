"""What the user asked for, checked once."""

from collections.abc import Mapping
from dataclasses import dataclass

from fraccore.data import FraccoreError
from fraccore.data.errors import require_choice
from fraccore.data.settings import is_number
from fraccore.diffusion.laws import REACTIONS

DIFFUSIVITIES = ("free", "constant")
EDGES = ("auto", "closed", "open")
_RANGES = {  # what may be held, and at which values
    "alpha": (lambda value: 0.02 <= value <= 1, "from 0.02 to 1"),
    "D": (lambda value: value > 0, "above 0"),
    "rate": (lambda value: True, "any number"),
    "capacity": (lambda value: True, "any number"),
    "immobile": (lambda value: 0 <= value <= 0.95, "from 0 to 0.95"),
    "fading": (lambda value: value >= 0, "0 or more"),
}


@dataclass(frozen=True)
class Question:
    diffusivity: str
    reaction: str
    edges: str
    held: Mapping[str, float]  # in the file's units

    def __post_init__(self) -> None:
        require_choice("diffusivity", self.diffusivity, DIFFUSIVITIES)
        require_choice("reaction", self.reaction, REACTIONS)
        require_choice("kind of edges", self.edges, EDGES)
        if not isinstance(self.held, Mapping):
            raise FraccoreError("Give the held parameters as a mapping, such as fix={'alpha': 1}.")
        for name, value in self.held.items():
            require_choice("parameter", name, _RANGES)
            allowed, wording = _RANGES[name]
            if not is_number(value) or not allowed(value):
                raise FraccoreError(f"{name} cannot be held at {value!r}: it must be {wording}.")
        if self.reaction == "none" and {"rate", "capacity"} & set(self.held):
            raise FraccoreError("Only a reaction has a rate and a capacity: choose a linear or logistic one.")
        if self.reaction == "logistic" and self.held.get("capacity", 1) <= 0:
            raise FraccoreError("A logistic reaction cannot have that capacity: hold it at a value above 0.")

    @property
    def constant(self) -> bool:
        return self.diffusivity == "constant" or "D" in self.held
