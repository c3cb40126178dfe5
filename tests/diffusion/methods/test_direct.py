from unittest.mock import Mock

import numpy as np
import pytest
from scipy.fft import dctn, idctn

from fraccore import (
    Ambiguous,
    Cancelled,
    FraccoreError,
    Upload,
    fit_diffusion,
    mittag_leffler,
    noise_study,
    predict_diffusion,
    read_field,
    simulate_diffusion,
    solve_diffusion,
)
from fraccore.charts.diffusion import figures
from fraccore.diffusion.methods.direct import search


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


def test_the_answer_does_not_depend_on_the_zero_or_on_the_order_of_the_rows(fields, anomalous_fit):
    data = fields[1](fields[0](0.7))
    fit = fit_diffusion({"t": data["t"][::-1], "x": data["x"] + 50, "c": 101325 + data["c"][::-1]})
    for name in ("alpha", "D"):
        assert fit.parameters[name].value == pytest.approx(anomalous_fit.parameters[name].value, rel=2e-3)


@pytest.mark.parametrize(("place", "value"), [(np.s_[7, 20], -999), (np.s_[3], 0), (np.s_[:, 31], 4)])
def test_a_wild_reading_is_named_and_changes_nothing(place, value, fields, anomalous_fit):
    data = fields[1](fields[0](0.7))
    data["c"][place] = value
    fit = fit_diffusion(data)
    assert fit.anomalous and "set aside" in fit.warnings[0]
    assert fit.parameters["alpha"].value == pytest.approx(anomalous_fit.parameters["alpha"].value, abs=0.005)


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
    unasked = fit_diffusion(data, diffusivity="constant")
    assert covers(unasked.parameters["alpha"], 0.6) and "begun at t = 0" in unasked.warnings[0]


def test_a_drift_is_fitted(fields):
    t, x = np.linspace(0, 1, 31)[:, None], (np.arange(60) + 0.5) / 60
    fit = fit_diffusion(fields[1](np.exp(-((x - 0.35 - 0.25 * t) ** 2) / (0.01 + 0.016 * t)) / np.sqrt(1 + 1.6 * t)))
    assert fit.verdict.transport == "classical" and "drifts at" in fit.findings()[-1]
    assert [fit.parameters[name].value for name in ("D", "velocity_x")] == pytest.approx([0.004, 0.25], rel=0.03)


def test_growth_is_found_unasked_and_a_fit_without_it_vouches_for_nothing(fields):
    t, x = np.linspace(0, 1, 31), (np.arange(60) + 0.5) / 60
    laws = {"alpha": 1.0, "diffusivity": 0.01, "reaction": lambda c: 3 * c * (1 - c)}
    data = fields[1](np.asarray(solve_diffusion(0.3 * fields[0](1.0)[0] + 0.05, t, [x], **laws)))
    fit = fit_diffusion(data)
    assert fit.reaction == "logistic" and fit.verdict.transport == "classical"
    assert [fit.parameters[name].value for name in ("D", "rate", "capacity")] == pytest.approx([0.01, 3, 1], rel=0.1)
    wrong = fit_diffusion(data, reaction="none", diffusivity="constant", edges="closed", fix={"alpha": 1})
    assert not wrong.adequate and wrong.parameters["D"].note == "unreliable"
    assert np.isinf(predict_diffusion(wrong, [2]).high).all()


def by_lines(rate, first, t):
    """The solution of dc/dt = rate @ c."""
    from scipy.linalg import expm

    return np.array([expm(rate * time) @ first for time in t])


def laplacian(conductances, spacing):
    jumps = np.diff(np.eye(len(conductances) + 1), axis=0) / spacing
    return -jumps.T * conductances @ jumps


def test_two_layers_with_a_partition_are_not_called_anomalous(fields):
    x, t = (np.arange(180) + 0.5) / 180, np.linspace(0, 1, 31)
    beyond = 1 / (1 + np.exp((0.55 - x) / 0.01))
    solubility, permeability = 0.4**beyond, 0.1 * (0.4 * 0.25) ** beyond
    c = by_lines(laplacian((permeability[1:] + permeability[:-1]) / 2, 1 / 180) / solubility, np.exp(-(x**2) / 0.1), t)
    fit = fit_diffusion(fields[1](c[:, 1::3], noise=0.01))
    assert fit.verdict.transport == "classical" and "two layers" in fit.findings()[1]
    found = [fit.parameters[name].value for name in ("D", "D_beyond", "partition", "interface")]
    assert found == pytest.approx([0.1, 0.025, 0.4, 0.55], rel=0.1)
    drawn = figures(fit)["Diffusivity"].data["value"].to_numpy()
    assert drawn[[0, -1]] == pytest.approx([0.1, 0.025], rel=0.1)


