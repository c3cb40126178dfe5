import dataclasses

import numpy as np
import pytest
from scipy.optimize import least_squares
from scipy.special import erfcx

from fraccore import FraccoreError, fit_rheology, fit_samples, load, save
from fraccore.rheology import dashpot, spring, springpot
from fraccore.rheology.models.response import Response

GEL = "fractional-maxwell-gel"
X = np.geomspace(1e-2, 1e3, 60)


def noisy(values, level=0.02, seed=0):
    return values * np.exp(level * np.random.default_rng(seed).standard_normal(len(values)))


def three_tests(gel):
    return [
        gel.curve(),
        {"time": X, "creep_compliance": gel.creep(X)},
        {"angular_frequency": X, "storage_modulus": gel.sweep(X).real, "loss_modulus": gel.sweep(X).imag},
    ]


@pytest.mark.parametrize("which", [0, 1, 2, slice(3)], ids=["relaxation", "creep", "sweep", "joint"])
def test_clean_data_give_the_model_and_its_parameters(which, gel):
    result = fit_rheology(three_tests(gel)[which])
    assert result.model == GEL and result.adequate
    assert max(gel.errors(result)) < 1e-6


def test_a_long_curve_gives_the_optimum_over_all_its_points(gel):
    data = gel.curve(0.05, rows=5000)
    t, modulus = data.values()
    best = least_squares(lambda p: np.log(p[0] / p[1] * erfcx(t**0.5 / p[1]) / modulus), [3e4, 1.5], x_scale="jac")
    result = fit_rheology(data, model=GEL, fix={"nu": 0.5})
    np.testing.assert_allclose([result.parameters[name].value for name in ("kappa", "eta")], best.x, rtol=1e-4)


def test_units_change_nothing(gel):
    data = gel.curve(0.02)
    scaled = {"time": 1e-6 * data["time"], "relaxation_modulus": 1e7 * data["relaxation_modulus"]}
    first, second = (fit_rheology(one).parameters for one in (data, scaled))
    assert [first["nu"].low, first["nu"].high] == pytest.approx([second["nu"].low, second["nu"].high], rel=1e-3)
    assert second["tau"].value == pytest.approx(1e-6 * first["tau"].value, rel=1e-4)


def test_intervals_cover_the_truth_at_about_their_nominal_rate(gel):
    results = fit_samples([gel.curve(0.05, seed) for seed in range(100)], model=GEL)
    assert 0.9 <= np.mean([gel.covered(result) for result in results]) < 0.995


def test_resampling_more_densely_hardly_narrows_an_interval(gel):
    data, dense = gel.curve(0.02), np.geomspace(1e-2, 1e3, 600)
    resampled = np.exp(np.interp(np.log(dense), np.log(data["time"]), np.log(data["relaxation_modulus"])))
    first, second = (
        fit_rheology(one, model=GEL).parameters["nu"]
        for one in (data, {"time": dense, "relaxation_modulus": resampled})
    )
    assert second.high - second.low > 0.6 * (first.high - first.low)


@pytest.mark.parametrize(
    ("name", "modulus"),
    [("springpot", 50 * X**-0.3), ("zener", 10 + 90 * np.exp(-X / 3))],
    ids=["springpot", "zener"],
)
def test_the_ranking_prefers_the_simplest_model(name, modulus):
    result = fit_rheology({"time": X, "relaxation_modulus": noisy(modulus)})
    assert result.model == result.ranking[0].model == name


def test_an_element_that_drops_out_is_reported_with_the_simpler_model(gel):
    result = fit_rheology(gel.curve(0.02), model="fractional-zener")
    assert result.simpler == GEL
    assert result.to_json()["parameters"]["modulus_3"]["low"] is None


def test_a_systematic_misfit_is_said_plainly():
    result = fit_rheology({"time": X, "relaxation_modulus": X**-0.3 * np.exp(0.3 * np.sin(2 * np.log(X)))})
    assert not result.adequate and "systematic misfit" in result.findings()[0]


def test_parameters_can_be_held_and_bounded(gel):
    found = fit_rheology(gel.curve(), model=GEL, fix={"eta": 2.0}, bound={"nu": (0.6, 0.9)}).parameters
    assert (found["eta"].low, found["eta"].value, found["eta"].high) == (2, 2, 2)
    assert (found["nu"].value, found["nu"].note) == (0.6, "unreliable, at its bound")


def test_a_network_of_one_s_own():
    modulus = 4 * np.exp(-X / 20) + 9 * np.exp(-X / 0.2) + 1
    network = (dashpot() - spring()) | (dashpot(80) - spring()) | springpot(order=0.0)
    found = fit_rheology({"time": X, "relaxation_modulus": modulus}, model=network).parameters
    assert [found[f"modulus_{number}"].value for number in (2, 4, 5)] == pytest.approx([9, 4, 1], rel=1e-5)


def test_one_bad_sample_loses_no_other(gel):
    good, bad = fit_samples([gel.curve(), {"time": X, "relaxation_modulus": np.ones(60)}])
    assert good.model == GEL and isinstance(bad, FraccoreError)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"fix": {"nu": 0.5}}, "name the model"),
        ({"model": GEL, "fix": {"mu": 1}}, "no parameter 'mu'"),
        ({"model": GEL, "fix": {"nu": 2}}, "from 0 to 1"),
        ({"window": (1e5, None)}, "Only 0 rows"),
        ({"method": "pinn"}, "needs one stress-strain history"),
    ],
)
def test_bad_settings_name_the_cause(settings, message, gel):
    with pytest.raises(FraccoreError, match=message):
        fit_rheology(gel.curve(), **settings)


def test_a_band_holds_the_models_that_the_data_do_not_rule_out(tmp_path):
    """A power law that bends only slightly within the data: a springpot will do, but the truth parts from it."""
    t = np.geomspace(1, 100, 40)
    truth = springpot(3, 0.55) - springpot(1.5, 0.4)
    fits = [
        fit_rheology({"time": t, "relaxation_modulus": noisy(truth.relaxation_modulus(t), 0.03, seed)})
        for seed in range(12)
    ]
    fit = next(one for one in fits if one.material.rivals)
    band, alone = fit.curves["relaxation_modulus"], dataclasses.replace(fit.material, rivals=())
    own = alone.curve(Response.RELAXATION_MODULUS, band.x)
    other = fit_rheology(fit.data[0], model=fit.material.rivals[0].model.name).curves["relaxation_modulus"].value
    assert ((other < own.low) | (other > own.high)).any()
    assert ((0.999 * band.low <= other) & (other <= 1.001 * band.high)).all()
    save(fit, tmp_path / "fit.fraccore")
    assert load(tmp_path / "fit.fraccore").material.curve(Response.RELAXATION_MODULUS, band.x).low == pytest.approx(
        band.low
    )


@pytest.mark.parametrize("order", [0.6, 0.7, 0.8, 0.9])
@pytest.mark.parametrize("decades", [2, 3, 4])
def test_a_gel_whose_crossover_lies_before_the_record_gets_the_order_of_its_power_law(order, decades):
    t = np.geomspace(1, 10**decades, 31)
    modulus = noisy(500 * t**-order, 0.01)
    found = fit_rheology({"time": t, "relaxation_modulus": modulus}, model=GEL)
    slope = np.polyfit(np.log(t), np.log(modulus), 1)[0]
    assert found.adequate
    assert found.parameters["nu"].value == pytest.approx(-slope, abs=0.004)
