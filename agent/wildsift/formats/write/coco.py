"""COCO Camera Traps, with an annotation for each box, or else for the whole image."""

from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path

from wildsift import __version__
from wildsift.core.boxes import Box
from wildsift.formats.write.dataset import Dataset, Entry
from wildsift.formats.write.jsonfile import write_json

CLASSES = ("empty", "animal", "person", "vehicle", "unsure")  # The format reserves 0 for empty.


def write_coco(dataset: Dataset, out: Path) -> None:
    names = dict.fromkeys([*CLASSES, *dataset.species])
    categories = {name: number for number, name in enumerate(names)}
    description = dataset.project.title or f"Exported by wildsift {__version__}"
    write_json(
        out,
        {
            "info": {"version": "1", "description": description},
            "categories": ({"id": number, "name": name} for name, number in categories.items()),
            "images": map(_image, dataset),
            "annotations": _annotations(dataset, categories),
        },
    )


def _image(entry: Entry) -> dict[str, object]:
    record = entry.record
    image: dict[str, object] = {
        "id": entry.id,
        "file_name": entry.path,
        "location": record.camera,
        "datetime": entry.time.isoformat(" ", "seconds"),
        "seq_id": entry.burst_id,
        "seq_num_frames": entry.burst_length,
        "frame_num": entry.burst_index,
        **entry.provenance,
    }
    if record.width and record.height:
        image |= {"width": record.width, "height": record.height}
    if entry.bystanders:
        image["may_show_person"] = True
    if record.verdict == "unreadable":
        image["corrupt"] = True
    return image


def _annotations(dataset: Dataset, categories: dict[str, int]) -> Iterator[dict[str, object]]:
    for entry in dataset:
        finding = entry.finding
        if finding.observation == "unclassified":
            continue
        image_id = entry.id
        # Of several species, nobody has said which is in which box.
        boxes: Sequence[Box | None] = entry.boxes if len(finding.species) < 2 else []
        names = finding.species or [finding.observation]
        for number, (name, box) in enumerate(product(names, boxes or [None])):
            annotation: dict[str, object] = {
                "id": f"{image_id}-{number}",
                "image_id": image_id,
                "category_id": categories[name],
                "sequence_level_annotation": False,
                "decided_by": finding.decided_by,
            }
            if (score := entry.probability(name)) is not None:
                annotation["score"] = score
            if box:
                scales = (entry.record.width, entry.record.height) * 2
                annotation["bbox"] = [round(a * b) for a, b in zip(box[:4], scales, strict=True)]
            yield annotation
