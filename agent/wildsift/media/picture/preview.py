"""Small pictures for a person to label, sized for a metered link. They carry no metadata."""

import io
import math
from contextlib import suppress

from PIL import Image

from wildsift.core.boxes import Box
from wildsift.core.errors import UnreadableError
from wildsift.media.base import Window
from wildsift.media.picture.crops import crop_window
from wildsift.media.picture.decode import decode

MAX_PREVIEW_BYTES = 31_000
MAX_QUESTION_BYTES = 56_000
_CROP_BYTES, _COMPARISON_BYTES = 15_000, 14_000
_PREVIEW_SIDE, _CROP_SIDE = 800, 512  # The longer side, at most.
_MAX_DECODED_SIDE = 800  # Bounds the memory that a crop of a large original takes.
_QUALITIES = (75, 55, 40)


def preview(data: bytes) -> bytes:
    return _fit(decode(data, _PREVIEW_SIDE // 2).image, _PREVIEW_SIDE, MAX_PREVIEW_BYTES)


def close_up(box: Box) -> Window:
    """The part of a frame that shows a box to a person."""
    x, y, width, height = (round(share, 3) for share in crop_window(box)[:4])
    return x, y, width, height


def question_pictures(
    data: bytes, focus: Window | None, comparison: bytes | None
) -> dict[str, bytes]:
    """The "preview", a "crop" of `focus` from the original, and another frame as "comparison"."""
    parts = {}
    if comparison:
        with suppress(UnreadableError):  # The question is still worth asking without it.
            other = decode(comparison, _PREVIEW_SIDE // 2).image
            parts["comparison"] = _fit(other, _PREVIEW_SIDE, _COMPARISON_BYTES)
    side = _PREVIEW_SIDE // 2
    if focus:
        side = round(min(_CROP_SIDE * 0.75 / max(*focus[2:], 0.01), _MAX_DECODED_SIDE))
    image = decode(data, side).image
    if focus:
        parts["crop"] = _fit(_crop(image, focus), _CROP_SIDE, _CROP_BYTES)
    left = MAX_QUESTION_BYTES - sum(map(len, parts.values()))
    return {"preview": _fit(image, _PREVIEW_SIDE, min(left, MAX_PREVIEW_BYTES)), **parts}


def _crop(image: Image.Image, focus: Window) -> Image.Image:
    def span(start: float, share: float, length: int) -> tuple[int, int]:
        first = min(max(round(start * length), 0), length - 1)
        return first, min(max(round((start + share) * length), first + 1), length)

    x, y, width, height = focus
    (left, right), (top, bottom) = span(x, width, image.width), span(y, height, image.height)
    return image.crop((left, top, right, bottom))


def _fit(image: Image.Image, side: int, limit: int) -> bytes:
    """A JPEG within `limit` bytes: first the quality gives way, then the size."""
    image = small = _shrunk(image, side)
    qualities = iter(_QUALITIES)
    quality = next(qualities)
    while True:
        file = io.BytesIO()
        small.save(file, "JPEG", quality=quality, optimize=True)
        if file.tell() <= limit:
            return file.getvalue()
        if quality == _QUALITIES[-1]:
            small = _shrunk(image, 0.97 * max(small.size) * math.sqrt(limit / file.tell()))
        quality = next(qualities, quality)


def _shrunk(image: Image.Image, side: float) -> Image.Image:
    scale = min(1, side / max(image.size))
    width, height = (max(1, round(length * scale)) for length in image.size)
    shrunk = image.resize((width, height), Image.Resampling.BICUBIC, reducing_gap=1.5)
    shrunk.info = {}  # Pillow would copy a comment into the file.
    return shrunk
