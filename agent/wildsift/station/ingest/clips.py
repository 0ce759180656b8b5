"""From a clip's file to its samples' features, in steps short enough to serve the link between."""

from collections.abc import Generator
from datetime import datetime
from functools import partial
from pathlib import Path

from wildsift.core.bursts import seconds
from wildsift.core.errors import ModelFileError
from wildsift.media.picture.embedder import PictureEmbedder
from wildsift.media.times import CaptureTime
from wildsift.media.video.embedding import ClipFeatures, checksum, embed_clip
from wildsift.media.video.times import clip_time, time_on_disk
from wildsift.station.db import clips, files, frames
from wildsift.station.db.files import File
from wildsift.station.db.folders import Folder
from wildsift.station.db.store import Store
from wildsift.station.ingest.background import BackgroundHistory
from wildsift.station.ingest.frames import WAITING, add_frame, add_unreadable, link_known_frame
from wildsift.station.ingest.intake import Intake
from wildsift.system.folders import stored_path

_PAIRING_S = 3600.0  # An older photo of a fitting name may be from another card.


class Clips:
    """Takes in the cameras' clips, one frame each."""

    def __init__(
        self, store: Store, intake: Intake, embedder: PictureEmbedder, history: BackgroundHistory
    ) -> None:
        self._store = store
        self._intake = intake
        self._embedder = embedder
        self._history = history

    def take(self, folder: Folder, file: File) -> Generator[None, None, int | None]:
        """Returns the new frame, if there is one. Only its last step writes to the store."""
        store, path = self._store, folder.locate(file.path)
        frame_id = yield from checksum(path)
        known = frames.in_file(store, frame_id)
        found = known or (yield from self._embed(path))
        # Its photo may have come after the clip was first seen.
        taken, source = clip_time(path, partial(self._photo_time, folder))
        if not self._intake.unchanged(folder, file):
            return None
        if known:
            link_known_frame(store, frames.numbered(store, known.n), file)
            return None
        facts: dict[str, object] = {"medium": "picture", "time_source": source}
        facts |= {"taken": taken.isoformat(), "seconds": seconds(taken)}
        if isinstance(found, ClipFeatures):
            facts |= {key: getattr(found, key) for key in ("light", "width", "height", "flaw")}
            facts |= {"clip": found.clip.model_dump_json(), "reason": WAITING}
            n = add_frame(store, file, frame_id, **facts)
            self._history.add_clip(n, found.samples)
        else:
            n = add_unreadable(store, file, frame_id, str(found), **facts)
        files.link(store, file, n)
        return n

    def _embed(self, path: Path) -> Generator[None, None, ClipFeatures | Exception]:
        try:
            return (yield from embed_clip(path, self._embedder.embed))
        except (OSError, ModelFileError):  # Not the clip's fault, so it is tried again.
            raise
        except Exception as error:  # Whatever a decoder makes of a bad file, the clip is kept.
            return error

    def _photo_time(self, folder: Folder, photo: Path) -> CaptureTime | None:
        """An empty photo may be quarantined while its clip is still being filmed."""
        if on_disk := time_on_disk(photo):
            return on_disk
        relative, since = (
            stored_path(photo.relative_to(folder.path)),
            self._store.clock() - _PAIRING_S,
        )
        if (frame := clips.quarantined_from(self._store, folder.id, relative, since)) is None:
            return None
        return CaptureTime(datetime.fromisoformat(frame.taken), frame.time_source or "file")
