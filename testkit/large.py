"""Large inputs that are cheap to make."""

import struct
import zlib


def png(width, height, rows, depth=8, interlaced=False):
    """An RGBA file of rows that are already filtered."""
    deflater = zlib.compressobj(1)
    chunks = [
        b"IHDR" + struct.pack(">IIBBBBB", width, height, depth, 6, 0, 0, interlaced),
        b"IDAT" + b"".join(map(deflater.compress, rows)) + deflater.flush(),
        b"IEND",
    ]
    framed = (struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)
