"""Clips as trail cameras write them, decoded by FFmpeg one frame at a time."""

import errno
import io
import math
from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
import simplejpeg
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from wildsift.core.clips import Clip
from wildsift.core.errors import UnreadableError
from wildsift.media.video.recent import RecentSamples
from wildsift.media.video.sampler import MAX_SAMPLES, THUMBNAIL, Sampler

MAX_PIXELS = 4096 * 2304
STEP_S = 0.2  # Frames this far apart are compared, so half a second holds at least two.

_MAX_SIDE = 1920  # Of a sample. Larger ones are scaled down, as ten wait in memory.
_QUALITY = 92
_SLACK_S = 0.1  # By which a header's length may be off, beside two frames.
# FFmpeg goes by content, not by name, and a playlist would make it open other files.
_CONTAINERS = {"format_whitelist": "mov,mp4,m4a,3gp,3g2,mj2,avi,asf"}
_STRICT = {"err_detect": "crccheck+bitstream+buffer+explode", "max_pixels": str(MAX_PIXELS)}
_HEADERS = (b"ftyp", b"AVI LIST", b"\x30\x26\xb2\x75\x8e\x66")  # MP4 and MOV, AVI, ASF.
_BLOCK_BYTES = 1 << 20
_MAX_S = 1e6
_DISORDERED = "a damaged clip: its frames are out of order"  # Samples go by their times.


class Sampled(NamedTuple):
    clip: Clip  # With its samples in time order.
    pictures: list[bytes]  # A JPEG of each.
    width: int
    height: int
    flaw: str | None  # Why some of it may not have been decoded.


