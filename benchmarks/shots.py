"""New frames from old ones, for benchmarks that need more than there are."""

from datetime import datetime, timedelta
from pathlib import Path

from wildsift.media.picture.exif import capture_time


def retimed(original: Path, number: int, burst: int) -> bytes:
    """A copy with new content, as the `number`th frame of bursts ten minutes apart."""
    bursts, seconds = divmod(number, burst)
    taken = datetime(2025, 1, 1) + timedelta(minutes=10 * bursts, seconds=seconds)
    old, new = (
        f"{when:%Y:%m:%d %H:%M:%S}".encode() for when in (capture_time(original).taken, taken)
    )
    return original.read_bytes().replace(old, new) + b"%06d" % number
