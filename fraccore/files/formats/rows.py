"""Lines to rows of cells, in bulk where a long file allows it."""

import contextlib
import functools
import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import Any

import numpy as np

from fraccore._runtime import on_all_cores
from fraccore.files.formats.aligned import Ruler
from fraccore.files.formats.text import ALIGNED, Lines, sample, split
from fraccore.files.limits import MAX_CELLS, MAX_COLUMNS, require_at_most
from fraccore.files.tables.cells import Cell, Stretch, parse_row

_STRETCH, _SHORTEST = 2**16, 2**11  # lines that are parsed at once; a stretch with an odd line is halved
_ENDS = 100  # lines
_LABELS = 1000  # different texts in a stretch, beyond which reading each of them is most of the work anyway


@dataclass(frozen=True)
class TextRows:
    """The cells of each line. A long run of like rows comes as one stretch, after its first two lines."""

    lines: Lines
    separator: str
    decimal: str

    def __iter__(self) -> Iterator[list[str] | Stretch]:
        return _in_bulk(self.lines, self.separator, self.decimal)

    def single_rows(self) -> Iterable[list[str]]:
        return _cutter(self.separator)(self.lines)


def rows_of(lines: Lines, separator: str, decimal: str) -> TextRows:
    require_at_most(len(split(lines[lines.lengths.argmax()], separator)), MAX_COLUMNS, "columns")
    widths = [len(split(line, separator)) for line in sample(lines)]
    require_at_most(sum(widths) * len(lines) // max(len(widths), 1), MAX_CELLS, "cells or so")
    return TextRows(lines, separator, decimal)


def _cutter(separator: str) -> Callable[[Sequence[str]], Iterable[list[str]]]:
    return Ruler().rows if separator == ALIGNED else lambda some: (split(line, separator) for line in some)


def _in_bulk(lines: Lines, separator: str, decimal: str) -> Iterator[list[str] | Stretch]:
    # The ends of a file, where titles and footers stand, are left out of the long stretches.
    cuts = [0, *range(_ENDS, len(lines) - _ENDS, _STRETCH), max(len(lines) - _ENDS, 0), len(lines)]
    each: Any = on_all_cores if len(lines) > _STRETCH else map  # One stretch is not worth starting threads for.
    parts = each(functools.partial(_parsed, lines, separator, decimal), [*pairwise(cuts)])
    cut = _cutter(separator)
    for first, stop, stretch in chain.from_iterable(parts):
        if stretch:
            yield from (opening := [*cut(lines[first : (first := first + 2)])])
            if opening and len(opening[-1]) == stretch.numbers.shape[1]:  # or else a ruler has found empty cells
                yield stretch
                continue
        yield from cut(lines[first:stop])


def _parsed(lines: Lines, separator: str, decimal: str, span: tuple[int, int]) -> list[tuple[int, int, Stretch | None]]:
    """The parts of a span of lines, each with the stretch of all but its first two, if they make one."""
    (first, stop), middle = span, sum(span) // 2
    if stop - first < _SHORTEST:
        return [(first, stop, None)]
    text, like = lines.stretch(first, stop), parse_row(split(lines[first], separator), decimal)
    with contextlib.suppress(ValueError):  # as pyarrow's errors are
        numbers, texts = _aligned(text, decimal) if separator == ALIGNED else _delimited(text, like, separator, decimal)
        # A row that begins with text may be a heading, and one with no number is a gap.
        if len(numbers) == stop - first and 0 not in texts and not np.isnan(numbers).all(1).any():
            return [(first, stop, Stretch(numbers[2:], {at: column[2:] for at, column in texts.items()}))]
    return [part for half in ((first, middle), (middle, stop)) for part in _parsed(lines, separator, decimal, half)]


def _delimited(text: memoryview, like: Sequence[Cell], separator: str, decimal: str) -> Stretch:
    """Each column has numbers and empty cells, or a few labels, as in the row that they are `like`."""
    import pyarrow.csv

    label = pyarrow.dictionary(pyarrow.int32(), pyarrow.string())
    kinds = {str(at): label if cell and isinstance(cell, str) else pyarrow.float64() for at, cell in enumerate(like)}
    table = pyarrow.csv.read_csv(
        pyarrow.py_buffer(text),
        pyarrow.csv.ReadOptions(use_threads=False, column_names=[*kinds]),
        pyarrow.csv.ParseOptions(delimiter=separator),
        pyarrow.csv.ConvertOptions(column_types=kinds, null_values=[""], decimal_point=decimal[0]),
    )
    numbers, texts = np.empty((len(like), len(table))), {}
    for at, column in enumerate(table.columns):
        if column.type == label:
            column = column.combine_chunks()
            labels = parse_row(column.dictionary.to_pylist()[:_LABELS], decimal)
            if len(labels) == _LABELS or not all(isinstance(one, str) for one in labels):
                raise ValueError("The column holds more than a few labels.")
            numbers[at], texts[at] = np.nan, np.array(labels, object)[column.indices.to_numpy()].tolist()
        else:
            numbers[at] = column.to_numpy()
    return Stretch(numbers.T, texts)


def _aligned(text: memoryview, decimal: str) -> Stretch:
    if decimal == ",":
        raise ValueError("A point would group thousands.")
    return Stretch(np.loadtxt(io.BytesIO(text), comments=None, ndmin=2), {})
