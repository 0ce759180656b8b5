"""Recordings as mono samples, a block at a time."""

import os
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import soundfile
import soxr
from numpy.typing import NDArray

from wildsift.core.errors import UnreadableError
from wildsift.core.terms import DAY
from wildsift.media.sound.file import SoundFile, open_sound
from wildsift.media.sound.headers import Silence, left_out_silences

Samples = NDArray[np.float32]

MIN_RATE, MAX_RATE = 1_000, 1_000_000
_BLOCK_VALUES = 2**16

# libsndfile reads cut-off Ogg, WAV and RF64 files without complaint, but for a line in its log.
_CUT_OFF = re.compile(
    r"lacks an end-of-stream bit|data : (?!4294967295)\d+ \(should be|count \d+ does not match"
)
_SLACK_BYTES = 2**14  # Tags and padding that may follow the sound.


def duration(path: Path) -> float:
    """Seconds, as the header has them."""
    with _open(path) as file:
        return float((file.frames + _total(_silences(path, file))) / file.samplerate)


def read_blocks(path: Path, rate: int) -> Iterator[Samples]:
    """The whole recording. Damage raises UnreadableError after the sound that precedes it."""
    with _open(path) as file:
        resampler = soxr.ResampleStream(file.samplerate, rate, 1)
        silences, frames = _silences(path, file), 0
        try:
            for block in _expanded(file, silences):
                frames += len(block)
                yield resampler.resample_chunk(block)
            flaw = _flaw(file, frames - _total(silences))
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
        start, count = (round(s * file.samplerate) for s in (start_s, end_s - start_s))
        blocks = list(_expanded(file, _silences(path, file), start, start + count))
        if not blocks:
            raise UnreadableError(f"The recording ends before {start_s:g} s. Was it replaced?")
        return np.asarray(soxr.resample(np.concatenate(blocks), file.samplerate, rate))


@contextmanager
def _open(path: Path) -> Iterator[SoundFile]:
    try:
        with open_sound(path) as file:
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


def _silences(path: Path, file: SoundFile) -> Sequence[Silence]:
    if _total(silences := left_out_silences(path, file)) > DAY * file.samplerate:
        raise UnreadableError(
            "The recording's silences are over the limit of a day. Is it damaged?"
        )
    return silences


def _total(silences: Sequence[Silence]) -> int:
    return sum(silence.length for silence in silences)


def _expanded(
    file: SoundFile, silences: Sequence[Silence], start: int = 0, end: int = sys.maxsize
) -> Iterator[Samples]:
    """The samples from `start` to `end`, counted with the silences put back in."""
    stored = added = 0
    for at, length in [*silences, Silence(sys.maxsize, 0)]:
        first, last = max(start, stored + added), min(end, at + added)
        if first < last:
            if first - added != file.tell():
                file.seek(first - added)
            yield from _mono_blocks(file, last - first)
        first, last = max(start, at + added), min(end, at + added + length)
        for position in range(first, last, _BLOCK_VALUES):
            yield np.zeros(min(_BLOCK_VALUES, last - position), np.float32)
        stored, added = at, added + length


def _mono_blocks(file: SoundFile, frames: int) -> Iterator[Samples]:
    """So many frames or the rest, in blocks that are small however many channels there are."""
    size = min(file.samplerate, _BLOCK_VALUES // file.channels)
    while len(channels := file.read(min(size, frames), dtype="float32", always_2d=True)):
        frames -= len(channels)
        # A file of floats can hold NaN or huge values, which would spread to every later score.
        channels = np.nan_to_num(channels, copy=False).clip(-(2.0**31), 2.0**31)
        yield np.asarray(channels @ np.full(file.channels, 1 / file.channels, np.float32))


def _flaw(file: SoundFile, frames: int) -> str | None:
    """What kept a recording from being read to its end."""
    position, size = file.stream.tell(), file.stream.seek(0, os.SEEK_END)
    file.stream.seek(0)
    head = file.stream.read(2**18)
    unread, states_length = 0, True
    if head.startswith(b"RIFF"):
        unread = size - int.from_bytes(head[4:8], "little")
    elif file.format == "MP3" and not re.search(b"Xing|Info", head):
        # Its length is a guess from the first frame, and libsndfile stops there.
        unread, states_length = size - position, False
    if unread > _SLACK_BYTES:
        return "has no true length in its header, so it stops"
    if not frames or (states_length and frames < file.frames) or _CUT_OFF.search(file.extra_info):
        return "is cut off"
    return None
