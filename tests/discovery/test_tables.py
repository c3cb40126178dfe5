import numpy as np
import pytest
from numpy.polynomial.chebyshev import chebval
from scipy.optimize import least_squares

from fraccore.discovery.search.tables import EMPTY, NODES, Tables, refine_all
from fraccore.discovery.terms.library import MOST_TERMS


@pytest.mark.parametrize("together", [False, True])
def test_a_subset_is_fitted_as_scipy_fits_it_and_a_held_order_stays(together):
    rng = np.random.default_rng(0)
    left, *terms = rng.standard_normal((4, NODES, 30)) * 0.2 ** np.arange(NODES)[:, None]
    terms[0][1:] = 0

    def residual(alpha, beta, first, second):
        return chebval(2 * alpha - 1, left) - first * terms[0][0] - second * chebval(beta - 1, terms[2])

    left[0] += 0.01 * rng.standard_normal(30) - residual(0.6, 1.4, 2, -1)
    tables = Tables(left, np.array(terms), np.array([0, 2, 1]), np.float64(0))
    members, starts = np.array([[0, 2] + [EMPTY] * (MOST_TERMS - 2)] * 2), np.array([[0.7, 1.2, 1]] * 2)
    ends = np.array([[[0, 0, 0], [1, 2, 2]], [[0.7, 0, 0], [0.7, 2, 2]]])
    found = refine_all(tables, (members, starts, ends), 2, together=together)
    free = least_squares(lambda p: residual(*p), [0.7, 1.2, 1, -1])
    held = least_squares(lambda p: residual(0.7, *p), [1.2, 1, -1])
    np.testing.assert_allclose(found.misfit, [2 * free.cost, 2 * held.cost], rtol=1e-3)
    np.testing.assert_allclose(np.c_[found.orders[:, :2], found.coefficients[:, :2]], [free.x, [0.7, *held.x]], 2e-3)
