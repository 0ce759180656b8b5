"""What recorders note in their files: when they began, and the silences that they left out."""

import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
import soundfile

from wildsift.media.sound.file import open_sound
from wildsift.media.times import CaptureTime, best_time, time_in_name

_HEX_STAMP = re.compile(r"[5-7][0-9A-F]{7}")  # Early AudioMoths: Unix time, from 2012 on.
_AUDIOMOTH = re.compile(
    r"(?:(\d\d:\d\d:\d\d(?:\.\d+)?) (\d\d)/(\d\d)/(\d{4}) )?"
    r"\(UTC(?:([+-])(\d{1,2})(?::(\d\d))?)?\) (?:by AudioMoth|during deployment)"
)
_GUANO_TIME = re.compile(rb"^\s*Timestamp\s*:\s*([^\0\r\n]+)", re.MULTILINE)
_MAX_CHUNKS = 100
_BLOCK_BYTES, _BLOCK_SAMPLES = 512, 256


class Silence(NamedTuple):
    at: int  # The stored sample before which it belongs.
    length: int  # In samples.


def start_time(path: Path) -> CaptureTime:
    """GUANO's time comes first. The name's beats AudioMoth's, as a cut copy keeps the header."""
    named, header = time_in_name(path.stem, counters=False), _AUDIOMOTH.search(_comment(path))
    if guano := _guano_time(path):
        zone = guano.tzinfo or (named.tzinfo if named else None)
        return CaptureTime(guano.replace(tzinfo=zone), "metadata")
    if header:
        clock, day, month, year, sign, hours, minutes = header.groups("")
        offset = f"{sign or '+'}{hours:0>2}:{minutes or '00'}"
        with suppress(ValueError):
            if named and not named.tzinfo:
                return CaptureTime(datetime.fromisoformat(named.isoformat() + offset), "name")
            if not named:
                own = datetime.fromisoformat(f"{year}-{month}-{day}T{clock}{offset}")
                return CaptureTime(own, "metadata")
    if _HEX_STAMP.fullmatch(path.stem) and (header or not path.stem.isdigit()):
        return CaptureTime(datetime.fromtimestamp(int(path.stem, 16), UTC), "name")
    return best_time(path, None, counters=False)


def left_out_silences(path: Path, file: soundfile.SoundFile) -> tuple[Silence, ...]:
    """An AudioMoth that records on a trigger stores one block of 512 bytes for each silence."""
    triggered = path.stem.upper().endswith("T") or re.search("threshold|trigger", file.comment)
    if not (triggered and (file.channels, file.subtype) == (1, "PCM_16")):
        return ()
    status = path.stat()
    return _find_silences(path, status.st_size, status.st_mtime_ns)


@lru_cache(2)  # Each question about a recording opens it again.
def _find_silences(path: Path, *_version: int) -> tuple[Silence, ...]:
    """The block starts with 32 samples of -1 or 1: the bits of the number of silent blocks."""
    silences = []
    with path.open("rb") as stream:
        start = next((stream.tell() for kind, _ in _chunks(stream) if kind == b"data"), None)
        if start is None:
            return ()
        position = stream.seek(start + -start % _BLOCK_BYTES)
        while count := len(data := stream.read(2048 * _BLOCK_BYTES)) // _BLOCK_BYTES:
            blocks = np.frombuffer(data, "<i2", count * _BLOCK_SAMPLES).reshape(count, -1)
            for index in np.flatnonzero((np.abs(blocks[:, :32]) == 1).all(axis=1)).tolist():
                length = sum(1 << bit for bit in np.flatnonzero(blocks[index, :32] == 1).tolist())
                if length and not blocks[index, 32:].any():
                    after = (position - start) // 2 + (index + 1) * _BLOCK_SAMPLES
                    silences.append(Silence(after, (length - 1) * _BLOCK_SAMPLES))
            position += len(data)
    return tuple(silences)


def _comment(path: Path) -> str:
    with suppress(soundfile.LibsndfileError), open_sound(path) as file:
        return str(file.comment)
    return ""


def _guano_time(path: Path) -> datetime | None:
    with path.open("rb") as stream, suppress(ValueError):
        for kind, size in _chunks(stream):
            if kind == b"guan" and (line := _GUANO_TIME.search(stream.read(min(size, 2**20)))):
                return datetime.fromisoformat(line[1].decode().strip())
    return None


def _chunks(stream: BinaryIO) -> Iterator[tuple[bytes, int]]:
    """Each part of a WAV file, with the stream at its content. libsndfile hides unknown ones."""
    position = 12
    for _ in range(_MAX_CHUNKS if stream.read(4) == b"RIFF" else 0):
        stream.seek(position)
        if len(head := stream.read(8)) < 8:
            return
        kind, size = struct.unpack("<4sI", head)
        yield kind, size
        position += 8 + size + size % 2
