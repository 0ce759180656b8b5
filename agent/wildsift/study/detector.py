"""Another detector's verdicts, from a results file in MegaDetector's format."""

from collections.abc import Sequence
from pathlib import Path

from pydantic import BaseModel

from wildsift.documents import read_json
from wildsift.errors import WildsiftError
from wildsift.labels import FileFinder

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


class _Results(BaseModel):
    images: list[_Image]
    detection_categories: dict[str, str] = {"1": "animal"}
    info: _Info = _Info()


def read_detector(
    path: Path, files: Sequence[Path], roots: Sequence[Path], threshold: float | None
) -> tuple[dict[Path, bool], float]:
    """Whether it saw an animal in each of `files`, and the confidence that it needed for that."""
    cure = "Give the JSON that the detector wrote."
    results = read_json(path, _Results, "a MegaDetector results file", cure)
    if threshold is None:
        threshold = results.info.detector_metadata.typical_detection_threshold
    categories = results.detection_categories
    animal = {number for number, name in categories.items() if name.casefold() == "animal"}
    if not animal:
        raise WildsiftError(f"{path} has no category named animal. Check its detection_categories.")

    finders = [FileFinder(root) for root in dict.fromkeys(roots)]
    verdicts = {}
    for image in results.images:
        if file := next(filter(None, (finder.find(image.file) for finder in finders)), None):
            verdicts[file] = any(
                str(found.category) in animal and found.conf >= threshold
                for found in image.detections or []
            )
    if missing := [file for file in files if file not in verdicts]:
        raise WildsiftError(
            f"{path} lacks {len(missing):,} of the labelled files, such as {missing[0]}."
            f" Run the detector on {roots[0]}, with relative file names."
        )
    return verdicts, threshold
