"""Camtrap DP 1.0.2: three tables and their description, as a folder or a zip file."""

import hashlib
import posixpath
import re
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime
from itertools import chain, groupby
from pathlib import Path

from wildsift import __version__
from wildsift.core.deployments import Schedule
from wildsift.core.errors import WildsiftError
from wildsift.core.events import Event, EventFinder
from wildsift.core.people import SHOWS
from wildsift.core.sightings import UNNAMED, condense, sightings_of
from wildsift.core.words import some
from wildsift.formats.read.sightings import FILE_TIME_TAG
from wildsift.formats.write.dataset import Dataset, Entry
from wildsift.formats.write.jsonfile import write_json
from wildsift.system.folders import CLIP_TYPES
from wildsift.system.tables import write_csv

STANDARD = "https://raw.githubusercontent.com/tdwg/camtrap-dp/1.0.2"
DESCRIPTOR = "datapackage.json"
_TYPES = CLIP_TYPES | {".png": "image/png"}

# Validators want every column, also the empty ones.
COLUMNS = {
    "deployments": """deploymentID locationID locationName latitude longitude
        coordinateUncertainty deploymentStart deploymentEnd setupBy cameraID cameraModel
        cameraDelay cameraHeight cameraDepth cameraTilt cameraHeading detectionDistance
        timestampIssues baitUse featureType habitat deploymentGroups deploymentTags
        deploymentComments""",
    "media": """mediaID deploymentID captureMethod timestamp filePath filePublic fileName
        fileMediatype exifData favorite mediaComments""",
    "observations": """observationID deploymentID mediaID eventID eventStart eventEnd
        observationLevel observationType cameraSetupType scientificName count lifeStage sex
        behavior individualID individualPositionRadius individualPositionAngle individualSpeed
        bboxX bboxY bboxWidth bboxHeight classificationMethod classifiedBy
        classificationTimestamp classificationProbability observationTags observationComments""",
}
TYPES = {"empty": "blank", "person": "human", "unsure": "unknown"}
METHODS = {"person": "human", "model": "machine", None: None}
ANY_ANIMAL = "Animalia"
GBIF_LICENSES = ("CC0-1.0", "CC-BY-4.0", "CC-BY-NC-4.0")
_SCIENTIFIC = re.compile(r"[A-Z][a-z]+( [a-z.-]+){0,2}")
_PROJECT_FACTS = ("title", "contact", "sampling_design", "capture_method")

Row = Mapping[str, str | float | None]


class MissingFactsError(WildsiftError):
    """Names every fact that is missing."""


def write_camtrap(dataset: Dataset, out: Path) -> None:
    _require_facts(dataset)
    folder = out.with_name("package") if out.suffix.lower() == ".zip" else out
    folder.mkdir()
    # The media go first: they show which deployments have trouble with their clock.
    _write_table(folder, "media", _media(dataset))
    taxa = set(dataset.species)
    observations = chain(_observations(dataset), _event_observations(dataset, taxa))
    _write_table(folder, "observations", observations)
    _write_table(folder, "deployments", _deployments(dataset))
    write_json(folder / DESCRIPTOR, _descriptor(dataset, taxa))
    if folder != out:
        with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
            for file in sorted(folder.iterdir()):
                archive.write(file, file.name)


def cameras_of(dataset: Dataset) -> dict[str, Schedule]:
    """A camera that saw nothing is effort too, if its deployments are fully described."""
    silent = dataset.without_records.items()
    return dataset.schedules | {name: own for name, own in silent if not _missing_facts(own)}


def camtrap_notes(dataset: Dataset) -> Iterator[str]:
    if silent := cameras_of(dataset).keys() - dataset.schedules.keys():
        yield f"There is no record of {some(silent)}: it is listed as a camera that saw nothing."
    if plain := [name for name in dataset.species if not _SCIENTIFIC.fullmatch(name)]:
        yield f"GBIF needs scientific names, and these do not look like any: {some(plain)}."
    if dataset.project.license not in GBIF_LICENSES:
        yield f"GBIF needs the project's license to be one of {', '.join(GBIF_LICENSES)}."


