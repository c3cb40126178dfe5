"""The misfit of an equation's solution, for records with so few frames that no spline can follow u between them.

The rows are the later frames less the solution from the first. That frame is as noisy as the others, and
its noise is taken to last, so that the rows are weighed as changes from it.
"""

import dataclasses

import numpy as np
from jaxtyping import Float

from fraccore.data import Monitor, Progress
from fraccore.discovery.covariance import Separable
from fraccore.discovery.equation import Equation
from fraccore.discovery.library import Library
from fraccore.discovery.objective import Rows, Weighing, cholesky, nudged, pseudo_inverse, solve_lower
from fraccore.discovery.polish import Fit
from fraccore.discovery.pool import Pool
from fraccore.discovery.sample import Sample
from fraccore.discovery.simpler import collected
from fraccore.discovery.solver import Stepper, march
from fraccore.discovery.space import Fields
from fraccore.discovery.terms import SPACE_ORDERS, Term, named_orders
from fraccore.discovery.weak import WeakForm

_FEW_FRAMES = 8
_STEPS = 32
_MOST_MODES = 64
_NUDGE = 1e-5
_FLOOR = 0.005  # of the field's size: the solver's own error, which counts as noise
_NO_SOLUTION = 1e4  # the whitened residual of every row, if the equation blows up
_BEAM = 2
_TRIED = 4  # extensions of each parent
_NEW_ORDER = 1.6
_STAGE = "Comparing solutions"


def suits(sample: Sample, alpha: float) -> bool:
    """Above order 1, or after an unseen start, the first frame alone does not settle the solution."""
    return len(sample.t) < _FEW_FRAMES and len(sample.space.shape) == 1 and alpha <= 1 and not sample.unseen


class Shooting:
    dependence = 3.0  # Noise in the start and the edges leaves smooth errors in the solution.

    def __init__(self, sample: Sample) -> None:
        self.sample, space = sample, sample.space
        self._modes, later = space.modes[0][:_MOST_MODES], len(sample.t) - 1
        self.rows = later * len(self._modes)
        self._field = np.vstack([sample.values[:1], (sample.values if sample.exact else sample.smooth)[1:]])
        self._source = np.zeros_like(self._field) if sample.source is None else sample.source
        changes = Separable(np.hstack([-np.ones((later, 1)), np.eye(later)])[None], self._modes[None])
        self._cholesky = cholesky(sample.covariance.of_rows(changes) + _FLOOR**2 * np.eye(self.rows))

    def weigh(self, equation: Equation, values: Fields | None = None) -> Weighing:
        data = ((self.sample.values if values is None else values)[1:] @ self._modes.T).ravel()
        residual = solve_lower(self._cholesky, self._solutions(equation, np.array([equation.coefficients]))[0] - data)
        return Weighing(self._cholesky, np.nan_to_num(residual, nan=_NO_SOLUTION), self._field)

    def linearise(
        self, equation: Equation, orders: tuple[str, ...], weighing: Weighing
    ) -> tuple[Rows, Float[np.ndarray, "rows parameters"]]:
        count = len(equation.terms)
        base, *others = self._solutions(equation, equation.coefficients + _NUDGE * np.eye(count + 1, count, -1))
        slopes = [(other - base) / _NUDGE for other in others]
        for other, change in (nudged(equation, name, 100 * _NUDGE) for name in orders):
            slopes.append((self._solutions(other, np.array([other.coefficients]))[0] - base) / change)
        whitened = weighing.whiten(np.nan_to_num(np.stack([base, *slopes], 1)))
        return whitened[:, 0], whitened[:, 1:]

    def reconciled(self, equation: Equation) -> tuple[Fields, None]:
        return self._field, None

    def _solutions(self, equation: Equation, coefficients: np.ndarray) -> np.ndarray:
        """The later frames' modes, for each row of `coefficients`."""
        sample, inertia = self.sample, self.sample.scales.inertia(equation.alpha)
        known = np.repeat(sample.space.start_and_edges(self._field, equation.products())[:, None], len(coefficients), 1)
        stepper = Stepper(equation, sample.space, coefficients / inertia)
        frames = march(stepper, sample.t, known, self._source[:, None] / inertia, 0.0, _STEPS, sample.t[1:])
        return np.moveaxis(frames @ self._modes.T, 1, 0).reshape(len(coefficients), -1)


def first_order(library: Library) -> Library:
    low, high = library.bounds["alpha"]
    return dataclasses.replace(library, bounds={**library.bounds, "alpha": (low, min(high, 1.0))})


