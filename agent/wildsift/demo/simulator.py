"""A simulated trail camera, for the demo and for tests. Every frame says that it is simulated."""

import io
import threading
from collections.abc import Callable
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import ExifTags, Image, ImageDraw, ImageFont

from wildsift.core.terms import Label
from wildsift.demo.scenery import Moment, draw_scene, plan_visit

FRAMES_A_BURST = 3
SEASON = timedelta(days=30)
SEASON_BURSTS = 600
BACKLOG_BURSTS = 16  # The first question waits for these. They hold about six visits.
_PAUSE_S, _POLL_S = 4.0, 1.0
_ANIMAL_SHARE = 0.4
_DAYLIGHT_HOURS = range(6, 20)
_STRIP = 30


class SimulatedFrame(NamedTuple):
    data: bytes
    label: Label
    taken: datetime


def simulate_camera(folder: Path, stop: threading.Event, files_wait: Callable[[], bool]) -> None:
    """Play the past month: a backlog at once, then a burst every few seconds. Blocks until stop.

    It pauses while `files_wait`, since a station that never catches up puts its questions off.
    """
    folder.mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng()
    first = datetime.now().replace(microsecond=0) - SEASON
    for index in range(SEASON_BURSTS):
        while index >= BACKLOG_BURSTS and not stop.wait(_POLL_S) and files_wait():
            pass
        if stop.wait(0 if index < BACKLOG_BURSTS else _PAUSE_S):
            return
        start = first + SEASON * (index + rng.uniform(0, 0.9)) / SEASON_BURSTS
        night, animal = start.hour not in _DAYLIGHT_HOURS, rng.random() < _ANIMAL_SHARE
        for frame in draw_burst(rng, start.replace(microsecond=0), night, animal):
            path = folder / f"SIM_{frame.taken:%Y%m%d_%H%M%S}.JPG"
            hidden = path.with_name(f".{path.stem}.part")
            hidden.write_bytes(frame.data)
            hidden.replace(path)
    stop.wait()


def draw_burst(
    rng: np.random.Generator, start: datetime, night: bool, animal: bool
) -> list[SimulatedFrame]:
    """Frames a second apart. An animal is in all of them or in none."""
    visit = plan_visit(rng) if animal else None
    sun, wind = rng.random(), rng.uniform(0, 8)
    frames = []
    for step in range(FRAMES_A_BURST):
        taken = start + timedelta(seconds=step)
        image = draw_scene(rng, Moment(night, sun, wind, visit, step))
        _print_strip(image, f"{taken:%Y-%m-%d  %H:%M:%S}    {step + 1}/{FRAMES_A_BURST}")
        frames.append(SimulatedFrame(_jpeg(image, taken), "animal" if animal else "empty", taken))
    return frames


def _print_strip(image: Image.Image, text: str) -> None:
    pen, font = ImageDraw.Draw(image), ImageFont.load_default(_STRIP * 0.6)
    middle = image.height - _STRIP // 2
    pen.rectangle((0, image.height - _STRIP, *image.size), "black")
    pen.text((12, middle), "SIMULATED CAMERA", "white", font, anchor="lm")
    pen.text((image.width - 12, middle), text, "white", font, anchor="rm")


def _jpeg(image: Image.Image, taken: datetime) -> bytes:
    exif = Image.Exif()
    exif[ExifTags.Base.Make], exif[ExifTags.Base.Model] = "wildsift", "Simulated camera"
    exif[ExifTags.IFD.Exif] = {ExifTags.Base.DateTimeOriginal: f"{taken:%Y:%m:%d %H:%M:%S}"}
    file = io.BytesIO()
    image.save(file, "JPEG", quality=80, exif=exif)
    return file.getvalue()
