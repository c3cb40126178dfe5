"""Text files to rows of cells."""

import csv
import functools
import re
from codecs import BOM_UTF8
from collections.abc import Iterator, Sequence
from itertools import chain, pairwise
from typing import Any

import charset_normalizer
import numpy as np

from fraccore._runtime import on_all_cores
from fraccore.data import FraccoreError
from fraccore.files.limits import MAX_CELLS, MAX_COLUMNS, MAX_ROWS, require_at_most
from fraccore.files.tables.cells import LOOKED_AT, count_numbers
from fraccore.files.tables.names import familiarity
from fraccore.files.tables.table import no_table

ALIGNED = " "
SEPARATORS = ("\t", ";", "|", ALIGNED, ",")
"""In order of trust: a comma may be a decimal mark, and a space may lie inside a cell."""

_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252"]
_WORD = re.compile(r'"[^"]*"|[^ \t]+')
_PHRASE = re.compile(r"[^ \t]+(?: [^ \t]+)*")
_BROKEN_HEADING = re.compile(rb'(?<![^,;\t\n])"([^"\n]{1,80})\n([^"\n]{1,80})"(?![^,;\t\n])')
_TOP = 2**16  # characters within which headings are mended
_SAMPLE_LINES, _SAMPLE_CHARACTERS = 4, 100_000
_PATTERN_LINES = 12
_STRETCH, _SHORTEST = 2**16, 2**11  # lines that are parsed at once; a stretch with an odd line is halved
_CACHED = 2**18  # bytes that stay in the processor's cache
_ENDS = 100  # lines


class Lines(Sequence[str]):
    """The lines of a text in UTF-8. They are made only when asked for, since most of a long file is parsed in bulk."""

    def __init__(self, content: bytes) -> None:
        codes, breaks, count = np.frombuffer(content, np.uint8), [], 0
        for first in range(0, len(codes), _CACHED):
            breaks.append(np.flatnonzero(codes[first : first + _CACHED] == ord("\n")) + (first + 1))
            require_at_most(count := count + len(breaks[-1]), MAX_ROWS, "rows or more")
        self.content, self._starts = memoryview(content), np.concatenate([[0], *breaks, [len(content) + 1]])
        self.lengths = np.diff(self._starts) - 1
        require_at_most(self.lengths.max(), 50 * MAX_COLUMNS, "characters in one line")

    def __len__(self) -> int:
        return len(self.lengths)

    def __getitem__(self, index: Any) -> Any:
        lines = range(len(self))[index]
        if isinstance(lines, int):
            return str(self.stretch(lines, lines + 1), "utf-8")
        return str(self.stretch(lines.start, lines.stop), "utf-8").split("\n")[:: lines.step] if lines else []

    def __iter__(self) -> Iterator[str]:
        return chain.from_iterable(self[first : first + _SHORTEST] for first in range(0, len(self), _SHORTEST))

    def stretch(self, first: int, stop: int) -> memoryview:
        return self.content[self._starts[first] : self._starts[stop] - 1]


def lines_of(content: bytes) -> Lines:
    # Columns of digits look like garbage to the library's measure of prose, so that is switched off.
    match = charset_normalizer.from_bytes(content, cp_isolation=_ENCODINGS, threshold=1e3).best()
    if match and match.encoding != "utf_8":
        content = str(match).encode()
    if match is None or b"\0" in (content := content.rstrip(b"\0\x1a")):
        raise FraccoreError(
            "The file is neither text nor in a format that fraccore reads, or it is cut short: export it again as "
            "CSV, Excel, .npz, .mat, NetCDF, HDF5 or TIFF."
        )
    # Looking for one byte is ten times quicker than replacing nothing.
    content = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in content else content
    content = content.replace(BOM_UTF8, b"") if BOM_UTF8[:1] in content else content
    top = _BROKEN_HEADING.sub(rb'"\1 \2"', content[:_TOP])
    return Lines(content if content.startswith(top) else top + content[_TOP:])


