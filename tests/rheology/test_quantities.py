"""Each derived quantity, against the closed form of a material that has it."""

import math

import numpy as np
import pytest

from fraccore import Measurement, fit_rheology


def estimates(modulus, model, omega=(1e-3, 1e3), noise=0.0):
    omega = np.geomspace(*omega, 60)
    moduli = modulus(1j * omega)
    scatter = np.exp(noise * np.random.default_rng(0).standard_normal((len(omega), 2)))
    sweep = Measurement("oscillation", omega, np.c_[moduli.real, moduli.imag] * scatter)
    return fit_rheology(sweep, model=model).parameters


def assert_derived(found, rel=1e-4, **expected):
    """`expected` has the value and the unit of every derived quantity that there should be."""
    derived = {name: estimate for name, estimate in found.items() if "derived" in estimate.note}
    assert {name: estimate.unit for name, estimate in derived.items()} == {
        name: unit for name, (_, unit) in expected.items()
    }
    assert {name: estimate.value for name, estimate in derived.items()} == pytest.approx(
        {name: value for name, (value, _) in expected.items()}, rel=rel
    )


def mode(modulus, time, slow=1.0, fast=0.0):
    """Two springpots in series, which are each as stiff as `modulus` at the frequency 1 / `time`."""
    return lambda s: modulus / ((s * time) ** -slow + (s * time) ** -fast)


def test_a_maxwell_liquid():
    assert_derived(
        estimates(mode(400, 5), "maxwell"),
        tau=(5, "s"),
        zero_shear_viscosity=(2000, "Pa·s"),
        recoverable_compliance=(1 / 400, "1/Pa"),
        crossover_frequency=(1 / 5, "rad/s"),
        crossover_modulus=(200, "Pa"),
    )


def test_a_kelvin_voigt_solid():
    assert_derived(
        estimates(lambda s: 300 + 60 * s, "kelvin-voigt"),
        tau=(0.2, "s"),
        equilibrium_modulus=(300, "Pa"),
        crossover_frequency=(5, "rad/s"),
        crossover_modulus=(300, "Pa"),
    )


def test_a_gel():
    """J* G = 1 + (i ω τ)^-ν, whose real and imaginary parts are equal where (ω τ)^ν = sin(π ν / 2) - cos(π ν / 2)."""
    sine = math.sin(0.4 * math.pi)
    crossing = sine - math.cos(0.4 * math.pi)
    assert_derived(
        estimates(mode(700, 3, slow=0.8), "fractional-maxwell-gel"),
        tau=(3, "s"),
        modulus=(700, "Pa"),
        crossover_frequency=(crossing ** (1 / 0.8) / 3, "rad/s"),
        crossover_modulus=(700 * crossing / (2 * sine), "Pa"),
    )


def test_two_springpots_that_never_cross():
    assert_derived(estimates(mode(700, 3, slow=0.4, fast=0.1), "fractional-maxwell"), tau=(3, "s"))


def test_a_jeffreys_liquid_has_a_plateau():
    """With x = ω τ and r the solvent's share, tan δ = (1 + r) / x + r x. It is least at x² = (1 + r) / r."""
    share = 0.01
    least = (1 + share) / share
    crossing = min(np.roots([share, -1, 1 + share]))
    assert_derived(
        estimates(lambda s: mode(400, 5)(s) + 2000 * share * s, "jeffreys"),
        zero_shear_viscosity=(2000 * (1 + share), "Pa·s"),
        recoverable_compliance=(1 / (400 * (1 + share) ** 2), "1/Pa"),
        plateau_modulus=(400 * least / (1 + least), "Pa"),
        crossover_frequency=(crossing / 5, "rad/s"),
        crossover_modulus=(400 * crossing**2 / (1 + crossing**2), "Pa"),
    )


def test_a_zener_solid_has_an_equilibrium_only_if_the_data_reach_it():
    def zener(s):
        return 500 + mode(300, 2)(s)

    assert_derived(estimates(zener, "zener"), equilibrium_modulus=(500, "Pa"))
    assert_derived(estimates(zener, "zener", omega=(5, 500)))


def test_a_liquid_has_a_viscosity_only_if_the_data_reach_its_flow():
    assert "zero_shear_viscosity" not in estimates(mode(400, 5), "maxwell", omega=(0.1, 100))


def test_a_fractional_liquid_has_a_viscosity_but_recovers_without_limit():
    found = estimates(mode(400, 5, fast=0.3), "fractional-maxwell-liquid", omega=(1e-5, 10))
    assert found["zero_shear_viscosity"].value == pytest.approx(2000, rel=1e-3)
    assert "recoverable_compliance" not in found


def test_modes():
    """A mode's area under G″ against ln ω is π/2 times its modulus, if it is a Maxwell element."""
    found = estimates(lambda s: mode(100, 30)(s) + mode(300, 0.02)(s), "2-modes", omega=(1e-5, 1e5))
    assert_derived(
        {name: estimate for name, estimate in found.items() if name.startswith("mode_")},
        mode_1_modulus=(100, "Pa"),
        mode_1_time=(30, "s"),
        mode_1_share=(0.25, ""),
        mode_2_modulus=(300, "Pa"),
        mode_2_time=(0.02, "s"),
        mode_2_share=(0.75, ""),
    )


def test_the_modulus_of_a_mode_whose_elements_are_both_fractional():
    found = estimates(lambda s: mode(100, 30, 0.9, 0.2)(s) + mode(900, 0.02, 0.8, 0.1)(s), "2-modes", (1e-4, 1e4))
    values = [found[f"mode_{number}_{word}"].value for number in (1, 2) for word in ("modulus", "time")]
    assert values == pytest.approx([100, 30, 900, 0.02], rel=1e-3)


def test_the_limit_of_a_recovery_curve():
    t = np.geomspace(0.01, 100, 40)
    recovery = Measurement("creep", t, -np.expm1(-t / 3) / 250, recoverable=True)
    found = fit_rheology(recovery, model="kelvin-voigt").parameters
    assert_derived(found, tau=(3, "s"), recoverable_compliance=(1 / 250, "1/Pa"))


def test_a_quantity_that_equals_a_parameter_has_its_interval():
    found = estimates(mode(400, 5), "maxwell", noise=0.05)
    derived, fitted = found["zero_shear_viscosity"], found["viscosity_1"]
    assert math.log(derived.high / derived.low) == pytest.approx(math.log(fitted.high / fitted.low), rel=0.05)
    assert derived.low < 2000 < derived.high


@pytest.mark.parametrize(
    ("law", "name", "value", "measure"),
    [
        ("exponential", "stiffening", 3, lambda strain: np.expm1(3 * strain) / 3),
        ("ogden", "ogden_exponent", 6, lambda strain: ((1 + strain) ** 5 - (1 + strain) ** -4) / 9),
    ],
)
def test_the_constant_of_a_strain_measure(law, name, value, measure):
    """Under a loading that is linear between samples, a springpot's stress is a sum of powers of the ages."""
    t = np.linspace(0, 20, 101)
    strain = np.interp(t, [0, 2, 6, 8, 12, 14, 20], [0, 0.15, 0.15, 0.3, 0.3, 0.5, 0.5])
    kinks = np.diff(np.diff(measure(strain)) / np.diff(t), prepend=0)
    stress = 1e3 * np.maximum(t[:, None] - t[:-1], 0) ** 0.8 @ kinks
    history = Measurement("history", t, np.c_[stress, strain], deformation="tension")
    assert fit_rheology(history, model="springpot", nonlinear=law).parameters[name].value == pytest.approx(value, 5e-3)
