"""A season as a page: within the dashboard, or as one HTML file beside its tables."""

import os
import tempfile
from collections.abc import Sequence
from datetime import date
from importlib.resources import files
from pathlib import Path

from wildsift import __version__
from wildsift.core import words
from wildsift.core.errors import WildsiftError
from wildsift.core.sightings import UNNAMED
from wildsift.results import charts
from wildsift.results.caveats import caveats
from wildsift.results.pages import templates_of
from wildsift.results.season import Occasions, Season
from wildsift.results.tables import TABLES
from wildsift.system.tables import write_csv

REPORT = "report.html"
STYLE = (files("wildsift.results") / "templates/season.css").read_text(encoding="utf-8")

_templates = templates_of("wildsift.results")
_templates.filters |= {
    "number": "{:,.0f}".format,
    "decimal": lambda value: f"{value:,.{2 if 0 < value < 1 else 1}f}",
    "percent": words.percent,
    "plural": words.plural,
    "day": words.day,
}


def render_season(
    season: Season,
    occasions: Occasions,
    species: Sequence[str],
    matrices: Sequence[str],
    link: charts.Link = lambda **_: None,
    notes: Sequence[str] = (),
) -> str:
    """The page's sections. `species` get plots and a column, and `matrices` a detection matrix."""
    return _templates.get_template("season.html").render(
        season=season,
        occasions=occasions,
        plotted=charts.plotted_occasions(season),
        shown=species,
        matrices=[name for name in matrices if name != UNNAMED],
        common=season.common_names,
        link=link,
        notes=[*caveats(season), *notes],
        charts=charts,
        unnamed=UNNAMED,
        first=season.days and date.fromordinal(season.days[0]),
        last=season.days and date.fromordinal(season.days[-1]),
    )


def render_report(season: Season, occasions: Occasions, notes: Sequence[str] = ()) -> str:
    """One file that needs no other and no network. The tables hold what would make it too long."""
    species = list(season.events)
    cells = max(len(season.cameras) * len(occasions.starts), 1)
    shown, matrices = species[:100], species[: min(max(20_000 // cells, 1), 30)]
    return _templates.get_template("report.html").render(
        sections=render_season(season, occasions, shown, matrices, notes=notes),
        style=STYLE,
        today=date.today(),
        version=__version__,
        tables=TABLES,
    )


def write_report(
    season: Season,
    occasions: Occasions,
    notes: Sequence[str],
    out: Path,
) -> None:
    """An older report in the folder is replaced only once all of the new one is written."""
    try:
        out.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".wildsift-report-", dir=out) as scratch:
            page = render_report(season, occasions, notes)
            Path(scratch, REPORT).write_text(page, encoding="utf-8")
            for name, table in TABLES.items():
                rows = table(season, occasions)
                with Path(scratch, name).open("w", encoding="utf-8", newline="") as file:
                    write_csv(file, [*map(str, next(rows))], rows)
            for name in (*TABLES, REPORT):
                os.replace(Path(scratch, name), out / name)
    except OSError as error:
        raise WildsiftError(f"Cannot write to {out}: {error.strerror}. Check --out.") from error
