"""Files to mechanical tests: which blocks a file has, and which of them to read."""

import dataclasses
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from fraccore.data import Ambiguous, FraccoreError, Measurement
from fraccore.data.errors import require_choice
from fraccore.data.measurement import ROLES
from fraccore.files import blocks
from fraccore.files.blocks import ALL
from fraccore.files.contents import Contents, Source, open_file
from fraccore.files.hints import Outline, Reading, texts
from fraccore.files.layouts import find_layout
from fraccore.files.limits import MAX_BLOCKS, require_at_most
from fraccore.files.mechanics import Hints, read_block, temperatures_of
from fraccore.files.misleading import REASONS
from fraccore.files.names import MECHANICAL, familiarity
from fraccore.files.specimen import Specimen
from fraccore.files.table import Table, Unrecognised, temperature_in

Attempt = Reading[Measurement] | FraccoreError


def read_measurement(
    source: Source,
    *,
    test: str | None = None,
    column: Mapping[str, str | int] | None = None,
    unit: Mapping[str, str] | None = None,
    block: str | None = None,
    specimen: Mapping[str, str] | None = None,
    step: str | float | None = None,
    deformation: str | None = None,
    keep: Collection[str] = (),
    decimal: str | None = None,
) -> Measurement:
    """The mechanical test in a file, in SI units. The keywords are for what the file does not say.

    Args:
        source: a path, or an `Upload`.
        test: "relaxation", "creep", "oscillation" or "history".
        column: the column, by name or by number from 1, that plays a role: `{"stress": 6}`.
        unit: the unit of a role: `{"frequency": "Hz"}`.
        block: the sheet, step or isotherm to read, or "all" to join them.
        specimen: its "length", and its "area", "diameter" or "width" and "thickness": `{"length": "20 mm"}`.
        step: the strain or the stress that was held, if no column has it: `"2 %"`.
        deformation: "shear" or "tension".
        keep: the misleading rows to put back: "ramp", "ringing", "recovery", "inertia" or "all".
        decimal: "point" or "comma".

    Raises `Ambiguous`, naming the keyword that settles it, if the file can be read in several ways.
    """
    hints = _hints(test, column, unit, specimen, step, deformation, keep)
    return _read(open_file(source, decimal), block, hints).data


def read_measurements(source: Source, *, decimal: str | None = None, **keywords: Any) -> tuple[Measurement, ...]:
    """Every block of a file that can be fitted. The keywords are those of `read_measurement`."""
    if keywords.get("block") is not None:
        return (read_measurement(source, decimal=decimal, **keywords),)
    keywords.pop("block", None)
    hints = _hints(**keywords)
    tables = _blocks(open_file(source, decimal), hints)
    return tuple(_unless_failed(attempt).data for attempt in _fittable(tables, hints).values())


def measurement_reading(contents: Contents, block: str | None = None, **keywords: Any) -> Reading[Measurement]:
    """What `read_measurement` returns, with the columns that it came from."""
    return _read(contents, block, _hints(**keywords))


def measurement_outline(contents: Contents, block: str | None = None, **keywords: Any) -> Outline:
    try:
        hints = _hints(**keywords)
        tables = _blocks(contents, hints)
    except FraccoreError:
        return Outline((), ())
    names = list(tables)
    table = tables.get(block or "") or max(tables.values(), key=lambda table: _promise(table, hints))
    return Outline((*names, ALL) if _pooled(tables, hints) else tuple(names), tuple(table.labels))


def _hints(
    test: str | None = None,
    column: object = None,
    unit: object = None,
    specimen: object = None,
    step: object = None,
    deformation: str | None = None,
    keep: Collection[str] = (),
) -> Hints:
    if test is not None:
        require_choice("test", test, tuple(ROLES))
    kept = [keep] if isinstance(keep, str) else list(keep or ())
    for reason in kept:
        require_choice("kind of row to keep", reason, (*REASONS, ALL))
    return Hints(
        test,
        {MECHANICAL.role(key): label for key, label in texts("column", column).items()},
        {MECHANICAL.role(key): name for key, name in texts("unit", unit).items()},
        Specimen.of(texts("specimen", specimen)),
        "" if step is None else str(step),
        deformation,
        frozenset(REASONS if ALL in kept else kept),
    )


