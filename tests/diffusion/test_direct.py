import numpy as np
import pytest

from fraccore import Cancelled, FraccoreError, fit_diffusion, noise_study, simulate_diffusion, solve_diffusion


def covers(estimate, truth):
    return estimate.low <= truth <= estimate.high


def test_subdiffusion_is_found_with_its_constant_diffusivity(anomalous_fit):
    alpha, curve = anomalous_fit.parameters["alpha"], anomalous_fit.diffusivity
    assert anomalous_fit.anomalous and anomalous_fit.adequate and anomalous_fit.verdict.dependence == "flat"
    assert covers(alpha, 0.7) and alpha.high - alpha.low < 0.04
    np.testing.assert_allclose(curve.value[5:-5], 0.01, rtol=0.04)
    assert curve.x[0] > -0.03 and curve.x[-1] < 1.03


def test_the_answer_does_not_depend_on_the_units(fields, anomalous_fit):
    spread, measured = fields
    data = measured(spread(0.7))
    fit = fit_diffusion({"t": 3600 * data["t"], "x": 2e-4 * data["x"], "c": 500 * data["c"]})
    alpha = anomalous_fit.parameters["alpha"].value
    assert fit.parameters["alpha"].value == pytest.approx(alpha, abs=5e-4)
    expected = anomalous_fit.parameters["D"].value * 2e-4**2 / 3600 ** fit.parameters["alpha"].value
    assert fit.parameters["D"].value == pytest.approx(expected, rel=2e-3)


def test_the_intervals_match_the_scatter_when_neighbouring_noise_is_correlated(fields):
    from scipy.ndimage import gaussian_filter1d

    spread, measured = fields
    c, rng = spread(0.7), np.random.default_rng(1)
    noisy = (c + 0.02 * gaussian_filter1d(rng.standard_normal(c.shape), 1.5, mode="wrap") for _ in range(24))
    orders = [fit_diffusion(measured(each, noise=0), diffusivity="constant").parameters["alpha"] for each in noisy]
    scores = [3.92 * (alpha.value - 0.7) / (alpha.high - alpha.low) for alpha in orders]
    assert 0.7 < np.sqrt(np.mean(np.square(scores))) < 1.4  # Taking the noise as white would give 2.3.


def test_a_diffusivity_that_rises_with_concentration_is_traced(fields):
    _, measured = fields
    data = measured(np.zeros((31, 60)))
    first = np.exp(-((data["x"] - 0.45) ** 2) / 0.012)
    c = solve_diffusion(first, data["t"], [data["x"]], alpha=0.8, diffusivity=lambda c: 0.004 + 0.02 * c, steps=800)
    fit = fit_diffusion(measured(np.asarray(c)))
    assert fit.verdict.dependence == "varies"
    np.testing.assert_allclose(fit.diffusivity.value[8:70], 0.004 + 0.02 * fit.diffusivity.x[8:70], rtol=0.08)


@pytest.mark.parametrize(("effect", "truth"), [("immobile", 0.2), ("fading", 0.3)])
def test_a_classical_effect_is_not_called_anomalous(effect, truth, fields):
    spread, measured = fields
    c, t = spread(1.0), np.linspace(0, 1, 31)[:, None]
    fit = fit_diffusion(measured(0.8 * c + 0.2 * c[0] if effect == "immobile" else c * np.exp(-0.3 * t)))
    assert not fit.anomalous and fit.parameters["alpha"].value == 1
    assert fit.parameters[effect].value == pytest.approx(truth, abs=0.02)


def test_a_cropped_view_with_gaps_and_uneven_times_needs_no_boundary_conditions(fields):
    spread, measured = fields
    t, x = np.linspace(0, 1, 31) ** 2, (np.arange(120) + 0.5) / 120
    data = measured(spread(0.7, t=t, x=x)[:, 35:95], t=t, x=x[35:95])
    data["c"][np.random.default_rng(0).random(data["c"].shape) < 0.2] = np.nan
    fit = fit_diffusion(data)
    assert fit.verdict.edges == "open" and fit.parameters["alpha"].value == pytest.approx(0.7, abs=0.03)


