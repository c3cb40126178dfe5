"""What the apparatus does must not pass for a property of the material."""

import dataclasses

import numpy as np
import pytest
from scipy import ndimage
from scipy.integrate import solve_ivp

from fraccore import Field, fit_diffusion, simulate_diffusion
from fraccore.diffusion import findings
from fraccore.diffusion.anomaly import Explanation
from fraccore.diffusion.experiments.bleach import normalise
from fraccore.diffusion.experiments.onset import find_onset
from fraccore.diffusion.methods.direct.ranking import Alternative, choose

T, X = np.linspace(0, 1, 31), (np.arange(60) + 0.5) / 60


def covers(estimate, truth):
    return estimate.low <= truth <= estimate.high


def notes(fit, kind):
    return [note for note in fit.notes if isinstance(note, kind)]


def assert_plain(fit, *artefacts):
    assert fit.verdict.transport == "classical" and fit.verdict.reported.effects == artefacts
    assert fit.parameters["D"].value == pytest.approx(0.01, rel=0.03)


@pytest.mark.parametrize(
    ("name", "size", "ages"),
    [
        ("lag", 0.12, np.maximum(T - 0.12, 0)),
        ("delay", 0.08, T + 0.08 * (T > 0)),
        ("pause", 0.15, T + 0.15 * (T > 0.3)),
    ],
)
def test_a_fault_of_the_clock_is_measured(name, size, ages, fields):
    spread, measured = fields
    fit = fit_diffusion(measured(spread(1.0, t=ages), 0.01))
    assert_plain(fit, name)
    assert fit.parameters[name].value == pytest.approx(size, rel=0.1)
    np.testing.assert_allclose(simulate_diffusion(fit, fit.solution.t).values, spread(1.0, t=ages), atol=0.006)


def test_a_fractional_order_is_still_found_after_a_lag(fields):
    spread, measured = fields
    fit = fit_diffusion(measured(spread(0.6, t=np.maximum(T - 0.05, 0)), 0.005), start=0)
    assert fit.anomalous and fit.parameters["alpha"].value == pytest.approx(0.6, abs=0.02)
    assert fit.parameters["D"].value == pytest.approx(0.01, rel=0.04)


def test_a_step_in_gain_is_measured(fields):
    spread, measured = fields
    c = spread(1.0) * np.where(T > 0.51, 0.93, 1)[:, None]
    fit = fit_diffusion(measured(c, 0.01))
    assert_plain(fit, "gain")
    assert covers(fit.parameters["gain_step"], 0.93) and 0.5 < fit.solution.gain_from < 0.54
    np.testing.assert_allclose(simulate_diffusion(fit, T).values, c, atol=0.006)


def test_a_step_in_gain_amplifies_a_background_too(fields):
    spread, measured = fields
    c = (spread(1.0) + 0.3 + 0.25 * np.sin(9 * X)) * np.where(T > 0.51, 0.93, 1)[:, None]
    fit = fit_diffusion(measured(c, 0.01))
    assert fit.adequate and {*fit.verdict.reported.effects} == {"background", "gain"}
    assert covers(fit.parameters["D"], 0.01) and covers(fit.parameters["gain_step"], 0.93)
    np.testing.assert_allclose(simulate_diffusion(fit, T).values, c, atol=0.006)


def test_a_floor_that_is_clipped_at_zero_adds_no_term(fields):
    spread, measured = fields
    data = measured(spread(1.0), 0.1)
    fit = fit_diffusion(data | {"c": np.maximum(data["c"], 0)})
    assert_plain(fit)
    assert fit.verdict.dependence == "flat"


@pytest.mark.parametrize("frames", [[0], [14, 15, 16]])
def test_frames_that_something_passes_through_are_set_aside(frames, fields):
    spread, measured = fields
    c = spread(1.0)
    c[frames] += 0.08 * np.exp(-((X - 0.45) ** 2) / 0.003)
    fit = fit_diffusion(measured(c, 0.01))
    assert_plain(fit)
    assert notes(fit, findings.SpoiltFrames)[0].times == pytest.approx(T[frames])


def test_an_answer_that_rests_on_one_frame_is_widened_and_names_it(fields):
    """The model is stated in full, so it has no term for the first frame's being early."""
    spread, measured = fields
    t = np.linspace(0, 1, 7)
    data = measured(spread(1.0, t=t + 0.06 * (t > 0)), t=t)
    fit = fit_diffusion(data, diffusivity="constant", reaction="linear", edges="closed", fix={"alpha": 1})
    assert notes(fit, findings.RestsOnFrame)[0].time == 0
    assert fit.parameters["D"].value > 0.0105 and covers(fit.parameters["D"], 0.01)


