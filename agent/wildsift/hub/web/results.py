"""The Results page, and its report and tables as downloads."""

import io
from datetime import date
from typing import Annotated
from urllib.parse import urlencode

from fastapi import APIRouter, HTTPException, Query, Response
from markupsafe import Markup
from pydantic import Field

from wildsift.core.events import GAP_MINUTES
from wildsift.hub.fleet.status import missing_note
from wildsift.hub.web.context import Context, RequestContext
from wildsift.hub.web.filters import Filter
from wildsift.results.report import REPORT, STYLE, render_report, render_season
from wildsift.results.season import OCCASION_DAYS, Occasions, Season
from wildsift.results.tables import TABLES
from wildsift.system.tables import write_csv

router = APIRouter()

_MOST_SPECIES = 20
_MOST_CELLS = 2000


class Scope(Filter):
    """Which records are counted, and how. It travels in the address of every results page."""

    station: str = ""
    gap: Annotated[float, Field(ge=0, le=100_000)] = GAP_MINUTES

    def season(self, ctx: RequestContext) -> Season:
        ctx.hub.results.refresh()  # So that an answer shows at once.
        return ctx.hub.results.season(self.gap, self.station or None)


class View(Scope):
    occasion_days: Annotated[int, Field(ge=1, le=3660)] = OCCASION_DAYS
    species: str = ""


Viewing = Annotated[View, Query()]


@router.get("/results")
def results_page(ctx: Context, view: Viewing) -> Response:
    season = view.season(ctx)
    most = min(_MOST_SPECIES, _MOST_CELLS // (len(season.cameras) + 1) + 1)
    shown = [view.species] if view.species in season.events else list(season.events)[:most]
    visits = Scope(station=view.station, gap=view.gap).url("/visits", deployed=1)

    def link(**filters: object) -> str:
        return f"{visits}&{urlencode(filters)}" if filters else visits

    sections = render_season(season, Occasions(season, view.occasion_days), shown, shown[:1], link)
    return ctx.page(
        "results.html", view=view, season=season, sections=Markup(sections), files=TABLES
    )


@router.get("/results/season.css")
def style() -> Response:
    return Response(STYLE, media_type="text/css")


@router.get("/results/{file}")
def download(ctx: Context, view: Viewing, file: str) -> Response:
    if file != REPORT and file not in TABLES:
        raise HTTPException(404, "There is no such file.")
    season = view.season(ctx)
    occasions, text = Occasions(season, view.occasion_days), io.StringIO(newline="")
    if file == REPORT:
        missing = missing_note(ctx.fleet(view.station or None))
        text.write(render_report(season, occasions, [missing] if missing else []))
    else:
        rows = TABLES[file](season, occasions)
        write_csv(text, [*map(str, next(rows))], rows)
    return Response(
        text.getvalue(),
        media_type="text/html" if file == REPORT else "text/csv",
        headers={"Content-Disposition": f'attachment; filename="{date.today()}-{file}"'},
    )
