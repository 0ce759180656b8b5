"""The fleet page and each station's page."""

from collections.abc import Iterator
from datetime import date
from typing import Annotated, Any, get_args

from fastapi import APIRouter, Form, Response
from markupsafe import Markup
from pydantic import Json

from wildsift.core.terms import Light, Medium
from wildsift.hub.db import cameras, requests, species
from wildsift.hub.db.cameras import Camera, Daily
from wildsift.hub.db.store import Database
from wildsift.hub.fleet.status import Status, missing_note
from wildsift.hub.traits import TRAITS
from wildsift.hub.web.context import Context, check_not_revoked
from wildsift.hub.web.labelling import Page
from wildsift.mqtt.messages import Controls, ModelReport
from wildsift.results.plots import Line, bar_chart, line_chart

router = APIRouter()

STATIONS_PER_PAGE = 100
PLOTTED_DAYS, TABLED_DAYS = 30, 31
_CHART = (480, 250)  # Narrow enough to read on a phone.


@router.get("/stations")
def fleet_page(ctx: Context, find: str = "", page: Page = 1) -> Response:
    fleet = ctx.fleet()
    found = [status for status in fleet if find.strip().lower() in status.name.lower()]
    end = page * STATIONS_PER_PAGE
    shown = found[end - STATIONS_PER_PAGE : end]
    notes = {status.name: list(_notes(ctx.db, status)) for status in shown}
    return ctx.page(
        "fleet.html", fleet, shown=shown, notes=notes, find=find, page=page, more=len(found) > end
    )


@router.get("/stations/{name}")
def station_page(
    ctx: Context, name: str, camera: str | None = None, before: date = date.max
) -> Response:
    db, status = ctx.db, ctx.station(name)
    devices = {one: TRAITS[medium] for one, medium in media_of(db, status).items()}
    if camera not in devices:
        camera = min(devices, key=lambda one: one not in status.camera_s, default=None)
    request = requests.last_controls(db, name)
    return ctx.page(
        "station.html",
        station=status,
        devices=devices,
        camera=camera,
        models=_models(db, Camera(name, camera)) if camera else [],
        heard=_heard(db, Camera(name, camera), before)
        if camera and devices[camera].tables_days
        else None,
        request=request,
        shown=None if status.state == "expected" else requests.controls_set(db, name),
        in_force=(status.health and status.health.controls) or Controls(),
    )


@router.post("/stations/{name}/controls")
def change_controls(
    ctx: Context,
    name: str,
    questions_per_day: Annotated[int | None, Form(ge=0, le=100_000)] = None,
    megabytes_per_day: Annotated[float | None, Form(ge=0.1, le=1e6)] = None,
    paused: Annotated[bool, Form()] = False,
    drawn: Annotated[Json[Controls] | None, Form()] = None,
) -> Response:
    """`drawn` is what the form held at first. Fields left alone keep what anyone has set since."""
    form = Controls(
        questions_per_day=questions_per_day,
        megabytes_per_day=megabytes_per_day,
        discarding_paused=paused,
    )
    changes = form.model_dump(exclude={"id", "revision"})
    if drawn:
        changes = {key: new for key, new in changes.items() if new != getattr(drawn, key)}
    with ctx.writing() as db:
        check_not_revoked(db, name)
        controls = requests.controls_set(db, name).model_copy(update=changes)
        requests.control(db, name, controls, ctx.person, ctx.now)
    return ctx.back(f"/stations/{name}", "#controls")


def media_of(db: Database, status: Status) -> dict[str, Medium]:
    """The station's cameras and recorders, by name."""
    told = {camera.name: camera.medium for camera in status.health.cameras} if status.health else {}
    return dict(sorted((cameras.cameras_of(db, status.name) | told).items()))


def _notes(db: Database, status: Status) -> Iterator[str]:
    """What is worth knowing of a station, though nothing need be wrong."""
    if not status.health or status.state == "revoked":
        return
    if note := missing_note([status]):
        yield note
    if status.never_delivered:
        yield f"Nothing has ever come from {', '.join(status.never_delivered)}."
    others = cameras.discarding(db, status.name).union(status.never_delivered)
    devices = [one for one in status.health.cameras if one.name not in others]
    if status.paused:
        yield "Discarding is paused."
    elif keeping := [one.name for one in devices if TRAITS[one.medium].quarantines]:
        yield f"Keeping every new frame of {', '.join(keeping)}."


def _models(db: Database, camera: Camera) -> list[dict[str, Any]]:
    reports = cameras.reports(db, camera)
    found = {one: cameras.frames_per_day(db, camera, one, PLOTTED_DAYS) for one in get_args(Light)}
    daily = {light: counts for light, counts in found.items() if counts.days}
    return [
        {
            "light": light,
            "report": reports[light][-1] if light in reports else None,
            "daily": _daily_chart(daily[light]) if light in daily else None,
            "days": len(daily[light].days) if light in daily else 0,
            "learning": _learning_chart(reports.get(light, [])),
        }
        for light in sorted(reports.keys() | daily.keys())
    ]


def _daily_chart(daily: Daily) -> Markup:
    names = [f"{day.day} {day:%b}" for day in daily.days]
    series = {group.capitalize(): counts for group, counts in daily.counts.items()}
    title = "Frames kept and quarantined per day"
    return Markup(bar_chart(names, series, title, y_label="Frames", size=_CHART))


def _learning_chart(reports: list[ModelReport]) -> Markup | None:
    points = [
        (report.animal_labels + report.empty_labels, 100 * report.accuracy)
        for report in reports
        if report.accuracy is not None
    ]
    if not points:
        return None
    labels, accuracy = zip(*points, strict=True)
    span = (min(50, *accuracy), 100)
    line = Line("Accuracy", labels, accuracy)
    title = "Accuracy by number of labels"
    return Markup(line_chart([line], title, "Labels", "Accuracy, %", span, size=_CHART))


def _heard(db: Database, camera: Camera, before: date) -> dict[str, Any]:
    days, counts = cameras.detections_per_day(db, camera, TABLED_DAYS, before)
    return {
        "days": days[::-1],  # Newest first, as a phone shows only the first few.
        "rows": [
            (species.common_name(db, name), name, total, counts[name][::-1])
            for name, total in cameras.detection_totals(db, camera).items()
        ],
        "most": max((max(row, default=0) for row in counts.values()), default=0) or 1,
        "earlier": days and cameras.detections_per_day(db, camera, 1, days[0]).days,
        "later": before != date.max,
    }
