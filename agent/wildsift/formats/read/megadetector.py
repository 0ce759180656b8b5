"""Another detector's verdicts, from a results file in MegaDetector's format."""

from collections.abc import Sequence
from pathlib import Path

from pydantic import BaseModel, RootModel

from wildsift.core.errors import WildsiftError
from wildsift.formats.read.documents import Document
from wildsift.formats.read.finder import FileFinder

_USUAL_THRESHOLD = 0.2  # MegaDetector v5's, for files that name none.


class _Detection(BaseModel):
    category: str | int
    conf: float


class _Image(BaseModel):
    file: str
    detections: list[_Detection] | None = None  # None: the detector failed on it.


class _Metadata(BaseModel):
    typical_detection_threshold: float = _USUAL_THRESHOLD


class _Info(BaseModel):
    detector_metadata: _Metadata = _Metadata()


_Categories = RootModel[dict[str, str]]


def read_detector(
    path: Path, files: Sequence[Path], roots: Sequence[Path], threshold: float | None
) -> tuple[dict[Path, bool], float]:
    """Whether it saw an animal in each of `files`, and the confidence that it needed for that."""
    cure = "Give the JSON that the detector wrote."
    document = Document(path, "a MegaDetector results file", cure)
    finders = [FileFinder(root) for root in dict.fromkeys(roots)]
    info, categories, wanted = _Info(), {"1": "animal"}, set(files)
    detections: dict[Path, list[_Detection]] = {}
    for entry in document.entries(["images"]):
        if entry.key == "info":
            info = document.parse(entry, _Info)
        elif entry.key == "detection_categories":
            categories = document.parse(entry, _Categories).root
        elif entry.key == "images":
            image = document.parse(entry, _Image)
            file = next(filter(None, (finder.find(image.file) for finder in finders)), None)
            if file and file in wanted:
                detections[file] = image.detections or []
    if threshold is None:
        threshold = info.detector_metadata.typical_detection_threshold
    animal = {number for number, name in categories.items() if name.casefold() == "animal"}
    if not animal:
        raise WildsiftError(f"{path} has no category named animal. Check its detection_categories.")

    verdicts = {
        file: any(str(found.category) in animal and found.conf >= threshold for found in boxes)
        for file, boxes in detections.items()
    }
    if missing := [file for file in files if file not in verdicts]:
        raise WildsiftError(
            f"{path} lacks {len(missing):,} of the labelled files, such as {missing[0]}."
            f" Run the detector on {roots[0]}, with relative file names."
        )
    return verdicts, threshold
