"""What the networks' own fit shows, and what is borrowed from a direct fit if there is one."""

import dataclasses
import math
from collections.abc import Mapping

import numpy as np

from fraccore.data import Curve, Estimate, Scattered
from fraccore.data.findings import Misfit
from fraccore.diffusion.findings import PreferDirect
from fraccore.diffusion.methods.direct.point import CLEAR, LARGE_MISFIT
from fraccore.diffusion.result import DiffusionResult
from fraccore.diffusion.solution import SIZES
from fraccore.inference.verdict import measure_misfit

_UNBALANCED = 0.15  # of the time derivative: what the equation may leave over, mostly at fronts and edges
_DRIFT = 0.01  # in α, over the last third of the steps
_APART = {"alpha": 0.05, "D": 0.25}  # beyond the direct fit's interval: in α, and as a share of D
_PER_TIME = ("D", "rate", "velocity")  # the stems of the parameters whose units contain α


def own_misfit(measured: np.ndarray, fitted: np.ndarray) -> Misfit:
    """For points down the rows and frames across. Noise drops out of the product of two frames' residuals."""
    residuals, lag = measured - fitted, max(measured.shape[1] // 12, 1)
    products = np.nan_to_num(residuals[:, lag:] * residuals[:, :-lag], nan=0)
    clear = products.sum() > CLEAR * np.linalg.norm(products)
    total, pattern = np.nanmean(residuals**2), products.sum() / np.count_nonzero(products) if clear else 0.0
    noise, change = max(total - pattern, 0), np.nanmean(np.nanvar(measured, 1))
    signal = math.sqrt(max(change - noise, np.var(fitted, 1).mean()))
    return measure_misfit(total**0.5, noise**0.5, np.isfinite(measured).sum(), signal, pattern**0.5, LARGE_MISFIT)


def has_converged(trace: Mapping[str, np.ndarray], imbalance: float) -> bool:
    """Whether the networks obey their equation, and α has come to rest."""
    late = trace["alpha"][trace["step"] >= 2 / 3 * trace["step"][-1]]
    return bool(len(late) > 1 and np.ptp(late) < _DRIFT and imbalance < _UNBALANCED)


def checked(own: DiffusionResult, direct: DiffusionResult) -> DiffusionResult:
    """With intervals that hold the direct fit's and their mirror images, and with its comparison of the rivals."""
    learned, known = own.parameters, direct.parameters
    # D and the rates are compared per record duration, since their units contain α.
    factor = np.ptp(own.solution.mesh) ** (known["alpha"].value - learned["alpha"].value)
    parameters = {
        name: _around(one, known[name], factor if name.partition("_")[0] in _PER_TIME else 1, name in SIZES)
        if name in known
        else one
        for name, one in learned.items()
    }
    alpha, lacking = parameters["alpha"], "bound" in known
    lacking |= isinstance(own.data, Scattered) and bool(
        known.keys() - learned.keys() or direct.solution.background.any()
    )
    found = {"alpha": alpha.value, "D": learned["D"].value / factor}
    allowance = {"alpha": _APART["alpha"], "D": _APART["D"] * known["D"].value}
    astray = lacking or any(not known[n].low - allowance[n] <= found[n] <= known[n].high + allowance[n] for n in found)
    adequate, transport = own.adequate and direct.adequate and not astray, direct.verdict.transport
    if direct.adequate and not adequate:
        transport = "unexplained"
    elif transport == "anomalous" and alpha.high == 1:
        transport = "undecided"
    return dataclasses.replace(
        own,
        parameters={**known, **parameters},
        adequate=adequate,
        curves={"diffusivity": _banded(own.diffusivity, direct.diffusivity, factor)},
        notes=(*own.notes, *[PreferDirect(lacking, known["alpha"].value)] * astray),
        verdict=dataclasses.replace(direct.verdict, transport=transport),
        direct=direct,
    )


def _around(own: Estimate, direct: Estimate, factor: float, log: bool) -> Estimate:
    if direct.note == "held":
        return direct
    with np.errstate(all="ignore"):
        numbers = np.array([own.value, *(factor * each for each in (direct.value, direct.low, direct.high))])
        value, centre, low, high = np.log(np.maximum(numbers, 0)) if log else numbers
        widths = np.nan_to_num(abs(value - centre) + np.abs([low - centre, high - centre]), nan=np.inf, posinf=np.inf)
        ends = value + widths * [-1, 1]
        return Estimate.of([own.value, *np.clip(np.exp(ends) if log else ends, own.low, own.high)], own.unit)


def _banded(own: Curve, direct: Curve, factor: float) -> Curve:
    ratio = np.maximum(own.value / (factor * direct.value), factor * direct.value / own.value)
    scale = own.value / direct.value
    return dataclasses.replace(own, low=scale * direct.low / ratio, high=scale * direct.high * ratio)
