"""Browsing by visit: one tile for each event, and a page with all of its frames."""

import heapq
from collections import Counter, defaultdict
from datetime import date
from operator import attrgetter
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query, Response
from pydantic import Field

from wildsift.core.events import Event
from wildsift.core.sightings import UNNAMED
from wildsift.hub.db import questions, requests, sightings, visits
from wildsift.hub.db.schema import Frame
from wildsift.hub.results import COUNTING
from wildsift.hub.traits import TRAITS
from wildsift.hub.web.browsing import FRAMES_PER_PAGE, tile_of
from wildsift.hub.web.context import Context, RequestContext, see
from wildsift.hub.web.filters import Blank, Day, ListFilter
from wildsift.hub.web.results import Scope
from wildsift.results.season import Season

router = APIRouter()

VISITS_PER_PAGE = 48
_BURSTS_TRIED = 20  # For a tile's picture.


class VisitFilter(Scope, ListFilter):
    on: Day = None  # Those under way on this day. `start` and `end` go by a visit's beginning.
    hour: Annotated[Annotated[int, Field(ge=0, le=23)] | None, Blank] = None
    deployed: bool = False  # Only those that the results count.
    at: float | None = None  # The start of one visit.

    def events(self, season: Season) -> list[Event]:
        cameras = [camera for camera in season.cameras if self.camera in ("", camera.name)]
        found = [event for camera in cameras for event in camera.events]
        if species := self.species:
            found = [event for event in found if event.species == species]
        if self.deployed:
            found = [event for event in found if event.deployed]
        if by := self.by:
            found = [event for event in found if event.decided_by == by]
        if self.start or self.end:
            start, end = self.start or date.min, self.end or date.max
            found = [event for event in found if start <= event.start.date() <= end]
        if day := self.on:
            found = [event for event in found if event.start.date() <= day <= event.end.date()]
        if (hour := self.hour) is not None:
            found = [e for e in found if e.start.hour == hour and not e.time_guessed]
        return found


Filtering = Annotated[VisitFilter, Query()]


@router.get("/visits")
def visits_page(ctx: Context, view: Filtering) -> Response:
    season = view.season(ctx)
    events = view.events(season)
    tiles: list[dict[str, Any]] = [
        {"event": event, "cover": cover and tile_of(ctx, cover)}
        for event, cover in _page_of(ctx, events, view.page)
    ]
    return ctx.page(
        "visits.html",
        view=view,
        season=season,
        names=_names(season),
        counting=COUNTING,
        totals=Counter(map(attrgetter("species"), events)).most_common(),
        records=sum(map(attrgetter("records"), events)),
        tiles=tiles,
        more=len(events) > view.page * VISITS_PER_PAGE,
        **_fetch_offer(ctx, [tile["cover"] for tile in tiles if tile["cover"]]),
    )


@router.get("/visit")
def visit_page(ctx: Context, view: Filtering) -> Response:
    season = view.season(ctx)
    event = _one(season, view)
    rows = _frames_of(ctx, event, view.page, extra=1)
    checked = visits.under_check(ctx.db, ctx.now)
    shown = [row for row in rows[:FRAMES_PER_PAGE] if not _is_blind(ctx, row, checked)]
    tiles = [tile_of(ctx, row) for row in shown]
    return ctx.page(
        "visit.html",
        view=view,
        event=event,
        names=_names(season),
        tiles=tiles,
        asked=min(len(rows), FRAMES_PER_PAGE) - len(shown),
        nameable=next((row for row in shown if row.animal and TRAITS[row.medium].by_burst), None),
        more=len(rows) > FRAMES_PER_PAGE,
        **_fetch_offer(ctx, tiles),
    )


@router.post("/visits")
def fetch_covers(ctx: Context, view: Filtering) -> Response:
    events = view.events(view.season(ctx))
    _fetch(ctx, [cover for _, cover in _page_of(ctx, events, view.page) if cover])
    return see(view.url("/visits"))


@router.post("/visit")
def fetch_frames(ctx: Context, view: Filtering) -> Response:
    _fetch(ctx, _frames_of(ctx, _one(view.season(ctx), view), view.page))
    return see(view.url("/visit"))


def _names(season: Season) -> dict[str, str]:
    return {**season.common_names, UNNAMED: UNNAMED.capitalize()}


def _station(event: Event) -> str:
    return event.camera.partition("/")[0]


def _page_of(
    ctx: RequestContext, events: list[Event], page: int
) -> list[tuple[Event, Frame | None]]:
    """Newest first, each with the frame that shows it. None while all await an answer."""
    newest = heapq.nlargest(page * VISITS_PER_PAGE, events, key=attrgetter("start_s"))
    covered, checked = [], visits.under_check(ctx.db, ctx.now)
    for event in newest[(page - 1) * VISITS_PER_PAGE :]:
        rows = sightings.covers(ctx.db, _station(event), event.bursts[:_BURSTS_TRIED])
        # Its picture beside the model's name for it would give the answer away.
        shown = (row for row in rows if not _is_blind(ctx, row, checked))
        covered.append((event, next(shown, None)))
    return covered


def _is_blind(ctx: RequestContext, row: Frame, checked: set[tuple[str, str]]) -> bool:
    return (row.station, row.burst) in checked or questions.is_asked(ctx.db, row)


def _one(season: Season, view: VisitFilter) -> Event:
    for event in view.events(season):
        if view.at is not None and event.start_s <= view.at <= event.end_s:
            return event
    raise HTTPException(404, "This visit has been renamed or corrected. Look for it under Visits.")


def _frames_of(ctx: RequestContext, event: Event, page: int, extra: int = 0) -> list[Frame]:
    skip = FRAMES_PER_PAGE * (page - 1)
    return sightings.frames_of(ctx.db, _station(event), event.bursts, FRAMES_PER_PAGE + extra, skip)


def _fetch_offer(ctx: RequestContext, tiles: list[dict[str, Any]]) -> dict[str, Any]:
    """Previews come unasked only if they cost none of their stations' data."""
    fleet = ctx.fleet()
    by_name = {status.name: status for status in fleet if status.state != "revoked"}
    wanted = [by_name[t["station"]] for t in tiles if t["fetchable"] and t["station"] in by_name]
    free = all(status.unmetered for status in wanted)
    return {"fleet": fleet, "missing": len(wanted), "free": free}


def _fetch(ctx: RequestContext, rows: list[Frame]) -> None:
    by_station = defaultdict(list)
    revoked = {status.name for status in ctx.fleet() if status.state == "revoked"}
    for row in rows:
        if row.station not in revoked and tile_of(ctx, row)["fetchable"]:
            by_station[row.station].append(row)
    with ctx.writing() as db:
        for own in by_station.values():
            requests.fetch(db, own, "preview", ctx.person, ctx.now)
