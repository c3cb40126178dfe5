import mpmath
import numpy as np
import pytest
from scipy.special import erfcx


class HalfOrderGel:
    """σ + η D^½ σ = κ D^½ ε, whose responses have closed forms that owe nothing to fraccore."""

    kappa, eta, nu = 3e4, 1.5, 0.5

    def relaxation(self, t):
        return self.kappa / self.eta * erfcx(np.sqrt(t) / self.eta)

    def creep(self, t):
        return (self.eta + 2 * np.sqrt(t / np.pi)) / self.kappa

    def sweep(self, omega):
        root = np.sqrt(1j * omega)
        return self.kappa * root / (1 + self.eta * root)

    def stress(self, t, knots, levels):
        """Under a strain that is linear between the knots."""
        x = np.sqrt(np.maximum(t[:, None] - knots[:-1], 0)) / self.eta
        return self.kappa * self.eta * (erfcx(x) - 1 + 2 * x / np.sqrt(np.pi)) @ _kinks(knots, levels)

    def strain(self, t, knots, levels):
        age = np.maximum(t[:, None] - knots[:-1], 0)
        return (self.eta * age + 4 / 3 * age**1.5 / np.sqrt(np.pi)) / self.kappa @ _kinks(knots, levels)

    def history(self, t=None, noise=(0, 0), seed=0):
        knots, levels = np.array([0, 2, 8, 10, 15, 16, 22, 26, 30.0]), np.array([0, 4, 4, 1, 1, 6, 6, 0, 0]) / 100
        t, rng = np.linspace(0, 30, 601) if t is None else t, np.random.default_rng(seed)
        clean = self.stress(t, knots, levels), np.interp(t, knots, levels)
        stress, strain = (y + n * y.std() * rng.standard_normal(len(t)) for y, n in zip(clean, noise, strict=True))
        return {"time": t, "stress": stress, "strain": strain}

    def curve(self, noise=0.0, seed=0, rows=60):
        t = np.geomspace(1e-2, 1e3, rows)
        scatter = np.exp(noise * np.random.default_rng(seed).standard_normal(rows))
        return {"time": t, "relaxation_modulus": self.relaxation(t) * scatter}

    def errors(self, result):
        return [abs(result.parameters[name].value / getattr(self, name) - 1) for name in ("kappa", "eta", "nu")]

    def covered(self, result):
        found = result.parameters
        return [found[name].low <= getattr(self, name) <= found[name].high for name in ("kappa", "eta", "nu")]


def _kinks(knots, levels):
    return np.diff(np.diff(levels) / np.diff(knots), prepend=0)


@pytest.fixture(scope="session")
def gel():
    return HalfOrderGel()


@pytest.fixture(scope="session")
def inverse_laplace():
    return lambda transform, times: np.array([float(mpmath.invertlaplace(transform, t)) for t in times])