def test_uptake_from_a_bath_into_an_empty_gel_is_seen_to_cross_an_edge(fields):
    from scipy.special import erfc

    t, x = np.linspace(0, 1, 13) ** 2, (np.arange(60) + 0.5) / 60
    fit = fit_diffusion(fields[1](erfc(x / (2 * np.sqrt(0.05 * t[:, None]) + 1e-9)), t=t))
    assert fit.verdict.edges == "open" and fit.verdict.transport == "classical"
    assert fit.parameters["D"].value == pytest.approx(0.05, rel=0.03)


def test_the_memory_starts_with_the_process(fields):
    spread, measured = fields
    t = np.linspace(0.1, 1, 31)
    data = measured(spread(0.6, t=t), noise=0.002, t=t)
    assert covers(fit_diffusion(data, start=0, diffusivity="constant").parameters["alpha"], 0.6)
    assert any("taken to begin at the first frame" in line for line in fit_diffusion(data).warnings)


def test_drift_is_named_and_alpha_is_not_vouched_for(fields):
    spread, measured = fields
    x = np.arange(60)
    fit = fit_diffusion(measured(np.array([np.interp(x - 0.25 * n, x, c) for n, c in enumerate(spread(1.0))])))
    assert not fit.adequate and not fit.anomalous and "drift" in fit.findings()[0]
    assert (fit.parameters["alpha"].low, fit.parameters["alpha"].high) == (0, 1)


def test_spreading_faster_than_fickian_points_to_discovery(fields):
    spread, measured = fields
    assert "discovery" in fit_diffusion(measured(spread(1.25)), diffusivity="constant").findings()[0]


def test_a_linear_reaction_is_recovered_with_alpha_held(fields):
    spread, measured = fields
    decay = np.exp(-0.8 * np.linspace(0, 1, 31))[:, None]
    fit = fit_diffusion(measured(spread(1.0) * decay + 0.5 * (1 - decay)), reaction="linear", fix={"alpha": 1})
    assert [fit.parameters[name].value for name in ("D", "rate", "capacity")] == pytest.approx([0.01, 0.8, 0.5], 0.06)
    assert fit.parameters["alpha"].note == "held"


def test_recovery_by_exchange_is_found_beneath_a_strong_fixed_pattern(fields):
    spread, measured = fields
    t, x = np.linspace(0, 1, 31)[:, None], (np.arange(60) + 0.5) / 60
    fit = fit_diffusion(measured(2 - spread(1.0) * np.exp(-3 * t) + 0.4 * np.cos(25 * x)), reaction="linear")
    assert fit.adequate and not fit.anomalous and "background" in fit.verdict.explanations[0].effects
    assert covers(fit.parameters["rate"], 3) and fit.parameters["capacity"].value == pytest.approx(2, abs=0.03)


def test_a_fit_predicts_beyond_its_data(fields, anomalous_fit):
    later = np.array([0.5, 4.0])
    np.testing.assert_allclose(simulate_diffusion(anomalous_fit, later).values, fields[0](0.7, t=later), atol=0.012)


def test_errors_grow_with_noise_in_a_study(anomalous_fit):
    clean, noisy = noise_study(anomalous_fit, levels=(0, 0.25), draws=2).rows()
    assert clean["alpha_error"] < 0.005 < noisy["D_error"] < 0.3


def test_a_monitor_can_cancel(fields):
    def cancel(progress):
        if progress.fraction:
            raise Cancelled

    with pytest.raises(Cancelled):
        fit_diffusion(fields[1](fields[0](0.7)), monitor=cancel)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"window": (0, 0.01)}, "single frame"),
        ({"window": 3}, "pair"),
        ({"start": 2}, "not before the last frame"),
        ({"fix": {"alpha": 1.5}}, "cannot be held"),
        ({"fix": {"rate": 1}}, "Only a reaction"),
        ({"steps": 10}, "belong to the pinn"),
    ],
)
def test_settings_that_cannot_work_are_named(settings, cause, fields):
    with pytest.raises(FraccoreError, match=cause):
        fit_diffusion(fields[1](fields[0](0.7)), **settings)
