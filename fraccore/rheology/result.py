"""The answer of a rheology fit."""

import dataclasses
from dataclasses import dataclass
from typing import Any

import numpy as np

from fraccore.data import Measurement, Result
from fraccore.data.estimate import typeset_number
from fraccore.rheology.catalogue import GEL
from fraccore.rheology.material import Material
from fraccore.rheology.network import Group, Network, Parallel
from fraccore.rheology.ranking import Rival

_TIE = 4.0


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class RheologyResult(Result):
    job = "rheology"

    data: tuple[Measurement, ...]  # one test, or several fitted jointly
    fitted: tuple[np.ndarray, ...]  # the model at each test's used rows, laid out like its `y`
    misfits: tuple[float, ...]  # RMS, relative: to each value for a curve, to the response's RMS for a history
    imposed: tuple[str, ...]  # "stress" or "strain" for a history, else empty
    covered: tuple[float, float]  # the times, in s, outside which a curve is extrapolated
    material: Material
    ranking: tuple[Rival, ...] = ()
    simpler: str = ""  # a model that fits as well with fewer parameters

    @property
    def model(self) -> str:
        return self.material.model.name

    @property
    def network(self) -> Network:
        return self.material.model.at(self.material.point)

    def findings(self) -> tuple[str, ...]:
        misfit = " and ".join(f"{100 * misfit:.2g} %" for misfit in self.misfits[:4])
        chosen = bool(self.ranking) and self.ranking[0].model == self.model
        if not self.adequate:
            subject = (
                f"No model describes these data well. The best of them, {self.model},"
                if chosen
                else f"The {self.model} model"
            )
            lines = [f"{subject} leaves a systematic misfit of {misfit}, so its parameters are only a rough summary."]
        elif chosen:
            lines = [f"The simplest model that the data support is {self.model}, with an RMS misfit of {misfit}."]
        else:
            lines = [f"The {self.model} model fits with an RMS misfit of {misfit}."]
        if ties := [rival.model for rival in self.ranking if rival.score < _TIE and rival.model != self.model]:
            lines.append(f"The data cannot tell it from {', '.join(ties)}.")
        lines += [f"The {channel} was taken as imposed." for channel in dict.fromkeys(self.imposed) if channel]
        return tuple(lines)

    def latex(self) -> str:
        symbol = self.data[0].symbol
        if self.model == GEL:
            return (
                r"\sigma + \eta\, D_t^{\nu}\sigma = \kappa\, D_t^{\nu}\varepsilon, \qquad "
                rf"{symbol}(t) = \frac{{\kappa}}{{\eta}}\, E_{{\nu}}\!\left(-t^{{\nu}}/\eta\right)"
            )
        return rf"{symbol}^*(\omega) = {_typeset(self.network)}, \qquad s = i\omega"

    def methods(self) -> str:
        tests = " and ".join(dict.fromkeys(measurement.test for measurement in self.data))
        opening = f"The {self.model} model, of network {self.material.model.network}, was fitted to {tests} data"
        if self.method == "pinn":
            return (
                f"{opening} by a physics-informed neural network: two swish networks of 2 x 20 for stress and strain, "
                "tied by the constitutive equation with L1 derivatives, and trained by Adam with a cosine schedule. "
                "The 95 % intervals come from linearising the exact response to the measured loading about the "
                "trained parameters, and include the distance from those to the least-squares optimum."
            )
        sentences = [
            f"{opening} by least squares from many starts, with responses from Talbot inversion of its modulus.",
            "Histories were convolved exactly with the piecewise linear loading, with the normal equations corrected "
            "for noise in that loading." * any(self.imposed),
            "Curves were fitted in log residuals." * (not all(self.imposed)),
            f"It was chosen from {len(self.ranking)} models by an information criterion stricter than BIC."
            * bool(self.ranking),
            "The 95 % intervals are from the profile likelihood, with the residual variance estimated at low "
            "frequencies so as to allow for correlated residuals.",
        ]
        return " ".join(filter(None, sentences))

    def details(self) -> dict[str, Any]:
        tests = [
            {"test": test.test, "deformation": test.deformation, "imposed": imposed or None, "misfit": misfit}
            | {"rows": int(test.used.sum()), "left_out": dict(test.omissions())}
            for test, imposed, misfit in zip(self.data, self.imposed, self.misfits, strict=True)
        ]
        return {
            "model": self.model,
            "network": self.network.to_json(),
            "simpler": self.simpler or None,
            "ranking": [dataclasses.asdict(rival) for rival in self.ranking],
            "tests": tests,
            "covered": list(self.covered),
        }


def _typeset(network: Network) -> str:
    if isinstance(network, Parallel):
        return " + ".join(map(_typeset, network.parts))
    if isinstance(network, Group):
        return r"\left(" + " + ".join(rf"\frac{{1}}{{{_typeset(part)}}}" for part in network.parts) + r"\right)^{-1}"
    (element,) = network.elements()
    power = {"spring": "", "dashpot": r"\, s"}.get(element.kind, rf"\, s^{{{element.order:.3f}}}")
    return typeset_number(element.coefficient) + power
