"""Files to fields."""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any

from fraccore.data import Ambiguous, Field, FraccoreError, Scattered
from fraccore.files import blocks
from fraccore.files.casting import Cast
from fraccore.files.contents import Contents, Source, open_file
from fraccore.files.field_arrays import field_of_arrays
from fraccore.files.field_tables import field_of_table
from fraccore.files.frames import frames_joined
from fraccore.files.grids import AXES, Hints
from fraccore.files.hints import Outline, Reading, Span, spans, texts
from fraccore.files.names import FIELD
from fraccore.files.table import Table


def read_field(
    source: Source,
    *,
    column: Mapping[str, str | int] | None = None,
    unit: Mapping[str, str] | None = None,
    block: str | None = None,
    axis: Mapping[str, Span] | None = None,
    layout: str | None = None,
    crop: Mapping[str, Span] | None = None,
    decimal: str | None = None,
) -> Field | Scattered:
    """The field in a file, in the file's own units. The keywords are for what the file does not say.

    Args:
        source: a path, or an `Upload`.
        column: the column or array that plays a role (t, x, y, z, c or u, source): `{"c": "AvgDens"}`.
        unit: the unit of a role, as a label: `{"x": "µm"}`.
        block: the sheet, table or condition to read, or "all" to average them.
        axis: the first and last of evenly spaced coordinates: `{"t": (0, 280)}`.
        layout: the order in which the axes are stored, such as "x,t".
        crop: the range of coordinates to keep, where None leaves an end open: `{"x": (20, None)}`.
        decimal: "point" or "comma".

    Returns `Scattered` if the points form no grid. Raises `Ambiguous`, naming the keyword that settles it,
    if the file can be read in several ways.
    """
    contents = open_file(source, decimal)
    return field_reading(contents, block, column=column, unit=unit, axis=axis, layout=layout, crop=crop).data


def field_reading(contents: Contents, block: str | None = None, **keywords: Any) -> Reading[Field | Scattered]:
    """What `read_field` returns, with the columns or arrays that it came from."""
    hints = _hints(**keywords)
    if _holds_grid(contents):
        if block is not None:
            raise FraccoreError("The file has arrays and no blocks: pick one with --column c=NAME.")
        reading, name = field_of_arrays(contents.arrays, hints, time_first=contents.format == "npz"), ""
    else:
        name, reading = _of_tables(_tables(contents, block), block, hints)
    units = {role: unit for role, unit in reading.data.units.items() if unit}
    return dataclasses.replace(reading, data=dataclasses.replace(reading.data, name=name, units=units))


def field_outline(contents: Contents, block: str | None = None, **keywords: Any) -> Outline:
    if _holds_grid(contents):
        return Outline((), tuple(array.name for array in contents.arrays))
    tables = _tables(contents, None)
    return Outline(_choices(tables), tuple((tables.get(block or "") or max(tables.values(), key=_size)).labels))


def _tables(contents: Contents, block: str | None) -> dict[str, Table]:
    tables = [frames] if (frames := frames_joined(contents.tables)) else contents.tables
    if block == blocks.ALL and (pooled := blocks.joined(tables, block)):
        return {block: pooled}
    return blocks.by_name(
        [part for table in tables for part in blocks.conditions(Cast(table, FIELD, {}, {})) or [table]]
    )


def _choices(tables: Mapping[str, Table]) -> tuple[str, ...]:
    alike = len(tables) > 1 and blocks.joined(list(tables.values()), "")
    return (*tables, blocks.ALL) if alike else tuple(tables)


def _holds_grid(contents: Contents) -> bool:
    return not contents.tables or any(array.values.squeeze().ndim > 1 for array in contents.arrays)


def _size(table: Table) -> int:
    return len(table) * len(table.labels)


def _hints(
    column: object = None, unit: object = None, axis: object = None, layout: str | None = None, crop: object = None
) -> Hints:
    order = tuple(letter for letter in str(layout or "").lower() if letter not in ", ")
    if order and (len(order) < 2 or sorted(order) != list(AXES[: len(order)])):
        raise FraccoreError(f"The layout {layout!r} is no order of the axes: write it like t,x or y,x,t.")
    axes = {FIELD.role(key): ends for key, ends in spans("axis", axis).items()}
    if any(not math.isfinite(first - last) or first == last for first, last in axes.values()):
        raise FraccoreError("An axis needs two different ends: give both, as in --axis x=0:10.")
    return Hints(
        {FIELD.role(key): label for key, label in texts("column", column).items()},
        {FIELD.role(key): name for key, name in texts("unit", unit).items()},
        axes,
        {FIELD.role(key): ends for key, ends in spans("crop", crop).items()},
        order,
    )


def _of_tables(tables: Mapping[str, Table], block: str | None, hints: Hints) -> tuple[str, Reading[Field | Scattered]]:
    if block is not None:
        name = blocks.pick_block(list(tables), str(block))
        return name, field_of_table(tables[name], hints)
    readings: dict[str, Reading[Field | Scattered]] = {}
    errors: dict[str, FraccoreError] = {}
    for name, table in tables.items():
        try:
            readings[name] = field_of_table(table, hints)
        except FraccoreError as error:
            errors[name] = error
    names = [name for name in tables if name in readings or type(errors[name]) is Ambiguous]
    if len(names) > 1:
        raise blocks.ask_block(
            f"The file has {len(names)} tables that could be a field", _choices({name: tables[name] for name in names})
        )
    name = names[0] if names else max(tables, key=lambda name: _size(tables[name]))
    if name in errors:
        raise errors[name]
    return name if len(tables) > 1 else "", readings[name]
