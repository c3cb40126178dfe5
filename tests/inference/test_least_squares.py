import sys
from types import SimpleNamespace

import jax.numpy as jnp
import numpy as np
import pytest

from fraccore.inference.least_squares import least_squares

STARTS = np.array([[-1.2, 1.0], [3.0, -2.0]])


def rosenbrock(point, centre):
    x, y = point
    return jnp.array([10 * (y - x**2), centre - x]), jnp.array([[-20 * x, 10], [-1, 0]])


def test_each_start_solves_its_own_problem():
    found = least_squares(rosenbrock, STARTS, np.array([1.0, 2.0]), owners=np.array([0, 1]))
    np.testing.assert_allclose(found.parameters, [[1, 1], [2, 4]], atol=1e-6)


def test_a_bound_stops_the_descent():
    found = least_squares(rosenbrock, STARTS, np.array([1.0]), upper=np.array([0.5, np.inf]))
    np.testing.assert_allclose(found.parameters, [[0.5, 0.25]] * 2, atol=1e-5)
    assert found.cost == pytest.approx(0.25)


def test_starts_side_by_side_as_on_a_gpu_reach_the_same_optima(monkeypatch):
    monkeypatch.setattr(
        sys.modules[least_squares.__module__], "current_device", lambda: SimpleNamespace(platform="gpu")
    )
    centres = np.linspace(0.5, 2, 40)
    found = least_squares(rosenbrock, np.resize(STARTS, (40, 2)), centres, owners=np.arange(40))
    np.testing.assert_allclose(found.parameters, np.c_[centres, centres**2], atol=1e-6)


def steep_where_held(point, target):
    return jnp.array([point[0] - target, 1e9 * point[1], 1.0]), jnp.array([[1, 0], [0, 1e9], [0, 0]])


def test_a_held_parameter_with_a_steep_slope_does_not_halt_the_others():
    box = {"lower": np.array([-np.inf, 0]), "upper": np.array([np.inf, 0])}
    found = least_squares(steep_where_held, np.zeros((1, 2)), np.array([2.0]), **box)
    assert found.parameters[0] == pytest.approx([2, 0], abs=1e-4)


def test_starts_in_lanes_reach_the_optima_that_they_reach_in_turn():
    centres, starts = np.linspace(0.5, 2, 300), np.resize(STARTS, (300, 2))
    found = least_squares(rosenbrock, starts, centres, owners=np.arange(300), lanes=4)
    np.testing.assert_allclose(found.parameters, np.c_[centres, centres**2], atol=1e-6)
    assert found.converged.all()


@pytest.mark.parametrize("count", [1, 7, 21, 150])
def test_costly_starts_that_are_shared_among_cores_each_solve_their_own_problem(count):
    centres, starts = np.linspace(0.5, 2, count), np.resize(STARTS, (count, 2))
    found = least_squares(rosenbrock, starts, centres, owners=np.arange(count), costly=True, chunk=5)
    np.testing.assert_allclose(found.parameters, np.c_[centres, centres**2], atol=1e-6)
    assert found.converged.all()


def linear(point, problem):
    design, target = problem
    return design @ point - target, design


@pytest.mark.parametrize("lanes", [1, 4])
def test_an_ill_conditioned_linear_problem_reaches_the_solution_of_its_svd(lanes):
    x = np.linspace(0, 1, 40)
    design, target = np.vander(x, 7), np.sin(3 * x)
    assert np.linalg.cond(design) > 1e4
    found = least_squares(linear, np.zeros((1, 7)), (design[None], target[None]), lanes=lanes)
    np.testing.assert_allclose(found.parameters[0], np.linalg.lstsq(design, target)[0], atol=1e-5)
