"""Camtrap DP 1.0.2: three tables and their description, as a folder or a zip file."""

import posixpath
import re
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime
from pathlib import Path

from wildsift import __version__
from wildsift.core.errors import WildsiftError
from wildsift.formats.read.project import Project
from wildsift.formats.write.dataset import Dataset
from wildsift.formats.write.jsonfile import write_json
from wildsift.system.tables import write_csv

STANDARD = "https://raw.githubusercontent.com/tdwg/camtrap-dp/1.0.2"
DESCRIPTOR = "datapackage.json"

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

Row = Mapping[str, str | float | None]


class MissingFactsError(WildsiftError):
    """Names every fact that is missing."""


def write_camtrap(dataset: Dataset, out: Path) -> None:
    _require_facts(dataset)
    folder = out.with_name("package") if out.suffix.lower() == ".zip" else out
    folder.mkdir()
    # The media go first: they show which deployments have trouble with their clock.
    _write_table(folder, "media", _media(dataset))
    _write_table(folder, "observations", _observations(dataset))
    _write_table(folder, "deployments", _deployments(dataset))
    write_json(folder / DESCRIPTOR, _descriptor(dataset))
    if folder != out:
        with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
            for file in sorted(folder.iterdir()):
                archive.write(file, file.name)


def _require_facts(dataset: Dataset) -> None:
    owners: dict[str, list[str]] = {}  # The missing facts, and the cameras that lack just those.
    for camera, deployment in dataset.deployments.items():
        facts = ["latitude", "longitude", "start", "end"]
        start = deployment.start
        if not (start and start.tzinfo) or deployment.clock_follows_daylight_saving:
            facts.append("time_zone")
        if missing := [fact for fact in facts if getattr(deployment, fact) is None]:
            owners.setdefault(", ".join(missing), []).append(f'"{camera}"')
    wanted = [f"{facts} for camera {', '.join(names)}" for facts, names in owners.items()]
    if missing := [f for f in Project.model_fields if getattr(dataset.project, f) is None]:
        wanted.insert(0, f"{', '.join(missing)} for the project")
    if wanted:
        raise MissingFactsError(f"Camtrap DP needs more facts. Give {'; '.join(wanted)}.")


def _write_table(folder: Path, name: str, rows: Iterable[Row]) -> None:
    columns = COLUMNS[name].split()
    with (folder / f"{name}.csv").open("w", encoding="utf-8", newline="") as file:
        write_csv(file, columns, ([*map(row.get, columns)] for row in rows))


def _deployments(dataset: Dataset) -> Iterator[Row]:
    for camera, deployment in dataset.deployments.items():
        correction = deployment.clock_correction_s
        yield {
            "deploymentID": camera,
            "locationName": deployment.place,
            "latitude": deployment.latitude,
            "longitude": deployment.longitude,
            "deploymentStart": _stamp(dataset.clocks[camera].start),
            "deploymentEnd": _stamp(dataset.clocks[camera].end),
            "timestampIssues": "true"
            if dataset.outside[camera] or dataset.file_times[camera]
            else None,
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
        if not entry.in_deployment:
            comments.append("taken outside the deployment")
        yield {
            "mediaID": entry.id,
            "deploymentID": record.camera,
            "captureMethod": dataset.project.capture_method,
            "timestamp": _stamp(entry.time),
            "filePath": _allowed_path(entry.path),
            "filePublic": "false",
            "fileName": name,
            "fileMediatype": "image/png" if name.lower().endswith(".png") else "image/jpeg",
            "mediaComments": "; ".join(comments),
        }


def _observations(dataset: Dataset) -> Iterator[Row]:
    for entry in dataset:
        record, finding, media_id, time = entry.record, entry.finding, entry.id, _stamp(entry.time)
        probability = finding.probability
        for number, species in enumerate(finding.species or [None]):
            yield {
                "observationID": f"{media_id}-{number}",
                "deploymentID": record.camera,
                "mediaID": media_id,
                "eventID": entry.burst_id,
                "eventStart": time,
                "eventEnd": time,
                "observationLevel": "media",
                "observationType": TYPES.get(finding.observation, finding.observation),
                "scientificName": species,
                "classificationMethod": METHODS[finding.decided_by],
                "classifiedBy": entry.decider,
                "classificationTimestamp": _stamp(record.labelled_at) if record.label else None,
                "classificationProbability": None if probability is None else round(probability, 4),
                "observationComments": None if record.label else record.reason,
            }


def _descriptor(dataset: Dataset) -> dict[str, object]:
    project = dataset.project
    points = dict.fromkeys((d.longitude, d.latitude) for d in dataset.deployments.values())
    clocks = dataset.clocks.values()
    return {
        "profile": f"{STANDARD}/camtrap-dp-profile.json",
        "created": _stamp(datetime.now(UTC)),
        "contributors": [{"title": project.contact, "role": "contact"}],
        "sources": [{"title": "wildsift", "version": __version__}],
        "project": {
            "title": project.title,
            "samplingDesign": project.sampling_design,
            "captureMethod": [project.capture_method],
            "individualAnimals": project.individual_animals,
            "observationLevel": ["media"],
        },
        "spatial": {"type": "MultiPoint", "coordinates": list(points)},
        "temporal": {
            "start": min(clock.start.date().isoformat() for clock in clocks if clock.start),
            "end": max(clock.end.date().isoformat() for clock in clocks if clock.end),
        },
        "taxonomic": [{"scientificName": name} for name in dataset.species],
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
