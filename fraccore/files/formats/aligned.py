"""Columns that are lined up with spaces."""

import re
from collections.abc import Iterator, Sequence

from fraccore.files.formats.text import ALIGNED, WORD, split
from fraccore.files.tables.cells import count_numbers
from fraccore.files.tables.names import familiarity

_PHRASE = re.compile(r"[^ \t]+(?: [^ \t]+)*")


class Ruler:
    """Spaces do not show where a heading ends or a cell is empty, so a nearby full row of numbers is the ruler."""

    def __init__(self) -> None:
        self.waiting: list[str] = []
        self.line, self.width = "", 0

    def rows(self, lines: Sequence[str]) -> Iterator[list[str]]:
        for line in lines:
            cells = split(line, ALIGNED)
            if not _begins_with_numbers(cells):
                self.waiting.append(line)
                continue
            if len(cells) >= self.width or any(text.strip() for text in self.waiting):
                self.line, self.width = line, len(cells)
            yield from (_headings(text, self.line, self.width) for text in self.waiting)
            self.waiting.clear()
            yield cells if len(cells) == self.width else _under(self.line, list(WORD.finditer(line.expandtabs())))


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
    spans = [word.span() for word in WORD.finditer(ruler.expandtabs())]
    cells, first = [""] * len(spans), 0
    for index, piece in enumerate(pieces):
        free = range(first, len(spans) - len(pieces) + index + 1)
        column = min(free, key=lambda at: min(abs(spans[at][0] - piece.start()), abs(spans[at][1] - piece.end())))
        cells[column], first = piece[0], column + 1
    return cells