def refit(weak: Pool[WeakForm]) -> Pool:
    """The weak form's best equations, fitted again by their solutions."""
    library = weak.library
    pool = Pool(Shooting(weak.form.sample), library)
    orders = {"alpha": library.bounds["alpha"][1]} | {
        name: _new_order(library, name) for name in named_orders(*library.forced)
    }
    pool.add(Equation(library.forced, (0.0,) * len(library.forced), orders))
    for fit in weak.ranked()[:_TRIED]:  # Few frames say little about alpha, and a low one often has no solution.
        whole = dataclasses.replace(fit.equation, orders={**fit.equation.orders, "alpha": orders["alpha"]})
        weak.add(weak.form.with_best_coefficients(whole, weak.form.weigh(fit.equation)))
    solved = sorted(
        (pool.form.weigh(fit.equation).misfit, index, fit.equation) for index, fit in enumerate(weak.fits())
    )
    for equation in {len(equation.terms): equation for _, _, equation in reversed(solved)}.values():
        pool.add(equation)
    return pool


def search(pool: Pool, size: int, monitor: Monitor) -> None:
    """Grow the best equations of each size by a term, since the weak form may have missed what the solutions show."""
    library = pool.library
    for count in range(len(library.forced), library.max_terms):
        if count > max(len(pool.ranked()[0].equation.terms), size - 1, 2):
            break
        for parent in _leaders(pool, count, _BEAM):
            for equation in _variations(pool, parent):
                monitor(Progress(0.6 * count / library.max_terms, _STAGE))
                pool.add(equation, steps=3)
        for fit in _leaders(pool, count + 1, _TRIED):
            pool.add(fit.equation, steps=6)
    best = pool.ranked()[0]
    for index in range(len(best.equation.terms)):  # Its rivals are mostly one swap away.
        for equation in _variations(pool, best, replace=index):
            monitor(Progress(0.6 + 0.3 * index / len(best.equation.terms), _STAGE))
            pool.add(equation)
    for fit in pool.ranked()[:_TRIED]:
        monitor(Progress(0.9, _STAGE))
        if library.reaches_whole(library.bounds["alpha"]) and fit.equation.alpha == 1:
            alpha = max(0.9, library.bounds["alpha"][0])
            pool.add(dataclasses.replace(fit.equation, orders={**fit.equation.orders, "alpha": alpha}), steps=6)
    pool.simplify()


def _leaders(pool: Pool, size: int, count: int) -> list[Fit]:
    return [fit for fit in pool.ranked() if len(fit.equation.terms) == size][:count]


def _variations(pool: Pool, parent: Fit, replace: int | None = None) -> list[Equation]:
    """`parent` with another term, or with one in place of term `replace`: the best few to first order."""
    library, equation, count = pool.library, parent.equation, len(parent.equation.terms)
    orders = {name: _new_order(library, name) for name in SPACE_ORDERS} | dict(equation.orders)
    # Higher derivatives would need more of the edges than the parent's solution uses, and products of
    # fractional derivatives more than few frames can show.
    offered = [t for t in library.terms if t not in equation.terms and _modest(t, library.interchangeable)]
    widest, weighing = collected([*equation.pairs(), *((t, 0.0) for t in offered)], orders), pool.form.weigh(equation)
    slopes = pool.form.linearise(widest, (), weighing)[1]
    target = slopes[:, :count] @ equation.coefficients - weighing.residual
    scored = []
    for index in range(count, len(widest.terms)):
        members = [*(each for each in range(count) if each != replace), index]
        coefficients = pseudo_inverse(slopes[:, members]) @ target
        misfit = np.sum((slopes[:, members] @ coefficients - target) ** 2)
        start = [widest.coefficients[each] for each in members] if replace is None else coefficients.tolist()
        varied = collected(zip((widest.terms[each] for each in members), start, strict=True), orders)
        scored.append((pool.criterion.score(varied, misfit), index, varied))
    return [varied for *_, varied in sorted(scored)[:_TRIED] if library.allows(varied.terms)]


def _modest(term: Term, interchangeable: bool) -> bool:
    if names := named_orders(term):
        return len(term) == 1 and not (interchangeable and "gamma" in names)
    return sum(float(factor.order) for factor in term) <= 2


def _new_order(library: Library, name: str) -> float:
    return float(np.clip(_NEW_ORDER, *library.bounds[name]))
