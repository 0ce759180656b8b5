"""The pages on which people say where and when each camera stood."""

import io
from collections.abc import Sequence
from datetime import datetime, time, tzinfo
from hashlib import sha256
from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Request, Response, UploadFile
from starlette.datastructures import FormData

from wildsift.core.deployments import in_order
from wildsift.core.errors import WildsiftError
from wildsift.core.records import Deployment
from wildsift.core.time_zones import zone_name
from wildsift.core.words import plural
from wildsift.formats.read.deployments import read_deployment, read_deployments
from wildsift.hub.db import cameras, deployments, frames
from wildsift.hub.db.store import Database
from wildsift.hub.traits import TRAITS
from wildsift.hub.web import uploads
from wildsift.hub.web.context import Context, RequestContext, see
from wildsift.system.tables import write_csv

router = APIRouter()

FACTS = list(Deployment.model_fields)


async def _form(request: Request) -> FormData:
    return await request.form()


@router.get("/deployments")
def deployments_page(ctx: Context) -> Response:
    return _listing(ctx)


@router.post("/deployments")
def load_table(ctx: Context, table: UploadFile) -> Response:
    with uploads.saved(table) as (path, name), ctx.writing() as db:
        known = deployments.in_force(db)
        try:
            loaded, notes = read_deployments(path, known)
        except WildsiftError as error:
            return _listing(ctx, 422, [f"{str(error).replace(str(path), name)} Nothing changed."])
        changed = [camera for camera in loaded if loaded[camera] != known.get(camera)]
        for camera in changed:
            _keep(db, camera, loaded[camera])
    notes = [note.replace(str(path), name) for note in notes]
    if unknown := [camera for camera in changed if camera not in known]:
        notes.append(f"No station has reported {', '.join(unknown)}. Check the names.")
    return _listing(ctx, notes=notes, done=f"{name} changed {plural(len(changed), 'camera')}.")


@router.get("/deployments.csv")
def download_table(ctx: Context) -> Response:
    text = io.StringIO(newline="")
    rows = [
        [camera, *(value if isinstance(value, float) else _text(value) for _, value in one)]
        for camera, several in deployments.in_force(ctx.db).items()
        for one in several or [Deployment()]
    ]
    write_csv(text, ["camera", *FACTS], rows)
    headers = {"Content-Disposition": 'attachment; filename="deployments.csv"'}
    return Response(text.getvalue().encode("utf-8-sig"), media_type="text/csv", headers=headers)


@router.get("/deployments/camera")
def camera_page(ctx: Context, name: str) -> Response:
    if (several := deployments.in_force(ctx.db).get(name)) is None:
        raise HTTPException(404, "There is no such camera.")
    return _editor(ctx, name, [_cells(one) for one in several], _stamp(several))


@router.post("/deployments/camera")
def save_camera(ctx: Context, name: str, form: Annotated[FormData, Depends(_form)]) -> Response:
    """A row's fields are named "FACT.ROW"."""
    numbers = dict.fromkeys(key.partition(".")[2] for key in form if "." in key)
    typed = [
        {fact: text for fact in FACTS if (text := str(form.get(f"{fact}.{row}", "")).strip())}
        for row in numbers
        if f"remove.{row}" not in form
    ]
    rows, stamp = [cells for cells in typed if cells], str(form.get("stamp"))
    try:
        several = in_order(name, map(read_deployment, rows))
    except ValueError as error:
        return _editor(ctx, name, rows, stamp, f"Not saved: {str(error).rstrip('.')}.")
    with ctx.writing() as db:
        if (before := deployments.in_force(db).get(name)) is None:
            raise HTTPException(404, "There is no such camera.")
        if _stamp(before) != stamp:
            problem = "Not saved: someone has changed these meanwhile. Save again to overrule them."
            return _editor(ctx, name, rows, _stamp(before), problem)
        _keep(db, name, several)
    return see("/deployments")


def _keep(db: Database, name: str, several: Sequence[Deployment]) -> None:
    deployments.keep(db, name, several)
    station, _, camera = name.partition("/")
    if (medium := cameras.cameras_of(db, station).get(camera)) and TRAITS[medium].tables_days:
        frames.redate(db, station, camera)


def _listing(
    ctx: RequestContext, status_code: int = 200, notes: Sequence[str] = (), done: str = ""
) -> Response:
    listed = {
        name: [_cells(one) for one in several]
        for name, several in deployments.in_force(ctx.db).items()
    }
    return ctx.page("deployments.html", None, status_code, cameras=listed, notes=notes, done=done)


def _editor(
    ctx: RequestContext, name: str, rows: list[dict[str, str]], stamp: str, problem: str = ""
) -> Response:
    status_code = 422 if problem else 200
    return ctx.page(
        "deployment.html", None, status_code, name=name, rows=rows, stamp=stamp, problem=problem
    )


def _cells(deployment: Deployment) -> dict[str, str]:
    return {fact: text for fact, value in deployment if (text := _text(value))} | (
        {} if deployment.clock_correction_s else {"clock_correction_s": ""}
    )


def _text(value: object) -> str:
    if isinstance(value, datetime):
        bare = value.time() == time() and not value.tzinfo
        return str(value.date() if bare else value)
    if isinstance(value, tzinfo):
        return zone_name(value)
    if isinstance(value, bool):
        return "true" if value else "false"
    return (
        "" if value is None else str(value).removesuffix(".0" if isinstance(value, float) else "")
    )


def _stamp(several: Sequence[Deployment]) -> str:
    return sha256("".join(one.model_dump_json() for one in several).encode()).hexdigest()[:16]
