"""The direct search: screen the library under the best equation's weights, polish the leads, and repeat."""

import numpy as np

from fraccore.data import Monitor, Progress
from fraccore.discovery.criterion import TIE
from fraccore.discovery.library import Range
from fraccore.discovery.objective import Weighing
from fraccore.discovery.polish import Fit
from fraccore.discovery.pool import Pool
from fraccore.discovery.screening import Lead, Screening
from fraccore.discovery.tables import Tables, left_sides
from fraccore.discovery.terms import SPACE_ORDERS
from fraccore.discovery.weak import WeakForm

_ROUNDS = 5
_CONTENDERS = 6  # leads near the best that are polished in the end
_HOPELESS = 3  # times the best misfit, beyond which a range of alpha is given up


def search(pool: Pool[WeakForm], size: int, monitor: Monitor) -> None:
    """Fill `pool` with the best equations of each size, up to `size` at least, and their rivals."""
    branches = pool.library.branches()
    for count, branch in enumerate(branches, 1):
        _open(pool, branch)
        _report(pool, monitor, 0.2 * count)
    leads: list[Lead] = []
    for branch in sorted(branches, key=lambda branch: _base(pool, branch).misfit):
        if _base(pool, branch).misfit < _HOPELESS * max(_base(pool).misfit, pool.form.rows):
            leads += _iterate(pool, branch, size, monitor)
    _complete(pool, leads, size, monitor)


def _open(pool: Pool[WeakForm], branch: Range) -> None:
    """The first round, before any equation is known: the smoothed field, weighed as for a plain decay."""
    form = pool.form
    weighing = form.neutral_weighing(float(np.mean(branch)))
    sides = left_sides(form, branch, weighing, -form.source)
    sizes = np.maximum(np.linalg.norm(sides, axis=0), 1e-300)  # A small left side must not pass for a good fit.
    leads = _screen(pool, branch, {"alpha": branch[1]}, weighing, sides * sizes.mean() / sizes, beyond=1)
    for lead in _front(leads, range(len(pool.library.forced), len(leads[0].members) + 1))[-4:]:
        pool.add(form.with_best_coefficients(lead.equation, weighing), steps=2)


def _iterate(pool: Pool[WeakForm], branch: Range, size: int, monitor: Monitor) -> list[Lead]:
    """Each round's tables give the misfit of its base exactly, and that of every other equation to first order."""
    form = pool.form
    for count in range(1, _ROUNDS + 1):
        base = _base(pool, branch)
        weighing = form.weigh(base.equation)
        offset = weighing.cholesky @ weighing.residual - form.residual(base.equation, weighing.values)
        sides = left_sides(form, branch, weighing, offset)
        leads = _screen(pool, branch, dict(base.equation.orders), weighing, sides, beyond=max(2, size))
        for lead in _front(leads, range(len(leads[0].members) + 1))[-2:]:
            pool.add(lead.equation, lead.misfit)
        _report(pool, monitor, 0.8 - 0.4 / 2**count)
        if _base(pool, branch).misfit > base.misfit - 0.1 * form.rows:  # The weights have hardly changed.
            break
    return leads


def _complete(pool: Pool[WeakForm], leads: list[Lead], size: int, monitor: Monitor) -> None:
    """Polish the leads that come near the best of all, and the best of every size."""

    def score(lead: Lead) -> float:
        return pool.criterion.score(lead.equation, lead.misfit)

    leads = sorted(leads, key=score)
    near = [lead for lead in leads[:_CONTENDERS] if score(lead) < score(leads[0]) + 2 * TIE]
    wanted = near + _front(leads, range(max(len(leads[0].members) + 2, size, 3) + 1))
    for count, lead in enumerate(wanted, 1):
        pool.add(lead.equation, lead.misfit)
        _report(pool, monitor, 0.8 + 0.2 * count / len(wanted))
    pool.simplify()


def _screen(
    pool: Pool[WeakForm], branch: Range, orders: dict[str, float], weighing: Weighing, sides: np.ndarray, beyond: int
) -> list[Lead]:
    orders = {name: float(np.mean(pool.library.bounds[name])) for name in SPACE_ORDERS} | orders
    tables = Tables.of(pool.form, pool.library, branch, orders, weighing, sides)
    return Screening(tables, pool.criterion.exploring(), branch, orders).run(beyond)


def _base(pool: Pool[WeakForm], branch: Range = (0, 2)) -> Fit:
    """The equation whose weights are used next."""
    exploring = pool.criterion.exploring()
    fits = (fit for fit in pool.fits() if branch[0] <= fit.equation.alpha <= branch[1])
    return min(fits, key=lambda fit: (fit.vacuous, exploring.score(fit.equation, fit.misfit)))


def _front(leads: list[Lead], sizes: range) -> list[Lead]:
    return [lead for size in sizes if (lead := next((x for x in leads if len(x.members) == size), None))]


def _report(pool: Pool[WeakForm], monitor: Monitor, fraction: float) -> None:
    best = _base(pool)
    monitor(Progress(fraction, "Searching the library", {"loss": best.misfit / pool.form.rows, **best.equation.orders}))
