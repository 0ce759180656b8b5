"""A whole card judged as a station with the same labels would judge it. No file is moved."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from pathlib import Path
from typing import NamedTuple, TypeGuard

import numpy as np

from wildsift.errors import WildsiftError
from wildsift.folders import camera_of, media_files, readable
from wildsift.labels import LabelRow
from wildsift.learning.judge import RECENT, Assessment, Case, Judge, Lessons, Standing, settle
from wildsift.records import Record
from wildsift.study.embedding import Frame, embed_folder
from wildsift.terms import TARGETS, Light, Method, Verdict

log = logging.getLogger(__name__)

COLUMNS = ["file", "light", "p_animal", "verdict", "reason"]


class Result(NamedTuple):
    frame: Frame
    file: Path  # Relative to the folder.
    label: LabelRow | None
    p_animal: float | None
    verdict: Verdict
    reason: str


class Model(NamedTuple):
    """What the labels of one camera, or region, achieved in one light."""

    name: str
    light: Light
    standing: Standing
    suspect: LabelRow | None


def classify_folder(
    folder: Path,
    labels: Sequence[LabelRow] = (),
    method: Method = "default",
    per_subfolder: bool = False,
    regions: Sequence[Sequence[str]] = (),
    model: Path | None = None,
) -> tuple[list[Result], list[Model]]:
    """A result for every picture below the absolute path `folder`, by camera and time."""
    region_of = _check(folder, labels, per_subfolder, regions)
    frames = list(embed_folder(folder, [method], per_subfolder, model=model))
    by_file = {label.file: label for label in labels}
    by_content = {frame.seen.id: by_file[frame.path] for frame in frames if frame.path in by_file}
    label_of = [by_file.get(frame.path) or by_content.get(frame.seen.id or "-") for frame in frames]

    members: dict[tuple[str, Light], list[int]] = defaultdict(list)
    for index, frame in enumerate(frames):
        if frame.seen.light:
            members[region_of.get(frame.camera, frame.camera), frame.seen.light].append(index)
    assessments: dict[int, Assessment] = {}
    models = []
    for (name, light), indices in members.items():
        vectors = np.array([frames[index].seen.vectors[method] for index in indices])
        taught = [
            (place, label) for place, i in enumerate(indices) if _teaches(label := label_of[i])
        ]
        places = [place for place, _ in taught]
        lessons = Lessons(
            vectors[places].astype(np.float32),
            np.array([TARGETS[label.label] for _, label in taught]),
            np.array([frames[indices[place]].burst for place in places], np.intp),
            np.zeros(len(places), bool),
        )
        judge = Judge(method, lessons, vectors[-RECENT:].astype(np.float32))
        assessments.update(zip(indices, judge.assess(vectors), strict=True))
        suspect = judge.standing.suspect
        models.append(
            Model(name, light, judge.standing, None if suspect is None else taught[suspect][1])
        )
    cases = [
        Case(assessments.get(index), label.label if label else None, frame.seen.flaw)
        for index, (frame, label) in enumerate(zip(frames, label_of, strict=True))
    ]
    return [
        Result(frame, frame.path.relative_to(folder), label, _chance(case), *verdict)
        for frame, label, case, verdict in zip(
            frames, label_of, cases, _verdicts(frames, cases), strict=True
        )
    ], models


def as_rows(results: Iterable[Result]) -> Iterator[list[object]]:
    for result in sorted(results, key=lambda result: result.file):
        name = readable(result.file.as_posix())
        yield [name, result.frame.seen.light, result.p_animal, result.verdict, result.reason]


def as_records(results: Iterable[Result], method: Method, per_subfolder: bool) -> Iterator[Record]:
    for frame, file, label, p_animal, verdict, reason in results:
        below_camera = file.parts[1:] if per_subfolder and len(file.parts) > 1 else file.parts
        yield Record(
            frame=frame.seen.id or "0" * 64,  # A file that cannot be opened has no checksum.
            camera=frame.camera,
            file=readable("/".join(below_camera)),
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


def _teaches(label: LabelRow | None) -> TypeGuard[LabelRow]:
    return label is not None and label.label in TARGETS


def _chance(case: Case) -> float | None:
    return round(case.assessment.p_animal, 6) if case.assessment else None


def _verdicts(frames: Sequence[Frame], cases: Sequence[Case]) -> Iterator[tuple[Verdict, str]]:
    for _, burst in groupby(range(len(frames)), lambda index: frames[index].burst):
        yield from settle([cases[index] for index in burst])
