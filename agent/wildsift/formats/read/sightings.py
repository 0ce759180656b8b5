"""Records that were saved as a table: a CSV export, another tool's table, or a Camtrap DP."""

import re
import sys
from collections import Counter
from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

from wildsift.core.deployments import Deployments, folded
from wildsift.core.errors import WildsiftError
from wildsift.core.finding import Observation
from wildsift.core.records import Deployment
from wildsift.core.sightings import UNNAMED, Decider, Sighting, condense
from wildsift.formats.read.archive import unpacked
from wildsift.formats.read.categories import is_category, known_label
from wildsift.formats.read.dates import CURE, date_order, iso_moment, read_moment
from wildsift.formats.read.deployments import CAMERA_COLUMNS, TOTAL, read_deployments
from wildsift.system.tables import Row, blank_not_given, given, read_table

FILE_TIME_TAG = "time_source:file"  # In a Camtrap DP, on an event without a capture time.

_REQUIRED = ["camera", "time", "species"]
_OPTIONAL = ("count", "burst", "frame", "start_s", "named_by", "eventid", "mediaid")
_ALIASES = {
    "camera": [*CAMERA_COLUMNS, "deployment_id", "site", "location"],
    "time": [
        "eventStart",
        "DateTimeOriginal",
        "datetime",
        "date_time",
        "timestamp",
        "start",
        "date",
    ],
    "species": ["scientificName", "scientific_name", "common_name"],
    "observation": ["observationType"],
    "decided_by": ["classificationMethod"],
    "count": ["individuals", "number_of_objects"],
}
_DECIDERS: dict[str, Decider] = {
    "person": "person",
    "human": "person",
    "model": "model",
    "machine": "model",
}
_UNNAMED = frozenset({"animalia", "unknown", "unidentified"})
_PACKAGE = ("deployments.csv", "observations.csv")


class SavedRecords(NamedTuple):
    sightings: list[Sighting]
    deployments: Deployments  # Those that came with them.
    notes: list[str]


def read_sightings(path: Path) -> SavedRecords:
    if path.suffix.lower() == ".zip":
        with unpacked(path, _PACKAGE) as folder:
            return _read_package(folder)
    if path.is_dir() or path.name == "datapackage.json":
        return _read_package(path if path.is_dir() else path.parent)
    table = _Table(path)
    return table.result(list(condense(s for row in table.rows() for s in table.read(row))), {})


def _read_package(folder: Path) -> SavedRecords:
    """A package may tell of an animal twice: in each picture, and in an event."""
    if absent := [name for name in _PACKAGE if not (folder / name).is_file()]:
        raise WildsiftError(f"{folder} has no {absent[0]}. Give a table, or a Camtrap DP.")
    deployments: dict[str, list[Deployment]] = {}
    for name, several in read_deployments(folder / "deployments.csv", {}).deployments.items():
        deployments.setdefault(_camera_of(name), []).extend(several)
    table = _Table(folder / "observations.csv")
    pictures: list[Sighting] = []
    events: list[Sighting] = []
    for row in table.rows():
        of_event = row.cells.get("observationlevel") == "event"
        row.cells["camera"] = _camera_of(row.cells["camera"])
        if FILE_TIME_TAG in row.cells.get("observationtags", ""):
            row.cells["time_source"] = "file"
        if not of_event:
            row.cells["burst"] = row.cells.get("eventid", "")
            row.cells["frame"] = row.cells.get("mediaid", "")
        for seen in table.read(row):
            end = iso_moment(row.cells.get("eventend", ""))
            if end and end.tzinfo and seen.time.tzinfo and end > seen.time:
                seen = seen._replace(length_s=(end - seen.time).total_seconds())
            (events if of_event else pictures).append(seen)
    # The events name the animals. The pictures still show when the camera worked, and who decided.
    with_events, with_pictures = ({seen.camera for seen in kind} for kind in (events, pictures))
    sightings = [s._replace(species=None) if s.camera in with_events else s for s in pictures]
    sightings += [s._replace(further=s.camera in with_pictures) for s in events]
    if any(seen.length_s for seen in events):
        table.notes.append("The package's own events are joined where close, but never split.")
    return table.result(sightings, deployments)


def _camera_of(deployment: str) -> str:
    """wildsift numbers the deployments of a camera that has several."""
    return re.sub(r"(?<=.)#\d+$", "", deployment)


