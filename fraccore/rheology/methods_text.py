"""The methods paragraph of a rheology fit."""

from fraccore.data.papers import PAPERS
from fraccore.inference.comparison import criterion_sentence
from fraccore.inference.series.methods_text import intervals, treatment_of_readings
from fraccore.rheology.models.measures import Contact, Slack
from fraccore.rheology.record import RheologyRecord

_CONTACT_LAWS = {
    "sphere": "Hertz's law for a sphere",
    "cone": "the law for a cone (Sneddon 1965)",
    "punch": "the law for a flat punch (Sneddon 1965)",
}


def methods(result: RheologyRecord) -> str:
    tests = " and ".join(dict.fromkeys(measurement.test for measurement in result.data))
    subject = f"The {result.model} model (Bonfanti et al. 2020) was fitted to"
    comparison = [criterion_sentence(len(result.ranking))] if result.ranking else []
    if result.beads:
        jointly = len(result.data) > 1
        return " ".join([f"{subject} tracks of beads.", result.beads.methods(jointly=jointly), *comparison])
    if result.method == "pinn":
        return f"{subject} {tests} data {_training(result)}"
    relative = "The noise of each reading was taken to be proportional to its value."
    weights = "Readings were weighted equally." if all(result.imposed) else relative
    return " ".join(
        [
            *_superposition(result),
            f"{subject} the {tests} data by least squares with bounds on the parameters, from several starting points.",
            *_responses(result),
            *_strain_measure(result),
            *treatment_of_readings(result, weights),
            *comparison,
            *intervals(result),
        ]
    )


def _superposition(result: RheologyRecord) -> list[str]:
    if not (master := result.superposition):
        return []
    shifts = "horizontal" if master.vertical == "none" else "horizontal and vertical"
    return [
        f"The {len(master.isotherms)} isotherms were superposed at {master.reference:.4g} °C, by fitting their "
        f"{shifts} shift factors together with one smoothing spline."
    ]


def _responses(result: RheologyRecord) -> list[str]:
    sentences = []
    if not all(test.kind.in_frequency for test in result.data):
        sentences.append("Its response in time was found by numerical Laplace inversion (Trefethen et al. 2006).")
    for channel in filter(None, dict.fromkeys(result.imposed)):
        sentences.append(f"It was convolved with the measured {channel}, which was smoothed within its own noise.")
    return sentences


def _strain_measure(result: RheologyRecord) -> list[str]:
    match result.material.measure:
        case None:
            return []
        case Slack():
            return ["The travel before the specimen bore any load was fitted, and subtracted."]
        case Contact():
            shape = result.settings["indenter"].partition("=")[0].strip()
            return [
                f"The force followed {_CONTACT_LAWS.get(shape, f'the law for a {shape}')}, in its viscoelastic form "
                f"for a growing contact (Lee and Radok 1960), with a Poisson's ratio of {result.poisson:g}. The point "
                "of contact and the force's baseline were fitted."
            ]
        case measure:
            return [f"The material was quasi-linear (Fung 1993), and its {measure.name} strain measure was fitted too."]


def _training(result: RheologyRecord) -> str:
    others = ", as are the learning rates, the first weights and the scaling of the residual"
    if result.settings.get("recipe") == "published":
        others = ""
    return (
        f"by a physics-informed neural network, as in {PAPERS['pinn'].cited}. Two swish networks of 2 x 20 units "
        "learned the stress and the strain. The constitutive equation tied them, with L1 derivatives, and the learning "
        "rate followed a cosine schedule. The authors name no optimiser or number of steps: Adam, for "
        f"{result.trace['step'][-1]:,} steps, is fraccore's choice{others}. "
        "The 95 % intervals come from linearising the exact response to the measured loading about the "
        "trained parameters, and include the distance from those to the least-squares optimum."
    )
