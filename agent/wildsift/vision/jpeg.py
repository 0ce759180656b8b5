"""A scaled JPEG decode that tells damage from a camera's harmless habits.

Pillow cannot do this: it decodes a zero-filled tail or hole without a word.
"""

import re

import numpy as np
import simplejpeg
from PIL import Image

from wildsift.vision.squash import Pixels

_END = b"\xff\xd9"
_SEGMENT = re.compile(rb"\xff([\xc0-\xcf\xda-\xfe])(..)", re.DOTALL)
_UNREAD = re.compile(r"(\d+) extraneous bytes before marker 0xd9")
_SCAN, _FIRST_APP, _ADOBE_APP = 0xDA, 0xE0, 0xEE
_HOLE = bytes(128)
_MAX_JUNK_SHARE = 0.005


def decode_jpeg(data: bytes, original: Image.Image, side: int) -> tuple[Pixels, str | None]:
    """The picture at 1/8 to 1/1 of its size, at least `side` each way, and its flaw if any."""
    factor = next((factor for factor in (8, 4, 2) if min(original.size) >= side * factor), 1)
    width, height = (-(-length // factor) for length in original.size)
    pixels = np.zeros((height, width, 3), np.uint8)
    complaint = _decode_into(pixels, data)
    if original.info.get("progressive"):
        # Its later scans may be missing or zeroed and still be valid. No trail camera writes it.
        complaint = complaint or ("a run of zeros" if _HOLE in _tidy(data)[1] else None)
    elif complaint:
        complaint = _decode_without_habits(pixels, data, complaint)
    if complaint and _decode_into(pixels, data, strict=False):
        raise ValueError(complaint)
    return pixels, complaint and f"damaged or cut off ({complaint})"


def _decode_without_habits(pixels: Pixels, data: bytes, first: str) -> str | None:
    """The decoder stops at its first complaint, so a harmless one could hide damage."""
    header, scan = _tidy(data)
    complaint = first if _UNREAD.search(first) else _decode_into(pixels, header + scan + _END)
    for _ in range(3):  # It reads ahead, so its count of unread bytes can be a little short.
        if complaint and (padding := _padding(scan, complaint)):
            scan = scan[:-padding]
            complaint = _decode_into(pixels, header + scan + _END)
    return complaint


def _decode_into(pixels: Pixels, data: bytes, strict: bool = True) -> str | None:
    height, width, _ = pixels.shape
    try:
        simplejpeg.decode_jpeg(
            data, "RGB", min_height=height, min_width=width, buffer=pixels, strict=strict
        )
    except ValueError as error:
        return str(error)
    return None


def _tidy(data: bytes) -> tuple[bytes, bytes]:
    """The header without stray bytes, metadata or meaningless fields, and the coded pixels."""
    header, position = bytearray(data[:2]), 2
    while found := _SEGMENT.search(data, position):
        kind = found[1][0]
        position = found.start(2) + int.from_bytes(found[2])
        if kind < _FIRST_APP or kind == _ADOBE_APP:  # Adobe's names the color space.
            header += data[found.start() : position]
        if kind == _SCAN:
            header[-3:] = b"\x00\x3f\x00"  # Only a progressive scan has a choice here.
            break
    end = data.find(_END, position)
    return bytes(header), data[position : end if end >= 0 else None].rstrip(b"\xff")


def _padding(scan: bytes, complaint: str) -> int:
    """How many bytes of filler follow the last pixel; 0 if they hint at a decoder gone astray."""
    unread = _UNREAD.search(complaint)
    if not unread:
        return 0
    used = len(scan) - int(unread[1])
    junk = len(scan[used:].rstrip(scan[-1:]))
    harmless = junk <= _MAX_JUNK_SHARE * used and scan.find(_HOLE, 0, used) < 0
    return int(unread[1]) if harmless else 0
