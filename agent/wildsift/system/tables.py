"""CSV as people and spreadsheets save it, and as spreadsheets can safely open it."""

import csv
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import NamedTuple, TextIO

from wildsift.core.errors import WildsiftError

MAX_TABLE_BYTES = 1_000_000_000
MAX_ROW_LENGTH = 1_000_000  # Characters.
_HEADER_WITHIN_ROWS = 50
_SEPARATORS = ",;\t|"
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


class Row(NamedTuple):
    number: int  # As a spreadsheet shows it.
    cells: dict[str, str]  # By column name in lower_snake_case; trimmed; "" where a row is short.


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    try:
        if path.stat().st_size > MAX_TABLE_BYTES:
            raise WildsiftError(f"{path} is over the limit of 1 GB. Split it.")
        with path.open(encoding="utf-8-sig") as file:
            yield file
    except OSError as error:
        raise WildsiftError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except UnicodeDecodeError as error:
        raise WildsiftError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8'.") from error


def read_table(
    path: Path, required: Sequence[str], aliases: Mapping[str, Sequence[str]] | None = None
) -> Iterator[Row]:
    """The rows under the first one that names the required columns, less empty rows.

    `aliases` gives a column's other names, best first: {"file": ["filename", "path"]}.
    """
    separator, start, columns = _find_header(path, required, aliases or {})
    lines = _lines(path, separator, strict=True)  # Or an open quote would swallow rows.
    header = next(islice(lines, start - 1, None))
    for number, cells in enumerate(lines, start + 1):
        if any(cells[len(header) :]):
            raise WildsiftError(
                f"{path} row {number} has more cells than the header."
                f" Put quotes around a cell that contains {separator!r}."
            )
        if any(cells) and cells != header:  # Joined files repeat their header.
            cells += [""] * (len(header) - len(cells))
            yield Row(number, dict(zip(columns, map(_as_typed, cells), strict=False)))


def write_csv(out: TextIO, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Open `out` with newline="". None is an empty cell. Pass negative numbers as numbers."""
    writer = csv.writer(out)
    writer.writerow(columns)
    writer.writerows(map(as_text, row) for row in rows)


def save_csv(path: Path, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("w", encoding="utf-8", newline="") as out:
            write_csv(out, columns, rows)
    except OSError as error:
        raise WildsiftError(f"Cannot write {path}: {error.strerror}. Check --out.") from error


def as_text(cell: object) -> object:
    """Mark text that a spreadsheet would run as a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell


def _as_typed(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and cell.startswith(_FORMULA_STARTS, 1) else cell


def _lines(path: Path, separator: str, strict: bool = False) -> Iterator[list[str]]:
    number, length = 1, 0

    def limited(file: TextIO) -> Iterator[str]:
        nonlocal length
        while line := file.readline(MAX_ROW_LENGTH + 1):
            if (length := length + len(line)) > MAX_ROW_LENGTH:
                raise csv.Error("it is over the limit of 1 MB")
            yield line

    with open_text(path) as file:
        rows = csv.reader(limited(file), delimiter=separator, skipinitialspace=True, strict=strict)
        try:
            for cells in rows:
                yield [cell.strip() for cell in cells]
                number, length = number + 1, 0
        except csv.Error as error:
            raise WildsiftError(f"{path} row {number}: {error}. Check its quotes.") from error


def _find_header(
    path: Path, required: Sequence[str], aliases: Mapping[str, Sequence[str]]
) -> tuple[str, int, list[str]]:
    """The separator, the header's row number and its column names."""
    absent = list(required)
    for separator in _SEPARATORS:
        lines = _lines(path, separator)
        for number, cells in enumerate(islice(lines, _HEADER_WITHIN_ROWS), 1):
            columns = _column_names(cells, aliases)
            absent = min(absent, [name for name in required if name not in columns], key=len)
            if not absent:
                if twice := [name for name in required if columns.count(name) > 1]:
                    raise WildsiftError(f"{path} has two columns named {twice[0]}. Rename one.")
                return separator, number, columns
    raise WildsiftError(
        f"{path} has no column named {absent[0]}. Its header row must name: {', '.join(required)}."
    )


def _column_names(cells: Sequence[str], aliases: Mapping[str, Sequence[str]]) -> list[str]:
    columns = [_column_name(cell) for cell in cells]
    for name, others in aliases.items():
        if found := [other for other in map(_column_name, [name, *others]) if other in columns]:
            columns[columns.index(found[0])] = name
    return columns


def _column_name(cell: str) -> str:
    return re.sub(r"[\W_]+", "_", cell.casefold()).strip("_")
