"""What every fit returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from fraccore.data.estimate import Curve, Estimate


@dataclass(frozen=True)
class Origin:
    """A file that was fitted, and the reader's keywords."""

    file: str
    reading: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Result:
    """The part of an answer that the three jobs have in common.

    A result is a tree of frozen dataclasses, tuples, string-keyed mappings, NumPy arrays and
    plain values, so that it can be saved without pickle.
    """

    job: ClassVar[str]  # the name of its command

    method: str
    parameters: Mapping[str, Estimate]
    adequate: bool
    curves: Mapping[str, Curve] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()
    settings: Mapping[str, Any] = field(default_factory=dict)  # the verb's keywords that were not defaults
    trace: Mapping[str, np.ndarray] = field(default_factory=dict)  # "step", "loss" and parameters in training
    weights: Mapping[str, np.ndarray] = field(default_factory=dict)  # of trained networks
    origins: tuple[Origin, ...] = ()
    device: str = ""
    seconds: float = 0.0
    cached: bool = False

    @property
    def file(self) -> str:
        return " + ".join(origin.file for origin in self.origins)

    def findings(self) -> tuple[str, ...]:
        """The answer in plain sentences, the most important first."""
        raise NotImplementedError

    def latex(self) -> str:
        """The fitted equation, typeset. It holds no text of the user's."""
        raise NotImplementedError

    def methods(self) -> str:
        """A paragraph for a paper: how the fit was made, and where its intervals come from."""
        raise NotImplementedError

    def details(self) -> dict[str, Any]:
        """The JSON keys particular to the job."""
        raise NotImplementedError

    def to_json(self) -> dict[str, Any]:
        return {
            "file": self.file,
            "method": self.method,
            **self.details(),
            "parameters": {name: estimate.to_json() for name, estimate in self.parameters.items()},
            "adequate": bool(self.adequate),
            "findings": list(self.findings()),
            "warnings": list(self.warnings),
            "curves": {name: curve.to_json() for name, curve in self.curves.items()},
            "device": self.device,
            "seconds": self.seconds,
            "cached": self.cached,
        }

    def __repr__(self) -> str:
        width = max(map(len, self.parameters), default=0)
        table = [f"  {name:<{width}}  {estimate}" for name, estimate in self.parameters.items()]
        return "\n".join([*self.findings(), *table, *(f"Note: {warning}" for warning in self.warnings)])
