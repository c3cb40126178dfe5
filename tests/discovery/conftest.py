"""Fields whose equation is known, made without fraccore's solver."""

import numpy as np
import pytest

from fraccore import mittag_leffler

X = np.linspace(-8, 8, 96, endpoint=False)
T = np.linspace(0, 3, 61)


def linear(alpha, symbol, t=T):
    """Two humps on a ring, from the exact course of each wave. `symbol` must be real unless alpha is 1."""
    k = 2 * np.pi * np.fft.rfftfreq(len(X), X[1] - X[0])
    first = np.fft.rfft(np.exp(-((X + 2) ** 2)) + 0.5 * np.exp(-2 * (X - 3) ** 2))
    argument = symbol(k) * t[:, None] ** alpha
    return np.fft.irfft(first * (np.exp(argument) if alpha == 1 else np.asarray(mittag_leffler(argument, alpha))))


def measured(u, noise=0.05, t=T, x=X):
    return {"t": t, "x": x, "u": u + noise * u.std() * np.random.default_rng(0).standard_normal(u.shape)}


@pytest.fixture(scope="session")
def fields():
    return linear, measured


@pytest.fixture(scope="session")
def fractional():
    """D_t^0.7 u = 0.4 riesz(1.5)."""
    return measured(linear(0.7, lambda k: -0.4 * k**1.5))


@pytest.fixture(scope="session")
def fractional_fit(fractional):
    from fraccore import discover

    return discover(fractional, periodic=True)
