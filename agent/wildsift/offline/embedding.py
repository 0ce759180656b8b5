"""From a camera's files to its vectors, burst by burst in time order, as a station would.

Frames stream through all cores, so memory does not grow with the card. Results are cached, and an
interrupted run goes on where it stopped.
"""

import hashlib
import os
import threading
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from wildsift.core.bursts import GAP_S, group_bursts, seconds
from wildsift.core.errors import UnreadableError, WildsiftError
from wildsift.core.terms import Light, Method
from wildsift.media.picture.cues import HISTORY, PastFrame, describe_burst, recipe_id
from wildsift.media.picture.decode import capture_time, read_picture
from wildsift.media.picture.embedder import InceptionEmbedder
from wildsift.media.picture.features import FrameFeatures
from wildsift.models.cache import ensure_model
from wildsift.offline.cache import Cache, Seen
from wildsift.system.folders import camera_of, media_files
from wildsift.system.progress import progress_bar

_DECODER_EDITION = 2  # Raise it when the same file gets another flaw, to outdate the cache.
_MAX_WORKERS = 8  # Beyond this, the one thread that computes cues is the limit.


class Shot(NamedTuple):
    path: Path
    taken: datetime


class Frame(NamedTuple):
    path: Path
    taken: datetime
    camera: str
    burst: int  # Unique across cameras.
    seen: Seen


Cameras = Mapping[str, Sequence[Sequence[Shot]]]  # Each camera's bursts, in time order.


def embed_folder(
    folder: Path,
    methods: Sequence[Method],
    per_subfolder: bool = False,
    gap: float = GAP_S,
    model: Path | None = None,
) -> Iterator[Frame]:
    """Every picture in the folder, by camera and time."""
    files = defaultdict(list)
    for path in media_files(folder):
        files[camera_of(folder, path.relative_to(folder), per_subfolder)].append(path)
    return embed_cameras({name: bursts_of(files[name], gap) for name in files}, methods, model)


def bursts_of(files: Sequence[Path], gap: float = GAP_S) -> list[list[Shot]]:
    shots = [Shot(path, _taken(path)) for path in files]
    times = [seconds(shot.taken) for shot in shots]
    return [[shots[index] for index in burst] for burst in group_bursts(times, gap)]


def embed_cameras(
    cameras: Cameras, methods: Sequence[Method], model: Path | None = None
) -> Iterator[Frame]:
    """The frames in the order given, each with a vector for every one of `methods`."""
    total = sum(len(burst) for bursts in cameras.values() for burst in bursts)
    with (
        closing(_Eyes(ensure_model("inception-v3", model))) as eyes,
        closing(Cache()) as cache,
        progress_bar("Looking at frames", total) as advance,
    ):
        number = 0
        for camera, bursts in cameras.items():
            for burst, results in zip(bursts, _observe(bursts, methods, eyes, cache), strict=True):
                for shot, seen in zip(burst, results, strict=True):
                    yield Frame(*shot, camera, number, seen)
                number += 1
                advance(len(burst))


class _Glance(NamedTuple):
    id: str
    size: int
    sight: FrameFeatures | str  # Or why there is none.


class _Eyes:
    """Looks at files on all cores. The network and the decoder release the interpreter lock."""

    def __init__(self, model: Path) -> None:
        cores = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else None
        self._workers = min(len(cores) if cores else os.cpu_count() or 1, _MAX_WORKERS)
        self._pool = ThreadPoolExecutor(self._workers)
        self._model, self._local = model, threading.local()
        self._spare = [InceptionEmbedder(model)]
        self.id = self._spare[0].id

    def look(self, paths: Iterable[Path]) -> Iterator[_Glance]:
        """In order, and never far ahead of the caller."""
        ahead: deque[Future[_Glance]] = deque()
        for path in paths:
            ahead.append(self._pool.submit(self._glance, path))
            if len(ahead) > 24 + 2 * self._workers:
                yield ahead.popleft().result()
        while ahead:
            yield ahead.popleft().result()

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)

    def _glance(self, path: Path) -> _Glance:
        if not hasattr(self._local, "embedder"):
            try:
                self._local.embedder = self._spare.pop()
            except IndexError:
                self._local.embedder = InceptionEmbedder(self._model)
        digest, data = "", b""
        try:
            data = read_picture(path)
            digest = hashlib.sha256(data).hexdigest()
            return _Glance(digest, len(data), self._local.embedder.embed(data))
        except UnreadableError as error:
            return _Glance(digest, len(data), str(error))
        except OSError as error:
            return _Glance(digest, len(data), error.strerror or str(error))


