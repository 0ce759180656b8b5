"""A picture whose tags were edited, as by digiKam or ExifTool, stays the frame that it was."""

import io
import zlib
from contextlib import suppress

from PIL import Image

from wildsift.media.picture.jpeg import coded_pixels
from wildsift.media.picture.png import SIGNATURE, coded_chunks
from wildsift.station.db import frames
from wildsift.station.db.files import File
from wildsift.station.db.frames import Frame
from wildsift.station.db.store import Store
from wildsift.station.quarantine.recovery import was_taken_out

_MAX_TAG_BYTES = 100_000


def pixel_checksum(data: bytes) -> int:
    """Of the coded pixels alone, with their length."""
    length = checksum = 0
    for piece in coded_chunks(data) if data.startswith(SIGNATURE) else [coded_pixels(data)]:
        length, checksum = length + len(piece), zlib.crc32(piece, checksum)
    return length << 32 | checksum


def retagged_frame(store: Store, file: File, data: bytes, pixels: int) -> Frame | None:
    """The frame with these pixels, and this name or time, whose own file is no longer there."""
    for frame in frames.like(store, file, pixels):
        missing = frame.place == "gone" or was_taken_out(store, frame)
        if missing and (frame.pixels or _fits(frame, file, data)):
            return frame
    return None


def _fits(frame: Frame, file: File, data: bytes) -> bool:
    """Format 1 has no checksums, so its frames must agree in all else."""
    same_time = file.time_source == "metadata" and int(frame.seconds) == int(file.seconds)
    if same_time and abs(file.size - frame.size) <= _MAX_TAG_BYTES:
        with suppress(Exception):  # Pillow raises errors of many kinds on bad content.
            return sorted(Image.open(io.BytesIO(data)).size) == sorted((frame.width, frame.height))
    return False
