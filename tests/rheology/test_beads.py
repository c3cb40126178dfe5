"""Microrheology, on beads whose motion follows from Stokes and Einstein in closed form."""

import dataclasses
import io

import numpy as np
import pytest
from scipy import constants, signal, special

import fraccore
from fraccore import Ambiguous, FraccoreError, MsdTable, Tracks, fit_rheology
from fraccore.export.figures import figures
from fraccore.tracks.findings import StuckTracks
from fraccore.tracks.simulation import filmed, gaussian_paths

RADIUS, THERMAL, INTERVAL = 0.5e-6, constants.k * 298.15, 0.02
PER_COMPLIANCE = 1e12 * THERMAL / (3 * np.pi * RADIUS)  # µm² Pa
BEAD = {"bead": "0.5um", "exposure": "20ms"}


def power_law(t):
    """The compliance of a springpot of 0.1 Pa s^0.6."""
    return t**0.6 / 0.1 / special.gamma(1.6)


def beads_in(compliance, stuck=0, seed=0):
    rng = np.random.default_rng(seed)
    paths = gaussian_paths(rng, lambda lag: PER_COMPLIANCE * compliance(INTERVAL * lag), 60, 60, exposure=1.0)
    paths[:stuck] = 0
    return dataclasses.replace(filmed(rng, paths, 0.005, missed=0.02, interval=INTERVAL), temperature=25.0)


def covers(estimate, truth):
    return estimate.low - 0.01 * truth <= truth <= estimate.high + 0.01 * truth


@pytest.fixture(scope="module")
def springpot():
    return fit_rheology(beads_in(power_law, stuck=10), **BEAD)


def test_the_network_is_found_without_the_stuck_beads(springpot):
    assert springpot.model == "springpot" and springpot.adequate and StuckTracks(10, 60) in springpot.notes
    assert covers(springpot.parameters["coefficient_1"], 0.1) and covers(springpot.parameters["order_1"], 0.6)
    storage = springpot.curves["storage_modulus"]
    exact = 0.1 * storage.x**0.6 * np.cos(0.3 * np.pi)
    assert np.mean((0.98 * storage.low < exact) & (exact < 1.02 * storage.high)) > 0.9
    np.testing.assert_allclose(springpot.data[0].y[:8, 0], power_law(springpot.data[0].x[:8]), rtol=0.1)


def test_it_is_a_rheology_result_like_any_other(springpot):
    fraccore.save(springpot, file := io.BytesIO())
    again = fraccore.load(fraccore.Upload("fit.fraccore", file.getvalue()))
    assert again.to_json() == springpot.to_json() and again.read.rows == len(again.beads.tracks.track)
    creep = fraccore.predict(again, "creep", np.array([0.1, 0.2])).curves["creep_compliance"]
    np.testing.assert_allclose(creep.value, power_law(creep.x), rtol=0.08)
    assert len(fraccore.prony_series(again).times) > 2
    assert {"Storage and loss moduli", "Mean squared displacement", "Tracks"} <= figures(again).keys()
    assert "3 π a" in again.methods()


def test_a_solid():
    result = fit_rheology(beads_in(lambda t: -np.expm1(-t / 0.15) / 0.3, seed=1), **BEAD)
    assert result.model == "kelvin-voigt"
    assert covers(result.parameters["modulus_2"], 0.3) and covers(result.parameters["viscosity_1"], 0.045)


def test_a_trap_is_left_out_of_the_network():
    stiffness, viscosity, interval = 1e-6, 1e-3, 1e-3
    kept = np.exp(-interval * stiffness / (6 * np.pi * viscosity * RADIUS))
    kicks = np.sqrt(THERMAL / stiffness * (1 - kept**2)) * np.random.default_rng(0).standard_normal(8000)
    trace = signal.lfilter([1], [1, -kept], kicks)
    data = Tracks(np.zeros(8000), np.arange(8000), trace, interval, {"x": "m", "t": "s"}, temperature=25.0)
    result = fit_rheology(data, bead="500nm", trap=True, exposure=0)
    assert result.model == "dashpot" and result.adequate
    assert covers(result.parameters["viscosity_1"], viscosity) and covers(
        result.parameters["trap_stiffness"], stiffness
    )


def test_a_joint_fit_has_the_precision_of_both_and_rejects_two_materials():
    omega = np.geomspace(0.01, 0.3, 8)
    moduli = 0.1 * (1j * omega) ** 0.6
    errors = 1 + 0.03 * np.random.default_rng(0).standard_normal((2, 8))
    sweep = {
        "angular_frequency": omega,
        "storage_modulus": moduli.real * errors[0],
        "loss_modulus": moduli.imag * errors[1],
    }
    data, model = beads_in(power_law), {"model": "springpot"}
    joint = fit_rheology([data, sweep], **BEAD, **model)
    assert joint.adequate and len(joint.data) == 2 and covers(joint.parameters["order_1"], 0.6)
    for alone in (fit_rheology(data, **BEAD, **model), fit_rheology(sweep, **model)):
        assert np.ptp([joint.parameters["order_1"].low, joint.parameters["order_1"].high]) < 0.8 * (
            alone.parameters["order_1"].high - alone.parameters["order_1"].low
        )
    assert not fit_rheology([data, sweep], bead="2um", **model).adequate


def test_a_table_of_msd_is_a_creep_curve():
    lag = np.geomspace(0.01, 10, 30)
    table = MsdTable(lag, 2 * PER_COMPLIANCE * power_law(lag), 2, {"x": "µm", "t": "s"}, 25.0)
    result = fit_rheology(table, bead="0.5um", model="springpot")
    assert [result.parameters[name].value for name in ("coefficient_1", "order_1")] == pytest.approx([0.1, 0.6])


def test_samples_of_tracks_share_a_model():
    samples = [beads_in(power_law, seed=seed) for seed in (1, 2)]
    fits = fraccore.fit_samples(samples, **BEAD, model="springpot", fix={"order_1": 0.6})
    assert [fit.parameters["coefficient_1"].value for fit in fits] == pytest.approx([0.1, 0.1], rel=0.05)


def test_what_a_modulus_needs_is_asked_for():
    data = beads_in(power_law)
    for given, settings, name in (
        (data, {}, "bead"),
        (dataclasses.replace(data, temperature=None), BEAD, "temperature"),
    ):
        with pytest.raises(Ambiguous) as question:
            fit_rheology(given, **settings)
        assert question.value.setting == name
    refused = {
        "units of length": (dataclasses.replace(data, units={"x": "px", "t": "s"}), BEAD),
        "needs its unit": (data, {"bead": "0.5"}),
        "told from the trap": (data, BEAD | {"trap": True, "model": "zener"}),
        "no meaning": (data, BEAD | {"method": "pinn"}),
        "belongs to tracks": ({"time": [1, 2, 3], "creep_compliance": [1, 2, 3]}, BEAD),
    }
    for message, (given, settings) in refused.items():
        with pytest.raises(FraccoreError, match=message):
            fit_rheology(given, **settings)


@pytest.mark.parametrize("seed", range(4))
def test_beads_that_show_only_noise_give_no_material(seed):
    assert not fit_rheology(beads_in(power_law, stuck=60, seed=seed), **BEAD, model="dashpot").adequate


def test_a_spring_that_the_beads_cannot_show_leaves_the_rest_of_the_network_known():
    result = fit_rheology(beads_in(power_law), **BEAD, model="fractional-maxwell-gel")
    assert result.adequate and result.parameters["eta"].is_open
    assert covers(result.parameters["kappa"], 0.1) and covers(result.parameters["nu"], 0.6)
