"""Each camera's recent past, against which a closed burst is described."""

import functools
import itertools
import json
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from wildsift.core.bursts import MAX_FRAMES
from wildsift.core.terms import Light, Method
from wildsift.media.picture.cues import HISTORY, PastFrame, describe_burst
from wildsift.media.picture.features import FrameFeatures
from wildsift.media.picture.layers import Floats, Layer
from wildsift.station.db.store import Store
from wildsift.station.db.vectors import save_vector

RECENT = 2 * MAX_FRAMES  # Sights kept beside the history, for the burst of a late frame.


class _Stored(NamedTuple):
    """An earlier sight whose layers stay on disk unless they are read."""

    pooled: Floats
    load: Callable[[], FrameFeatures]

    @property
    def layers(self) -> tuple[Layer, ...]:
        return self.load().layers


class BackgroundHistory:
    def __init__(self, store: Store, method: Method) -> None:
        self._store = store
        self._method: Method = method
        # These caps hold for the whole station, however many cameras it has.
        self._sight = functools.lru_cache(RECENT)(self._load)
        self._memory = functools.lru_cache(8 * HISTORY)(self._remember)

    def add(self, n: int, camera: str, sight: FrameFeatures) -> None:
        store = self._store
        store.write("REPLACE INTO scenes VALUES (NULL, ?, ?, ?, NULL)", n, camera, sight.light)
        store.write("REPLACE INTO sights VALUES (?, ?)", n, sight.to_bytes())

    def describe(self, burst: int, camera: str) -> list[int]:
        """Give the burst's frames their vectors, and return those frames."""
        store = self._store
        frames = store.rows(
            "SELECT n, scenes.light FROM frames JOIN scenes USING (n) WHERE burst = ?"
            " ORDER BY scenes.light, seconds, path",
            burst,
        )
        described = []
        for light, group in itertools.groupby(frames, key=lambda frame: frame["light"]):
            members = [frame["n"] for frame in group]
            sights = [self._sight(n) for n in members]
            observations = describe_burst(sights, self._past(camera, light, burst), self._method)
            for n, seen in zip(members, observations, strict=True):
                # One such vector would break every fit of its model. Unscored, the frame is kept.
                if not np.isfinite(seen.vector).all():
                    store.record_problem(f"{camera}: a frame is kept, as it cannot be described.")
                    continue
                save_vector(store, n, camera, light, seen.vector)
                store.write("UPDATE frames SET focus = ? WHERE n = ?", json.dumps(seen.focus), n)
                store.write("UPDATE scenes SET note = ? WHERE n = ?", seen.state, n)
                described.append(n)
            self._forget(camera, light)
        return described

    def _load(self, n: int) -> FrameFeatures:
        return FrameFeatures.from_bytes(
            self._store.value("SELECT sight FROM sights WHERE n = ?", n)
        )

    def _remember(self, n: int) -> _Stored:
        return _Stored(self._sight(n).pooled, lambda: self._sight(n))

    def _past(self, camera: str, light: Light, burst: int) -> list[PastFrame]:
        rows = self._store.rows(
            "SELECT n, note FROM scenes JOIN frames USING (n) WHERE scenes.camera = ?"
            " AND scenes.light = ? AND note IS NOT NULL AND burst != ? ORDER BY turn DESC LIMIT ?",
            *(camera, light, burst, HISTORY),
        )
        return [PastFrame(self._memory(n), note) for n, note in reversed(rows)]

    def _forget(self, camera: str, light: Light) -> None:
        newest = "SELECT turn FROM scenes WHERE camera = ?1 AND light = ?2 {} ORDER BY turn DESC"
        self._store.write(
            "DELETE FROM scenes WHERE camera = ?1 AND light = ?2"
            f" AND turn NOT IN ({newest.format('')} LIMIT {RECENT})"
            f" AND turn NOT IN ({newest.format('AND note IS NOT NULL')} LIMIT {HISTORY})"
            " AND NOT EXISTS (SELECT 1 FROM frames JOIN open_bursts USING (burst)"
            " WHERE frames.n = scenes.n)",
            camera,
            light,
        )
