import os
from datetime import UTC, timedelta

import numpy as np
import pytest

from testkit.clips import write_clip
from testkit.frames import burst
from wildsift.media.video.times import clip_time

HOUR = 3600


@pytest.mark.parametrize(
    ("name", "stated_s", "written_s", "right_s", "source"),
    [
        ("IMG_0099.MP4", 2, 0, 2, "metadata"),
        ("IMG_0100.MP4", 32, 0, 0, "metadata"),  # Stamped at its end.
        ("IMG_0099.MP4", 2 - 2 * HOUR, 0, 0, "metadata"),  # Stamped in UTC.
        ("IMG_0100.MP4", 2 * HOUR, 0, 2 * HOUR, "metadata"),  # The next trigger.
        ("IMG_0099.MP4", 99 * HOUR, 0, 99 * HOUR, "metadata"),  # Another card's.
        ("IMG_0099.AVI", None, 99 * HOUR, 0, "metadata"),
        ("IMG_0100.AVI", None, 32 - 5 * HOUR, 0, "metadata"),
        ("IMG_0100.AVI", None, 600, 600, "file"),
        ("IMG_0100.AVI", None, 99 * HOUR, 99 * HOUR, "file"),  # Copied.
        ("IMG_0101.AVI", None, 32, 32, "file"),
        ("20260501_000700.AVI", None, 0, 420, "name"),
    ],
)
def test_a_clip_has_its_own_time_or_its_photos(
    tmp_path, name, stated_s, written_s, right_s, source
):
    photo = burst(0, False)[0]
    (tmp_path / "IMG_0099.JPG").write_bytes(photo.data)
    stated = stated_s and photo.taken + timedelta(seconds=stated_s)
    path = write_clip(tmp_path / name, np.zeros((30, 16, 16, 3), np.uint8), "mpeg4", 1, stated)
    written = photo.taken.replace(tzinfo=UTC).timestamp() + written_s
    os.utime(path, (written, written))
    taken, found = clip_time(path)
    assert (taken.replace(tzinfo=None), found) == (photo.taken + timedelta(seconds=right_s), source)
