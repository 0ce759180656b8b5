"""CSV: a row for each frame or sound segment, and one more for each further species in it."""

from collections.abc import Iterator
from pathlib import Path

from wildsift.formats.write.dataset import Dataset
from wildsift.system.tables import write_csv

COLUMNS = (
    *("camera", "file", "time", "camera_time", "start_s", "end_s", "burst", "light"),
    *("observation", "species", "probability", "decided_by", "decider", "label", "labelled_at"),
    *("p_animal", "verdict", "reason", "stored", "place", "latitude", "longitude", "frame"),
    *("time_source", "named_by", "count"),
)


def write_table(dataset: Dataset, out: Path) -> None:
    # Excel garbles accents without the byte-order mark.
    with out.open("w", encoding="utf-8-sig", newline="") as file:
        write_csv(file, COLUMNS, _rows(dataset))


def _rows(dataset: Dataset) -> Iterator[tuple[str | float | None, ...]]:
    for entry in dataset:
        record, finding = entry.record, entry.finding
        deployment = entry.deployment
        for species in finding.species or [None]:
            yield (
                record.camera,
                entry.path,
                entry.time.isoformat(timespec="seconds"),
                record.taken.isoformat(timespec="seconds"),
                record.start_s,
                record.end_s,
                record.burst,
                record.light,
                finding.observation,
                species,
                entry.probability(species),
                finding.decided_by,
                entry.decider,
                record.label,
                record.labelled_at.isoformat(timespec="seconds") if record.labelled_at else None,
                _rounded(record.p_animal),
                record.verdict,
                record.reason,
                record.place,
                deployment.place,
                deployment.latitude,
                deployment.longitude,
                record.frame,
                record.time_source,
                finding.named_by,
                finding.individuals if len(finding.species) < 2 else None,
            )


def _rounded(probability: float | None) -> float | None:
    return None if probability is None else round(probability, 4)
