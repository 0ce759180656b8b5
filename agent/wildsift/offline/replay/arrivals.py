"""From a labels file to what a replay feeds its station."""

import hashlib
import os
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from wildsift.core.bursts import seconds
from wildsift.core.errors import WildsiftError
from wildsift.core.terms import Label
from wildsift.formats.read.labels import read_labels
from wildsift.media.picture.embedder import FunctionEmbedder, PictureEmbedder
from wildsift.media.picture.features import FrameFeatures
from wildsift.offline.pictures import bursts_of
from wildsift.offline.replay.season import Arrival
from wildsift.station.ingest.cameras import MAX_CAMERAS
from wildsift.station.settings import StationSettings
from wildsift.system.folders import camera_of, is_medium


def read_arrivals(labels: Path, folder: Path | None, settings: StationSettings) -> list[Arrival]:
    """The labelled pictures' bursts in time order. Each site, or else subfolder, is a camera."""
    root = Path(os.path.abspath(folder or labels.parent))
    cameras: dict[str, dict[Path, Label]] = defaultdict(dict)
    for row in read_labels(labels, folder):
        if is_medium(row.file.name, "picture"):
            relative = Path(os.path.relpath(row.file, root))
            name = row.site or camera_of(root, relative, settings.camera_per_subfolder)
            cameras[name.replace("/", " ").lstrip(".") or "camera"][row.file] = row.label
    if not cameras:
        raise WildsiftError(f"{labels} labels no picture or clip. Only those are replayed.")
    if len(cameras) > MAX_CAMERAS:
        raise WildsiftError(f"{labels} has over {MAX_CAMERAS} sites, a station's limit. Split it.")
    size = sum(file.stat().st_size for files in cameras.values() for file in files)
    if size > shutil.disk_usage(scratch := tempfile.gettempdir()).free:
        raise WildsiftError(
            f"A copy of the pictures takes {size / 1e9:.1f} GB, more than is free in {scratch}."
            " Set TMPDIR to a larger disk."
        )
    arrivals = [
        Arrival(seconds(burst[0].taken), name, [(shot.path, files[shot.path]) for shot in burst])
        for name, files in cameras.items()
        for burst in bursts_of(sorted(files), settings.burst_seconds)
    ]
    return sorted(arrivals, key=lambda arrival: arrival.seconds)


@contextmanager
def remembering(embedder: PictureEmbedder) -> Iterator[PictureEmbedder]:
    """An embedder that embeds each picture once, however many runs there are."""
    with tempfile.TemporaryDirectory(prefix="wildsift-features-") as scratch:

        def embed(data: bytes) -> FrameFeatures:
            file = Path(scratch, hashlib.sha256(data).hexdigest())
            if not file.exists():
                file.write_bytes(embedder.embed(data).to_bytes())
            return FrameFeatures.from_bytes(file.read_bytes())

        yield FunctionEmbedder(embedder.id, embed, embedder.crops)
