"""Give the columns of a table their roles and units."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from fraccore.data import Ambiguous, FraccoreError
from fraccore.files.hints import Part
from fraccore.files.names import PARTIAL, Vocabulary, full_unit
from fraccore.files.table import Column, Table, ask_column
from fraccore.files.units import Unit, dimensions, meanings, usual_units
from fraccore.files.vocabulary import KIN, TOLD_BY_UNIT

_SI = {"time": "s", "pressure": "Pa", "compliance": "1/Pa", "viscosity": "Pa·s", "angle": "°", "temperature": "°C"}
_IMPLIED = {"angular_frequency": "rad/s", "strain": "1", "loss_factor": "1"}
_ROUNDING = 2e-3  # how far two columns may differ and be one quantity, written twice to three or four digits


class Cast:
    """The columns of one table that may play each role, with a record of those that were called on."""

    def __init__(
        self, table: Table, vocabulary: Vocabulary, picks: Mapping[str, str], units: Mapping[str, str]
    ) -> None:
        self.table, self.vocabulary, self.units = table, vocabulary, units
        self.picks = {role: table.column(label, role) for role, label in picks.items()}
        if len(set(self.picks.values())) < len(self.picks):
            raise FraccoreError("One column was picked for two roles: give each role a column of its own.")
        self.parts: dict[str, Part] = {}
        self.notes = list(table.notes)
        self.assumed: dict[str, str] = {}
        self._ranks: dict[str, dict[Column, float]] = {role: {} for role in vocabulary.dimensions}
        for column in table.columns:
            for role, rank in self._suggested(column).items():
                self._ranks[role][column] = rank

    def _suggested(self, column: Column) -> dict[str, float]:
        allowed, measured = self.vocabulary.dimensions, dimensions(column.unit)
        ranks = self.vocabulary.ranks(column.name) or {
            role: 2 * PARTIAL for role in TOLD_BY_UNIT if measured & set(allowed.get(role, ())[:1])
        }
        if column.unit in ("-", "1"):  # This tells nothing, since it is also written for "unknown".
            ranks, measured = self.vocabulary.ranks(column.name), set()
        return {
            role: rank + 3 * PARTIAL * (not column.numeric and role != "group")
            for role, rank in ranks.items()
            if role in allowed and (not measured or not allowed[role] or measured & set(allowed[role]))
        }

    def tied(self, role: str, taken: Collection[Column] = ()) -> list[Column]:
        """The columns that suit `role` best."""
        if role in self.picks:
            return [self.picks[role]]
        ranks = {c: rank for c, rank in self._ranks[role].items() if c not in taken and c not in self.picks.values()}
        best = min(ranks.values(), default=None)
        return [column for column, rank in ranks.items() if rank == best]

    def candidates(self, role: str, taken: Collection[Column] = ()) -> list[Column]:
        """Like `tied`, but columns that hold the same numbers count once."""
        tied = self.tied(role, taken)
        return tied[:1] if all(_same(tied[0], other) for other in tied[1:]) else tied

    def suited(self, role: str) -> list[Column]:
        """Every column that could play `role`, the best first."""
        return sorted(self._ranks[role], key=self._ranks[role].__getitem__)

    def optional(self, role: str, taken: Collection[Column] = ()) -> Column | None:
        return next((column for column in self.candidates(role, taken) if column.numeric), None)

    def outright(self, role: str) -> Column | None:
        """The column that was picked for `role`, or that bears one of its very names."""
        column = self.optional(role)
        return column if role in self.picks or (column and self._ranks[role][column] < PARTIAL) else None

    def single(self, role: str, candidates: Sequence[Column]) -> Column:
        if len(candidates) > 1:
            choices = dict.fromkeys([*map(self.table.label, candidates), *self.table.labels])
            key = "c" if role == "value" else role
            raise ask_column(f"Several columns could be the {spoken(role)}", key, list(choices))
        return candidates[0]

    def unit_text(self, role: str, column: Column) -> str:
        """The unit that the user set, or else the one in the file, known or not."""
        given = (self.units[name] for name in (role, *KIN.get(role, ())) if name in self.units)
        return next(given, full_unit(column.name, column.unit))

    def as_written(self, role: str, column: Column) -> np.ndarray:
        """The column's numbers, in the file's own unit."""
        unread = [] if column.texts is None else list(filter(None, column.texts))
        if not column.numeric:
            example = f", only text such as {unread[0][:40]!r}" if unread else ""
            raise FraccoreError(f"The {column} holds no numbers{example}: check the export, or pick another column.")
        if unread and role not in self.parts:
            self.notes.append(
                f"Text in the {column} counts as missing: {len(unread)} of its cells, such as {unread[0][:40]!r}."
            )
        self.parts[role] = Part(self.table.label(column), self.unit_text(role, column))
        return column.values

    def in_si(self, role: str, column: Column) -> np.ndarray:
        values, unit = self.as_written(role, column), self.unit(role, column)
        self.parts[role] = self.parts[role]._replace(unit=unit.name)
        return values * unit.factor + unit.offset

    def unit(self, role: str, column: Column) -> Unit:
        allowed, text = self.vocabulary.dimensions[role], self.unit_text(role, column)
        if not text and role not in _IMPLIED and allowed[0] in _SI:
            self.assumed[role] = _SI[allowed[0]]
        text = text or _IMPLIED.get(role) or _SI.get(allowed[0], "")
        found = [unit for unit in _scaled(text) if unit.dimension in allowed]
        if len(found) == 1 and (found[0].dimension != "rate" or role == "angular_frequency"):
            return found[0]
        choices = [unit.name for unit in found] if len(found) > 1 else usual_units(allowed[0])
        if role == "frequency" and (not text or len(found) == 1):
            cause, choices = f"The {column} may be in Hz or in rad/s, which differ by 2π", ["Hz", "rad/s"]
        elif not text:
            cause = f"The {column} has no unit"
        else:
            cause = f"The unit {text!r} of the {column} is {'ambiguous' if found else f'not one of {spoken(role)}'}"
        raise Ambiguous(f"{cause}: give --unit {role}=UNIT with one of {', '.join(choices)}.", "unit", choices, role)

    def require_units_used(self) -> None:
        for role in self.units:
            if not any(role in (part, *KIN.get(part, ())) for part in self.parts):
                raise FraccoreError(
                    f"A unit was given for the {spoken(role)}, but no column plays that role: "
                    f"set units for {', '.join(self.parts)}."
                )


def spoken(role: str) -> str:
    return {"t": "time", "x": "position", "value": "field"}.get(role, role.replace("_", " "))


def _scaled(text: str) -> list[Unit]:
    """The meanings of a unit, which may have a factor in front, as in "1e5 Pa"."""
    factor, _, name = text.partition(" ")
    try:
        return list(meanings(text)) or [
            unit._replace(name=text, factor=float(factor) * unit.factor) for unit in meanings(name) if float(factor) > 0
        ]
    except ValueError:
        return []


def _same(first: Column, second: Column) -> bool:
    factors = [next(iter(meanings(column.unit)), Unit("", "", 1)).factor for column in (first, second)]
    tolerance = _ROUNDING if factors[0] != factors[1] else 0
    return np.allclose(first.values * factors[0], second.values * factors[1], tolerance, 0, equal_nan=True)
