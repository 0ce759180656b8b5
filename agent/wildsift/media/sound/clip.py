"""What a person gets to judge a segment by: compressed sound and a spectrogram."""

import io
from pathlib import Path

import numpy as np
import soundfile
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image, ImageDraw, ImageFont

from wildsift.media.sound.decode import Samples, read_span

CLIP_BYTES, SPECTROGRAM_BYTES = 31_000, 25_000

_RATE = 24_000  # Birds sing below 12 kHz.
_WIDTH, _HEIGHT = 720, 256
_RANGE_DB = (30, 55)  # From white to black: as wide as the sound needs, within these.


def clip(path: Path, start_s: float, end_s: float) -> dict[str, bytes]:
    """The clip is Opus in Ogg, and the preview a JPEG of 0 to 12 kHz over its full length."""
    samples = read_span(path, start_s, end_s, _RATE)
    samples = np.pad(samples - samples.mean(), (0, max(0, _RATE // 10 - len(samples))))
    # Field recordings are quiet. Digital silence is not raised into noise.
    samples *= 0.8 / max(float(np.abs(samples).max()), 1e-3)
    return {"clip": _opus(samples), "preview": _jpeg(_spectrogram(samples))}


def _opus(samples: Samples) -> bytes:
    for kilobits in (32, 24, 16, 6):  # The rate is a target that tonal sound overshoots.
        out = io.BytesIO()
        level = 1 - (kilobits - 6) / 250  # libsndfile maps 1..0 to 6..256 kbit/s.
        soundfile.write(out, samples, _RATE, "OPUS", format="OGG", compression_level=level)
        if out.tell() <= CLIP_BYTES:
            break
    return out.getvalue()


def _spectrogram(samples: Samples) -> Image.Image:
    """Black on white, as birders know it, with white at the level of the background."""
    size = 2 * _HEIGHT
    centres = np.linspace(0, len(samples), 2 * _WIDTH).astype(int)
    frames = sliding_window_view(np.pad(samples, size // 2), size)[centres] * np.hanning(size)
    power = np.abs(np.fft.rfft(frames)[:, 1:]) ** 2
    decibels = 10 * np.log10(power.reshape(_WIDTH, 2, _HEIGHT).mean(axis=1) + 1e-10).T[::-1]
    birds = decibels[: -_HEIGHT // 12]  # Wind and traffic fill the lowest kilohertz.
    loudest = birds.max()
    background = max(np.percentile(birds, 60), loudest - _RANGE_DB[1])
    ink = (decibels - background) / max(loudest - background, _RANGE_DB[0])
    picture = Image.fromarray((255 * (1 - ink.clip(0, 1))).astype(np.uint8))
    _draw_axes(picture, len(samples) / _RATE)
    return picture


def _draw_axes(picture: Image.Image, seconds: float) -> None:
    draw, font = ImageDraw.Draw(picture), ImageFont.load_default(11)
    for kilohertz in range(2, _RATE // 2000, 2):
        y = _HEIGHT * (1 - kilohertz * 2000 / _RATE)
        draw.line([(0, y), (4, y)], fill=0)
        draw.text((7, y), f"{kilohertz} kHz", 60, font, "lm", stroke_width=1, stroke_fill=255)
    for second in range(1, int(seconds + 0.8)):
        x = _WIDTH * second / seconds
        draw.line([(x, 0), (x, 4)], fill=0)
        draw.text((x, 6), f"{second} s", 60, font, "mt", stroke_width=1, stroke_fill=255)


def _jpeg(picture: Image.Image) -> bytes:
    for quality in (60, 45, 30, 15, 5):
        out = io.BytesIO()
        picture.save(out, "JPEG", quality=quality, optimize=True)
        if out.tell() <= SPECTROGRAM_BYTES:
            break
    return out.getvalue()