def _observe(
    bursts: Sequence[Sequence[Shot]], methods: Sequence[Method], eyes: _Eyes, cache: Cache
) -> Iterator[list[Seen]]:
    keys = list(_keys(bursts, " ".join([eyes.id, *sorted(map(recipe_id, methods))])))
    remembered: dict[Light, deque[tuple[Path, bytes]]] = defaultdict(lambda: deque(maxlen=HISTORY))
    done = 0
    while done < len(bursts) and (cached := cache.get(keys[done])):
        for shot, seen in zip(bursts[done], cached, strict=True):
            if seen.light and seen.note is not None:
                remembered[seen.light].append((shot.path, seen.note))
        yield cached
        done += 1
    if done == len(bursts):
        return

    # Sights are too large to cache for a whole card, so the few in memory are looked at again.
    past: dict[Light, deque[PastFrame]] = defaultdict(lambda: deque(maxlen=HISTORY))
    for light, notes in remembered.items():
        for (path, note), glance in zip(notes, eyes.look(path for path, _ in notes), strict=True):
            if isinstance(glance.sight, str):
                raise WildsiftError(f"Cannot read {path} again: {glance.sight}. Check its drive.")
            past[light].append(PastFrame(glance.sight, note))

    glances = eyes.look(shot.path for burst in bursts[done:] for shot in burst)
    for key, burst in zip(keys[done:], bursts[done:], strict=True):
        results = _observe_burst(list(islice(glances, len(burst))), past, methods)
        cache.put(key, results)
        yield results


def _observe_burst(
    glances: list[_Glance], past: dict[Light, deque[PastFrame]], methods: Sequence[Method]
) -> list[Seen]:
    """Also adds to `past` what is worth remembering."""
    results = []
    by_light: dict[Light, dict[int, FrameFeatures]] = defaultdict(dict)
    for index, (digest, size, sight) in enumerate(glances):
        if isinstance(sight, str):
            results.append(Seen(digest, size, None, 0, 0, sight, {}))
        else:
            shape = sight.width, sight.height
            results.append(Seen(digest, size, sight.light, *shape, sight.flaw, {}))
            by_light[sight.light][index] = sight
    for light, sights in by_light.items():
        before = list(past[light])
        for method in methods:
            observations = describe_burst(list(sights.values()), before, method)
            for (index, sight), observation in zip(sights.items(), observations, strict=True):
                results[index].vectors[method] = observation.vector.astype(np.float16)
                if observation.state is not None:
                    results[index] = results[index]._replace(note=observation.state)
                    past[light].append(PastFrame(sight, observation.state))
    return results


def _keys(bursts: Sequence[Sequence[Shot]], recipe: str) -> Iterator[bytes]:
    """A burst's vectors depend on its files and on all before them, and so does its key."""
    key = f"{recipe} {_DECODER_EDITION}".encode()
    for burst in bursts:
        stamps = [(os.path.abspath(shot.path), _stamp(shot.path)) for shot in burst]
        key = hashlib.sha256(key + ascii(stamps).encode()).digest()
        yield key


def _stamp(path: Path) -> tuple[int, int, bool] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns, os.access(path, os.R_OK)


def _taken(path: Path) -> datetime:
    try:
        return capture_time(path)
    except OSError:  # It is gone; looking at it will say so.
        return datetime.fromtimestamp(0, UTC)
