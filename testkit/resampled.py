"""Cameras put together from hillside's real vectors, and replayed through a real station.

The vectors were computed once, in true time order. Computing them again from repeated pictures
would make every empty frame match its own copy in the camera's past.
"""

import io
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from itertools import groupby
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
from PIL import ExifTags, Image

from wildsift.core.bursts import GAP_S
from wildsift.core.terms import DAY, Label, Method
from wildsift.formats.read.labels import read_labels
from wildsift.learning.kernel import Floats
from wildsift.media.picture.cues import Description
from wildsift.media.picture.embedder import FunctionEmbedder
from wildsift.media.picture.features import FrameFeatures
from wildsift.offline.pictures import embed_folder
from wildsift.offline.replay.outcome import Outcome
from wildsift.offline.replay.season import Arrival, Habits, replay
from wildsift.station.ingest.media import load_embedders
from wildsift.station.settings import StationSettings

_START_S = 1.8e9


class Shot(NamedTuple):
    vector: Floats
    label: Label


Burst = list[Shot]


def real_bursts(folder: Path, method: Method = "default", gap: float = GAP_S) -> list[Burst]:
    labels = {row.file: row.label for row in read_labels(folder / "labels.csv")}
    frames = embed_folder(folder.absolute(), method, gap=gap)
    return [
        [Shot(frame.content.vectors[method], labels[frame.path]) for frame in burst]
        for _, burst in groupby(frames, lambda frame: frame.burst)
    ]


def rare_animals(bursts: Sequence[Burst], count: int, rng: np.random.Generator) -> list[Burst]:
    """One burst in 100 is a real animal burst, none twice. The rest are any burst's empties."""
    animals = [burst for burst in bursts if any(shot.label != "empty" for shot in burst)]
    empties = [[shot for shot in burst if shot.label == "empty"] for burst in bursts]
    empties = [burst for burst in empties if burst]
    camera = [empties[index] for index in rng.integers(len(empties), size=count)]
    visits = rng.choice(count, count // 100, replace=False)
    for place, index in zip(visits, rng.permutation(len(animals)), strict=False):
        camera[place] = animals[index]
    return camera


def _stand_in(seconds: float, number: int) -> bytes:
    """With a capture time, since a file's own time makes no bursts."""
    exif, file = Image.Exif(), io.BytesIO()
    exif[ExifTags.Base.DateTime] = f"{datetime.fromtimestamp(seconds, UTC):%Y:%m:%d %H:%M:%S}"
    Image.new("RGB", (64, 64), "green").save(file, "JPEG", exif=exif)
    return file.getvalue() + number.to_bytes(4)


def replay_vectors(
    bursts: Sequence[Burst], a_day: float, habits: Habits, seed: int, method: Method = "default"
) -> Outcome:
    """Each frame is a small stand-in picture whose last four bytes number its vector."""
    shots: list[Shot] = []
    with tempfile.TemporaryDirectory() as scratch:
        arrivals = []
        for number, burst in enumerate(bursts):
            seconds, files = _START_S + number * DAY / a_day, []
            for second, shot in enumerate(burst):
                file = Path(scratch, f"{len(shots)}.jpg")
                file.write_bytes(_stand_in(seconds + second, len(shots)))
                files.append((file, shot.label))
                shots.append(shot)
            arrivals.append(Arrival(seconds, "camera", files))

        settings = StationSettings(cameras=[Path(scratch)], method=method)
        embedder = load_embedders(settings)["picture"]
        blank = embedder.embed(_stand_in(_START_S, 0))

        def embed(data: bytes) -> FrameFeatures:
            return replace(blank, light="color", flaw=None, width=int.from_bytes(data[-4:]))

        def describe_burst(burst: Sequence[FrameFeatures], *_: object) -> list[Description]:
            vectors = (shots[frame.width].vector.astype(np.float32) for frame in burst)
            return [Description(vector, [], None) for vector in vectors]

        with patch("wildsift.station.ingest.background.describe_burst", describe_burst):
            return replay(
                arrivals,
                settings,
                FunctionEmbedder("resampled", embed, embedder.crops),
                habits,
                seed,
            )
