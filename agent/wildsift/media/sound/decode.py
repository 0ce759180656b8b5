"""Recordings as mono samples, a block at a time, and when they began."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import soundfile
import soxr
from numpy.typing import NDArray

from wildsift.core.errors import UnreadableError

Samples = NDArray[np.float32]

MIN_RATE, MAX_RATE = 1_000, 1_000_000
_BLOCK_VALUES = 2**16

_STAMP = re.compile(r"(?<!\d)(\d{8})[_$T-](\d{6})(?!\d)")  # AudioMoth and Song Meter.
_HEX_STAMP = re.compile(r"[5-7][0-9A-F]{7}")  # Early AudioMoths: Unix time, from 2012 on.
_AUDIOMOTH_ZONE = re.compile(r"\(UTC(?:([+-])(\d{1,2})(?::(\d\d))?)?\) by AudioMoth")
# libsndfile reads cut-off Ogg, WAV and RF64 files without complaint, but for a line in its log.
_CUT_OFF = re.compile(
    r"lacks an end-of-stream bit|data : (?!4294967295)\d+ \(should be|count \d+ does not match"
)
_SLACK_BYTES = 2**14  # Tags and padding that may follow the sound.


def start_time(path: Path) -> datetime:
    """From the name, else the file's time. Without an offset it is the recorder's own clock."""
    if stamp := _STAMP.search(path.stem):
        with suppress(ValueError):
            zone = _audiomoth_zone(path)
            return datetime.fromisoformat(f"{stamp[1]}T{stamp[2]}{zone}")
    changed = datetime.fromtimestamp(path.stat().st_mtime, UTC)
    if _HEX_STAMP.fullmatch(path.stem) and (not path.stem.isdigit() or _audiomoth_zone(path)):
        return datetime.fromtimestamp(int(path.stem, 16), UTC)
    return changed


def _audiomoth_zone(path: Path) -> str:
    """The offset, such as +02:00, that an AudioMoth notes in its header."""
    with suppress(UnreadableError), _open(path) as file:
        if zone := _AUDIOMOTH_ZONE.search(file.comment):
            return f"{zone[1] or '+'}{zone[2] or '':0>2}:{zone[3] or '00'}"
    return ""


def duration(path: Path) -> float:
    """Seconds, as the header has them."""
    with _open(path) as file:
        return float(file.frames / file.samplerate)


def read_blocks(path: Path, rate: int) -> Iterator[Samples]:
    """The whole recording. Damage raises UnreadableError after the sound that precedes it."""
    with _open(path) as file:
        resampler = soxr.ResampleStream(file.samplerate, rate, 1)
        frames = 0
        try:
            for block in _mono_blocks(file):
                frames += len(block)
                yield resampler.resample_chunk(block)
            flaw = _flaw(file, frames)
        except soundfile.LibsndfileError:
            flaw = "is damaged or cut off"
        yield resampler.resample_chunk(np.zeros(0, np.float32), last=True)
        if flaw:
            raise UnreadableError(
                f"The recording {flaw} after {frames / file.samplerate:.1f} s. "
                "Copy it again or repair it, and check the recorder's card and battery."
            )


def read_span(path: Path, start_s: float, end_s: float, rate: int) -> Samples:
    with _open(path) as file:
        file.seek(round(start_s * file.samplerate))
        blocks = list(_mono_blocks(file, round((end_s - start_s) * file.samplerate)))
        if not blocks:
            raise UnreadableError(f"The recording ends before {start_s:g} s. Was it replaced?")
        return np.asarray(soxr.resample(np.concatenate(blocks), file.samplerate, rate))


@contextmanager
def _open(path: Path) -> Iterator[soundfile.SoundFile]:
    # By descriptor, so that a missing file stays an OSError and any name works.
    with path.open("rb") as stream:
        try:
            with soundfile.SoundFile(stream.fileno(), closefd=False) as file:
                if not MIN_RATE <= file.samplerate <= MAX_RATE:
                    raise UnreadableError(
                        f"The recording's rate of {file.samplerate} Hz is outside "
                        f"{MIN_RATE:,} to {MAX_RATE:,} Hz. Resample it."
                    )
                yield file
        except soundfile.LibsndfileError as error:
            raise UnreadableError(
                "Not a readable WAV, FLAC, Ogg or MP3 recording. Copy it again or convert it."
            ) from error


def _mono_blocks(file: soundfile.SoundFile, frames: int = sys.maxsize) -> Iterator[Samples]:
    """So many frames or the rest, in blocks that are small however many channels there are."""
    size = min(file.samplerate, _BLOCK_VALUES // file.channels)
    while len(channels := file.read(min(size, frames), dtype="float32", always_2d=True)):
        frames -= len(channels)
        # A file of floats can hold NaN or huge values, which would spread to every later score.
        channels = np.nan_to_num(channels, copy=False).clip(-(2.0**31), 2.0**31)
        yield np.asarray(channels @ np.full(file.channels, 1 / file.channels, np.float32))


def _flaw(file: soundfile.SoundFile, frames: int) -> str | None:
    """What kept a recording from being read to its end."""
    head, size = os.pread(file.name, 2**18, 0), os.fstat(file.name).st_size
    unread, states_length = 0, True
    if head.startswith(b"RIFF"):
        unread = size - int.from_bytes(head[4:8], "little")
    elif file.format == "MP3" and not re.search(b"Xing|Info", head):
        # Its length is a guess from the first frame, and libsndfile stops there.
        unread, states_length = size - os.lseek(file.name, 0, os.SEEK_CUR), False
    if unread > _SLACK_BYTES:
        return "has no true length in its header, so it stops"
    if not frames or (states_length and frames < file.frames) or _CUT_OFF.search(file.extra_info):
        return "is cut off"
    return None
