"""The labelled frames that `benchmarks.prior` fits to, and a cache of their features."""

import csv
import hashlib
import pickle
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np

from testkit.resampled import Burst
from wildsift.core.boxes import Box
from wildsift.media.picture.crops import RECIPE, CropEmbedder, crop_window
from wildsift.media.picture.embedder import PictureEmbedder
from wildsift.media.picture.features import FrameFeatures
from wildsift.media.picture.layers import Floats
from wildsift.media.picture.medium import PictureMedium
from wildsift.models.cache import ensure_model
from wildsift.models.layout import Look
from wildsift.offline.pictures import bursts_of
from wildsift.system.paths import cache_folder

FOLDS = 6  # Lists of fits have one more, at the end, which is fitted to all folds.
_SAME_CROP = 0.5  # Crops that overlap so much share one look, which saves most of the time.


@cache
def _networks() -> tuple[PictureEmbedder, CropEmbedder]:
    return PictureMedium().load_embedder(), CropEmbedder(ensure_model(RECIPE))


class Frame:
    def __init__(self, data: bytes, dataset: str, animal: bool, drawn: Sequence[Box] = ()) -> None:
        self.data, self.dataset, self.animal, self.drawn = data, dataset, animal, list(drawn)
        self.fold = FOLDS
        self.found: list[Box] = []
        first, second = _networks()
        key = hashlib.sha256(data + f"{first.id} {second.id}".encode()).hexdigest()
        self.folder = cache_folder() / "prior" / key
        self.folder.mkdir(parents=True, exist_ok=True)
        if not (file := self.folder / "features").exists():
            file.write_bytes(first.embed(data).to_bytes())
        self.features = FrameFeatures.from_bytes(file.read_bytes())
        self.looks: dict[Look, dict[Box, Floats]] = defaultdict(dict)  # The patches in use.
        self._cached: dict[str, list[Box]] = defaultdict(list)
        for name, *place in (file.stem.split() for file in sorted(self.folder.glob("*.npy"))):
            x, y, side = map(float, place)
            self._cached[name].append(Box(x, y, side, side))

    def look(self, box: Box, look: Look) -> Floats:
        window, cached, looks = crop_window(box), self._cached[look.name], self.looks[look]
        nearest = max(cached, key=window.overlap, default=window)
        if window.overlap(nearest) > _SAME_CROP:
            window = nearest
        if window not in looks:
            file = self.folder / f"{look.name} {window.x} {window.y} {window.width}.npy"
            if not file.exists():
                np.save(file, _networks()[1].embed(self.data, box, look).patches.astype(np.float16))
                cached.append(window)
            looks[window] = np.load(file)
        return looks[window]

    def targets(self, side: int, window: Box | None = None) -> Floats:
        """By cell: 1 well inside a box, 0 outside all, and NaN where that is not known."""
        boxes, window = self.drawn or self.found, window or Box(0, 0, 1, 1)
        targets = np.full((side, side), np.nan if self.animal and not boxes else 0, np.float32)
        cell = window.width / side
        places = (np.arange(side) + 0.5) * cell
        for box in boxes:
            across = abs(2 * (window.x + places - box.x) / box.width - 1)
            down = abs(2 * (window.y + places - box.y) / box.height - 1)[:, None]
            touched = (across < 1 + cell / box.width) & (down < 1 + cell / box.height)
            targets[touched & (targets == 0)] = np.nan
            targets[across**2 + down**2 < 1] = 1
        return targets.ravel()


Camera = tuple[tuple[Frame, ...], ...]  # Its bursts, in time order.


def read_cameras(folder: Path) -> list[Camera]:
    """Each site is in one fold. A single site is cut into stretches."""

    def table(name: str) -> list[dict[str, str]]:
        file = folder / name
        return list(csv.DictReader(file.read_text("utf-8").splitlines())) if file.exists() else []

    drawn, sites = defaultdict(list), defaultdict[str, dict[Path, Frame]](dict)
    for row in table("boxes.csv"):
        x, y, width, height = (float(row[key]) for key in Box._fields[:4])
        drawn[row["file"]].append(Box(x, y, width, height))
    for row in table("labels.csv"):
        file, animal = folder / row["file"], row["label"] != "empty"
        frame = Frame(file.read_bytes(), folder.name, animal, drawn[row["file"]])
        sites[row.get("site", "")][file] = frame
    cameras = []
    for number, (_, frames) in enumerate(sorted(sites.items())):
        bursts = [tuple(frames[shot.path] for shot in burst) for burst in bursts_of(list(frames))]
        for place, burst in enumerate(bursts):
            for frame in burst:
                frame.fold = number % FOLDS if len(sites) > 1 else place * FOLDS // len(bursts)
        cameras.append(tuple(bursts))
    return cameras


def frames_of(cameras: Sequence[Camera]) -> list[Frame]:
    return [frame for bursts in cameras for burst in bursts for frame in burst]


def save_held_out(name: str, bursts: Sequence[Burst]) -> None:
    (cache_folder() / "prior" / f"{name}.pickle").write_bytes(pickle.dumps(bursts))


def load_held_out(name: str) -> list[Burst]:
    if not (file := cache_folder() / "prior" / f"{name}.pickle").exists():
        raise SystemExit("Run `python -m benchmarks.prior` first.")
    bursts: list[Burst] = pickle.loads(file.read_bytes())
    return bursts
