"""Steps, histories, specimens and misleading rows, on a springpot with G(t) = 1000 / sqrt(t)."""

import numpy as np
import pytest

from fraccore.data import Ambiguous, FraccoreError
from fraccore.files import read_measurement, template
from fraccore.files.misleading import REASONS

LOG_TIMES = np.geomspace(1e-3, 100, 300)


def ramp_and_hold(t, begin, end, level=0.05):
    rate = level / (end - begin)
    stress = 2000 * rate * (np.sqrt(np.maximum(t - begin, 0)) - np.sqrt(np.maximum(t - end, 0)))
    return stress, np.interp(t, [begin, end], [0, level])


@pytest.fixture
def read(table, upload):
    def run(heading, *columns, **keywords):
        return read_measurement(upload(table(heading, ",".join(["{}"] * len(columns)), *columns)), **keywords)

    return run


@pytest.mark.parametrize(("begin", "preload"), [(0, 0), (2, 0), (2, 3.5)])
def test_a_brief_ramp_gives_the_true_relaxation_modulus(begin, preload, read):
    t = np.arange(0, 60, 0.01)
    stress, strain = ramp_and_hold(t, begin, begin + 0.2)
    data = read("time,stress,strain", t, stress + preload, strain)
    assert data.test == "relaxation"
    assert data.omissions()[REASONS["ramp"]] > 10
    np.testing.assert_allclose(data.y[data.used, 0], 1000 / np.sqrt(data.x[data.used]), rtol=0.01)
    assert read("time,stress,strain", t, stress, strain, test="history").test == "history"


@pytest.mark.parametrize("noise", [(0, 0), (0.05, 0), (0.1, 0.01), (0.25, 0.1)])
@pytest.mark.parametrize("t", [np.linspace(0, 20, 1001), np.r_[np.linspace(0, 1, 41), 1 + np.geomspace(0.01, 19, 160)]])
def test_a_slow_ramp_is_a_history(t, noise, read):
    rng = np.random.default_rng(0)
    channels = [
        y + level * y.std() * rng.normal(size=len(t)) for y, level in zip(ramp_and_hold(t, 0, 1), noise, strict=True)
    ]
    data = read("time (s),stress (Pa),strain", t, *channels)
    assert data.test == "history"
    assert data.used.all()
    np.testing.assert_array_equal(data.y.T, channels)


def test_a_held_stress_is_creep(read):
    t = np.r_[0, LOG_TIMES]
    data = read("time (s),stress (kPa),strain (%)", t, 0.2 * (t > 0), 4 * t**0.5)
    assert (data.test, data.omissions().total()) == ("creep", 1)
    np.testing.assert_allclose(data.y[1:, 0], 2e-4 * LOG_TIMES**0.5)


def test_a_missing_step_is_asked_for(read):
    with pytest.raises(Ambiguous, match="--step"):
        read("time,strain", LOG_TIMES, LOG_TIMES**0.5)
    np.testing.assert_allclose(read("time,strain", LOG_TIMES, LOG_TIMES**0.5, step="2 kPa").y[-1], 10 / 2000)


@pytest.mark.parametrize(
    ("preamble", "specimen"),
    [
        ("", {"length": "20 mm", "area": "12mm²"}),
        ("", {"length": "2cm", "width": "4 mm", "thickness": "3 mm"}),
        ("", {"length": "20 mm", "diameter": f"{np.sqrt(48 / np.pi)} mm"}),
        ('Specimen properties : Length,"20.0",mm\nWidth (mm):,4\nThickness,mm,3\n\n', None),
    ],
)
def test_force_and_displacement_become_stress_and_strain(preamble, specimen, read):
    t = np.linspace(0, 20, 101)
    stress, strain = ramp_and_hold(t, 0, 5)
    data = read(f"{preamble}Time,Extension,Load\n(s),(mm),(kN)", t, 20 * strain, 12e-9 * stress, specimen=specimen)
    assert (data.symbol, data.units) == ("E", {})
    np.testing.assert_allclose(data.y.T, [stress, strain])


def test_without_a_specimen_the_units_stay(read):
    t = np.linspace(0, 20, 101)
    stress, strain = ramp_and_hold(t, 0, 5)
    columns = "Time (s),Force (mN),Length (mm)", t, stress, 10 * (1 + strain)
    data = read(*columns)
    assert data.units == {"stress": "mN", "strain": "mm"}
    np.testing.assert_allclose(data.y.T, columns[2:])
    np.testing.assert_allclose(read(*columns, specimen={"length": "10mm", "area": "1mm2"}).y[:, 1], strain, atol=1e-12)
    with pytest.raises(Ambiguous, match="--specimen"):
        read(*columns, test="relaxation")
    with pytest.raises(FraccoreError, match="have a unit"):
        read(*columns, specimen={"length": 10})


def test_ringing_is_left_out_and_can_be_put_back(read):
    t = np.r_[np.arange(0.001, 0.5, 0.001), np.geomspace(0.5, 100, 100)]
    ringing = np.exp(-t / 0.05) * np.cos(150 * t)
    data = read("time,compliance", t, t**0.1 * (1 - ringing))
    assert np.abs(ringing[data.used]).max() < 0.04
    assert data.used[t > 0.3].all()
    assert read("time,compliance", t, t**0.1 * (1 - ringing), keep=["ringing"]).used.all()


def test_recovery_is_left_out_of_creep(read):
    t = np.arange(1.0, 101)
    data = read("time,compliance", t, t**0.5 - np.maximum(t - 40, 0) ** 0.5)
    np.testing.assert_array_equal(data.used, t <= 40)


@pytest.mark.parametrize("noise", [0.02, 0.1, 0.3])
@pytest.mark.parametrize("rows", [12, 60, 2000])
def test_noise_is_never_left_out(rows, noise, read):
    x = np.geomspace(1e-2, 1e3, rows)
    for seed in range(10):
        first, second = np.exp(noise * np.random.default_rng(seed).normal(size=(2, rows)))
        assert read("time,modulus", x, first * x**-0.1).used.all()
        assert read("time,compliance", x, first * x**0.1).used.all()
        assert read("omega,G',G''", x, first * x**0.9, second * x**0.9).used.all()


def test_inertia_is_found_with_or_without_the_raw_phase(read):
    omega = np.geomspace(0.1, 1000, 21)
    storage, loss = 10 + 1e-3 * omega**2, np.full(21, 2.0)
    data = read("omega,G',G''", omega, storage, loss)
    assert data.used[omega < 50].all()
    assert not data.used[omega > 200].any()
    data = read("omega,G',G'',Raw phase (°)", omega, loss + omega**0.1, loss, np.where(omega > 500, 179, 10))
    assert data.omissions() == {REASONS["inertia"]: 2}


@pytest.mark.parametrize("test", ["relaxation", "creep", "oscillation", "history"])
def test_templates_read_without_questions_or_notes(test):
    data = read_measurement(template("rheology", test))
    assert (data.test, data.notes, data.used.all()) == (test, (), True)
