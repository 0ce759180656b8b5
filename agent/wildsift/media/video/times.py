"""When a clip began. Many say nothing of it, but the photo taken just before them does."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from wildsift.core.bursts import GAP_S, seconds
from wildsift.media.picture.exif import capture_time
from wildsift.media.times import CaptureTime, best_time

_ZONE_STEP_S, _MAX_ZONE_S = 1800, 14 * 3600
_EARLY_S = 2  # A card's file times are rounded to this.

PhotoTime = Callable[[Path], CaptureTime | None]


def time_on_disk(photo: Path) -> CaptureTime | None:
    with suppress(OSError):
        return capture_time(photo) if photo.is_file() else None
    return None


def clip_time(path: Path, photo_time: PhotoTime = time_on_disk) -> CaptureTime:
    """Its own time, or its photo's where that alone makes the two one burst.

    Its photo has the same name or the number before, and a time that fits: a clip may be stamped
    at its end, or in another zone. For a clip without any time, the same name suffices.
    """
    from wildsift.media.video.decode import read_header

    stated, length = read_header(path)
    own = best_time(path, stated)
    for name in _photo_names(path):
        if (photo := photo_time(name)) and photo.source != "file":
            later = seconds(own.taken) - seconds(photo.taken)
            if own.source != "file" and abs(later) <= GAP_S:
                break
            same_name, untimed = name.stem == path.stem, own.source == "file"
            if (same_name or untimed) and abs(later) <= _MAX_ZONE_S:
                later = (later + _EARLY_S) % _ZONE_STEP_S - _EARLY_S
            if (same_name and untimed) or -_EARLY_S <= later <= length + GAP_S:
                return photo
    return own


def _photo_names(clip: Path) -> Iterator[Path]:
    stems = [clip.stem]
    if (counted := re.fullmatch(r"(.*?)([0-9]{1,9})", clip.stem)) and int(counted[2]):
        stems.append(f"{counted[1]}{int(counted[2]) - 1:0{len(counted[2])}}")
    return (clip.with_name(stem + suffix) for stem in stems for suffix in (".JPG", ".jpg"))
