"""Browsing a camera's frames, and the page of one frame."""

from collections import Counter
from typing import Annotated, Any
from urllib.parse import urlencode

from fastapi import APIRouter, Depends, Form, HTTPException, Response

from wildsift.core import finding
from wildsift.core.terms import Light
from wildsift.hub.db import cameras, frames, labels, media, questions, requests, species
from wildsift.hub.db.cameras import Camera, Group
from wildsift.hub.db.schema import Frame
from wildsift.hub.db.store import Database
from wildsift.hub.labelling import cards
from wildsift.hub.traits import TRAITS
from wildsift.hub.web.context import (
    Context,
    RequestContext,
    check_not_revoked,
    find_changeable,
    find_frame,
    own_page,
    see,
)
from wildsift.hub.web.labelling import Page
from wildsift.hub.web.stations import media_of
from wildsift.mqtt.messages import MAX_PAYLOAD_BYTES, Answer
from wildsift.mqtt.reasons import IN_DOUBT

router = APIRouter()

FRAMES_PER_PAGE = 48
MAX_BULK = 400


class View:
    """One page of a group of a camera's frames."""

    def __init__(
        self,
        name: str,
        camera: str,
        group: Group = "kept",
        light: Light | None = None,
        page: Page = 1,
    ) -> None:
        self.camera = Camera(name, camera)
        self.group: Group = group
        self.light, self.page = light, page

    def rows(self, db: Database, extra: int = 0) -> list[Frame]:
        skip = FRAMES_PER_PAGE * (self.page - 1)
        return cameras.frames_in(
            db, self.camera, self.group, self.light, FRAMES_PER_PAGE + extra, skip
        )

    def url(self, action: str = "", **changes: object) -> str:
        query = {"camera": self.camera.camera, "group": self.group, "light": self.light}
        query_string = urlencode(
            {k: v for k, v in (query | {"page": self.page} | changes).items() if v}
        )
        return f"/stations/{self.camera.station}/frames{action}?{query_string}"


Viewing = Annotated[View, Depends()]


@router.get("/stations/{name}/frames")
def frames_page(ctx: Context, view: Viewing) -> Response:
    db, status = ctx.db, ctx.station(view.camera.station)
    if not (medium := media_of(db, status).get(view.camera.camera)):
        raise HTTPException(404, "This station has no such camera.")
    rows = view.rows(db, extra=1)
    tiles = [tile_of(ctx, row) for row in rows[:FRAMES_PER_PAGE]]
    animals = view.group == "animals" and TRAITS[medium].by_burst
    return ctx.page(
        "frames.html",
        station=status,
        view=view,
        traits=TRAITS[medium],
        tiles=tiles,
        more=len(rows) > FRAMES_PER_PAGE,
        missing=sum(tile["fetchable"] for tile in tiles),
        bursts=len(cameras.unseen_animal_bursts(db, view.camera, MAX_BULK)) if animals else 0,
        each=MAX_PAYLOAD_BYTES * TRAITS[medium].preview_parts,
    )


@router.post("/stations/{name}/frames/fetch")
def fetch_previews(
    ctx: Context, view: Viewing, bursts: Annotated[bool, Form()] = False
) -> Response:
    if bursts:
        rows = cameras.unseen_animal_bursts(ctx.db, view.camera, MAX_BULK)
    else:
        rows = [row for row in view.rows(ctx.db) if tile_of(ctx, row)["fetchable"]]
    with ctx.writing() as db:
        check_not_revoked(db, view.camera.station)
        requests.fetch(db, rows, "preview", ctx.person, ctx.now)
    return see(view.url())


@router.post("/frames/{station}/{frame}/restore")
def restore(ctx: Context, station: str, frame: str) -> Response:
    with ctx.writing() as db:
        requests.restore(db, find_changeable(db, station, frame), ctx.person, ctx.now)
    return ctx.back(f"/frames/{station}/{frame}")


@router.get("/frames/{station}/{frame}")
def frame_page(ctx: Context, station: str, frame: str, origin: str = "") -> Response:
    db = ctx.db
    row = find_frame(db, station, frame)
    history = []
    for entry in labels.of_frame(db, row.id):
        answer = Answer.model_validate_json(entry.answer)
        said = cards.label_words(db, row.medium, answer.label, answer.species)
        history.append({"row": entry, "label": said, "by": answer.by})
    burst = frames.of_burst(db, station, row.burst, FRAMES_PER_PAGE)
    tile, record = tile_of(ctx, row), frames.record_of(db, row)
    # The model's species start out chosen, so that one key confirms them.
    names = finding.find(record, ()).species if record.label or tile["record"] else {}
    common = {name: species.common_name(db, name) for name in names}
    return ctx.page(
        "frame.html",
        tile=tile,
        traits=TRAITS[row.medium],
        in_doubt=record.reason in IN_DOUBT,
        station=ctx.station(station),
        places=Counter(frames.record_of(db, other).place for other in burst),
        stamp=cards.stamp(db, row),
        species=[(name, None if shown == name else shown) for name, shown in common.items()],
        origin=own_page(origin),
        history=history,
        burst=[tile_of(ctx, other) for other in burst],
        back=View(station, row.camera),
    )


def tile_of(ctx: RequestContext, row: Frame) -> dict[str, Any]:
    db = ctx.db
    record = frames.record_of(db, row)
    asked = questions.is_asked(db, row)
    pictured = "preview" in media.parts(db, row.id)
    coming, refusal = requests.fetches(db, row.id, ctx.now).get("preview", (False, None))
    gone = record.place in ("deleted", "gone") and not asked
    label = cards.label_words(db, record.medium, record.label, record.species)
    return {
        "key": cards.key(row),
        "station": row.station,
        "private": row.private,
        "taken": cards.when(record),
        "file": record.file,
        "camera": record.camera,
        "pictured": pictured,
        "refusal": refusal,
        "coming": coming,
        "fetchable": not (pictured or coming or gone or row.private),
        "restore": requests.restore_of(db, row.id),
        # While its burst is asked about, nothing of the model's guess reaches a template.
        "record": None if asked else record,
        "label": label if record.label else None,
        "given": record.label,
        "labelled_by": record.labelled_by,
        "guess": cards.guess(db, row),
    }
