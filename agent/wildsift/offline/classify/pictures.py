"""Which pictures of a card are empty, and what the rest show."""

import logging
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import groupby
from pathlib import Path
from typing import get_args

import numpy as np

from wildsift.core.bursts import seconds
from wildsift.core.clips import parse_clip
from wildsift.core.errors import WildsiftError
from wildsift.core.finding import reported_boxes
from wildsift.core.people import SHOWS
from wildsift.core.records import Record
from wildsift.core.terms import TARGETS, Light, Method, Verdict
from wildsift.formats.read.labels import LabelRow, read_labels
from wildsift.learning.empties.policy import RECENT, DiscardPolicy, TrainingSet
from wildsift.learning.empties.verdict import Assessment, Case, settle
from wildsift.offline.classify import Classified, file_time_summary, record_of, species
from wildsift.offline.classify.people import People, find_people
from wildsift.offline.pictures import Frame, embed_folder
from wildsift.station.settings import StationSettings
from wildsift.system.folders import QUARANTINE, camera_of, media_files, readable, unread_summary

log = logging.getLogger(__name__)

COLUMNS = ("file", "light", "p_animal", "verdict", "reason")


def classify_pictures(
    folder: Path,
    settings: StationSettings,
    regions: Sequence[Sequence[str]] = (),
    empties_only: bool = False,
) -> Classified:
    """`folder` is absolute. Each camera, or region of cameras, learns from its own labels."""
    method, per_subfolder = settings.method, settings.camera_per_subfolder
    given = read_labels(settings.labels, folder) if settings.labels else []
    _check(folder, given, per_subfolder, regions)
    region_of = {
        name: "+".join(group) for group in regions or settings.regions.values() for name in group
    }
    quarantined = {row.file for row in given if _in_quarantine(row.file, folder)}  # Only to teach.
    gap = settings.burst_seconds
    frames = list(
        embed_folder(folder, method, per_subfolder, gap, settings.model, sorted(quarantined))
    )
    labels = _labels_by_id(frames, given)

    groups: dict[tuple[str, Light], dict[str, Frame]] = defaultdict(dict)  # Copies count once.
    for frame in sorted(frames, key=lambda frame: seconds(frame.taken)):
        if light := frame.content.light:
            group = groups[region_of.get(frame.camera, frame.camera), light]
            group.setdefault(frame.content.id, frame)
    assessments: dict[tuple[str, str], Assessment] = {}
    summary = []
    for (region, light), group in sorted(groups.items()):
        assessed, status = _assess(list(group.values()), labels, method)
        assessments.update(zip(((region, frame_id) for frame_id in group), assessed, strict=True))
        summary.append(f"{region}, {light}: {status}")

    def case_of(frame: Frame) -> Case:
        assessment = assessments.get((region_of.get(frame.camera, frame.camera), frame.content.id))
        row = labels.get(frame.content.id)
        clip = parse_clip(frame.content.clip)
        return Case(assessment, row.label if row else None, frame.content.flaw, clip)

    bursts = [
        [(frame, case_of(frame)) for frame in members]
        for _, members in groupby(frames, lambda frame: frame.burst)
    ]
    people = People({}, {}, []) if empties_only else find_people(bursts, settings.model)
    records, rows, described = [], dict[Path, list[object]](), []
    for burst in bursts:
        described.append(members := list[tuple[Frame, Record]]())
        hold = (detected := people.detected.get(burst[0][0].burst)) and SHOWS.format(detected)
        cases = [case._replace(hold=case.hold or hold) for _, case in burst]
        verdicts = settle(cases, settings.discard.keep_whole_bursts)
        for (frame, case), (verdict, reason) in zip(burst, verdicts, strict=True):
            if frame.path in quarantined:
                continue
            if hold and detected == "person" and case.label in ("animal", "vehicle"):
                reason = hold  # The only column that can tell of the person beside the label.
            file, content = frame.path.relative_to(folder), frame.content
            p_animal = round(case.assessment.p_animal, 6) if case.assessment else None
            rows[file] = [readable(file.as_posix()), content.light, p_animal, verdict, reason]
            facts = {"camera": frame.camera, "burst": frame.burst, "taken": frame.taken}
            facts |= {"time_source": frame.time_source}
            facts |= {"verdict": verdict, "reason": reason, "model": method, "p_animal": p_animal}
            facts |= {"detected": detected}
            if row := labels.get(content.id):
                facts |= {"label": row.label, "species": row.species}
            boxes = [*(people.foreground[frame.path] if detected else ()), *content.boxes]
            facts["boxes"] = reported_boxes(boxes, case.label, p_animal)
            records.append(record_of(content, file, per_subfolder, **facts))
            members.append((frame, records[-1]))
    counts = Counter(record.verdict for record in records)
    summary.append(", ".join(f"{verdict}: {counts[verdict]:,}" for verdict in get_args(Verdict)))
    summary += people.summary
    columns: tuple[str, ...] = COLUMNS
    if settings.name_species and not empties_only and any(record.species for record in records):
        summary += species.name_visits(described, settings.model)
        columns += species.COLUMNS
        for members in described:
            said = [record.label for _, record in members if record.label]
            for frame, record in members:
                rows[frame.path.relative_to(folder)] += species.species_cells(record, said)
    summary += file_time_summary(record.time_source for record in records)
    return Classified(
        records, columns, [rows[file] for file in sorted(rows)], summary, people.failure
    )


