"""Excel workbooks to rows of cells."""

import datetime
import io
import re
import zipfile
from collections.abc import Iterator
from typing import Any

from fraccore.files.cells import Cell
from fraccore.files.limits import MAX_BYTES, MAX_CELLS, require_at_most


def sheets_of(content: bytes) -> Iterator[tuple[str, list[list[Cell]]]]:
    """The name and the rows of each sheet of an xlsx or xls file."""
    from python_calamine import CalamineWorkbook, SheetTypeEnum

    if content.startswith(b"PK"):
        _require_small(zipfile.ZipFile(io.BytesIO(content)))
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
    for sheet in workbook.sheets_metadata:
        if sheet.typ == SheetTypeEnum.WorkSheet:
            rows: list[list[Any]] = workbook.get_sheet_by_name(sheet.name, load_merged_cells=False).to_python(
                skip_empty_area=False
            )
            for row in rows:
                row[:] = map(_cell, row)
            yield sheet.name, rows


def _cell(value: object) -> Cell:
    if isinstance(value, datetime.timedelta):
        minutes, seconds = divmod(value.total_seconds(), 60)
        return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:09.6f}"
    return float(value) if isinstance(value, int | float) and not isinstance(value, bool) else str(value)


def _require_small(archive: zipfile.ZipFile) -> None:
    require_at_most(sum(member.file_size for member in archive.infolist()), MAX_BYTES, "bytes once unpacked")
    # A sheet is read as a full rectangle, so one stray cell far from the rest costs as much as filling it.
    cells = 0
    for name in archive.namelist():
        if "worksheets/" in name:
            sheet = archive.read(name)
            columns = set(re.findall(rb"""r=["']([A-Z]{1,3})\d""", sheet))
            rows = max((int(found[1]) for found in re.finditer(rb"""r=["'][A-Z]+(\d{1,9})""", sheet)), default=0)
            cells += rows * max(map(_column_number, columns), default=0)
    require_at_most(cells, MAX_CELLS, "cells, counting the empty ones between them")


def _column_number(letters: bytes) -> int:
    return sum(26**place * (letter - ord("A") + 1) for place, letter in enumerate(reversed(letters)))
