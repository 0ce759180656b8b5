"""A whole card judged as a station with the same labels would judge it. No file is moved."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from pathlib import Path
from typing import NamedTuple, get_args

import numpy as np

from wildsift.core.bursts import seconds
from wildsift.core.errors import WildsiftError
from wildsift.core.records import Record
from wildsift.core.terms import TARGETS, Light, Method, Verdict
from wildsift.formats.read.labels import LabelRow, read_labels
from wildsift.learning.empties.policy import RECENT, DiscardPolicy, TrainingSet
from wildsift.learning.empties.verdict import Assessment, Case, settle
from wildsift.offline.embedding import Frame, embed_folder
from wildsift.system.folders import camera_folder, camera_of, media_files, readable

log = logging.getLogger(__name__)

COLUMNS = ["file", "light", "p_animal", "verdict", "reason"]


class Sifted(NamedTuple):
    records: list[Record]
    rows: list[list[object]]  # Under COLUMNS.
    summary: list[str]


def classify_pictures(
    folder: Path,
    labels_file: Path | None = None,
    method: Method = "default",
    per_subfolder: bool = False,
    model: Path | None = None,
    regions: Sequence[Sequence[str]] = (),
) -> Sifted:
    """`folder` is absolute. Each camera, or region of cameras, learns from its own labels."""
    given = read_labels(labels_file, folder) if labels_file else []
    region_of = _check(folder, given, per_subfolder, regions)
    frames = list(embed_folder(folder, [method], per_subfolder, model=model))
    labels = _labels_by_path(frames, given)

    groups: dict[tuple[str, Light], list[Frame]] = defaultdict(list)
    for frame in sorted(frames, key=lambda frame: seconds(frame.taken)):
        if frame.seen.light:
            groups[region_of.get(frame.camera, frame.camera), frame.seen.light].append(frame)
    assessments: dict[Path, Assessment] = {}
    summary = []
    for (name, light), group in sorted(groups.items()):
        assessed, standing = _judge(group, labels, method)
        assessments.update(zip((frame.path for frame in group), assessed, strict=True))
        summary.append(f"{name}, {light}: {standing}")

    records, rows = [], {}
    for frame, verdict, reason in _verdicts(frames, labels, assessments):
        file, label = frame.path.relative_to(folder), labels.get(frame.path)
        assessment = assessments.get(frame.path)
        p_animal = round(assessment.p_animal, 6) if assessment else None
        row: list[object] = [readable(file.as_posix()), frame.seen.light, p_animal, verdict, reason]
        rows[file] = row
        records.append(
            Record(
                frame=frame.seen.id or "0" * 64,  # A file that cannot be opened has no checksum.
                camera=frame.camera,
                file=readable(file.relative_to(camera_folder(file, per_subfolder)).as_posix()),
                light=frame.seen.light,
                burst=frame.burst,
                taken=frame.taken,
                size=frame.seen.size,
                width=frame.seen.width,
                height=frame.seen.height,
                verdict=verdict,
                reason=reason,
                model=method,
                p_animal=p_animal,
                label=label.label if label else None,
                species=list(label.species) if label else [],
            )
        )
    counts = Counter(record.verdict for record in records)
    summary.append(", ".join(f"{verdict}: {counts[verdict]:,}" for verdict in get_args(Verdict)))
    return Sifted(records, [rows[file] for file in sorted(rows)], summary)


def _check(
    folder: Path, labels: Sequence[LabelRow], per_subfolder: bool, regions: Sequence[Sequence[str]]
) -> Mapping[str, str]:
    """Refuse a mistake before the long work starts. Gives each shared camera's region."""
    files = set(media_files(folder))
    if not files:
        raise WildsiftError(f"There are no JPEG or PNG pictures in {folder}. Check the path.")
    if strays := [label for label in labels if label.file not in files]:
        where = f"row {strays[0].row} names {strays[0].file}"
        if len(strays) == len(labels):
            raise WildsiftError(f"No label is of a picture in {folder}: {where}. Check the paths.")
        log.warning(
            "%d labels are not of this folder's pictures, and unused: %s.", len(strays), where
        )
    cameras = {camera_of(folder, file.relative_to(folder), per_subfolder) for file in files}
    region_of: dict[str, str] = {}
    for region in regions:
        for camera in region:
            if camera not in cameras or camera in region_of:
                raise WildsiftError(
                    f"--region names {camera!r} twice, or there is no such camera."
                    f" Choose from: {', '.join(sorted(cameras))}."
                )
            region_of[camera] = "+".join(region)
    return region_of


def _labels_by_path(frames: Sequence[Frame], given: Sequence[LabelRow]) -> dict[Path, LabelRow]:
    """A label also holds for copies of its picture, as a station knows frames by content."""
    own = {label.file: label for label in given}
    by_content = {frame.seen.id: own[frame.path] for frame in frames if frame.path in own}
    by_content.pop("", None)
    return {f.path: by_content[f.seen.id] for f in frames if f.seen.id in by_content} | own


def _judge(
    frames: Sequence[Frame], labels: Mapping[Path, LabelRow], method: Method
) -> tuple[list[Assessment], str]:
    """Each frame's assessment, and in words how far the labels go."""
    vectors = np.array([frame.seen.vectors[method] for frame in frames])
    teachers = {
        frame.seen.id: index
        for index, frame in enumerate(frames)
        if frame.path in labels and labels[frame.path].label in TARGETS
    }
    taught = list(teachers.values())
    lessons = TrainingSet.of(
        vectors[taught],
        [labels[frames[index].path].label for index in taught],
        [frames[index].burst for index in taught],
    )
    policy = DiscardPolicy(method, lessons, vectors[-RECENT:].astype(np.float32))
    summary = policy.status.summary
    if policy.status.suspect is not None:
        label = labels[frames[taught[policy.status.suspect]].path]
        summary += f" Check row {label.row}: is {readable(label.file.name)} really {label.label}?"
    return policy.assess(vectors), summary


def _verdicts(
    frames: Sequence[Frame],
    labels: Mapping[Path, LabelRow],
    assessments: Mapping[Path, Assessment],
) -> Iterator[tuple[Frame, Verdict, str]]:
    for _, members in groupby(frames, lambda frame: frame.burst):
        burst = list(members)
        cases = [
            Case(
                assessments.get(frame.path),
                labels[frame.path].label if frame.path in labels else None,
                frame.seen.flaw,
            )
            for frame in burst
        ]
        for frame, verdict in zip(burst, settle(cases), strict=True):
            yield frame, *verdict
