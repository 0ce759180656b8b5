"""Labelled pictures as an evaluation needs them: vectors, targets, sites, lights and bursts."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from wildsift.core.bursts import MAX_FRAMES
from wildsift.core.terms import Method
from wildsift.formats.read.labels import LabelRow
from wildsift.learning.kernel import Floats
from wildsift.offline.embedding import Shot, bursts_of, embed_cameras
from wildsift.offline.evaluate.splits import Sample
from wildsift.system.folders import camera_of

_Burst = list[Shot]


class Labelled(NamedTuple):
    rows: list[LabelRow]
    sample: Sample
    vectors: dict[Method, Floats]
    left_out: dict[str, int]  # Why, and how many.


def embed_labelled(
    rows: Sequence[LabelRow],
    folder: Path,
    methods: Sequence[Method],
    per_subfolder: bool,
    lone: bool,
    model: Path | None,
) -> Labelled:
    """With `lone`, the cues see no bursts, but the sample still names them for the split."""
    sites = defaultdict(list)
    for row in sorted(rows):
        inside = row.file.relative_to(folder) if row.file.is_relative_to(folder) else Path()
        sites[row.site or camera_of(folder, inside, per_subfolder)].append(row)
    bursts = {site: _bursts(site_rows) for site, site_rows in sites.items()}
    in_order = (burst for site_bursts in bursts.values() for burst in site_bursts)
    numbers = {shot.path: number for number, burst in enumerate(in_order) for shot in burst}
    size = 1 if lone else MAX_FRAMES
    cameras = {
        site: [burst[at : at + size] for burst in site_bursts for at in range(0, len(burst), size)]
        for site, site_bursts in bursts.items()
    }

    by_file, known = {row.file: row for row in rows}, set()
    kept, kept_sites, lights = [], [], []
    packed = {method: bytearray() for method in methods}  # Grows in place, unlike an array.
    left_out: dict[str, int] = defaultdict(int)
    for frame in embed_cameras(cameras, methods, model):
        if frame.seen.light is None:
            left_out["unreadable"] += 1
        elif by_file[frame.path].label == "unsure":
            left_out["unsure"] += 1
        elif frame.seen.id in known:  # A copy could lie on the other side of a split.
            left_out["copies"] += 1
        else:
            known.add(frame.seen.id)
            kept.append(by_file[frame.path])
            kept_sites.append(frame.camera)
            lights.append(frame.seen.light)
            for method in methods:
                packed[method] += frame.seen.vectors[method].tobytes()

    sample = Sample(
        # As in the paper, people and vehicles count as background.
        targets=np.array([1.0 if row.label == "animal" else -1.0 for row in kept]),
        sites=np.array(kept_sites),
        lights=np.array(lights),
        bursts=np.array([numbers[row.file] for row in kept]),
    )
    shape = (len(kept), -1) if kept else (0, 0)
    vectors: dict[Method, Floats] = {
        method: np.frombuffer(packed[method], np.float16).reshape(shape) for method in methods
    }
    return Labelled(kept, sample, vectors, dict(left_out))


def _bursts(rows: Sequence[LabelRow]) -> list[_Burst]:
    """In time order. The labels' own bursts hold where they name any; capture times elsewhere."""
    names = {row.file: row.burst for row in rows}
    bursts: dict[str | int, _Burst] = defaultdict(list)
    for number, burst in enumerate(bursts_of(list(names))):
        for shot in burst:
            bursts[names[shot.path] or number].append(shot)
    return list(bursts.values())
