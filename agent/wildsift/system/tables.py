"""Tables as people and spreadsheets save them, and CSV as spreadsheets can safely open it."""

import csv
import re
import string
import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from datetime import datetime, time
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from wildsift.core.errors import WildsiftError

MAX_TABLE_BYTES = 1_000_000_000
MAX_ROW_LENGTH = 1_000_000  # Characters.
_HEADER_WITHIN_ROWS = 50
MAX_WORKBOOK_TEXT_BYTES = 50_000_000  # Its distinct texts are all in memory at once.
# Excel's three. Among all encodings, a few accented letters are too little to tell by.
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "cp1252"]
_SEPARATORS = ",;\t|"
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
# What people, R, Excel, pandas and databases put in a cell that has no value, less any marks.
_NOT_GIVEN = frozenset({"", "na", "n/a", "n.a", "n a", "nan", "null", "none"})
_MARKS = string.punctuation + " \N{EN DASH}\N{EM DASH}"

Lines = Callable[..., Iterator[list[str]]]  # A sheet, or a text split at one of the separators.


class Row(NamedTuple):
    number: int  # As a spreadsheet shows it.
    cells: dict[str, str]  # By column name in lower_snake_case; trimmed; "" where a row is short.


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    try:
        if path.stat().st_size > MAX_TABLE_BYTES:
            raise WildsiftError(f"{path} is over the limit of 1 GB. Split it.")
        with path.open(encoding=_encoding(path)) as file:
            yield file
    except OSError as error:
        raise WildsiftError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except UnicodeError as error:
        raise WildsiftError(f"{path} is not plain text. Save it as 'CSV UTF-8'.") from error


def first_rows(path: Path) -> str:
    """Enough of a table to tell its kind by."""
    if _is_workbook(path):
        rows = (islice(sheet(), _HEADER_WITHIN_ROWS) for sheet in _sheets(path).values())
        return "".join("\t".join(cells) + "\n" for sheet in rows for cells in sheet)
    with open_text(path) as file:
        return file.read(10_000)


def read_table(
    path: Path, required: Sequence[str], aliases: Mapping[str, Sequence[str]] | None = None
) -> Iterator[Row]:
    """The rows under the first one that names the required columns, less empty rows.

    `aliases` gives a column's other names, best first: {"file": ["filename", "path"]}. Where one
    of several columns will do, they are required as "label|species". A column named in either
    must not come twice.
    """
    read, start, columns = _find_header(path, required, aliases or {})
    lines = read(strict=True)  # Or an open quote would swallow rows.
    header = next(islice(lines, start - 1, None))
    for number, cells in enumerate(lines, start + 1):
        if any(cells[len(header) :]):
            raise WildsiftError(
                f"{path} row {number} has more cells than the header."
                " Put quotes around a cell that contains the separator, or name its column."
            )
        if any(cells) and cells[: len(header)] != header:  # Joined files repeat their header.
            cells += [""] * (len(header) - len(cells))
            yield Row(number, dict(zip(columns, map(_as_typed, cells), strict=False)))


def given(cell: str) -> str:
    """The cell, or "" if it only says that it has no value. Not for cameras, which may be "NA"."""
    return "" if cell.strip(_MARKS).lower() in _NOT_GIVEN else cell


def blank_not_given(cells: dict[str, str], *columns: str) -> None:
    for column in columns:
        if cell := cells.get(column):
            cells[column] = given(cell)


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


def _encoding(path: Path) -> str:
    with path.open("rb") as file:
        blocks = iter(lambda: file.read(2**16) + file.readline(MAX_ROW_LENGTH), b"")
        if not (sample := next((block for block in blocks if not block.isascii()), None)):
            return "utf-8"
    import chardet  # It takes memory, and most tables have no need of it.

    found = chardet.detect(sample, max_bytes=len(sample), include_encodings=_ENCODINGS)
    return found["encoding"] or "utf-8"


def _is_workbook(path: Path) -> bool:
    if path.suffix.lower() in (".xls", ".ods", ".numbers"):
        raise WildsiftError(f"{path} is a kind of workbook that is not read. Save it as .xlsx.")
    return path.suffix.lower() in (".xlsx", ".xlsm")


def _sheets(path: Path) -> dict[str, Lines]:
    def rows(name: str, strict: bool = False) -> Iterator[list[str]]:
        with _open_workbook(path) as workbook:
            workbook[name].reset_dimensions()  # Some programs state them wrongly.
            for cells in workbook[name].iter_rows(values_only=True):
                yield [_cell_text(cell) for cell in cells]

    with _open_workbook(path) as workbook:
        return {sheet.title: partial(rows, sheet.title) for sheet in workbook.worksheets}


@contextmanager
def _open_workbook(path: Path) -> Iterator[Any]:
    import openpyxl

    warnings.filterwarnings("ignore", module="openpyxl")  # About styles, which are not read.
    try:
        with zipfile.ZipFile(path) as archive:
            sizes = {part.filename: part.file_size for part in archive.infolist()}
        texts = sum(
            size
            for name, size in sizes.items()
            if "/worksheets/" not in name and name.endswith(".xml")
        )
        if texts > MAX_WORKBOOK_TEXT_BYTES or sum(sizes.values()) > MAX_TABLE_BYTES:
            raise ValueError("it is over the limit of 50 MB of text or 1 GB unpacked")
        with closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as workbook:
            yield workbook
    except OSError as error:
        raise WildsiftError(
            f"Cannot read {path}: {error.strerror or error}. Check the path."
        ) from error
    except Exception as error:  # openpyxl raises errors of many kinds on bad content.
        raise WildsiftError(f"Cannot read {path}: {error}. Save it as 'CSV UTF-8'.") from error


def _cell_text(cell: object) -> str:
    if isinstance(cell, datetime) and cell.time() == time():
        cell = cell.date()
    return "" if cell is None else str(cell).strip()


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
) -> tuple[Lines, int, list[str]]:
    """How to read the table, the header's row number and its column names."""
    is_workbook, absent, found = _is_workbook(path), list(required), {}
    ways = _sheets(path) if is_workbook else {s: partial(_lines, path, s) for s in _SEPARATORS}
    for way, read in ways.items():
        for number, cells in enumerate(islice(read(), _HEADER_WITHIN_ROWS), 1):
            columns = _column_names(cells, aliases)
            lacking = [names for names in required if set(names.split("|")).isdisjoint(columns)]
            if not lacking:
                known = [*"|".join(required).split("|"), *aliases]
                if twice := [name for name in known if columns.count(name) > 1]:
                    raise WildsiftError(f"{path} has two columns named {twice[0]}. Rename one.")
                found[way] = read, number, columns
                break
            absent = min(absent, lacking, key=len)
        if found and not is_workbook:
            break
    if len(found) > 1:
        raise WildsiftError(f"{path} has such a table in each of {', '.join(found)}. Join them.")
    if not found:
        wanted = ", ".join(names.split("|")[0] for names in required)
        raise WildsiftError(
            f"{path} has no column named {absent[0].split('|')[0]}."
            f" Its header row must name: {wanted}."
        )
    return found.popitem()[1]


def _column_names(cells: Sequence[str], aliases: Mapping[str, Sequence[str]]) -> list[str]:
    columns = [_column_name(cell) for cell in cells]
    for name, others in aliases.items():
        if found := [other for other in map(_column_name, [name, *others]) if other in columns]:
            columns = [name if column == found[0] else column for column in columns]
    return columns


def _column_name(cell: str) -> str:
    return re.sub(r"[\W_]+", "_", cell.casefold()).strip("_")
