"""Recordings embedded on several cores, and cached so that an interrupted run goes on."""

import hashlib
import os
import tempfile
import threading
import time
import zipfile
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import NamedTuple

import numpy as np

from wildsift.core.errors import UnreadableError
from wildsift.core.terms import DAY
from wildsift.formats.read.annotations import Note, label_segments
from wildsift.learning.kernel import Floats
from wildsift.media.sound.embedder import Segment, SoundEmbedder
from wildsift.system.paths import cache_folder
from wildsift.system.progress import track

WORKERS = min(os.cpu_count() or 1, 4)  # Each holds a copy of the network.
_KEPT_S = 90 * DAY


class Heard(NamedTuple):
    path: Path
    spans: list[tuple[float, float]]  # Each segment's start and end.
    vectors: Floats  # In float16, as a station stores them.
    flaw: str | None = None  # Why the rest of the file could not be read.


class Listener:
    def __init__(self, recipe: str, model: Path | None) -> None:
        self._new_embedder = partial(SoundEmbedder, recipe, model)
        self.embedder = self._new_embedder()
        self._idle: SimpleQueue[SoundEmbedder] = SimpleQueue()
        self._idle.put(self.embedder)
        self._cache = cache_folder() / "recordings"
        self._cache.mkdir(parents=True, exist_ok=True)
        for entry in self._cache.iterdir():
            with suppress(FileNotFoundError):  # Another run may be clearing up too.
                if entry.stat().st_mtime < time.time() - _KEPT_S:
                    entry.unlink()

    def hear(self, paths: Sequence[Path]) -> Iterator[Heard]:
        """In order, and never far ahead of the caller."""
        return track(self._in_order(paths), "Listening to recordings", len(paths))

    def labels(self, heard: Heard, notes: Sequence[Note]) -> dict[int, set[str]]:
        """The species in each labelled segment, spelled as the model spells them."""
        if not heard.spans:
            return {}
        starts, end_s = [start for start, _ in heard.spans], heard.spans[-1][1]
        audible = [note for note in notes if not heard.flaw or note.start_s < end_s]
        return label_segments(audible, starts, end_s, self.embedder.spell)

    def _in_order(self, paths: Sequence[Path]) -> Iterator[Heard]:
        ahead: deque[Future[Heard]] = deque()
        stop = threading.Event()
        with ThreadPoolExecutor(WORKERS) as pool:
            try:
                for path in paths:
                    ahead.append(pool.submit(self._hear, path, stop))
                    if len(ahead) > 2 * WORKERS:
                        yield ahead.popleft().result()
                while ahead:
                    yield ahead.popleft().result()
            finally:
                stop.set()

    def _hear(self, path: Path, stop: threading.Event) -> Heard:
        try:
            status = path.stat()
        except OSError as error:
            return Heard(path, [], np.zeros((0, 0)), f"{error.strerror}.")
        stamp = self.embedder.id, os.path.abspath(path), status.st_size, status.st_mtime_ns
        entry = self._cache / f"{hashlib.sha256(ascii(stamp).encode()).hexdigest()}.npz"
        with suppress(OSError, EOFError, ValueError, zipfile.BadZipFile), np.load(entry) as cached:
            return Heard(path, list(map(tuple, cached["spans"].tolist())), cached["vectors"])
        heard = self._listen(path, stop)
        if not heard.flaw:
            with tempfile.NamedTemporaryFile(dir=self._cache, delete=False) as file:
                np.savez(file, spans=heard.spans, vectors=heard.vectors)
            os.replace(file.name, entry)
        return heard

    def _listen(self, path: Path, stop: threading.Event) -> Heard:
        try:
            embedder = self._idle.get_nowait()
        except Empty:
            embedder = self._new_embedder()
        segments: list[Segment] = []
        flaw = None
        try:
            for segment in embedder.embed(path):
                if stop.is_set():
                    raise UnreadableError("Interrupted.")
                segments.append(segment._replace(vector=segment.vector.astype(np.float16)))
        except UnreadableError as error:
            flaw = str(error)
        except OSError as error:
            flaw = f"{error.strerror}."
        self._idle.put(embedder)
        spans = [(segment.start_s, segment.end_s) for segment in segments]
        return Heard(path, spans, np.array([segment.vector for segment in segments]), flaw)
