"""Exports as downloads."""

import json
import shutil
import tempfile
from datetime import date
from pathlib import Path
from textwrap import shorten
from typing import get_args

from fastapi import APIRouter, Response
from fastapi.responses import FileResponse
from starlette.background import BackgroundTask

from wildsift.core.deployments import Deployments
from wildsift.core.errors import WildsiftError
from wildsift.formats.read import deployments as deployment_table
from wildsift.formats.read.project import CaptureMethod, Project, SamplingDesign
from wildsift.formats.write.camtrap import GBIF_LICENSES
from wildsift.formats.write.export import FORMATS, find_format, write_export
from wildsift.hub.db import frames
from wildsift.hub.db.records import read_deployments, read_records
from wildsift.hub.fleet.status import missing_note
from wildsift.hub.web.context import Context

router = APIRouter()


class Order(Project):
    format: str
    station: str | None = None
    deployments: str | None = None  # The text of a table, as for --deployments.


@router.get("/export")
def export_page(ctx: Context) -> Response:
    return ctx.page(
        "export.html",
        formats=FORMATS,
        anything=frames.exist(ctx.db),
        designs=get_args(SamplingDesign),
        licenses=GBIF_LICENSES,
        methods=get_args(CaptureMethod),
    )


@router.post("/api/export")
def download(ctx: Context, order: Order) -> Response:
    kind = find_format(order.format)
    state, station = ctx.hub.settings.state, order.station and ctx.station(order.station).name
    records, deployments = read_records(state, station), read_deployments(state, station)
    folder = Path(tempfile.mkdtemp(prefix="wildsift-"))
    out = folder / f"{station or 'wildsift'}-{order.format}-{date.today()}{kind.suffix}"
    try:
        notes: list[str] = []
        if order.deployments:
            deployments, notes = _with_table(deployments, order.deployments, folder)
        summary = write_export(order.format, records, deployments, order, out)
    except BaseException:
        shutil.rmtree(folder)
        raise
    notes = list(filter(None, [missing_note(ctx.fleet(station or None)), *notes, *summary.notes]))
    return FileResponse(
        out,
        headers={"Export-Notes": json.dumps([shorten(note, 300) for note in notes[:5]])},
        media_type=kind.media_type,
        filename=out.name,
        background=BackgroundTask(shutil.rmtree, folder),
    )


def _with_table(known: Deployments, text: str, folder: Path) -> deployment_table.DeploymentTable:
    path = folder / "deployments.csv"
    path.write_bytes(text.encode())
    try:
        table = deployment_table.read_deployments(path, known)
    except WildsiftError as error:
        raise WildsiftError(str(error).replace(str(path), "The deployments table")) from None
    return table._replace(notes=[note.replace(str(path), "the table") for note in table.notes])