def _check(
    folder: Path, labels: Sequence[LabelRow], per_subfolder: bool, regions: Sequence[Sequence[str]]
) -> None:
    """Refuse a mistake before the long work starts."""
    files = set(media_files(folder))
    if not files:
        cure = " ".join(unread_summary(folder, "picture")) or "Check the path."
        raise WildsiftError(f"There are no pictures or clips in {folder}. {cure}")
    files |= {label.file for label in labels if _in_quarantine(label.file, folder)}
    if strays := [label for label in labels if label.file not in files and not label.frame]:
        where = f"row {strays[0].row} names {strays[0].file}"
        if len(strays) == len(labels):
            raise WildsiftError(f"No label is of a picture in {folder}: {where}. Check the paths.")
        log.warning(
            "%d labels are not of this folder's pictures, and unused: %s.", len(strays), where
        )
    cameras = {camera_of(folder, file.relative_to(folder), per_subfolder) for file in files}
    for camera, count in Counter(camera for region in regions for camera in region).items():
        if camera not in cameras or count > 1:
            raise WildsiftError(
                f"--region names {camera!r} twice, or there is no such camera."
                f" Choose from: {', '.join(sorted(cameras))}."
            )


def _in_quarantine(file: Path, folder: Path) -> bool:
    return file.is_relative_to(folder) and QUARANTINE in file.relative_to(folder).parts


def _labels_by_id(frames: Sequence[Frame], given: Sequence[LabelRow]) -> dict[str, LabelRow]:
    """A label holds for all copies of its picture. Where theirs differ, "empty" gives way."""
    ids = {frame.path: frame.content.id for frame in frames}
    present, labels, unused = set(ids.values()), {}, 0
    for row in sorted(given, key=lambda row: row.label != "empty"):
        if row.frame and row.frame in present:
            labels[row.frame] = row
        elif row.frame and (row.label == "empty" or row.file not in ids):
            unused += 1  # Its name may be another picture's by now.
        elif ids.get(row.file):
            labels[ids[row.file]] = row
    if unused:
        log.warning("%d labels are unused, as no picture here has the same content.", unused)
    return labels


def _assess(
    frames: Sequence[Frame], labels: Mapping[str, LabelRow], method: Method
) -> tuple[list[Assessment], str]:
    """Each frame's assessment, and in words how far the labels go."""
    vectors = np.array([frame.content.vectors[method] for frame in frames])
    rows = {
        at: row
        for at, frame in enumerate(frames)
        if (row := labels.get(frame.content.id)) and row.label in TARGETS
    }
    training = TrainingSet.of(
        vectors[list(rows)], [row.label for row in rows.values()], [frames[at].burst for at in rows]
    )
    policy = DiscardPolicy(method, training, vectors[-RECENT:].astype(np.float32))
    summary = policy.status.summary
    if policy.status.suspect is not None:
        row = list(rows.values())[policy.status.suspect]
        summary += f" Check row {row.row}: is {readable(row.file.name)} really {row.label}?"
    return policy.assess(vectors), summary
