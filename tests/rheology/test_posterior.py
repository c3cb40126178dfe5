import json

import numpy as np
import pytest

import fraccore
from fraccore.export import command_line, exports


@pytest.fixture(scope="module")
def fit(gel):
    return fraccore.fit_rheology(
        gel.curve(0.02), model="fractional-maxwell-gel", posterior=True, prior={"nu": (0.3, 0.7)}
    )


def test_where_the_data_decide_the_posterior_is_the_profile(fit, gel):
    assert fit.posterior.converged and fit.posterior.effective_draws >= 1000
    for name, own in fit.parameters.items():
        drawn = fit.posterior.parameters[name]
        assert (drawn.low, drawn.high) == pytest.approx((own.low, own.high), abs=0.15 * (own.high - own.low))
    draws, band = fit.posterior.draws, fit.posterior.curves["relaxation_modulus"]
    assert draws["tau"] == pytest.approx(draws["eta"] ** (1 / draws["nu"]))
    assert np.mean((band.low < gel.relaxation(band.x)) & (gel.relaxation(band.x) < band.high)) > 0.8


def test_the_draws_are_saved_reported_and_open_in_arviz(fit, tmp_path):
    import arviz

    files = exports(fit)
    for ending in (".fraccore", "-draws.nc"):
        (tmp_path / f"fit{ending}").write_bytes(files[ending]())
    opened, drawn = fraccore.load(tmp_path / "fit.fraccore"), arviz.from_netcdf(tmp_path / "fit-draws.nc")
    assert json.dumps(opened.to_json()) == json.dumps(fit.to_json())
    sampled, r_hats, sizes = fit.posterior.sampled, arviz.rhat(drawn), arviz.ess(drawn)
    assert max(float(r_hats[name]) for name in sampled) == pytest.approx(fit.posterior.r_hat, abs=2e-3)
    assert min(float(sizes[name]) for name in sampled) == pytest.approx(fit.posterior.effective_draws, rel=0.05)
    assert "--posterior --prior nu=0.3:0.7" in command_line(opened)
    assert "Posterior: pairs" in (report := fraccore.report(opened)) and "ν from 0.3 to 0.7" in report


@pytest.mark.parametrize("settings", [{"method": "pinn", "posterior": True}, {"prior": {"nu": (0.3, 0.7)}}])
def test_what_cannot_be_sampled_is_refused(gel, settings):
    with pytest.raises(fraccore.FraccoreError, match="posterior"):
        fraccore.fit_rheology(gel.history(), **settings)
