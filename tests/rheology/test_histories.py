import numpy as np
import pytest

from fraccore import Ambiguous, Cancelled, fit_rheology

GEL = "fractional-maxwell-gel"
UNEVEN = np.unique(np.r_[np.random.default_rng(0).uniform(0, 30, 400), 0, 2, 8, 10, 15, 16, 22, 26])


@pytest.mark.parametrize("t", [None, UNEVEN], ids=["even", "uneven"])
def test_a_clean_history_is_fitted_exactly_whenever_its_clock_starts(t, gel):
    data = gel.history(t)
    result = fit_rheology(data | {"time": data["time"] + 1234})
    assert (result.model, result.imposed) == (GEL, ("strain",))
    assert max(gel.errors(result)) < 1e-4


def test_stress_control_is_recognised(gel):
    t, knots, levels = np.linspace(0, 20, 401), np.array([0, 1, 9, 10, 20.0]), np.array([0, 500, 500, 0, 0.0])
    result = fit_rheology({"time": t, "stress": np.interp(t, knots, levels), "strain": gel.strain(t, knots, levels)})
    assert result.imposed == ("stress",) and max(gel.errors(result)) < 1e-4


def test_a_noisy_sinusoid_leaves_no_bias(gel):
    t, rng = np.linspace(0, 30, 1001), np.random.default_rng(0)
    clean = np.array([gel.stress(t, t, strain := 0.03 * np.sin(t) * (1 + 0.3 * np.sin(t / 5))), strain])
    draws = clean + 0.03 * clean.std(1, keepdims=True) * rng.standard_normal((8, *clean.shape))
    fits = [fit_rheology({"time": t, "stress": y, "strain": x}, model=GEL, imposed="strain") for y, x in draws]
    assert np.mean([fit.parameters["nu"].value for fit in fits]) == pytest.approx(gel.nu, abs=0.02)


def test_noise_in_the_strain_leaves_less_bias_than_scatter(gel):
    results = [fit_rheology(gel.history(noise=(0.15, 0.15), seed=seed), model=GEL) for seed in range(48)]
    orders = np.array([result.parameters["nu"].value for result in results])
    assert abs(orders.mean() - gel.nu) < orders.std() < 0.02
    assert np.mean([gel.covered(result) for result in results]) > 0.85


def test_a_preload_is_found(gel):
    data = gel.history(noise=(0.01, 0))
    result = fit_rheology(data | {"stress": data["stress"] + 200})
    assert max(gel.errors(result)) < 0.03
    assert any("offset of 200 Pa" in warning or "offset of 199 Pa" in warning for warning in result.warnings)


@pytest.mark.parametrize(("initial", "change"), [("offset", lambda e: e + 0.5), ("length", lambda e: 12 * (1 + e))])
def test_a_strain_that_starts_far_from_zero_is_asked_about(initial, change, gel):
    data = gel.history()
    data["strain"] = change(data["strain"])
    with pytest.raises(Ambiguous, match="step, offset or length"):
        fit_rheology(data)
    assert max(gel.errors(fit_rheology(data, initial=initial))) < 1e-4


def test_a_step_made_before_the_first_sample(gel):
    t = np.linspace(0.5, 30, 200)
    result = fit_rheology({"time": t, "stress": 0.02 * gel.relaxation(t), "strain": np.full(200, 0.02)}, start=0)
    assert max(gel.errors(result)) < 1e-3


def test_the_pinn_learns_the_parameters_and_reports_as_it_trains(gel):
    seen = []
    result = fit_rheology(gel.history(noise=(0.05, 0.01)), method="pinn", steps=5000, monitor=seen.append)
    assert max(gel.errors(result)) < 0.15 and all(gel.covered(result))
    assert set(seen[-1].values) == set(result.trace) == {"step", "loss", "kappa", "eta", "nu"}
    assert result.weights["stress.weights.1"].shape == (20, 20)


def test_the_published_recipe_lowers_its_loss_and_can_be_cancelled(gel):
    losses = []

    def monitor(progress):
        losses.append(progress.values["loss"])
        if len(losses) == 4:
            raise Cancelled

    with pytest.raises(Cancelled):
        fit_rheology(gel.history(), method="pinn", recipe="published", monitor=monitor)
    assert losses[-1] < 0.9 * losses[0]


def test_a_record_too_long_to_keep_its_design_gets_the_same_fit(gel, monkeypatch):
    t, rng = np.linspace(0, 30, 3001), np.random.default_rng(0)
    clean = np.array([gel.stress(t, t, strain := 0.03 * np.sin(t)), strain])
    stress, strain = clean + 0.02 * clean.std(1, keepdims=True) * rng.standard_normal(clean.shape)
    stress[1000:2100:3] = np.nan
    data = {"time": t, "stress": stress + 40, "strain": strain}
    kept = fit_rheology(data, model=GEL, imposed="strain")
    monkeypatch.setattr("fraccore.rheology.experiments.convolution.HELD", 100)
    streamed = fit_rheology(data, model=GEL, imposed="strain")
    assert streamed.parameters["nu"].low == pytest.approx(kept.parameters["nu"].low, rel=1e-4)
    np.testing.assert_allclose(streamed.fitted[0], kept.fitted[0], atol=1e-3)


def test_an_element_that_a_history_has_no_use_for_drops_out():
    t = np.linspace(0, 10, 200)
    stress = 50 * t**0.6 / 0.8935 + np.random.default_rng(1).normal(0, 1, 200)  # Γ(1.6) = 0.8935
    fit = fit_rheology({"time": t, "strain": 0.01 * t, "stress": stress}, model="fractional-maxwell", imposed="strain")
    assert fit.simpler == "springpot"
