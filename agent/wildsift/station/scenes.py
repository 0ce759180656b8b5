"""Each camera's recent past, against which a closed burst is described."""

import functools
import itertools
import json

from wildsift.station.store import Store
from wildsift.station.vectors import save_vector
from wildsift.terms import Light, Method
from wildsift.vision.bursts import MAX_FRAMES
from wildsift.vision.cues import HISTORY, Memory, observe
from wildsift.vision.sight import Sight

RECENT = 2 * MAX_FRAMES  # Sights kept beside the history, for the burst of a late frame.


class Scenes:
    def __init__(self, store: Store, method: Method) -> None:
        self._store = store
        self._method: Method = method
        # Memory holds one scene's worth, however many cameras there are.
        self._sight = functools.lru_cache(HISTORY + MAX_FRAMES)(self._load)

    def add(self, n: int, camera: str, sight: Sight) -> None:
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
        for light, group in itertools.groupby(frames, key=lambda frame: frame["light"]):
            members = [frame["n"] for frame in group]
            sights = [self._sight(n) for n in members]
            observations = observe(sights, self._past(camera, light, burst), self._method)
            for n, seen in zip(members, observations, strict=True):
                save_vector(store, n, camera, light, seen.vector)
                store.write("UPDATE frames SET focus = ? WHERE n = ?", json.dumps(seen.focus), n)
                store.write("UPDATE scenes SET note = ? WHERE n = ?", seen.note, n)
            self._forget(camera, light)
        return [frame["n"] for frame in frames]

    def _load(self, n: int) -> Sight:
        return Sight.from_bytes(self._store.value("SELECT sight FROM sights WHERE n = ?", n))

    def _past(self, camera: str, light: Light, burst: int) -> list[Memory]:
        rows = self._store.rows(
            "SELECT n, note FROM scenes JOIN frames USING (n) WHERE scenes.camera = ?"
            " AND scenes.light = ? AND note IS NOT NULL AND burst != ? ORDER BY turn DESC LIMIT ?",
            *(camera, light, burst, HISTORY),
        )
        return [Memory(self._sight(n), note) for n, note in reversed(rows)]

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
