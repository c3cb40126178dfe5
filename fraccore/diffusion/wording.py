"""The verdict in words and symbols."""

from collections.abc import Mapping

from fraccore.data import Curve, Estimate
from fraccore.data.estimate import typeset_number
from fraccore.diffusion.rivals import Explanation
from fraccore.diffusion.verdict import Verdict

_EFFECTS = {
    "immobile": "an immobile fraction",
    "fading": "fading from imaging",
    "offset": "a camera offset",
    "background": "a fixed background",
}
OMISSIONS = {
    "anisotropy": "spreading that differs between directions (check the pixel sizes, or fit one direction's profile)",
    "drift": "a drift (register the frames, or let equation discovery fit the advection)",
    "reaction": "material appearing or vanishing (try another reaction, or equation discovery)",
}


def title(explanation: Explanation) -> str:
    """Such as "ordinary diffusion with an immobile fraction"."""
    effects = " and ".join(_EFFECTS[name] for name in explanation.effects)
    return f"{'anomalous' if explanation.fractional else 'ordinary'} diffusion{effects and ' with ' + effects}"


def findings(verdict: Verdict, parameters: Mapping[str, Estimate], curve: Curve) -> tuple[str, ...]:
    transport = _transport(verdict, parameters["alpha"], reacts="rate" in parameters)
    if not verdict.adequate:
        return (transport,)
    return (transport, _dependence(verdict.dependence, parameters["D"], curve))


def latex(verdict: Verdict, parameters: Mapping[str, Estimate], reaction: str, source: bool) -> str:
    alpha = parameters["alpha"]
    order = "" if alpha.value == 1 else f"^{{{alpha.value:.3g}}}"
    constant = verdict.dependence == "constant"
    numbers = {name: typeset_number(estimate.value, 3) for name, estimate in parameters.items()}
    terms = [rf"{numbers['D']}\,\nabla^2 c" if constant else r"\nabla\cdot\big(D(c)\,\nabla c\big)"]
    if reaction != "none":
        rate, capacity = numbers["rate"], numbers["capacity"]
        linear = reaction == "linear"
        terms.append(rf"{rate}\,({capacity} - c)" if linear else rf"{rate}\,c\left(1 - \frac{{c}}{{{capacity}}}\right)")
    right = " + ".join(terms + ["s"] * source).replace("+ -", "- ")
    return rf"\frac{{\partial{order} c}}{{\partial t{order}}} = {right}"


def methods(verdict: Verdict, method: str, recipe: str, shape: tuple[int, ...]) -> str:
    law = (
        "constant" if verdict.dependence == "constant" else "a positive polynomial in c, its degree weighed by evidence"
    )
    edges = "closed edges" if verdict.edges == "closed" else "unknown fluxes through the edges"
    direct = (
        "The time-fractional (Caputo) diffusion equation was fitted by weighted least squares through a numerical "
        f"solution ({' × '.join(map(str, shape[1:]))} cells; {shape[0] - 1} graded steps of the L1-2 scheme), starting "
        f"from its weak form, with an unknown initial state and {edges}. The diffusivity was {law}. The 95 % intervals "
        "are sandwich estimates that allow for the residuals' correlation in space and time and their growth with the "
        "signal; those of D and of the rate refer to time in units of the record's duration."
    )
    if verdict.explanations:
        direct += " The order was tested against ordinary diffusion with an immobile fraction, fading or a background."
    if method == "direct":
        return direct
    optimiser = "Adam" if recipe == "published" else "Adam in the eigenbasis of each layer's gradients (SOAP)"
    scheme = "the L1 scheme in time" + ", corrected for the singular start" * (recipe != "published")
    return (
        "The order and the diffusivity were learned by a physics-informed neural network: 4 × 16 swish units for c and "
        f"2 × 4 for D(c), with automatic differentiation in space and {scheme}, trained by "
        f"{optimiser} on a cosine schedule. Its intervals are those of the following fit, widened by the gap "
        f"between the two fits. {direct}"
    )


def _transport(verdict: Verdict, alpha: Estimate, reacts: bool) -> str:
    value, low, high = alpha.digits()
    explanations = verdict.explanations
    classical = next((title(each) for each in explanations if not each.fractional), "")
    match verdict.transport:
        case "anomalous":
            besides = f" The best fit is {title(explanations[0])}." if explanations[0].effects else ""
            return (
                f"The transport is anomalous: α = {value} ({low} to {high}) fits better than ordinary diffusion, "
                f"even with an immobile fraction, fading or a fixed background.{besides}"
            )
        case "classical":
            return f"α = 1 is enough: {classical} describes the data, and they put α above {alpha.low:.2f}."
        case "undecided":
            return (
                f"These data cannot tell whether the transport is anomalous: {classical} fits, but so does α down to "
                f"{alpha.low:.2f}. More frames, over a wider range of times, would decide."
            )
        case "faster":
            return "α presses against 1, so the transport may be faster than Fickian: try equation discovery."
        case "held":
            return f"α was held at {alpha.value:g}, so whether the transport is anomalous was not tested."
        case "unseen" if reacts:
            return "These data determine neither α nor D: the reaction alone accounts for how they change."
        case "unseen":
            return "These data determine neither α nor D: the profile hardly spreads, or is gone by the second frame."
    causes = [OMISSIONS[each.name] for each in verdict.omissions if each.matters]
    cause = f"they show {causes[0]}" if causes else f"a pattern of {verdict.misfit.share:.0%} of their change is left"
    return f"The model does not describe these data: {cause}. Rely on neither α nor D."


def _dependence(kind: str, mean: Estimate, curve: Curve) -> str:
    if kind == "constant":
        return f"D was taken as constant: {mean}."
    if kind == "flat":
        return f"The data do not show that D depends on c: a constant {mean} is enough."
    first, last = (f"{curve.value[end]:.3g} at c = {curve.x[end]:.3g}" for end in (5, -6))  # The very ends are vague.
    return f"D depends on c: it goes from {first} to {last}{curve.unit and f', in {curve.unit}'}."
