import csv
import shutil
import struct
from datetime import datetime
from pathlib import Path

import numpy as np
import pytest

from testkit.clips import finish, pixels_of, write_clip
from testkit.frames import burst
from wildsift.core.errors import UnreadableError
from wildsift.media.video.decode import pictures_at, read_header, sample_clip
from wildsift.media.video.sampler import MAX_SAMPLES

KINDS = [
    ("a.mp4", "libx264"),
    ("a.mov", "libx265"),
    ("a.avi", "libx264"),
    ("a.avi", "mjpeg"),
    ("a.avi", "mpeg4"),
    ("a.asf", "msmpeg4"),
]


def sample(path):
    return finish(sample_clip(path))


def windy(frames, visit=range(0), seed=0):
    """Swaying trees above, sensor noise everywhere, and a dim animal of 3% of the width."""
    scene = pixels_of(burst(0, False)[0].data)[::2, ::2][:192, :320]
    rng = np.random.default_rng(seed)
    for number in range(frames):
        pixels = scene + rng.normal(0, 3, (*scene.shape[:2], 1))
        pixels[:70] = np.roll(pixels[:70], rng.integers(-3, 4), axis=1)
        if number in visit:
            left = 20 + 50 * visit.index(number)
            pixels[150:158, left : left + 10] *= 0.6
        yield pixels.clip(0, 255).astype(np.uint8)


@pytest.mark.parametrize(("name", "codec"), KINDS)
def test_every_kind_decodes_and_its_samples_are_found_again(tmp_path, name, codec):
    path = write_clip(tmp_path / name, windy(24), codec, g="12")
    clip, pictures, width, height, flaw = sample(path)
    assert (width, height, flaw) == (320, 192, None)
    assert clip.seconds == pytest.approx(2.4, abs=0.25)
    assert pictures_at(path, clip.samples_s) == pictures
    moved = path.rename(tmp_path / "moved")  # So that none is remembered.
    assert pictures_at(moved, clip.samples_s[-3:]) == pictures[-3:]
    assert pictures_at(moved, clip.samples_s[::-1]) == pictures[::-1]


@pytest.mark.parametrize("start", [3, 71, 115])
def test_half_a_second_of_a_small_animal_is_sampled_despite_wind(tmp_path, start):
    visit = range(start, start + 5)
    clip = sample(write_clip(tmp_path / "a.mp4", windy(120, visit), preset="ultrafast")).clip
    assert len(clip.samples_s) <= MAX_SAMPLES
    assert {round(time * 10) for time in clip.samples_s} & set(visit)
    assert clip.closely_sampled


def test_more_events_than_samples_are_admitted(tmp_path):
    frames = np.full((40, 192, 320, 3), 128, np.uint8)
    for number, frame in enumerate(frames):
        frame[40 * (number // 8) :, 40 * (number % 8) :][:20, :20] = 30
    assert not sample(write_clip(tmp_path / "a.mp4", frames)).clip.closely_sampled


@pytest.mark.parametrize(("name", "codec"), KINDS)
@pytest.mark.parametrize("damage", ["cut", "zeros", "noise"])
def test_damage_is_never_taken_for_a_whole_clip(tmp_path, name, codec, damage):
    data = bytearray(write_clip(path := tmp_path / name, windy(24), codec).read_bytes())
    middle, length = len(data) // 2, len(data) // 6
    filler = bytes(length) if damage == "zeros" else np.random.default_rng(0).bytes(length)
    data[middle : middle + length] = filler
    path.write_bytes(data[:middle] if damage == "cut" else data)
    try:
        flaw = sample(path).flaw
    except UnreadableError as error:
        flaw = str(error)
    assert flaw


@pytest.mark.parametrize(
    "content",
    [b"", b"RIFF", burst(0, False)[0].data, b"ffconcat version 1.0\nfile b.mp4\n"],
    ids=range(4),
)
def test_other_content_is_refused(tmp_path, content):
    write_clip(tmp_path / "b.mp4", windy(2))
    (path := tmp_path / "a.mp4").write_bytes(content)
    with pytest.raises(UnreadableError, match="not a whole MP4"):
        sample(path)
    assert read_header(path) == (None, 0)


def test_a_turned_clip_is_shown_upright(tmp_path):
    data = write_clip(path := tmp_path / "a.mp4", windy(2)).read_bytes()
    level = struct.pack(">9i", 65536, 0, 0, 0, 65536, 0, 0, 0, 2**30)
    clockwise = struct.pack(">9i", 0, 65536, 0, -65536, 0, 0, 0, 0, 2**30)
    before = pixels_of(sample(path).pictures[0])
    path.write_bytes(clockwise.join(data.rsplit(level, 1)))
    turned = sample(path)
    assert (turned.width, turned.height) == (192, 320)
    assert abs(pixels_of(turned.pictures[0]) - np.rot90(before, -1).astype(int)).mean() < 4  # JPEG


def test_a_clips_time_is_on_its_cameras_clock(tmp_path):
    taken = datetime(2024, 5, 1, 5, 30, 7)
    assert read_header(write_clip(tmp_path / "a.mp4", windy(20), taken=taken)) == (taken, 2)
    assert read_header(write_clip(tmp_path / "a.asf", windy(2), "msmpeg4"))[0] is None


def test_real_clips_decode_whole(data, tmp_path):
    with (data / "videos/index.csv").open() as file:
        seconds = {row["file"]: row["stream"].split()[-1] for row in csv.DictReader(file)}
    for name, stated in (seconds | {"../cameras/DSCF0029.AVI": "7s"}).items():
        clip, pictures, *_, flaw = sample(data / "videos" / name)
        copy = shutil.copy(data / "videos" / name, tmp_path)
        assert pictures_at(Path(copy), clip.samples_s) == pictures, name
        assert flaw is None, name
        assert clip.seconds == pytest.approx(float(stated[:-1]), abs=1)


@pytest.mark.parametrize(("name", "codec"), KINDS[::2] + KINDS[-1:])
def test_an_appended_clip_is_never_passed_over(tmp_path, name, codec):
    data = write_clip(path := tmp_path / name, windy(4), codec).read_bytes()
    dark = write_clip(path, np.zeros((4, 192, 320, 3), np.uint8), codec).read_bytes()
    path.write_bytes(data + dark)
    sampled = sample(path)
    assert sampled.flaw or min(pixels_of(one).mean() for one in sampled.pictures) < 5


def test_tags_that_are_not_text_do_no_harm(tmp_path):
    data = write_clip(path := tmp_path / "a.avi", windy(2), "mjpeg").read_bytes()
    assert b"Lavf" in data
    path.write_bytes(data.replace(b"Lavf", b"\xff\xfe\xc0\xe9"))
    assert sample(path).flaw is None
    assert read_header(path)[0] is None


@pytest.mark.parametrize(("name", "codec"), [KINDS[0], KINDS[3]])
def test_a_garbled_header_gives_samples_or_a_reason(tmp_path, name, codec, capfd):
    rng = np.random.default_rng(1)
    frames = rng.integers(0, 255, (4, 16, 16, 3), np.uint8)
    whole, refused = write_clip(path := tmp_path / name, frames, codec).read_bytes(), 0
    for _ in range(150):
        data = bytearray(whole)
        for place in rng.integers(1, 700 if name == "a.mp4" else 200, 3):
            data[-place if name == "a.mp4" else place] = rng.choice([0, 127, 255])
        path.write_bytes(data)
        try:
            assert sample(path).pictures
        except UnreadableError:
            refused += 1
    assert 0 < refused < 150
    assert not capfd.readouterr().err
