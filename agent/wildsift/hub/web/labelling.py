"""The labelling page, its API, and the history of labels."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Body, HTTPException, Query, Response
from fastapi.responses import RedirectResponse
from pydantic import BaseModel, Field, StringConstraints

from wildsift.core.terms import Label, Medium
from wildsift.hub.db import frames, labels, media, privacy, questions, requests, species
from wildsift.hub.labelling import cards
from wildsift.hub.traits import TRAITS
from wildsift.hub.web.context import Context, find_changeable, find_frame
from wildsift.mqtt.topics import StationName

router = APIRouter()


SpeciesName = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=120)]
Page = Annotated[int, Query(ge=1, le=10**6)]


class CardsWanted(BaseModel):
    held: Annotated[list[str], Field(max_length=100)] = []  # Keys of the cards that the page has.
    more: Annotated[int, Field(ge=0, le=10)] = 1
    station: StationName | None = None
    tab: Annotated[str, Field(max_length=64)] = ""  # Tells apart the pages of one login.


class NewLabel(BaseModel):
    label: Label | None
    species: Annotated[list[SpeciesName], Field(max_length=30)] | None = None  # None: no change.
    stamp: str | None = None  # From the card that was answered.


@router.get("/")
def labelling_page(ctx: Context, station: str | None = None) -> Response:
    return ctx.page("label.html", only=station and ctx.station(station))


@router.post("/api/next")
def next_cards(ctx: Context, wanted: CardsWanted) -> dict[str, Any]:
    db = ctx.db
    found = (frames.find(db, *key.partition("/")[::2]) for key in dict.fromkeys(wanted.held))
    held = [frame for frame in found if frame]
    kept, new = ctx.hub.queue.take(
        db, f"{ctx.session}/{wanted.tab}", held, wanted.more, ctx.now, wanted.station
    )
    return {
        "held": [cards.key(frame) for frame in kept],
        "cards": [cards.card(db, frames.get(db, id_), ctx.now) for id_ in new],
        "waiting": questions.waiting(db, wanted.station),
    }


@router.get("/api/frames/{station}/{frame}")
def one_card(ctx: Context, station: str, frame: str) -> dict[str, Any]:
    return cards.card(ctx.db, find_frame(ctx.db, station, frame), ctx.now)


@router.post("/api/frames/{station}/{frame}/label")
def give_label(ctx: Context, station: str, frame: str, given: NewLabel) -> dict[str, Any]:
    with ctx.writing() as db:
        row = find_changeable(db, station, frame)
        before = frames.record_of(db, row)
        typed = given.species
        names = before.species if typed is None else species.resolve(db, row.medium, typed)
        if (given.label, set(names)) != (before.label, set(before.species)):
            cards.check_unchanged(db, row, given.stamp)
        answer = labels.give(db, row, given.label, names, ctx.person, ctx.now)
        return {
            "id": answer.id,
            "stamp": cards.stamp(db, frames.get(db, row.id)),
            "species": answer.species,
            "label": cards.label_words(db, row.medium, answer.label, answer.species),
            "guess": cards.guess(db, row),
        }


@router.post("/api/frames/{station}/{frame}/undo")
def undo_label(
    ctx: Context, station: str, frame: str, id: Annotated[str, Body(embed=True)]
) -> dict[str, str]:
    with ctx.writing() as db:
        labels.undo(db, find_changeable(db, station, frame), id, ctx.person, ctx.now)
        return {"stamp": cards.stamp(db, find_frame(db, station, frame))}


@router.post("/api/frames/{station}/{frame}/fetch/{part}")
def fetch(
    ctx: Context, station: str, frame: str, part: Literal["preview", "original"]
) -> dict[str, Any]:
    with ctx.writing() as db:
        row = find_changeable(db, station, frame)
        if part == "original" and not TRAITS[row.medium].has_originals:
            raise HTTPException(409, "Whole recordings stay on the station.")
        requests.fetch(db, [row], part, ctx.person, ctx.now)
        return cards.card(db, row, ctx.now)


@router.get("/api/species/{medium}")
def species_names(ctx: Context, medium: Medium) -> list[tuple[str, str | None]]:
    return list(species.known(ctx.db, medium).items())


@router.get("/media/{station}/{frame}/{part}")
def media_file(
    ctx: Context, station: str, frame: str, part: str, uncover: bool = False
) -> Response:
    row = find_frame(ctx.db, station, frame)
    if (payload := media.read(ctx.db, row.id, part)) is None:
        raise HTTPException(404, "The hub does not have this.")
    if not uncover and privacy.is_covered(ctx.db, row.id):
        return RedirectResponse("/static/cover.svg")
    return Response(payload, media_type=media.content_type(part, payload))


@router.post("/api/erased")
def erased(
    ctx: Context, urls: Annotated[list[str], Body(embed=True, max_length=1000)]
) -> list[str]:
    """Those of a page's pictures and clips that have turned out to show a person."""

    def is_erased(url: str) -> bool:
        key, _, part = url.removeprefix("/media/").rpartition("/")
        row = frames.find(ctx.db, *key.partition("/")[::2])
        return row is not None and privacy.forbids(ctx.db, row.id, part)

    return list(filter(is_erased, urls))
