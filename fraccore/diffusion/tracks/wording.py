"""The fit of particle tracks in words."""

import numpy as np

from fraccore.data.findings import LowSignalToNoise, listed, percent
from fraccore.data.tracks import MsdTable
from fraccore.diffusion.anomaly import MARGIN, Explanation
from fraccore.diffusion.tracks.record import TracksRecord
from fraccore.inference.comparison import TIE, criterion_sentence
from fraccore.tracks.findings import CountsParticles, DoubtfulGaps, Drifted, FrozenTracks, LongGaps, WrongLinks
from fraccore.tracks.pieces import LONGEST

_EFFECTS = {
    "stuck": "stuck particles",
    "confinement": "harmonic confinement",
    "walls": "confinement between walls",
    "directed": "directed motion",
    "persistence": "a camera that keeps part of its last frame",
    "aged": "a start before the movie",
    "binding": "particles that bind for good",
}
_MECHANISMS = {
    "correlated": "The mechanism is correlated motion: each step depends on the earlier ones. Trapping would make "
    "the steps shorter as time goes on (ageing), and these data do not show that.",
    "trapping": "The mechanism is trapping: steps are uncorrelated, particles stall, and the mean step shrinks with "
    "time. The time-averaged MSD of such a walk is linear, and does not show α.",
    None: "These data cannot tell correlated motion from trapping.",
}


def title(explanation: Explanation) -> str:
    """Such as "Brownian motion with 2 populations and confinement"."""
    base = "fractional Brownian motion" if explanation.fractional else "Brownian motion"
    if "trapping" in explanation.effects:
        base = "a continuous-time random walk"
    populations = 1 + sum(effect.startswith("population") for effect in explanation.effects)
    parts = [f"{populations} populations"] if populations > 1 else []
    effects = set(explanation.effects) - ({"walls"} if "confinement" in explanation.effects else set())
    parts += [words for effect, words in _EFFECTS.items() if effect in effects]
    return f"{base} with {listed(parts)}" if parts else base


def equation(explanation: Explanation) -> str:
    power = r"^{\alpha}" if explanation.fractional else ""
    right = rf"2 D\, t{power}"
    if not any(effect.startswith("population") for effect in explanation.effects):
        if "confinement" in explanation.effects:
            right = rf"2 D\, \tau{power} \left(1 - e^{{-(t/\tau){power}}}\right)"
        if "walls" in explanation.effects:
            modes = r"\sum_{k\ \mathrm{odd}} \frac{8}{\pi^2 k^4}"
            right = rf"2 D\, \tau{power} {modes} \left(1 - e^{{-k^2 (t/\tau){power}}}\right)"
        if "directed" in explanation.effects:
            right += " + v^2 t^2"
    return rf"\langle \Delta x^2 \rangle = {right}"


def findings(result: TracksRecord) -> tuple[str, ...]:
    if LowSignalToNoise() in result.notes:
        return (
            "Localisation noise alone explains these tracks, so they give no diffusivity. The particles may be fixed, "
            "or the tracks too short to show their motion. Record longer tracks, or use a longer interval.",
        )
    misfit = result.misfit
    if misfit and not misfit.explained:
        return (
            f"No model that was tried explains the data. The best, {title(result.reported)}, misses the "
            f"displacements by {percent(misfit.systematic)} beyond the noise, where "
            f"{percent(misfit.tolerable)} would pass. Check the linking and the calibration, or fit a window of time.",
        )
    whose = " for the fastest population" if "D_2" in result.parameters else ""
    lines = [_verdict(result), f"The fit gives D = {result.parameters['D']}{whose}."]
    if result.transport in ("anomalous", "superdiffusive"):
        lines.append(_MECHANISMS[result.mechanism])
    shares = [
        f"{percent(each.value)} {_population(name)}" for name, each in result.parameters.items() if "share" in name
    ]
    if shares:
        lines.append(f"Of the tracks, {listed(shares)}.")
    return (*lines, *_differences(result))


def _population(name: str) -> str:
    return "are stuck" if name == "stuck_share" else f"are in population {name.removeprefix('share_')}"


