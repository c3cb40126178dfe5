import numpy as np
import pytest


@pytest.fixture
def convergence_order():
    """The slope of log error against log step, as a grid is refined."""

    def measure(error, sizes=(64, 128, 256)):
        return -np.polyfit(np.log(sizes), np.log([error(size) for size in sizes]), 1)[0]

    return measure


@pytest.fixture(params=["even", "uneven"])
def grid(request):
    """Makes size + 1 points on 0..1."""

    def make(size):
        x = np.linspace(0, 1, size + 1)
        return x if request.param == "even" else x + 0.1 * np.sin(2 * np.pi * x) * x

    return make