def test_cells_that_wait_before_they_move_and_multiply_are_ordinary():
    x, t = 25 + 50.0 * np.arange(38), 12.0 * np.arange(5)
    first = 40 / (1 + np.exp((300 - abs(x - 950)) / 40))

    def rate(_, c):
        return 900 * np.diff(np.pad(c, 1, "edge"), 2) / 50**2 + 0.05 * c * (1 - c / 120)

    c = solve_ivp(rate, (0, 48), first, t_eval=np.maximum(t - 8, 0), rtol=1e-7).y.T
    fit = fit_diffusion({"t": t, "x": x, "c": np.random.default_rng(0).normal(c, 1.5)})
    assert not fit.anomalous and fit.verdict.reported.effects == ("logistic", "lag")
    assert [fit.parameters[name].value for name in ("D", "rate", "lag")] == pytest.approx([900, 0.05, 8], rel=0.2)
    assert "logistic growth and a lag phase" in fit.findings()[0]


def test_a_growing_front_shows_that_its_diffusivity_depends_on_c():
    """Newman's travelling wave, for D = c / 50 and logistic growth at the rate 1."""
    t, x = np.linspace(0, 3, 21)[:, None], np.linspace(0, 1.2, 60)
    fit = fit_diffusion({"t": t.ravel(), "x": x, "c": np.maximum(1 - np.exp(5 * (x - 0.75 - 0.1 * t)), 0)})
    assert fit.verdict.transport == "classical" and fit.verdict.dependence == "varies"
    assert fit.parameters["rate"].value == pytest.approx(1, rel=0.05)
    np.testing.assert_allclose(fit.diffusivity.value[20:80], fit.diffusivity.x[20:80] / 50, rtol=0.12)


def test_a_material_that_only_ties_with_an_artefact_gives_way_to_it():
    alternatives = [Alternative(frozenset(terms), None) for terms in ({"immobile"}, {"gain"}, ())]

    def chosen(*scores):
        names = [tuple(each.terms) for each in alternatives]
        return choose(alternatives, [Explanation(False, *pair, 0) for pair in zip(names, [1] * 3, scores, strict=True)])

    assert chosen(0, 3, 50) == chosen(3, 0, 50) == (1, 0)
    assert chosen(0, 9, 50) == (0, None) and chosen(2, 3, 0) == (2, None)


def test_a_rejection_says_where_the_misfit_lies(fields):
    spread, measured = fields
    c = spread(1.0) + 0.3 * np.outer(np.maximum(T - 0.7, 0) / 0.3, np.sin(40 * X) * (abs(X - 0.8) < 0.08))
    fit = fit_diffusion(measured(c), diffusivity="constant", reaction="none", edges="closed", fix={"alpha": 1})
    worst = fit.verdict.worst
    assert not fit.adequate and worst.period == "end" and worst.position[0] == pytest.approx(0.8, abs=0.08)
    assert "Try a window up to" in fit.findings()[0]


def test_a_recovery_without_a_bleach_says_so(fields):
    spread, measured = fields
    assert notes(fit_diffusion(measured(1 - 0.8 * spread(1.0)), experiment="recovery"), findings.NoBleach)


@pytest.fixture(scope="module")
def droplet():
    """A droplet beside another, and its true shares. It is bleached in the fifth frame, and fades strongly."""
    t, x = np.arange(24.0), np.arange(44.0)
    width = 9 + 0.6 * np.maximum(t - 4, 0)[:, None, None]
    radius = np.hypot(x[:, None] - 20, x - 21)
    shares = 1 - (t >= 4)[:, None, None] * 0.6 * 9 / width * np.exp(-(radius**2) / (2 * width))
    shares *= np.exp(-0.02 * t)[:, None, None]
    light = 1 / (1 + np.exp((radius - 14) / 0.7)) + 1 / (1 + np.exp((np.hypot(x[:, None] - 43, x - 43) - 9) / 0.7))
    return Field(t, (x, x), 3000 * light * shares), shares, radius


def test_a_bleach_is_found_under_strong_fading(droplet):
    field = droplet[0]
    assert find_onset(dataclasses.replace(field, values=np.random.default_rng(0).poisson(100 + field.values))) == (
        4,
        True,
    )


@pytest.mark.parametrize("fault", ["motion", "focus"])
def test_a_droplet_that_moves_or_blurs_keeps_its_shares(fault, droplet):
    field, shares, radius = droplet
    frames = field.values.copy()
    for index in range(12, 24):
        shift = 0.2 * (index - 11), -0.1 * (index - 11)
        frame = frames[index]
        frames[index] = ndimage.shift(frame, shift) if fault == "motion" else ndimage.gaussian_filter(frame, 1.2)
    field = dataclasses.replace(field, values=np.random.default_rng(0).normal(100 + frames, 5))
    found, unbleached = normalise(field.within(4, None), field.values[:4], np.ones(radius.shape, bool))
    assert unbleached.others == 1 and unbleached.moved == pytest.approx(2.68 * (fault == "motion"), abs=0.1)
    rim = (radius > 11) & (radius < 13.5)
    np.testing.assert_allclose(found.values[-1][rim], (shares[-1] / shares[:4].mean(0))[rim], rtol=0.04)