def _read(contents: Contents, block: str | None, hints: Hints) -> Reading[Measurement]:
    tables = _blocks(contents, hints)
    if block is not None:
        if str(block) == ALL and ALL not in tables and (pooled := _pooled(tables, hints)):
            return _read_pooled(pooled, hints)
        name = blocks.pick_block(list(tables), str(block))
        return read_block(tables[name], name, hints)
    (name, attempt), *others = (fittable := _fittable(tables, hints)).items()
    if others:
        names = [*fittable, ALL] if _pooled(tables, hints) else list(fittable)
        raise blocks.ask_block(f"The file has {len(fittable)} blocks that can be fitted", names)
    reading = _unless_failed(attempt)
    if sum(len(table) > blocks.FEWEST_ROWS for table in tables.values()) <= 1:
        return reading
    notes = (*reading.data.notes, f"Of the file's blocks, only {name!r} holds a test that can be fitted.")
    return dataclasses.replace(reading, data=dataclasses.replace(reading.data, notes=notes))


def _blocks(contents: Contents, hints: Hints) -> dict[str, Table]:
    if not contents.tables:
        raise FraccoreError("The file holds arrays but no table: if it is a field, use diffusion or discover.")
    several = sum(_has_layout(table, hints) for table in contents.tables) > 1
    found: list[Table] = []
    for table in contents.tables:
        found += _parts(table, hints, table.title if several else "")
        require_at_most(len(found), MAX_BLOCKS, "blocks or more")
    return blocks.by_name(found)


def _parts(table: Table, hints: Hints, prefix: str) -> list[Table]:
    """The tests in a table. Each part may split again, as specimens do into isotherms."""
    try:
        cast = hints.cast(table)
        roles = find_layout(cast, hints.test)
    except FraccoreError:
        return [table]
    taken = [columns[0] for columns in roles.values()]
    parts = blocks.side_by_side(cast, roles) or blocks.stacked(cast, taken[0], temperatures_of(cast, taken))
    titled = (dataclasses.replace(part, title=f"{prefix}: {part.title}" if prefix else part.title) for part in parts)
    return [piece for part in titled for piece in _parts(part, hints, part.title)] or [table]


def _has_layout(table: Table, hints: Hints) -> bool:
    try:
        return bool(find_layout(hints.cast(table), hints.test))
    except FraccoreError:
        return False


def _fittable(tables: Mapping[str, Table], hints: Hints) -> dict[str, Attempt]:
    """The blocks that can be fitted, perhaps once a question is answered. If none can, the best one says why."""
    attempts: dict[str, Attempt] = {}
    for name, table in tables.items():
        try:
            attempts[name] = read_block(table, name if table.title else "", hints)
        except FraccoreError as error:
            attempts[name] = error
    fittable = {name: attempt for name, attempt in attempts.items() if type(attempt) in (Reading, Ambiguous)}
    if not fittable:
        best = max(tables, key=lambda name: (_promise(tables[name], hints), isinstance(attempts[name], Unrecognised)))
        _unless_failed(attempts[best])
    return {name: attempt for name, attempt in fittable.items() if not _flows(tables[name], attempt)} or fittable


def _flows(table: Table, attempt: Attempt) -> bool:
    """Whether this is a flow test, whose stress and strain go far beyond what a linear model covers."""
    history = isinstance(attempt, Reading) and attempt.data.test == "history"
    return history and any("viscosity" in MECHANICAL.ranks(column.name) for column in table.columns)


def _promise(table: Table, hints: Hints) -> tuple[bool, bool, int]:
    return _has_layout(table, hints), sum(familiarity(column.name) for column in table.columns) > 2, len(table)


def _unless_failed(attempt: Attempt) -> Reading[Measurement]:
    if isinstance(attempt, FraccoreError):
        raise attempt
    return attempt


def _pooled(tables: Mapping[str, Table], hints: Hints) -> Table | None:
    """Replicates or successive intervals as one table."""
    parts = [table for table in tables.values() if _has_layout(table, hints)]
    isotherms = len({temperature_in(name) for name in tables} - {None}) > 1
    if len(parts) < 2 or isotherms or not (table := blocks.joined(parts, ALL)):
        return None
    # A clock that runs on through the intervals is better than one that restarts in each.
    clocks = hints.cast(table).suited("time")
    restarting = [clock for clock in clocks if (np.diff(clock.values) < 0).any()]
    columns = [column for column in table.columns if column not in restarting or len(restarting) == len(clocks)]
    return dataclasses.replace(table, columns=tuple(columns))


def _read_pooled(table: Table, hints: Hints) -> Reading[Measurement]:
    reading = read_block(table, ALL, hints)
    if reading.data.test == "history" and (np.diff(table.column(reading.parts["time"].label, "time").values) < 0).any():
        raise FraccoreError("Time starts again in each block, so they make no one history: export the running time.")
    return reading
