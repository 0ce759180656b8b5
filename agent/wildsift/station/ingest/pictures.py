"""From a picture's file to its vector: features on arrival, cues once its burst is over."""

import hashlib
import os
from collections.abc import Iterator, Mapping, Sequence

from wildsift.core.bursts import MAX_FRAMES, MAX_RATE, group_bursts
from wildsift.core.clips import parse_clip
from wildsift.core.errors import ModelFileError, UnreadableError
from wildsift.media.picture.decode import read_picture
from wildsift.media.picture.embedder import PictureEmbedder
from wildsift.media.picture.features import FrameFeatures
from wildsift.media.picture.medium import PictureMedium, read_pictures
from wildsift.station.db import bursts, files, frames, previews, vectors
from wildsift.station.db.files import File
from wildsift.station.db.folders import Folder
from wildsift.station.db.frames import Frame
from wildsift.station.db.store import Store
from wildsift.station.ingest.background import BackgroundHistory
from wildsift.station.ingest.clips import Clips
from wildsift.station.ingest.frames import (
    WAITING,
    add_frame,
    add_unreadable,
    link_known_frame,
    original_of,
)
from wildsift.station.ingest.intake import Intake
from wildsift.station.ingest.retagging import pixel_checksum, retagged_frame
from wildsift.station.quarantine.recovery import was_taken_out
from wildsift.station.settings import StationSettings
from wildsift.system.folders import is_clip

_NEIGHBOURS = 2 * MAX_RATE  # On each side of a frame: enough to tell a stuck clock.


class Pictures:
    """Takes in the cameras' files, and groups their frames into bursts."""

    def __init__(
        self,
        store: Store,
        settings: StationSettings,
        folders: Mapping[int, Folder],
        intake: Intake,
        embedder: PictureEmbedder,
    ) -> None:
        self._store = store
        self._gap = settings.burst_seconds
        self._folders = folders
        self._intake = intake
        self._embedder = embedder
        self._background = BackgroundHistory(
            store, settings.method, embedder.crops, self._read_again
        )
        self._clips = Clips(store, intake, embedder, self._background)
        self._steps: Iterator[None] = iter(())  # What is left to do of a clip.

    def take(self) -> list[int] | None:
        """Close the bursts that are complete, or else embed one picture. None when idle."""
        for _ in self._steps:
            return []
        if described := self._close_bursts():
            return described
        if frame := vectors.next_queued(self._store, "picture"):
            self._embed_again(frame)
        elif ready := self._intake.next_ready("picture"):
            self._steps = self._take(*ready)
            next(self._steps, None)
        else:
            return None
        return []

    def _close_bursts(self) -> list[int]:
        store, gap, described = self._store, self._gap, []
        for burst, camera, first, last in bursts.due(store):
            waiting = first is not None and files.count_waiting(
                store, camera, first - gap, last + gap, MAX_FRAMES + 1
            )
            # A stuck clock gives every file the same time, so too many are no reason to wait.
            if not 0 < waiting <= MAX_FRAMES:
                described += self._background.describe(burst, camera)
                bursts.close(store, burst)
        return described

    def _take(self, folder: Folder, file: File) -> Iterator[None]:
        try:
            if not is_clip(os.fsdecode(file.path)):
                self._take_file(folder, file)
            elif n := (yield from self._clips.take(folder, file)):
                self._join_burst(file.camera, frames.numbered(self._store, n).seconds, n)
        except OSError as error:
            self._intake.postpone(file, error)

    def _take_file(self, folder: Folder, file: File) -> None:
        store, path = self._store, folder.path / os.fsdecode(file.path)
        try:
            data, refusal = read_picture(path), None
        except UnreadableError as error:  # Too large to read, so its name stands for it.
            data, refusal = repr((bytes(path), file.size, file.mtime)).encode(), error
        if not self._intake.unchanged(folder, file):
            return
        frame_id = hashlib.sha256(data).hexdigest()
        pixels = pixel_checksum(data)
        if known := frames.in_file(store, frame_id) or retagged_frame(store, file, data, pixels):
            is_back = known.place == "gone" or was_taken_out(store, known)
            if is_back and frame_id != (known.content or known.id):
                frames.retag(store, known, file, frame_id, pixels)
            link_known_frame(store, known, file)
            return
        features = refusal or self._embed(data, self._earlier(file))
        if isinstance(features, FrameFeatures):
            facts = {key: getattr(features, key) for key in ("light", "width", "height", "flaw")}
            n = add_frame(
                store, file, frame_id, medium="picture", reason=WAITING, pixels=pixels, **facts
            )
            self._background.add(n, file.camera, features)
        else:
            n = add_unreadable(store, file, frame_id, str(features), medium="picture")
        files.link(store, file, n)
        self._join_burst(file.camera, file.seconds, n)

    def _earlier(self, file: File) -> list[FrameFeatures]:
        """The frames so far of the burst that this file will join."""
        if file.time_source == "file":
            return []
        near = bursts.around(self._store, file.camera, file.seconds, self._gap, _NEIGHBOURS)
        groups = group_bursts([*(one.seconds for one in near), file.seconds], self._gap)
        first = min(next(members for members in groups if len(near) in members))
        return self._background.features_in(near[first].burst) if first < len(near) else []

    def _embed(self, data: bytes, earlier: Sequence[FrameFeatures]) -> FrameFeatures | Exception:
        try:
            return self._embedder.embed(data, earlier)
        except ModelFileError:
            raise
        except Exception as error:  # Whatever a decoder makes of a bad file, the frame is kept.
            return error

    def _read_again(self, n: int) -> list[bytes]:
        try:
            return read_pictures(original_of(frames.numbered(self._store, n), self._folders))
        except (OSError, UnreadableError):
            return list(filter(None, [previews.saved(self._store, n)]))

    def _embed_again(self, frame: Frame) -> None:
        vectors.dequeue(self._store, frame.n)
        pictures = self._read_again(frame.n)
        earlier = [] if frame.clip else self._background.features_in(frame.burst)
        features: list[FrameFeatures] = []
        for picture in pictures:
            if isinstance(one := self._embed(picture, earlier + features), FrameFeatures):
                features.append(one)
        if features and len(features) == len(pictures):
            if clip := parse_clip(frame.clip):
                samples = dict(zip(clip.samples_s, features, strict=False))
                self._background.add_clip(frame.n, samples)
            else:
                self._background.add(frame.n, frame.camera, features[0])
        # The burst was over long ago, so it waits only for its other frames to be embedded.
        bursts.keep_open(self._store, frame.burst, frame.camera, until=0)

    def _join_burst(self, camera: str, seconds: float, new: int) -> None:
        """Group a new frame with its neighbours in time, whenever those came."""
        store, gap, changed = self._store, self._gap, {new}
        is_alone = frames.numbered(store, new).time_source == "file"
        near = [] if is_alone else bursts.around(store, camera, seconds, gap, _NEIGHBOURS)
        for members in group_bursts([taken for _, taken, _ in near], gap):
            burst = near[min(members)][0]
            for n, _, old in (near[index] for index in members):
                if old != burst:
                    bursts.join(store, n, burst)
                    changed |= {burst, old}
        bursts.make_due(store, camera)  # The camera has moved on from its other bursts.
        until = store.clock() + gap + 2 * PictureMedium.quiet_s
        for burst in changed:
            bursts.keep_open(store, burst, camera, until)
