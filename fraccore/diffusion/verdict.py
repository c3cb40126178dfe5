"""What the fit says about the user's questions, before it is put into words."""

from dataclasses import dataclass

from fraccore.data import Estimate
from fraccore.diffusion.model import ALPHA, LOG_SCALE
from fraccore.diffusion.omissions import Omission
from fraccore.diffusion.residuals import Misfit
from fraccore.diffusion.rivals import Explanation
from fraccore.diffusion.uncertainty import Posterior

_MARGIN = 2.0  # in chi-squared, by which α < 1 must beat the best classical explanation
_VAGUE_ALPHA = 0.15  # a half-width beyond which α = 1 fitting well says little
_VAGUE_SCALE = 2.5  # likewise of log D: beyond a factor of twelve, no diffusion has been seen


@dataclass(frozen=True)
class NoiseSummary:
    level: float  # of a pooled value, as a share of the field's standard deviation
    neighbours: float  # the largest correlation between neighbouring pixels
    grows: bool  # with the signal


@dataclass(frozen=True)
class Verdict:
    transport: str  # anomalous, classical, faster, undecided, held, unseen, or unexplained
    dependence: str  # varies, flat, or constant (on request)
    edges: str  # closed or open
    explanations: tuple[Explanation, ...]  # best first; none if α was held
    omissions: tuple[Omission, ...]
    misfit: Misfit
    noise: NoiseSummary

    @property
    def adequate(self) -> bool:
        return self.transport not in ("unexplained", "unseen") and not self.misfit.matters


def judge_transport(
    known: Posterior,
    alpha: Estimate,
    explanations: tuple[Explanation, ...],
    omissions: tuple[Omission, ...],
    misfit: Misfit,
) -> str:
    lacking = any(omission.matters for omission in omissions)
    if known.half_width(LOG_SCALE) > _VAGUE_SCALE and not misfit.matters:
        return "unseen"
    if explanations and not lacking and known.unbounded_alpha > 1.02 + 1.5 * known.half_width(ALPHA):
        return "faster"
    if lacking or misfit.matters:
        return "unexplained"
    if not explanations:
        return "held"
    if explanations[0].fractional:
        classical = min(each.handicap for each in explanations if not each.fractional)
        return "anomalous" if classical > _MARGIN and alpha.high < 1 else "undecided"
    close = any(each.fractional and each.handicap < _MARGIN and each.alpha < alpha.low for each in explanations)
    return "undecided" if close or known.half_width(ALPHA) > _VAGUE_ALPHA else "classical"


def honest_alpha(alpha: Estimate, transport: str, adequate: bool, explanations: tuple[Explanation, ...]) -> Estimate:
    """α with its interval widened to whatever the verdict leaves open."""
    if alpha.low == alpha.high:
        return alpha
    if not adequate:
        return Estimate(alpha.value, 0.0, 1.0, note="not to be relied on")
    if transport == "undecided":
        close = [each.alpha for each in explanations if each.handicap < _MARGIN]
        return Estimate(alpha.value, min(alpha.low, *close), 1.0, note=alpha.note)
    return alpha
