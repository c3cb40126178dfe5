"""What a diffusion fit returns."""

from dataclasses import asdict, dataclass
from typing import Any, ClassVar

import numpy as np
from jaxtyping import Float

from fraccore.data import Curve, Field, Result, Scattered
from fraccore.data.field import AXES
from fraccore.diffusion import wording
from fraccore.diffusion.verdict import Verdict


@dataclass(frozen=True, eq=False)
class Solution:
    """The fitted field on the solver's grid, which may be coarser than the file's, in the file's units."""

    t: Float[np.ndarray, " frames"]
    space: tuple[Float[np.ndarray, " _"], ...]
    measured: Float[np.ndarray, "frames *cells"]  # NaN where missing
    fitted: Float[np.ndarray, "frames *cells"]
    mesh: Float[np.ndarray, " steps"]  # the solver's times, from the start of the process
    mobile: Float[np.ndarray, "steps *cells"]  # the solution of the equation, before any effect of imaging
    background: Float[np.ndarray, "*cells"]
    source: Float[np.ndarray, "frames *cells"] | None

    @property
    def residual(self) -> Float[np.ndarray, "frames *cells"]:
        return self.measured - self.fitted


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class DiffusionResult(Result):
    job: ClassVar[str] = "diffusion"

    data: Field | Scattered
    reaction: str
    verdict: Verdict
    solution: Solution
    direct: "DiffusionResult | None" = None  # the fit that a PINN was checked against

    @property
    def anomalous(self) -> bool:
        """Whether α < 1 beats the classical explanations."""
        return self.verdict.transport == "anomalous"

    @property
    def diffusivity(self) -> Curve:
        return self.curves["diffusivity"]

    @property
    def axes(self) -> tuple[str, ...]:
        """The names of the solution's axes in space: those along which the data have more than one position."""
        space = self.data.space if isinstance(self.data, Field) else self.data.points.T
        return tuple(name for name, x in zip(AXES, space, strict=False) if np.ptp(x) > 0)

    def findings(self) -> tuple[str, ...]:
        return wording.findings(self.verdict, self.parameters, self.diffusivity)

    def latex(self) -> str:
        return wording.latex(self.verdict, self.parameters, self.reaction, self.solution.source is not None)

    def methods(self) -> str:
        return wording.methods(
            self.verdict, self.method, self.settings.get("recipe", "fast"), self.solution.mobile.shape
        )

    def details(self) -> dict[str, Any]:
        verdict = self.verdict
        return {
            "anomalous": self.anomalous,
            "transport": verdict.transport,
            "dependence": verdict.dependence,
            "edges": verdict.edges,
            "explanations": [asdict(each) for each in verdict.explanations],
            "omitted": [each.name for each in verdict.omissions],
            "misfit": verdict.misfit.share,
            "noise": asdict(verdict.noise),
        }
