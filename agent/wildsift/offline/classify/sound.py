"""Which species are in a card's recordings."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from wildsift.core.deployments import Deployments, for_cameras
from wildsift.core.errors import WildsiftError
from wildsift.core.records import Deployment, Record
from wildsift.core.terms import TimeSource
from wildsift.formats.read.annotations import read_notes
from wildsift.learning.kernel import Floats
from wildsift.learning.species.sound import SpeciesModel
from wildsift.media.sound.embedder import SoundEmbedder
from wildsift.media.sound.names import unknown_names
from wildsift.media.sound.ranges import NoRangesError
from wildsift.offline.classify import Classified, file_time_summary, record_of
from wildsift.offline.recordings import Recording, embed_recordings, sound_runner
from wildsift.offline.runner import Content, time_of
from wildsift.station.settings import StationSettings
from wildsift.system.folders import camera_of, media_files, readable

log = logging.getLogger(__name__)

COLUMNS = ("file", "start_s", "end_s", "species", "common_name", "probability", "decided_by")


def classify_recordings(
    folder: Path, settings: StationSettings, deployments: Deployments | None = None
) -> Classified:
    """Segments with a detection, a label or a flaw. Each recorder learns from its own labels."""
    method, per_subfolder = settings.method, settings.camera_per_subfolder
    recorder_of = {
        path: camera_of(folder, path.relative_to(folder), per_subfolder)
        for path in media_files(folder, "sound")
    }
    deployments = deployments or {name: [one] for name, one in settings.deployments.items()}
    places = for_cameras(deployments, set(recorder_of.values()))
    notes = read_notes(settings.labels, folder) if settings.labels else {}
    if strays := notes.keys() - recorder_of.keys():
        if len(strays) == len(notes):
            raise WildsiftError(f"No label is of a recording in {folder}. Check the paths.")
        log.warning("%d labelled recordings are not in this folder, and unused.", len(strays))
    with sound_runner(settings.sound_recipe, settings.sound_model) as runner:
        embedder = runner.embedder
        if not notes and (method == "paper" or not embedder.species):
            raise WildsiftError("This method or model knows no species by itself. Give --labels.")

        labels: dict[Path, dict[int, set[str]]] = defaultdict(dict)
        vectors: dict[str, list[Floats]] = defaultdict(list)
        species: dict[str, list[set[str]]] = defaultdict(list)
        for recording in embed_recordings(runner, [path for path in recorder_of if path in notes]):
            labels[recording.path] = known = recording.labels(notes[recording.path], embedder)
            vectors[recorder_of[recording.path]] += list(recording.vectors[list(known)])
            species[recorder_of[recording.path]] += known.values()
        named = {name for known in species.values() for label in known for name in label}
        if note := unknown_names(named, embedder.species):
            log.warning("%s", note)

        result, seconds = Classified([], (*COLUMNS, "flaw"), [], []), 0.0
        sources: list[TimeSource] = []
        models: dict[str, SpeciesModel] = {}  # Only that of the current recorder.
        for number, recording in enumerate(embed_recordings(runner, list(recorder_of))):
            recorder, file = recorder_of[recording.path], recording.path.relative_to(folder)
            if recording.segments and recorder not in models:
                training = np.reshape(vectors[recorder], (-1, recording.vectors.shape[1]))
                absent = _absent(embedder, places.get(recorder, ()))
                model = SpeciesModel(
                    method, training, species[recorder], embedder.prior, (), absent
                )
                models = {recorder: model}
            found = models[recorder].detect(recording.vectors) if recording.segments else []
            shared = {"camera": recorder, "medium": "sound", "burst": number}
            shared |= {"model": f"{settings.sound_recipe} {method}"}
            taken, source = time_of(recording.path, "sound")
            shared |= {"taken": taken, "time_source": source}
            sources.append(source)
            for content, facts in _findings(recording, found, labels[recording.path]):
                result.records.append(
                    record := record_of(content, file, per_subfolder, **shared | facts)
                )
                result.rows.extend(_rows(readable(file.as_posix()), record, embedder.species))
            seconds += recording.seconds
    result.summary.extend(_summary(result.records, len(recorder_of), seconds, embedder.species))
    result.summary.extend(file_time_summary(sources))
    return result


def _absent(embedder: SoundEmbedder, deployments: Sequence[Deployment]) -> set[str]:
    """From every place where the recorder has stood."""
    try:
        return set.intersection(*map(embedder.absent_at, deployments or [Deployment()]))
    except NoRangesError as error:
        log.warning("%s", error)
        return set()


def _findings(
    recording: Recording, detections: list[dict[str, float]], labels: dict[int, set[str]]
) -> Iterator[tuple[Content, dict[str, Any]]]:
    for index, (segment, found) in enumerate(zip(recording.segments, detections, strict=True)):
        if (species := labels.get(index)) is not None:
            yield segment, {"label": "animal" if species else "empty", "species": sorted(species)}
        elif found:
            yield segment, {"detections": found}
    if damage := recording.damage:
        yield damage, {"verdict": "unreadable", "reason": damage.flaw}


def _rows(file: str, record: Record, common: Mapping[str, str]) -> Iterator[list[object]]:
    span = [file, record.start_s, record.end_s]
    for name, probability in record.detections.items():
        yield [*span, name, common.get(name), probability, "model", None]
    for name in record.species:
        yield [*span, name, common.get(name), None, "person", None]
    if record.label == "empty":
        yield [*span, "no bird", None, None, "person", None]
    if record.verdict == "unreadable":
        yield [file, *[None] * 6, record.reason]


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
