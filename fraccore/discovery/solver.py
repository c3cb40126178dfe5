"""Solving an equation forward in time, by convolution quadrature on BDF2.

The scheme is of second order, t^alpha start included, and stable for stiff diffusion at every alpha up to 2.
"""

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from jaxtyping import Float

from fraccore.data import FraccoreError, Monitor, Progress, silent
from fraccore.discovery.equation import Equation
from fraccore.discovery.space import Space
from fraccore.discovery.terms import Factor

State = Float[np.ndarray, " points"]

_TOLERANCE = 1e-7  # of Newton's method, relative to the solution
_ITERATIONS = 12
_SLOW = 4  # iterations after which the Jacobian is renewed
_BLOWN_UP = 1e4  # times the largest value that was given or forced


def solve(
    equation: Equation,
    t: Float[np.ndarray, " times"],
    space: Sequence[np.ndarray],
    known: Float[np.ndarray, "times *space"],
    *,
    periodic: bool = False,
    rate: Float[np.ndarray, "*space"] | None = None,
    source: Float[np.ndarray, "times *space"] | None = None,
    steps: int = 400,
    at: Float[np.ndarray, " times"] | None = None,
    monitor: Monitor = silent,
) -> Float[np.ndarray, "times *space"]:
    """The solution at times `t`, or `at` if given, on the even grid `space`, with NaN from where it blows up.

    `known` is NaN wherever u is to be found. It holds the first frame, any further frames of history, and on a
    bounded grid the edges at all times. `rate` is du/dt at the start, for alpha > 1; it defaults to rest.
    """
    t, known = np.asarray(t, float), np.asarray(known, float)
    if known.shape != (len(t), *map(len, space)) or len(t) < 2 or np.isnan(known[0]).any():
        raise FraccoreError("The known values must be an array of times by space whose first frame is complete.")
    grid = Space(known.shape[1:], tuple(float(axis[1] - axis[0]) for axis in space), periodic)
    times, given = np.linspace(t[0], t[-1], steps + 1), known.reshape(len(t), -1)
    forcing = _resampled(t, np.zeros_like(given) if source is None else np.reshape(source, given.shape), times)
    drift = np.outer(times - t[0], np.zeros(grid.size) if rate is None or equation.alpha <= 1 else np.ravel(rate))
    states = _march(_Stepper(equation, grid), times, _prescribed(t, given, times), drift, forcing, monitor)
    at = t if at is None else np.asarray(at, float)
    solution, reached = np.full((len(at), grid.size), np.nan), at <= times[len(states) - 1]
    solution[reached] = _resampled(times[: len(states)], states, at[reached]) if len(states) > 1 else states
    return solution.reshape(len(at), *grid.shape)


class _Stepper:
    """Solves weight u - right side(u) = target for the values that are not prescribed, by Newton's method."""

    def __init__(self, equation: Equation, space: Space) -> None:
        self.alpha, self.space = equation.alpha, space
        self._terms = list(zip(equation.coefficients, equation.products(), strict=True))
        self._factors = {factor for _, term in self._terms for factor in term}
        self._matrix = functools.cache(lambda factor: space.apply(factor, np.eye(space.size)).T)
        self._lu: Any = None

    def right_side(self, u: State) -> State:
        values = self._derivatives(u)
        return sum((c * math.prod(values[f] for f in term) for c, term in self._terms), np.zeros_like(u))

    def step(self, guess: State, free: np.ndarray, weight: float, target: State) -> State | None:
        from scipy.linalg import lu_factor, lu_solve

        u = guess.copy()
        for iteration in range(1, _ITERATIONS + 1):
            if self._lu is None or iteration % _SLOW == 0:
                jacobian = weight * np.eye(len(u)) - self._jacobian(u)
                self._lu = lu_factor(jacobian[np.ix_(free, free)], overwrite_a=True, check_finite=False)
            change = lu_solve(self._lu, (target + self.right_side(u) - weight * u)[free], check_finite=False)
            u[free] += change
            if not np.isfinite(u).all():
                break
            if np.abs(change).max() <= _TOLERANCE * np.abs(u).max():
                return u
        return None

    def _derivatives(self, u: State) -> dict[Factor, State]:
        return {factor: self.space.apply(factor, u[None])[0] for factor in self._factors}

    def _jacobian(self, u: State) -> np.ndarray:
        values, jacobian = self._derivatives(u), np.zeros((len(u), len(u)))
        for coefficient, term in self._terms:
            for index, factor in enumerate(term):
                partner = math.prod((values[f] for f in term[:index] + term[index + 1 :]), start=np.ones_like(u))
                jacobian += coefficient * partner[:, None] * self._matrix(factor)
        return jacobian


def _march(
    stepper: _Stepper, times: np.ndarray, states: np.ndarray, drift: np.ndarray, forcing: np.ndarray, monitor: Monitor
) -> Float[np.ndarray, "reached points"]:
    """Fill the NaN in `states`, as far as the solution exists."""
    weights = _bdf2_weights(stepper.alpha, len(times)) / (times[1] - times[0]) ** stepper.alpha
    baseline, changes = states[0] + drift, np.zeros_like(states)
    limit = _BLOWN_UP * max(
        np.nanmax(np.abs(states)), np.abs(drift).max(), np.abs(forcing).max() * np.ptp(times) ** stepper.alpha, 1e-300
    )
    for n in range(1, len(times)):
        if (free := np.isnan(states[n])).any():
            target = forcing[n] + weights[0] * baseline[n] - weights[n - 1 : 0 : -1].copy() @ changes[1:n]
            if n == 1:  # Without this half of the first slope, the singular start would cost an order.
                target += (stepper.right_side(states[0]) + forcing[0]) / 2
            guess = np.where(free, 2 * states[n - 1] - states[n - 2] if n > 2 else states[n - 1], states[n])
            with np.errstate(all="ignore"):
                state = stepper.step(guess, free, weights[0], target)
            if state is None or np.abs(state).max() > limit:
                return states[:n]
            states[n] = state
        changes[n] = states[n] - baseline[n]
        if n % 50 == 0:
            monitor(Progress(n / len(times), "Solving the equation"))
    return states


def _bdf2_weights(alpha: float, count: int) -> Float[np.ndarray, " count"]:
    """The power series of (3/2 - 2 z + z^2/2)^alpha = (3/2)^alpha (1 - z)^alpha (1 - z/3)^alpha."""
    binomial = np.cumprod(np.r_[1, 1 - (alpha + 1) / np.arange(1, count)])
    return 1.5**alpha * np.convolve(binomial, binomial * 3.0 ** -np.arange(count))[:count]


def _prescribed(t: np.ndarray, given: np.ndarray, times: np.ndarray) -> np.ndarray:
    """The known history and edges at the solver's own times."""
    states = np.full((len(times), given.shape[1]), np.nan)
    edges, history = ~np.isnan(given).any(0), int(np.cumprod(~np.isnan(given).any(1)).sum())
    early = times <= t[history - 1]
    states[early] = _resampled(t[:history], given[:history], times[early]) if history > 1 else given[0]
    states[:, edges] = _resampled(t, given[:, edges], times)
    return states


def _resampled(t: np.ndarray, values: np.ndarray, times: np.ndarray) -> np.ndarray:
    from scipy.interpolate import CubicSpline

    return CubicSpline(t, values)(times)