def _verdict(result: TracksRecord) -> str:
    alpha, own = result.parameters["alpha"], title(result.reported)
    others = [each for each in result.explanations if each.fractional != result.reported.fractional]
    match result.transport:
        case "anomalous" | "superdiffusive":
            return (
                f"{result.transport.capitalize()}: {own} with α = {alpha} fits better than every model of ordinary "
                f"diffusion (α = 1), of which the best is {title(others[0])}."
            )
        case "classical":
            return f"Not anomalous: {own} describes the data, and no fractional order is needed."
        case "held":
            return f"With α held at {alpha.value:g}, the data are described by {own}."
    if result.ageing:
        return f"The order is undecided: {own} describes the steps, but they shrink with time, which it cannot explain."
    if abs(others[0].score - result.reported.score) < TIE:
        return f"The order is undecided: {own} describes the data, but so does {title(others[0])}."
    return f"The order is undecided: {own} describes the data, but α may be from {alpha.low:.2f} to {alpha.high:.2f}."


def _differences(result: TracksRecord) -> list[str]:
    if not result.differ:
        return []
    symbols = {"alpha": "α", "D": "D"}
    unlike = [symbols[name] for name, differs in result.differ.items() if differs]
    alike = [symbols[name] for name, differs in result.differ.items() if not differs]
    if not unlike:
        return [
            "There is no sign that the particles differ: the α and D of single tracks scatter no more than their "
            "uncertainties explain."
        ]
    rest = f", but not in {alike[0]}" if alike else ""
    return [f"The tracks differ by more than their errors in {listed(unlike)}{rest}."]


def methods(result: TracksRecord) -> str:
    rivals = "; ".join(dict.fromkeys(title(explanation) for explanation in result.explanations))
    ranking = (
        f"These models were fitted: {rivals}. {criterion_sentence(len(result.explanations))} Motion was called "
        f"anomalous only if a model with a free α had a criterion lower by more than {TIE:g} than every model with "
        f"α = 1, and α differed from 1 by more than {MARGIN:g}. The model whose values are reported is "
        f"{title(result.reported)}."
    )
    if isinstance(result.data, MsdTable):
        return (
            "The logarithm of the mean squared displacement was fitted by generalised least squares, with a free "
            f"offset for noise and blur, and with errors correlated as those of Brownian tracks are. {ranking} The "
            "95 % intervals are linearised, and take the size of the errors from the residuals."
        )
    drifts = [str(note) for note in result.notes if isinstance(note, Drifted)]
    opening = f"The data held {result.data.count:,} track{'s' * (result.data.count > 1)}. " + (
        drifts[0] if drifts else "No common drift was found, so none was subtracted."
    )
    if "trapping" in result.reported.effects:
        return (
            f"{opening} The mean squared step, freed of noise and blur by its "
            "covariance with the next step, was fitted as a function of age by the generalised method of moments, "
            f"with each track compared against its own total. {ranking} The 95 % intervals come from the scatter "
            "between tracks."
        )
    cuts = [str(note) for note in result.notes if isinstance(note, LongGaps | FrozenTracks | WrongLinks | DoubtfulGaps)]
    is_long = np.unique(result.data.track, return_counts=True)[1].max() > LONGEST
    by_particle = any(isinstance(note, CountsParticles) for note in result.notes)
    source = "the scatter between tracks where that is wider, and otherwise from " * by_particle
    return " ".join(
        [
            opening,
            *(cuts or ["No step was so long as to suggest a linking error."]),
            "The steps were fitted by their exact Gaussian likelihood, allowing for localisation noise, motion blur "
            "(Savin and Doyle 2005) and missed frames. That likelihood L took the place of χ², as −2 ln L.",
            *[f"Tracks longer than {LONGEST} frames were taken in pieces."] * bool(is_long),
            ranking,
            f"The 95 % intervals come from {source}the Fisher information. Each track's own α and D are posterior "
            "medians under flat priors, with the noise and the blur held at the values of the pooled fit.",
        ]
    )
