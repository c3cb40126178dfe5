"""Whole fits of experiments that are easily taken for others, on curves from closed forms and series."""

import json

import numpy as np
import pytest
from scipy import integrate, special

import fraccore
from fraccore import Ambiguous, FraccoreError, Upload, fit_diffusion, forecast, read_transport
from fraccore.cli import main
from fraccore.experiments.findings import Assumed, Capped, Incomplete, Overruled

HOURS = np.geomspace(0.1, 60, 40)
MINUTES = np.linspace(2, 120, 60)
COLUMN = {"experiment": "breakthrough", "specimen": {"length": 20}}


def noisy(values, size=0.003, seed=0):
    return values + size * np.random.default_rng(seed).standard_normal(np.shape(values))


def covers(estimate, truth, within):
    return estimate.low <= truth <= estimate.high and estimate.value == pytest.approx(truth, rel=within)


def table(heading, *columns):
    rows = "\n".join(",".join(f"{value:.8g}" for value in row) for row in zip(*columns, strict=True))
    return f"{heading}\n{rows}\n"


def read(heading, *columns):
    return read_transport(Upload("curve.csv", table(heading, *columns).encode()))


def bleached(dose, radius=1.0):
    """For D = 1 and a disc of radius 1. The share of a ring's spread in the disc is a non-central chi-squared."""
    t, r = np.arange(-10, 150) / 25, np.linspace(0, 4 * radius, 401)
    after = t[t > 0, None]
    rings = -np.expm1(-dose * np.exp(-2 * (r / radius) ** 2)) * 2 * r
    dark = integrate.simpson(rings * special.chndtr(0.5 / after, 2, 0.5 * r**2 / after), x=r)
    depth = 1 - (special.exp1(dose * np.exp(-2 / radius**2)) - special.exp1(dose)) * radius**2 / 2
    return t, 1 - np.r_[np.zeros(10), depth, dark]


def recovery(t, intensity, radius=1.0, **settings):
    sizes = {"radius": 1, "bleached": radius}
    return fit_diffusion({"t": t, "intensity": intensity}, experiment="recovery", specimen=sizes, **settings)


@pytest.mark.parametrize(("dose", "radius"), [(12.0, 1.0), (80.0, 0.5), (60.0, 1.0)])
def test_a_deep_gaussian_bleach_gives_its_dose_and_D(dose, radius):
    t, intensity = bleached(dose, radius)
    fit = recovery(t, noisy(intensity, 0.001), radius)
    assert fit.adequate and fit.effects == ()
    assert fit.parameters["D"].value == pytest.approx(1, rel=0.03)
    assert fit.parameters["dose"].value == pytest.approx(dose, rel=0.15)


def test_a_recovery_that_was_rescaled_to_start_at_zero_takes_its_dose_from_its_shape():
    t, intensity = bleached(1.0)
    rescaled = noisy((intensity - intensity.min()) / np.ptp(intensity), 0.001)
    fit = recovery(t, rescaled)
    assert Assumed("no dose") in fit.notes and fit.adequate and covers(fit.parameters["D"], 1, 0.06)
    assert covers(recovery(t, rescaled, fix={"dose": 1}).parameters["D"], 1, 0.01)


def test_a_bleach_that_is_too_deep_for_its_beam_is_not_adequate():
    t, intensity = bleached(3.0)
    fit = recovery(t, noisy(intensity), 0.2)
    assert not fit.adequate and any(isinstance(note, Capped) for note in fit.notes)


def test_a_fit_that_presses_against_a_limit_of_its_model_is_not_adequate():
    t = np.arange(-10, 150) / 25
    half = 0.5 / np.maximum(t, 1e-9)
    intensity = np.where(t < 0, 1, 0.7 + 0.3 * 1.14 * (special.i0e(half) + special.i1e(half)))
    fit = fit_diffusion({"t": t, "intensity": noisy(intensity, 0.002)}, experiment="recovery", explanation="plain")
    assert fit.misfit.explained and Capped("mobile", 1.1) in fit.notes and not fit.adequate