class _Sample(NamedTuple):
    at_s: float
    frame: av.VideoFrame
    rotation: int

    @classmethod
    def of(cls, at_s: float, frame: av.VideoFrame) -> "_Sample":
        shrink = math.ceil(max(frame.width, frame.height) / _MAX_SIDE)
        size = max(frame.width // shrink, 1), max(frame.height // shrink, 1)
        return cls(at_s, frame.reformat(*size, interpolation="AREA", threads=1), frame.rotation)

    def jpeg(self) -> bytes:
        rgb = VideoReformatter().reformat(self.frame, format="rgb24", threads=1).to_ndarray()
        upright = np.ascontiguousarray(np.rot90(rgb, round(self.rotation / 90)))
        jpeg: bytes = simplejpeg.encode_jpeg(upright, _QUALITY, fastdct=True)
        return jpeg


class _File(io.FileIO):
    def seek(self, offset: int, whence: int = 0, /) -> int:
        """A damaged header can lead outside the file. FFmpeg is told, as it is no drive's fault."""
        try:
            return super().seek(offset, whence)
        except OSError as error:
            if error.errno != errno.EINVAL:
                raise
            return -errno.EINVAL


class _Video:
    """The picture track of an open clip."""

    def __init__(self, container: InputContainer) -> None:
        stream = container.streams.best("video")
        if not isinstance(stream, av.VideoStream) or not stream.codec_context:
            raise UnreadableError("a clip without video of a known kind")
        decoder = stream.codec_context
        if decoder.width * decoder.height > MAX_PIXELS:
            raise UnreadableError("a clip larger than the limit of 4096 x 2304 pixels")
        decoder.options, decoder.thread_count = dict(_STRICT), 1
        self.container, self.stream = container, stream
        self.rate = float(stream.average_rate or stream.guessed_rate or 1)
        self.flaw: str | None = None  # The first that was met.
        self.end = 0  # The byte up to which it has been read.
        self._tick = float(stream.time_base or 1 / self.rate)
        self._start = stream.start_time or 0
        self._at = 0.0

    def seek(self, at_s: float) -> None:
        with suppress(av.FFmpegError):
            self.container.seek(int(at_s / self._tick) + self._start, stream=self.stream)

    def key_frame_before(self, at_s: float) -> float:
        """Seeks to it, and returns its seconds."""
        self.seek(at_s)
        with suppress(av.FFmpegError, StopIteration):
            return ((next(self.container.demux(self.stream)).dts or 0) - self._start) * self._tick
        return 0

    def frames(self) -> Iterator[tuple[float, av.VideoFrame]]:
        """Each frame that decodes, with its seconds from the start."""
        slack, hidden, backward = _SLACK_S + 2 / self.rate, 0, 0
        is_avi = self.container.format.name == "avi"  # It stores no times of showing.
        try:
            for packet in self.container.demux(self.stream):
                self.end = max(self.end, (packet.pos or 0) + packet.size)
                hidden += packet.is_discard
                for frame in self._decode(packet):
                    ticks = frame.dts if is_avi else frame.pts
                    at = self._at + 1 / self.rate
                    if ticks is not None:
                        at = max(ticks - self._start, 0) * self._tick
                    if at - self._at > max(slack, 2 * STEP_S):
                        self._damaged("frames are missing")
                    backward += at <= self._at
                    self._at = at
                    yield round(at, 3), frame
        except av.FFmpegError:
            self._damaged("it does not decode")
        stated = max((self.stream.duration or 0) * self._tick, self.stream.frames / self.rate)
        if backward > 1 + STEP_S * self.rate:
            self.flaw = self.flaw or _DISORDERED
        if hidden / self.rate > STEP_S:
            self.flaw = self.flaw or "holds frames that an editor has hidden"
        if not stated or self._at + 1 / self.rate < stated - slack:
            self._damaged("it is cut off")

    def _decode(self, packet: "av.Packet[av.VideoStream]") -> list[av.VideoFrame]:
        try:
            frames = self.stream.decode(packet)
        except av.FFmpegError:
            self._damaged("it does not decode")
            return []
        if packet.is_corrupt or any(frame.is_corrupt for frame in frames):
            self._damaged("it does not decode")
        return frames

    def _damaged(self, how: str) -> None:
        self.flaw = self.flaw or f"a damaged clip: {how} after {self._at:.1f} s"


def sample_clip(path: Path) -> Generator[None, None, Sampled]:
    """Decode every frame, with pauses for other work. Raises UnreadableError if there is none."""
    sampler, scaler, recent = Sampler[_Sample](), VideoReformatter(), RecentSamples(path)
    with _open(path) as video:
        due, at, frame = 0.0, 0.0, None
        for at, frame in video.frames():
            if not due - STEP_S <= at < due:  # Also where times run backwards.
                due = at + STEP_S - 0.9 / video.rate  # So that no step is longer than STEP_S.
                gray = scaler.reformat(frame, *THUMBNAIL, "gray", interpolation="AREA", threads=1)
                sampler.offer(
                    np.asarray(gray.to_ndarray(), np.uint8), partial(_Sample.of, at, frame)
                )
            yield
        streams = video.container.streams.video
        tracks = sum(not one.disposition & one.disposition.attached_pic for one in streams)
    if frame is None:
        raise UnreadableError("a clip of which no frame can be decoded")
    if not (
        max(at, *(one.at_s for one in sampler.samples)) < _MAX_S
        and 1 / _MAX_S < video.rate < _MAX_S
    ):
        raise UnreadableError("a damaged clip: its times are impossible")
    samples = {sample.at_s: sample for sample in sampler.samples}
    if len(samples) < len(sampler.samples):
        video.flaw = _DISORDERED
    if len(samples) < MAX_SAMPLES:  # The last frame shows what stayed as it was.
        samples.setdefault(at, _Sample.of(at, frame))
    clip = Clip(
        seconds=round(at + 1 / video.rate, 3),
        frame_rate=video.rate,
        samples_s=tuple(sorted(samples)),
        closely_sampled=sampler.covers_all,
    )
    size = (frame.height, frame.width) if frame.rotation % 180 else (frame.width, frame.height)
    has_more = tracks > 1 or _has_header_after(path, video.end)
    flaw = "holds more than one video" if has_more else video.flaw
    pictures = [recent.put(at, samples[at].jpeg()) for at in clip.samples_s]
    return Sampled(clip, pictures, *size, flaw)


def pictures_at(path: Path, times: Iterable[float]) -> list[bytes]:
    """The samples at these times, as `sample_clip` gave them."""
    recent = RecentSamples(path)
    found = {at: recent.get(at) for at in times}
    for seeks in (True, False):  # An index may lead past a frame, or be missing.
        if wanted := sorted(at for at in found if not found[at]):
            for sample in _find(path, wanted, seeks):
                found[sample.at_s] = recent.put(sample.at_s, sample.jpeg())
    if not all(found.values()):
        raise UnreadableError("a clip whose frames cannot be found again")
    return list(filter(None, found.values()))


def _find(path: Path, times: list[float], seeks: bool) -> Iterator[_Sample]:
    with _open(path) as video, _open(path) as scout:
        frames, at = video.frames(), 0.0
        for wanted in times:
            if seeks and scout.key_frame_before(wanted) > at:  # Else decoding on is quicker.
                video.seek(wanted)
                frames = video.frames()
            for at, frame in frames:
                if at == wanted:
                    yield _Sample.of(at, frame)
                if at == wanted or (seeks and at > wanted):
                    break


def read_header(path: Path) -> tuple[datetime | None, float]:
    """When the clip says it was made, and its seconds."""
    with suppress(UnreadableError), _open(path) as video:
        tags = video.stream.metadata | video.container.metadata
        seconds = (video.container.duration or 0) / av.time_base
        for tag in ("com.apple.quicktime.creationdate", "creation_time"):
            with suppress(ValueError):
                # FFmpeg adds a Z, but cameras know no zone and write their own clock's time.
                taken = datetime.fromisoformat(tags.get(tag, "").removesuffix("Z"))
                if taken.year > 1970:  # Else the field was left at zero.
                    return taken, seconds
        return None, seconds
    return None, 0


@contextmanager
def _open(path: Path) -> Iterator[_Video]:
    try:
        with _File(path) as file, av.open(file, "r", options=_CONTAINERS) as container:
            yield _Video(container)
    except av.FFmpegError as error:
        raise UnreadableError("not a whole MP4, MOV, AVI or ASF clip") from error


def _has_header_after(path: Path, position: int) -> bool:
    """FFmpeg passes over a second clip that was appended to the first."""
    with path.open("rb") as file:
        file.seek(position)
        block = b""
        while more := file.read(_BLOCK_BYTES):
            block = block[-8:] + more
            if any(header in block for header in _HEADERS):
                return True
    return False
