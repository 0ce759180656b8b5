"""The records of one export. They wait on disk, so that any number fits in a Pi's memory."""

import hashlib
import posixpath
import sqlite3
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from wildsift.core.boxes import Box
from wildsift.core.deployments import Deployments, Schedule, for_cameras
from wildsift.core.finding import Finding, find
from wildsift.core.records import Deployment, Record
from wildsift.core.terms import Medium
from wildsift.formats.read.project import Project

_SCHEMA = """
PRAGMA journal_mode = OFF;
PRAGMA synchronous = OFF;
CREATE TABLE records (camera, file, frame, present, taken, start_s, burst, label, json);
"""

# A camera reuses file names: the picture that is in the folder now, or else the newest, owns one.
_INDEXES = """
CREATE INDEX by_time ON records (camera, taken, file, start_s);
CREATE TABLE bursts AS SELECT camera, burst, count(*) AS length,
    coalesce(group_concat(DISTINCT label), '') AS labels FROM records GROUP BY camera, burst;
CREATE INDEX by_burst ON bursts (camera, burst);
CREATE TABLE owners AS SELECT camera, file, frame AS owner, max(present || taken)
    FROM records WHERE start_s IS NULL GROUP BY camera, file HAVING count(*) > 1;
CREATE INDEX by_file ON owners (camera, file);
"""

_IN_ORDER = """
SELECT json, length, labels, owner FROM records INDEXED BY by_time
JOIN bursts USING (camera, burst) LEFT JOIN owners USING (camera, file)
ORDER BY camera, taken, file, start_s
"""


@dataclass(frozen=True, slots=True)
class Entry:
    record: Record
    path: str  # Unique among pictures. Starts with the camera if there are several.
    time: datetime  # Corrected. Naive if the offset is unknown.
    deployment: Deployment
    deployment_index: int  # Among the camera's.
    in_deployment: bool
    finding: Finding
    burst_length: int
    burst_index: int

    @property
    def id(self) -> str:
        """Unique even among copies of one picture, and the same in every export."""
        key = f"{self.record.camera}\0{self.record.file}\0{self.record.frame}"
        return hashlib.sha256(key.encode()).hexdigest()[:24]

    @property
    def boxes(self) -> list[Box]:
        """The likeliest first. What moved is taken for whatever the frame was found to hold."""
        if self.finding.observation in ("empty", "unclassified"):
            return []
        subject, boxes = self.finding.subject, self.record.boxes
        own = [box for box in boxes if box.category == subject]
        return own or [box._replace(category=subject) for box in boxes if box.category == "animal"]

    @property
    def bystanders(self) -> list[Box]:
        """The people that the detector saw in a frame whose label names something else."""
        if self.finding.observation not in ("animal", "vehicle"):
            return []
        return [box for box in self.record.boxes if box.category == "person"]

    @property
    def burst_id(self) -> str:
        return f"{self.record.camera}:{self.record.burst}"

    @property
    def decider(self) -> str | None:
        """The person's or the model's name."""
        if self.finding.decided_by == "person":
            naming = None if self.record.species else self.record.naming
            named = naming and self.finding.observation == "animal" and naming.by
            return named or self.record.labelled_by
        return f"wildsift {self.record.model}".strip() if self.finding.decided_by else None

    def probability(self, species: str | None) -> float | None:
        """Of the model's last word: the species if it named that, or else the observation."""
        found = self.finding
        chance = found.species[species] if species and found.named_by == "model" else None
        chance = found.probability if chance is None else chance
        return None if chance is None else round(chance, 4)

    @property
    def provenance(self) -> dict[str, object]:
        """What the JSON formats have no field for."""
        return {
            "decided_by": self.finding.decided_by,
            "decider": self.decider,
            **({"named_by": self.finding.named_by} if self.finding.named_by else {}),
            "verdict": self.record.verdict,
            "stored": self.record.place,
            "time_source": self.record.time_source,
        }


class Dataset:
    """Gives its entries by camera and time, as often as asked."""

    def __init__(
        self,
        records: Iterable[Record],
        media: Collection[Medium],
        deployments: Deployments,
        project: Project,
        scratch: Path,
    ) -> None:
        self.project = project
        self.counts: Counter[str] = Counter()  # Records per camera.
        self.left_out: Counter[str] = Counter()  # Those of a medium that the format cannot hold.
        self.without_offset: set[str] = set()  # Cameras, known after one pass.
        self.outside: Counter[str] = Counter()  # Records outside the deployment, likewise.
        self.file_times: Counter[str] = Counter()  # Records without a capture time.
        self._species: set[str] = set()
        self._db = sqlite3.connect(scratch)
        self._db.executescript(_SCHEMA)
        rows = self._rows(records, media)
        self._db.executemany("INSERT INTO records VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)
        self._db.executescript(_INDEXES)
        given = for_cameras(deployments, {*self.counts, *self.left_out})
        self.schedules = {camera: Schedule(given.get(camera, ())) for camera in sorted(self.counts)}
        self.without_deployment = self.counts.keys() - given.keys()
        self.without_records = {
            camera: Schedule(given[camera])
            for camera in sorted(given.keys() - self.counts.keys() - self.left_out.keys())
        }

    @property
    def species(self) -> list[str]:
        """Those of pictures, and those that people named in sound."""
        return sorted(self._species)

    def close(self) -> None:
        self._db.close()

    def __iter__(self) -> Iterator[Entry]:
        folders = _folders(self.counts)
        seen: dict[tuple[str, int], int] = {}  # Holds only the bursts that are under way.
        self.outside.clear()
        for json, length, labels, owner in self._db.execute(_IN_ORDER):
            record = Record.model_validate_json(json)
            burst = record.camera, record.burst
            index = seen.pop(burst, 0)
            if index + 1 < length:
                seen[burst] = index + 1
            path = folders[record.camera] + record.file
            if owner and owner != record.frame:
                stem, suffix = posixpath.splitext(path)
                path = f"{stem}~{record.frame[:8]}{suffix}"
            schedule = self.schedules[record.camera]
            nth, time, covered = schedule.place(record.taken, record.start_s or 0)
            if not time.tzinfo:
                self.without_offset.add(record.camera)
            if not covered:
                self.outside[record.camera] += 1
            finding = find(record, labels.split(","))
            deployment = schedule.deployments[nth]
            yield Entry(record, path, time, deployment, nth, covered, finding, length, index)

    def _rows(
        self, records: Iterable[Record], media: Collection[Medium]
    ) -> Iterator[tuple[object, ...]]:
        for record in records:
            if record.medium not in media:
                self.left_out[record.camera] += 1
                continue
            self.counts[record.camera] += 1
            if record.time_source == "file":
                self.file_times[record.camera] += 1
            if record.label == "animal":
                self._species.update(record.species)
            self._species.update(record.naming.species if record.naming else ())
            yield (
                record.camera,
                record.file,
                record.frame,
                record.place == "folder",
                record.taken.isoformat(),
                record.start_s,
                record.burst,
                record.label,
                record.model_dump_json(),
            )


def _folders(cameras: Collection[str]) -> dict[str, str]:
    """Each camera's folder, seen from the nearest folder that holds them all."""
    parts = {camera: camera.split("/") for camera in cameras}
    shared = len(posixpath.commonprefix(list(parts.values())))
    return {camera: "".join(f"{part}/" for part in own[shared:]) for camera, own in parts.items()}
