import io
import struct

import numpy as np
import pytest
from PIL import Image, ImageDraw

from tests.media.picture.test_decode import SCENE, saved
from wildsift.media.picture.decode import decode

VISITED = SCENE.copy()
ImageDraw.Draw(VISITED).ellipse((300, 300, 350, 340), "black")
JPEG, PNG = saved(SCENE), saved(SCENE, "PNG")
NOISE = np.random.default_rng(0).bytes(200_000)


def several(format, *others, **options):
    return saved(SCENE, format, save_all=True, append_images=others, **options)


def declared_thumbnail(other):
    data = several("MPO", other)
    entry = Image.open(io.BytesIO(data)).mpinfo[0xB002][1]
    place = struct.pack("<LL", entry["Size"], entry["DataOffset"])
    return data.replace(bytes(4) + place, struct.pack("<L", 0x010001) + place)


MORE = {
    "MPO": several("MPO", VISITED),
    "MPO with a thumbnail first": several("MPO", SCENE.reduce(4), VISITED),
    "MPO with a smaller, later frame": several("MPO", VISITED.reduce(2)),
    "MPO that calls a full frame a thumbnail": declared_thumbnail(VISITED),
    "MPO cut off in its second frame": several("MPO", VISITED)[: len(JPEG) + 300],
    "animated PNG": several("PNG", VISITED),
    "PNG with one frame behind its cover": several("PNG", VISITED, default_image=True),
    "two JPEGs": JPEG + bytes(100) + saved(VISITED),
    "two progressive JPEGs": saved(SCENE, progressive=True) + saved(VISITED, progressive=True),
    "JPEG and PNG": JPEG + PNG,
    "PNG and JPEG": PNG + JPEG,
    "JPEG and MP4": JPEG + b"MotionPhoto_Data\0\0\0\x18ftypmp42" + NOISE[:900],
    "JPEG and AVI": JPEG + b"RIFF\0\1\0\0AVI LIST" + NOISE[:900],
    "PNG and MP4": PNG + b"\0\0\0\x18ftypisom" + NOISE[:900],
    "JPEG and much of something else": JPEG + NOISE,
}
NO_MORE = {
    "MPO with a thumbnail": several("MPO", SCENE.resize((160, 120))),
    "MPO with a cropped thumbnail": declared_thumbnail(SCENE.crop((0, 0, 640, 360))),
    "JPEG and its preview": JPEG + b"\1\2" + saved(SCENE.reduce(2)) + b"exposure log",
    "JPEG in a file of fixed size": JPEG + bytes(1_000_000),
    "PNG and padding": PNG + bytes(500),
}


@pytest.mark.parametrize("name", MORE)
def test_a_file_that_shows_more_than_its_first_picture_is_flawed(name):
    picture = decode(MORE[name], 100)
    assert picture.flaw.startswith("holds")
    assert (picture.width, picture.height) == SCENE.size


@pytest.mark.parametrize("name", NO_MORE)
def test_thumbnails_and_padding_are_no_second_picture(name):
    assert decode(NO_MORE[name], 100).flaw is None
