"""Fields whose model is known, made without fraccore's solver."""

import numpy as np
import pytest
from scipy.fft import dct, idct

from fraccore import mittag_leffler

X = (np.arange(60) + 0.5) / 60
T = np.linspace(0, 1, 31)


def spread(alpha, diffusivity=0.01, t=T, x=X):
    """A hump in a closed box, from the exact decay of each cosine."""
    first = np.exp(-((x - 0.45) ** 2) / 0.012)
    rates = diffusivity * (np.pi * np.arange(len(x))) ** 2
    return idct(dct(first) * np.asarray(mittag_leffler(-rates * t[:, None] ** alpha, alpha)))


def measured(c, noise=0.02, seed=0, t=T, x=X):
    return {"t": t, "x": x, "c": c + noise * c.std() * np.random.default_rng(seed).standard_normal(c.shape)}


@pytest.fixture(scope="session")
def fields():
    return spread, measured


@pytest.fixture(scope="session")
def anomalous_fit():
    from fraccore import fit_diffusion

    return fit_diffusion(measured(spread(0.7)))