def _missing_facts(schedule: Schedule) -> list[str]:
    missing: dict[str, bool] = {}
    for deployment, clock in zip(schedule.deployments, schedule.clocks, strict=True):
        start = deployment.start
        facts: dict[str, object] = {
            "latitude": deployment.latitude,
            "longitude": deployment.longitude,
            "start": start,
            "end": clock.end,
        }
        if not (start and start.tzinfo) or deployment.clock_follows_daylight_saving:
            facts["time_zone"] = deployment.time_zone
        missing |= {name: True for name, value in facts.items() if value is None}
    return list(missing)


def _require_facts(dataset: Dataset) -> None:
    owners: dict[str, list[str]] = {}  # The missing facts, and the cameras that lack just those.
    for camera, schedule in dataset.schedules.items():
        if missing := _missing_facts(schedule):
            owners.setdefault(", ".join(missing), []).append(f'"{camera}"')
    wanted = [f"{facts} for camera {', '.join(names)}" for facts, names in owners.items()]
    if missing := [fact for fact in _PROJECT_FACTS if getattr(dataset.project, fact) is None]:
        wanted.insert(0, f"{', '.join(missing)} for the project")
    if wanted:
        raise MissingFactsError(f"Camtrap DP needs more facts. Give {'; '.join(wanted)}.")


def _write_table(folder: Path, name: str, rows: Iterable[Row]) -> None:
    columns = COLUMNS[name].split()
    with (folder / f"{name}.csv").open("w", encoding="utf-8", newline="") as file:
        write_csv(file, columns, ([*map(row.get, columns)] for row in rows))


def _deployment_id(camera: str, schedule: Schedule, index: int) -> str:
    return f"{camera}#{index + 1}" if len(schedule.deployments) > 1 else camera


def _deployment_of(dataset: Dataset, entry: Entry) -> str:
    camera = entry.record.camera
    return _deployment_id(camera, dataset.schedules[camera], entry.deployment_index)


def _deployments(dataset: Dataset) -> Iterator[Row]:
    for camera, schedule in cameras_of(dataset).items():
        doubtful = dataset.outside[camera] or dataset.file_times[camera]
        for index, deployment in enumerate(schedule.deployments):
            correction = deployment.clock_correction_s
            yield {
                "deploymentID": _deployment_id(camera, schedule, index),
                "locationName": deployment.place,
                "latitude": deployment.latitude,
                "longitude": deployment.longitude,
                "deploymentStart": _stamp(schedule.clocks[index].start),
                "deploymentEnd": _stamp(schedule.clocks[index].end),
                "cameraID": camera,
                "timestampIssues": "true" if doubtful else None,
                "deploymentComments": f"Clock corrected by {correction:+.0f} s."
                if correction
                else None,
            }


def _media(dataset: Dataset) -> Iterator[Row]:
    for entry in dataset:
        record = entry.record
        name = posixpath.basename(record.file)
        comments = [] if record.place == "folder" else [f"stored: {record.place}"]
        if record.time_source == "file":
            comments.append("timestamp is only the file's")
        if entry.bystanders:
            comments.append(SHOWS.format("person"))
        if not entry.in_deployment:
            comments.append("taken outside the deployment")
        yield {
            "mediaID": entry.id,
            "deploymentID": _deployment_of(dataset, entry),
            "captureMethod": dataset.project.capture_method,
            "timestamp": _stamp(entry.time),
            "filePath": _allowed_path(entry.path),
            "filePublic": "false",
            "fileName": name,
            "fileMediatype": _TYPES.get(posixpath.splitext(name)[1].lower(), "image/jpeg"),
            "mediaComments": "; ".join(comments),
        }


def _observations(dataset: Dataset) -> Iterator[Row]:
    for entry in dataset:
        record, finding, media_id, time = entry.record, entry.finding, entry.id, _stamp(entry.time)
        # A row for each box would count one animal twice, so only the likeliest is given.
        box = entry.boxes[0][:4] if entry.boxes and len(finding.species) < 2 else ()
        for number, species in enumerate(finding.species or [None]):
            yield {
                "observationID": f"{media_id}-{number}",
                "deploymentID": _deployment_of(dataset, entry),
                "mediaID": media_id,
                "eventID": entry.burst_id,
                "eventStart": time,
                "eventEnd": time,
                "observationLevel": "media",
                "observationType": TYPES.get(finding.observation, finding.observation),
                "scientificName": species,
                **dict(zip(("bboxX", "bboxY", "bboxWidth", "bboxHeight"), box, strict=False)),
                "classificationMethod": METHODS[finding.decided_by],
                "classifiedBy": entry.decider,
                "classificationTimestamp": _stamp(record.labelled_at) if record.label else None,
                "classificationProbability": entry.probability(species),
                "observationComments": None if record.label else record.reason,
            }


