"""The woodland clearing that the simulated camera sees."""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageChops, ImageDraw, ImageFilter

from wildsift.demo.creatures import SPECIES, Species, draw_creature

WIDTH, HEIGHT = 800, 600
_HORIZON = 270


class Visit(NamedTuple):
    species: Species
    x: float
    y: float  # Of its feet. Lower is nearer.
    pace: float  # Pixels a frame, to the right.


class Moment(NamedTuple):
    night: bool
    sun: float  # From 0, overcast, to 1.
    wind: float  # How far grass sways, in pixels.
    visit: Visit | None
    step: int


def plan_visit(rng: np.random.Generator) -> Visit:
    species = SPECIES[rng.integers(len(SPECIES))]
    pace = rng.choice([-1, 1]) * rng.uniform(25, 70)
    return Visit(species, rng.uniform(170, WIDTH - 170) - pace, rng.uniform(370, 540), pace)


def draw_scene(rng: np.random.Generator, moment: Moment) -> Image.Image:
    image = _clearing().copy()
    if visit := moment.visit:
        size = round((visit.y - _HORIZON + 110) * visit.species.size)
        creature = draw_creature(rng, visit.species, size, moment.step, moment.night)
        if visit.pace < 0:
            creature = creature.transpose(Image.Transpose.FLIP_LEFT_RIGHT)
        left = visit.x + visit.pace * moment.step - size / 2
        image.paste(creature, (round(left), round(visit.y - 0.95 * size)), creature)
    _sway_grass(ImageDraw.Draw(image), rng, moment.wind)
    if moment.night:
        image = ImageChops.multiply(image.convert("L"), _infrared_beam())
        gain = 1.9 + 0.2 * moment.sun
        return image.point([min(255, round(6 + level * gain)) for level in range(256)]).convert(
            "RGB"
        )
    gains = 0.8 + moment.sun * np.array([0.42, 0.34, 0.16])
    return image.point(np.outer(gains, range(256)).clip(0, 255).astype(int).ravel().tolist())


@cache
def _clearing() -> Image.Image:
    """Drawn at twice the size, from far to near."""
    rng = np.random.default_rng(7)
    width, height, horizon = 2 * WIDTH, 2 * HEIGHT, 2 * _HORIZON
    image = Image.new("RGB", (width, height), (196, 214, 200))
    pen = ImageDraw.Draw(image)
    for depth in np.linspace(0, 1, 5):
        haze = np.array([170, 195, 175]) * (1 - depth)
        for x in rng.uniform(0, width, round(26 - 19 * depth)):
            half, lean = rng.uniform(4, 8) + 18 * depth, rng.normal(0, 25)
            trunk = [(x - half, horizon + 40), (x + lean - half * 0.7, 0)]
            trunk += [(x + lean + half * 0.7, 0), (x + half, horizon + 40)]
            pen.polygon(trunk, _shade(rng, haze + depth * np.array([66, 52, 40]), 0.05))
        leaf = haze + depth * np.array([58, 96, 44])
        for x, y in zip(rng.uniform(0, width, 46), rng.choice([0, horizon], 46), strict=True):
            for dx, dy in rng.normal((0, 20), (50, 55 - 20 * depth), (70, 2)):
                pen.ellipse((x + dx, y + dy, x + dx + 17, y + dy + 10), _shade(rng, leaf, 0.16))
    pen.rectangle((0, horizon + 70, width, height), (84, 98, 50))
    for y in np.sort(rng.uniform(horizon + 55, height + 30, 22_000)):
        x, near = rng.uniform(0, width), (y - horizon) / (height - horizon)
        if abs(near - 0.58 - 0.1 * np.sin(x / 330)) < rng.normal(0.13, 0.05):  # The trail.
            litter = (x, y, x + 10 + 22 * near, y + 4 + 10 * near)
            pen.ellipse(litter, _shade(rng, np.array([138, 116, 82]), 0.1))
        else:
            tip = (x + rng.normal(0, 8), y - 12 - 34 * near * rng.random())
            green = np.array([100 + 18 * np.sin(x / 140 + y / 50), 128, 58])
            pen.line([(x, y), tip], _shade(rng, green, 0.18), 3)
    return image.reduce(2).filter(ImageFilter.GaussianBlur(0.5))


def _sway_grass(pen: ImageDraw.ImageDraw, rng: np.random.Generator, wind: float) -> None:
    """Tufts near the lens, which is what sets off an empty burst."""
    roots = np.random.default_rng(11)
    for tuft in (40, 110, 690, 760):
        gust = rng.normal(0, wind)
        for x, lean, tall in roots.normal((tuft, 0, 120), (16, 26, 26), (16, 3)):
            blade = [(x + (lean + gust) * t**2, HEIGHT - tall * t) for t in (0, 0.4, 0.7, 0.9, 1)]
            pen.line(blade, _shade(roots, np.array([128, 148, 70]), 0.2), 2)


@cache
def _infrared_beam() -> Image.Image:
    y, x = np.ogrid[:HEIGHT, :WIDTH]
    beam = np.exp(-(((x - WIDTH / 2) / 460) ** 2) - ((y - 520) / 290) ** 2)
    return Image.fromarray((22 + 190 * beam).astype(np.uint8))


def _shade(rng: np.random.Generator, color: NDArray[np.float64], spread: float) -> tuple[int, ...]:
    light = rng.normal(1, spread)
    return tuple(min(255, max(0, int(channel * light))) for channel in color.tolist())