def test_a_wide_spread_of_sizes_is_not_anomalous():
    t, rates = np.geomspace(1e-3, 30, 50), (np.pi * np.arange(1, 50)[:, None, None]) ** 2
    ages = t / np.exp(2 * 1.4 * special.ndtri((np.arange(400) + 0.5) / 400))[:, None]
    shares = np.where(ages < 0.01, 6 * np.sqrt(ages / np.pi) - 3 * ages, 1 - (6 / rates * np.exp(-rates * ages)).sum(0))
    fit = fit_diffusion({"t": t, "amount": noisy(shares.mean(0))}, experiment="release", geometry="sphere")
    assert fit.adequate and fit.effects == ("a spread of sizes",)
    assert [fit.parameters[name].value for name in ("spread", "D")] == pytest.approx([1.4, 1], rel=0.04)


def spike(t, x, velocity=0.5, dispersion=0.4):
    return x / np.sqrt(4 * np.pi * dispersion * t**3) * np.exp(-((x - velocity * t) ** 2) / (4 * dispersion * t))


def step(t, x=20.0, velocity=0.5, dispersion=0.4):
    behind, ahead = ((x + sign * velocity * t) / np.sqrt(4 * dispersion * t) for sign in (-1, 1))
    return (special.erfc(behind) + np.exp(-(behind**2)) * special.erfcx(ahead)) / 2


def test_sixteen_stations_give_the_dispersion():
    t, x = (grid.ravel() for grid in np.meshgrid(np.linspace(2, 300, 60), np.linspace(20, 100, 16)))
    fit = fit_diffusion({"t": t, "x": x, "c": noisy(spike(t, x), 2e-4)}, experiment="breakthrough")
    assert fit.adequate and fit.effects == () and covers(fit.parameters["D"], 0.4, 0.01)


@pytest.mark.parametrize("injection", [None, "step", "washout"])
def test_a_washout_is_no_spike(injection):
    fit = fit_diffusion({"t": MINUTES, "c": noisy(1 - step(MINUTES))}, **COLUMN, injection=injection)
    assert fit.adequate and fit.effects == () and "washout" in fit.approach
    assert covers(fit.parameters["velocity"], 0.5, 0.01) and covers(fit.parameters["D"], 0.4, 0.03)


def test_a_flat_top_and_a_lone_tail_are_asked_about():
    t = np.linspace(2, 240, 80)
    with pytest.raises(Ambiguous, match="flat top"):
        fit_diffusion({"t": t, "c": noisy(step(t) - step(np.maximum(t - 90, 1e-9)))}, **COLUMN)
    with pytest.raises(Ambiguous, match="begins at its top"):
        fit_diffusion({"t": t + 36, "c": spike(t + 36, 20)}, **COLUMN)


def test_a_resident_concentration_is_a_setting_and_flux_is_a_stated_assumption():
    """The resident concentration is what the flux has left behind: c_t = -v d(flux)/dx."""
    t = np.linspace(0, 120, 2401)[1:]
    slope = (step(t, 20.001, 0.5, 2) - step(t, 19.999, 0.5, 2)) / 0.002
    data = {"t": t[39::40], "c": noisy(-0.5 * integrate.cumulative_trapezoid(slope, t, initial=0)[39::40])}
    fit = fit_diffusion(data, **COLUMN, injection="step", concentration="resident")
    assert covers(fit.parameters["velocity"], 0.5, 0.01) and covers(fit.parameters["D"], 2, 0.04)
    assert Assumed("flux") not in fit.notes
    assert Assumed("flux") in fit_diffusion(data, **COLUMN, injection="step").notes


def released(thickness=4.0, radius=4.0, diffusivity=0.1):
    radial, axial = special.jn_zeros(0, 200)[:, None] ** 2, (np.pi * (np.arange(200)[:, None] + 0.5)) ** 2
    across = (4 / radial * np.exp(-radial * diffusivity * HOURS / radius**2)).sum(0)
    along = (2 / axial * np.exp(-axial * diffusivity * HOURS / (thickness / 2) ** 2)).sum(0)
    return 1 - across * along


@pytest.mark.parametrize(
    ("lines", "settings"),
    [
        ("geometry: cylinder\nthickness: 4 mm\ndiameter: 8 mm\n", {}),
        ("thickness: 4 mm\ndiameter: 8 mm\n", {}),
        ("shape: tablet\nheight: 4 mm\nradius: 4 mm\n", {}),
        ("", {"geometry": "cylinder", "specimen": {"thickness": "4mm", "radius": "0.4cm"}}),
        ("", {"specimen": {"thickness": "2mm", "diameter": "8mm"}, "faces": 1}),
        ("geometry: cylinder\nthickness: 9 mm\ndiameter: 8 mm\n", {"specimen": {"thickness": "4mm"}}),
        ("thickness: 4 mm\n", {"geometry": "cylinder", "specimen": {"diameter": "8mm"}}),
    ],
)
def test_a_tablet_is_a_finite_cylinder(lines, settings):
    fit = fit_diffusion(read(lines + "time (h),released (%)", HOURS, noisy(100 * released(), 0.3)), **settings)
    assert fit.adequate and fit.effects == () and covers(fit.parameters["D"], 0.1, 0.02)


