"""What a fitted model predicts, within its data and beyond them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import equinox as eqx
import jax
import numpy as np
from jaxtyping import Array, ArrayLike, Float

from fraccore.data import Field, FraccoreError
from fraccore.data.arrays import frozen_numbers
from fraccore.diffusion.anomaly import LOWEST_ORDER
from fraccore.diffusion.medium import medium_of
from fraccore.diffusion.physics import laws
from fraccore.diffusion.physics.forward import Box
from fraccore.diffusion.physics.grid import sides, wall_values
from fraccore.diffusion.physics.transport import Transport
from fraccore.diffusion.result import DiffusionResult
from fraccore.diffusion.solution import FieldSolution

_MOST_VALUES = 5e7
_REJECTED = "The fit is rejected, so this prediction is unreliable."


@dataclass(frozen=True, eq=False)
class FieldPrediction:
    """Predicted frames with their band, which is unbounded if the fit is rejected."""

    field: Field
    low: Float[np.ndarray, "times *cells"]
    high: Float[np.ndarray, "times *cells"]


def simulate_diffusion(result: DiffusionResult, t: Float[ArrayLike, " times"], steps: int = 200) -> Field:
    """The frames that the fit predicts at times `t`, in the file's units, with its imaging effects.

    After the last frame a closed edge stays closed, and a held edge and any source stay as they were. If an edge's
    condition is unknown, the prediction is the mean of one with that edge closed and one with it held. Beyond the
    concentrations that the data cover, D keeps its nearest value.

    Args:
        result: the fit of a field.
        t: the times, in the file's own unit.
        steps: the number of time steps.

    Returns:
        A `Field` on the data's grid.

    Example:
        fit = fraccore.fit_diffusion(fraccore.read_field("sample_data/gel-uptake.csv"))
        print(fraccore.simulate_diffusion(fit, [1200, 3600]).values)
    """
    return _Predictor(result, t, steps).central()[0]


def predict_diffusion(result: DiffusionResult, t: Float[ArrayLike, " times"], steps: int = 200) -> FieldPrediction:
    """What `simulate_diffusion` gives, with a band.

    The band adds up what the frames change as each parameter goes to the ends of its interval, and so holds however
    those are correlated. If an edge's condition is unknown, the band covers the edge both closed and held.

    Args:
        result: the fit of a field.
        t: the times, in the file's own unit.
        steps: the number of time steps.

    Returns:
        A `FieldPrediction`, with the `field` and the `low` and `high` ends of its band.

    Example:
        fit = fraccore.fit_diffusion(fraccore.read_field("sample_data/gel-uptake.csv"))
        print(fraccore.predict_diffusion(fit, [1200, 3600]).field.values)
    """
    predictor = _Predictor(result, t, steps)
    field, doubt = predictor.central()
    if not result.adequate:
        return FieldPrediction(field, np.full(field.values.shape, -np.inf), np.full(field.values.shape, np.inf))
    base, below, above = predictor.frames(predictor.values), doubt, doubt
    for ends in predictor.variants():
        changes = np.array([predictor.frames(values) - base for values in ends])
        unknown = np.where(np.isfinite(changes).all(0), 0, np.inf)  # An end is unbounded, or blows the solution up.
        below, above = (
            below - np.fmin.reduce(changes, initial=0) + unknown,
            above + np.fmax.reduce(changes, initial=0) + unknown,
        )
    return FieldPrediction(field, field.values - below, field.values + above)


def require_field(result: object) -> None:
    if not isinstance(result, DiffusionResult):
        raise FraccoreError("That is no fit of a field: for a curve or a profile, use forecast.")


def camera(solution: FieldSolution, values: Mapping[str, Any], t: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The gain and the shift from the concentration to the frames at times `t`."""
    t = t.reshape(-1, *[1] * len(solution.space))
    step = 1.0 if solution.gain_from is None else np.where(t > solution.gain_from, values["gain_step"], 1.0)
    gain = step * np.exp(-values.get("fading", 0.0) * np.maximum(t - solution.t[0], 0))
    return gain, (1 - gain) * values.get("offset", 0.0) + step * solution.background


