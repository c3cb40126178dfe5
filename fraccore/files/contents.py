"""Open a file of any format, as its first bytes tell, into tables or arrays."""

import dataclasses
import io
import os
import zipfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import PurePath

from fraccore.data import FraccoreError
from fraccore.data.errors import require_choice
from fraccore.files import arrays, text
from fraccore.files.arrays import Array
from fraccore.files.cells import Cell, decimal_mark
from fraccore.files.finder import find_tables
from fraccore.files.images import tiff_arrays
from fraccore.files.limits import MAX_BYTES, MAX_COLUMNS, require_at_most
from fraccore.files.names import familiarity, split_heading
from fraccore.files.table import Column, Table, no_table
from fraccore.files.upload import Upload
from fraccore.files.vocabulary import HEADINGS_BY_SUFFIX
from fraccore.files.workbook import sheets_of

DECIMALS = {"point": ".", "comma": ","}
_SIGNATURES = {
    (b"\x93NUMPY",): "NumPy",
    (b"MATLAB 7.3", b"\x89HDF"): "HDF5",
    (b"MATLAB 5.0",): "MATLAB",
    (b"CDF\x01", b"CDF\x02"): "NetCDF",
    (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"): "TIFF",
    (b"PK\x03\x04",): "zip",
    (b"\xd0\xcf\x11\xe0",): "Excel",
    (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05"): "pickle",
}
_ARRAY_READERS = {
    "NumPy": arrays.numpy_array,
    "npz": arrays.numpy_archive,
    "HDF5": arrays.hdf5_arrays,
    "MATLAB": arrays.matlab_arrays,
    "NetCDF": arrays.netcdf_arrays,
    "TIFF": tiff_arrays,
}
_MOST_SIDEWAYS_ROWS = 30


@dataclass(frozen=True, eq=False)
class Contents:
    """The numbers in a file, with their names and units but no roles yet."""

    format: str
    tables: tuple[Table, ...] = ()
    arrays: tuple[Array, ...] = ()


Source = str | os.PathLike[str] | Upload | Contents


def open_file(source: Source, decimal: str | None = None) -> Contents:
    """Parse a file once, so that it can be read in several ways."""
    if isinstance(source, Contents):
        return source
    if decimal is not None:
        require_choice("decimal", decimal, tuple(DECIMALS))
    upload = Upload.of(source)
    require_at_most(len(upload.content), MAX_BYTES, "bytes")
    if not upload.content or upload.content.isspace():
        raise FraccoreError("The file is empty: export it again.")
    format_ = next((name for starts, name in _SIGNATURES.items() if upload.content.startswith(starts)), "text")
    if format_ == "pickle":
        raise FraccoreError("The file is a pickle, which could run code and is never loaded: save it as CSV or .npz.")
    mark = DECIMALS.get(decimal or "")
    contents = _text(upload, mark) if format_ == "text" else _binary(upload.content, format_, mark)
    if not contents.tables and not contents.arrays:
        raise no_table()
    return contents


def _text(upload: Upload, mark: str | None) -> Contents:
    lines = text.lines_of(upload.content)
    sample = text.sample(lines)
    separator = text.find_separator(sample)
    rows = text.rows_of(lines, separator)
    text.require_whole(lines, separator)
    # Semicolons come from spreadsheets in whose languages a point groups thousands.
    mark = mark or decimal_mark((text.split(line, separator) for line in sample), ".," if separator == ";" else ",")
    tables = _tables(list(rows) if len(lines) <= _MOST_SIDEWAYS_ROWS else rows, mark)
    headings = HEADINGS_BY_SUFFIX.get(PurePath(upload.name).suffix.lower(), ())
    return Contents("text", tuple(table if table.named else _headed(table, headings) for table in tables))


def _tables(rows: Iterable[Sequence[Cell]], mark: str) -> list[Table]:
    if isinstance(rows, list) and len(rows) <= _MOST_SIDEWAYS_ROWS:
        long = [row for row in rows if sum(cell != "" for cell in row) > 3]
        names = {row[0] for row in long if isinstance(row[0], str) and familiarity(row[0]) == 2}
        if len(names) == len(long) > 1:  # Each quantity has a row, not a column.
            return find_tables(zip_longest(*long, fillvalue=""), mark)
    return find_tables(rows, mark)


def _headed(table: Table, headings: Sequence[str]) -> Table:
    named = (dataclasses.replace(column, name=name) for column, name in zip(table.columns, headings, strict=False))
    return dataclasses.replace(table, columns=(*named, *table.columns[len(headings) :]))


def _binary(content: bytes, format_: str, mark: str | None) -> Contents:
    try:
        format_ = _zipped_format(content) if format_ == "zip" else format_
        if format_ == "Excel":
            sheets = list(sheets_of(content))
        else:
            found = [array for array in _ARRAY_READERS[format_](content) if array.values.size > 1]
    except (FraccoreError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # Each library fails on damage in its own ways, a panic in Rust among them.
        raise FraccoreError(f"The {format_} file is damaged, cut short or locked: save or copy it again.") from error
    if format_ == "Excel":
        return Contents(format_, tuple(table for name, rows in sheets for table in _sheet_tables(name, rows, mark)))
    return Contents(format_, _array_tables(found), tuple(found))


def _zipped_format(content: bytes) -> str:
    names = zipfile.ZipFile(io.BytesIO(content)).namelist()
    if "xl/workbook.xml" in names:
        return "Excel"
    if any(name.endswith(".npy") for name in names):
        return "npz"
    raise FraccoreError("The file is an archive, but neither .xlsx nor .npz: unpack it, or save it as one of those.")


def _sheet_tables(name: str, rows: list[list[Cell]], mark: str | None) -> list[Table]:
    tables = _tables(rows, mark or decimal_mark(rows[:: len(rows) // 200 + 1]))
    titles = [f"{name}: {table.title}" if len(tables) > 1 and table.title else name for table in tables]
    return [dataclasses.replace(table, title=title) for table, title in zip(tables, titles, strict=True)]


def _array_tables(found: Sequence[Array]) -> tuple[Table, ...]:
    """Vectors of one length as the columns of a table, and each narrow matrix as a table without headings."""
    vectors: dict[tuple[str, int], list[Column]] = {}
    tables = []
    for array in found:
        values = array.values.squeeze()
        if values.dtype.kind == "c":
            continue
        if values.ndim == 1:
            name, unit = split_heading(array.leaf)
            columns = vectors.setdefault((array.name.removesuffix(array.leaf)[:-1], len(values)), [])
            columns.append(Column(len(columns) + 1, name, array.unit or unit, values.astype(float), array.name))
        elif values.ndim == 2 and values.shape[1] <= min(len(values), MAX_COLUMNS // 1000):
            unnamed = (Column(number, "", "", column) for number, column in enumerate(values.T.astype(float), 1))
            tables.append(Table(tuple(unnamed), array.name))
    return (*(Table(tuple(columns), path) for (path, _), columns in vectors.items() if len(columns) > 1), *tables)
