"""Lines up a table's cells in columns of plain text."""

import textwrap
import unicodedata
from itertools import zip_longest
from typing import NamedTuple

_WIDEST = 60  # characters; a longer cell is wrapped
_MAX_COLUMNS = 60
_BETWEEN = " | "


class Cell(NamedTuple):
    text: str
    columns: int
    rows: int
    is_heading: bool


def lines(rows: list[list[Cell]]) -> list[str]:
    rows = [row for row in rows if row]
    if max((sum(cell.columns for cell in row) for row in rows), default=0) > _MAX_COLUMNS:
        return [_BETWEEN.join(" ".join(cell.text.split()) for cell in row) for row in rows]
    grid = _grid(rows)
    widths = [
        min(max(_width(line) for cell in column for line in cell or [""]), _WIDEST) for column in zip_longest(*grid)
    ]
    written = []
    for at, row in enumerate(grid):
        for pieces in zip_longest(*row, fillvalue=""):
            padded = (piece + " " * (width - _width(piece)) for piece, width in zip(pieces, widths, strict=False))
            written.append(_BETWEEN.join(padded))
        if at == 0 and grid[1:] and all(cell.is_heading or not cell.text for cell in rows[0]):
            written.append("-+-".join("-" * width for width in widths))
    return written


def _grid(rows: list[list[Cell]]) -> list[list[list[str]]]:
    """Returns the lines of each cell, by row and column. A cell that spans several is in the first of them."""
    grid, taken_until = [], dict[int, int]()
    for at, cells in enumerate(rows):
        row: list[list[str]] = []
        for cell in cells:
            while taken_until.get(len(row), 0) > at and len(row) < _MAX_COLUMNS:
                row.append([""])
            taken_until |= dict.fromkeys(range(len(row), len(row) + cell.columns), at + cell.rows)
            row += [_wrapped(cell.text), *[[""]] * (cell.columns - 1)]
        grid.append(row)
    return grid


def _wrapped(text: str) -> list[str]:
    parts = (
        [line] if len(line) <= _WIDEST else textwrap.wrap(line, _WIDEST, break_long_words=False, break_on_hyphens=False)
        for line in text.split("\n")
        if line
    )
    return [line for part in parts for line in part] or [""]


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(0 if unicodedata.combining(each) else 1 + (unicodedata.east_asian_width(each) in "WF") for each in text)