def test_a_tablet_from_the_command_line_is_saved_and_scaled(tmp_path, capsys):
    (path := tmp_path / "tablet.csv").write_text(table("time (h),released (%)", HOURS, 100 * released()))
    sizes = ["--specimen", "diameter=8mm", "--specimen", "thickness=4mm"]
    assert main(["diffusion", str(path), "--geometry", "cylinder", *sizes, "--json", "--out", str(tmp_path)]) == 0
    assert json.loads(capsys.readouterr().out)["parameters"]["D"]["value"] == pytest.approx(0.1, rel=1e-3)
    larger = forecast(fraccore.load(tmp_path / "tablet.fraccore"), HOURS, size="16mm")
    assert larger.curve.value == pytest.approx(100 * released(8, 8), abs=0.05)


@pytest.mark.parametrize(
    ("lines", "settings", "overruled"),
    [
        ("film thickness: 4 mm\ndiameter: 8 mm\n", {}, ()),
        ("geometry: cylinder\nthickness: 4 mm\ndiameter: 8 mm\n", {"geometry": "slab"}, ("geometry", "diameter")),
        ("geometry: sphere\nradius: 1 mm\n", {"specimen": {"thickness": "4mm"}}, ("geometry", "radius")),
    ],
)
def test_a_slab_is_fitted_where_the_file_or_over_it_the_user_says_so(lines, settings, overruled):
    amount = noisy(100 * slab_share(), 0.3)
    fit = fit_diffusion(read(lines + "time (h),released (%)", HOURS, amount), **settings)
    assert covers(fit.parameters["D"], 0.1, 0.02)
    assert [note.names for note in fit.notes if isinstance(note, Overruled)] == ([overruled] if overruled else [])


def slab_share(t=HOURS):
    rates = (np.pi * (np.arange(200)[:, None] + 0.5)) ** 2
    return 1 - (2 / rates * np.exp(-rates * t / 40)).sum(0)


def test_a_release_that_stops_short_has_no_time_to_90_per_cent(tmp_path):
    fit = fit_diffusion(read("time (h),released (%)", HOURS, noisy(80 * slab_share(), 0.3)))
    fraccore.save(fit, tmp_path / "short.fraccore")
    (note,) = (note for note in fraccore.load(tmp_path / "short.fraccore").notes if isinstance(note, Incomplete))
    assert note.plateau == pytest.approx(80, rel=0.01)
    assert "time_90" not in fit.parameters and "time_90" not in forecast(fit).summaries


def test_a_time_beyond_the_record_is_marked():
    t = HOURS / 3
    summaries = fit_diffusion({"t": t, "amount": noisy(slab_share(t), 0.001)}, experiment="uptake").summaries
    assert "extrapolated" in summaries["time_90"].note and "extrapolated" not in summaries["half_time"].note


def test_a_forecast_needs_what_it_scales_by():
    x = np.linspace(-8, 8, 40)
    couple = {"x": x, "c": noisy(special.erfc(x / 3))}
    timeless = fit_diffusion(couple, experiment="couple")
    with pytest.raises(FraccoreError, match="duration of the measured profile is unknown"):
        forecast(timeless, time="10 d")
    assert covers(forecast(timeless, time=4).summaries["Dt"], 9, 0.03)
    with pytest.raises(FraccoreError, match="no unit"):
        forecast(fit_diffusion(couple, experiment="couple", duration=5), time="10 d")
    kinetic = fit_diffusion({"t": HOURS, "amount": noisy(-np.expm1(-HOURS / 9))}, experiment="uptake")
    with pytest.raises(FraccoreError, match="do not say how the time depends on the size"):
        forecast(kinetic, size=2)


@pytest.mark.parametrize(("seed", "count"), [(0, 101), (1, 101), (2, 101), (0, 40)])
def test_noise_about_a_constant_level_is_no_diffusion_couple(seed, count):
    x = np.linspace(-50, 50, count)
    assert fit_diffusion({"x": x, "c": noisy(np.ones(len(x)), 0.1, seed)}, experiment="couple").standing == "rejected"
