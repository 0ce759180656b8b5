import io
import os
import struct
import zlib
from datetime import UTC, datetime, timedelta, timezone

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageOps

from wildsift.core.errors import UnreadableError
from wildsift.media.picture.decode import MAX_FILE_BYTES, decode, read_picture
from wildsift.media.picture.exif import capture_time
from wildsift.system.folders import media_files

pytestmark = pytest.mark.filterwarnings("ignore:::PIL.Image", "ignore:Corrupt EXIF")

END = b"\xff\xd9"
RNG = np.random.default_rng(0)
SCENE = Image.fromarray(RNG.integers(0, 256, (6, 8, 3), np.uint8)).resize((801, 603))
GRAINY = Image.fromarray(np.asarray(SCENE) ^ RNG.integers(0, 32, (603, 801, 3), np.uint8))


def saved(image, format="JPEG", **options):
    file = io.BytesIO()
    image.save(file, format, **options)
    return file.getvalue()


def difference(picture, image):
    expected = np.asarray(image.convert("RGB").resize((64, 64)), float)
    return np.abs(picture.square(64) - expected).mean()


ENCODINGS = {
    "plain": saved(GRAINY, quality=70),
    "fine": saved(GRAINY, quality=98),
    "optimized": saved(GRAINY, optimize=True),
    "restarts": saved(GRAINY, restart_marker_rows=1),
    "progressive": saved(GRAINY, progressive=True),
}


def replaced(data, marker, offset, new):
    at = data.index(marker) + offset
    return data[:at] + new + data[at + len(new) :]


HABITS = {
    "padding after the end": lambda data: data + bytes(5000),
    "junk after the end": lambda data: data + b"camera log " * 50,
    "zeros before the end": lambda data: data[:-2] + bytes(5000) + END,
    "fill before the end": lambda data: data[:-2] + b"\xff" * 300 + END,
    "junk before the end": lambda data: data[:-2] + bytes(range(40)) + END,
    "no end marker": lambda data: data[:-2],
    "stray bytes in the header": lambda data: data.replace(b"\xff\xdb", b"\0\0\0\xff\xdb", 1),
    "unknown JFIF version": lambda data: replaced(data, b"JFIF\0", 5, b"\x02"),
}
DAMAGE = {
    "cut off": lambda data, at: data[:at],
    "cut off and closed": lambda data, at: data[:at] + END,
    "zero-filled tail": lambda data, at: data[:at].ljust(len(data), b"\0"),
    "zero-filled and closed": lambda data, at: data[:at].ljust(len(data) - 2, b"\0") + END,
    "erased tail": lambda data, at: data[:at].ljust(len(data), b"\xff"),
    "hole": lambda data, at: data[:at] + bytes(2048) + data[at + 2048 :],
}


def flaw_of(data):
    try:
        return decode(data, 150).flaw
    except UnreadableError as error:
        return str(error)


@pytest.mark.parametrize(
    ("image", "format", "options"),
    [
        (SCENE, "JPEG", {}),
        (SCENE, "JPEG", {"subsampling": 0}),
        (SCENE, "JPEG", {"progressive": True}),
        (SCENE, "JPEG", {"keep_rgb": True}),
        (SCENE, "MPO", {"save_all": True, "append_images": [SCENE.reduce(4)]}),
        (SCENE.convert("L"), "JPEG", {}),
        (SCENE.convert("CMYK"), "JPEG", {}),
        (SCENE, "PNG", {}),
        (SCENE.convert("RGBA"), "PNG", {}),
        (SCENE.convert("LA"), "PNG", {}),
        (SCENE.quantize(), "PNG", {}),
    ],
)
def test_each_format_gives_the_same_picture(image, format, options):
    picture = decode(saved(image, format, **options), 100)
    assert (picture.width, picture.height, picture.flaw) == (801, 603, None)
    assert 100 <= picture.image.height < 300
    assert difference(picture, image) < 3


def test_sixteen_bit_gray_is_not_clipped():
    gray = SCENE.convert("L")
    deep = Image.fromarray(np.asarray(gray).astype(np.uint16) * 257)
    assert difference(decode(saved(deep, "PNG"), 100), gray) < 2


@pytest.mark.parametrize("size", [(1, 1), (3, 900), (9, 9), (2401, 2407)])
def test_any_size_fills_the_square(size):
    picture = decode(saved(Image.new("RGB", size, (200, 100, 50))), 299)
    assert np.abs(picture.square(299) - np.array([200, 100, 50])).max() <= 3


