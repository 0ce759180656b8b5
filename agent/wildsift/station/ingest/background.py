"""Each camera's recent past, against which a closed burst is described."""

import functools
import itertools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from wildsift.core.bursts import MAX_FRAMES
from wildsift.core.terms import Method
from wildsift.media.picture.cues import HISTORY, PastFrame, describe_burst
from wildsift.media.picture.features import FrameFeatures
from wildsift.media.picture.layers import Floats, Layer
from wildsift.station.db import background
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

    def __init__(self, store: Store, method: Method) -> None:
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

    def describe(self, burst: int, camera: str) -> list[int]:
        """Give the burst's frames their vectors, and return those frames."""
        store, described = self._store, []
        for light, group in itertools.groupby(
            background.of_burst(store, burst), lambda row: row[1]
        ):
            members = [n for n, _ in group]
            features = [self._features(n) for n in members]
            states = background.states(store, camera, light, burst, HISTORY)
            past = [PastFrame(self._stored(n), state) for n, state in states]
            descriptions = describe_burst(features, past, self._method)
            for n, (vector, focus, state) in zip(members, descriptions, strict=True):
                # One such vector would break every fit of its model. Unscored, the frame is kept.
                if not np.isfinite(vector).all():
                    store.record_problem(f"{camera}: a frame is kept, as it cannot be described.")
                    continue
                save_vector(store, n, camera, light, vector)
                background.set_description(store, n, focus, state)
                described.append(n)
            background.prune(store, camera, light, RECENT, HISTORY)
        return described
