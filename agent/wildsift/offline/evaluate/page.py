"""A report as one HTML file and as plain text."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from jinja2 import Environment, PackageLoader

BANDS = "Bands are one standard deviation over the runs."


class Table(NamedTuple):
    title: str
    rows: list[list[str]]  # The first is the header.


def write_page(out: Path, facts: list[str], tables: Sequence[Table], **parts: object) -> list[str]:
    """Write report.html into the folder `out`. Gives its facts and tables as lines to print."""
    templates = Environment(loader=PackageLoader(__package__), autoescape=True)
    page = templates.get_template("report.html").render(facts=facts, tables=tables, **parts)
    (out / "report.html").write_text(page, encoding="utf-8", errors="replace")
    lines = list(facts)
    for title, rows in tables:
        first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
        lines += ["", title]
        for name, *cells in rows:
            lines.append("  ".join([name.ljust(first), *map(str.rjust, cells, widths)]).rstrip())
    return lines
