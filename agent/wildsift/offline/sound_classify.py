"""The species in a folder of recordings, as a station with the same labels would detect them."""

import hashlib
import logging
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np

from wildsift.core.errors import WildsiftError
from wildsift.core.records import Record
from wildsift.core.terms import Method
from wildsift.formats.read.annotations import read_notes
from wildsift.learning.kernel import Floats
from wildsift.learning.species.sound import SpeciesModel
from wildsift.media.sound.decode import start_time
from wildsift.media.sound.names import unknown_names
from wildsift.media.sound.recipe import DEFAULT_RECIPE
from wildsift.offline.sound_embedding import Heard, Listener
from wildsift.system.folders import camera_folder, camera_of, media_files, readable

log = logging.getLogger(__name__)

COLUMNS = [
    "file",
    "start_s",
    "end_s",
    "species",
    "common_name",
    "probability",
    "decided_by",
    "flaw",
]


class Survey(NamedTuple):
    """Records of the segments with a detection or a label, and of damaged files."""

    records: list[Record]
    rows: list[list[object]]  # Under COLUMNS.
    summary: list[str]


def classify_recordings(
    folder: Path,
    labels: Path | None = None,
    method: Method = "default",
    per_subfolder: bool = False,
    model: Path | None = None,
    recipe: str = DEFAULT_RECIPE,
) -> Survey:
    """`folder` is absolute. Each recorder learns from its own labels."""
    recorder_of = {
        path: camera_of(folder, path.relative_to(folder), per_subfolder)
        for path in media_files(folder, "sound")
    }
    notes = read_notes(labels, folder) if labels else {}
    if strays := sorted(notes.keys() - recorder_of.keys()):
        if len(strays) == len(notes):
            raise WildsiftError(f"No label is of a recording in {folder}. Check the paths.")
        log.warning("%d labelled recordings are not in this folder, and unused.", len(strays))
    listener = Listener(recipe, model)
    embedder = listener.embedder
    if not notes and (method == "paper" or not embedder.species):
        raise WildsiftError("This method or model knows no species by itself. Give --labels.")

    taught: dict[Path, dict[int, set[str]]] = {}
    vectors: dict[str, list[Floats]] = defaultdict(list)
    species: dict[str, list[set[str]]] = defaultdict(list)
    for heard in listener.hear([path for path in recorder_of if path in notes]):
        taught[heard.path] = known = listener.labels(heard, notes[heard.path])
        vectors[recorder_of[heard.path]] += list(heard.vectors[list(known)])
        species[recorder_of[heard.path]] += known.values()
    given = [label for known in taught.values() for label in known.values()]
    if note := unknown_names(set().union(*given), embedder.species):
        log.warning("%s", note)

    survey, seconds = Survey([], [], []), 0.0
    models: dict[str, SpeciesModel] = {}
    for number, heard in enumerate(listener.hear(list(recorder_of))):
        recorder, relative = recorder_of[heard.path], heard.path.relative_to(folder)
        if heard.spans and recorder not in models:
            lessons = np.array(vectors[recorder], np.float16).reshape(-1, heard.vectors.shape[1])
            models = {recorder: SpeciesModel(method, lessons, species[recorder], embedder.prior)}
        recording = Record(
            frame="0" * 64,
            camera=recorder,
            file=readable(relative.relative_to(camera_folder(relative, per_subfolder)).as_posix()),
            medium="sound",
            burst=number,
            taken=_taken(heard.path),
            model=f"{recipe} {method}",
        )
        detections = models[recorder].detect(heard.vectors) if heard.spans else []
        for record in _records(recording, heard, detections, taught.get(heard.path, {})):
            survey.records.append(record)
            survey.rows.extend(_rows(readable(relative.as_posix()), record, embedder.species))
        seconds += heard.spans[-1][1] if heard.spans else 0
    survey.summary.extend(_summary(survey.records, len(recorder_of), seconds, embedder.species))
    return survey


def _taken(path: Path) -> datetime:
    with suppress(OSError):
        return start_time(path)
    return datetime.now(UTC)  # It vanished, and is reported as unreadable.


def _records(
    recording: Record, heard: Heard, detections: list[dict[str, float]], known: dict[int, set[str]]
) -> Iterator[Record]:
    def record(**facts: object) -> Record:
        key = ascii((recording.camera, recording.file, facts.get("start_s")))
        facts["frame"] = hashlib.sha256(key.encode()).hexdigest()
        return recording.model_copy(update=facts)

    for index, ((start_s, end_s), found) in enumerate(zip(heard.spans, detections, strict=True)):
        if index in known:
            label = "animal" if known[index] else "empty"
            yield record(start_s=start_s, end_s=end_s, label=label, species=sorted(known[index]))
        elif found:
            yield record(start_s=start_s, end_s=end_s, detections=found)
    if heard.flaw:
        yield record(verdict="unreadable", reason=heard.flaw)


def _rows(file: str, record: Record, common: Mapping[str, str]) -> Iterator[list[object]]:
    span = [file, record.start_s, record.end_s]
    for name, probability in record.detections.items():
        yield [*span, name, common.get(name), probability, "model", None]
    for name in record.species:
        yield [*span, name, common.get(name), None, "person", None]
    if record.label == "empty":
        yield [*span, "no bird", None, None, "person", None]
    if record.verdict == "unreadable":
        yield [*span, None, None, None, None, record.reason]


def _summary(
    records: list[Record], recordings: int, seconds: float, common: Mapping[str, str]
) -> Iterator[str]:
    counts = Counter(name for record in records for name in record.detections)
    yield (
        f"recordings: {recordings:,}, minutes: {seconds / 60:,.1f}, "
        f"detections: {counts.total():,}, species: {len(counts):,}"
    )
    for name, count in counts.most_common(10):
        yield f"{count:>8,}  {common.get(name, name)}"
    if labels := Counter(record.label for record in records if record.label):
        yield f"labelled segments: {labels.total():,}, of which without a bird: {labels['empty']:,}"
    damaged = [record for record in records if record.verdict == "unreadable"]
    for record in damaged[:5]:
        yield f"{record.file}: {record.reason}"
    if len(damaged) > 5:
        yield f"{len(damaged) - 5:,} more recordings are damaged."
