"""What follows from a fit: predictions, spectra, Prony series, cards and master curves."""

import dataclasses

import numpy as np
import pytest

import fraccore
from fraccore import Measurement, Upload, master_curve, material_card, predict, prony_series


@pytest.fixture(scope="module")
def fit(gel):
    return fraccore.fit_rheology(gel.curve())


def test_a_relaxation_fit_predicts_creep_and_sweeps(fit, gel):
    x = np.geomspace(0.1, 100, 7)
    np.testing.assert_allclose(predict(fit, "creep", x).curves["creep_compliance"].value, gel.creep(x), rtol=1e-5)
    np.testing.assert_allclose(
        predict(fit, "oscillation", x).curves["loss_modulus"].value, gel.sweep(x).imag, rtol=1e-5
    )


def test_the_response_to_a_loading_in_a_file(fit, gel):
    data = gel.history()
    rows = (f"{t / 60!r},{100 * e!r}" for t, e in zip(data["time"].tolist(), data["strain"].tolist(), strict=True))
    loading = fraccore.read_loading(Upload("loading.csv", "\n".join(["time (min),strain (%)", *rows]).encode()))
    np.testing.assert_allclose(predict(fit, loading).curves["stress"].value, data["stress"], atol=0.05)


def test_bands_hold_the_truth_and_widen_outside_the_data(gel):
    curve = fraccore.fit_rheology(gel.curve(0.03)).curves["relaxation_modulus"]
    assert ((curve.low < gel.relaxation(curve.x)) & (gel.relaxation(curve.x) < curve.high)).mean() > 0.8
    widths = curve.high / curve.low
    assert widths[len(widths) // 2] < min(widths[0], widths[-1])


def test_the_spectrum_sums_to_the_modulus(fit, gel):
    times = np.geomspace(1e-6, 1e14, 2000)
    density = fraccore.relaxation_spectrum(fit, times).value
    assert np.trapezoid(density * np.exp(-1 / times), np.log(times)) == pytest.approx(gel.relaxation(1), rel=1e-4)


def test_a_prony_series_stays_within_its_tolerance_with_few_positive_terms(fit, gel):
    series, t = prony_series(fit, (0.01, 1000)), np.geomspace(0.01, 1000, 3000)
    assert np.abs(series(t) / gel.relaxation(t) - 1).max() <= 0.01
    assert (series.moduli > 0).all() and len(series.times) <= 7


def test_two_exponentials_need_two_terms():
    t = np.geomspace(0.01, 100, 60)
    data = {"time": t, "relaxation_modulus": 1 + 4 * np.exp(-t / 20) + 9 * np.exp(-t / 0.2)}
    series = prony_series(fraccore.fit_rheology(data, model="(dashpot - spring) | (dashpot - spring) | spring"))
    assert series.times == pytest.approx([0.2, 20], rel=1e-2)


def test_cards_rebuild_the_modulus_by_each_program_s_convention(fit, gel):
    series, t = prony_series(fit), np.array([0.1, 10])
    _, _, elastic, constants, keyword, *rows = material_card(series, "abaqus", 0.4, "kPa").splitlines()
    assert (elastic, keyword) == ("*ELASTIC, MODULI=INSTANTANEOUS", "*VISCOELASTIC, TIME=PRONY")
    (young, poisson), (shear, bulk, times) = np.loadtxt([constants], delimiter=","), np.loadtxt(rows, delimiter=",").T
    modulus = 1e3 * young / (2 * (1 + poisson)) * (1 + np.expm1(-t[:, None] / times) @ shear)
    np.testing.assert_allclose(modulus, gel.relaxation(t), rtol=0.01)
    assert shear.sum() < 1 and not bulk.any()
    ansys = material_card(dataclasses.replace(series, deformation="tension"), "ansys").splitlines()
    assert float(ansys[1].removeprefix("MP,EX,1,")) == pytest.approx(series.instantaneous)
    assert [line for line in ansys if line.startswith("TB,")] == [
        f"TB,PRONY,1,1,{len(times)},{p}" for p in ("SHEAR", "BULK")
    ]
    assert ansys[5].split(",")[:2] == ["TBDATA", "3"]


@pytest.mark.parametrize("test", ["oscillation", "relaxation"])
def test_master_curves_recover_an_arrhenius_law(test, gel):
    x, rng, isotherms = np.geomspace(0.1, 100, 16), np.random.default_rng(0), []
    for celsius in range(0, 61, 10):
        shift = np.exp(120e3 / 8.314462618 * (1 / (celsius + 273.15) - 1 / 303.15))
        sweep = gel.sweep(x * shift)
        y = np.c_[sweep.real, sweep.imag] if test == "oscillation" else gel.relaxation(x / shift)
        isotherms.append(Measurement(test, x, y * np.exp(0.005 * rng.standard_normal(y.shape)), temperature=celsius))
    master = master_curve(isotherms, 30)
    energy = next(law for law in master.laws if law.name == "Arrhenius").parameters["activation_energy"]
    assert master.adequate and 117 < energy.low < 120 < energy.high < 123
    assert max(gel.errors(fraccore.fit_rheology(master.measurement, model="fractional-maxwell-gel"))) < 0.02


def test_the_wlf_constants_of_the_sample(sample_data):
    law = master_curve(fraccore.read_measurements(sample_data / "isotherms.csv"), 40).laws[0]
    assert law.name == "WLF"
    assert law.parameters["C1"].low < 9 < law.parameters["C1"].high
    assert law.parameters["C2"].low < 100 < law.parameters["C2"].high