class _Table:
    def __init__(self, path: Path) -> None:
        self._path = path
        self.notes: list[str] = []
        self._spellings: Counter[str] = Counter()
        self._cameras: dict[str, str] = {}
        self._last_frame: tuple[str, str | None, str] | None = None

    def rows(self) -> Iterator[Row]:
        for row in read_table(self._path, _REQUIRED, dict.fromkeys(_OPTIONAL, ()) | _ALIASES):
            blank_not_given(row.cells, *_OPTIONAL)
            yield row

    def read(self, row: Row) -> Iterator[Sighting]:
        cells = row.cells
        camera, text = sys.intern(cells["camera"]), _moment_text(cells)
        if "frame" not in cells:  # The name was typed, and is no folder's.
            camera = self._cameras.setdefault(folded(camera), camera)
        time = iso_moment(text) or read_moment(text, self._order)
        if time is None and any(TOTAL.match(cells[column]) for column in _REQUIRED):
            self.notes.append(f"{self._path} row {row.number} is taken for a sum and left out.")
            return
        if time is None or not camera:
            cause = f"{text!r} is not a date and time. {CURE}" if camera else "It has no camera."
            raise WildsiftError(f"{self._path} row {row.number}: {cause}")
        observation, species = _meaning(cells.get("observation", ""), cells["species"])
        if species:
            self._spellings[species] += 1
        into, decider = cells.get("start_s"), cells.get("named_by") or cells.get("decided_by", "")
        decided_by = _DECIDERS.get(decider.lower(), "unstated")
        if observation == "unclassified" or (observation == "unsure" and not into):
            decided_by = "nobody"
        frame = camera, cells.get("frame"), cells.get("file", "")
        further, self._last_frame = bool(frame[1]) and frame == self._last_frame, frame
        # Only beside a frame's id is this column sure to name a burst, and not its size.
        burst = frame[1] and (frame[1] if into else cells.get("burst"))
        try:
            if camera_time := iso_moment(cells.get("camera_time", "")):
                camera_time += timedelta(seconds=float(into.replace(",", ".")) if into else 0)
            individuals = _count(cells.get("count", ""))
        except (ValueError, OverflowError):
            raise WildsiftError(
                f"{self._path} row {row.number}: its count or start_s is not a plain number."
            ) from None
        yield Sighting(
            camera,
            time,
            observation,
            species,
            decided_by,
            burst or None,
            "sound" if into else "picture",
            cells.get("time_source") == "file" or not _has_time_of_day(text, time),
            individuals,
            further=further,
            camera_time=camera_time,
        )

    def result(self, sightings: list[Sighting], deployments: Deployments) -> SavedRecords:
        """Names that differ only in letter case are one species, under its commonest spelling."""
        usual: dict[str, str] = {}
        for name, _ in self._spellings.most_common():
            usual.setdefault(name.casefold(), name)
        if len(usual) < len(self._spellings):
            sightings = [
                seen._replace(species=seen.species and usual[seen.species.casefold()])
                for seen in sightings
            ]
        return SavedRecords(sightings, deployments, self.notes)

    @cached_property
    def _order(self) -> str:
        """Costs a second pass, which a table of ISO dates is spared."""
        return date_order(self._path, ((r.number, _moment_text(r.cells)) for r in self.rows()))


def _moment_text(cells: Mapping[str, str]) -> str:
    """Some tables give the date a column of its own."""
    date, time = cells.get("date"), cells["time"]
    return f"{date} {time}".strip() if date and (not time or ":" in time[:3]) else time


def _has_time_of_day(text: str, time: datetime) -> bool:
    return bool(time.hour or time.minute) or text.count(":") > 2 * (text[4:5] == ":")


def _count(text: str) -> int | None:
    return max(int(float(text.replace(",", ".") or 0)), 0) or None


@lru_cache(maxsize=4096)
def _meaning(observation: str, species: str) -> tuple[Observation, str | None]:
    """Either cell may say that there is no animal, as many tables have only the species."""
    name = " ".join(species.split())
    key, stated = name.casefold(), observation.casefold()
    if stated == "unclassified":
        return "unclassified", None
    if (kind := known_label(stated)) and kind != "animal":
        return kind, None
    if not (given(key) if kind else is_category(key)) or key == "unclassified":
        return ("animal", UNNAMED) if kind else ("unclassified", None)
    if key in _UNNAMED or known_label(key) == "animal":
        return "animal", UNNAMED
    return (label, None) if (label := known_label(key)) else ("animal", name)
