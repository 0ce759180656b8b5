import io

import numpy as np
import pytest
from PIL import ExifTags, Image

from wildsift.media.picture.preview import preview, question_pictures
from wildsift.system.folders import media_files


def jpeg(pixels, **options):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "JPEG", quality=95, **options)
    return file.getvalue()


def opened(data):
    return Image.open(io.BytesIO(data), formats=["JPEG"])


NOISE = jpeg(np.random.default_rng(0).integers(0, 2, (600, 800, 3), np.uint8) * 255)


def test_pure_noise_fits_the_limits():
    assert len(preview(NOISE)) <= 31_000
    parts = question_pictures(NOISE, (0.1, 0.1, 0.6, 0.6), NOISE)
    assert parts.keys() == {"preview", "crop", "comparison"}
    assert sum(map(len, parts.values())) <= 56_000


def test_real_frames_fit_and_stay_legible(data):
    for path in media_files(data / "cameras", "picture")[:-1:3]:
        original = path.read_bytes()
        parts = question_pictures(original, (0.3, 0.4, 0.3, 0.3), original)
        assert sum(map(len, parts.values())) <= 56_000
        assert opened(parts["preview"]).width >= 360, path


def test_the_crop_shows_detail_that_the_preview_cannot():
    pixels = np.zeros((3000, 4000, 3), np.uint8)
    pixels[600:900, 2800:3200] = 255 * (np.arange(400) // 4 % 2)[:, None]
    parts = question_pictures(jpeg(pixels), (0.7, 0.2, 0.1, 0.1), None)
    crop, whole = (np.asarray(opened(parts[part]).convert("L")) for part in ("crop", "preview"))
    assert crop.std() > 100
    assert whole[125:175, 565:635].std() < 40


def test_no_metadata_leaves_the_station_and_the_picture_is_upright():
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation], exif[ExifTags.Base.Artist] = 6, "secret"
    original = jpeg(np.zeros((300, 400, 3), np.uint8), exif=exif, comment="secret")
    for part in [preview(original), *question_pictures(original, (0, 0, 1, 1), original).values()]:
        assert b"secret" not in part
        assert opened(part).size == (300, 400)


@pytest.mark.parametrize("focus", [(1, 1, 0, 0), (0.9, 0.9, 0.5, 0.5), (0, 0, 1, 0.001)])
def test_a_focus_at_the_edge_still_gives_a_crop(focus):
    assert min(opened(question_pictures(NOISE, focus, None)["crop"]).size) >= 1


def test_an_unreadable_comparison_is_left_out():
    assert question_pictures(NOISE, None, b"junk").keys() == {"preview"}
