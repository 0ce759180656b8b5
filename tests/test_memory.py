"""Memory does not grow with an input, or else the input is refused."""

import json
import struct
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
import soundfile
from PIL import Image

from testkit.large import png
from tests.media.picture.test_decode import SCENE, replaced, saved
from wildsift.core.errors import UnreadableError, WildsiftError
from wildsift.formats.read.annotations import read_notes
from wildsift.formats.read.labels import read_labels
from wildsift.media.picture.decode import decode
from wildsift.media.sound.clip import clip

PREVIEW = """
import pathlib, re, sys
from wildsift.media.picture.preview import question_pictures
def peak(): return int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
data, before = pathlib.Path(sys.argv[1]).read_bytes(), peak()
question_pictures(data, (0.5, 0.5, 0.1, 0.1), None)
print((peak() - before) / 1000)
"""


def peak_megabytes(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("kind", ["PNG", "strip"])
def test_a_huge_picture_is_previewed_in_little_memory(tmp_path, kind):
    if kind == "PNG":
        data = png(7000, 7000, [bytes(1 + 4 * 7000)] * 7000)
    else:
        data = saved(Image.new("L", (40_000, 1500)))
    (tmp_path / "huge").write_bytes(data)
    growth = subprocess.check_output([sys.executable, "-c", PREVIEW, tmp_path / "huge"])
    assert float(growth) < 100


def test_kinds_that_must_be_held_whole_have_lower_limits():
    size = struct.pack(">HH", 7000, 7000)
    progressive = replaced(saved(SCENE, progressive=True, subsampling=0), b"\xff\xc2", 5, size)
    plain = replaced(saved(SCENE, subsampling=0), b"\xff\xc0", 5, size)
    scan_per_color = replaced(plain, b"\xff\xda", 4, b"\1")
    for data in (progressive, scan_per_color, png(7000, 7000, [], interlaced=True)):
        with pytest.raises(UnreadableError, match=r"limit of (25|19) megapixels"):
            decode(data, 299)
    with pytest.raises(UnreadableError, match="limit of 65,535 pixels"):
        decode(png(40_000_000, 1, []), 299)


def test_a_clip_of_many_channels_is_mixed_in_blocks(tmp_path):
    soundfile.write(tmp_path / "array.wav", np.zeros((8000, 1000), np.int16), 8000)
    assert peak_megabytes(lambda: clip(tmp_path / "array.wav", 0, 1)) < 30


@pytest.mark.parametrize("kind", ["table", "coco", "sound"])
def test_a_labels_file_is_not_held_in_memory(tmp_path, kind):
    (tmp_path / "a.jpg").touch()
    (tmp_path / "a.wav").touch()
    note, path = "x" * 10_000, tmp_path / ("labels.json" if kind == "coco" else "labels.csv")
    coco = {
        "annotations": [{"image_id": 1, "category_id": 1, "note": note}] * 3000,
        "images": [{"id": 1, "file_name": "a.jpg", "exposure": float("nan")}],
        "categories": [{"id": 1, "name": "fox"}],
    }
    rows = f"a.{'wav' if kind == 'sound' else 'jpg'},animal,fox,{note}\n" * 3000
    path.write_text(json.dumps(coco) if kind == "coco" else "file,label,species,note\n" + rows)
    read, found = read_notes if kind == "sound" else read_labels, []
    assert peak_megabytes(lambda: found.extend(read(path))) < 12
    assert len(found) == 1


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("labels.csv", "file,label\n" + "," * 3_000_000),
        ("labels.json", json.dumps({"images": [{"id": [0] * 1_000_000}]})),
    ],
    ids=["table", "coco"],
)
def test_an_endless_row_is_refused(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    with pytest.raises(WildsiftError, match="1 MB"):
        read_labels(tmp_path / name)
