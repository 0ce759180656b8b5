"""The simulated camera's animals: outlines on a square of 100 units, facing right."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageChops, ImageDraw, ImageFilter

Color = tuple[int, int, int]


class Species(NamedTuple):
    size: float
    coat: Color
    outline: str  # x and y by turns, from the rump over the head.
    marks: Sequence[tuple[Color, str]]
    eye: tuple[float, float]
    hips: tuple[float, float, float]  # x of the hind legs, x of the forelegs, y of both.


_PALE, _DARK = (232, 222, 204), (38, 30, 26)
_DEER = Species(
    1.0,
    (158, 108, 62),
    "14 48 22 40 40 43 57 41 65 33 69 20 75 15 82 18 93 26 91 30 79 30 75 42 70 58 58 65 40 64"
    " 28 62 16 62",
    [
        ((132, 88, 52), "72 20 64 13 62 5 70 8 76 17"),
        ((120, 80, 48), "75 18 74 9 78 3 81 10 79 18"),
        (_PALE, "17 43 11 47 11 56 17 57 20 50"),
        (_PALE, "78 29 85 30 77 35 74 44 73 36"),
        (_DARK, "90 24 94 25 93 29 89 28"),
    ],
    (81, 21.5),
    (23, 62, 54),
)
_FOX = Species(
    0.9,
    (196, 104, 40),
    "2 76 8 65 20 59 30 56 46 58 62 56 71 51 79 48 86 52 89 57 98 61 94 64 82 65 74 71 64 76"
    " 46 74 32 74 26 66 19 76 8 81",
    [
        (_DARK, "75 53 74 45 75 38 81 45 83 51"),
        ((170, 86, 34), "79 51 80 45 83 39 86 47 85 53"),
        (_PALE, "96 62 92 65 82 67 73 75 70 70 78 61 86 61"),
        (_PALE, "0 79 3 72 8 73 10 79 5 82"),
        (_DARK, "96 59 99 60 99 63 95 62"),
    ],
    (86, 55.5),
    (35, 66, 68),
)
_BOAR = Species(
    0.85,
    (88, 72, 62),
    "8 60 16 48 36 44 56 38 72 45 84 58 97 69 95 75 82 75 68 78 52 81 32 80 12 76",
    [
        (_DARK, "70 52 67 43 70 37 77 45 78 52"),
        (_DARK, "11 54 5 60 3 72 6 72 8 62"),
        ((150, 116, 106), "95 67 99 69 98 76 94 76"),
        (_PALE, "87 73 87 68 90 64 90 69 90 73"),
    ],
    (80, 59),
    (22, 61, 70),
)
SPECIES = (_DEER, _FOX, _BOAR)
NAMES = {"Capreolus capreolus": "Roe deer", "Vulpes vulpes": "Red fox", "Sus scrofa": "Wild boar"}


def draw_creature(
    rng: np.random.Generator, species: Species, size: int, step: int, night: bool
) -> Image.Image:
    """An RGBA square of `size` pixels, with the feet at 95% of its height."""
    unit = 2 * size / 100
    image = Image.new("RGBA", (2 * size, 2 * size))
    pen = ImageDraw.Draw(image)

    def blob(points: Sequence[float], color: Color) -> None:
        pen.polygon((_rounded(np.reshape(points, (-1, 2))) * unit).ravel().tolist(), color)

    hind, fore, top = species.hips
    pen.ellipse([edge * unit for edge in (hind - 10, 91, fore + 14, 98)], (0, 0, 0, 70))
    red, green, blue = species.coat
    for side, color in (-1, (red * 2 // 3, green * 2 // 3, blue * 2 // 3)), (1, species.coat):
        swing = side * (7, -3, -7)[step % 3]
        blob(_leg(hind, top, swing, bend=-4), color)
        blob(_leg(fore, top, -swing, bend=1), color)
    for color, points in [(species.coat, species.outline), *species.marks]:
        blob([float(number) for number in points.split()], color)

    fur = Image.fromarray(rng.integers(190, 256, (size // 2, size // 6), np.uint8))
    # Blurring the silhouette darkens its rim, which makes the body look round.
    body = image.getchannel("A").reduce(2).filter(ImageFilter.GaussianBlur(size / 30))
    light = ImageChops.multiply(fur.resize(body.size), body.point(lambda level: 110 + level * 0.6))
    image = image.reduce(2)
    image = ImageChops.multiply(image, light.convert("RGBA"))
    if night:  # Fur is pale in infrared.
        pale = [min(255, 50 + level * 5 // 4) if level > 20 else level for level in range(256)]
        image = image.point([*pale * 3, *range(256)])
    eye = [place * size / 100 for place in species.eye]
    ImageDraw.Draw(image).circle(eye, size / 90, "white" if night else "black")
    return image


def _leg(x: float, top: float, swing: float, bend: float) -> list[float]:
    knee, low, foot = x + swing / 2 + bend, top + 0.55 * (95 - top), x + swing
    front = [x + 8, top - 4, knee + 2.2, low - 2, foot + 1.4, 91, foot + 3.5, 96]
    return [*front, foot - 2, 96, foot - 1.4, 91, knee - 2.2, low, x - 9, top - 4]


def _rounded(points: NDArray[np.float64]) -> NDArray[np.float64]:
    """A closed outline with its corners cut (Chaikin's method)."""
    for _ in range(3):
        ahead = np.roll(points, -1, axis=0)
        points = np.stack([3 * points + ahead, points + 3 * ahead], axis=1).reshape(-1, 2) / 4
    return points
