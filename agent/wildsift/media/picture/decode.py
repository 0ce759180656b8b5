"""Pictures as cameras write them: JPEG, MPO and PNG, decoded once and no larger than needed."""

import io
import math
import warnings
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from wildsift.core.errors import UnreadableError
from wildsift.media.picture.exif import FORMATS, read_exif
from wildsift.media.picture.extras import extra_content
from wildsift.media.picture.jpeg import buffered_bytes, decode_jpeg
from wildsift.media.picture.png import can_stream, decode_png
from wildsift.media.picture.resize import Pixels, resize

MAX_FILE_BYTES = 64_000_000
MAX_PIXELS = 120_000_000
MAX_SIDE = 65_535  # As in JPEG.
MAX_BUFFER_BYTES = 152_000_000  # For kinds that are in memory at full size while they are decoded.
_MAX_SCALED_PIXELS = 6_000_000  # A long strip would otherwise stay at its full size.

_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

# Odd metadata is normal in camera files, and sizes are checked here.
warnings.filterwarnings("ignore", module=r"PIL\.")


@dataclass(frozen=True, eq=False)
class Picture:
    pixels: Pixels  # RGB, upright and scaled down.
    width: int  # Of the upright original.
    height: int
    flaw: str | None  # Why these pixels may not be all that the file shows.

    @property
    def image(self) -> Image.Image:
        return Image.fromarray(self.pixels)

    def square(self, side: int) -> Pixels:
        return resize(self.pixels, side)


def read_picture(path: Path) -> bytes:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise UnreadableError(f"larger than the limit of {MAX_FILE_BYTES // 10**6} MB")
    return path.read_bytes()


def decode(data: bytes, side: int) -> Picture:
    """The picture with at least `side` pixels each way, if it has that many."""
    try:
        original = Image.open(io.BytesIO(data), formats=FORMATS)
        _check_size(data, original)
        least = math.ceil(math.sqrt(original.width * original.height / _MAX_SCALED_PIXELS))
        if original.format == "PNG":
            pixels, flaw = decode_png(data, original, max(least, min(original.size) // (2 * side)))
        else:
            fitting = (n for n in (8, 4, 2) if min(original.size) >= side * n or n < 2 * least)
            pixels, flaw = decode_jpeg(data, original, next(fitting, 1))
        flaw = flaw or extra_content(data)
    except UnreadableError:
        raise
    except Image.DecompressionBombError:
        raise _too_large(MAX_PIXELS) from None
    except UnidentifiedImageError:
        raise UnreadableError("not a JPEG or PNG picture" if data else "an empty file") from None
    except Exception as error:
        raise UnreadableError(f"too damaged to decode ({error})") from error

    orientation = 1
    with suppress(Exception):
        orientation = int(read_exif(original).get(ExifTags.Base.Orientation, 1))
    width, height = original.size
    if orientation in _TURNS:
        pixels = np.asarray(Image.fromarray(pixels).transpose(_TURNS[orientation]))
        width, height = (height, width) if orientation >= 5 else (width, height)
    return Picture(pixels, width, height, flaw)


def _check_size(data: bytes, original: Image.Image) -> None:
    if original.format != "PNG":
        per_pixel = buffered_bytes(data, original)
    else:
        # Twice Pillow's own share, as the memory of one picture is not always reused for the next.
        per_pixel = 0 if can_stream(data) else 2 if original.mode in ("1", "L", "P") else 8
    limit = min(MAX_PIXELS, int(MAX_BUFFER_BYTES / max(per_pixel, 1)))
    if original.width * original.height > limit:
        raise _too_large(limit)
    if max(original.size) > MAX_SIDE:
        raise UnreadableError(f"longer than the limit of {MAX_SIDE:,} pixels")


def _too_large(limit: int) -> UnreadableError:
    return UnreadableError(f"larger than the limit of {limit // 10**6} megapixels")
