"""MegaDetector's output format 1.6, which Timelapse opens."""

from pathlib import Path
from typing import Any

from wildsift import __version__
from wildsift.core.boxes import Box
from wildsift.core.finding import LIKELY
from wildsift.core.people import SURE
from wildsift.core.records import Record
from wildsift.formats.write.dataset import Dataset, Entry
from wildsift.formats.write.jsonfile import write_json
from wildsift.system.folders import is_clip

CATEGORIES = {"animal": "1", "person": "2", "vehicle": "3"}


def write_megadetector(dataset: Dataset, out: Path) -> None:
    species = {name: str(number) for number, name in enumerate(dataset.species)}
    # Review tools choose thresholds by the detector's name unless the file gives them.
    thresholds = {"typical_detection_threshold": LIKELY, "conservative_detection_threshold": 0.05}
    document: dict[str, object] = {
        "info": {
            "format_version": "1.6",
            "detector": f"wildsift {__version__}",
            "detector_metadata": thresholds,
        },
        "detection_categories": {number: name for name, number in CATEGORIES.items()},
    }
    if species:
        document["classification_categories"] = {number: name for name, number in species.items()}
    images = (_as_video(_image(entry, species), entry.record) for entry in dataset)
    write_json(out, document | {"images": images})


def _as_video(image: dict[str, Any], record: Record) -> dict[str, Any]:
    """A clip's detections are those of its likeliest sample."""
    if clip := record.clip:
        numbers = [round(at_s * clip.frame_rate) for at_s in clip.samples_s]
        for detection in image["detections"] or ():
            detection["frame_number"] = numbers[0]
        return image | {"frame_rate": clip.frame_rate, "frames_processed": sorted(numbers)}
    if is_clip(record.file):  # The format gives a video without a frame rate no detections.
        failure = {"failure": record.reason or "unreadable", "detections": None}
        return image | failure | {"frame_rate": -1, "frames_processed": []}
    return image


def _image(entry: Entry, species: dict[str, str]) -> dict[str, object]:
    record, finding = entry.record, entry.finding
    image = {"file": entry.path, **entry.provenance}
    if record.label == "empty":
        return image | {"detections": []}
    if finding.decided_by == "model" and finding.observation in ("person", "vehicle"):
        confidence = max(finding.probability or 0, SURE["person"])  # It may have it from its burst.
    elif record.label == "unsure":  # It was kept, so no usual threshold may hide it.
        confidence = max(record.p_animal or 0, LIKELY)
    elif record.label or finding.decided_by == "person":
        confidence = 1.0
    elif record.verdict == "unreadable":
        return image | {"failure": record.reason or "unreadable", "detections": None}
    elif record.p_animal is None:
        return image | {"failure": "not scored yet", "detections": None}
    else:
        confidence = record.p_animal
    names = [[species[name], p] for name, p in finding.species.items()]
    detections = []
    # The format has no detection without a box, so the whole frame stands in for none.
    for number, box in enumerate(entry.boxes or [Box(0.0, 0.0, 1.0, 1.0, finding.subject)]):
        detection: dict[str, object] = {
            "category": CATEGORIES[box.category],
            "conf": round(min(box.confidence, confidence) if number else confidence, 4),
            "bbox": box[:4],
        }
        if names and box.category == "animal":
            detection["classifications"] = names
        detections.append(detection)
    detections += [
        {"category": CATEGORIES["person"], "conf": round(box.confidence, 4), "bbox": box[:4]}
        for box in entry.bystanders
    ]
    return image | {"detections": detections}
