"""Naming visits: one at a time, or a page of one species at once."""

from itertools import chain, islice
from typing import Annotated, Any

from fastapi import APIRouter, Body, HTTPException, Query, Response
from pydantic import BaseModel, Field

from wildsift.core.records import Individuals
from wildsift.hub.db import frames, requests, species, visits
from wildsift.hub.db.schema import Frame
from wildsift.hub.db.store import Database
from wildsift.hub.labelling import visit_cards
from wildsift.hub.traits import TRAITS
from wildsift.hub.web.context import Context, find_changeable
from wildsift.hub.web.labelling import SpeciesName
from wildsift.mqtt.topics import StationName

router = APIRouter()

READY = 3  # Visits whose pictures are fetched ahead.
FETCHED_FRAMES = 2  # Of each. A person can ask for the rest.
PER_PAGE = 24

Keys = Annotated[list[str], Field(max_length=300)]


class VisitsWanted(BaseModel):
    first: Keys = []  # Frames whose visits come first, even if they are named.
    skip: Keys = []  # Visits that were put off.
    more: Annotated[int, Field(ge=0, le=READY)] = READY  # With 0, a page gives up its visits.
    go_on: bool = False
    station: StationName | None = None
    tab: Annotated[str, Field(max_length=64)] = ""


class NewNaming(BaseModel):
    species: Annotated[list[SpeciesName], Field(max_length=30)]  # Empty: cannot tell.
    count: Individuals | None = None
    stamp: str | None = None


class Page(BaseModel):
    species: SpeciesName
    skip: Keys = []
    fetch: bool = False


class Confirmation(BaseModel):
    species: SpeciesName
    stamps: Annotated[dict[str, str], Field(max_length=PER_PAGE)]  # By frame.


@router.get("/name")
def naming_page(ctx: Context) -> Response:
    return ctx.page("name.html")


@router.get("/confirm")
def grid_page(ctx: Context, name: Annotated[str | None, Query(alias="species")] = None) -> Response:
    counts = {one: count for one, count in visits.count_unconfirmed(ctx.db).items() if one}
    name = (
        species.current(ctx.db, name) if name else max(counts, key=counts.__getitem__, default="")
    )
    titles = {one: species.common_name(ctx.db, one) for one in [*counts, name]}
    return ctx.page("confirm.html", chosen=name, counts=counts, titles=titles)


@router.post("/api/visits/next")
def next_visits(ctx: Context, wanted: VisitsWanted) -> dict[str, Any]:
    db, now = ctx.db, ctx.now
    first = [row for row in _find_all(db, wanted.first[:READY]) if not row.private]
    skip = {*wanted.skip, *map(visit_cards.visit_key, first)}
    offers = visit_cards.offers(db, wanted.station, wanted.go_on, now)
    others = (row for row in offers if visit_cards.visit_key(row) not in skip)
    holder = f"{ctx.session}/{wanted.tab}"
    taken = ctx.hub.queue.take_visits(holder, chain(first, others), wanted.more, now)
    taken = [*first, *(row for row in taken if row not in first)][:READY]
    if lacking := [row for row in taken if not visit_cards.is_pictured(db, row)]:
        with ctx.writing() as writer:
            for row in lacking:
                best = [one for one in visit_cards.best_frames(db, row) if one.id != row.id]
                _fetch(writer, [row, *best][:FETCHED_FRAMES], ctx.person, now)
    counts = visits.count_unconfirmed(db)
    return {
        "cards": [visit_cards.card(db, row, now) for row in taken],
        "asked": visits.count_asked(db, now),
        "unknown": counts.pop(None, 0),
        "unconfirmed": sum(counts.values()),
    }


@router.post("/api/visits/page")
def grid_tiles(ctx: Context, page: Page) -> list[dict[str, Any]]:
    rows = visits.unconfirmed(ctx.db, None, ctx.now, page.species)
    rows = (row for row in rows if visit_cards.visit_key(row) not in page.skip)
    shown = [visit_cards.best_frames(ctx.db, row)[0] for row in islice(rows, PER_PAGE)]
    if page.fetch:
        with ctx.writing() as db:
            _fetch(db, shown, ctx.person, ctx.now)
    return [visit_cards.tile(ctx.db, row, ctx.now) for row in shown]


@router.post("/api/visits/confirm")
def confirm(ctx: Context, given: Confirmation) -> dict[str, str | None]:
    """Gives each answer's id by frame. A visit that someone has named meanwhile is left alone."""
    ids = {}
    with ctx.writing() as db:
        names = [species.current(db, given.species)]
        for key, stamp in given.stamps.items():
            row = _find_visit(db, *key.partition("/")[::2])
            if stamp == visit_cards.stamp(db, row):
                ids[key] = visits.name(db, row, names, None, ctx.person, ctx.now).id
    return ids


@router.post("/api/visits/{station}/{frame}/name")
def name_visit(ctx: Context, station: str, frame: str, given: NewNaming) -> dict[str, Any]:
    with ctx.writing() as db:
        row = _find_visit(db, station, frame)
        visit_cards.check_unchanged(db, row, given.stamp)
        names = species.resolve(db, row.medium, given.species)
        answer = visits.name(db, row, names, given.count, ctx.person, ctx.now)
        words = visit_cards.naming_words(db, answer.naming.model_copy(update={"by": None}))
        return {"id": answer.id, "stamp": visit_cards.stamp(db, row), "label": words}


@router.post("/api/visits/{station}/{frame}/undo")
def undo_naming(
    ctx: Context, station: str, frame: str, id: Annotated[str, Body(embed=True)]
) -> None:
    with ctx.writing() as db:
        visits.undo(db, _find_visit(db, station, frame), id, ctx.person, ctx.now)


@router.post("/api/visits/{station}/{frame}/fetch")
def fetch_frames(ctx: Context, station: str, frame: str) -> None:
    with ctx.writing() as db:
        rows = visit_cards.best_frames(db, _find_visit(db, station, frame))
        _fetch(db, rows, ctx.person, ctx.now)


def _fetch(db: Database, rows: list[Frame], person: str, now: float) -> None:
    """What a station has refused is not asked for again."""
    for station in {row.station for row in rows}:
        wanted = [row for row in rows if row.station == station and not _was_refused(db, row, now)]
        requests.fetch(db, wanted, "preview", person, now)


def _was_refused(db: Database, row: Frame, now: float) -> bool:
    fetch = requests.fetches(db, row.id, now).get("preview")
    return bool(fetch and fetch.refusal)


def _find_visit(db: Database, station: str, frame: str) -> Frame:
    row = find_changeable(db, station, frame)
    if not TRAITS[row.medium].by_burst:
        raise HTTPException(409, "Sound has no visits. Label the segment.")
    return row


def _find_all(db: Database, keys: list[str]) -> list[Frame]:
    found = (frames.find(db, *key.partition("/")[::2]) for key in keys)
    return [row for row in found if row and TRAITS[row.medium].by_burst]