class _Predictor:
    """Solves from what the result reports, so that it serves a network's answer and a saved one alike."""

    def __init__(self, result: DiffusionResult, t: ArrayLike, steps: int) -> None:
        require_field(result)
        self.result, self.solution, self.steps = result, result.solution, steps
        self.t, self.start = np.unique(frozen_numbers(t, "times")), result.solution.mesh[0]
        first = min(self.start, self.solution.t[0])  # The start comes after any lag.
        if not self.t.size or np.isnan(self.t).any() or self.t[0] < first or self.t[-1] <= self.start:
            raise FraccoreError(
                f"The process began at t = {self.start:g}: give times from then on, and at least one later."
            )
        if len(self.t) * self.solution.background.size > _MOST_VALUES:
            raise FraccoreError(f"That would be over {_MOST_VALUES:,.0f} values: ask for fewer frames.")
        self.values: dict[str, Any] = {name: one.value for name, one in result.parameters.items()}
        self.values |= {"curve": result.diffusivity.value, "level": 0.0}
        self.late = self.solution.mesh >= self.start + np.ptp(self.solution.mesh) / 4
        usual = "closed" if result.verdict.edges == "closed" else "unknown"
        self.kinds = {name: result.verdict.walls.get(name, usual) for name in sides(len(self.solution.space))}

    def central(self) -> tuple[Field, np.ndarray]:
        """The prediction, and how far either course of the unknown edges lies from it."""
        frames, last, result = self.frames(self.values), self.solution.t[-1], self.result
        gap = np.zeros_like(frames)
        if "unknown" in self.kinds.values() and self.t[-1] > last:
            later = np.r_[last, np.maximum(self.t, last)]
            held, closed = (self.frames(self.values, later, opened) for opened in (("held", "unknown"), ("held",)))
            gap = ((closed - held)[1:] - (closed - held)[0]) / 2
        outside = 0 if self.solution.inside is None else np.where(self.solution.inside, 0, np.nan)
        units, notes = {**result.data.units, "value": result.diffusivity.x_unit}, (_REJECTED,) * (not result.adequate)
        return Field(self.t, self.solution.space, frames + gap + outside, None, units, result.data.name, notes), abs(
            gap
        )

    def variants(self) -> Iterator[list[dict[str, Any]]]:
        """For each thing that is uncertain, the values with it at its ends."""
        curve, solution = self.result.diffusivity, self.solution
        ends = {
            name: (one.low, one.high) for name, one in self.result.parameters.items() if name not in ("D", "direction")
        }
        # The first state is known as well as the mean of a frame, and a held wall's value as well as it is steady.
        held = [sides(3)[name] for name, kind in self.kinds.items() if kind == "held"]
        scatters = [wall_values(solution.mobile[self.late], *side).std(0).mean() for side in held]
        level = 2 * max([np.nanstd(solution.residual) / np.sqrt(solution.background.size), *scatters])
        for name, pair in (ends | {"curve": (curve.low, curve.high), "level": (-level, level)}).items():
            if not np.array_equal(*pair):
                yield [self.values | {name: end} for end in pair]

    @np.errstate(invalid="ignore", divide="ignore")  # The end of an interval may be 0, or unbounded.
    def frames(
        self, values: Mapping[str, Any], t: np.ndarray | None = None, opened: Any = ("held", "unknown")
    ) -> np.ndarray:
        solution, t = self.solution, self.t if t is None else t
        walls = {name: self._wall(name, values["level"]) for name, kind in self.kinds.items() if kind in opened}
        source = None if solution.source is None else (solution.t - self.start, solution.source)
        start = self.start + values.get("lag", 0) - self.values.get("lag", 0)
        ages = np.maximum(t - start, 1e-9 * (t > self.start) * (t[-1] - self.start))
        box = Box.of(ages, solution.space, walls, source, self.steps, self.result.geometry, solution.inside)
        gain, shift = camera(solution, values, t)
        transport = self._transport(values, float(box.duration))
        return gain * np.asarray(_solve(box, transport, solution.mobile[0] + values["level"])) + shift

    def _wall(self, name: str, level: float) -> tuple[np.ndarray, np.ndarray]:
        """Its fitted values, or for a held wall their mean once the first moments are over."""
        values = wall_values(self.solution.mobile, *sides(3)[name])
        if self.kinds[name] == "held":
            values[self.late] = values[self.late].mean(0)
        return self.solution.mesh - self.start, values + level

    def _transport(self, values: Mapping[str, Any], duration: float) -> Transport:
        """With its rates per `duration`. Their intervals are those at a fixed power α of the record's own."""
        record, x, reaction = np.ptp(self.solution.mesh), self.result.diffusivity.x, self.result.reaction
        unit = record ** self.values["alpha"] * (duration / record) ** values["alpha"]
        table = np.interp(x[0] + np.ptp(x) * laws.NODES, x, values["curve"])
        terms = medium_of(self.solution, values, unit, np.mean(values["curve"]))
        if share := values.get("bound", values.get("immobile")):
            terms["binding"] = laws.Binding(min(share, 0.99), values.get("release", 0.0) * duration)
        if reaction == "linear":
            terms["reaction"] = laws.Reaction(decay=unit * values["rate"], level=values["capacity"])
        if reaction == "logistic":
            terms["reaction"] = laws.Reaction(growth=unit * values["rate"], crowding=1 / values["capacity"])
        transport = Transport(
            laws.DiffusivityTable.of(unit * table, x[0], x[-1]), max(values["alpha"], LOWEST_ORDER), **terms
        )
        return jax.tree.map(lambda leaf: np.asarray(leaf, float), transport)


@eqx.filter_jit
def _solve(box: Box, transport: Transport, initial: Array) -> Array:
    return box.frames(box.states(transport, initial))