@pytest.mark.parametrize("seed", [0, 1, 10, 30, 33, 86, 88])
def test_cells_that_multiply_are_not_taken_for_an_inflow(seed):
    """A scratch assay as it is counted: five frames, uneven seeding, and columns that always count high or low."""
    from scipy.integrate import solve_ivp

    rng, x, t = np.random.default_rng(seed), 25 + 50.0 * np.arange(38), 12.0 * np.arange(5)
    first = 40 / (1 + np.exp((300 - abs(x - 950)) / 25)) * rng.lognormal(0, 0.12, 38)
    spreading = laplacian(np.full(37, 900.0), 50)
    c = solve_ivp(lambda _, c: spreading @ c + 0.05 * c * (1 - c / 120), (0, 48), first, t_eval=t, rtol=1e-7).y.T
    counted = c * rng.lognormal(0, 0.06, 38) + 0.35 * np.sqrt(c) * rng.standard_normal(c.shape)
    fit = fit_diffusion({"t": t, "x": x, "c": counted})
    assert fit.reaction == "logistic" and not fit.anomalous
    assert [fit.parameters[name].value for name in ("D", "rate")] == pytest.approx([900, 0.05], rel=0.35)


def test_binding_is_not_called_anomalous(fields):
    """Two fifths are bound, and come free at the rate 3."""
    one, first, t = np.eye(60), fields[0](1.0)[0], np.linspace(0, 1, 31)
    rate = np.block([[laplacian(np.full(59, 0.04), 1 / 60) - 2 * one, 3 * one], [2 * one, -3 * one]])
    c = by_lines(rate, np.r_[0.6 * first, 0.4 * first], t)
    fit = fit_diffusion(fields[1](c[:, :60] + c[:, 60:], noise=0.005))
    assert fit.verdict.transport == "classical"
    assert [fit.parameters[name].value for name in ("D", "bound", "release")] == pytest.approx([0.04, 0.4, 3], rel=0.1)
    later = by_lines(rate, np.r_[0.6 * first, 0.4 * first], [2])
    np.testing.assert_allclose(simulate_diffusion(fit, [2]).values, later[:, :60] + later[:, 60:], atol=0.005)


def test_a_sphere_fills_from_its_surface(fields):
    t, r, n = np.linspace(0, 1, 31), (np.arange(60) + 0.5) / 60, np.arange(1, 200)[:, None, None]
    c = 1 + 2 * np.sum((-1) ** n * np.sinc(n * r) * np.exp(-0.1 * (n * np.pi) ** 2 * t[:, None]), 0)
    fit = fit_diffusion(fields[1](c * (t > 0)[:, None]), geometry="sphere")
    assert fit.verdict.transport == "classical" and fit.verdict.walls == {"x-": "closed", "x+": "held"}
    assert fit.parameters["D"].value == pytest.approx(0.1, rel=0.03)


def test_radii_are_never_taken_as_straight():
    rows = "".join(f"{t},{r},{t * r}\n" for t in range(5) for r in range(8))
    with pytest.raises(Ambiguous, match="geometry"):
        fit_diffusion(read_field(Upload("bead.csv", f"time (s),Radius (mm),c\n{rows}".encode())))


def test_a_front_at_which_the_diffusivity_vanishes_is_traced_without_noise():
    """Barenblatt's solution for D = c / 50."""
    t, x = np.linspace(0.2, 2, 31)[:, None], np.linspace(-0.6, 0.6, 60)
    fit = fit_diffusion({"t": t.ravel(), "x": x, "c": np.maximum(t ** (-1 / 3) - x**2 / (0.12 * t), 0)})
    assert fit.verdict.transport == "classical"
    np.testing.assert_allclose(fit.diffusivity.value[15:90], fit.diffusivity.x[15:90] / 50, rtol=0.06)


def test_detail_near_the_limit_of_the_pooled_grid_does_not_bias_the_diffusivity():
    from scipy.fft import idct

    t, k = np.linspace(0, 1, 11), np.arange(1024)
    modes = np.random.default_rng(0).standard_normal(1024) * (k < 400) * np.exp(-3e-6 * (np.pi * k) ** 2 * t[:, None])
    c = idct(modes, norm="ortho") + 0.01 * np.random.default_rng(1).standard_normal(modes.shape)
    found = fit_diffusion({"t": t, "x": (k + 0.5) / 1024, "c": c}, diffusivity="constant", fix={"alpha": 1})
    assert found.parameters["D"].value == pytest.approx(3e-6, rel=0.01) and covers(found.parameters["D"], 3e-6)


def test_spreading_faster_than_fickian_points_to_discovery(fields):
    spread, measured = fields
    assert "discovery" in fit_diffusion(measured(spread(1.25)), diffusivity="constant").findings()[0]


def test_no_reaction_is_tried_on_pure_noise(fields, monkeypatch):
    monkeypatch.setattr(search, "first_fit", first_fit := Mock(wraps=search.first_fit))
    fit = fit_diffusion(fields[1](np.random.default_rng(1).normal(10, 1, (31, 60))))
    assert fit.verdict.transport == "unseen"
    assert not any({"linear", "logistic"} & {*each.effects} for each in fit.verdict.explanations)
    assert not any({"linear", "logistic"} & call.args[2] for call in first_fit.call_args_list)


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


