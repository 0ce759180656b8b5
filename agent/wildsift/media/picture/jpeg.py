"""A scaled JPEG decode that tells damage from a camera's harmless habits.

Pillow cannot do this: it decodes a zero-filled tail or hole without a word.
"""

import re
from collections.abc import Iterator

import numpy as np
import simplejpeg
from PIL import Image

from wildsift.media.picture.resize import Pixels

_END = b"\xff\xd9"
_FIND_END = re.compile(_END).search  # Quicker than bytes.find.
_SEGMENT = re.compile(rb"\xff([\xc0-\xcf\xda-\xfe])(..)", re.DOTALL)
_UNREAD = re.compile(r"(\d+) extraneous bytes before marker 0xd9")
_SCAN, _FIRST_APP, _ADOBE_APP = 0xDA, 0xE0, 0xEE
_HOLE = bytes(128)
_MAX_JUNK_SHARE = 0.005


def decode_jpeg(data: bytes, original: Image.Image, factor: int) -> tuple[Pixels, str | None]:
    """The picture at 1/`factor` of its size (1, 2, 4 or 8), and its flaw if any."""
    width, height = (-(-length // factor) for length in original.size)
    pixels = np.zeros((height, width, 3), np.uint8)
    complaint = _decode_into(pixels, data)
    if original.info.get("progressive"):
        # Its later scans may be missing or zeroed and still be valid. No trail camera writes it.
        if data.find(_HOLE, *_coded_span(data)) >= 0:
            complaint = complaint or "a run of zeros"
    elif complaint:
        complaint = _decode_without_habits(pixels, data, complaint)
    if complaint and _decode_into(pixels, data, strict=False):
        raise ValueError(complaint)
    return pixels, complaint and f"damaged or cut off ({complaint})"


def buffered_bytes(data: bytes, original: Image.Image) -> float:
    """What the decoder holds for each pixel: nothing, unless the picture comes in several scans."""
    sampling = [across * down for _, across, down, _ in getattr(original, "layer", [])]
    in_first_scan = [data[start + 4] for kind, start, _ in _segments(data) if kind == _SCAN]
    if not original.info.get("progressive") and in_first_scan == [len(sampling)]:
        return 0
    return float(2 * sum(sampling) / max(sampling))


def coded_pixels(data: bytes) -> memoryview:
    return memoryview(data)[slice(*_coded_span(data))]


def end_of_jpeg(data: bytes, start: int = 0) -> int:
    """Where the picture that begins at `start` ends."""
    return min(_coded_span(data, start)[1] + len(_END), len(data))


def _decode_without_habits(pixels: Pixels, data: bytes, first: str) -> str | None:
    """The decoder stops at its first complaint, so a harmless one could hide damage."""
    cleaned, scan_start = _clean(data)
    complaint = first if _UNREAD.search(first) else _decode_into(pixels, cleaned)
    for _ in range(3):  # It reads ahead, so its count of unread bytes can be a little short.
        if complaint and (padding := _padding(cleaned, scan_start, complaint)):
            cleaned[-padding - len(_END) :] = _END
            complaint = _decode_into(pixels, cleaned)
    return complaint


def _decode_into(pixels: Pixels, data: bytes | bytearray, strict: bool = True) -> str | None:
    height, width, _ = pixels.shape
    try:
        simplejpeg.decode_jpeg(
            data, "RGB", min_height=height, min_width=width, buffer=pixels, strict=strict
        )
    except ValueError as error:
        return str(error)
    return None


def _segments(data: bytes, start: int = 0) -> Iterator[tuple[int, int, int]]:
    """The kind, start and end of each part of the header, up to the first scan's."""
    position, kind = start + 2, 0
    while kind != _SCAN and (found := _SEGMENT.search(data, position)):
        kind, position = found[1][0], found.start(2) + int.from_bytes(found[2])
        yield kind, found.start(), position


def _coded_span(data: bytes, start: int = 0) -> tuple[int, int]:
    """Where the coded pixels start and end."""
    first = max((end for _, _, end in _segments(data, start)), default=start + 2)
    found = _FIND_END(data, first)
    return first, found.start() if found else len(data)


def _clean(data: bytes) -> tuple[bytearray, int]:
    """The file without stray bytes, metadata or meaningless fields, and where its scan starts."""
    cleaned = bytearray(data[:2])
    for kind, start, end in _segments(data):
        if kind < _FIRST_APP or kind == _ADOBE_APP:  # Adobe's names the color space.
            cleaned += data[start:end]
        if kind == _SCAN:
            cleaned[-3:] = b"\x00\x3f\x00"  # Only a progressive scan has a choice here.
    scan_start, (start, end) = len(cleaned), _coded_span(data)
    cleaned += memoryview(data)[start : _before_run(data, start, end, 0xFF)]
    cleaned += _END
    return cleaned, scan_start


def _padding(cleaned: bytearray, scan_start: int, complaint: str) -> int:
    """How many bytes of filler follow the last pixel; 0 if they hint at a decoder gone astray."""
    unread = _UNREAD.search(complaint)
    if not unread:
        return 0
    end = len(cleaned) - len(_END)
    used = end - int(unread[1])
    junk = _before_run(cleaned, used, end, cleaned[end - 1]) - used
    harmless = junk <= _MAX_JUNK_SHARE * (used - scan_start)
    return int(unread[1]) if harmless and cleaned.find(_HOLE, scan_start, used) < 0 else 0


def _before_run(data: bytes | bytearray, start: int, end: int, byte: int) -> int:
    """Where data[start:end] ends if stripped of `byte`, found without a copy of it all."""
    while end > start and data[end - 1] == byte:
        block = max(start, end - 2**16)
        end = block + len(data[block:end].rstrip(bytes([byte])))
    return end
