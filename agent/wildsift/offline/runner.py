"""Embeds files on all cores, and caches the results so that an interrupted run goes on."""

import hashlib
import io
import json
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Generic, NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from wildsift.core.boxes import Box
from wildsift.core.terms import DAY, Light, Medium
from wildsift.media.base import Embedder
from wildsift.media.detector import Detector
from wildsift.media.registry import MEDIA
from wildsift.media.times import CaptureTime
from wildsift.models.runtime import use_cores
from wildsift.system.database import open_database
from wildsift.system.host import core_count
from wildsift.system.paths import cache_folder

_DECODER_EDITION = 3  # Raise it when the same file decodes otherwise, to outdate the cache.
_KEPT_S = 90 * DAY
_COMMIT_EVERY_S = 2.0
_SCHEMA = """
CREATE TABLE bursts (key BLOB PRIMARY KEY, stored REAL NOT NULL, facts TEXT NOT NULL, data BLOB);
CREATE INDEX bursts_by_age ON bursts (stored)
"""

Item = TypeVar("Item")
Result = TypeVar("Result")
Network = TypeVar("Network", bound=Embedder[Any, Any] | Detector)


class Content(NamedTuple):
    """What was computed of one picture or clip, or of one segment of a recording."""

    vectors: dict[str, NDArray[np.float16]]  # By method, as a station stores them. Or unreadable.
    state: bytes  # For the camera's history; empty if the frame is not part of that.
    id: str  # As on a station, or "" if the file could not be opened.
    size: int = 0
    flaw: str | None = None  # Why it is unreadable, or failed a strict decode.
    light: Light | None = None
    width: int = 0
    height: int = 0
    start_s: float | None = None
    end_s: float | None = None
    clip: str | None = None  # A Clip, as JSON.
    background_s: float | None = None  # The sample of a clip that `state` belongs to.
    twin: int | None = None  # The frame of its burst whose pass through the network it shares.
    boxes: Sequence[Box] = ()  # Where an animal would be, whether or not there is one.


class Runner(Generic[Network]):
    """A pool of threads with an embedder each. Networks and decoders release Python's lock."""

    def __init__(self, load: Callable[[], Network], max_workers: int) -> None:
        self.workers = min(core_count(), max_workers)
        self.embedder = load()  # For its id and names. The first thread also runs it.
        self.cache = Cache()
        self._load, self._spare, self._local = load, [self.embedder], threading.local()
        self._pool, self._closed = ThreadPoolExecutor(self.workers), False

    def __enter__(self) -> Self:
        use_cores(self.workers)  # Else the pool would wait for the caller's second looks.
        return self

    def __exit__(self, *_: object) -> None:
        use_cores(1)
        self._closed = True
        self._pool.shutdown(cancel_futures=True)
        self.cache.close()

    def map(
        self, function: Callable[[Item], Result], items: Iterable[Item], ahead: int = 0
    ) -> Iterator[Result]:
        """In order, and only so far ahead of the caller that memory does not grow with a card."""
        jobs: deque[Future[Result]] = deque()
        for item in items:
            jobs.append(self._pool.submit(function, item))
            if len(jobs) > ahead + 2 * self.workers:
                yield jobs.popleft().result()
        while jobs:
            yield jobs.popleft().result()

    def own_embedder(self) -> Network:
        """That of the calling thread."""
        if not hasattr(self._local, "embedder"):
            try:
                self._local.embedder = self._spare.pop()
            except IndexError:
                self._local.embedder = self._load()
        embedder: Network = self._local.embedder
        return embedder

    def finish(self, steps: Generator[None, None, Result]) -> Result:
        """Run a job that pauses between its steps."""
        while True:
            self.stop_if_closed()
            try:
                next(steps)
            except StopIteration as stop:
                result: Result = stop.value
                return result

    def stop_if_closed(self) -> None:
        """A long job calls this between its steps, so that Ctrl-C need not wait for its end."""
        if self._closed:
            raise CancelledError


class Cache:
    """The contents of each burst or recording, under a `cache_key`."""

    def __init__(self) -> None:
        self._db = open_database(cache_folder() / "frames.db", [_SCHEMA])
        self._unwritten: dict[bytes, tuple[float, str, bytes]] = {}
        self._written_at = time.monotonic()

    def get(self, key: bytes) -> list[Content] | None:
        query = "SELECT * FROM bursts WHERE key = ?"
        if not (row := self._unwritten.get(key) or self._db.execute(query, [key]).fetchone()):
            return None
        contents, read = [], io.BytesIO(row[-1]).read
        for lengths, state, *facts in json.loads(row[-2]):
            vectors = {name: np.frombuffer(read(n), np.float16) for name, n in lengths.items()}
            content = Content(vectors, read(state), *facts)
            contents.append(content._replace(boxes=[Box(*box) for box in content.boxes]))
        return contents

    def put(self, key: bytes, contents: list[Content]) -> None:
        if not all(content.id for content in contents):
            return  # A file that could not be opened may open next time.
        facts, data = [], bytearray()
        for vectors, state, *rest in contents:
            facts.append([{name: one.nbytes for name, one in vectors.items()}, len(state), *rest])
            data += b"".join([*map(bytes, vectors.values()), state])
        self._unwritten[key] = time.time(), json.dumps(facts), bytes(data)
        if time.monotonic() - self._written_at > _COMMIT_EVERY_S:
            self._write()

    def close(self) -> None:
        self._write()
        self._db.close()

    def _write(self) -> None:
        """In one short transaction, since other runs may share the file."""
        if rows := [(key, *row) for key, row in self._unwritten.items()]:
            with self._db:
                self._db.execute("DELETE FROM bursts WHERE stored < ?", [time.time() - _KEPT_S])
                self._db.executemany("REPLACE INTO bursts VALUES (?, ?, ?, ?)", rows)
        self._unwritten, self._written_at = {}, time.monotonic()


def cache_key(context: str | bytes, paths: Iterable[Path]) -> bytes:
    """Changes with the files, and with the `context` in which they are embedded."""
    stamps = [(os.path.abspath(path), _stamp(path)) for path in paths]
    inputs = context, _DECODER_EDITION, Content._fields, stamps
    return hashlib.sha256(ascii(inputs).encode()).digest()


def time_of(path: Path, medium: Medium) -> CaptureTime:
    try:
        return MEDIA[medium].capture_time(path)
    except OSError:  # It is gone, and will be reported as unreadable.
        return CaptureTime(datetime.fromtimestamp(0, UTC), "file")


def _stamp(path: Path) -> tuple[int, int, bool] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns, os.access(path, os.R_OK)
