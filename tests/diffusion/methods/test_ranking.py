from types import SimpleNamespace

import numpy as np

from fraccore.diffusion.anomaly import judge_order
from fraccore.diffusion.methods.direct.ranking import explain

WEIGHTS = np.ones(10_000)


def alternative(effects, alpha, cost, parameters):
    """A fit that leaves nothing but white noise."""
    return SimpleNamespace(
        terms={*effects, "fractional"} if alpha < 1 else {*effects},
        effects=effects,
        cost=lambda weights: cost,
        penalty=8.0 * parameters,
        variance=1.0,
        point=SimpleNamespace(pattern=0.0, change=0.2),
        fit=SimpleNamespace(hypothesis={"alpha": alpha}, problem=SimpleNamespace(weights=WEIGHTS)),
    )


def test_what_a_needless_term_gains_from_noise_does_not_count_against_the_order():
    plain = alternative((), 0.8, 10_000, 2)
    lucky = alternative(("anisotropy",), 0.8, 9_981, 4)
    ordinary = alternative(("immobile",), 1.0, 10_012, 2)
    explanations = explain([plain, lucky, ordinary], WEIGHTS)
    assert explanations[0].left == 0
    assert judge_order(explanations) == ("anomalous", explanations[0])
