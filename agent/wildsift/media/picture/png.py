"""A scaled PNG decode, a band of rows at a time.

Pillow alone would hold the whole picture, at four bytes a pixel.
"""

import zlib
from collections.abc import Iterator

import numpy as np
from PIL import Image

from wildsift.media.picture.resize import Pixels

SIGNATURE = b"\x89PNG\r\n\x1a\n"
_MODES = {0: "L", 2: "RGB", 4: "LA", 6: "RGBA"}  # By color type.
_BAND_PIXELS = 2**20
_BLOCK_BYTES = 2**16


def decode_png(data: bytes, original: Image.Image, factor: int) -> tuple[Pixels, str | None]:
    """The picture at 1/`factor` of its size, and its flaw if any."""
    width, height = original.size
    rows = factor * max(1, _BAND_PIXELS // (width * factor))
    pixels = np.zeros((-(-height // factor), -(-width // factor), 3), np.uint8)
    bands = _streamed(data, original, rows) if can_stream(data) else _cropped(original, rows)
    for top, band in zip(range(0, height, rows), bands, strict=True):
        if band.mode == "I;16":  # Converting would clip it to white.
            band = band.point(lambda value: value / 257)
        scaled = band.convert("RGB").reduce(factor)
        pixels[top // factor : (top + rows) // factor] = np.asarray(scaled)
    return pixels, _flaw(data)


def can_stream(data: bytes) -> bool:
    depth, color_type, _, _, interlaced = data[24:29]
    return depth >= 8 and color_type in _MODES and not interlaced


def coded_chunks(data: bytes) -> Iterator[memoryview]:
    return (chunk[4:-4] for chunk in _chunks(data) if bytes(chunk[:4]) == b"IDAT")


def end_of_png(data: bytes) -> int:
    return len(SIGNATURE) + sum(len(chunk) + 4 for chunk in _chunks(data))


def _chunks(data: bytes) -> Iterator[memoryview]:
    """Each chunk's type, content and checksum."""
    position, kind = len(SIGNATURE), b""
    while kind != b"IEND" and (kind := data[position + 4 : position + 8]).isalpha():
        end = position + 12 + int.from_bytes(data[position : position + 4])
        yield memoryview(data)[position + 4 : end]
        position = end


def _flaw(data: bytes) -> str | None:
    for chunk in _chunks(data):
        if bytes(chunk[:4]) == b"IEND":
            return None
        if zlib.crc32(chunk[:-4]) != int.from_bytes(chunk[-4:]):
            return "damaged or cut off (a wrong checksum)"
    return "damaged or cut off (it has no end)"


def _cropped(image: Image.Image, rows: int) -> Iterator[Image.Image]:
    for top in range(0, image.height, rows):
        yield image.crop((0, top, image.width, min(top + rows, image.height)))


def _streamed(data: bytes, original: Image.Image, rows: int) -> Iterator[Image.Image]:
    """Each row is coded against the one above, so a band is decoded under a copy of that."""
    (width, height), sample_bytes, mode = original.size, data[24] // 8, _MODES[data[25]]
    above = bytes(width * len(mode))
    row_bytes = 1 + len(above) * sample_bytes  # The first names the row's filter.
    for top, coded in zip(range(0, height, rows), _inflate(data, rows * row_bytes), strict=False):
        count = min(rows, height - top)
        lines = np.frombuffer(coded, np.uint8, count * row_bytes).reshape(count, row_bytes)
        # Filters treat the high and low bytes of a 16-bit sample apart, so the low can go.
        lines = np.hstack([lines[:, :1], lines[:, 1::sample_bytes]])
        stream = zlib.compress(b"\0" + above + lines.tobytes(), level=0)
        band = Image.frombytes(mode, (width, count + 1), stream, "zip", mode)
        above = band.crop((0, count, width, count + 1)).tobytes()
        yield band.crop((0, 1, width, count + 1))


def _inflate(data: bytes, size: int) -> Iterator[bytes]:
    """The coded rows, `size` bytes at a time."""
    inflater, piece = zlib.decompressobj(), bytearray()
    for content in coded_chunks(data):
        for start in range(0, len(content), _BLOCK_BYTES):
            block = bytes(content[start : start + _BLOCK_BYTES])
            while not inflater.eof and (more := inflater.decompress(block, size - len(piece))):
                piece += more
                block = inflater.unconsumed_tail
                if len(piece) == size:
                    yield bytes(piece)
                    piece.clear()
    yield bytes(piece)
