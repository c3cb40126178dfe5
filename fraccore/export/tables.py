"""Results as tables."""

import csv
import io
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from fraccore.data import Curve, Result

Row = dict[str, Any]


def parameter_rows(result: Result) -> list[Row]:
    return [
        {"parameter": name, "value": one.value, "low": one.low, "high": one.high, "unit": one.unit, "note": one.note}
        for name, one in result.parameters.items()
    ]


def readable_parameters(result: Result, truth: Mapping[str, float] | None = None) -> list[Row]:
    """The parameters as text, with digits that match their intervals, and any true values beside them."""
    rows = []
    for name, estimate in result.parameters.items():
        value, low, high = estimate.digits()
        interval = "" if estimate.low == estimate.high else f"{low} to {high}".replace("unbounded to unbounded", "any")
        true = f"{truth[name]:.6g}" if truth and name in truth else ""
        cells = name, value, interval, true, estimate.unit, estimate.note
        rows.append(
            dict(zip(("Parameter", "Value", "95 % interval", "True value", "Unit", "Note"), cells, strict=True))
        )
    return [{title: cell for title, cell in row.items() if any(other[title] for other in rows)} for row in rows]


def curve_rows(curves: Mapping[str, Curve]) -> list[Row]:
    return [
        {"curve": name, "x": x, "value": value, "low": low, "high": high, "x_unit": curve.x_unit, "unit": curve.unit}
        for name, curve in curves.items()
        for x, value, low, high in zip(curve.x, curve.value, curve.low, curve.high, strict=True)
    ]


def compare(results: Sequence[Result], readable: bool = False) -> list[Row]:
    """One row for each fit, ready for `pandas.DataFrame`. Each estimate is four columns, or one of text."""
    rows = []
    for number, result in enumerate(results, 1):
        details = result.details()
        row: dict[str, Any] = {"file": result.file or f"fit {number}", "method": result.method}
        row |= {name: details[name] for name in ("model", "equation", "anomalous") if name in details}
        row["adequate"] = bool(result.adequate)
        for name, one in result.parameters.items():
            columns = {name: one.value, f"{name}_low": one.low, f"{name}_high": one.high, f"{name}_unit": one.unit}
            row |= {name: str(one)} if readable else columns
        rows.append(row)
    titles = dict.fromkeys(title for row in rows for title in row)
    return [{title: row.get(title, "" if readable else None) for title in titles} for row in rows]


def to_csv(rows: Sequence[Row]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        map(_cells, [rows[0], *(row.values() for row in rows)] if rows else [])
    )
    return text.getvalue()


def to_text(rows: Sequence[Row]) -> str:
    """Aligned columns, for a terminal."""
    lines = [list(rows[0]), *([str(cell) for cell in row.values()] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


def _cells(values: Iterable[Any]) -> list[Any]:
    def cell(value: Any) -> Any:
        if isinstance(value, str):  # A spreadsheet would run text that begins like a formula.
            return f"'{value}" if value.lstrip().startswith(tuple("=+-@")) or value.startswith(tuple("\t\r")) else value
        return "" if isinstance(value, float) and not math.isfinite(value) else value

    return [cell(value) for value in values]
