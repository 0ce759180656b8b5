"""How each station is doing, and what about it needs a person."""

import re
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, repeat
from pathlib import Path
from typing import Literal, NamedTuple

from wildsift.core import words
from wildsift.core.terms import DAY
from wildsift.hub.access.enrolment import enrolled_stations
from wildsift.hub.db import cameras, stations
from wildsift.hub.db.store import Database, reading
from wildsift.hub.settings import AlertSettings
from wildsift.mqtt.messages import Health

HOUR = 3600.0
ONLINE_FOR_S = 2.5 * HOUR  # Health comes hourly; a last will can be lost with the broker.
LOW_DISK = 0.05

Kind = Literal["silent_station", "disk", "silent_camera", "scene_changed", "station", "message"]


class Concern(NamedTuple):
    kind: Kind
    about: str  # The same for as long as the cause lasts, though the text changes.
    text: str


@dataclass
class Status:
    """One station, as the fleet page and the webhook see it."""

    name: str
    state: Literal["online", "offline", "revoked", "expected"] = "expected"
    contact_s: float | None = None  # Ages, in seconds.
    frame_s: float | None = None
    camera_s: dict[str, float] = field(default_factory=dict)
    health: Health | None = None
    health_s: float = 0  # The age of its figures.
    waiting: int = 0
    missing: int = 0  # Records, new or changed, that the station has and the hub lacks.
    missing_s: float | None = None  # The age of the oldest frame among them.
    concerns: list[Concern] = field(default_factory=list)

    @property
    def paused(self) -> bool:
        return bool(self.health and self.health.controls and self.health.controls.discarding_paused)

    @property
    def unmetered(self) -> bool:
        """Whether a picture can come now, and costs none of its data."""
        controls = self.health and self.health.controls
        return self.state == "online" and bool(controls and not controls.megabytes_per_day)

    @property
    def never_delivered(self) -> list[str]:
        devices = self.health.cameras if self.health else []
        return [camera.name for camera in devices if camera.silent_s is None]


def survey(
    db: Database, state: Path, limits: AlertSettings, now: float, only: str | None = None
) -> list[Status]:
    """Every station, or only one, with those that need attention first."""
    changed = cameras.with_changed_scene(db)
    fleet = {name: Status(name) for name in enrolled_stations(state) if only in (None, name)}
    for row in stations.listed(db, only):
        status = fleet[row.name] = _status(row, now)
        if not row.revoked:
            status.concerns = list(_concerns(status, changed[status.name], limits))
            if row.problem and now - (row.problem_at or 0) < DAY:
                text = f"The hub could not use a message: {row.problem}."
                status.concerns.append(Concern("message", "", text))
    return sorted(
        fleet.values(), key=lambda one: (not one.concerns, one.state == "revoked", one.name.lower())
    )


def missing_note(fleet: Sequence[Status]) -> str | None:
    """What the hub's records of these stations lack, to go with every count, list and export."""

    def names(some: list[Status]) -> str:
        return some[0].name if len(some) == 1 else words.plural(len(some), "station")

    notes = []
    if behind := [one for one in fleet if one.missing]:
        count = words.plural(sum(one.missing for one in behind), "new or changed record")
        ages = [one.missing_s for one in behind if one.missing_s is not None]
        oldest = f", the oldest from {words.ago(max(ages))}" if ages else ""
        notes.append(f"Still to arrive from {names(behind)}: {count}{oldest}.")
    if busy := [one for one in fleet if one.health and one.health.backlog]:
        count = words.plural(sum(one.health.backlog for one in busy if one.health), "file")
        notes.append(f"Still to be looked at by {names(busy)}: {count}.")
    if away := [one for one in fleet if one.state == "offline" and one.contact_s is not None]:
        since = "up to " * (len(away) > 1) + words.span(max(one.contact_s or 0 for one in away))
        notes.append(f"Nothing from {names(away)} for {since}, so any newer records are missing.")
    return " ".join(notes) or None


def read_missing_note(state: Path) -> str | None:
    with reading(state) as db:
        return missing_note(survey(db, state, AlertSettings(), time.time()))


def _status(row: stations.Station, now: float) -> Status:
    status = Status(row.name, "revoked" if row.revoked else "offline", waiting=row.waiting)
    if row.contact is not None:
        status.contact_s = now - row.contact
        if row.online and status.contact_s < ONLINE_FOR_S:
            status.state = "online"
    if health := stations.health_of(row):
        status.health, status.health_s, status.missing = health, now - row.health_at, row.missing
        if row.missing and health.unreported_s is not None:
            status.missing_s = health.unreported_s + status.health_s
        status.camera_s = {
            camera.name: camera.silent_s + status.health_s
            for camera in status.health.cameras
            if camera.silent_s is not None
        }
        status.frame_s = min(status.camera_s.values(), default=None)
    return status


def _concerns(status: Status, changed: list[str], limits: AlertSettings) -> Iterator[Concern]:
    if status.contact_s and status.contact_s > limits.silent_station_hours * HOUR:
        text = f"No contact for {words.span(status.contact_s)}. Check its power and its link."
        yield Concern("silent_station", "", text)
    if health := status.health:
        free, days = health.free_bytes, health.days_until_full
        if days is not None and days < limits.days_until_full:
            yield Concern("disk", "", f"The disk will be full in {words.span(days * DAY)}.")
        elif free is not None and free < LOW_DISK * (health.disk_bytes or 0):
            yield Concern("disk", "", f"The disk has only {words.size(free)} free.")
        for camera in health.cameras:
            # As last reported: a silent station must not make its cameras seem silent too.
            if camera.silent_s and camera.silent_s > limits.silent_camera_hours * HOUR:
                text = f"Nothing from {camera.name} for {words.span(camera.silent_s)}."
                yield Concern("silent_camera", camera.name, f"{text} Check its batteries and card.")
        # The keys are optional. Without them, alerts that differ only in figures count as one.
        for alert, key in zip(health.alerts, chain(health.alert_keys, repeat("")), strict=False):
            yield Concern("station", key or re.sub(r"[\d.,]+", "", alert), alert)
    for name in changed:
        text = f"The scene at {name} has changed. It may have been moved or covered."
        yield Concern("scene_changed", name, text)
