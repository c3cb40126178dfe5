import numpy as np
import pytest

from fraccore.diffusion.methods.direct.preconditioner import Preconditioner, Products, whitening


def products_of(jacobian, moves):
    return Products(np.zeros(1), moves, moves @ jacobian.T @ jacobian)


def test_products_that_span_the_unknowns_give_the_inverse_under_any_prior_and_weight():
    rng = np.random.default_rng(0)
    jacobian, prior_sd, power = rng.standard_normal((20, 6)), rng.uniform(0.2, 5, 6), 3.0
    curvature = power * (jacobian * prior_sd).T @ (jacobian * prior_sd) + np.eye(6)
    known = [products_of(jacobian, rng.standard_normal((count, 6))) for count in (2, 6)]
    solved = Preconditioner(lambda gradients: gradients, known, prior_sd, power)(np.eye(6))
    assert solved == pytest.approx(np.linalg.inv(curvature))


def test_a_few_products_leave_it_symmetric_and_positive_and_move_no_held_unknown():
    rng = np.random.default_rng(1)
    jacobian, is_free = rng.standard_normal((20, 6)), np.arange(6) < 5
    known = [products_of(jacobian, rng.standard_normal((2, 6)) * mask) for mask in (is_free, 1, is_free)]
    matrix = Preconditioner(lambda gradients: gradients, known, 1.0 * is_free, 1.0)(np.eye(6))
    assert matrix == pytest.approx(matrix.T) and np.linalg.eigvalsh(matrix).min() > 0
    assert not matrix[:5, 5].any()


@pytest.mark.parametrize("swamped", [0.0, -1e-9])
def test_whitening_leaves_out_a_direction_whose_curvature_rounding_has_swamped(swamped):
    rows = whitening(np.array([[4.0, 1e-3], [1e-3, swamped]]))
    assert abs(rows) == pytest.approx(np.array([[0.5, 0.0]]))