def _events(dataset: Dataset) -> Iterator[Event]:
    finder = EventFinder(dataset.project.gap_minutes)
    for (_, index, deployed), entries in groupby(
        dataset, lambda entry: (entry.record.camera, entry.deployment_index, entry.in_deployment)
    ):
        for seen in condense(s for e in entries for s in sightings_of(e.record, e.finding, e.time)):
            if event := finder.add(seen, index, seen.time, deployed):
                yield event
    yield from finder.finish()


def _event_observations(dataset: Dataset, taxa: set[str]) -> Iterator[Row]:
    """GBIF makes an occurrence of each of these, and of no other row. Fills in `taxa`."""
    for event in (event for event in _events(dataset) if event.deployed):
        deployment = _deployment_id(event.camera, dataset.schedules[event.camera], event.deployment)
        name = ANY_ANIMAL if event.species == UNNAMED else event.species
        taxa.add(name)
        key = f"{deployment}\0{name}\0{event.start_s}\0{event.bursts[0]}"
        event_id = hashlib.sha256(key.encode()).hexdigest()[:24]
        by_person = event.decided_by == "person"
        yield {
            "observationID": event_id,
            "deploymentID": deployment,
            "eventID": event_id,
            "eventStart": _stamp(event.start),
            "eventEnd": _stamp(event.end),
            "observationLevel": "event",
            "observationType": "animal",
            "scientificName": name,
            "count": event.individuals or 1,
            "classificationMethod": METHODS["person" if by_person else "model"],
            "classifiedBy": None if by_person else "wildsift",
            "observationTags": FILE_TIME_TAG if event.time_guessed else None,
            "observationComments": None if event.individuals else "Not counted: at least one.",
        }


def _descriptor(dataset: Dataset, taxa: set[str]) -> dict[str, object]:
    project = dataset.project
    schedules = cameras_of(dataset).values()
    points = dict.fromkeys((d.longitude, d.latitude) for own in schedules for d in own.deployments)
    clocks = [clock for own in schedules for clock in own.clocks]
    licenses = [
        {"name": project.license, "scope": "data"},
        {"name": project.media_license or project.license, "scope": "media"},
    ]
    return {
        "title": project.title,
        **({"licenses": licenses} if project.license else {}),
        "profile": f"{STANDARD}/camtrap-dp-profile.json",
        "created": _stamp(datetime.now(UTC)),
        "contributors": [{"title": project.contact, "role": "contact"}],
        "sources": [{"title": "wildsift", "version": __version__}],
        "project": {
            "title": project.title,
            "samplingDesign": project.sampling_design,
            "captureMethod": [project.capture_method],
            "individualAnimals": project.individual_animals,
            "observationLevel": ["media", "event"],
        },
        "spatial": {"type": "MultiPoint", "coordinates": list(points)},
        "temporal": {
            "start": min(clock.start.date().isoformat() for clock in clocks if clock.start),
            "end": max(clock.end.date().isoformat() for clock in clocks if clock.end),
        },
        "taxonomic": [{"scientificName": name} for name in sorted(taxa)],
        "resources": [
            {
                "name": name,
                "path": f"{name}.csv",
                "profile": "tabular-data-resource",
                "format": "csv",
                "mediatype": "text/csv",
                "encoding": "utf-8",
                "schema": f"{STANDARD}/{name}-table-schema.json",
            }
            for name in COLUMNS
        ],
    }


def _stamp(moment: datetime | None) -> str | None:
    """The standard has no time without an offset."""
    return moment.isoformat(timespec="seconds") if moment and moment.tzinfo else None


def _allowed_path(path: str) -> str:
    """Percent-encode what the standard forbids in a path, and what would start a formula."""
    return re.sub(r"^[./~=+@-]|(?<=\.)\.|[\t\r\n]", lambda match: f"%{ord(match[0]):02X}", path)
