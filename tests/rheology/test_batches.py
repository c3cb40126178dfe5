import math

import numpy as np
import pytest

import fraccore
from fraccore import FraccoreError, Measurement, fit_rheology, fit_samples

MODEL = "fractional-maxwell"


def sweep(number):
    """As a day's sweeps differ: in length, frequencies, noise, gaps, spikes and rounding."""
    rng = np.random.default_rng(number)
    omega = np.geomspace(0.01, 100, (21, 31, 50)[number % 3]) * (1 + 0.01 * (number % 2) * rng.random())
    size, order, time = rng.uniform([3, 0.7, -1], [9, 0.95, 1])
    modulus = np.exp(size) / ((1j * omega * np.exp(time)) ** -order + (1j * omega * np.exp(time)) ** -0.15)
    y = np.c_[modulus.real, modulus.imag] * (1 + 0.02 * rng.standard_normal((len(omega), 2)))
    y += (number % 5 == 0) * 0.002 * y.max() * rng.standard_normal(y.shape)
    y = np.round(y, 3 - int(np.log10(y.max()))) if number % 13 == 0 else y
    y[9, 0] *= 6 if number % 7 == 0 else 1
    y[3] *= np.nan if number % 11 == 0 else 1
    return Measurement("oscillation", omega, y), order


@pytest.mark.parametrize("count", [40, 300], ids=["stacked", "specialised"])
def test_a_batch_gives_each_sample_the_fit_that_it_gets_alone(count, tmp_path):
    sweeps, orders = map(list, zip(*map(sweep, range(count)), strict=True))
    hopeless = Measurement("oscillation", sweeps[1].x, -sweeps[1].y)
    refused, *fits = fit_samples([hopeless, *sweeps], model=MODEL)
    assert isinstance(refused, FraccoreError) and "not positive" in str(refused)
    found = [fit.parameters["order_1"] for fit in fits]
    assert np.mean([one.low < order < one.high for one, order in zip(found, orders, strict=True)]) > 0.85
    for together, data in zip(fits[:40], sweeps, strict=False):
        alone = fit_rheology(data, model=MODEL)
        assert (together.standing, together.warnings) == (alone.standing, alone.warnings)
        assert together.parameters.keys() == alone.parameters.keys()
        for name, one in alone.parameters.items():
            other = together.parameters[name]
            assert [other.low, other.high] == pytest.approx([one.low, one.high], abs=0.02 * (one.high - one.low))
        np.testing.assert_allclose(together.fitted[0], alone.fitted[0], rtol=1e-4)
    fraccore.save(together, tmp_path / "fit.fraccore")
    band = fraccore.load(tmp_path / "fit.fraccore").curves["relaxation_modulus"]
    np.testing.assert_allclose(band.high, alone.curves["relaxation_modulus"].high, rtol=1e-3)


@pytest.mark.parametrize(("model", "orders"), [("springpot", [0.3]), (MODEL, [0.8, 0.2])])
def test_a_crowd_of_creep_curves_gives_the_orders_of_their_power_laws(model, orders):
    rng, t = np.random.default_rng(0), np.geomspace(0.01, 100, 40)
    compliance = sum(1e-3 * t**order / math.gamma(1 + order) for order in orders)
    curves = [Measurement("creep", t, (compliance * rng.normal(1, 0.002, len(t)))[:, None]) for _ in range(300)]
    fits = fit_samples(curves, model=model)
    assert fits[0].material.model.specialised
    for number, order in enumerate(orders, 1):
        found = [fit.parameters[f"order_{number}"] for fit in fits]
        assert [one.value for one in found] == pytest.approx([order] * len(fits), abs=0.005)
        assert np.mean([one.low < order < one.high for one in found]) > 0.9


def test_a_few_hundred_samples_rank_all_models_without_compiling_each():
    fits = fit_samples([sweep(1)[0]] * 300)
    assert fits[0].model == MODEL
    assert not fits[0].material.model.specialised
