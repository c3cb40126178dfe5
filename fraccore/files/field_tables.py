"""Fields in tables: long, with a row for each point; wide, with a column for each time; or a bare matrix."""

import dataclasses
import re
from collections.abc import Sequence

import numpy as np

from fraccore.data import Ambiguous, Field, FraccoreError, Scattered
from fraccore.files.arrays import Array
from fraccore.files.casting import Cast, spoken
from fraccore.files.field_arrays import field_of_arrays
from fraccore.files.grids import AXES, Hints, gridded
from fraccore.files.hints import Part, Reading
from fraccore.files.names import FIELD, split_heading
from fraccore.files.table import Column, Table, Unrecognised, ask_column
from fraccore.files.units import dimensions, meanings

_LONGEST_LONG_TABLE = 6  # columns without names: t, x, y, z, the field and a source
_NUMBERED = re.compile(r"(.*?)((?:(?<!\w)-)?\d+(?:[.,]\d+)?(?:[eE][-+]?\d+)?)(.*)")


def field_of_table(table: Table, hints: Hints) -> Reading[Field | Scattered]:
    cast = Cast(table, FIELD, hints.column, hints.unit)
    columns = list(table.labels.values())
    # A role that most columns seem to play, as in "t=0, t=10, t=20", runs across the header.
    found = {role: fit for role in ("t", "x") if 0 < len(fit := cast.candidates(role)) <= max(len(columns) // 2, 1)}
    across = _coordinates_in(columns[1:]) if len(columns) > 2 else None
    if len(found) == 2 or "value" in cast.picks or (across is None and not hints.axis and _looks_long(cast, found)):
        return _long(cast, hints)
    if found:
        ((down, candidates),) = found.items()
        return _wide(cast, down, cast.single(down, candidates), hints)
    if across is not None and _coordinates_in(columns) is None:
        return _wide(cast, hints.layout[0] if hints.layout else _first_column_role(across[1]), columns[0], hints)
    return _bare(cast, columns, hints)


def _looks_long(cast: Cast, found: dict[str, list[Column]]) -> bool:
    """Whether a table that lacks a column for time or position has the look of a long one all the same."""
    if not found:
        return cast.table.named and len(cast.table.labels) <= _LONGEST_LONG_TABLE
    ((known, *_),) = found.values()
    return 2 * len(np.unique(known.values)) <= len(known.values) or len(cast.table.labels) == 2


def _long(cast: Cast, hints: Hints) -> Reading[Field | Scattered]:
    roles: dict[str, Column] = {}
    for role in (*AXES, "source", "value"):
        if candidates := cast.candidates(role, roles.values()):
            roles[role] = cast.single(role, candidates)
        elif role == "t" or (role == "x" and not cast.candidates("y") + cast.candidates("z")):
            raise ask_column(f"No column is named as the {spoken(role)}", role, list(cast.table.labels), Unrecognised)
    if "value" not in roles:
        spare = {
            label: column
            for label, column in cast.table.labels.items()
            if column not in roles.values() and not FIELD.ranks(column.name) and not _counts_rows(column)
        }
        last = next(reversed([role for role in ("y", "z") if role in roles and role not in cast.picks]), None)
        if len(spare) == 1:
            roles["value"] = next(iter(spare.values()))
        elif last and not spare:  # as in t, x, y
            roles["value"] = roles.pop(last)
        else:
            raise ask_column("No one column is named as the field", "c", list(spare or cast.table.labels))
    # A coordinate that never changes, such as the y of a line scan, is no axis.
    values = {role: cast.as_written(role, column) for role, column in roles.items()}
    space = [role for role in AXES[1:] if role in roles and np.nanmin(values[role]) < np.nanmax(values[role])]
    if not space:
        raise FraccoreError("Every row has the same position, so there is no field: check the columns.")
    axes = dict(zip(AXES, ("t", *space), strict=False))
    units = {name: cast.parts[role].unit for name, role in (axes | {"value": "value"}).items()}
    channels = [values[role] for role in ("value", "source") if role in roles]
    return _reading(cast, gridded({name: values[role] for name, role in axes.items()}, channels, units, hints))


def _counts_rows(column: Column) -> bool:
    return bool((np.diff(column.values) == 1).all())


def _reading(cast: Cast, data: Field | Scattered) -> Reading[Field | Scattered]:
    return Reading(dataclasses.replace(data, notes=(*cast.notes, *data.notes)), cast.parts)


def _wide(cast: Cast, down: str, first: Column, hints: Hints) -> Reading[Field | Scattered]:
    """`down` is the role of the column `first`; the other one of time and position runs across the header."""
    over = "x" if down == "t" else "t"
    along = cast.as_written(down, first)
    columns = [c for c in cast.table.columns if c.number > first.number and (c.numeric or _NUMBERED.match(c.heading))]
    if len(columns) < 2:
        raise FraccoreError(f"A wide table needs several columns to the right of the {first}: check the export.")
    across, unit = _coordinates_in(columns) or (None, "")
    top = 0
    if across is None and over not in hints.axis and not cast.table.named and _evenly_spaced(columns):
        across, top = np.array([column.values[0] for column in columns]), 1
        cast.notes.append(f"The first row was taken to hold the {spoken(over)} of each column.")
    across = hints.coordinates(over, len(columns), across)
    cast.parts[over] = Part("the header" if over not in hints.axis else "", hints.unit.get(over, unit))
    cast.parts["value"] = Part(f"{len(columns)} columns", hints.unit.get("value", ""))
    if unread := next((text for c in columns if c.texts is not None for text in c.texts if text), ""):
        cast.notes.append(f"Text among the numbers, such as {unread[:40]!r}, counts as missing.")
    coordinates = {down: np.tile(along[top:], len(columns)), over: np.repeat(across, len(along) - top)}
    values = np.concatenate([column.values[top:] for column in columns])
    units = {role: part.unit for role, part in cast.parts.items()}
    return _reading(cast, gridded({name: coordinates[name] for name in ("t", "x")}, [values], units, hints))


def _evenly_spaced(columns: Sequence[Column]) -> bool:
    steps = np.diff([column.values[0] for column in columns])
    return len(steps) > 2 and steps[0] > 0 and np.allclose(steps, steps[0], rtol=1e-3, atol=0)


def _coordinates_in(columns: Sequence[Column]) -> tuple[np.ndarray, str] | None:
    """The numbers and the unit in headings such as "10", "10 s", "t = 10" and "Day 3"; not "Mean1" or "t1"."""
    found = [match.groups() for column in columns if (match := _NUMBERED.fullmatch(column.heading))]
    if len(found) < len(columns) or len({prefix.strip() for prefix, _, _ in found}) > 1:
        return None
    prefix, numbers = found[0][0].strip(" _"), np.array([float(digits.replace(",", ".")) for _, digits, _ in found])
    suffixes = [re.split(r"[ _](?:rep|#)", suffix.strip(" _)]"))[0] for _, _, suffix in found]
    in_prefix = prefix if "time" in dimensions(prefix) and len(prefix) > 1 else split_heading(prefix.rstrip("= "))[1]
    counting = (np.diff(numbers) == 1).all()
    if not (prefix[-1:] in "=" or in_prefix or _bare_unit(suffixes[-1]) or (_names_axis(prefix) and not counting)):
        return None
    units = [
        suffix.lstrip("([") if meanings(suffix) else c.unit or in_prefix
        for suffix, c in zip(suffixes, columns, strict=True)
    ]
    if len(set(units)) > 1:  # 0, 30 s, 1 min
        sizes = [next(iter(meanings(unit or max(units))), None) for unit in units]
        if len({size and size.dimension for size in sizes}) > 1 or not sizes[0]:
            return None
        numbers *= [size.factor / sizes[0].factor for size in sizes if size]
    return numbers, units[0] or max(units)


def _bare_unit(suffix: str) -> bool:
    """A unit in brackets after a label's number, as in "Well 1 (mM)", is the field's and not the number's."""
    return bool(meanings(suffix)) and suffix[0] not in "(["


def _names_axis(name: str) -> bool:
    return bool({"t", "x"} & set(FIELD.ranks(name)))


def _first_column_role(header_unit: str) -> str:
    if "time" in dimensions(header_unit) or "length" in dimensions(header_unit):
        return "x" if "time" in dimensions(header_unit) else "t"
    raise Ambiguous(
        "The table does not say whether its rows are positions or times: give --layout x,t if the first column "
        "holds positions, or --layout t,x if it holds times.",
        "layout",
        ("x,t", "t,x"),
    )


def _bare(cast: Cast, columns: Sequence[Column], hints: Hints) -> Reading[Field | Scattered]:
    """A table in which no column has a role."""
    labels = list(cast.table.labels)
    if not hints.axis and len(columns) <= _LONGEST_LONG_TABLE:
        raise Unrecognised(
            "The columns have no names: say which is which, as in --column t=1 --column x=2 --column c=3, "
            "or give --axis t=FIRST:LAST --axis x=FIRST:LAST for a bare matrix.",
            "column",
            labels,
            "t",
        )
    steps = np.diff(columns[0].values)
    if "x" not in hints.axis and ((steps > 0).all() or (steps < 0).all()):
        raise Ambiguous(
            "The first column may hold coordinates: if they are positions give --column x=1, if they are times "
            "--column t=1, and if it is a part of the field give --axis t=FIRST:LAST --axis x=FIRST:LAST.",
            "column",
            labels[:1],
            "x",
        )
    numbers = {column.number for column in columns}
    inner = [column.values for column in cast.table.columns if min(numbers) <= column.number <= max(numbers)]
    return field_of_arrays([Array("matrix", np.stack(inner, 1))], hints)
