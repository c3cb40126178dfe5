"""Tracks with a known truth, simulated here by brute force where the product has a formula."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import signal

import fraccore
from fraccore import FraccoreError, MsdTable, Tracks, fit_diffusion
from fraccore.export import exports
from fraccore.export.figures import figures
from fraccore.tracks import findings
from fraccore.tracks.simulation import filmed, gaussian_paths

PUBLIC = Path("../shared/data/tracks")
SHAPE = 120, 60, 2


def brownian(rng, shape=SHAPE, substeps=1):
    """D is 0.5. With several substeps, each position is their mean."""
    tracks, frames, axes = shape
    fine = rng.standard_normal((tracks, frames * substeps, axes)).cumsum(1) / np.sqrt(substeps)
    return fine.reshape(tracks, frames, substeps, axes).mean(2)


def fractional(alpha, seed=0, tracks=120, frames=60, noise=0.3, interval=1.0):
    rng = np.random.default_rng(seed)
    return filmed(rng, gaussian_paths(rng, lambda t: t**alpha, tracks, frames), noise, missed=0.03, interval=interval)


def trapped_walks(rng, alpha, tracks, frames):
    """Jumps after waits with a Pareto tail, most of which are far shorter than a frame."""
    shortest = (frames**alpha / 150) ** (1 / alpha)
    times = np.cumsum(shortest * (1 + rng.pareto(alpha, (tracks, 1500))), 1)
    jumps = np.array([np.diff(np.searchsorted(row, np.arange(frames)), prepend=0) for row in times])
    return np.cumsum(np.sqrt(jumps)[..., None] * rng.standard_normal((tracks, frames, 2)), 1)


def covers(estimate, truth, slack=0.0):
    return estimate.low - slack <= truth <= estimate.high + slack


def has(result, kind):
    return any(isinstance(note, kind) for note in result.notes)


def in_a_box(rng):
    return np.abs((brownian(rng, (400, 60, 2)) + rng.uniform(0, 12, (400, 1, 2))) % 12 - 6)


def with_jumps(rng):
    return brownian(rng) + np.cumsum((rng.random((120, 60, 1)) < 0.01) * rng.normal(0, 12, SHAPE), 1)


ORDINARY = {  # what was done to Brownian motion, and the effects that must be named
    "blur": (lambda rng: brownian(rng, substeps=16), ()),
    "steady drift": (lambda rng: brownian(rng) + 0.5 * np.arange(60)[:, None], ()),
    "wandering drift": (lambda rng: brownian(rng) + 8 * np.sin(np.arange(60)[:, None] / [7, 11]), ()),
    "a shaking stage": (lambda rng: brownian(rng) + rng.standard_normal((60, 2)), ()),
    "wrong links": (with_jumps, ()),
    "persistence": (lambda rng: signal.lfilter([0.5], [1, -0.5], brownian(rng), axis=1), ("persistence",)),
    "directed": (lambda rng: brownian(rng) + rng.normal(0, 0.3, (120, 1, 2)) * np.arange(60)[:, None], ("directed",)),
    "a harmonic well": (
        lambda rng: signal.lfilter([0.95], [1, -0.9], rng.standard_normal((120, 160, 2)), axis=1)[:, 100:],
        ("confinement",),
    ),
    "a box": (in_a_box, ("walls",)),
    "stuck": (lambda rng: brownian(rng) * (np.arange(120) >= 40)[:, None, None], ("stuck",)),
    "two kinds": (lambda rng: brownian(rng) * np.where(np.arange(120) < 40, 0.4, 1)[:, None, None], ("population 2",)),
}


@pytest.mark.parametrize("cause", ORDINARY)
def test_no_ordinary_cause_passes_for_an_anomaly(cause):
    make, effects = ORDINARY[cause]
    rng = np.random.default_rng(1)
    result = fit_diffusion(filmed(rng, make(rng), 0.2, missed=0.02))
    assert result.adequate and result.transport in ("classical", "undecided") and result.mechanism is None
    # A well and walls are hard to tell apart, so the interval of D allows for both.
    assert result.reported.effects == effects or (effects, result.reported.effects) == (("confinement",), ("walls",))
    assert covers(result.parameters["D"], 0.5, 0.02) and result.parameters["D"].value == pytest.approx(0.5, rel=0.3)
    assert has(result, findings.Drifted) == ("drift" in cause or "stage" in cause)
    assert has(result, findings.WrongLinks) == (cause == "wrong links")
    assert ("No common drift" in result.methods()) != has(result, findings.Drifted)
    assert cause != "wrong links" or "Tracks are cut at" in result.methods()
    for share in {"stuck_share", "share_2"} & result.parameters.keys():
        assert covers(result.parameters[share], 1 / 3)


def test_wrong_links_across_gaps_are_cut():
    rng = np.random.default_rng(0)
    data = filmed(rng, brownian(rng), 0.2, missed=0.15)
    jumps = np.r_[False, np.diff(data.frame) > 1][:, None] * rng.normal(0, 1.5, data.position.shape)
    result = fit_diffusion(Tracks(data.track, data.frame, data.position + jumps.cumsum(0)))
    assert has(result, findings.DoubtfulGaps) and covers(result.parameters["alpha_free"], 1)


@pytest.mark.parametrize(("alpha", "transport"), [(0.4, "anomalous"), (0.7, "anomalous"), (1.5, "superdiffusive")])
def test_correlated_motion_in_the_users_units(alpha, transport):
    result = fit_diffusion(fractional(alpha, interval=0.02), exposure=0)
    assert (result.transport, result.mechanism, result.standing) == (transport, "correlated", "adequate")
    assert covers(result.parameters["alpha"], alpha, 0.01) and covers(result.parameters["noise"], 0.3, 0.01)
    diffusivity, msd = result.parameters["D"], result.curves["msd"]
    assert covers(diffusivity, 0.5 / 0.02**alpha, 0.05 * diffusivity.value) and diffusivity.high < 1.5 * diffusivity.low
    assert result.parameters["D"].unit == "µm²/s^α" and result.differ == {"alpha": False, "D": False}
    assert (0.95 * msd.low < (msd.x / 0.02) ** alpha).all() and ((msd.x / 0.02) ** alpha < 1.05 * msd.high).all()
    each = pd.DataFrame(result.track_rows())
    assert np.mean((each.alpha_low < alpha) & (alpha < each.alpha_high)) > 0.88
    assert np.mean((each.D_low < 0.5 / 0.02**alpha) & (0.5 / 0.02**alpha < each.D_high)) > 0.88


def test_the_measured_statistics_are_the_plain_ones():
    data = fractional(0.7, tracks=20)
    observed = fit_diffusion(data).observed
    grid = np.full((20, 60, 2), np.nan)
    grid[data.track, data.frame] = data.position
    expected = [np.nanmean((grid[:, lag:] - grid[:, :-lag]) ** 2) for lag in observed.msd.x.astype(int)]
    np.testing.assert_allclose(observed.msd.value, expected)
    steps = np.diff(grid, axis=1)
    correlation = np.nanmean(steps[:, 1:] * steps[:, :-1]) / np.nanmean(steps**2)
    assert observed.autocorrelation.value[0] == pytest.approx(correlation, abs=0.005)
    assert np.trapezoid(observed.distribution.value, observed.distribution.x) == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("alpha", [0.4, 0.7])
def test_trapping_is_told_by_its_ageing(alpha):
    rng = np.random.default_rng(0)
    result = fit_diffusion(filmed(rng, trapped_walks(rng, alpha, 250, 120), 0.1))
    assert (result.transport, result.mechanism, result.adequate) == ("anomalous", "trapping", True)
    assert covers(result.parameters["alpha"], alpha, 0.03)
    # The mean number of jumps by the time t is (t / shortest)^α / (Γ(1 + α) Γ(1 - α)).
    assert result.curves["msd"].value[-1] == pytest.approx(150 * np.sinc(alpha), rel=0.25)
    assert "Ageing" in figures(result)


def test_what_only_resembles_trapping_is_not_called_so():
    rng = np.random.default_rng(0)
    steps = rng.standard_normal((200, 100, 2))
    cooling = np.cumsum(steps * (1 + np.arange(100))[:, None] ** -0.25, 1)
    binding = np.cumsum(steps * (np.arange(100) < rng.exponential(25, (200, 1)))[..., None], 1)
    for paths in (cooling[:100], binding, trapped_walks(rng, 0.6, 1, 2000)):
        result = fit_diffusion(filmed(rng, paths, 0.1))
        assert result.mechanism is None and result.transport != "classical"


def test_fast_particles_that_leave_early_do_not_look_like_ageing():
    rng = np.random.default_rng(0)
    data = filmed(rng, brownian(rng) * np.where(np.arange(120) < 60, 3, 1)[:, None, None], 0.1)
    kept = (data.track >= 60) | (data.frame < 12)
    result = fit_diffusion(Tracks(data.track[kept], data.frame[kept], data.position[kept]))
    assert result.transport == "classical" and result.ageing is None


def test_intervals_count_particles_when_those_differ():
    rng = np.random.default_rng(0)
    sizes = np.exp(rng.normal(0, 0.2, 30))
    result = fit_diffusion(filmed(rng, brownian(rng, (30, 400, 2)) * np.sqrt(sizes)[:, None, None], 0.1), exposure=0)
    diffusivity = result.parameters["D_apparent"]
    assert has(result, findings.CountsParticles) and result.differ == {"alpha": False, "D": True}
    assert np.log(diffusivity.high / diffusivity.value) == pytest.approx(2 * sizes.std() / np.sqrt(30), rel=0.3)
    assert covers(result.parameters["D_spread"], np.log(sizes).std())


@pytest.mark.parametrize("held", [{}, {"noise": 1.0}])
def test_noise_alone_gives_no_diffusivity_but_motion_far_below_it_does(held):
    rng = np.random.default_rng(0)
    fixed, slow = (fit_diffusion(filmed(rng, step * brownian(rng), 1.0), exposure=0, fix=held) for step in (0, 0.1))
    assert fixed.standing == "rejected" and "noise alone" in fixed.findings()[0]
    assert slow.adequate and covers(slow.parameters["D"], 0.5 * 0.1**2)


def test_a_model_with_every_value_held_is_judged():
    data, known = fractional(0.7), {"alpha": 0.7, "noise": 0.3}
    right, wrong = (fit_diffusion(data, fix=known | {"D": value}, exposure=0) for value in (0.5, 1.0))
    assert right.adequate and not wrong.adequate


def test_held_values_and_a_window_are_obeyed():
    data = fractional(0.7, interval=0.1)
    held = fit_diffusion(data, fix={"alpha": 0.7, "noise": 0.3}, exposure=0, window=(None, 3))
    assert held.transport == "held" and covers(held.parameters["D"], 0.5 / 0.1**0.7, 0.02)
    assert held.parameters["noise"].high == pytest.approx(0.3) and held.read.rows_used < 0.55 * held.read.rows
    held = fit_diffusion(data, fix={"D": 2.5}, exposure=0)
    assert held.parameters["D"].low == 2.5 and covers(held.parameters["alpha"], 0.7, 0.02)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"exposure": "2s"}, "from 0 to the interval"),
        ({"geometry": "sphere"}, "no meaning"),
        ({"fix": {"tau": 1}}, "no parameter"),
        ({"fix": {"alpha": 2.5}}, "cannot be held"),
        ({"experiment": "uptake"}, "particle tracks"),
        ({"window": (100, None)}, "only 0 steps"),
    ],
)
def test_what_cannot_be_obeyed_is_refused(settings, message):
    with pytest.raises(FraccoreError, match=message):
        fit_diffusion(fractional(0.7, tracks=3), **settings)


def test_a_table_of_msd():
    lag = np.arange(1, 41) * 0.1
    errors = 1 + 0.002 * np.random.default_rng(0).standard_normal(40).cumsum()
    power = fit_diffusion(MsdTable(lag, (4 * 0.3 * lag**0.6 + 0.05) * errors, units={"x": "µm", "t": "s"}))
    assert power.anomalous and power.mechanism is None and has(power, findings.FromTable)
    assert [power.parameters[name].value for name in ("alpha", "D")] == pytest.approx([0.6, 0.3], rel=0.05)
    noisy = fit_diffusion(MsdTable(lag, (6 * 0.3 * lag + 0.5) * errors, axes=3))
    assert not noisy.anomalous and noisy.parameters["D"].value == pytest.approx(0.3, rel=0.03)
    assert fraccore.report(power)


def test_a_fit_is_saved_and_exported_whole():
    rng = np.random.default_rng(1)
    result = fit_diffusion(filmed(rng, ORDINARY["stuck"][0](rng) + 0.3 * np.arange(60)[:, None], 0.2))
    fraccore.save(result, file := io.BytesIO())
    again = fraccore.load(fraccore.Upload("fit.fraccore", file.getvalue()))
    assert json.dumps(again.to_json(), allow_nan=False) == json.dumps(result.to_json())
    assert len(figures(again)) == 6 and "stuck particles" in fraccore.report(again)
    each = pd.read_csv(io.BytesIO(exports(again)["-tracks.csv"]()))
    assert (each.population == "stuck").tolist() == [True] * 40 + [False] * 80


def test_movies_are_compared_as_specimens():
    groups = {f"α {alpha}": [fractional(alpha, seed, tracks=30) for seed in range(3)] for alpha in (0.5, 0.9)}
    study = fraccore.fit_groups("diffusion", groups, exposure=0)
    assert covers(study.comparisons["alpha_free"].differences[0].estimate, 0.4, 0.02)


@pytest.mark.skipif(not PUBLIC.exists(), reason="needs the public data")
def test_beads_in_water_are_not_anomalous_and_short_tracks_say_little():
    water = fit_diffusion(fraccore.read_tracks(PUBLIC / "water_trackpy.csv", pixel="0.3509um", interval="41.667ms"))
    assert (water.transport, water.adequate) == ("classical", True) and "persistence" in water.reported.effects
    assert water.parameters["D"].value == pytest.approx(0.41, rel=0.15)
    short = fit_diffusion(fraccore.read_tracks(PUBLIC / "nucleus_short_tracks.csv", pixel=1, interval="7.48ms"))
    assert short.undecided and has(short, findings.ShortTracks)


def test_unequal_axes_and_a_vibration_are_reported():
    rng = np.random.default_rng(0)
    assert has(fit_diffusion(filmed(rng, brownian(rng, (20, 50, 3)) * [1, 1, 2])), findings.UnequalAxes)
    shaken = fit_diffusion(filmed(rng, brownian(rng, (1, 3000, 1)) + 3 * np.sin(1.3 * np.arange(3000))[:, None]))
    assert not shaken.adequate and not shaken.anomalous
