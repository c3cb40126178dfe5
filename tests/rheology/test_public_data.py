import numpy as np
import pytest

from fraccore import fit_rheology, master_curve, predict, read_measurement, read_measurements
from fraccore.rheology.findings import Inconsistent


@pytest.fixture
def read(shared_data):
    return lambda name, **keywords: read_measurement(shared_data / "rheology" / name, **keywords)


def test_fish_muscle_and_polyethylene(read):
    fish, hdpe = fit_rheology(read("relax_fish_muscle.csv")), fit_rheology(read("relax_hdpe.csv"))
    assert [one.value for one in fish.parameters.values()][:4] == pytest.approx([8.74e5, 0.675, 2.207e4, 0.110], 0.003)
    assert (hdpe.model, hdpe.parameters["order_1"].value) == ("fractional-zener", pytest.approx(0.457, abs=0.001))


def test_polystyrene_s_creep_predicts_its_other_tests(read):
    fit = fit_rheology(read("creep_ps145.csv"), model="fractional-maxwell")
    errors = [predict(fit, read(name)).log_error for name in ("relax_ps145.csv", "sweep_ps145.csv")]
    assert errors == pytest.approx([0.027, 0.099], abs=0.001)


@pytest.mark.parametrize("name", ["titin_ramp_1s.csv", "titin_ramp_10s.csv", "relax_cnf_hydrogel.csv"])
def test_misfits_are_flagged(name, read):
    options = {"initial": "length"} if name.startswith("titin") else {}
    assert not fit_rheology(read(name), nonlinear="none", **options).adequate


def test_a_stress_controlled_gel(read):
    data = read("rude_gel_laos_1.csv", column={"time": 4, "strain": 5, "stress": 6})
    found, forced = (fit_rheology(data, model="fractional-maxwell-gel", imposed=one) for one in (None, "strain"))
    assert found.imposed == ("stress",) and found.parameters["nu"].low < 0.86 < found.parameters["nu"].high
    assert forced.parameters["nu"].value == pytest.approx(0.79, abs=0.01)


@pytest.mark.parametrize(("name", "storage_only"), [("trios_tts.txt", False), ("pyvisco_Eplexor_raw.xls", True)])
def test_master_curves(name, storage_only, shared_data):
    master = master_curve(read_measurements(shared_data / "rheology" / name))
    steps = np.diff([shift.value for shift in master.log_shifts])
    assert master.misfit < 0.03 and master.storage_only == storage_only
    assert ((steps > -2.5) & (steps < -0.1)).all()


def test_master_curves_are_fitted_as_closely_as_they_allow(read, shared_data):
    tape = fit_rheology(list(read_measurements(shared_data / "rheology" / "trios_tts.txt")), master=True)
    assert tape.adequate and tape.misfit.total < 1.25 * tape.superposition.misfit
    film = fit_rheology(read("pyvisco_Eplexor_master.xls"))
    least = next(note.least for note in film.notes if isinstance(note, Inconsistent))
    assert not film.adequate and least < film.misfit.total < 1.2 * least


@pytest.mark.parametrize("seed", [0, 4])
def test_a_gel_with_a_long_toe_is_a_solid_from_any_start(shared_data, seed):
    fit = fit_rheology(read_measurement(shared_data / "census" / "gelatin_zwick.TXT"), seed=seed)
    assert fit.adequate and fit.model == "springpot" and fit.parameters["order_1"].value < 0.1
