"""Pictures as cameras write them."""

import io
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from PIL import Image, ImageOps

from wildsift.errors import UnreadableError

MAX_FILE_BYTES = 64_000_000
MAX_PIXELS = 110_000_000


@dataclass(frozen=True)
class Picture:
    image: Image.Image
    width: int
    height: int
    flaw: str | None


def read_picture(path: Path) -> bytes:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise UnreadableError(f"larger than the limit of {MAX_FILE_BYTES // 10**6} MB")
    return path.read_bytes()


def capture_time(path: Path) -> datetime:
    try:
        with Image.open(path) as image:
            text = image.getexif().get_ifd(0x8769)[0x9003]
        return datetime.strptime(text, "%Y:%m:%d %H:%M:%S")
    except Exception:
        return datetime.fromtimestamp(path.stat().st_mtime, UTC)


def decode(data: bytes, side: int) -> Picture:
    try:
        image = Image.open(io.BytesIO(data), formats=["JPEG", "PNG"])
        width, height = image.size
        image.draft("RGB", (side, side))
        return Picture(ImageOps.exif_transpose(image).convert("RGB"), width, height, None)
    except Exception as error:
        raise UnreadableError("not a readable JPEG or PNG picture") from error
