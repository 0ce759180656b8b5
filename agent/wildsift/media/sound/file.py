"""A recording, opened for libsndfile."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import soundfile

from wildsift.system.host import IS_WINDOWS


class SoundFile(soundfile.SoundFile):  # type: ignore[misc]
    def __init__(self, stream: BinaryIO) -> None:
        self.stream = stream
        # On Windows libsndfile cannot use Python's descriptors. Elsewhere it gets one of its own,
        # as some versions close it on an error.
        super().__init__(stream if IS_WINDOWS else os.dup(stream.fileno()))

    def seek(self, frames: int, whence: int = os.SEEK_SET) -> int:
        """soundfile seeks to where it is after each read, and an MP3 loses sound at each seek."""
        if whence == os.SEEK_SET and frames == self.tell():
            return frames
        return int(super().seek(frames, whence))


@contextmanager
def open_sound(path: Path) -> Iterator[SoundFile]:
    """Python opens it, so that a missing file stays an OSError and any name works."""
    with path.open("rb", buffering=0) as stream, SoundFile(stream) as file:
        yield file
