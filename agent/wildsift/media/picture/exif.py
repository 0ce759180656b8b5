"""What a picture's header says of it: when it was taken, and which way is up."""

import re
import struct
from collections import ChainMap
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from PIL import Image
from PIL.ExifTags import IFD, Base

from wildsift.media.times import CaptureTime, best_time

FORMATS = ("JPEG", "PNG")  # Pillow opens MPO as JPEG.

_ORIGINAL = Base.DateTimeOriginal, Base.SubsecTimeOriginal, Base.OffsetTimeOriginal
_DIGITIZED = Base.DateTimeDigitized, Base.SubsecTimeDigitized, Base.OffsetTimeDigitized
_MODIFIED = Base.DateTime, Base.SubsecTime, Base.OffsetTime
# By a note's first bytes: where its time lies, its layout, and whether the month comes before
# the day. It starts with second, minute and hour, and ends with the year.
_RECONYX = {
    b"\x01\xf1": (0x16, "<6H", True),
    b"RECONYXUF": (0x3B, "<5BH", False),
    b"RECONYXH2": (0x3E, "<6H", True),
}


def capture_time(path: Path) -> CaptureTime:
    own = None
    # Pillow raises errors of many kinds on bad content.
    with suppress(Exception), Image.open(path, formats=FORMATS) as image:
        exif = read_exif(image)
        tags = ChainMap(exif.get_ifd(IFD.Exif), exif)
        own = (
            _exif_time(tags, *_ORIGINAL)
            or reconyx_time(tags.get(Base.MakerNote))
            or _exif_time(tags, *_DIGITIZED)
            or _exif_time(tags, *_MODIFIED)
        )
    return best_time(path, own)


def read_exif(image: Image.Image) -> Image.Exif:
    if image.format != "PNG":  # There getexif() would decode the pixels.
        return image.getexif()
    exif = Image.Exif()
    exif.load(image.info.get("exif", b""))
    return exif


def reconyx_time(note: object) -> datetime | None:
    for mark, (start, layout, month_first) in _RECONYX.items():
        if isinstance(note, bytes) and note.startswith(mark):
            for order in (layout, layout.replace("<", ">")):  # Some firmware swaps the bytes.
                with suppress(ValueError, struct.error):
                    second, minute, hour, day, month, year = struct.unpack_from(order, note, start)
                    if month_first:
                        day, month = month, day
                    return datetime(year, month, day, hour, minute, second)
    return None


def _exif_time(
    tags: Mapping[int, object], time: int, fraction: int, offset: int
) -> datetime | None:
    try:
        numbers = re.findall(r"\d+", str(tags.get(time)))[:6]
        taken = datetime.strptime(" ".join(numbers), "%Y %m %d %H %M %S")
    except ValueError:
        return None
    if digits := re.match(r"\d{1,6}", str(tags.get(fraction)).strip()):
        taken = taken.replace(microsecond=int(digits[0].ljust(6, "0")))
    with suppress(ValueError):
        zone = datetime.strptime(str(tags.get(offset)).strip("\0 "), "%z").tzinfo
        return taken.replace(tzinfo=zone)
    return taken
