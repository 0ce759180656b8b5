"""Exports as downloads."""

import shutil
import tempfile
from datetime import date
from pathlib import Path
from typing import Annotated, get_args

from fastapi import APIRouter, Form, HTTPException, Response
from fastapi.responses import FileResponse
from starlette.background import BackgroundTask

from wildsift.errors import WildsiftError
from wildsift.export.formats import FORMATS, write_export
from wildsift.export.project import CaptureMethod, Project, SamplingDesign
from wildsift.hub.records import read_deployments, read_records
from wildsift.hub.web.context import Visit, Visiting

router = APIRouter()


class Order(Project):
    format: str = "csv"
    station: str = ""


@router.get("/export")
def export_page(visit: Visiting) -> Response:
    return _form(visit, Order())


@router.post("/export")
def download(visit: Visiting, order: Annotated[Order, Form()]) -> Response:
    if order.format not in FORMATS:
        raise HTTPException(404, "There is no such format.")
    state, kind = visit.hub.settings.state, FORMATS[order.format]
    station = visit.station(order.station).name if order.station else None
    folder = Path(tempfile.mkdtemp(prefix="wildsift-"))
    out = folder / f"{station or 'wildsift'}-{order.format}-{date.today()}{kind.suffix}"
    try:
        write_export(
            order.format, read_records(state, station), read_deployments(state), order, out
        )
    except BaseException as error:
        shutil.rmtree(folder)
        if isinstance(error, WildsiftError):
            return _form(visit, order, str(error))
        raise
    tidy = BackgroundTask(shutil.rmtree, folder)
    return FileResponse(out, media_type=kind.media_type, filename=out.name, background=tidy)


def _form(visit: Visit, order: Order, error: str = "") -> Response:
    return visit.page(
        "export.html",
        status_code=409 if error else 200,
        formats=FORMATS,
        order=order,
        error=error,
        anything=visit.db.execute("SELECT 1 FROM frames").fetchone(),
        designs=get_args(SamplingDesign),
        methods=get_args(CaptureMethod),
    )