def test_each_edge_keeps_its_kind_in_a_prediction(fields):
    """A slab is held at 1 on one face, and closed on the other."""
    x, k = (np.arange(60) + 0.5) / 60, np.pi * (np.arange(300)[:, None, None] + 0.5)

    def exact(t):
        return (t > 0)[:, None] * (1 - np.sum(2 / k * np.sin(k * x) * np.exp(-0.1 * k**2 * t[:, None]), 0))

    data, later = fields[1](exact(np.linspace(0, 1, 31))), np.array([6.0])
    fit = fit_diffusion(data)
    assert fit.verdict.walls == {"x-": "held", "x+": "closed"}
    prediction = predict_diffusion(fit, later)
    np.testing.assert_allclose(prediction.field.values, exact(later), atol=0.02)
    assert (prediction.low < exact(later)).all() and (exact(later) < prediction.high).all()
    assert (prediction.high - prediction.low).max() < 0.15
    doubtful = predict_diffusion(fit_diffusion(data, edge={"x+": "unknown"}), later)
    assert doubtful.low[0, -1] < 0.2 and doubtful.high[0, -1] > exact(later)[0, -1]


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
        ({"edge": {"y+": "held"}}, "no edge"),
        ({"steps": 10}, "Only the pinn"),
    ],
)
def test_settings_that_cannot_work_are_named(settings, cause, fields):
    with pytest.raises(FraccoreError, match=cause):
        fit_diffusion(fields[1](fields[0](0.7)), **settings)


def test_no_effect_is_reported_that_the_winning_explanation_lacks():
    """At this noise a rival with an immobile part is given up at once, though it promises to win."""
    t, x = np.linspace(0, 1, 51), (np.arange(32) + 0.5) / 32
    first = np.exp(-((x[:, None] - 0.45) ** 2 + (x - 0.55) ** 2) / 0.045)
    c = np.asarray(solve_diffusion(first, t, [x, x], alpha=0.5, diffusivity=lambda c: 0.01 + 0.02 * c**2))
    fit = fit_diffusion({"t": t, "x": x, "y": x, "c": np.random.default_rng(0).normal(c, c.std())})
    assert set(fit.parameters) == {"alpha", "D"} and covers(fit.parameters["alpha"], 0.5)


def test_every_rate_and_length_of_a_field_is_in_the_files_units():
    """A spot in a plane that drifts, fades, and spreads three times as fast at 30°, on scales far from 1."""
    t, x = np.linspace(0, 40, 11)[:, None, None], np.linspace(-9, 9, 24)
    dx, dy = x[:, None] + 1 - 0.05 * t, x - 0.025 * t
    angle = np.radians(30)
    along, across = dx * np.cos(angle) + dy * np.sin(angle), dy * np.cos(angle) - dx * np.sin(angle)
    wide, narrow = 4 + 4 * 0.06 * t, 4 + 4 * 0.02 * t
    c = 50 * np.exp(-(along**2) / wide - across**2 / narrow - 0.01 * t) / np.sqrt(wide * narrow)
    c += 0.005 * np.random.default_rng(0).standard_normal(c.shape)
    data = {"t": t.ravel(), "x": x, "y": x, "c": c}
    fit = fit_diffusion(data, diffusivity="constant", reaction="linear", edges="closed", fix={"alpha": 1})
    truth = {"D": 0.04, "velocity_x": 0.05, "velocity_y": 0.025, "anisotropy": 3, "direction": 30, "rate": 0.01}
    assert {name: fit.parameters[name].value for name in truth} == pytest.approx(truth, rel=0.02)


def test_fading_and_its_offset_are_in_the_files_units(fields):
    t, x = np.linspace(0, 1, 31), (np.arange(60) + 0.5) / 60
    spread = fields[0](1.0, 0.02)
    c = 5 + 30 * (0.7 * spread + 0.3 * spread[0]) * np.exp(-0.4 * t[:, None])
    fit = fit_diffusion(fields[1](c, 0.005, t=200 * t, x=7 * x), reaction="none", diffusivity="constant")
    truth = {"D": 0.02 * 49 / 200, "immobile": 0.3, "fading": 0.002, "offset": 5}
    assert {name: fit.parameters[name].value for name in truth} == pytest.approx(truth, rel=0.03)


def test_material_that_leaves_the_view_is_not_reported_as_fading():
    t, x = np.linspace(0, 1, 21), (np.arange(32) + 0.5) / 32
    first = np.exp(-((x[:, None] - 0.45) ** 2 + (x - 0.5) ** 2) / 0.03)
    rates = 0.01 * np.pi**2 * (np.arange(32)[:, None] ** 2 + np.arange(32) ** 2)
    decay = np.asarray(mittag_leffler(-rates * t[:, None, None] ** 0.7, 0.7))
    c = idctn(dctn(first) * decay, axes=(1, 2))[:, 10:26, 7:23]
    data = {"t": t, "x": x[10:26], "y": x[7:23], "c": np.random.default_rng(0).normal(c, 0.01)}
    fit = fit_diffusion(data, diffusivity="constant")
    assert fit.verdict.edges == "open" and "fading" not in fit.parameters
