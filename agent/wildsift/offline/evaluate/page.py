"""Reports as plain text and as one HTML file."""

from collections.abc import Iterable, Iterator
from html import escape
from pathlib import Path
from typing import NamedTuple

_STYLE = """
:root { color-scheme: light dark }
body { font: 15px/1.45 system-ui, sans-serif; margin: 2em auto; max-width: 1200px; padding: 0 1em }
section { display: grid; gap: 2em }
section { grid-template-columns: repeat(auto-fit, minmax(min(340px, 100%), 1fr)) }
.chart { max-width: 720px }
.table { overflow-x: auto }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; margin-bottom: 1.5em }
caption { font-weight: 600; padding: 0.5em 0; text-align: left }
td, th { border-top: 1px solid #8886; padding: 0.2em 0.6em; text-align: right }
td { white-space: nowrap }
td:first-child, th:first-child { text-align: left }
.frames { gap: 1em; grid-template-columns: repeat(auto-fill, minmax(260px, 1fr)) }
figure { font-size: 13px; margin: 0; overflow-wrap: anywhere }
img { width: 100% }
"""


class Table(NamedTuple):
    title: str
    rows: list[list[str]]  # The first is the header.

    def as_text(self) -> Iterator[str]:
        first, *widths = (max(map(len, column)) for column in zip(*self.rows, strict=True))
        yield from ("", self.title)
        for name, *cells in self.rows:
            yield "  ".join([name.ljust(first), *map(str.rjust, cells, widths)]).rstrip()

    def as_html(self) -> Iterator[str]:
        yield f'<div class="table"><table><caption>{escape(self.title)}</caption>'
        for number, row in enumerate(self.rows):
            tag = "td" if number else "th"
            yield f"<tr>{''.join(f'<{tag}>{escape(cell)}</{tag}>' for cell in row)}</tr>"
        yield "</table></div>"


def write_page(path: Path, title: str, facts: Iterable[str], body: Iterable[str]) -> None:
    """`title` and `facts` are text; `body` is HTML."""
    parts = [
        f'<!doctype html><html lang="en"><meta charset="utf-8"><title>{escape(title)}</title>',
        f'<meta name="viewport" content="width=device-width"><style>{_STYLE}</style>',
        f"<h1>{escape(title)}</h1>",
        *(f"<p>{escape(fact)}</p>" for fact in facts),
        *body,
        "</html>",
    ]
    path.write_text("\n".join(parts), encoding="utf-8", errors="replace")
