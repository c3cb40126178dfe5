import numpy as np
import pytest

from fraccore import FraccoreError, Scattered, fit_diffusion


def test_the_networks_learn_the_order_and_the_diffusivity_from_scattered_points(fields):
    spread, measured = fields
    data = measured(spread(0.7), noise=0.05)
    chosen = np.random.default_rng(0).permutation(60)[:50]
    points = Scattered(data["t"], data["x"][chosen, None], data["c"][:, chosen])
    seen = []
    fit = fit_diffusion(points, method="pinn", monitor=seen.append)
    assert fit.method == "pinn" and fit.parameters["alpha"].value == pytest.approx(0.7, abs=0.04)
    assert np.median(fit.diffusivity.value) == pytest.approx(0.01, rel=0.1)
    assert fit.trace["loss"][-1] < fit.trace["loss"][0] / 2 and "diffusivity" in seen[-1].curves
    shapes = [weight.shape for name, weight in fit.weights.items() if ".weights." in name]
    assert shapes == [(16, 2), (16, 16), (16, 16), (16, 16), (1, 16), (4, 1), (4, 4), (1, 4)]
    with pytest.raises(FraccoreError, match="pinn"):
        fit_diffusion(points)


def test_the_published_recipe_takes_nothing_from_the_direct_fit(fields):
    spread, measured = fields
    fits = [fit_diffusion(measured(spread(0.5, d)), method="pinn", recipe="published", steps=1) for d in (0.003, 0.02)]
    assert fits[0].parameters["D"].value == pytest.approx(fits[1].parameters["D"].value, rel=0.3)
    assert all(any("prefer it" in line for line in fit.warnings) for fit in fits)
