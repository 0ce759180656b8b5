"""What a file holds besides its first picture. Only that one is judged, so such a file is kept."""

import io
import re
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from wildsift.media.picture.jpeg import end_of_jpeg
from wildsift.media.picture.png import SIGNATURE, end_of_png

_MORE_PICTURES = "holds more than one picture"
_JPEG = re.compile(rb"\xff\xd8\xff")
# MP4 and MOV, AVI, ASF, Matroska.
_VIDEO = (b"ftyp", b"moov", b"AVI LIST", b"\x30\x26\xb2\x75\x8e\x66", b"\x1a\x45\xdf\xa3")
_MAX_UNKNOWN_BYTES = 128_000  # Cameras append logs and raw thumbnails; 72 kB is the most seen.
_MAX_THUMBNAILS = 4
_MAX_THUMBNAIL_PIXELS = 3840 * 2160  # The largest that the MPO standard names.
_MAX_THUMBNAIL_DIFFERENCE = 12  # Gray levels, in any cell of a 32 x 32 grid.


def extra_content(data: bytes) -> str | None:
    """Why the first picture is not all that this JPEG or PNG file shows. Thumbnails are no more."""
    is_png = data.startswith(SIGNATURE)
    if is_png and getattr(Image.open(io.BytesIO(data)), "n_frames", 1) > 1:
        return _MORE_PICTURES
    position = end_of_png(data) if is_png else end_of_jpeg(data)
    if any(data.find(mark, position) >= 0 for mark in _VIDEO):
        return "holds a video too"
    if data.find(SIGNATURE, position) >= 0:
        return _MORE_PICTURES
    unknown = thumbnails = 0
    while found := _JPEG.search(data, position):
        unknown += _without_filler(data, position, found.start())
        position, thumbnails = end_of_jpeg(data, found.start()), thumbnails + 1
        if thumbnails > _MAX_THUMBNAILS or not _is_thumbnail(data[found.start() : position], data):
            return _MORE_PICTURES
    if unknown + _without_filler(data, position, len(data)) > _MAX_UNKNOWN_BYTES:
        return "holds more than its picture, of an unknown kind"
    return None


def _without_filler(data: bytes, start: int, end: int) -> int:
    return end - start - data.count(0, start, end) - data.count(255, start, end)


def _is_thumbnail(jpeg: bytes, file: bytes) -> bool:
    """It is smaller, and either the file calls it a thumbnail or it shows the same."""
    with suppress(Exception):  # Pillow raises errors of many kinds on bad content.
        first, other = Image.open(io.BytesIO(file)), Image.open(io.BytesIO(jpeg))
        if other.width * other.height > min(first.width * first.height - 1, _MAX_THUMBNAIL_PIXELS):
            return False
        listed = getattr(first, "mpinfo", {}).get(0xB002, [])[1:]  # An MPO's further pictures.
        if listed and all("Thumbnail" in entry["Attribute"]["MPType"] for entry in listed):
            return True
        if first.format != "PNG":
            return bool(np.abs(_grid(first) - _grid(other)).max() <= _MAX_THUMBNAIL_DIFFERENCE)
    return False


def _grid(image: Image.Image) -> NDArray[np.int16]:
    image.draft("L", (128, 128))
    grid = np.asarray(image.convert("L").resize((32, 32), Image.Resampling.BILINEAR), np.int16)
    return grid[3:-3]  # A camera draws its strip of text anew on a thumbnail.
