"""Each camera's recent past, against which a closed burst is described."""

import functools
import itertools
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from wildsift.core.bursts import MAX_FRAMES
from wildsift.core.clips import Clip
from wildsift.core.terms import Light, Method
from wildsift.media.picture.crops import CropEmbedder
from wildsift.media.picture.cues import HISTORY, Description, PastFrame, describe_burst
from wildsift.media.picture.features import FrameFeatures
from wildsift.media.picture.layers import Floats, Layer
from wildsift.media.picture.odds import look_with
from wildsift.media.video.embedding import describe_clip
from wildsift.station.db import background, clips
from wildsift.station.db.store import Store
from wildsift.station.db.vectors import save_vector

RECENT = 2 * MAX_FRAMES  # Frames kept beside the history, for the burst of a late frame.


class _StoredFeatures(NamedTuple):
    """Their layers stay on disk unless they are read."""

    pooled: Floats
    load: Callable[[], FrameFeatures]

    @property
    def layers(self) -> tuple[Layer, ...]:
        return self.load().layers


class BackgroundHistory:
    """Stores frames' features, and hands `describe_burst` a closed burst with its camera's past."""

    def __init__(
        self,
        store: Store,
        method: Method,
        crops: CropEmbedder | None,
        read: Callable[[int], list[bytes]],
    ) -> None:
        """`read` gives the picture of frame n once more, or a clip's samples, or else nothing."""
        self._crops, self._read = crops, read
        self._store = store
        self._method: Method = method
        # These caps hold for the whole station, however many cameras it has.
        self._features = functools.lru_cache(RECENT)(
            lambda n: FrameFeatures.from_bytes(background.features(store, n))
        )
        self._stored = functools.lru_cache(8 * HISTORY)(
            lambda n: _StoredFeatures(self._features(n).pooled, lambda: self._features(n))
        )

    def add(self, n: int, camera: str, features: FrameFeatures) -> None:
        background.add(self._store, n, camera, features.light, features.to_bytes())

    def add_clip(self, n: int, samples: Mapping[float, FrameFeatures]) -> None:
        clips.add_samples(self._store, n, {at_s: one.to_bytes() for at_s, one in samples.items()})

    def features_in(self, burst: int) -> list[FrameFeatures]:
        return [self._features(n) for n, _ in background.of_burst(self._store, burst)]

    def describe(self, burst: int, camera: str) -> list[int]:
        """Give the burst's frames their vectors, and return those frames."""
        store, described, lights = self._store, [], set()
        for n, light, (vector, boxes, state) in self._descriptions(burst, camera):
            lights.add(light)
            # One such vector would break every fit of its model. Unscored, the frame is kept.
            if not np.isfinite(vector).all():
                store.record_problem(f"{camera}: a frame is kept, as it cannot be described.")
                continue
            save_vector(store, n, camera, light, vector)
            background.set_description(store, n, boxes, state)
            described.append(n)
        for light in lights:
            background.prune(store, camera, light, RECENT, HISTORY)
        return described

    def _descriptions(self, burst: int, camera: str) -> Iterator[tuple[int, Light, Description]]:
        store, method = self._store, self._method

        def describe(
            features: list[FrameFeatures], light: Light, sources: list[tuple[int, int]]
        ) -> list[Description]:
            """`sources` are the frame of each of the features, and its place in what is read."""
            pictures = functools.lru_cache(1)(lambda n: dict(enumerate(self._read(n))))
            look = look_with(self._crops, lambda at: pictures(sources[at][0]).get(sources[at][1]))
            states = background.states(store, camera, light, burst, HISTORY)
            past = [PastFrame(self._stored(n), state) for n, state in states]
            return describe_burst(features, past, method, look)

        for light, group in itertools.groupby(background.of_burst(store, burst), lambda r: r[1]):
            members = [n for n, _ in group]
            descriptions = describe(
                [self._features(n) for n in members], light, [(n, 0) for n in members]
            )
            yield from zip(members, itertools.repeat(light), descriptions)
        # A clip's samples are compared only with each other: a photo has another field of view.
        for row in clips.waiting(store, burst):
            samples = clips.take_samples(store, row.n)
            stored = Clip.model_validate_json(row.clip)
            features = list(map(FrameFeatures.from_bytes, samples.values()))
            sources = [(row.n, stored.samples_s.index(at_s)) for at_s in samples]
            descriptions = describe(features, row.light, sources)
            clip, description, at_s = describe_clip(stored, list(samples), descriptions, method)
            clips.save(store, row.n, clip)
            background.add(store, row.n, camera, row.light, samples[at_s])
            yield row.n, row.light, description