def sample(lines: Lines) -> list[str]:
    """A few short stretches of lines from all over the file."""
    some: Sequence[str] = [line for line in lines if line] if len(lines) < _TOP else lines
    stretches = max(_SAMPLE_CHARACTERS * len(some) // (_SAMPLE_LINES * max(int(lines.lengths.sum()), 1)), 2)
    stride = max(len(some) // min(stretches, 50), _SAMPLE_LINES)
    return [line for at in range(0, len(some), stride) for line in some[at : at + _SAMPLE_LINES]]


def find_separator(lines: Sequence[str]) -> str:
    """The most trusted separator that cuts about as many lines into even rows of numbers as any does."""
    scores = {separator: _even_rows(lines, separator) for separator in SEPARATORS}
    if not (best := max(scores.values())):
        raise no_table()
    return next(separator for separator, score in scores.items() if score >= 0.8 * best)


def _even_rows(lines: Sequence[str], separator: str) -> float:
    if separator == ALIGNED:
        lines = [line for line in lines if not re.search(r"\s,|,\s|;", line)]
    rows = (split(line, separator) for line in lines)
    widths = [len(cells) for cells in rows if len(cells) > 1 and count_numbers(cells[:LOOKED_AT]) >= 2]
    return len(widths) / 2 + sum(above == below for above, below in pairwise(widths))


def split(line: str, separator: str) -> list[str]:
    if separator == ALIGNED:
        return [word.strip('"') for word in _WORD.findall(line)]
    if '"' in line and len(line) < csv.field_size_limit():
        # Line by line, so that a stray quote cannot swallow the rest of the file.
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return line.split(separator)


def require_whole(lines: Sequence[str], separator: str) -> None:
    """Refuse a file that stops inside a number, which shows if the numbers above it all end in the same pattern."""
    cells = [(split(line, separator) or [""])[-1].strip() for line in lines[-_PATTERN_LINES:]]
    *above, last = (re.sub(r"\d", "0", re.sub(r'^"?[-+]?\d*', "", cell)).replace("-", "+") for cell in cells)
    if len(cells) == _PATTERN_LINES and len(set(above)) == 1 and cells[-1] and count_numbers(cells[:1]):
        pattern = above[0].casefold()
        if pattern != last.casefold() and pattern.startswith(last.casefold()) and ("e+" in pattern or not last):
            raise FraccoreError(f"The file is cut short, in the number {cells[-1][:30]}: export or copy it again.")


def rows_of(lines: Lines, separator: str, decimal: str) -> Iterator[list[str] | np.ndarray]:
    """The cells of each line. A long stretch that holds only numbers comes as a matrix, after its first two lines."""
    require_at_most(len(split(lines[lines.lengths.argmax()], separator)), MAX_COLUMNS, "columns")
    widths = [len(split(line, separator)) for line in sample(lines)]
    require_at_most(sum(widths) * len(lines) // max(len(widths), 1), MAX_CELLS, "cells or so")
    if separator == ALIGNED:
        yield from _aligned_rows(lines)
        return
    # The ends of a file, where titles and footers stand, are left out of the long stretches.
    cuts = [0, *range(_ENDS, len(lines) - _ENDS, _STRETCH), max(len(lines) - _ENDS, 0), len(lines)]
    stretches = on_all_cores(functools.partial(_parsed, lines, separator, decimal), [*pairwise(cuts)])
    for first, stop, numbers in chain.from_iterable(stretches):
        yield from (split(line, separator) for line in lines[first : stop if numbers is None else first + 2])
        if numbers is not None:
            yield numbers[2:]


def _parsed(lines: Lines, separator: str, decimal: str, span: tuple[int, int]) -> list[tuple[int, int, Any]]:
    """The parts of a stretch, each with its numbers or None."""
    (first, stop), middle = span, sum(span) // 2
    if stop - first < _SHORTEST:
        return [(first, stop, None)]
    if (numbers := _numbers(lines, first, stop, separator, decimal)) is not None:
        return [(first, stop, numbers)]
    return [part for half in ((first, middle), (middle, stop)) for part in _parsed(lines, separator, decimal, half)]


def _numbers(lines: Lines, first: int, stop: int, separator: str, decimal: str) -> np.ndarray | None:
    """These lines as a matrix, if each has a number, and all have as many cells with a number or nothing in each."""
    import pyarrow.csv

    names = [str(number) for number in range(len(split(lines[first], separator)))]
    kinds = dict.fromkeys(names, pyarrow.float64())
    try:
        table = pyarrow.csv.read_csv(
            pyarrow.py_buffer(lines.stretch(first, stop)),
            pyarrow.csv.ReadOptions(use_threads=False, column_names=names),
            pyarrow.csv.ParseOptions(delimiter=separator),
            pyarrow.csv.ConvertOptions(column_types=kinds, null_values=[""], decimal_point=decimal[0]),
        )
    except pyarrow.ArrowInvalid:
        return None
    numbers = np.array([column.to_numpy() for column in table.columns])
    return numbers.T if len(table) == stop - first and not np.isnan(numbers).all(0).any() else None


def _aligned_rows(lines: Sequence[str]) -> Iterator[list[str]]:
    """Spaces do not show where a heading ends or a cell is empty, so a nearby full row of numbers is the ruler."""
    waiting: list[str] = []
    ruler, width = "", 0
    for line in lines:
        cells = split(line, ALIGNED)
        if not _begins_with_numbers(cells):
            waiting.append(line)
            continue
        if len(cells) >= width or any(text.strip() for text in waiting):
            ruler, width = line, len(cells)
        yield from (_headings(text, ruler, width) for text in waiting)
        waiting.clear()
        yield cells if len(cells) == width else _under(ruler, list(_WORD.finditer(line.expandtabs())))


def _begins_with_numbers(cells: Sequence[str]) -> bool:
    return bool(cells) and (count_numbers(cells[:1]) == 1 or (cells[0] not in "#%" and count_numbers(cells[1:3]) == 2))


def _headings(line: str, ruler: str, width: int) -> list[str]:
    """A line of text cut into `width` cells, if there is a way."""
    bare = re.sub(r"^\s*(#+|//|%(?= ?\w))", lambda mark: " " * len(mark[0]), line)
    for text in (bare, line):
        cuts = (_PHRASE.findall(text), split(text, ALIGNED), re.split("[,;\t]", text))
        for cells in (*cuts, _names(text), re.split(r"(?<=[)\]])\s+", text.strip())):
            if len(cells) == width:
                return cells
    if line.startswith('"'):  # R leaves its row numbers without a heading.
        return split(line, ALIGNED)
    phrases = list(_PHRASE.finditer(bare.expandtabs()))
    return _under(ruler, phrases) if 1 < len(phrases) < width else [line]


def _names(line: str) -> list[str]:
    """Words, joined where they make one known name or where a unit follows in brackets."""
    names: list[str] = []
    for word in line.split():
        if names and (word[0] in "([/" or names[-1][-1] == "/" or familiarity(f"{names[-1]} {word}") == 2):
            names[-1] += f" {word}"
        else:
            names.append(word)
    return names


def _under(ruler: str, pieces: Sequence[re.Match[str]]) -> list[str]:
    """Each piece in the column of `ruler` that it stands nearest to."""
    spans = [word.span() for word in _WORD.finditer(ruler.expandtabs())]
    cells, first = [""] * len(spans), 0
    for index, piece in enumerate(pieces):
        free = range(first, len(spans) - len(pieces) + index + 1)
        column = min(free, key=lambda at: min(abs(spans[at][0] - piece.start()), abs(spans[at][1] - piece.end())))
        cells[column], first = piece[0], column + 1
    return cells
