"""The labelling page, its API, and the history of labels."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Body, HTTPException, Query, Response
from pydantic import BaseModel, Field, StringConstraints

from wildsift.core.records import Record
from wildsift.core.terms import Label, Medium
from wildsift.hub.db import frames, labels, media, requests, species
from wildsift.hub.labelling import cards, queue
from wildsift.hub.web.context import Context, find_changeable, find_frame
from wildsift.mqtt.messages import Answer
from wildsift.mqtt.topics import StationName

router = APIRouter()

LABELS_PER_PAGE = 50

SpeciesName = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=120)]
Page = Annotated[int, Query(ge=1, le=10**6)]


class Wish(BaseModel):
    held: Annotated[list[str], Field(max_length=100)] = []  # Keys of the cards that the page has.
    more: Annotated[int, Field(ge=0, le=10)] = 1
    station: StationName | None = None


class Given(BaseModel):
    label: Label | None
    species: Annotated[list[SpeciesName], Field(max_length=30)] = []


@router.get("/")
def labelling_page(ctx: Context, station: str | None = None) -> Response:
    return ctx.page("label.html", only=station and ctx.station(station))


@router.post("/api/next")
def next_cards(ctx: Context, wish: Wish) -> dict[str, Any]:
    db = ctx.db
    found = (frames.find(db, *key.partition("/")[::2]) for key in dict.fromkeys(wish.held))
    held = [frame for frame in found if frame]
    kept, new = ctx.hub.queue.take(db, ctx.session, held, wish.more, ctx.now, wish.station)
    rows = (db.execute("SELECT * FROM frames WHERE id = ?", (id_,)).fetchone() for id_ in new)
    return {
        "held": [cards.key(frame) for frame in kept],
        "cards": [cards.card(db, frame, ctx.now) for frame in rows],
        "waiting": queue.waiting(db, wish.station),
    }


@router.get("/api/frames/{station}/{frame}")
def one_card(ctx: Context, station: str, frame: str) -> dict[str, Any]:
    return cards.card(ctx.db, find_frame(ctx.db, station, frame), ctx.now)


@router.post("/api/frames/{station}/{frame}/label")
def give_label(ctx: Context, station: str, frame: str, given: Given) -> dict[str, Any]:
    with ctx.writing() as db:
        row = find_changeable(db, station, frame)
        names = species.resolve(db, row["medium"], given.species)
        answer = labels.give(db, row, given.label, names, ctx.person, ctx.now)
        return {
            "id": answer.id,
            "label": cards.label_words(db, row["medium"], answer.label, answer.species),
            "guess": cards.guess(db, row),
        }


@router.post("/api/frames/{station}/{frame}/undo")
def undo_label(
    ctx: Context, station: str, frame: str, id: Annotated[str, Body(embed=True)]
) -> None:
    with ctx.writing() as db:
        labels.undo(db, find_changeable(db, station, frame), id, ctx.person, ctx.now)


@router.post("/api/frames/{station}/{frame}/fetch/{part}")
def fetch(
    ctx: Context, station: str, frame: str, part: Literal["preview", "original"]
) -> dict[str, Any]:
    with ctx.writing() as db:
        row = find_changeable(db, station, frame)
        if part == "original" and row["medium"] == "sound":
            raise HTTPException(409, "Whole recordings stay on the station.")
        requests.fetch(db, [row], part, ctx.person, ctx.now)
        return cards.card(db, row, ctx.now)


@router.get("/api/species/{medium}")
def species_names(ctx: Context, medium: Medium) -> list[tuple[str, str | None]]:
    return list(species.known(ctx.db, medium).items())


@router.get("/media/{station}/{frame}/{part}")
def media_file(ctx: Context, station: str, frame: str, part: str) -> Response:
    if (payload := media.read(ctx.db, find_frame(ctx.db, station, frame)["id"], part)) is None:
        raise HTTPException(404, "The hub does not have this.")
    return Response(payload, media_type=media.content_type(part, payload))


@router.get("/labels")
def history_page(ctx: Context, page: Page = 1) -> Response:
    db = ctx.db
    rows = db.execute(
        "SELECT frames.*, answer, at, state, reason FROM labels JOIN frames ON frames.id = frame_id"
        " WHERE state != 'replaced' AND json_extract(answer, '$.label') NOT NULL"
        # Showing the old label would give away the answer to a question that is asked again.
        " AND NOT EXISTS (SELECT 1 FROM questions q WHERE q.frame_id = frames.id AND open)"
        " ORDER BY labels.rowid DESC LIMIT ? OFFSET ?",
        (LABELS_PER_PAGE + 1, LABELS_PER_PAGE * (page - 1)),
    ).fetchall()
    entries = []
    for row in rows[:LABELS_PER_PAGE]:
        answer = Answer.model_validate_json(row["answer"])
        entries.append(
            {
                "row": row,
                "key": cards.key(row),
                "label": cards.label_words(db, row["medium"], answer.label, answer.species),
                "by": answer.by,
                "taken": cards.when(Record.model_validate_json(row["record"])),
                "pictured": "preview" in media.parts(db, row["id"]),
            }
        )
    return ctx.page("labels.html", entries=entries, page=page, more=len(rows) > LABELS_PER_PAGE)