@pytest.mark.parametrize("format", ["JPEG", "PNG"])
@pytest.mark.parametrize("orientation", range(10))
def test_pictures_come_upright(format, orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    data = saved(SCENE.reduce(3), format, exif=exif)
    upright = ImageOps.exif_transpose(Image.open(io.BytesIO(data)))
    picture = decode(data, 100)
    assert (picture.width, picture.height) == upright.size
    assert difference(picture, upright) < 3


@pytest.mark.parametrize("encoding", ["plain", "fine", "optimized", "restarts"])
@pytest.mark.parametrize("habit", HABITS)
def test_harmless_habits_are_no_flaw(encoding, habit):
    clean, odd = decode(ENCODINGS[encoding], 150), decode(HABITS[habit](ENCODINGS[encoding]), 150)
    assert odd.flaw is None
    assert odd.image.tobytes() == clean.image.tobytes()


def test_meaningless_scan_fields_are_no_flaw():
    assert flaw_of(replaced(ENCODINGS["plain"], b"\xff\xda", 11, bytes(3))) is None


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("habit", [None, "stray bytes in the header", "zeros before the end"])
def test_damage_is_a_flaw_even_behind_a_habit(encoding, damage, habit):
    data = ENCODINGS[encoding]
    for share in (0.2, 0.5, 0.9):
        odd = HABITS[habit](data) if habit else data
        assert flaw_of(DAMAGE[damage](odd, int(share * len(data))))


def test_a_cut_off_frame_still_shows_its_top():
    data = ENCODINGS["plain"]
    whole, half = decode(data, 150), decode(data[: len(data) // 2], 150)
    assert "cut off" in half.flaw
    assert np.array_equal(whole.square(64)[:20], half.square(64)[:20])


def stills(data):
    return [path for path in media_files(data / "cameras", "picture") if path.suffix != ".AVI"]


def test_real_frames_are_whole_until_damaged(data):
    for path in stills(data):
        original = read_picture(path)
        assert flaw_of(original) is None, path
        for name in ("zero-filled and closed", "zero-filled tail", "hole"):
            assert flaw_of(DAMAGE[name](original, len(original) * 3 // 5)), (path, name)


@pytest.mark.parametrize("damage", ["cut off", "zero-filled tail", "hole"])
def test_a_damaged_png_is_never_passed_as_whole(damage):
    data = saved(GRAINY, "PNG", compress_level=1)
    assert flaw_of(DAMAGE[damage](data, len(data) // 2))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty file"),
        (bytes(9000), "not a JPEG or PNG"),
        (saved(SCENE, "GIF"), "not a JPEG or PNG"),
        (ENCODINGS["plain"][:300], "damaged"),
    ],
    ids=["empty", "zeros", "gif", "header"],
)
def test_what_cannot_be_seen_is_unreadable(content, cause):
    with pytest.raises(UnreadableError, match=cause):
        decode(content, 299)


def test_random_corruption_raises_nothing_else():
    rng, outcomes = np.random.default_rng(1), set()
    for format in ("JPEG", "PNG"):
        original = np.frombuffer(saved(SCENE.reduce(20), format), np.uint8)
        for _ in range(300):
            broken = original.copy()
            broken[rng.integers(0, 700, 2)] = rng.integers(0, 256, 2)
            outcomes.add(flaw_of(broken.tobytes()) is None)
    assert outcomes == {True, False}


def claiming(format, side):
    """A small file whose header claims so many pixels each way."""
    if format == "PNG":
        data = saved(SCENE.reduce(20), "PNG")
        chunk = b"IHDR" + struct.pack(">II", side, side) + data[24:29]
        return data[:12] + chunk + struct.pack(">I", zlib.crc32(chunk)) + data[33:]
    marker = b"\xff\xc2" if format == "progressive" else b"\xff\xc0"
    return replaced(ENCODINGS[format], marker, 5, struct.pack(">HH", side, side))


@pytest.mark.parametrize(
    ("format", "side"),
    [("plain", 11_000), ("plain", 65_000), ("progressive", 7200), ("PNG", 11_000)],
)
def test_too_many_pixels_are_refused_from_the_header(format, side):
    with pytest.raises(UnreadableError, match=r"limit of \d+ megapixels"):
        decode(claiming(format, side), 299)


def test_too_many_bytes_are_refused_unread(tmp_path):
    path = tmp_path / "huge.jpg"
    path.touch()
    os.truncate(path, MAX_FILE_BYTES + 1)
    with pytest.raises(UnreadableError, match="limit of 64 MB"):
        read_picture(path)


NOON = datetime(2024, 5, 6, 12, 0, 7)
FILE_TIME = datetime(2020, 1, 2, tzinfo=UTC)


@pytest.mark.parametrize("format", ["JPEG", "PNG"])
@pytest.mark.parametrize(
    ("tags", "expected"),
    [
        ({"DateTimeOriginal": "2024:05:06 12:00:07", "DateTime": "2025:01:01 00:00:00"}, NOON),
        ({"DateTimeOriginal": "2024-05-06T12:00:07"}, NOON),
        ({"DateTimeOriginal": "2024: 5: 6 12: 0: 7\0\0"}, NOON),
        ({"DateTimeOriginal": "0000:00:00 00:00:00", "DateTime": "2024:05:06 12:00:07"}, NOON),
        ({"DateTimeOriginal": "2024:05:06 12:00:07", "OffsetTimeOriginal": "   :  "}, NOON),
        (
            {"DateTimeOriginal": "2024:05:06 12:00:07", "OffsetTimeOriginal": "-05:00"},
            NOON.replace(tzinfo=timezone(timedelta(hours=-5))),
        ),
        ({"DateTimeOriginal": "    :  :     :  :  "}, FILE_TIME),
        ({}, FILE_TIME),
    ],
)
def test_capture_time(tmp_path, format, tags, expected):
    exif, path = Image.Exif(), tmp_path / "frame"
    for name, value in tags.items():
        table = exif if name == "DateTime" else exif.get_ifd(ExifTags.IFD.Exif)
        table[ExifTags.Base[name]] = value
    SCENE.reduce(20).save(path, format, exif=exif.tobytes())
    os.utime(path, (0, FILE_TIME.timestamp()))
    assert capture_time(path).taken == expected


def test_bad_content_has_the_time_of_its_file(tmp_path):
    path = tmp_path / "frame.jpg"
    for content in (b"", b"\xff\xd8\xff\xe1\x00\x10Exif\0\0II*\0\xff\xff\xff\xff"):
        path.write_bytes(content)
        os.utime(path, (0, FILE_TIME.timestamp()))
        assert capture_time(path).taken == FILE_TIME


def test_every_make_has_its_exif_time(data):
    times = [capture_time(path).taken for path in stills(data)]
    assert times[0] == datetime(2012, 5, 6, 0, 45, 33)
    assert all(time.tzinfo is None for time in times)
