"""Pictures as cameras write them: JPEG, MPO and PNG, decoded once and no larger than needed."""

import io
import re
import warnings
from collections import ChainMap
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from wildsift.errors import UnreadableError
from wildsift.vision.jpeg import decode_jpeg
from wildsift.vision.squash import Pixels, squash

MAX_FILE_BYTES = 64_000_000
MAX_PIXELS = 120_000_000
MAX_UNSCALED_PIXELS = 50_000_000  # PNG and progressive JPEG are in memory at full size.

_FORMATS = ("JPEG", "PNG")  # Pillow opens MPO as JPEG.
_TIME_TAGS = [
    (ExifTags.Base.DateTimeOriginal, ExifTags.Base.OffsetTimeOriginal),
    (ExifTags.Base.DateTimeDigitized, ExifTags.Base.OffsetTimeDigitized),
    (ExifTags.Base.DateTime, ExifTags.Base.OffsetTime),
]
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
    flaw: str | None  # Why a strict decode failed.

    @property
    def image(self) -> Image.Image:
        return Image.fromarray(self.pixels)

    def square(self, side: int) -> Pixels:
        return squash(self.pixels, side)


def read_picture(path: Path) -> bytes:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise UnreadableError(f"larger than the limit of {MAX_FILE_BYTES // 10**6} MB")
    return path.read_bytes()


def capture_time(path: Path) -> datetime:
    """The EXIF time, naive unless it has an offset. Failing that, the file's time in UTC."""
    # Pillow raises errors of many kinds on bad content.
    with suppress(Exception), Image.open(path, formats=_FORMATS) as image:
        exif = _exif(image)
        tags = ChainMap(exif.get_ifd(ExifTags.IFD.Exif), exif)
        for time_tag, offset_tag in _TIME_TAGS:
            if taken := _parse_time(str(tags.get(time_tag)), str(tags.get(offset_tag))):
                return taken
    return datetime.fromtimestamp(path.stat().st_mtime, UTC)


def decode(data: bytes, side: int) -> Picture:
    """The picture with at least `side` pixels each way, if it has that many."""
    try:
        original = Image.open(io.BytesIO(data), formats=_FORMATS)
        scalable = original.format != "PNG" and not original.info.get("progressive")
        _check_size(original.width * original.height, scalable)
        if original.format == "PNG":
            pixels, flaw = _decode_png(data, side)
        else:
            pixels, flaw = decode_jpeg(data, original, side)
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
        orientation = int(_exif(original).get(ExifTags.Base.Orientation, 1))
    width, height = original.size
    if orientation in _TURNS:
        pixels = np.asarray(Image.fromarray(pixels).transpose(_TURNS[orientation]))
        width, height = (height, width) if orientation >= 5 else (width, height)
    return Picture(pixels, width, height, flaw)


def _check_size(pixels: int, scalable: bool) -> None:
    limit = MAX_PIXELS if scalable else MAX_UNSCALED_PIXELS
    if pixels > limit:
        raise _too_large(limit)


def _too_large(limit: int) -> UnreadableError:
    return UnreadableError(f"larger than the limit of {limit // 10**6} megapixels")


def _decode_png(data: bytes, side: int) -> tuple[Pixels, str | None]:
    flaw = None
    try:
        Image.open(io.BytesIO(data)).verify()  # Loading skips the checksums.
    except (OSError, SyntaxError) as error:
        flaw = f"damaged or cut off ({error})"
    image: Image.Image = Image.open(io.BytesIO(data))
    if image.mode == "I;16":  # Converting would clip it to white.
        image = image.point(lambda value: value / 257)
    if image.mode != "RGB":
        image = image.convert("RGB")
    return np.asarray(image.reduce(max(1, min(image.size) // (2 * side)))), flaw


def _exif(image: Image.Image) -> Image.Exif:
    if image.format != "PNG":  # There getexif() would decode the pixels.
        return image.getexif()
    exif = Image.Exif()
    exif.load(image.info.get("exif", b""))
    return exif


def _parse_time(time: str, offset: str) -> datetime | None:
    try:
        taken = datetime.strptime(" ".join(re.findall(r"\d+", time)[:6]), "%Y %m %d %H %M %S")
    except ValueError:
        return None
    with suppress(ValueError):
        return taken.replace(tzinfo=datetime.strptime(offset.strip("\0 "), "%z").tzinfo)
    return taken
