"""History: everyone's labels, with filters and totals."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Response

from wildsift.core.records import Record
from wildsift.core.sightings import UNNAMED
from wildsift.hub.db import deployments, frames, history, media, questions, sightings, species
from wildsift.hub.db.labels import Given
from wildsift.hub.db.store import Database
from wildsift.hub.labelling import cards
from wildsift.hub.web.context import Context
from wildsift.hub.web.filters import ListFilter
from wildsift.mqtt.messages import Answer

router = APIRouter()

LABELS_PER_PAGE = 50


@router.get("/labels")
def history_page(ctx: Context, view: Annotated[ListFilter, Query()]) -> Response:
    db = ctx.db
    selection = history.Selection(view.species, view.camera, view.start, view.end, view.by)
    rows = history.newest(db, selection, LABELS_PER_PAGE + 1, LABELS_PER_PAGE * (view.page - 1))
    named = [name for name in sightings.species_seen(db) if name != UNNAMED]
    return ctx.page(
        "labels.html",
        view=view,
        filtered=bool(selection.values),
        entries=[_entry(db, given) for given in rows[:LABELS_PER_PAGE]],
        totals=history.totals(db, selection),
        names={name: species.common_name(db, name) for name in named},
        cameras=deployments.in_force(db),
        labellers=history.labellers(db),
        more=len(rows) > LABELS_PER_PAGE,
    )


def _entry(db: Database, given: Given) -> dict[str, Any]:
    answer, row = Answer.model_validate_json(given.answer), frames.get(db, given.frame_id)
    return {
        "given": given,
        "asked_again": questions.is_open(db, row.id),
        "row": row,
        "key": cards.key(row),
        "label": cards.label_words(db, row.medium, answer.label, answer.species),
        "by": answer.by,
        "taken": cards.when(Record.model_validate_json(row.record)),
        "pictured": "preview" in media.parts(db, row.id),
    }
